"""Parses one block of text: with Arrow where that is sure to agree with the general parser."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np
import pyarrow as pa
from pyarrow import csv as arrow_csv

from gdfit.common.errors import GdfitError
from gdfit.common.names import tidy
from gdfit.common.rows import Rows
from gdfit.reading.cells import MISSING, Notation
from gdfit.reading.layout import Layout
from gdfit.reading.records import Record, filled_width, lines_of, records, single_spaced
from gdfit.reading.shard import Parsed, Request, category_of, category_of_cells, floats_of
from gdfit.reading.source import Source

_NULLS = sorted({spelled for m in MISSING for spelled in (m, m.upper(), m.title())} | {"NaN"})
_LEVELS = pa.dictionary(pa.int32(), pa.string())
_TOTAL = re.compile(r"((grand )?totals?|sum|summe|gesamt|合计|总计|合計)[:：]?", re.I)


@dataclass
class TextPiece:
    source: Source
    layout: Layout
    notation: Notation
    offset: int
    raw: bytes
    last: bool
    _data: bytes | None = None

    @property
    def size(self) -> int:
        return len(self.raw)

    @property
    def data(self) -> bytes:
        # Not a cached_property, whose lock in Python 3.11 lets one thread in at a time.
        if self._data is None:
            self._data = single_spaced(self.raw) if self.layout.separator == " " else self.raw
        return self._data

    def rows(self) -> Iterator[Record]:
        found = records(lines_of(self.data), self.layout.separator)
        return (record for record in found if not self.layout.is_comment(record.cells))

    def checked_rows(self) -> Iterator[list[str]]:
        for record in self.rows():
            if fault := self._malformed(record):
                raise fault
            yield record.cells

    def parse(self, request: Request) -> Parsed:
        rows = self._parse_fast(request)
        if rows is None:
            return self._parse_general(request)
        return Parsed(rows, self._locate, self._texts_fast, self._total_row(len(rows)))

    def _place(self, record: Record) -> str:
        return f"{self.source.name}, line {self.source.line_at(self.offset) + record.line}"

    def _locate(self, row: int, position: int) -> tuple[str, str]:
        record = next(islice(self.rows(), row, None))
        return self._place(record), record.cells[position]

    def _parse_general(self, request: Request) -> Parsed:
        table: list[list[str]] = []
        fault = None
        try:
            table.extend(self.checked_rows())
        except GdfitError as error:
            fault = error  # a bad cell on an earlier line comes first
        columns = [[cells[column] for cells in table] for column in range(self.layout.width)]
        numbers = [self.notation.numbers(columns[column]) for column in request.numbers.values()]
        rows = Rows(
            list(request.numbers),
            np.array(numbers, float).reshape(len(numbers), len(table)),
            {name: category_of_cells(columns[at]) for name, at in request.categories.items()},
        )
        return Parsed(
            rows,
            self._locate,
            lambda: [pa.array(column, pa.string()) for column in columns],
            fault or self._total_row(len(rows)),
        )

    def _malformed(self, record: Record) -> GdfitError | None:
        if not record.sound:
            return GdfitError(f"{self._place(record)}: a quote opens and never closes; remove it")
        if self.layout.fits(record.cells):
            return None
        width, found = self.layout.width, len(record.cells)
        remedy = "Complete or delete the line"
        if found > width:
            found = filled_width(record.cells)
            remedy = "Remove the extra cells, or put quotes around a cell that holds the separator"
        return GdfitError(f"{self._place(record)}: expected {width} cells, found {found}. {remedy}")

    def _total_row(self, count: int) -> GdfitError | None:
        """A spreadsheet's last row of sums would pass for a row of data."""
        if not self.last or not count:
            return None
        tail = lines_of(self.data[-(2**16) :])[-20:]
        final = [record.cells for record in records(tail, self.layout.separator)][-1:]
        for label in (tidy(cell) for cells in final for cell in cells):
            if _TOTAL.fullmatch(label) and self.data.count(label.encode()) == 1:
                place, _ = self._locate(count - 1, 0)
                return GdfitError(f"{place}: {label!r} marks a row of totals; delete that line")
        return None

    def _arrow(self, types: dict[int, pa.DataType]) -> dict[int, pa.Array]:
        names = [str(column) for column in range(self.layout.padded_width)]
        table = arrow_csv.read_csv(
            pa.py_buffer(self.data),
            arrow_csv.ReadOptions(
                column_names=names, use_threads=False, block_size=len(self.data) + 1
            ),
            arrow_csv.ParseOptions(
                delimiter=self.layout.separator, newlines_in_values=b'"' in self.data
            ),
            arrow_csv.ConvertOptions(
                column_types={names[column]: kind for column, kind in types.items()},
                include_columns=[names[column] for column in types],
                null_values=_NULLS,
                decimal_point=self.notation.decimal,
            ),
        )
        return {
            column: chunks.chunk(0) if chunks.num_chunks == 1 else chunks.combine_chunks()
            for column, chunks in zip(types, table.columns, strict=True)
        }

    def _parse_fast(self, request: Request) -> Rows | None:
        """The rows, or None for a block in which Arrow could read anything differently."""
        data, layout = self.data, self.layout
        if _may_hold_comments(data, layout) or not _plainly_quoted(data, layout.separator):
            return None
        padding = range(layout.width, layout.padded_width)
        try:
            columns = self._arrow(
                dict.fromkeys(request.numbers.values(), pa.float64())
                | dict.fromkeys(request.categories.values(), _LEVELS)
                | dict.fromkeys(padding, pa.binary())
            )
        except pa.ArrowInvalid:
            return None
        count = len(next(iter(columns.values())))
        if any(columns[column].total_values_length for column in padding):
            return None
        numbers = [columns[column] for column in request.numbers.values()]
        values = floats_of(numbers, count)
        categories = {
            name: category_of(
                columns[at].dictionary.to_pylist(), np.from_dlpack(columns[at].indices)
            )
            for name, at in request.categories.items()
        }
        absent = np.isnan(values)
        if np.count_nonzero(absent) != sum(column.null_count for column in numbers):
            return None  # Arrow reads more spellings of NaN than count as missing
        blank = absent.all(axis=0)  # perhaps a row of bare separators
        for category in categories.values():
            blank &= category.recoded([""]) == 0
        return None if blank.any() else Rows(list(request.numbers), values, categories)

    def _texts_fast(self) -> list[pa.Array]:
        try:
            return list(self._arrow(dict.fromkeys(range(self.layout.width), pa.string())).values())
        except pa.ArrowInvalid:  # not UTF-8
            return self._parse_general(Request({}, {})).texts()


def _may_hold_comments(data: bytes, layout: Layout) -> bool:
    if b"#" not in data and b"`" not in data:
        return False
    comment = rb" *(?:#+\s|#+$|```)" if layout.hash_is_text else rb' *(?:"?#|```)'
    # One search for each line end, since a pattern that starts with a literal is far faster.
    return any(re.search(end + comment, end + data) for end in (b"\n", b"\r"))


def _plainly_quoted(data: bytes, separator: str) -> bool:
    """Whether all quotes are in pairs around whole cells, or all are in the middle of cells."""
    if b'"' not in data:
        return True
    text = np.frombuffer(b"\n" + data + b"\n", np.uint8)
    quotes = np.flatnonzero(text == ord('"'))
    edge = np.zeros(256, bool)
    edge[list(f'\r\n"{separator}'.encode())] = True
    before, after = text[quotes - 1], text[quotes + 1]
    if len(quotes) % 2 == 0 and edge[before[::2]].all() and edge[after[1::2]].all():
        return True
    return not (edge[before] | (before == ord(" "))).any()
