"""The pipeline's tracked files, in the workspace or at a git revision."""

import json
import posixpath
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from gdfit.common.errors import GdfitError
from gdfit.common.options import options_of, validated
from gdfit.common.params import Params
from gdfit.common.yaml12 import parse_yaml
from gdfit.model.effects import EFFECTS
from gdfit.model.model import Model
from gdfit.model.model_file import MODEL, parse_model
from gdfit.project.tools import git, read_from_dvc, try_git


def flattened(value: Any, prefix: str = "") -> dict[str, Any]:
    """Nested mappings as one, with dotted keys."""
    if not isinstance(value, dict):
        return {prefix: value}
    found: dict[str, Any] = {}
    for key, inner in value.items():
        found |= flattened(inner, f"{prefix}.{key}" if prefix else str(key))
    return found


@dataclass
class Snapshot:
    """One run's files: those of a commit if one is named, else those under `root`."""

    name: str = "workspace"
    commit: str | None = None
    root: Path = Path()

    @classmethod
    def at(cls, base: str) -> Self:
        """A branch, tag or commit, a branch that only the remote has, or a DVC experiment."""
        experiments = git("for-each-ref", "--format=%(refname)", "refs/exps").decode().split()
        named = [ref for ref in experiments if ref.rpartition("/")[2] == base]
        if len(named) > 1:
            raise GdfitError(
                f"several experiments are called {base}; give one of {', '.join(named)}"
            )
        for revision in (base, *named, f"origin/{base}"):
            if commit := try_git(
                "rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}"
            ):
                return cls(base, commit.decode().strip())
        if base == "HEAD":
            raise GdfitError("there is no commit to compare with yet; commit these results first")
        if git("rev-parse", "--is-shallow-repository").strip() == b"true":
            raise GdfitError(
                f"{base} is not in this shallow clone. Fetch it: "
                "git fetch --unshallow origin '+refs/heads/*:refs/remotes/origin/*'"
            )
        raise GdfitError(f"{base} is no branch, commit or finished experiment; see `dvc exp list`")

    def read(self, path: str) -> bytes | None:
        """A file's bytes, or None if the run has no such file."""
        if self.commit:
            return try_git("cat-file", "blob", f"{self.commit}:./{path}")
        return (self.root / path).read_bytes() if (self.root / path).is_file() else None

    def json(self, path: str) -> dict[str, Any]:
        """A JSON file's keys; none if it is absent."""
        try:
            return dict(json.loads(self.read(path) or "{}"))
        except (ValueError, TypeError):
            raise GdfitError(f"{path} in {self.name} is not valid JSON; run `dvc repro`") from None

    def yaml(self, path: str) -> dict[str, Any]:
        """A YAML file's keys; none if it is absent."""
        return parse_yaml(self.read(path) or b"", f"{path} in {self.name}", may_be_empty=True)

    @cached_property
    def params(self) -> Params:
        """gdfit's part of params.yaml, with defaults for the keys that it leaves out."""
        ours = {k: v for k, v in self.yaml("params.yaml").items() if k in options_of(Params)}
        return validated(Params, ours, f"params.yaml in {self.name}: ")

    @cached_property
    def scores(self) -> dict[str, Any]:
        """Empty if the run has no results."""
        return self.json("metrics/scores.json") if "evaluate" in self.stages else {}

    @cached_property
    def data(self) -> dict[str, Any]:
        """What the run read: its rows, target, features and so on."""
        return self.json("metrics/data.json")

    @property
    def target(self) -> str | None:
        """The name of the column that the run predicted."""
        return self.data.get("target")

    @property
    def response(self) -> str | None:
        """The target as it was fitted, such as log(price)."""
        return self.data.get("response") or self.target

    @cached_property
    def model(self) -> Model:
        """The run's stored model, without the effects of any absorbed levels."""
        return parse_model(self.json(MODEL), f"{MODEL} in {self.name}")

    def whole_model(self) -> Model:
        """With those effects, if DVC's cache or its remote has them."""
        if not self.model.absorbed:
            return self.model
        effects = read_from_dvc(EFFECTS, self.commit) if self.commit else self.read(EFFECTS)
        return parse_model(self.json(MODEL), f"{MODEL} in {self.name}", effects)

    @property
    def columns(self) -> list[str]:
        """The names of all the columns of the run's table."""
        return list(self.json(MODEL).get("columns", []))

    @cached_property
    def stages(self) -> dict[str, Any]:
        """What dvc.lock recorded of each stage."""
        return dict(self.yaml("dvc.lock").get("stages", {}))

    def hashes(self, stage: str, kind: str) -> dict[str, str]:
        """The hashes that dvc.lock has for a stage's `deps` or `outs`, by path."""
        entries = self.stages.get(stage, {}).get(kind, [])
        return {posixpath.normpath(entry["path"]): entry.get("md5") for entry in entries}

    @property
    def table_hash(self) -> str | None:
        """The hash of the table from which the results were made."""
        return self.hashes("load", "deps").get(posixpath.normpath(self.params.data.path))
