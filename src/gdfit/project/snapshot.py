"""The pipeline's tracked files, in the workspace or at a git revision."""

import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from gdfit.common.errors import GdfitError
from gdfit.common.yaml12 import parse_yaml
from gdfit.project.tools import git, try_git


def flattened(value: Any, prefix: str = "") -> dict[str, Any]:
    if not isinstance(value, dict):
        return {prefix: value}
    dot = "." * bool(prefix)
    return {k: v for key in value for k, v in flattened(value[key], f"{prefix}{dot}{key}").items()}


@dataclass
class Snapshot:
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
        if git("rev-parse", "--is-shallow-repository").strip() == b"true":
            raise GdfitError(
                f"{base} is not in this shallow clone. Fetch it: "
                "git fetch --unshallow origin '+refs/heads/*:refs/remotes/origin/*'"
            )
        raise GdfitError(f"{base} is no branch, commit or finished experiment; see `dvc exp list`")

    def read(self, path: str) -> bytes | None:
        if self.commit:
            return try_git("cat-file", "blob", f"{self.commit}:./{path}")
        return (self.root / path).read_bytes() if (self.root / path).is_file() else None

    def json(self, path: str) -> dict[str, Any]:
        try:
            return dict(json.loads(self.read(path) or "{}"))
        except (ValueError, TypeError):
            raise GdfitError(f"{path} in {self.name} is not valid JSON; run `dvc repro`") from None

    def yaml(self, path: str) -> dict[str, Any]:
        content = self.read(path)
        return parse_yaml(content, f"{path} in {self.name}") if content else {}

    @cached_property
    def params(self) -> dict[str, Any]:
        return flattened(self.yaml("params.yaml"))

    @cached_property
    def stages(self) -> dict[str, Any]:
        """What dvc.lock recorded of each stage."""
        return dict(self.yaml("dvc.lock").get("stages", {}))

    def hashes(self, stage: str, kind: str) -> dict[str, str]:
        return {
            entry["path"]: entry.get("md5") for entry in self.stages.get(stage, {}).get(kind, [])
        }
