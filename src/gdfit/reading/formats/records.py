"""Text as records of cells. The general, slower parser, which defines what a file means."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from gdfit.reading.formats.source import MAX_LINE_BYTES

csv.field_size_limit(max(csv.field_size_limit(), 8 * MAX_LINE_BYTES))

LF, CR, SPACE, QUOTE, HASH, ZERO = b'\n\r "#0'
# What is skipped, as the output calls it. The braces take the s of a plural.
COMMENTS, EMPTY_ROWS, NOTES = "comment line{}", "empty row{}", "line{} of notes below the table"
_PLAIN_COMMENT = re.compile(r" *(# |#+\s*$|```)")
_SPREADSHEET_ERROR = re.compile(r"#(N/A|[A-Z/0]+[!?])$")


class Record(NamedTuple):
    """The cells of one row, which a quoted line break can spread over several lines."""

    line: int  # counted from 0, in the text that was given
    cells: list[str]
    quotes_close: bool  # False where a quote opens and swallows the lines after it


def single_spaced(data: bytes) -> bytes:
    """Runs of spaces and tabs as one space, and none at either end of a line."""
    spaced = data.replace(b"\t", b" ")
    text = np.frombuffer(spaced, np.uint8)
    blank = text <= SPACE
    if not (blank[1:] & blank[:-1]).any():
        return spaced.strip(b" ")
    # Removes each space that follows a space or a line end, and then each that precedes one.
    for spaces, neighbours in ((slice(1, None), slice(-1)), (slice(-1), slice(1, None))):
        space = text == SPACE
        space[spaces] &= (space | (text == LF) | (text == CR))[neighbours]
        text = text[~space] if space.any() else text
    return text.tobytes()


def lines_of(data: bytes) -> list[str]:
    """The lines of UTF-8 text, with their line ends."""
    return io.StringIO(data.decode(errors="replace"), newline="").readlines()


def _reader(lines: Iterable[str], separator: str, strict: bool = False) -> Any:
    return csv.reader(lines, delimiter=separator, skipinitialspace=separator != " ", strict=strict)


def cells_of(line: str, separator: str) -> list[str]:
    """The cells of one line on its own."""
    return next(_reader([line], separator), [])


def records(
    lines: list[str],
    separator: str,
    is_comment: Callable[[str], object] = _PLAIN_COMMENT.match,
    keeps_empty: Callable[[list[str]], bool] = lambda _: False,
    skipped: Counter[str] | None = None,
) -> Iterator[Record]:
    """The records that hold something, and the empty ones for which `keeps_empty` is true.

    Comments, and lines of bare separators, are counted in `skipped`.
    """
    counts = Counter[str]() if skipped is None else skipped
    first = 0  # the line on which the next record starts

    def uncommented() -> Iterator[str]:
        # A comment is judged as a line, since a quote in it opens no cell.
        for index, line in enumerate(lines):
            if index == first and is_comment(line):
                counts[COMMENTS] += 1
                yield "\n"
            else:
                yield line

    reader = _reader(uncommented(), separator)
    for cells in reader:
        if any(map(str.strip, cells)):
            span = lines[first : reader.line_num]
            yield Record(first, cells, len(span) == 1 or _quotes_close(span, separator))
        elif keeps_empty(cells) and not is_comment(lines[first]):
            yield Record(first, cells or [""], True)
        elif len(cells) > 1:
            counts[EMPTY_ROWS] += 1
        first = reader.line_num


def _quotes_close(lines: list[str], separator: str) -> bool:
    try:
        list(_reader(lines, separator, strict=True))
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
