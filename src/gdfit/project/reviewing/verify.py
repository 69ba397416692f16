"""`gdfit verify`: recomputes the pipeline in a scratch copy, and compares the results."""

import hashlib
import os
import shutil
from collections.abc import Iterator
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

import yaml

from gdfit.common.errors import GdfitError
from gdfit.common.files import tidy_exit
from gdfit.common.options import options_of
from gdfit.common.params import Params
from gdfit.common.stage import OTHER_PARAMS, PARAMS
from gdfit.project.pipelines import (
    find_pipelines,
    outputs,
    own_stages,
    read_definition,
    runs_from_source,
)
from gdfit.project.reviewing.differences import TOLERANCE, differences
from gdfit.project.reviewing.staleness import moved_pointers
from gdfit.project.snapshot import Snapshot, flattened
from gdfit.project.tools import dvc, dvc_root, git, git_files
from gdfit.project.tracking import untracked_note

# None of the project's own DVC settings, which could point at its cache.
_CONFIG = """[core]
no_scm = true
analytics = false
check_update = false
site_cache_dir = tmp/site
"""


def verify() -> str:
    """Checks each pipeline at or below this folder, and raises at the first that differs."""
    lines = []
    for folder in find_pipelines():
        place = "" if folder == Path() else f" in {folder}"
        with chdir(folder):
            lines += _verify_here(place)
    if git("--no-optional-locks", "status", "--porcelain", "--untracked-files=no", "."):
        lines.append("This checked the workspace, which has changes that are not committed.")
    return "\n".join(lines)


def _verify_here(place: str) -> list[str]:
    workspace = Snapshot()
    tables = workspace.params.tables
    for table in tables:
        if not Path(table).exists():
            raise GdfitError(
                untracked_note(table)
                or f"{table} is missing. Run `dvc pull` if the project has a DVC remote; "
                "else copy the file there from someone who has it"
            )
    root = dvc_root()
    if root is None:
        raise GdfitError("this folder is in no DVC project; run `dvc init` at the top of it")
    (root / ".dvc/tmp").mkdir(exist_ok=True)
    # On the project's own disk, so that tables can be linked.
    with tidy_exit(), TemporaryDirectory(prefix="verify-", dir=root / ".dvc/tmp") as scratch:
        fresh = Snapshot("the scratch copy", root=_copy_project(Path(scratch), root, tables))
        dvc("repro", "--force", "--no-run-cache", "--no-commit", folder=fresh.root)
        in_git = [path for path, kept in outputs(read_definition(fresh.root)).items() if kept]
        results = [path for stage in fresh.stages for path in fresh.hashes(stage, "outs")]
        results = [path for path in results if path in in_git]
        faults = list(_lock_faults(workspace, fresh, results))
        for path in results:
            faults += differences(path, workspace.read(path), fresh.read(path))
    if faults:
        listed = "".join(f"\n  {fault}" for fault in dict.fromkeys(faults))
        raise GdfitError(
            f"the stored results{place} do not reproduce:{listed}\n"
            "Run `dvc repro --force`, and commit dvc.lock with the outputs"
        )
    passed = f"The {len(results)} stored results{place} reproduce, to a relative {TOLERANCE:g}."
    return [passed, *filter(None, map(untracked_note, tables))]


def _copy_project(scratch: Path, root: Path, tables: list[str]) -> Path:
    """Copies what the stages read, and gives the pipeline's folder in the copy."""
    here = Path.cwd()
    # A table named by an absolute path is read where it is.
    relative = [Path(os.path.normpath(here / t)) for t in tables if not Path(t).is_absolute()]
    top = Path(os.path.commonpath([root, *relative]))

    def twin(path: Path) -> Path:
        copy = scratch / path.relative_to(top)
        copy.parent.mkdir(parents=True, exist_ok=True)
        return copy

    for table in dict.fromkeys(relative):
        if table.is_dir():
            shutil.copytree(table, twin(table), copy_function=_link, dirs_exist_ok=True)
        else:
            _link(table, twin(table))
    ignore_files = [f / ".dvcignore" for f in (here, *here.parents) if f.is_relative_to(root)]
    for file in (*ignore_files, here / PARAMS, *(here / name for name in _code_files())):
        if file.is_file() and not twin(file).exists():
            shutil.copy(file, twin(file))
    twin(here / "dvc.yaml").write_bytes(_own_definition())
    twin(root / ".dvc/config").write_text(_CONFIG)
    return twin(here / PARAMS).parent


def _link(source: str | Path, target: str | Path) -> None:
    """Tables may be huge. Unlike a symlink, a hard link needs no special rights."""
    try:
        os.link(os.path.realpath(source), target)
    except FileExistsError:  # a table that is also a shard of another
        pass
    except OSError:  # another disk, or one without links
        shutil.copyfile(source, target)


def _code_files() -> list[str]:
    """In a clone of gdfit, its code and all else that a stage of the user's own might read."""
    definition = read_definition()
    if not runs_from_source(definition):
        return []
    listed = git_files("--cached", "--others", "--exclude-standard")
    not_code = (*outputs(definition), "data/", ".dvc/", "dvc.lock")
    return [name for name in listed if not name.startswith(not_code) and not name.endswith(".dvc")]


def _own_definition() -> bytes:
    """dvc.yaml without the repository's other stages, whose keys stay allowed in params.yaml."""
    definition = read_definition()
    if runs_from_source(definition):
        return Path("dvc.yaml").read_bytes()
    stages = {name: definition["stages"][name] for name in own_stages(definition)}
    others = [key for key in Snapshot().yaml(str(PARAMS)) if key not in options_of(Params)]
    stages["check"]["meta"] = {OTHER_PARAMS: others}
    return bytes(yaml.safe_dump({"stages": stages}, sort_keys=False, encoding="utf-8"))


def _lock_faults(workspace: Snapshot, fresh: Snapshot, results: list[str]) -> Iterator[str]:
    """Where dvc.lock does not describe the files that stand beside it."""
    for pointer in moved_pointers(workspace):
        yield f"{pointer}: names another table than the results were made from"
    made = {path for stage in fresh.stages for path in fresh.hashes(stage, "outs")}
    for stage, now in fresh.stages.items():
        if not (locked := workspace.stages.get(stage)):
            yield f"dvc.lock: the stage {stage} has never run"
            continue
        old, new = (flattened(s.get("params", {}).get("params.yaml", {})) for s in (locked, now))
        for key in {**new, **old}:
            if old.get(key) != new.get(key):
                yield f"dvc.lock: {key} was {old.get(key)!r}, but params.yaml has {new.get(key)!r}"
        for path, md5 in fresh.hashes(stage, "deps").items():
            if path not in made and md5 != workspace.hashes(stage, "deps").get(path):
                yield f"dvc.lock: {path} has changed since the results were made"
        for path, md5 in workspace.hashes(stage, "outs").items():
            content = workspace.read(path) if path in results else None
            if content and hashlib.md5(content, usedforsecurity=False).hexdigest() != md5:
                yield f"{path}: was edited after the pipeline wrote it"
