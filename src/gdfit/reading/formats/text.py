"""A shard of delimited text: how it is laid out, and its pieces."""

import codecs
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain, islice
from pathlib import Path
from typing import Self

from gdfit.common.errors import GdfitError
from gdfit.common.params import Reading
from gdfit.reading.formats.encodings import is_utf8
from gdfit.reading.formats.layout import Layout, find_layout
from gdfit.reading.formats.shard import Extent, Misjudged, Request, Types
from gdfit.reading.formats.source import MAX_LINE_BYTES, Source, last_record_end
from gdfit.reading.formats.text_piece import TextPiece

BLOCK_BYTES = 4 * 2**20
PART_BYTES = 32 * 2**20
# Each part sends back a sample of its rows, so a file that has enough parts gets larger ones.
_ENOUGH_PARTS = 16
_MAX_PART_GROWTH = 4
_HEAD_PIECE_BYTES = 2**17

_SEPARATOR_NAMES = {",": "commas", ";": "semicolons", "\t": "tabs", " ": "spaces"}


def blocks_of(
    source: Source, separator: str, size: int, start: int, stop: int | None
) -> Iterator[tuple[int, bytes, bool]]:
    """Each block with its offset, and whether it is the last. The last is never a mere stub, so
    it holds all the closing rows."""
    held: list[tuple[int, bytes]] = []
    for block in source.blocks(separator, size, start, stop):
        if len(held) == 2:
            yield *held.pop(0), False
        held.append(block)
    if len(held) == 2 and 2 * len(held[1][1]) < size:
        held = [(held[0][0], held[0][1] + held[1][1])]
    for block in held:
        yield *block, block is held[-1]


@dataclass(frozen=True)
class TextShard:
    """A text file, or the part of one between two offsets."""

    source: Source
    layout: Layout
    preamble: bytes  # all that stands before the first row
    line_bytes: float  # the length of a typical line
    start: int
    stop: int | None = None

    types = Types()

    @classmethod
    def open(cls, source: Source, reading: Reading) -> Self:
        """Finds the layout in the start of the file."""
        start = b"".join(islice(source.chunks(MAX_LINE_BYTES), 2))
        if source.guessed and (b"\0" in start[:_HEAD_PIECE_BYTES] or not is_utf8(start)):
            raise Misjudged
        source.check_lines(start, 0)
        text = start.removeprefix(codecs.BOM_UTF8)
        layout = find_layout(source.name, text, reading)
        lines = text.splitlines(keepends=True)
        offset = len(start) - sum(map(len, lines[layout.first_line :]))
        return cls(source, layout, start[:offset], len(start) / len(lines), offset)

    def twin(self, source: Source, start: bytes) -> Self | None:
        """Another file with this one's layout, if it starts as this one does."""
        if source.encoding != "utf-8":
            start = start.decode(source.encoding, "replace").encode()
        if not start.startswith(self.preamble):
            return None
        if not self.header:
            first = re.split(rb"[\r\n]", start[self.start :], maxsplit=1)[0]
            cells = first.split(self.separator.encode())
            if len(cells) != self.width or re.search(rb"[^-+.\deE]", b"".join(cells)):
                return None
        return replace(self, source=source)

    @property
    def name(self) -> str:
        return self.source.name

    @property
    def header(self) -> list[str] | None:
        return self.layout.header

    @property
    def width(self) -> int:
        return self.layout.width

    @property
    def separator(self) -> str:
        return self.layout.separator

    @property
    def size(self) -> int | None:
        return self.source.stored_bytes if self.source.seekable else None

    @property
    def load(self) -> float:
        return ((self.stop or self.source.stored_bytes) - self.start) / PART_BYTES

    @property
    def description(self) -> str:
        facts = []
        if isinstance(self.source.content, Path):
            separator = _SEPARATOR_NAMES.get(self.separator, repr(self.separator))
            facts += [self.source.encoding, separator]
        if not self.header:
            facts.append("no header")
        if self.layout.first_line > (1 if self.header else 0):
            facts.append(f"data from line {self.layout.first_line + 1}")
        return ", ".join(facts)

    def head(self, rows: int) -> list[list[str]]:
        request = Request({}, [])
        pieces = self._pieces(_HEAD_PIECE_BYTES, self.start)
        found = chain.from_iterable(piece.rows_of(request) for piece in pieces)
        first = [record.cells for record in islice(found, rows)]
        return [[cells[column] for cells in first] for column in range(self.width)]

    def pieces(self) -> Iterator[TextPiece]:
        return self._pieces(BLOCK_BYTES, self.start)

    def _pieces(self, size: int, start: int) -> Iterator[TextPiece]:
        for offset, raw, last in blocks_of(self.source, self.separator, size, start, self.stop):
            is_first, is_last = offset == len(self.preamble), last and self.stop is None
            share, rows = len(raw) / size, len(raw) / self.line_bytes
            extent = Extent(offset, len(raw), share, rows, is_first, is_last)
            yield TextPiece(self.source, self.layout, raw, extent)

    def place(self, start: int, row: int, request: Request) -> str:
        for piece in self._pieces(_HEAD_PIECE_BYTES, start):
            for record in piece.rows_of(request):
                if row == 0:
                    return piece.place(record)
                row -= 1
        return self.name

    def parts(self, carefully: bool) -> list[Self]:
        size = self.size
        if size is None or size < 2 * PART_BYTES:
            return [self]
        wanted = min(max(PART_BYTES, size / _ENOUGH_PARTS), _MAX_PART_GROWTH * PART_BYTES)
        step = size // round(size / wanted) + 1
        if carefully:
            cuts = {start for start, _ in self.source.blocks(self.separator, step, self.start)}
        else:
            marks = range(self.start + step, size - step // 2, step)
            cuts = set(filter(None, map(self.source.line_start_after, marks)))
        starts = sorted({self.start, *cuts})
        stops = [*starts[1:], None]
        return [replace(self, start=a, stop=b) for a, b in zip(starts, stops, strict=True)]

    def count(self, request: Request) -> int | None:
        count, raw = 0, b""
        try:
            for piece in self.pieces():
                count, raw = count + piece.count(request), piece.raw
        except GdfitError:  # as when the part starts inside a quoted cell; the scan will tell
            return None
        if self.stop is not None and last_record_end(raw, self.separator) != len(raw):
            return None
        return count
