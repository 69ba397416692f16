"""Finds the separator, the header and the first row of data in the first lines of a text."""

from collections import Counter
from dataclasses import dataclass
from itertools import islice

from gdfit.common.errors import GdfitError
from gdfit.common.params import Reading
from gdfit.common.rows import MAX_TERMS
from gdfit.reading.cells import is_missing, looks_numeric
from gdfit.reading.records import (
    Record,
    filled_width,
    is_hashed,
    lines_of,
    records,
    single_spaced,
)

MAX_COLUMNS = 5 * MAX_TERMS
_SNIFFED_RECORDS = 100
_SNIFFED_CELLS = 40
_NAMED_SEPARATORS = {"tab": "\t", "space": " "}


@dataclass(frozen=True)
class Layout:
    separator: str  # a space stands for any run of spaces and tabs
    header: list[str] | None
    width: int
    padded_width: int  # with the empty cells that trailing separators make
    first_line: int  # of the data, counted from 0
    hash_is_text: bool  # the first column holds text, so "#ff0" is a value and not a comment

    def is_comment(self, cells: list[str]) -> bool:
        return is_hashed(cells) and not (self.hash_is_text and self.fits(cells))

    def fits(self, cells: list[str]) -> bool:
        return len(cells) == self.width or filled_width(cells) <= self.width <= len(cells)


def split_lines(data: bytes, separator: str) -> list[str]:
    return lines_of(single_spaced(data) if separator == " " else data)


def find_layout(name: str, head: bytes, reading: Reading) -> Layout:
    head = b"".join(head.splitlines(keepends=True)[: 10 * _SNIFFED_RECORDS])
    given = reading.separator
    separators = [_NAMED_SEPARATORS.get(given, given)] if given else ["\t", ";", ",", "|", " "]
    readings = {
        separator: list(islice(records(split_lines(head, separator), separator), _SNIFFED_RECORDS))
        for separator in separators
    }
    separator = max(readings, key=lambda candidate: _plausibility(readings[candidate]))
    found = readings[separator]
    if not found:
        raise GdfitError(f"{name} is empty; save the table again")
    body = _body(found)
    if len(body[0].cells) > MAX_COLUMNS:
        raise GdfitError(f"{name} has more than the limit of {MAX_COLUMNS:,} columns")
    lines = split_lines(head, separator)
    header, first_line = _Preamble(name, found, body, lines, separator).header(reading.header)
    used = max(filled_width(record.cells) for record in body)
    width = max(filled_width(header), min(used, len(header))) if header else used
    hash_is_text = not any(looks_numeric(record.cells[0]) for record in body)
    padded = max(width, len(body[0].cells))
    return Layout(separator, header and header[:width], width, padded, first_line, hash_is_text)


def _body(found: list[Record]) -> list[Record]:
    """The records of the commonest width, judged on those that hold numbers if any do."""
    plain = [record for record in found if not is_hashed(record.cells)]
    found = plain if len(plain) > 1 else found
    numeric = [r for r in found if any(map(looks_numeric, r.cells[:_SNIFFED_CELLS]))] or found
    width = Counter(len(record.cells) for record in reversed(numeric)).most_common(1)[0][0]
    return [record for record in numeric if len(record.cells) == width]


def _plausibility(found: list[Record]) -> float:
    """The right separator gives rows of one width, cells that are numbers, and a header to fit."""
    body = _body(found) if found else []
    if not body or len(body[0].cells) < 2:
        return 0
    cells = [cell for record in body for cell in record.cells[:_SNIFFED_CELLS]]
    numeric = sum(looks_numeric(cell) or not cell.strip() for cell in cells) / len(cells)
    above = [record.cells for record in found if record.line < body[0].line]
    fits = not above or filled_width(body[0].cells) <= len(above[-1]) <= len(body[0].cells) + 1
    regular = sum(len(record.cells) == len(body[0].cells) for record in found) / len(found)
    return (regular > 0.2 or numeric > 0.5) * regular * (numeric + 0.01) * (1 if fits else 0.6)


@dataclass
class _Preamble:
    """Tells the title, the header and the data apart."""

    name: str
    found: list[Record]
    body: list[Record]
    lines: list[str]
    separator: str

    def __post_init__(self) -> None:
        self.width = max(filled_width(record.cells) for record in self.body)
        later = self.body[len(self.body) // 2 :]
        self.numeric = [
            column
            for column in range(self.width)
            if 2 * sum(looks_numeric(record.cells[column]) for record in later) > len(later)
        ]

    def header(self, given: bool | int | None) -> tuple[list[str] | None, int]:
        """The column names, if there are any, and the line on which the data starts."""
        if given is not None and not isinstance(given, bool):
            chosen = [record for record in self.found if record.line == given - 1]
            if not chosen:
                raise GdfitError(f"{self.name}, line {given} holds no header; check the number")
            return self._names(chosen[0])
        first = next((record for record in self.found if self._is_row(record)), None)
        if first is None or not self.numeric:
            top = next((r for r in self.found if len(r.cells) >= self.width), self.found[0])
            return (None, top.line) if given is False else self._names(top)
        above = [record for record in self.found if record.line < first.line]
        # A row with a bad cell, or of the wrong width, is data that will be refused; no title.
        while above and self._is_broken_row(above[-1]):
            first = above.pop()
        above = [r for r in above if not is_hashed(r.cells) or self._could_name(r)]
        if given is False:
            return None, first.line
        header = self._header_among(above, first)
        if header or given:
            return self._names(header or first)
        if not self._is_row(first) or self._counts_up(first):
            raise self._unsure(first, "could be the header or a row of data", first.line + 1)
        return self._commented_header(first), first.line

    def _header_among(self, above: list[Record], first: Record) -> Record | None:
        if not above:
            return None
        last = above[-1]
        if len(above) > 1 and above[-2].line + 1 == last.line:
            rival = above[-2]
            if self._could_name(rival) and _filled(rival) >= max(_filled(last), 2):
                raise self._unsure(rival, f"and line {last.line + 1} could both be the header")
        if _filled(last) == 1 and self.width > 1:
            names_last = self.width == 2 and filled_width(last.cells) == 2  # beside row numbers
            return last if names_last else None
        if len(last.cells) < self.width and last.line + 1 < first.line:
            return None
        if self.separator == " " and len(last.cells) != self.width and not self._row_names(last):
            raise self._unsure(
                last, f"has {len(last.cells)} words for {self.width} columns (quote a long name)"
            )
        return last

    def _could_name(self, record: Record) -> bool:
        fits = filled_width(record.cells) <= self.width <= len(record.cells)
        return fits and not any(map(looks_numeric, self._numbers(record)))

    def _names(self, header: Record) -> tuple[list[str], int]:
        breaks = sum(len(lines_of(f"{cell}.".encode())) - 1 for cell in header.cells)
        unnamed = [""] if self._row_names(header) else []
        return [*unnamed, *header.cells], header.line + breaks + 1

    def _row_names(self, header: Record) -> bool:
        """R writes a quoted name before each row, and no header cell above it."""
        quoted = all(self.lines[record.line].startswith('"') for record in self.body)
        return quoted and len(header.cells) == self.width - 1

    def _commented_header(self, first: Record) -> list[str] | None:
        """NumPy writes its header as a comment."""
        line = self.lines[first.line - 1] if first.line else ""
        for record in records([line[2:]] if line.startswith("# ") else [], self.separator):
            if len(record.cells) == self.width and not any(map(looks_numeric, record.cells)):
                return record.cells
        return None

    def _numbers(self, record: Record) -> list[str]:
        return [record.cells[column] for column in self.numeric if column < len(record.cells)]

    def _is_row(self, record: Record) -> bool:
        cells = self._numbers(record)
        return (
            len(record.cells) >= self.width
            and not is_hashed(cells or [""])
            and all(looks_numeric(cell) or is_missing(cell) for cell in cells)
            and (any(map(looks_numeric, cells)) or record.line > self.body[0].line)
        )

    def _is_broken_row(self, record: Record) -> bool:
        if is_hashed(record.cells):
            return False
        if all(looks_numeric(cell) or is_missing(cell) for cell in record.cells):
            return True
        headed = any(r.line < record.line and _filled(r) >= self.width - 1 > 0 for r in self.found)
        plausible = headed or len(record.cells) >= self.width
        numbers = self._numbers(record)
        return plausible and (any(map(looks_numeric, numbers)) or all(map(is_missing, numbers)))

    def _counts_up(self, first: Record) -> bool:
        """Whether the first row alone reads 0, 1, 2, or 2019, 2020, or 400, 410 above decimals."""

        def whole(record: Record) -> list[int]:
            cells = [cell.strip() for cell in self._numbers(record)]
            return [int(cell) for cell in cells if cell.isdecimal() and len(cell) < 9]

        names, others = whole(first), [whole(r) for r in self.body if r is not first]
        if len(names) < 2 or names != sorted(set(names)) or names in others:
            return False
        consecutive = names == list(range(names[0], names[0] + len(self.numeric)))
        if consecutive and (1900 < names[0] < 2100 or (names[0] == 0 and len(names) > 2)):
            return True
        rarely_whole = 10 * sum(map(len, others)) < len(names) * len(others)
        return len(names) == len(self.numeric) > 2 and rarely_whole

    def _unsure(self, record: Record, doubt: str, header: int | str = "LINE") -> GdfitError:
        return GdfitError(
            f"{self.name}, line {record.line + 1} {doubt}. "
            "Give the header's line number, or false if there is no header",
            header=header,
        )


def _filled(record: Record) -> int:
    return sum(bool(cell.strip()) for cell in record.cells)
