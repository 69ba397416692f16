"""Opens a file, a folder of shards or a frame as one table with named columns."""

import codecs
import os
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from gdfit.common.errors import GdfitError
from gdfit.common.names import listing, tidy
from gdfit.common.params import Reading
from gdfit.reading.formats.encodings import with_encoding, with_encodings
from gdfit.reading.formats.folder import START_BYTES, Listed, list_sources
from gdfit.reading.formats.shard import Misjudged, Shard, Types
from gdfit.reading.formats.source import Source
from gdfit.reading.formats.text import TextShard

# The first plan is made from the table's head: this many rows, or fewer in a wide table.
HEAD_ROWS = 2000
_HEAD_CELLS = 50_000
_MIN_HEAD_ROWS = 50

# Each format but delimited text, by how its files start.
_FORMATS = {
    "Parquet": re.compile(rb"PAR1\x15"),
    "workbook": re.compile(rb"PK\x03\x04|\xd0\xcf\x11\xe0"),
    "Stata": re.compile(rb"<stata_dta>|[\x66-\x73][\x01\x02]\x01\x00"),
    "JSON": re.compile(rb'(\xef\xbb\xbf)?((```|//|#).*\n)?\s*\{\s*"'),
    "JSON array": re.compile(rb'(\xef\xbb\xbf)?\s*\[\s*\{\s*"'),
}


class Opened(NamedTuple):
    """A table whose columns are known, though not yet what they hold."""

    name: str
    shards: list[Shard]
    header: list[str] | None
    head: list[list[str]]  # the first cells of each column
    types: Types
    files: list[Path]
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
        return next((shard.separator for shard in self.shards if shard.separator), "")

    def size(self) -> int | None:
        """In bytes, for a progress bar; None if that is not known."""
        sizes = [shard.size() for shard in self.shards]
        return None if None in sizes else sum(filter(None, sizes))


def open_table(origin: object, reading: Reading, thoroughly: bool = False) -> Opened:
    """Judges each file's encoding and columns by its start, or `thoroughly`, by all of it."""
    if not isinstance(origin, str | os.PathLike):
        from gdfit.reading.formats.frames import frame_shard

        shard = frame_shard(origin)
        return _as_table(shard.name, [shard], [], [], 0)
    name, found = os.fspath(origin), list_sources(Path(origin))
    files = [file for file in found if not _is_empty(file.start)]
    if not files:
        raise GdfitError(f"{name} is empty; save the table again")
    contents = dict.fromkeys(file.source.content for file in files)  # a zip file has several
    paths = [content for content in contents if isinstance(content, Path)]
    try:
        shards = list(_shards(files, reading, thoroughly))
        keys = _partitioned(shards, files)
        return _as_table(name, shards, keys, paths, len(found) - len(files))
    except Misjudged:
        return open_table(origin, reading, thoroughly=True)


def _is_empty(start: bytes) -> bool:
    return len(start) < START_BYTES and not start.removeprefix(codecs.BOM_UTF8).strip()


def _format(file: Listed) -> str:
    if file.source.name.lower().endswith(".parquet"):
        return "Parquet"
    return next((name for name, magic in _FORMATS.items() if magic.match(file.start)), "text")


def _shards(files: list[Listed], reading: Reading, thoroughly: bool) -> Iterator[Shard]:
    formats = list(map(_format, files))
    texts = [file.source for file, kind in zip(files, formats, strict=True) if kind == "text"]
    if reading.encoding:
        texts = [with_encoding(source, reading.encoding) for source in texts]
    elif thoroughly:
        texts = with_encodings(texts)
    decoded = iter(texts)
    latest: dict[str, Shard] = {}  # of each format
    for file, kind in zip(files, formats, strict=True):
        source = next(decoded) if kind == "text" else file.source._replace(guessed=not thoroughly)
        twin = latest[kind].twin(source, file.start) if kind in latest else None
        latest[kind] = twin or _open_as(kind, source, reading)
        yield latest[kind]


def _open_as(kind: str, source: Source, reading: Reading) -> Shard:
    if kind == "text":
        return TextShard(source, reading)
    if kind == "Parquet":
        from gdfit.reading.formats.batches import ParquetShard

        return ParquetShard(source)
    if kind == "workbook":
        from gdfit.reading.formats.workbook import sheet_as_text

        text = Source(source.name, sheet_as_text(source, reading.sheet), guessed=False)
        return TextShard(text, reading.replaced(separator="\t"))
    if kind == "Stata":
        from gdfit.reading.formats.frames import stata_shard

        return stata_shard(source)
    from gdfit.reading.formats.json_lines import JsonShard, array_as_lines

    return JsonShard(array_as_lines(source) if kind == "JSON array" else source)


def _partitioned(shards: list[Shard], files: list[Listed]) -> list[str]:
    """The columns that folders such as year=2024 add. Each shard is given its values of them."""
    first = shards[0]
    keys = [key for key in files[0].partition if key not in (_names(first) or [])]
    if keys and first.header is None:
        raise GdfitError(f"{first.name} has no header, which the files of a partition need")
    for shard, file in zip(shards, files, strict=True):
        if file.partition.keys() != files[0].partition.keys():
            raise GdfitError(
                f"{shard.name} and {first.name} are partitioned by different columns; "
                "put all shards at the same depth"
            )
        shard.partition = [file.partition[key] for key in keys]
    return keys


def _as_table(
    name: str, shards: list[Shard], keys: list[str], files: list[Path], empty_files: int
) -> Opened:
    """The `keys` of a partition come first, so that the last column is the same as in the files."""
    names = _names(shards[0])
    for index, shard in enumerate(shards):
        shard.index = index
        if index and shard.header and shard.header == shards[index - 1].header:
            shard.positions = shards[index - 1].positions
        else:
            shard.positions = [-1] * len(keys) + _positions(shard, shards[0], names)
    header = names and keys + names
    return Opened(name, shards, header, _head(shards), _types(shards), files, empty_files)


def _head(shards: list[Shard]) -> list[list[str]]:
    head: list[list[str]] = [[] for _ in shards[0].positions]
    wanted = max(_MIN_HEAD_ROWS, min(HEAD_ROWS, _HEAD_CELLS // max(len(head), 1)))
    for shard in shards:
        if not head or len(head[0]) >= wanted:
            break
        columns = shard.head(wanted - len(head[0]))
        for at, own in enumerate(shard.positions):
            head[at] += columns[own] if own >= 0 else [shard.partition[at]] * len(columns[0])
    return head


def _types(shards: list[Shard]) -> Types:
    """What the first shard states, by the table's positions. Most of it holds for no text file."""
    types, shift = shards[0].types(), len(shards[0].partition)
    if any(shard.separator for shard in shards):
        types = Types(categories=types.categories, stored_index=types.stored_index)
    return Types(
        {at + shift: form for at, form in types.forms.items()},
        {at + shift: levels for at, levels in types.categories.items()},
        frozenset(at + shift for at in types.stored_index),
        frozenset(at + shift for at in types.quoted),
        types.decimal_marks,
    )


def _names(shard: Shard) -> list[str] | None:
    """Its header, without stray spaces and single quotes."""
    if shard.header is None:
        return None
    names = [re.sub(r"^'(.*)'$", r"\1", tidy(name)) for name in shard.header]
    for name, count in Counter(names).items():
        if name and count > 1:
            raise GdfitError(f"{shard.name} has {count} columns called {name!r}; rename them")
    return names


def _positions(shard: Shard, first: Shard, theirs: list[str] | None) -> list[int]:
    """Where a shard has each of the first shard's columns, whose names are `theirs`."""
    ours = theirs if shard is first else _names(shard)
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
