"""Text as records of cells. The general, slower parser, which defines what a file means."""

import csv
import io
import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from gdfit.reading.source import MAX_LINE_BYTES

csv.field_size_limit(max(csv.field_size_limit(), 8 * MAX_LINE_BYTES))

_COMMENT = re.compile(r" *(# |#+\s*$|```)")
_SPREADSHEET_ERROR = re.compile(r"#+$|#(N/A|[A-Z/0]+[!?])$")


class Record(NamedTuple):
    line: int  # counted from 0, in the text that was given
    cells: list[str]
    sound: bool  # False where a quote opens and swallows the lines after it


def single_spaced(data: bytes) -> bytes:
    """Runs of spaces and tabs as one space, and none at either end of a line."""
    spaced = data.replace(b"\t", b" ")
    text = np.frombuffer(spaced, np.uint8)
    blank = text <= 32
    if not (blank[1:] & blank[:-1]).any():
        return spaced.strip(b" ")
    for edge, rest in ((slice(1, None), slice(-1)), (slice(-1), slice(1, None))):
        space = text == 32
        space[edge] &= (space | (text == 10) | (text == 13))[rest]
        text = text[~space] if space.any() else text
    return text.tobytes()


def lines_of(data: bytes) -> list[str]:
    return io.StringIO(data.decode(errors="replace"), newline="").readlines()


def records(lines: list[str], separator: str) -> Iterator[Record]:
    """The records that hold something: not blank lines, bare separators or `# ` comments."""
    first = 0

    def uncommented() -> Iterator[str]:
        for index, line in enumerate(lines):
            yield "\n" if index == first and _COMMENT.match(line) else line

    reader = csv.reader(uncommented(), delimiter=separator, skipinitialspace=separator != " ")
    for cells in reader:
        if any(map(str.strip, cells)):
            span = lines[first : reader.line_num]
            yield Record(first, cells, len(span) == 1 or _quotes_close(span, separator))
        first = reader.line_num


def _quotes_close(lines: list[str], separator: str) -> bool:
    try:
        list(csv.reader(lines, delimiter=separator, skipinitialspace=separator != " ", strict=True))
    except csv.Error:
        return False
    return True


def is_hashed(cells: list[str]) -> bool:
    """Whether a record starts with #, as a comment or a row that was commented out does."""
    return cells[0].startswith("#") and not _SPREADSHEET_ERROR.match(cells[0])


def filled_width(cells: list[str]) -> int:
    """The number of cells, less the empty ones at the end."""
    width = len(cells)
    while width and not cells[width - 1].strip():
        width -= 1
    return width
