"""Cuts a stream of lines into pieces, between its rows. Delimited text and JSON lines share it."""

import copy
import re
from abc import abstractmethod
from collections.abc import Iterable, Iterator
from typing import Self

from gdfit.common.errors import GdfitError
from gdfit.reading.formats.shard import Piece, Shard
from gdfit.reading.formats.source import MAX_LINE_BYTES, Source
from gdfit.reading.plan import Plan

BLOCK_BYTES = 4 * 2**20
FEW_BYTES = 2**17  # the size of a piece where only the first rows may be needed
PART_BYTES = 32 * 2**20
# Each part sends back a sample of its rows, so a file that has enough parts gets larger ones.
_ENOUGH_PARTS = 16
_MAX_PART_GROWTH = 4
_NEAR_END_BYTES = 2**14  # how far back to look for a place that is surely outside all quotes


class StreamShard(Shard):
    """A file whose rows are lines, or the part of one between two offsets."""

    def __init__(self, source: Source, first_row: int) -> None:
        """`first_row` is the offset at which the file's rows begin."""
        self.source, self.name = source, source.name
        self._first_row = self._start = first_row
        self._stop: int | None = None

    def size(self) -> int | None:
        return self.source.stored_bytes if self.source.seekable else None

    def pieces(self) -> Iterator[Piece]:
        return self._pieces(BLOCK_BYTES, self._start)

    def _pieces(self, size: int, start: int) -> Iterator[Piece]:
        """A stub at the end joins the piece before it, so that the last has all closing rows."""

        def piece(offset: int, text: bytes, ends: bool = False) -> Piece:
            is_first, is_last = offset == self._first_row, ends and self._stop is None
            return Piece(self, text, offset, len(text), len(text) / size, is_first, is_last)

        held: list[tuple[int, bytes]] = []
        for found in self._whole_rows(size, start):
            if len(held) == 2:
                yield piece(*held.pop(0))
            held.append(found)
        if len(held) == 2 and 2 * len(held[1][1]) < size:
            held = [(held[0][0], held[0][1] + held[1][1])]
        for found in held:
            yield piece(*found, ends=found is held[-1])

    def _whole_rows(self, size: int, start: int) -> Iterator[tuple[int, bytes]]:
        """Text that starts and ends between rows, about `size` bytes at a time, with its offset."""
        rest = b""
        for chunk in self.source.chunks(size, start, self._stop):
            text = rest + chunk
            check_lines(self.source, text, start)
            end = _last_row_end(text, self.separator)
            rest = text[end:]
            if len(rest) > MAX_LINE_BYTES:
                place = self.source.place(start + end)
                raise GdfitError(f"{place}: a quote opens and never closes")
            if end:
                yield start, text[:end]
            start += end
        if rest:
            yield start, rest

    def place(self, start: int, row: int, plan: Plan) -> str:
        for piece in self._pieces(FEW_BYTES, start):
            for line in self._lines_of_rows(piece, plan):
                if row == 0:
                    return self.source.place(piece.start, line)
                row -= 1
        return self.name

    @abstractmethod
    def _lines_of_rows(self, piece: Piece, plan: Plan) -> Iterable[int]:
        """The line of a piece on which each of its rows starts, counted from 0."""

    def load(self) -> float:
        return ((self._stop or self.source.stored_bytes) - self._start) / PART_BYTES

    def split(self, carefully: bool) -> list[Self]:
        size = self.size()
        if size is None or size < 2 * PART_BYTES:
            return [self]
        wanted = min(max(PART_BYTES, size / _ENOUGH_PARTS), _MAX_PART_GROWTH * PART_BYTES)
        step = size // round(size / wanted) + 1
        starts = {self._start}
        if carefully:
            starts.update(start for start, _ in self._whole_rows(step, self._start))
        else:
            with self.source.open() as file:
                for offset in range(self._start + step, size - step // 2, step):
                    file.seek(offset)
                    if file.readline(MAX_LINE_BYTES).endswith(b"\n"):
                        starts.add(file.tell())
        edges = sorted(starts)
        shards = [copy.copy(self) for _ in edges]
        for shard, start, stop in zip(shards, edges, [*edges[1:], None], strict=True):
            shard._start, shard._stop = start, stop
        return shards

    def count(self, plan: Plan) -> int | None:
        count, text = 0, b""
        try:
            for piece in self.pieces():
                count, text = count + self._count(piece, plan), piece.content
        except GdfitError:  # as when it starts inside a quoted cell; if not, the scan will tell
            return None
        if self._stop is not None and _last_row_end(text, self.separator) != len(text):
            return None
        return count

    @abstractmethod
    def _count(self, piece: Piece, plan: Plan) -> int:
        """The likely count of a piece's rows."""


def check_lines(source: Source, text: bytes, offset: int) -> None:
    """Refuses a line past the limit, before it can fill the memory. The text is from `offset`."""
    start = 0
    while len(text) - start > MAX_LINE_BYTES:
        end = _last_line_end(text, start, start + MAX_LINE_BYTES + 1)
        if not end:
            raise GdfitError(
                f"{source.place(offset + start)} is longer than the limit "
                f"of {MAX_LINE_BYTES:,} bytes; save the table with one row on each line"
            )
        start = end


def _last_line_end(text: bytes, start: int, stop: int) -> int:
    """The offset after the last line end between two offsets; 0 if there is none."""
    feed = text.rfind(b"\n", start, stop)
    # A CR in last place may be half of a CRLF.
    return max(feed, text.rfind(b"\r", max(feed, start), stop - 1)) + 1


def _last_row_end(text: bytes, separator: str) -> int:
    """The offset after the last line end that is not inside a quoted cell; 0 if there is none."""
    end = _last_line_end(text, 0, len(text))
    stop = text.rfind(b'"', 0, end) + 1
    if not stop:
        return end
    edge = re.escape(separator.encode() + (b"\t" if separator == " " else b"")) + rb"\r\n"
    # A quote at the start of a cell, what it holds, and as a group the closing quote, if any.
    quoted_cell = re.compile(rb'(?<![^%b]) *+"(?:[^"]++|"")*+("?)' % edge)
    # After a lone quote that follows ordinary text no cell is open, so the search can start there.
    closed = re.compile(rb'[^%b "]"(?!")' % edge).search(text, max(0, stop - _NEAR_END_BYTES), stop)
    if all(cell[1] for cell in quoted_cell.finditer(text, closed.end() if closed else 0, stop)):
        return end
    for cell in reversed(list(quoted_cell.finditer(text, 0, stop))):
        if cell.end() >= end or not cell[1]:
            end = _last_line_end(text, 0, cell.start() + 1)
    return end
