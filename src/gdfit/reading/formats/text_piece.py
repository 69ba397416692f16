"""One block of text, and its rows: from Arrow where that can be, else from the general parser."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from gdfit.common.errors import GdfitError
from gdfit.reading.cells.arrays import strings_of
from gdfit.reading.formats.encodings import is_utf8
from gdfit.reading.formats.fast_text import parse_fast, texts_fast
from gdfit.reading.formats.layout import Layout
from gdfit.reading.formats.records import (
    Record,
    filled_width,
    lines_of,
    records,
    single_spaced,
)
from gdfit.reading.formats.shard import Extent, Misjudged, Parsed, Request
from gdfit.reading.formats.source import Source
from gdfit.reading.formats.text_end import TextEnd, text_end

_LF, _CR, _QUOTE, _HASH = b'\n\r"#'


@dataclass(frozen=True)
class TextPiece:
    """A block of text that starts and ends between records."""

    source: Source
    layout: Layout
    raw: bytes
    extent: Extent

    def body(self, request: Request) -> tuple[bytes, TextEnd]:
        """The text of the rows, and what was cut from its end."""
        data = single_spaced(self.raw) if self.layout.separator == " " else self.raw
        if not self.extent.is_last:
            return data, TextEnd(len(data), Counter())
        end = text_end(data, self.layout, request.footer, request.keeps_empty_rows)
        return data[: end.size], end

    def parse(self, request: Request) -> Parsed:
        data, end = self.body(request)
        parsed = parse_fast(data, self.layout, request) or self._parse_general(request)
        return _with_ends(parsed, [end])

    def texts(self, request: Request) -> list[pa.Array]:
        data, _ = self.body(request)
        if found := texts_fast(data, self.layout, request):
            return found
        rows = [record.cells for record in self.rows_of(request)]
        return [
            strings_of([cells[column] for cells in rows]) for column in range(self.layout.width)
        ]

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
        return f"{self.source.name}, line {self.source.line_at(self.extent.start) + record.line}"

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
    counts = [int(np.count_nonzero(np.frombuffer(data, np.uint8) == _LF)) for data in texts]
    parsed = parse_fast(b"".join(texts), pieces[0].layout, requests[0])
    if parsed is None or parsed.count != sum(counts):
        return None
    return _with_ends(replace(parsed, counts=counts), [end for _, end in bodies])


def _with_ends(parsed: Parsed, ends: list[TextEnd]) -> Parsed:
    """Adds what was cut from the end of each piece."""
    for end in ends:
        parsed.skipped.update(end.skipped)
    return replace(parsed, labelled=[end.labelled for end in ends])
