"""Opens a file, a folder of shards or a frame as one table with named columns."""

import os
import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from gdfit.common.errors import GdfitError
from gdfit.common.names import tidy
from gdfit.common.params import Reading
from gdfit.reading.cells import Kind
from gdfit.reading.shard import HEAD_ROWS, Shard
from gdfit.reading.source import Source
from gdfit.reading.text import TextShard


@dataclass(frozen=True)
class Opened:
    name: str
    files: list[Path]
    header: list[str] | None
    head: list[list[str]]
    declared: dict[int, Kind]
    # Each shard with the position in it of each of the table's columns.
    shards: list[tuple[Shard, list[int]]]

    @property
    def names(self) -> list[str] | None:
        """The header, with a name for each column that has none."""
        return self.header and [name or f"column {at}" for at, name in enumerate(self.header, 1)]

    @property
    def size(self) -> int | None:
        sizes = [shard.size for shard, _ in self.shards]
        return None if None in sizes else sum(filter(None, sizes))

    @property
    def description(self) -> str:
        count = [f"{len(self.shards)} files"] if len(self.shards) > 1 else []
        return ", ".join(filter(None, [*count, self.shards[0][0].description]))


def open_table(origin: object, reading: Reading) -> Opened:
    shards: list[Shard] = []
    files: list[Path] = []
    if isinstance(origin, str | os.PathLike):
        name, files, wanted = os.fspath(origin), _files(Path(origin)), HEAD_ROWS
        for path in files:
            shards.append(_open_file(path, reading, wanted))
            wanted -= len(shards[-1].head[0]) if shards[-1].head else 0
    else:
        from gdfit.reading.typed import FrameShard

        shards.append(FrameShard(origin, HEAD_ROWS))
        name = shards[0].name
    first = shards[0]
    aligned = [(shard, _positions(shard, first)) for shard in shards]
    head = [
        [cell for shard, at in aligned[:HEAD_ROWS] for cell in shard.head[at[column]]][:HEAD_ROWS]
        for column in range(len(first.head))
    ]
    for shard in shards:
        shard.head = []  # shards travel to workers
    return Opened(
        name, [file.absolute() for file in files], _names(first), head, first.declared, aligned
    )


def _files(path: Path) -> list[Path]:
    if not path.exists():
        remedy = "run `dvc pull`" if Path(f"{path}.dvc").exists() else "check the path"
        raise GdfitError(f"{path} does not exist; {remedy}")
    if path.is_file():
        return [path]
    if not path.is_dir():
        raise GdfitError(f"{path} is a pipe or a device; save the table as a file")
    files = sorted(file for file in path.iterdir() if not file.name.startswith((".", "_", "~$")))
    for file in files:
        if file.is_dir():
            raise GdfitError(f"{path} holds the folder {file.name}; put all shards side by side")
    if not files:
        raise GdfitError(f"{path} is an empty folder; put the table's files in it")
    return files


def _open_file(path: Path, reading: Reading, wanted_rows: int) -> Shard:
    name = str(path)
    with path.open("rb") as file:
        magic = file.read(5)
    if magic == b"PAR1\x15" or path.suffix.lower() == ".parquet":
        from gdfit.reading.typed import ParquetShard

        return ParquetShard(name, path.absolute(), wanted_rows)
    if magic.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        from gdfit.reading.workbook import sheet_as_text

        source = Source(name, sheet_as_text(name, path, reading.sheet))
        return TextShard(source, reading.model_copy(update={"separator": "\t"}), wanted_rows)
    source = Source(name, path.absolute(), gzipped=magic.startswith(b"\x1f\x8b"))
    return TextShard(source.decoded_as(reading.encoding), reading, wanted_rows)


def _names(shard: Shard) -> list[str] | None:
    if shard.header is None:
        return None
    names = [re.sub(r"^'(.*)'$", r"\1", tidy(name)) for name in shard.header]
    for name, count in Counter(names).items():
        if name and count > 1:
            raise GdfitError(f"{shard.name} has {count} columns called {name!r}; rename them")
    return names


def _positions(shard: Shard, first: Shard) -> list[int]:
    ours, theirs = _names(shard), _names(first)
    if ours == theirs and len(shard.head) == len(first.head):
        return list(range(len(first.head)))
    if ours and theirs and len(ours) == len(theirs):
        position = {name.casefold(): at for at, name in enumerate(ours)}
        found = [position.get(name.casefold(), -1) for name in theirs]
        if sorted(found) == list(range(len(ours))):
            return found
    have = [", ".join(_names(s) or [f"{len(s.head)} unnamed"]) for s in (shard, first)]
    raise GdfitError(
        f"{shard.name} has the columns {have[0]}, but {first.name} has {have[1]}. "
        "All files in the folder need the same columns"
    )
