"""`gdfit init`: adds the pipeline to this folder, in a new repository or an existing one."""

import json
import os
from collections.abc import Iterator, Mapping
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

import yaml

from gdfit.common.errors import GdfitError
from gdfit.common.files import Files, write
from gdfit.common.options import options_of, validated
from gdfit.common.params import Params
from gdfit.common.stage import OTHER_PARAMS, PARAMS
from gdfit.common.yaml12 import parse_yaml
from gdfit.project.installed import REPOSITORY, TEMPLATES, definition
from gdfit.project.pipelines import outputs, own_stages, read_definition
from gdfit.project.starting.editing import with_entries, with_params
from gdfit.project.starting.ignoring import RULE_FILES, add_rules
from gdfit.project.starting.use import EXAMPLE, plan_move
from gdfit.project.tools import dvc, dvc_root, git, git_root, is_ignored
from gdfit.project.tracking import place_for, store

_WORKFLOW = ".github/workflows/gdfit.yml"
_SOURCE_VARIABLE = "${{ vars.GDFIT_SOURCE }}"


def init(table: Path | None, options: Mapping[str, Any], workflow: bool) -> str:
    """Checks everything first, so that a refusal changes nothing. Says what it wrote."""
    files, advice = _workflow() if workflow else ({}, [])
    if own_stages(read_definition()):
        if not workflow or table or options:
            raise GdfitError("this folder has the pipeline already; `gdfit use` changes its table")
        write(files)
        return "\n".join([*(f"Wrote {name}." for name in files), *advice])

    pipeline = definition()
    if clashes := list(_clashes(pipeline)):
        raise GdfitError(
            f"the pipeline would clash with {'; '.join(clashes)}. Run this in a new subfolder"
        )
    params, stored, lines = _params(table, options)
    files |= _definitions(pipeline, params)
    kept_in_git = ["data/*.dvc", *(path for path, in_git in outputs(pipeline).items() if in_git)]
    if table is None:
        files[EXAMPLE] = (REPOSITORY / EXAMPLE).read_bytes()
        kept_in_git.append(EXAMPLE)

    created = [name for name in (*files, *RULE_FILES) if not Path(name).exists()]
    _start_repository()
    add_rules(kept_in_git)
    if table is not None:
        store(table, stored)
    write(files)
    # Queued experiments see only what git knows of. The user's own files are theirs to stage.
    git("add", "--force", "--", *filter(os.path.exists, created))
    lines.append(f"Wrote {', '.join(files)} and the ignore rules.")
    return "\n".join([*lines, *advice, "Next: dvc repro, then commit everything"])


def _their_params() -> dict[str, Any]:
    content = PARAMS.read_bytes() if PARAMS.exists() else b""
    return parse_yaml(content, str(PARAMS), may_be_empty=True)


def _clashes(pipeline: Mapping[str, Any]) -> Iterator[str]:
    """What is here under a name that the pipeline needs."""
    theirs = read_definition()
    for section, entries in pipeline.items():
        taken = [name for name in entries if name in (theirs.get(section) or {})]
        yield from (f"the {section.removesuffix('s')} {name} in dvc.yaml" for name in taken)
    yield from (
        f"the key {key} in {PARAMS}" for key in _their_params() if key in options_of(Params)
    )

    ours = list(map(Path, outputs(pipeline)))
    folders = {path.parent for path in ours}
    tracked = [Path(path) for path in outputs(theirs)]
    tracked += [path for path in folders if Path(f"{path}.dvc").exists()]
    yield from (f"{path}, which DVC tracks" for path in tracked if path in (*ours, *folders))
    yield from (f"the file {path}" for path in ours if os.path.lexists(path))
    yield from (f"the file {path}" for path in folders if path.is_file())
    for name in ("dvc.yaml", "dvc.lock", str(PARAMS)):
        if is_ignored(name):
            yield f"the rule by which git ignores {name}"


def _params(table: Path | None, options: Mapping[str, Any]) -> tuple[bytes, str, list[str]]:
    """The text of params.yaml, the table's place, and lines on what was read."""
    content = (TEMPLATES / "params.yaml").read_bytes()
    params = validated(Params, parse_yaml(content, "gdfit's params.yaml"))
    if table is not None:
        move = plan_move(params, table, options)
        return with_params(content, move.changes), move.stored, [move.reading, ""]
    place_for(REPOSITORY / EXAMPLE)
    if options:
        move = plan_move(params, REPOSITORY / EXAMPLE, options, kept=params.options)
        content = with_params(content, move.changes | {"data.path": EXAMPLE})
    return content, EXAMPLE, []


def _definitions(pipeline: dict[str, Any], params: bytes) -> Files:
    """dvc.yaml and params.yaml, each after what the folder had in it."""
    if others := list(_their_params()):
        pipeline["stages"]["check"]["meta"] = {OTHER_PARAMS: others}
    stages = yaml.safe_dump(pipeline, sort_keys=False, default_flow_style=None, width=100).encode()
    if Path("dvc.yaml").exists():
        theirs = Path("dvc.yaml").read_bytes()
        stages = with_entries(theirs, stages) if read_definition() else _joined(theirs, stages)
    if PARAMS.exists():
        params = _joined(PARAMS.read_bytes(), params)
        parse_yaml(params, f"{PARAMS} with gdfit's keys after its own")
    return {"dvc.yaml": stages, str(PARAMS): params}


def _joined(first: bytes, second: bytes) -> bytes:
    return first + second if first.endswith(b"\n") or not first else first + b"\n" + second


def _start_repository() -> None:
    if git_root() is None:
        git("init", "--quiet")
    if dvc_root() is None:
        root = git_root() or Path()
        dvc("init", "--quiet", folder=root)
        (root / ".dvc/config").write_text("[core]\n    analytics = false\n")
        git("add", "--", str(root / ".dvc/config"))


def _workflow() -> tuple[Files, list[str]]:
    """The workflow, at the top of the repository, and what its user must still do."""
    place = Path(os.path.relpath((git_root() or Path.cwd()) / _WORKFLOW))
    if place.exists():
        if b"gdfit report" in place.read_bytes():
            return {}, [f"{place} covers this pipeline already."]
        raise GdfitError(f"{place} is there already; rename it, or leave out --workflow")
    text = (TEMPLATES / "workflow.yml").read_text(encoding="utf-8")
    origin = json.loads(distribution("gdfit").read_text("direct_url.json") or "{}")
    if "vcs_info" in origin and origin["url"].startswith("https://"):
        source = f"git+{origin['url']}@{origin['vcs_info']['commit_id']}"
        return {str(place): text.replace(_SOURCE_VARIABLE, json.dumps(source)).encode()}, []
    advice = "On GitHub, set the repository variable GDFIT_SOURCE to gdfit's git+https address."
    return {str(place): text.encode()}, [advice]
