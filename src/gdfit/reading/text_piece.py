"""Parses one block of text: with Arrow where that is sure to agree with the general parser."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
from pyarrow import csv as arrow_csv

from gdfit.common.errors import GdfitError
from gdfit.common.rows import MAX_MAGNITUDE
from gdfit.reading.arrays import bytes_of, floats_of, one_array, strings_of
from gdfit.reading.cells import Form
from gdfit.reading.encodings import is_utf8
from gdfit.reading.layout import Layout
from gdfit.reading.records import (
    COMMENTS,
    EMPTY_ROWS,
    NOTES,
    Record,
    filled_width,
    lines_of,
    records,
    single_spaced,
)
from gdfit.reading.shard import Misjudged, Parsed, Request
from gdfit.reading.source import Source
from gdfit.reading.text_end import TextEnd, text_end

_LF, _CR, _SPACE, _QUOTE, _HASH, _ZERO = b'\n\r "#0'


@dataclass(frozen=True)
class TextPiece:
    """A block of text that starts and ends between records."""

    source: Source
    layout: Layout
    raw: bytes
    start: int
    share: float
    rows: float
    edges: tuple[bool, bool]

    @property
    def size(self) -> int:
        return len(self.raw)

    def body(self, request: Request) -> tuple[bytes, TextEnd]:
        """The text of the rows, and what was cut from its end."""
        data = single_spaced(self.raw) if self.layout.separator == " " else self.raw
        if not self.edges[1]:
            return data, TextEnd(len(data))
        end = text_end(data, self.layout, request.footer, request.keeps_empty_rows)
        return data[: end.size], end

    def parse(self, request: Request) -> Parsed:
        data, end = self.body(request)
        parsed = _parse_fast(data, self.layout, request) or self._parse_general(request)
        return _with_ends(parsed, [end])

    def texts(self, request: Request) -> list[pa.Array]:
        data, _ = self.body(request)
        columns = range(self.layout.width)
        if _is_regular(data, self.layout):
            found = _arrow(data, self.layout, dict.fromkeys(columns, pa.string()), request)
            if found and not _has_empty_rows(data, self.layout, request):
                return list(found.values())
        rows = [record.cells for record in self.rows_of(request)]
        return [strings_of([cells[column] for cells in rows]) for column in columns]

    def rows_of(
        self, request: Request, skipped: Counter[str] | None = None, faults: list[str] | None = None
    ) -> Iterator[Record]:
        """The records that are rows of the table. Those of another width are listed in `faults`."""
        data, _ = self.body(request)
        layout = self.layout
        if self.source.guessed and not is_utf8(data):
            raise Misjudged

        def keeps_empty(cells: list[str]) -> bool:
            return request.keeps_empty_rows and layout.fits(cells or [""])

        for record in records(
            lines_of(data), layout.separator, layout.is_comment, keeps_empty, skipped
        ):
            if not record.sound:
                raise GdfitError(f"{self.place(record)}: a quote opens and never closes; remove it")
            if layout.fits(record.cells):
                yield record
            elif faults is not None:
                faults.append("" if faults else self._misfit(record))

    def place(self, record: Record) -> str:
        """Such as "file.csv, line 13"."""
        return f"{self.source.name}, line {self.source.line_at(self.start) + record.line}"

    def count(self, request: Request) -> int:
        """The rows, counted as the lines that are no comment, not empty and not within quotes."""
        data, _ = self.body(request)
        text = np.frombuffer(data, np.uint8)
        ends = np.flatnonzero(text == (_LF if _LF in data else _CR))
        if _QUOTE in data:
            ends = ends[np.searchsorted(np.flatnonzero(text == _QUOTE), ends) % 2 == 0]
        starts, stops = np.append(0, ends + 1), np.append(ends, len(data))
        if _LF in data and _CR in data:
            stops = stops - 1
        filled = stops - starts >= self.layout.padded_width  # more than bare separators
        starts, stops = starts[filled], stops[filled]
        hashed = np.flatnonzero(text[starts] == _HASH)
        lines = (data[starts[at] : stops[at]].decode(errors="replace") for at in hashed)
        return len(starts) - sum(map(self.layout.is_comment, lines))

    def _parse_general(self, request: Request) -> Parsed:
        skipped: Counter[str] = Counter()
        faults: list[str] = []
        rows = [record.cells for record in self.rows_of(request, skipped, faults)]
        texts = {
            column: strings_of([cells[request.positions[column]] for cells in rows])
            for column in request.columns
        }
        return Parsed([len(rows)], {}, np.empty((0, len(rows))), texts, skipped, faults)

    def _misfit(self, record: Record) -> str:
        width, found = self.layout.width, len(record.cells)
        remedy = "Complete or delete the line"
        if found > width:
            found = filled_width(record.cells)
            remedy = "Remove the extra cells, or put quotes around a cell that holds the separator"
        return f"{self.place(record)}: expected {width} cells, found {found}. {remedy}"


def parse_together(pieces: list[TextPiece], requests: list[Request]) -> Parsed | None:
    """Small pieces of one layout in one call to Arrow; None unless each line is a row."""
    bodies = [piece.body(request) for piece, request in zip(pieces, requests, strict=True)]
    texts = [data if data.endswith(b"\n") or not data else data + b"\n" for data, _ in bodies]
    counts = [data.count(b"\n") for data in texts]
    parsed = _parse_fast(b"".join(texts), pieces[0].layout, requests[0])
    if parsed is None or parsed.count != sum(counts):
        return None
    return _with_ends(replace(parsed, counts=counts), [end for _, end in bodies])


def _with_ends(parsed: Parsed, ends: list[TextEnd]) -> Parsed:
    """Adds what was cut from the end of each piece."""
    for end in ends:
        if end.notes or end.empty_rows or end.comments:
            cut = {NOTES: end.notes, EMPTY_ROWS: end.empty_rows, COMMENTS: end.comments}
            parsed.skipped += Counter(cut)
    return replace(parsed, labelled=[end.labelled for end in ends])


def _parse_fast(data: bytes, layout: Layout, request: Request) -> Parsed | None:
    """The rows, or None for a block in which Arrow could read anything differently."""
    if not _is_regular(data, layout):
        return None
    plain = {at: column.plain for at, column in request.columns.items() if column.plain}
    decimals = {at: form for at, form in plain.items() if not form.whole}
    attempts = [plain, decimals, {}]
    if len(decimals) < len(plain) and _may_hold_codes(data, layout.separator):
        del attempts[0]
    for at, attempt in enumerate(attempts):
        if attempt not in attempts[:at] and (parsed := _parse_as(data, layout, request, attempt)):
            if _may_have_empty_rows(parsed) and _has_empty_rows(data, layout, request):
                return None
            return parsed
    return None


def _parse_as(
    data: bytes, layout: Layout, request: Request, plain: dict[int, Form]
) -> Parsed | None:
    """With the `plain` columns as numbers and the others as text; None if they are not so."""
    types = dict.fromkeys(request.columns, pa.string())
    types |= {at: pa.int64() if form.whole else pa.float64() for at, form in plain.items()}
    by_position = {request.positions[at]: kind for at, kind in types.items()}
    # Arrow counts rows only if it reads some column.
    found = _arrow(data, layout, by_position or {0: pa.binary()}, request)
    if found is None:
        return None
    count = len(next(iter(found.values())))
    columns = [found[request.positions[at]] for at in plain]
    numbers = floats_of(columns, count)
    # Arrow reads more spellings of NaN than it was given, and a message must quote 1e999 as it is.
    ordinary = np.count_nonzero((numbers >= -MAX_MAGNITUDE) & (numbers <= MAX_MAGNITUDE))
    if ordinary + sum(column.null_count for column in columns) != numbers.size:
        return None
    texts = {at: found[request.positions[at]] for at in types if at not in plain}
    return Parsed([count], plain, numbers, texts)


def _arrow(
    data: bytes, layout: Layout, types: dict[int, pa.DataType], request: Request
) -> dict[int, pa.Array] | None:
    padding = dict.fromkeys(range(layout.width, layout.padded_width), pa.binary())
    names = list(map(str, range(layout.padded_width)))
    wanted = {names[at]: kind for at, kind in (types | padding).items()}
    try:
        table = arrow_csv.read_csv(
            pa.py_buffer(data),
            arrow_csv.ReadOptions(column_names=names, use_threads=False, block_size=len(data) + 1),
            arrow_csv.ParseOptions(
                delimiter=layout.separator,
                newlines_in_values=_QUOTE in data,
                ignore_empty_lines=not (layout.width == 1 and request.keeps_empty_rows),
            ),
            arrow_csv.ConvertOptions(
                column_types=wanted,
                include_columns=list(wanted),
                null_values=request.gaps,
                decimal_point=request.decimal,
            ),
        )
    except pa.ArrowInvalid:
        return None
    columns = list(map(one_array, table.columns))
    if any(column.total_values_length for column in columns[len(types) :]):
        return None
    return dict(zip(types, columns, strict=False))


def _is_regular(data: bytes, layout: Layout) -> bool:
    return not _may_hold_comments(data, layout) and _plainly_quoted(data, layout.separator)


def _may_hold_comments(data: bytes, layout: Layout) -> bool:
    """Whether a comment may pass for a row. Arrow refuses one of another width by itself."""
    if b"`" in data and b"```" in data:
        return True
    if _HASH not in data:
        return False
    text = np.frombuffer(data, np.uint8)
    hashes = np.flatnonzero(text == _HASH)
    hashes = hashes[(text[hashes - 1] <= _SPACE) | (hashes == 0)]
    following = text.take(hashes + 1, mode="clip")
    spaced = (following <= _SPACE) | (following == _HASH) | (following == ord(layout.separator))
    for at in hashes if layout.all_comments else hashes[spaced]:
        start = at
        while start and data[start - 1] == _SPACE:
            start -= 1
        if not start or data[start - 1] in (_LF, _CR):
            return True
    return False


def _plainly_quoted(data: bytes, separator: str) -> bool:
    """Whether all quotes are in pairs around whole cells, or all are in the middle of cells."""
    if _QUOTE not in data:
        return True
    text = np.frombuffer(b"\n" + data + b"\n", np.uint8)
    quotes = np.flatnonzero(text == _QUOTE)
    edge = np.zeros(256, bool)
    edge[list(f'\r\n"{separator}'.encode())] = True
    before, after = text[quotes - 1], text[quotes + 1]
    if len(quotes) % 2 == 0 and edge[before[::2]].all() and edge[after[1::2]].all():
        return True
    return not (edge[before] | (before == _SPACE)).any()


def _may_hold_codes(data: bytes, separator: str) -> bool:
    """Whether a cell may be one such as 007 or 0x1F, which Arrow would take for a number."""
    text = np.frombuffer(data, np.uint8)
    before, following = text[:-2], text[2:]
    opens = (before <= _QUOTE) | (before == ord(separator))
    goes_on = (following >= _ZERO) & (following != ord(separator))
    zeros = np.flatnonzero((text[1:-1] == _ZERO) & opens & goes_on) + 1
    in_date = np.isin(text.take(zeros + 2, mode="clip"), list(b"-/.:"))
    return bool(re.match(rb"0[\dxX]", data)) or not in_date.all()


def _may_have_empty_rows(parsed: Parsed) -> bool:
    """Whether some row has nothing in any of the columns that were read."""
    empty = np.ones(parsed.count, bool)
    for values in parsed.numbers:
        empty &= np.isnan(values)
        if not empty.any():
            return False
    for cells in parsed.texts.values():
        offsets, data = bytes_of(cells)
        if len(data):
            empty &= (np.diff(offsets) == 0) | (data.take(offsets[:-1], mode="clip") <= _SPACE)
        if not empty.any():
            return False
    return True


def _has_empty_rows(data: bytes, layout: Layout, request: Request) -> bool:
    if request.keeps_empty_rows:
        return False
    empty = rb'[%b \t"]+(?:[\r\n]|\Z)' % re.escape(layout.separator.encode())
    # One search for each line end, since a pattern that starts with a literal is far faster.
    starts = [end for end in (b"\n", b"\r") if end in data]
    return bool(re.match(empty, data)) or any(re.search(end + empty, data) for end in starts)
