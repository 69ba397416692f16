"""A spreadsheet as tab-separated text, so that titles and headers are found in one way."""

import csv
import io
from pathlib import Path

from python_calamine import CalamineError, CalamineWorkbook

from gdfit.common.errors import GdfitError
from gdfit.common.names import tidy
from gdfit.reading.cells import looks_numeric


def sheet_as_text(name: str, path: Path, sheet: str | int | None) -> bytes:
    try:
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            chosen = book.get_sheet_by_name(_choose(name, book, sheet), load_merged_cells=False)
            rows = chosen.to_python(skip_empty_area=False)
    except CalamineError:
        raise GdfitError(f"{name} is not a readable workbook; unzip it or save it as CSV") from None
    text = io.StringIO()
    margin = chosen.start[1] if chosen.start else 0
    csv.writer(text, delimiter="\t").writerows(map(_cell, row[margin:]) for row in rows)
    return text.getvalue().encode()


def _choose(name: str, book: CalamineWorkbook, sheet: str | int | None) -> str:
    titles = book.sheet_names
    if sheet is None and len(titles) == 1:
        return titles[0]  # judging it would parse the whole sheet a second time
    if sheet is None:
        matches = [title for title in titles if _has_table(book, title)] or titles[:1]
    else:
        matches = [title for title in titles if tidy(title).casefold() == str(sheet).casefold()]
        matches = matches or [t for at, t in enumerate(titles, 1) if str(at) == str(sheet)]
    if len(matches) != 1:
        raise GdfitError(
            f"{name} has the sheets {', '.join(titles)}. Choose one", sheet=(matches or titles)[0]
        )
    return matches[0]


def _has_table(book: CalamineWorkbook, title: str) -> bool:
    """Notes and cover sheets have no rows of numbers."""
    rows = book.get_sheet_by_name(title, load_merged_cells=False).to_python(nrows=100)
    return sum(any(looks_numeric(_cell(value)) for value in row) for row in rows) > 1


def _cell(value: object) -> str:
    return repr(value).removesuffix(".0") if isinstance(value, float) else tidy(str(value))
