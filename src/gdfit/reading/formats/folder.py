"""Lists the files of a table: one file, a folder of shards, or the members of a zip archive."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

from gdfit.common.errors import GdfitError
from gdfit.reading.formats.source import PACKINGS, Source

# Hidden files, Spark's _SUCCESS, and Excel's lock files.
_NO_SHARDS = (".", "_", "~$")
_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"
_WORKBOOK_MEMBERS = {"[Content_Types].xml", "mimetype"}  # of xlsx and of ods
START_BYTES = 2**13

_Ignores = list[tuple[str, Any]]  # the rules of each .dvcignore with its folder, outermost first


class Listed(NamedTuple):
    """One file of a table."""

    source: Source
    start: bytes  # its first bytes, unpacked
    partition: dict[str, str]  # from the folders above it, such as year=2024


def list_sources(path: Path) -> list[Listed]:
    """The table's files in the order of their names."""
    if not path.exists():
        remedy = "run `dvc pull`" if Path(f"{path}.dvc").exists() else "check the path"
        raise GdfitError(f"{path} does not exist; {remedy}")
    if not path.is_file() and not path.is_dir():
        raise GdfitError(f"{path} is a pipe or a device; save the table as a file")
    files = [(path, {})] if path.is_file() else list(_walk(path, {}, _ignore_files_above(path)))
    if not files:
        raise GdfitError(f"{path} is an empty folder; put the table's files in it")
    return [
        Listed(source, start, partition)
        for file, partition in files
        for source, start in _unpacked(file)
    ]


def _walk(
    folder: Path, partition: dict[str, str], ignores: _Ignores
) -> Iterator[tuple[Path, dict[str, str]]]:
    ignores = ignores + _ignore_file_in(folder)
    place = f"{folder.resolve().as_posix()}/"
    for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
        name, is_folder = entry.name, entry.is_dir()
        # DVC does not hash what it ignores, so a result that used such a file would go stale.
        if name.startswith(_NO_SHARDS) or _is_ignored(place + name, is_folder, ignores):
            continue
        key, equals, value = map(unquote, name.partition("="))
        if not is_folder:
            yield folder / name, partition
        elif key and equals:
            value = "" if value == _HIVE_NULL else value
            yield from _walk(folder / name, partition | {key: value}, ignores)
        else:
            raise GdfitError(
                f"{folder} holds the folder {name}; put all shards side by side, "
                "or in folders that are named column=value"
            )


def _ignore_file_in(folder: Path) -> _Ignores:
    """The rules of the folder's own .dvcignore, if it has one."""
    file = folder / ".dvcignore"
    if not file.is_file():
        return []
    from pathspec import GitIgnoreSpec

    lines = file.read_text("utf-8", "replace").splitlines()
    return [(f"{folder.resolve().as_posix()}/", GitIgnoreSpec.from_lines(lines))]


def _ignore_files_above(folder: Path) -> _Ignores:
    """The rules from the top of the DVC project down to the folder; none outside a project."""
    ignores: _Ignores = []
    for parent in folder.resolve().parents:
        ignores = _ignore_file_in(parent) + ignores
        if (parent / ".dvc").is_dir():
            return ignores
    return []


def _is_ignored(path: str, is_folder: bool, ignores: _Ignores) -> bool:
    for top, rules in reversed(ignores):  # the nearest file has the last word
        verdict = rules.check_file(path.removeprefix(top) + ("/" if is_folder else "")).include
        if verdict is not None:
            return bool(verdict)
    return False


def _unpacked(path: Path) -> Iterator[tuple[Source, bytes]]:
    """The file, or each table in it, with its first bytes."""
    name, content = str(path), path.absolute()
    source = Source(name, content)
    start = source.read(START_BYTES)
    packing = next((kind for kind, (magic, _) in PACKINGS.items() if magic.match(start)), None)
    if packing:
        sources = [Source(name, content, packing)]
    elif start.startswith(b"PK\x03\x04") and (members := _tables_in_zip(path)):
        sources = [Source(f"{name}/{member}", content, "zip", member) for member in members]
    else:
        yield source, start
        return
    yield from ((source, source.read(START_BYTES)) for source in sources)


def _tables_in_zip(path: Path) -> list[str]:
    """The files in an archive; none if it is a workbook, whose own reader also names damage."""
    import zipfile

    try:
        with zipfile.ZipFile(path) as archive:
            names = archive.namelist()
    except zipfile.BadZipFile:
        raise GdfitError(f"{path} is a damaged zip file or workbook; copy it again") from None
    if _WORKBOOK_MEMBERS & set(names):
        return []
    files = [name for name in sorted(names) if not name.endswith("/")]
    files = [name for name in files if not any(p.startswith(_NO_SHARDS) for p in name.split("/"))]
    # Data sets are often published with a description beside them.
    tables = [name for name in files if not re.search(r"(?i)readme|licen[cs]e|\.names$", name)]
    if not tables:
        raise GdfitError(f"{path} holds no table")
    return tables
