"""A shard of JSON lines: one object on each line, whose keys are the columns."""

import codecs
import json

import pyarrow as pa
from pyarrow import json as arrow_json

from gdfit.common.errors import GdfitError
from gdfit.reading.cells.arrays import one_array, strings_of
from gdfit.reading.cells.forms import OTHER
from gdfit.reading.formats.shard import Misjudged, Parsed, Piece, Types
from gdfit.reading.formats.source import Source
from gdfit.reading.formats.stream import StreamShard
from gdfit.reading.formats.typed import cells_of_batch, parse_typed, types_of
from gdfit.reading.plan import Plan


class JsonShard(StreamShard):
    """A file of JSON lines. Its columns are those of its first piece, unless more turn up."""

    description = "JSON"

    def __init__(self, source: Source) -> None:
        has_mark = source.read(len(codecs.BOM_UTF8)) == codecs.BOM_UTF8
        super().__init__(source, len(codecs.BOM_UTF8) if has_mark else 0)
        names: dict[str, None] = {}
        for piece in self.pieces():
            names |= dict.fromkeys(self._table(piece).column_names)
            if source.guessed:
                break
        self.header, self.width = list(names), len(names)

    def types(self) -> Types:
        # Each piece has types of its own, so only what is nested is settled by the first.
        types = types_of(self._batch(next(self.pieces())))
        return types._replace(forms={at: form for at, form in types.forms.items() if form == OTHER})

    def head(self, rows: int) -> list[list[str]]:
        return cells_of_batch(self._batch(next(self.pieces())).slice(0, rows))

    def parse(self, piece: Piece, plan: Plan) -> Parsed:
        batch = self._batch(piece)
        footer = plan.footer_of(self.index) if piece.is_last else 0
        return parse_typed(batch.slice(0, max(0, len(batch) - footer)), piece, plan)

    def _lines_of_rows(self, piece: Piece, plan: Plan) -> list[int]:
        return [number for number, _ in _filled_lines(piece)]

    def _count(self, piece: Piece, plan: Plan) -> int:
        return len(_filled_lines(piece)) - (plan.footer_of(self.index) if piece.is_last else 0)

    def _batch(self, piece: Piece) -> pa.RecordBatch:
        """A piece with all of the shard's columns."""
        table, header = self._table(piece), self.header or []
        names = set(table.column_names)
        if not names <= set(header):
            raise Misjudged
        columns = [one_array(table[n]) if n in names else pa.nulls(len(table)) for n in header]
        return pa.RecordBatch.from_arrays(columns, names=header)

    def _table(self, piece: Piece) -> pa.Table:
        """A piece with the columns that it has itself."""
        try:
            table = _read_by_arrow(piece.content, [])
        except pa.ArrowInvalid:  # a broken line, or a column such as 1, 2, "NA", which has no type
            return self._read_as_text(piece)
        # Arrow would move times to UTC, but ours are by the local clock.
        dates = [field.name for field in table.schema if pa.types.is_timestamp(field.type)]
        return _read_by_arrow(piece.content, dates).select(table.column_names) if dates else table

    def _read_as_text(self, piece: Piece) -> pa.Table:
        rows = []
        for number, line in _filled_lines(piece):
            try:
                rows.append(json.loads(line))
            except (ValueError, RecursionError):
                rows.append(None)
            if not isinstance(rows[-1], dict):
                raise GdfitError(
                    f"{self.source.place(piece.start, number)} is no JSON object; "
                    "save the table with one whole object on each line"
                )
        names = list(dict.fromkeys(name for row in rows for name in row))
        cells = ([_cell(row.get(name)) for row in rows] for name in names)
        return pa.table(list(map(strings_of, cells)), names=names)


def _read_by_arrow(text: bytes, text_columns: list[str]) -> pa.Table:
    return arrow_json.read_json(
        pa.BufferReader(text),
        arrow_json.ReadOptions(use_threads=False, block_size=len(text) + 1),
        arrow_json.ParseOptions(pa.schema([(name, pa.string()) for name in text_columns])),
    )


def _filled_lines(piece: Piece) -> list[tuple[int, bytes]]:
    """The lines that are not blank, each with its number in the piece."""
    return [
        (number, line) for number, line in enumerate(piece.content.splitlines()) if line.strip()
    ]


def _cell(value: object) -> str:
    if value is None:
        return ""
    return value if isinstance(value, str) else json.dumps(value)


def array_as_lines(source: Source) -> Source:
    """A file that is one array of objects. Its lines in a message are the array's items."""
    try:
        items = json.loads(source.read())
    except (ValueError, RecursionError) as error:
        raise GdfitError(f"{source.name} is not valid JSON ({error}); save it again") from None
    return Source(source.name, "\n".join(map(json.dumps, items)).encode(), guessed=False)
