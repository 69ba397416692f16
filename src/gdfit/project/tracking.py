"""Who keeps a table (git, DVC or nobody), and putting one under DVC."""

import filecmp
import json
import os
import shlex
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from gdfit.common.errors import GdfitError
from gdfit.common.files import tidy_exit
from gdfit.common.yaml12 import parse_yaml
from gdfit.project.pipelines import outputs, read_definition
from gdfit.project.tools import dvc, dvc_root, git, try_git

_PREPARED = "data/prepared"


def _holders(table: str) -> list[Path]:
    """The table and the folders above it, any of which DVC may track as a whole."""
    return [path for path in (Path(table), *Path(table).parents) if path.name not in ("", "..")]


def pointer(table: str) -> str | None:
    """The .dvc file of the table, or of a folder that holds it."""
    files = (f"{holder.as_posix()}.dvc" for holder in _holders(table))
    return next(filter(os.path.isfile, files), None)


def pointed_hash(file: str) -> str | None:
    """The hash that a .dvc file names."""
    found: str | None = parse_yaml(Path(file).read_bytes(), file)["outs"][0].get("md5")
    return found


def _dvc_has(table: str) -> bool:
    made = set(map(Path, outputs(read_definition())))
    return bool(pointer(table) or made.intersection(_holders(table)))


def _git_has(table: str) -> bool:
    return bool(try_git("ls-files", "--", table))


def untracked_note(table: str) -> str | None:
    """A warning, with its remedy, if nobody else can get the table."""
    if _git_has(table) or _dvc_has(table):
        return None
    remedy = "dvc add" if _is_in_project(Path(table)) else "gdfit use"
    return (
        f"Neither git nor DVC tracks {table}, so nobody else can reproduce these results. "
        f"Where the table is, run: {remedy} {shlex.quote(table)}"
    )


def _is_in_project(table: Path) -> bool:
    root = dvc_root()
    return root is not None and (table.parent.resolve() / table.name).is_relative_to(root)


def place_for(table: Path, replaceable: str | None = None) -> str:
    """The path by which the pipeline will know a table. Only `replaceable` may be in the way."""
    source, folder = table.resolve(), Path("data").resolve()
    if folder.is_relative_to(source):
        raise GdfitError(f"{table} holds the pipeline's data folder; give a folder of shards alone")
    if _is_in_project(table) and _dvc_has(relative := Path(os.path.relpath(table)).as_posix()):
        return relative
    name = source.name if source.parent == folder else table.name or source.name
    place = Path("data", name)
    stored = place.as_posix()
    if stored == _PREPARED or name.startswith(".") or place.suffix == ".dvc" or "${" in name:
        raise GdfitError(f"DVC or the pipeline has its own use for the name {stored}; rename it")
    tracked = Path(f"{stored}.dvc").exists()
    free = _same(source, place) if os.path.lexists(place) else not tracked
    if not free and not (tracked and stored == replaceable):
        raise GdfitError(f"{stored} is taken by another table; rename yours, or remove that one")
    return stored


def store(table: Path, stored: str) -> str | None:
    """Puts the table at its place and under DVC. Gives the hash of the table that it replaced."""
    place, own_pointer = Path(stored), f"{stored}.dvc"
    before = pointed_hash(own_pointer) if Path(own_pointer).exists() else None
    if not _same(table, place):
        if place.exists():
            _keep_in_cache(stored)
        _copy_and_add(table, place)
    elif before or not (_git_has(stored) or _dvc_has(stored)):
        dvc("add", stored)
    else:
        return None
    git("add", "--", own_pointer)  # queued experiments see only what git knows of
    return before if before != pointed_hash(own_pointer) else None


def _keep_in_cache(stored: str) -> None:
    """Makes sure that a table can be had again, before it is replaced."""
    before = Path(f"{stored}.dvc").read_bytes()
    if json.loads(dvc("status", "--json", f"{stored}.dvc")):
        dvc("add", stored)
    if Path(f"{stored}.dvc").read_bytes() != before:
        raise GdfitError(
            f"{stored} was edited since DVC last saw it. DVC has it now: "
            f"commit {stored}.dvc to keep that version, and run this again"
        )


def _copy_and_add(table: Path, place: Path) -> None:
    """Leaves what was there before, unless all goes well."""
    place.parent.mkdir(exist_ok=True)
    with tidy_exit(), TemporaryDirectory(prefix=".gdfit-", dir=place.parent) as drafts:
        new, old = Path(drafts, "new"), Path(drafts, "old")
        (shutil.copytree if table.is_dir() else shutil.copyfile)(table, new)
        try:
            if place.exists():
                place.rename(old)
            new.rename(place)
            dvc("add", place.as_posix())
        except BaseException:
            if not new.exists():
                place.rename(new)
            if os.path.lexists(old):
                old.rename(place)
            raise


def _same(ours: Path, theirs: Path) -> bool:
    if not (ours.is_dir() and theirs.is_dir()):
        return theirs.exists() and (ours.samefile(theirs) or filecmp.cmp(ours, theirs, False))
    names = [sorted(path.name for path in folder.iterdir()) for folder in (ours, theirs)]
    return names[0] == names[1] and all(_same(ours / name, theirs / name) for name in names[0])
