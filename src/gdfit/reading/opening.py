"""Opens a file, a folder of shards or a frame as one table with named columns."""

import codecs
import os
import re
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

from gdfit.common.errors import GdfitError
from gdfit.common.names import listing, tidy
from gdfit.common.params import Reading
from gdfit.reading.formats.encodings import with_encoding, with_encodings
from gdfit.reading.formats.folder import START_BYTES, Listed, list_sources
from gdfit.reading.formats.shard import Misjudged, Shard, Types, head_rows
from gdfit.reading.formats.source import Source
from gdfit.reading.formats.text import TextShard

# Each format but delimited text, by how its files start.
_FORMATS = {
    "Parquet": re.compile(rb"PAR1\x15"),
    "workbook": re.compile(rb"PK\x03\x04|\xd0\xcf\x11\xe0"),
    "Stata": re.compile(rb"<stata_dta>|[\x66-\x73][\x01\x02]\x01\x00"),
    "JSON": re.compile(rb'(\xef\xbb\xbf)?((```|//|#).*\n)?\s*\{\s*"'),
    "JSON array": re.compile(rb'(\xef\xbb\xbf)?\s*\[\s*\{\s*"'),
}


@dataclass(frozen=True)
class Member:
    """A shard, or a part of one, as its table sees it."""

    index: int  # among the table's shards
    shard: Shard
    positions: list[int]  # of each of the table's columns in the shard; -1 for a partition's
    partition: list[str]  # the values of the table's first columns, from the shard's folders


@dataclass(frozen=True)
class Opened:
    """A table whose columns are known, though not yet what they hold."""

    name: str
    files: list[Path]
    header: list[str] | None
    head: list[list[str]]  # the first cells of each column
    types: Types
    members: list[Member]
    empty_files: int

    @property
    def names(self) -> list[str] | None:
        """The header, with a name for each column that has none."""
        return self.header and [name or f"column {at}" for at, name in enumerate(self.header, 1)]

    @property
    def width(self) -> int:
        """The count of columns."""
        return len(self.head)

    @property
    def separator(self) -> str:
        """That of the first text file; empty if there is none."""
        return next(filter(None, (member.shard.separator for member in self.members)), "")

    def size(self) -> int | None:
        """In the units of its pieces, for a progress bar."""
        sizes = [member.shard.size for member in self.members]
        return None if None in sizes else sum(filter(None, sizes))

    @property
    def description(self) -> str:
        """How the table is written, in a few words."""
        count = [f"{len(self.members)} files"] if len(self.members) > 1 else []
        return ", ".join(filter(None, [*count, self.members[0].shard.description]))


def open_table(origin: object, reading: Reading, thoroughly: bool = False) -> Opened:
    """Judges each file by its start, or `thoroughly`, by all of it."""
    if not isinstance(origin, str | os.PathLike):
        from gdfit.reading.formats.frames import frame_shard

        shard = frame_shard(origin)
        return _as_one(shard.name, [], [(shard, {})], 0)
    found = list_sources(Path(origin))
    filled = [file for file in found if not _is_empty(file.start)]
    if not filled:
        raise GdfitError(f"{os.fspath(origin)} is empty; save the table again")
    paths = dict.fromkeys(file.source.content for file in filled)
    files = [path for path in paths if isinstance(path, Path)]
    try:
        shards = _shards(filled, reading, thoroughly)
        return _as_one(os.fspath(origin), files, shards, len(found) - len(filled))
    except Misjudged:
        return open_table(origin, reading, thoroughly=True)


def _is_empty(start: bytes) -> bool:
    return len(start) < START_BYTES and not start.removeprefix(codecs.BOM_UTF8).strip()


def _format(file: Listed) -> str:
    if file.source.name.lower().endswith(".parquet"):
        return "Parquet"
    return next((name for name, magic in _FORMATS.items() if magic.match(file.start)), "text")


def _shards(
    files: list[Listed], reading: Reading, thoroughly: bool
) -> list[tuple[Shard, dict[str, str]]]:
    formats = list(map(_format, files))
    texts = [file.source for file, kind in zip(files, formats, strict=True) if kind == "text"]
    if reading.encoding:
        texts = [with_encoding(source, reading.encoding) for source in texts]
    elif thoroughly:
        texts = with_encodings(texts)
    decoded = iter(texts)
    shards: list[tuple[Shard, dict[str, str]]] = []
    model: TextShard | None = None  # finding a layout takes far longer than reading a small shard
    for file, kind in zip(files, formats, strict=True):
        shard: Shard | None
        if kind != "text":
            shard = _open_as(kind, replace(file.source, guessed=not thoroughly), reading)
        else:
            source = next(decoded)
            shard = model.twin(source, file.start) if model else None
            if shard is None:
                shard = TextShard.open(source, reading)
                model = shard if len(file.start) > len(shard.preamble) else model
        shards.append((shard, file.partition))
    return shards


def _open_as(kind: str, source: Source, reading: Reading) -> Shard:
    if kind == "Parquet":
        from gdfit.reading.formats.typed import ParquetShard

        return ParquetShard(source)
    if kind == "workbook":
        from gdfit.reading.formats.workbook import sheet_as_text

        text = Source(source.name, sheet_as_text(source, reading.sheet), guessed=False)
        return TextShard.open(text, reading.replaced(separator="\t"))
    if kind == "Stata":
        from gdfit.reading.formats.frames import stata_shard

        return stata_shard(source)
    from gdfit.reading.formats.json_lines import JsonShard, array_as_lines

    return JsonShard(array_as_lines(source) if kind == "JSON array" else source)


def _as_one(
    name: str, files: list[Path], shards: list[tuple[Shard, dict[str, str]]], empty_files: int
) -> Opened:
    first, partition = shards[0]
    header = _names(first)
    # A partition's columns come first, so that the last column is the same as in the files.
    keys = [key for key in partition if key not in (header or [])]
    if keys and header is None:
        raise GdfitError(f"{first.name} has no header, which the files of a partition need")
    members: list[Member] = []
    for index, (shard, values) in enumerate(shards):
        if values.keys() != partition.keys():
            raise GdfitError(
                f"{shard.name} and {first.name} are partitioned by different columns; "
                "put all shards at the same depth"
            )
        if members and shard.header and shard.header == members[-1].shard.header:
            positions = members[-1].positions
        else:
            positions = [-1] * len(keys) + _positions(shard, first)
        members.append(Member(index, shard, positions, [values[key] for key in keys]))
    header = header and keys + header
    return Opened(name, files, header, _head(members), _types(members), members, empty_files)


def _head(members: list[Member]) -> list[list[str]]:
    head: list[list[str]] = [[] for _ in members[0].positions]
    wanted = head_rows(len(head))
    for member in members:
        if not head or len(head[0]) >= wanted:
            break
        columns = member.shard.head(wanted - len(head[0]))
        for at, position in enumerate(member.positions):
            head[at] += (
                columns[position] if position >= 0 else [member.partition[at]] * len(columns[0])
            )
    return head


def _types(members: list[Member]) -> Types:
    """What the first shard states, by the table's positions. Text files state nothing."""
    first = members[0]
    types, shift = first.shard.types, len(first.partition)
    all_typed = not any(member.shard.separator for member in members)
    return Types(
        {at + shift: form for at, form in types.forms.items() if all_typed},
        {at + shift: levels for at, levels in types.categories.items()},
        frozenset(at + shift for at in types.index),
        frozenset(at + shift for at in types.quoted if all_typed),
        types.marks if all_typed else frozenset(),
    )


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
    if ours == theirs and shard.width == first.width:
        return list(range(first.width))
    if ours and theirs and len(ours) == len(theirs):
        position = {name.casefold(): at for at, name in enumerate(ours)}
        found = [position.get(name.casefold(), -1) for name in theirs]
        if sorted(found) == list(range(len(ours))):
            return found
    have = [listing(_names(one) or [f"{one.width} unnamed"]) for one in (shard, first)]
    raise GdfitError(
        f"{shard.name} has the columns {have[0]}, but {first.name} has {have[1]}. "
        "All files of a table need the same columns"
    )
