"""The last lines of a text: notes below the table, and rows with a label such as "Total"."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from gdfit.reading.cells.forms import is_missing, looks_numeric
from gdfit.reading.formats.layout import Layout
from gdfit.reading.formats.records import COMMENTS, EMPTY_ROWS, NOTES, cells_of, lines_of
from gdfit.reading.judging.closing import MAX_CLOSING_ROWS

_LABEL = re.compile(
    r'(?:^|[,;|\t"] *)'
    r"((?:grand )?totals?|sum|average|mean|summe|gesamt|合计|总计|合計|平均)[:：]?"
    r'(?:[,;|\t"]| +[-\d])',
    re.IGNORECASE,
)
_OTHER_LABEL = re.compile(r"\W*(count|n|min|minimum|max|maximum|median|std|sd)\b", re.IGNORECASE)
_LABEL_REACH = 60  # characters into its line
_LABELLED_BYTES = 2**12  # from the end
_BYTES_OF_NUMBERS = b'0123456789eE+-.,;|"\t\r\n '
_BLANK = "blank"  # a line with nothing at all, which is not worth counting
_SENTENCE_WORDS = 4  # a row that has lost all but its label rarely has so many


class Body(NamedTuple):
    """The text of a piece, up to its last row."""

    text: bytes
    skipped: Counter[str]  # the lines that followed, by what the output calls them
    labelled: int  # the rows from a label such as "Total" to the end


def body_of(text: bytes, layout: Layout, footer: int, keeps_all_rows: bool) -> Body:
    """Cuts off the empty lines and notes at the end of a file, and then `footer` more rows."""
    end, skipped = len(text), Counter[str]()
    passed: Counter[str] = Counter()  # lines that are cut off only if a note stands above them
    for start, line in _backwards(text, end):
        sort = _sort_of(line, layout, keeps_all_rows)
        if sort is None:
            break
        passed[sort] += 1
        if _is_note(text, start, line, layout) if sort == NOTES else not passed[NOTES]:
            end, skipped, passed = start, skipped + passed, Counter()
    del skipped[_BLANK]
    for start, line in _backwards(text, end):
        if not footer:
            break
        end = start
        if _sort_of(line, layout, keeps_all_rows) in (None, NOTES):
            footer -= 1
    return Body(text[:end], skipped, _labelled_rows(text, end, layout))


def _backwards(text: bytes, end: int) -> Iterator[tuple[int, str]]:
    """Each line before `end` with its offset, the last first."""
    while end > 0:
        stop = end - (2 if text.endswith(b"\r\n", 0, end) else 1)
        feed = text.rfind(b"\n", 0, stop)
        start = max(feed, text.rfind(b"\r", max(feed, 0), stop)) + 1
        yield start, text[start:end].decode(errors="replace")
        end = start


def _sort_of(line: str, layout: Layout, keeps_all_rows: bool) -> str | None:
    """None for a row. Any line with words in just one cell counts as NOTES here."""
    if line.count('"') % 2:  # part of a quoted cell
        return None
    if layout.is_comment(line):
        return COMMENTS
    cells = cells_of(line, layout.separator)
    filled = [cell for cell in cells if cell.strip()]
    if not filled and len(cells) > 1:
        return EMPTY_ROWS
    if not filled:
        return None if layout.width == 1 and '"' in line else _BLANK
    if len(filled) > 1 or looks_numeric(filled[0]) or is_missing(filled[0]):
        return None
    return None if layout.fits(cells) and (keeps_all_rows or layout.width == 1) else NOTES


def _is_note(text: bytes, start: int, line: str, layout: Layout) -> bool:
    """Whether a lone cell is a remark, such as "Source: the census", and no remnant of a row."""
    _, above = next(_backwards(text, start), (0, line))
    stands_apart = not any(map(str.strip, cells_of(above, layout.separator)))
    words = line.strip(f"{layout.separator} \r\n")
    return stands_apart or ": " in words or len(words.split()) >= _SENTENCE_WORDS


def _labelled_rows(text: bytes, end: int, layout: Layout) -> int:
    """How many rows before `end` start with one labelled "Total", or with "Min" above that."""
    tail = text[max(0, end - _LABELLED_BYTES) : end]
    if not tail.translate(None, _BYTES_OF_NUMBERS):  # spares thousands of shards the rest
        return 0
    lines = lines_of(tail)[-2 * MAX_CLOSING_ROWS :]
    rows = [line for line in lines if line.strip(f"{layout.separator} \r\n")]
    rows = [line for line in rows if not layout.is_comment(line)][-MAX_CLOSING_ROWS:]
    for first, line in enumerate(rows):
        label = _LABEL.search(line, 0, _LABEL_REACH)
        if label and text.count(label[1].encode()) == 1:  # a word that others have is a level
            while first and _OTHER_LABEL.match(rows[first - 1]):
                first -= 1
            return len(rows) - first
    return 0
