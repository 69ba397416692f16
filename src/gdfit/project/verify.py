"""`gdfit verify`: recomputes the pipeline in a scratch copy, and compares the results."""

import hashlib
import os
import shutil
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from gdfit.common.errors import GdfitError
from gdfit.common.stage import read_params
from gdfit.project.differences import TOLERANCE, differences
from gdfit.project.snapshot import Snapshot, flattened
from gdfit.project.tools import dvc, git, require_project

_RESULTS = ("metrics/", "models/", "plots/")
# None of the project's own DVC settings, which could point at its cache.
_CONFIG = """[core]
no_scm = true
analytics = false
check_update = false
site_cache_dir = tmp/site
"""


def verify() -> str:
    require_project()
    workspace = Snapshot()
    with TemporaryDirectory(prefix="gdfit-verify-") as scratch:
        fresh = Snapshot("the scratch copy", root=_copy_project(Path(scratch)))
        dvc("repro", "--force", "--no-run-cache", "--no-commit", folder=fresh.root)
        results = [path for stage in fresh.stages for path in fresh.hashes(stage, "outs")]
        results = [path for path in results if path.startswith(_RESULTS)]
        faults = list(_lock_faults(workspace, fresh))
        for path in results:
            faults += differences(path, workspace.read(path), fresh.read(path))
    if faults:
        lines = "".join(f"\n  {fault}" for fault in dict.fromkeys(faults))
        raise GdfitError(
            f"the stored results do not reproduce:{lines}\n"
            "Run `dvc repro --force`, and commit dvc.lock with the outputs"
        )
    uncommitted = git("--no-optional-locks", "status", "--porcelain", "--untracked-files=no", ".")
    return (
        f"The {len(results)} stored results reproduce, to a relative {TOLERANCE:g}."
        + "\nThis checked the workspace, which has changes that are not committed."
        * bool(uncommitted)
    )


def _copy_project(scratch: Path) -> Path:
    """Code and params are copied. Tables may be huge, so they are linked."""
    tables, here = list(map(Path, read_params().tables)), Path.cwd()
    for table in tables:
        if not table.exists():
            raise GdfitError(
                f"{table} is missing. Run `dvc pull` if the project has a DVC remote; "
                "else copy the file there from someone who has it"
            )
    # As deep as the project itself, so that a path such as ../table.csv stays in the scratch.
    root = scratch / here.relative_to(here.anchor)
    shutil.copytree("src", root / "src", ignore=shutil.ignore_patterns("__pycache__"))
    listed = git("ls-files", "-z", "--cached", "--others", "--exclude-standard")
    for name in map(os.fsdecode, listed.split(b"\0")):
        made = name.startswith((*_RESULTS, "src/", "data/", ".dvc/")) or name.endswith(
            (".dvc", "dvc.lock")
        )
        if not made and Path(name).is_file():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(name, root / name)
    for table in tables:
        link = Path(os.path.normpath(root / table))
        if not link.exists() and link.is_relative_to(scratch):
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(table.resolve(), target_is_directory=table.is_dir())
    (root / ".dvc").mkdir()
    (root / ".dvc/config").write_text(_CONFIG)
    return root


def _lock_faults(workspace: Snapshot, fresh: Snapshot) -> Iterator[str]:
    """Where dvc.lock does not describe the files that stand beside it."""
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
            content = workspace.read(path) if path.startswith(_RESULTS) else None
            if content and hashlib.md5(content, usedforsecurity=False).hexdigest() != md5:
                yield f"{path}: was edited after the pipeline wrote it"
