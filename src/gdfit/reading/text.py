"""A shard of delimited text: how it is written, and its pieces."""

import codecs
import copy
from collections.abc import Iterator
from itertools import chain, islice, pairwise
from pathlib import Path
from typing import Self

from gdfit.common.errors import GdfitError
from gdfit.common.params import Reading
from gdfit.reading.cells import Kind, Notation, decimal_evidence, kind_of
from gdfit.reading.layout import find_layout
from gdfit.reading.shard import head_rows
from gdfit.reading.source import MAX_LINE_BYTES, Source
from gdfit.reading.text_piece import TextPiece

BLOCK_BYTES = 4 * 2**20
PART_BYTES = 64 * 2**20

_SEPARATOR_NAMES = {",": "commas", ";": "semicolons", "\t": "tabs", " ": "spaces"}


class TextShard:
    def __init__(self, source: Source, reading: Reading, wanted_rows: int) -> None:
        self.source, self.name = source, source.name
        self.declared: dict[int, Kind] = {}
        path = source.content
        self.size = path.stat().st_size if source.seekable and isinstance(path, Path) else None

        start = b"".join(islice(source.chunks(2 * MAX_LINE_BYTES), 1))
        source.check_lines(start, 0)
        head = start.removeprefix(codecs.BOM_UTF8)
        self.layout = layout = find_layout(self.name, head, reading)
        preamble = head.splitlines(keepends=True)[: layout.first_line]
        self.start = len(start) - len(head) + sum(map(len, preamble))
        self.stop: int | None = None
        self.header = layout.header

        self.notation = Notation()
        rows = chain.from_iterable(piece.checked_rows() for piece in self.pieces(2**18))
        first = list(islice(rows, head_rows(layout.width, wanted_rows)))
        self.head = [[cells[column] for cells in first] for column in range(layout.width)]
        self.notation = self._notation(reading.decimal)
        self.dialect = ("," if layout.separator == " " else layout.separator, self.notation.decimal)

    @property
    def description(self) -> str:
        separator = _SEPARATOR_NAMES.get(self.layout.separator, repr(self.layout.separator))
        facts = [self.source.encoding, separator] if isinstance(self.source.content, Path) else []
        facts += ["decimal commas"] if self.notation.decimal == "," else []
        facts += [] if self.header else ["no header"]
        if self.layout.first_line > bool(self.header):
            facts.append(f"data from line {self.layout.first_line + 1}")
        return ", ".join(facts)

    def pieces(self, size: int | None = None) -> Iterator[TextPiece]:
        blocks = self.source.blocks(
            self.layout.separator, size or BLOCK_BYTES, self.start, self.stop
        )
        for block, following in pairwise(chain(blocks, [None])):
            if block:
                last = following is None and self.stop is None
                yield TextPiece(self.source, self.layout, self.notation, *block, last)

    def parts(self) -> list[Self]:
        if not self.source.seekable:
            return [self]
        starts = [self.start]
        for piece in self.pieces():
            if piece.offset - starts[-1] >= PART_BYTES:
                starts.append(piece.offset)
        parts = [copy.copy(self) for _ in starts]
        for part, start, stop in zip(parts, starts, [*starts[1:], None], strict=True):
            part.start, part.stop = start, stop
        return parts

    def _notation(self, given: str | None) -> Notation:
        if given:
            return Notation(given, grouped=True)
        numeric = [column for column, cells in enumerate(self.head) if kind_of(cells) == "number"]
        rows = zip(*(self.head[column] for column in numeric), strict=True)
        proofs, ambiguous = decimal_evidence(chain.from_iterable(rows))
        separator = self.layout.separator
        if not proofs and separator != ",":
            proofs, more = decimal_evidence(self._later_cells(numeric))
            ambiguous += more
        decimal = proofs.most_common(1)[0][0] if proofs else None
        for cell in ambiguous:
            # Semicolons come from places where 1.234 is a thousand and more. Elsewhere, another
            # column's decimal commas are too little to go on.
            doubtful_after = None if "," in cell or separator == ";" else ","
            if decimal == doubtful_after:
                raise GdfitError(
                    f"{self.name}: {cell.strip()!r} could have a decimal mark or a thousands "
                    "mark. Give the decimal mark, '.' or ','",
                    decimal="," if "," in cell else ".",
                )
        return Notation(decimal or ".", grouped=len(proofs) == 1)

    def _later_cells(self, columns: list[int]) -> Iterator[str]:
        """Cells of the first piece with a mark, for a table that starts with whole numbers."""
        marks = b",." if self.layout.separator == ";" else b","
        for piece in self.pieces(MAX_LINE_BYTES):
            if any(mark in piece.data for mark in marks):
                rows = (r.cells for r in piece.rows() if self.layout.fits(r.cells))
                yield from (cells[column] for cells in rows for column in columns)
                return
