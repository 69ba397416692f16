"""How a text is laid out: its separator, its width and its header, found in its first lines."""

import re
from collections import Counter
from itertools import accumulate, islice
from typing import NamedTuple

from gdfit.common.errors import GdfitError
from gdfit.common.params import Reading
from gdfit.reading.cells.forms import is_amount, looks_numeric, unit_of
from gdfit.reading.formats.header import Top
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
_SNIFFED_BYTES = 2**18
_MIN_SNIFFED_LINES = 30

# A separator is out if few records share a width, unless the cells that it gives are numbers.
_MIN_REGULAR_SHARE = 0.2
_MOSTLY = 0.5
_TEXT_CREDIT = 0.01  # lets a table without numbers score above nothing
_MISFIT_HEADER_DISCOUNT = 0.6  # decides ties; a title that is no header must not outweigh the rows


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
    header, first_line = Top(name, found, body, lines[separator], separator).header(reading.header)
    width = max(filled_width(record.cells) for record in body)
    if header:
        width = max(filled_width(header), min(width, len(header)))
        header = header[:width]
    padded_width = max(width, len(body[0].cells))
    return Layout(separator, header, width, padded_width, first_line, reading.comments)


def _is_one_column_of_amounts(lines: list[str]) -> bool:
    """Whether most lines are one amount, such as `5 kg`, which a space would split."""
    filled = [line for line in lines[1:_SNIFFED_RECORDS] if line.strip()]
    return 2 * sum(1 for line in filled if unit_of(line)) > len(filled)


def _body(found: list[Record]) -> list[Record]:
    """The records of the commonest width, judged on those that hold numbers if any do."""
    plain = [record for record in found if not is_hashed(record.cells)]
    found = plain if len(plain) > 1 else found
    numeric = [r for r in found if any(map(is_amount, r.cells[:_SNIFFED_CELLS]))] or found
    width = Counter(len(record.cells) for record in reversed(numeric)).most_common(1)[0][0]
    return [record for record in numeric if len(record.cells) == width]


def _plausibility(found: list[Record]) -> float:
    """The right separator gives rows of one width, cells that are numbers, and a header to fit."""
    body = _body(found) if found else []
    if not body or len(body[0].cells) < 2:
        return 0
    first = body[0]
    cells = [cell for record in body for cell in record.cells[:_SNIFFED_CELLS]]
    numeric_share = sum(is_amount(cell) or not cell.strip() for cell in cells) / len(cells)
    regular_share = sum(len(record.cells) == len(first.cells) for record in found) / len(found)
    if regular_share <= _MIN_REGULAR_SHARE and numeric_share <= _MOSTLY:
        return 0
    score = regular_share * (numeric_share + _TEXT_CREDIT)
    above = [record.cells for record in found if record.line < first.line]
    if above and not filled_width(first.cells) <= len(above[-1]) <= len(first.cells) + 1:
        return score * _MISFIT_HEADER_DISCOUNT
    return score
