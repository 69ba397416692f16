"""A shard of JSON lines: one object on each line, whose keys are the columns."""

import codecs
import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import pyarrow as pa
from pyarrow import json as arrow_json

from gdfit.common.errors import GdfitError
from gdfit.reading.cells.arrays import one_array, strings_of
from gdfit.reading.formats import text
from gdfit.reading.formats.shard import Extent, Misjudged, Parsed, Request, Types
from gdfit.reading.formats.source import Source
from gdfit.reading.formats.typed import head_of, parse_typed, text_of, types_of


@dataclass(frozen=True)
class JsonPiece:
    """Some whole lines."""

    shard: "JsonShard"
    raw: bytes
    extent: Extent

    def table(self) -> pa.Table:
        """The lines with the columns that they have themselves."""
        try:
            table = self._read_by_arrow([])
            # Arrow would move times to UTC, but ours are by the local clock.
            dates = [field.name for field in table.schema if pa.types.is_timestamp(field.type)]
            return self._read_by_arrow(dates).select(table.column_names) if dates else table
        except pa.ArrowInvalid:  # as for a column with both numbers and text
            return self._read_as_text()

    def _read_by_arrow(self, texts: list[str]) -> pa.Table:
        return arrow_json.read_json(
            pa.BufferReader(self.raw),
            arrow_json.ReadOptions(use_threads=False, block_size=len(self.raw) + 1),
            arrow_json.ParseOptions(pa.schema([(name, pa.string()) for name in texts])),
        )

    def _read_as_text(self) -> pa.Table:
        rows = []
        for line, content in enumerate(self.raw.splitlines()):
            try:
                row = json.loads(content) if content.strip() else None
            except (ValueError, RecursionError):
                row = content
            if isinstance(row, dict):
                rows.append(row)
            elif content.strip():
                raise GdfitError(
                    f"{self.shard.place_of_line(self.extent.start, line)} is no JSON object; "
                    "save the table with one whole object on each line"
                )
        names = list(dict.fromkeys(name for row in rows for name in row))
        cells = ([_cell(row.get(name)) for row in rows] for name in names)
        return pa.table(list(map(strings_of, cells)), names=names)

    def batch(self, request: Request) -> pa.RecordBatch:
        """The lines with all of the shard's columns."""
        table, header = self.table(), self.shard.header or []
        if not set(table.column_names) <= set(header):
            raise Misjudged
        columns = [
            one_array(table[name]) if name in table.column_names else pa.nulls(len(table))
            for name in header
        ]
        rows = len(table) - (request.footer if self.extent.is_last else 0)
        return pa.RecordBatch.from_arrays(columns, names=header).slice(0, max(rows, 0))

    def parse(self, request: Request) -> Parsed:
        batch = self.batch(request)
        return parse_typed(batch.columns, len(batch), request)

    def texts(self, request: Request) -> list[pa.Array]:
        return list(map(text_of, self.batch(request).columns))


def _cell(value: object) -> str:
    if value is None:
        return ""
    return value if isinstance(value, str) else json.dumps(value)


def array_as_lines(source: Source) -> Source:
    """A file that is one array of objects. Its lines in a message are the array's items."""
    try:
        items = json.loads(source.start(-1))
    except (ValueError, RecursionError) as error:
        raise GdfitError(f"{source.name} is not valid JSON ({error}); save it again") from None
    return Source(source.name, "\n".join(map(json.dumps, items)).encode(), guessed=False)


class JsonShard:
    """A file of JSON lines. Its columns are those of its first block, unless more turn up."""

    description = "JSON"
    separator = ""

    def __init__(self, source: Source) -> None:
        self.name, self._source = source.name, source
        self._start = len(codecs.BOM_UTF8) if source.start(3) == codecs.BOM_UTF8 else 0
        self.size = source.stored_bytes if source.seekable else None
        self.load = source.stored_bytes / text.PART_BYTES
        names: dict[str, None] = {}
        for piece in self.pieces():
            names |= dict.fromkeys(piece.table().column_names)
            if source.guessed:
                break
        self.header: list[str] | None = list(names)
        self.width = len(names)

    def _first(self) -> pa.RecordBatch:
        return next(self.pieces()).batch(Request({}, []))

    @property
    def types(self) -> Types:
        # Each block has types of its own, so only what is nested is settled by the first.
        types = types_of(self._first())
        nested = {at: form for at, form in types.forms.items() if form.kind == "other"}
        return Types(nested, quoted=types.quoted, marks=types.marks)

    def head(self, rows: int) -> list[list[str]]:
        return head_of(self._first().slice(0, rows), self.width)

    def pieces(self) -> Iterator[JsonPiece]:
        # With a NUL for the separator, only a quote that starts a line would open a cell.
        for start, raw, last in text.blocks_of(
            self._source, "\0", text.BLOCK_BYTES, self._start, None
        ):
            share, rows = len(raw) / text.BLOCK_BYTES, raw.count(b"\n")
            yield JsonPiece(
                self, raw, Extent(start, len(raw), share, rows, start == self._start, last)
            )

    def place_of_line(self, start: int, line: int) -> str:
        """Such as "file.jsonl, line 13"."""
        return f"{self.name}, line {self._source.line_at(start) + line}"

    def place(self, start: int, row: int, request: Request) -> str:
        raw = next(piece.raw for piece in self.pieces() if piece.extent.start == start)
        lines = [line for line, content in enumerate(raw.splitlines()) if content.strip()]
        return self.place_of_line(start, lines[min(row, len(lines) - 1)])

    def parts(self, carefully: bool) -> list[Self]:
        return [self]

    def count(self, request: Request) -> int:
        lines = (line for piece in self.pieces() for line in piece.raw.splitlines())
        return sum(1 for line in lines if line.strip()) - request.footer
