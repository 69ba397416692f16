"""A spreadsheet as tab-separated text, so that titles and headers are found in one way."""

import csv
import io
import re
import zipfile
from bisect import bisect_right
from itertools import pairwise
from typing import Any

from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from gdfit.common.errors import GdfitError
from gdfit.common.names import tidy
from gdfit.reading.cells.forms import UNCALCULATED, looks_numeric
from gdfit.reading.formats.source import Source

MAX_EMPTY_ROWS = 1000  # a longer run of them is cut to this length
_JUDGED_ROWS = 100

# In a sheet's XML. A cell that is only formatted has no content, and takes no room.
_ROW_NUMBER = re.compile(rb'(<(?:row|c) [^>]*?\br="[A-Z]*)(\d+)')
_FILLED_ROW = re.compile(rb'<row [^>]*?\br="(\d+)"[^>]*(?<!/)>(?:<c [^>]*/>)*+<c ')
_FORMULA = re.compile(
    rb'<c r="(\w+)"([^>]*)><f(?:[^>]*/>|[^>]*>[^<]*</f>)(?:<v ?/>|<v>([^<]*)</v>)?</c>'
)


def sheet_as_text(source: Source, sheet: str | int | None) -> bytes:
    """The chosen sheet, or else the one visible sheet that has numbers."""
    name, content = source.name, source.read()
    try:
        with CalamineWorkbook.from_filelike(io.BytesIO(_mended(content))) as book:
            knows_merges = b"opendocument" not in content[:100]  # calamine lacks them for ods
            title = _choose(name, book, sheet)
            chosen = book.get_sheet_by_name(title, load_merged_cells=knows_merges)
            rows = chosen.to_python(skip_empty_area=False)
            merges = chosen.merged_cell_ranges if knows_merges else []
    except (CalamineError, zipfile.BadZipFile):
        raise GdfitError(f"{name} is not a readable workbook; save it again, or as CSV") from None
    _spread_merged_cells(rows, merges)
    text = io.StringIO()
    margin = chosen.start[1] if chosen.start else 0
    csv.writer(text, delimiter="\t").writerows(map(_cell, row[margin:]) for row in rows)
    return text.getvalue().encode()


def _spread_merged_cells(rows: list[list[Any]], merges: list[Any]) -> None:
    """A merged cell holds for its range. Above the first number it is a title or a name, and
    stays in its column."""
    numeric = (at for at, row in enumerate(rows) if any(isinstance(c, int | float) for c in row))
    first_data = next(numeric, 0)
    for (top, left), (bottom, right) in merges:
        if top >= len(rows) or left >= len(rows[top]):
            continue
        value = rows[top][left]
        is_heading = sum(cell != "" for cell in rows[top]) == 1
        if top < first_data or is_heading:
            right = left
        for row in rows[top : (top if is_heading and top < first_data else bottom) + 1]:
            row[left : right + 1] = [value] * len(row[left : right + 1])


def _mended(content: bytes) -> bytes:
    """An xlsx file in which calamine sees what it would miss, or choke on."""
    if not content.startswith(b"PK"):
        return content
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    recalculates = b'fullCalcOnLoad="1"' in members.get("xl/workbook.xml", b"")
    mended = {
        name: _gaps_closed(_formulas_marked(xml, recalculates))
        for name, xml in members.items()
        if re.fullmatch(r"xl/worksheets/[^/]+\.xml", name)
    }
    if all(xml == members[name] for name, xml in mended.items()):
        return content
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for name, member in (members | mended).items():
            archive.writestr(name, member)
    return packed.getvalue()


def _formulas_marked(xml: bytes, recalculates: bool) -> bytes:
    """With UNCALCULATED in the cells whose formulas have no value.

    Programs write those with none, or with 0 for all, and leave the rest to Excel.
    """
    if b"<f" not in xml:
        return xml
    all_zero = recalculates and all(m[3] in (None, b"", b"0") for m in _FORMULA.finditer(xml))

    def marked(match: re.Match[bytes]) -> bytes:
        calculated = match[3] or b't="str"' in match[2]  # the result may be empty text
        if calculated and not all_zero:
            return match[0]
        return b'<c r="%b" t="inlineStr"><is><t>%b</t></is></c>' % (match[1], UNCALCULATED.encode())

    return _FORMULA.sub(marked, xml)


def _gaps_closed(xml: bytes) -> bytes:
    """With long runs of empty rows cut short.

    Calamine makes room for every cell up to the last: a gigabyte for one in row 1,048,576.
    """
    rows = [0, *map(int, _FILLED_ROW.findall(xml))]
    starts, shifts = [0], [0]
    for above, row in pairwise(rows):
        if row - above > MAX_EMPTY_ROWS:
            starts.append(row)
            shifts.append(shifts[-1] + row - above - MAX_EMPTY_ROWS)
    if len(starts) == 1:
        return xml

    def moved(match: re.Match[bytes]) -> bytes:
        row = int(match[2])
        return b"%b%d" % (match[1], row - shifts[bisect_right(starts, row) - 1])

    return _ROW_NUMBER.sub(moved, xml)


def _choose(name: str, book: CalamineWorkbook, sheet: str | int | None) -> str:
    titles = book.sheet_names
    if sheet is not None:
        matches = [title for title in titles if tidy(title).casefold() == str(sheet).casefold()]
        matches = matches or [t for at, t in enumerate(titles, 1) if str(at) == str(sheet)]
    else:
        matches = [
            found.name
            for found in book.sheets_metadata
            if found.visible == SheetVisibleEnum.Visible and found.typ == SheetTypeEnum.WorkSheet
        ]
        if len(matches) > 1:  # judging a lone sheet would parse it a second time
            matches = [title for title in matches if _has_table(book, title)] or matches[:1]
    if len(matches) != 1:
        raise GdfitError(
            f"{name} has the sheets {', '.join(titles)}. Choose one", sheet=(matches or titles)[0]
        )
    return matches[0]


def _has_table(book: CalamineWorkbook, title: str) -> bool:
    """Whether a sheet has rows with numbers, as notes and cover sheets do not."""
    rows = book.get_sheet_by_name(title, load_merged_cells=False).to_python(nrows=_JUDGED_ROWS)
    return sum(any(looks_numeric(_cell(value)) for value in row) for row in rows) > 1


def _cell(value: object) -> str:
    return repr(value).removesuffix(".0") if isinstance(value, float) else tidy(str(value))
