"""A shard of delimited text. Its rows come from Arrow where they can, else from records.py."""

import codecs
import copy
import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Self

import numpy as np

from gdfit.common.errors import GdfitError
from gdfit.common.params import Reading
from gdfit.reading.cells.arrays import strings_of
from gdfit.reading.formats.encodings import is_utf8
from gdfit.reading.formats.fast_text import parse_fast
from gdfit.reading.formats.layout import find_layout
from gdfit.reading.formats.records import (
    CR,
    HASH,
    LF,
    QUOTE,
    Record,
    filled_width,
    lines_of,
    records,
    single_spaced,
)
from gdfit.reading.formats.shard import Misjudged, Origin, Parsed, Piece
from gdfit.reading.formats.source import MAX_LINE_BYTES, Source
from gdfit.reading.formats.stream import FEW_BYTES, StreamShard, check_lines
from gdfit.reading.formats.text_end import Body, body_of
from gdfit.reading.plan import NO_PLAN, Plan

_SEPARATOR_NAMES = {",": "commas", ";": "semicolons", "\t": "tabs", " ": "spaces"}


class TextShard(StreamShard):
    """A text file, or a part of one."""

    def __init__(self, source: Source, reading: Reading) -> None:
        """Finds the layout in the start of the file."""
        start = b"".join(islice(source.chunks(MAX_LINE_BYTES), 2))
        if source.guessed and (b"\0" in start[:FEW_BYTES] or not is_utf8(start)):
            raise Misjudged
        check_lines(source, start, 0)
        lines = start.removeprefix(codecs.BOM_UTF8).splitlines(keepends=True)
        self.layout = layout = find_layout(source.name, lines, reading)
        self.header, self.width, self.separator = layout.header, layout.width, layout.separator
        super().__init__(source, len(start) - sum(map(len, lines[layout.first_line :])))
        self._preamble, self._has_rows = start[: self._first_row], len(start) > self._first_row
        self.description = ", ".join(self._facts())

    def _facts(self) -> Iterator[str]:
        if isinstance(self.source.content, Path):  # and not text that was made from a workbook
            yield self.source.encoding
            yield _SEPARATOR_NAMES.get(self.separator, repr(self.separator))
        if not self.header:
            yield "no header"
        if self.layout.first_line > (1 if self.header else 0):
            yield f"data from line {self.layout.first_line + 1}"

    def twin(self, source: Source, start: bytes) -> Self | None:
        if source.encoding != "utf-8":
            start = start.decode(source.encoding, "replace").encode()
        if not self._has_rows or not start.startswith(self._preamble):
            return None
        if not self.header:  # so its first line must surely be no header either
            first = re.split(rb"[\r\n]", start[self._first_row :], maxsplit=1)[0]
            cells = first.split(self.separator.encode())
            if len(cells) != self.width or re.search(rb"[^-+.\deE]", b"".join(cells)):
                return None
        twin = copy.copy(self)
        twin.source, twin.name = source, source.name
        return twin

    def head(self, rows: int) -> list[list[str]]:
        pieces = self._pieces(FEW_BYTES, self._start)
        found = chain.from_iterable(self._rows(piece, NO_PLAN) for piece in pieces)
        first = [record.cells for record in islice(found, rows)]
        return [[cells[column] for cells in first] for column in range(self.width)]

    def parse(self, piece: Piece, plan: Plan) -> Parsed:
        body = self.body(piece, plan)
        parsed = parse_fast(body.text, self, self.layout, plan)
        if parsed is None:
            return self._parse_general(piece, body, plan)
        return parsed._replace(origins=[Origin(piece, parsed.rows, body.skipped, body.labelled)])

    def _lines_of_rows(self, piece: Piece, plan: Plan) -> Iterator[int]:
        return (record.line for record in self._rows(piece, plan))

    def body(self, piece: Piece, plan: Plan) -> Body:
        """A piece's text without what stands below the table."""
        text = single_spaced(piece.content) if self.separator == " " else piece.content
        if not piece.is_last:
            return Body(text, Counter(), 0)
        return body_of(text, self.layout, plan.footer_of(self.index), plan.keeps_all_rows)

    def _records(self, piece: Piece, body: Body, plan: Plan) -> Iterator[Record]:
        """The records of any width. The lines that are none are added to `body.skipped`."""
        if self.source.guessed and not is_utf8(body.text):
            raise Misjudged

        def keeps_empty(cells: list[str]) -> bool:
            return plan.keeps_all_rows and self.layout.fits(cells or [""])

        lines, is_comment = lines_of(body.text), self.layout.is_comment
        for record in records(lines, self.separator, is_comment, keeps_empty, body.skipped):
            if not record.quotes_close:
                place = self.source.place(piece.start, record.line)
                raise GdfitError(f"{place}: a quote opens and never closes; remove it")
            yield record

    def _rows(self, piece: Piece, plan: Plan) -> Iterator[Record]:
        """The records that have the table's width."""
        found = self._records(piece, self.body(piece, plan), plan)
        return (record for record in found if self.layout.fits(record.cells))

    def _parse_general(self, piece: Piece, body: Body, plan: Plan) -> Parsed:
        rows, misfits = [], []
        for record in self._records(piece, body, plan):
            if self.layout.fits(record.cells):
                rows.append(record.cells)
            else:
                misfits.append(record)
        texts = {
            at: strings_of([cells[self.positions[at]] for cells in rows])
            for at in self.own_columns(plan)
        }
        said = self._misfit(piece, misfits[0]) if misfits else ""
        origin = Origin(piece, len(rows), body.skipped, body.labelled, len(misfits), said)
        return Parsed({}, np.empty((0, len(rows))), texts, [origin])

    def _misfit(self, piece: Piece, record: Record) -> str:
        found, remedy = len(record.cells), "Complete or delete the line"
        if found > self.width:
            found = filled_width(record.cells)
            remedy = "Remove the extra cells, or put quotes around a cell that holds the separator"
        place = self.source.place(piece.start, record.line)
        return f"{place}: expected {self.width} cells, found {found}. {remedy}"

    def _count(self, piece: Piece, plan: Plan) -> int:
        """The lines that are no comment, not empty and not within quotes."""
        text = self.body(piece, plan).text
        codes = np.frombuffer(text, np.uint8)
        ends = np.flatnonzero(codes == (LF if LF in text else CR))
        if QUOTE in text:
            ends = ends[np.searchsorted(np.flatnonzero(codes == QUOTE), ends) % 2 == 0]
        starts, stops = np.append(0, ends + 1), np.append(ends, len(text))
        if LF in text and CR in text:
            stops = stops - 1
        filled = stops - starts >= self.layout.padded_width  # more than bare separators
        starts, stops = starts[filled], stops[filled]
        hashed = np.flatnonzero(codes[starts] == HASH)
        lines = (text[starts[line] : stops[line]].decode(errors="replace") for line in hashed)
        return len(starts) - sum(map(self.layout.is_comment, lines))


def parse_together(pieces: list[Piece], plan: Plan) -> Parsed | None:
    """Small files in one call to Arrow, since a call costs more than parsing a hundred rows.

    None unless all are text of one layout, and each of their lines is a row.
    """
    first, texts, origins = pieces[0].shard, [], []
    if not isinstance(first, TextShard):
        return None
    for piece in pieces:
        shard = piece.shard
        if not isinstance(shard, TextShard) or shard.layout != first.layout:
            return None
        text, skipped, labelled = shard.body(piece, plan)
        texts.append(text if text.endswith(b"\n") or not text else text + b"\n")
        lines = int(np.count_nonzero(np.frombuffer(texts[-1], np.uint8) == LF))
        origins.append(Origin(piece, lines, skipped, labelled))
    parsed = parse_fast(b"".join(texts), first, first.layout, plan)
    if parsed is None or parsed.rows != sum(origin.rows for origin in origins):
        return None
    return parsed._replace(origins=origins)
