"""Finds the separator, the header and the first row of data in the first lines of a text."""

import re
from collections import Counter
from itertools import accumulate, islice
from typing import NamedTuple

from gdfit.common.errors import GdfitError
from gdfit.common.params import Reading
from gdfit.reading.cells.forms import amount_in, is_missing, looks_numeric
from gdfit.reading.formats.records import (
    Record,
    cells_of,
    filled_width,
    is_hashed,
    lines_of,
    records,
    single_spaced,
)

MAX_COLUMNS = 10_000  # as many as fit in a line of the greatest length, with room to spare

_SEPARATORS = ["\t", ";", ",", "|", " "]  # of those that do equally well, the first wins
_NAMED_SEPARATORS = {"tab": "\t", r"\t": "\t", "space": " "}
# How much of a file is looked at: enough for a long preamble, and quick on a wide table.
_SNIFFED_LINES = 1000
_SNIFFED_RECORDS = 100
_SNIFFED_CELLS = 40
_JUDGED_RECORDS = 15
_SNIFFED_BYTES = 2**18
_MIN_SNIFFED_LINES = 30

# A separator is out if few records share a width, unless the cells that it gives are numbers.
_MIN_REGULAR_SHARE = 0.2
_MOSTLY = 0.5
_TEXT_CREDIT = 0.01  # lets a table without numbers score above nothing
_MISFIT_HEADER_DISCOUNT = 0.6  # decides ties; a title that is no header must not outweigh the rows
_YEARS = range(1901, 2100)
_MAX_NAME_DIGITS = 8  # longer numbers are data, not the names of columns
_RARELY = 0.1


class Layout(NamedTuple):
    """How a text file is laid out."""

    separator: str  # a space stands for any run of spaces and tabs
    header: list[str] | None
    width: int
    padded_width: int  # with the empty cells that trailing separators make
    first_line: int  # of the data, counted from 0
    all_comments: bool  # every line that starts with # is a comment, as the user has said

    def is_comment(self, line: str) -> bool:
        """A line that starts with # is a row if it fits the table: `#2 pencil,7.5`."""
        start = line.lstrip(" ")
        if not start.startswith("#"):
            return start.startswith("```")
        cells = cells_of(start, self.separator)
        if not is_hashed(cells):
            return False
        if self.all_comments:
            return True
        if re.match(r"#+( |$)", cells[0]):
            return not (self.fits(cells) and any(map(looks_numeric, cells[1:])))
        goes_on = cells[-1].endswith(("\n", "\r"))  # in a quoted cell, on the next line
        return not (self.fits(cells) or goes_on)

    def fits(self, cells: list[str]) -> bool:
        """Whether a record has the table's width, trailing separators aside."""
        return len(cells) == self.width or filled_width(cells) <= self.width <= len(cells)


def find_layout(name: str, first_lines: list[bytes], reading: Reading) -> Layout:
    """The layout that the start of a file shows, where the options leave it open."""
    offsets = accumulate(map(len, first_lines[: _SNIFFED_LINES - 1]), initial=0)
    sniffed = sum(offset < _SNIFFED_BYTES for offset in offsets)
    start = b"".join(first_lines[: max(_MIN_SNIFFED_LINES, sniffed)])
    given = reading.separator
    separators = [_NAMED_SEPARATORS.get(given, given)] if given else _SEPARATORS
    plain_lines = lines_of(start)
    lines = {s: lines_of(single_spaced(start)) if s == " " else plain_lines for s in separators}
    readings = {s: list(islice(records(lines[s], s), _SNIFFED_RECORDS)) for s in separators}
    separator = max(readings, key=lambda candidate: _plausibility(readings[candidate]))
    if separator == " " and not given and _is_one_column_of_amounts(plain_lines):
        separator = _SEPARATORS[0]
    found = readings[separator]
    if not found:
        raise GdfitError(f"{name} is empty; save the table again")
    body = _body(found)
    if len(body[0].cells) > MAX_COLUMNS:
        raise GdfitError(f"{name} has more than the limit of {MAX_COLUMNS:,} columns")
    preamble = _Preamble(name, found, lines[separator], separator)
    header, first_line = preamble.header(reading.header)
    width = max(filled_width(record.cells) for record in body)
    if header:
        width = max(filled_width(header), min(width, len(header)))
        header = header[:width]
    padded_width = max(width, len(body[0].cells))
    return Layout(separator, header, width, padded_width, first_line, reading.comments)


def _is_one_column_of_amounts(lines: list[str]) -> bool:
    """Such as `5 kg`, which a space would split."""
    filled = [line for line in lines[1:_SNIFFED_RECORDS] if line.strip()]
    return 2 * sum(1 for line in filled if _unit_of(line)) > len(filled)


def _is_amount(cell: str) -> bool:
    return looks_numeric(cell) or amount_in(cell) is not None


def _body(found: list[Record]) -> list[Record]:
    """The records of the commonest width, judged on those that hold numbers if any do."""
    plain = [record for record in found if not is_hashed(record.cells)]
    found = plain if len(plain) > 1 else found
    numeric = [r for r in found if any(map(_is_amount, r.cells[:_SNIFFED_CELLS]))] or found
    width = Counter(len(record.cells) for record in reversed(numeric)).most_common(1)[0][0]
    return [record for record in numeric if len(record.cells) == width]


def _plausibility(found: list[Record]) -> float:
    """The right separator gives rows of one width, cells that are numbers, and a header to fit."""
    body = _body(found) if found else []
    if not body or len(body[0].cells) < 2:
        return 0
    first = body[0]
    cells = [cell for record in body for cell in record.cells[:_SNIFFED_CELLS]]
    numeric_share = sum(_is_amount(cell) or not cell.strip() for cell in cells) / len(cells)
    regular_share = sum(len(record.cells) == len(first.cells) for record in found) / len(found)
    if regular_share <= _MIN_REGULAR_SHARE and numeric_share <= _MOSTLY:
        return 0
    score = regular_share * (numeric_share + _TEXT_CREDIT)
    above = [record.cells for record in found if record.line < first.line]
    if above and not filled_width(first.cells) <= len(above[-1]) <= len(first.cells) + 1:
        return score * _MISFIT_HEADER_DISCOUNT
    return score


class _Preamble:
    """Tells the title, the header and the data apart."""

    def __init__(self, name: str, found: list[Record], lines: list[str], separator: str) -> None:
        self.name, self.found, self.lines, self.separator = name, found, lines, separator
        self.body = _body(found)
        self.width = max(filled_width(record.cells) for record in self.body)
        later = self.body[len(self.body) // 2 :][-_JUDGED_RECORDS:]
        # Each number column with its unit. Under `kg`, `5 kg` is a number but `2019 sales` a name.
        self.units: dict[int, str] = {}
        for column in range(self.width):
            units = Counter(_unit_of(record.cells[column]) for record in later)
            del units[None]
            for unit, count in units.most_common(1):
                if unit is not None and 2 * count > len(later):
                    self.units[column] = unit

    def header(self, given: bool | int | None) -> tuple[list[str] | None, int]:
        """The column names, if there are any, and the line on which the data starts."""
        if given is not None and not isinstance(given, bool):
            chosen = [record for record in self.found if record.line == given - 1]
            if not chosen:
                raise GdfitError(f"{self.name}, line {given} holds no header; check the number")
            return self._names(chosen[0])
        first = next((record for record in self.found if self._is_row(record)), None)
        if first is None or not self.units:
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
        """The last record above the data, unless that is a title."""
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
        """Whether a record has the table's width, and words above its number columns."""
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
        """The record's cells in the number columns, without those columns' units."""
        cells = record.cells
        return [
            cells[at].strip().removesuffix(u) for at, u in self.units.items() if at < len(cells)
        ]

    def _is_row(self, record: Record) -> bool:
        """Whether a record has numbers, or gaps, where the table has them."""
        cells = self._numbers(record)
        return (
            len(record.cells) >= self.width
            and not is_hashed(cells or [""])
            and all(looks_numeric(cell) or is_missing(cell) for cell in cells)
            and (any(map(looks_numeric, cells)) or record.line > self.body[0].line)
        )

    def _is_broken_row(self, record: Record) -> bool:
        """Whether a record is more like a row with a fault than like a title or a header."""
        if is_hashed(record.cells):
            return False
        is_number = looks_numeric if record is self.found[0] or self.width > 1 else _is_amount
        if all(is_number(cell) or is_missing(cell) for cell in record.cells):
            return True
        headed = any(r.line < record.line and _filled(r) >= self.width - 1 > 0 for r in self.found)
        plausible = headed or len(record.cells) >= self.width
        numbers = self._numbers(record)
        return plausible and (any(map(looks_numeric, numbers)) or all(map(is_missing, numbers)))

    def _counts_up(self, first: Record) -> bool:
        """Whether the first row alone reads 0, 1, 2, or 2019, 2020, or 400, 410 above decimals."""

        def whole(record: Record) -> list[int]:
            cells = [cell.strip() for cell in self._numbers(record)]
            return [
                int(cell) for cell in cells if cell.isdecimal() and len(cell) <= _MAX_NAME_DIGITS
            ]

        names, others = whole(first), [whole(r) for r in self.body if r is not first]
        if len(names) < 2 or names != sorted(set(names)) or names in others:
            return False
        consecutive = names == list(range(names[0], names[0] + len(self.units)))
        if consecutive and (names[0] in _YEARS or (names[0] == 0 and len(names) > 2)):
            return True
        rarely_whole = sum(map(len, others)) < _RARELY * len(names) * len(others)
        return len(names) == len(self.units) > 2 and rarely_whole

    def _unsure(self, record: Record, doubt: str, header: int | str = "LINE") -> GdfitError:
        return GdfitError(
            f"{self.name}, line {record.line + 1} {doubt}. "
            "Give the header's line number, or false if there is no header",
            header=header,
        )


def _unit_of(cell: str) -> str | None:
    """Empty for a plain number, and None for a cell that is no number."""
    if looks_numeric(cell):
        return ""
    match = amount_in(cell)
    return match["unit"] if match else None


def _filled(record: Record) -> int:
    return sum(bool(cell.strip()) for cell in record.cells)
