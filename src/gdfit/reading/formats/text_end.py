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
_BLANK = "blank"  # a line with nothing at all, which is not worth counting
_LABEL_REACH = 60  # characters into its line
_LABELLED_BYTES = 2**12  # from the end
_NO_WORDS = b'0123456789eE+-.,;|"\t\r\n '
_SENTENCE_WORDS = 4  # a row that has lost all but its label rarely has so many


class TextEnd(NamedTuple):
    """Where the rows of a text end, and what follows them."""

    size: int
    skipped: Counter[str]
    labelled: int = 0  # the rows from a label such as "Total" to the end


def _backwards(data: bytes, end: int) -> Iterator[tuple[int, str]]:
    """Each line before `end` with its offset, the last first."""
    while end > 0:
        stop = end - (2 if data.endswith(b"\r\n", 0, end) else 1)
        feed = data.rfind(b"\n", 0, stop)
        start = max(feed, data.rfind(b"\r", max(feed, 0), stop)) + 1
        yield start, data[start:end].decode(errors="replace")
        end = start


def text_end(data: bytes, layout: Layout, footer: int, keeps_rows: bool) -> TextEnd:
    """Cuts off empty lines and notes, and then `footer` more rows."""
    size, skipped = len(data), Counter[str]()
    passed: Counter[str] = Counter()  # lines that go only if a note stands above them
    for start, line in _backwards(data, size):
        sort = _sort_of(line, layout, keeps_rows)
        if sort is None:
            break
        passed[sort] += 1
        if _is_note(data, start, line, layout) if sort == NOTES else not passed[NOTES]:
            size, skipped, passed = start, skipped + passed, Counter()
    for start, line in _backwards(data, size) if footer else ():
        size = start
        if _sort_of(line, layout, keeps_rows) in (None, NOTES):
            footer -= 1
        if not footer:
            break
    del skipped[_BLANK]
    return TextEnd(size, skipped, _labelled(data, size, layout))


def _sort_of(line: str, layout: Layout, keeps_rows: bool) -> str | None:
    """What a line may be, if not a row."""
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
    return None if layout.fits(cells) and (keeps_rows or layout.width == 1) else NOTES


def _is_note(data: bytes, start: int, line: str, layout: Layout) -> bool:
    """Whether a lone cell is a remark, such as "Source: the census", and no remnant of a row."""
    _, above = next(_backwards(data, start), (0, line))
    stands_apart = not any(map(str.strip, cells_of(above, layout.separator)))
    text = line.strip(f"{layout.separator} \r\n")
    return stands_apart or ": " in text or len(text.split()) >= _SENTENCE_WORDS


def _labelled(data: bytes, end: int, layout: Layout) -> int:
    tail = data[max(0, end - _LABELLED_BYTES) : end]
    if not tail.translate(None, _NO_WORDS):  # spares a folder of thousands of shards the rest
        return 0
    lines = lines_of(tail)[-2 * MAX_CLOSING_ROWS :]
    rows = [line for line in lines if line.strip(f"{layout.separator} \r\n")]
    rows = [line for line in rows if not layout.is_comment(line)][-MAX_CLOSING_ROWS:]
    for at, line in enumerate(rows):
        label = _LABEL.search(line, 0, _LABEL_REACH)
        # A word that other rows have too is a level.
        if label and data.count(label[1].encode()) == 1:
            while at and _OTHER_LABEL.match(rows[at - 1]):
                at -= 1
            return len(rows) - at
    return 0
