"""What the text of one cell can mean, and the notations in which columns write numbers."""

import re
import unicodedata
from functools import lru_cache
from typing import Literal, NamedTuple

from gdfit.reading.cells.dates import Order, date_style

# What spreadsheets, R, pandas, SQL, Stata and the UCI archive write for a missing number.
MARKERS = frozenset(["", "na", "n/a", "#n/a", "nan", "null", "none", "?", "-", "--", "."])
TRUTHS = {"false": "0", "true": "1"}
# Stands in a workbook's cell whose formula was never calculated.
UNCALCULATED = "#FORMULA!"

# The thousands marks that go with each decimal mark.
GROUP_MARKS = {".": ", '", ",": ". '"}
DECIMAL_MARKS = tuple(GROUP_MARKS)
_SIGNS = "$€£¥₹₩₽฿₺₱"
CURRENCY = rf"[A-Z]{{0,3}}[{_SIGNS}]|Rs\.?|Rp|RM|kr\.?|USD|EUR|GBP|INR|CHF|CAD|AUD|CNY|RMB|JPY"
_LETTER = r"[^\W\d_²³]"
_WORD = rf"(?:{_LETTER}|[%‰°℃㎡{_SIGNS}]|/{_LETTER})(?:{_LETTER}|[./%²³·{_SIGNS}]){{0,11}}"
_UNIT = rf"{_WORD}(?: {_WORD})?(?:(?:(?<=m)|(?<=ft)|(?<=in))\^?[23])?"


def _digits_pattern(decimal: str) -> str:
    # Groups of two are India's lakhs and crores.
    groups = [rf"(?:[{mark}][0-9]{{2,3}})*[{mark}][0-9]{{3}}" for mark in GROUP_MARKS[decimal]]
    whole = rf"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:{'|'.join(groups)}))"
    return rf"(?:{whole}(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+)(?:[eE][+-]?[0-9]+)?"


_DIGITS = {mark: re.compile(_digits_pattern(mark)) for mark in GROUP_MARKS}
_AMOUNT = re.compile(
    rf"\s*(?:(?P<bracket>\()|(?P<sign>[+-]))?(?:(?P<currency>{CURRENCY}) ?(?P<inner>-)?)?"
    rf"(?P<digits>{_digits_pattern('.')}|{_digits_pattern(',')}|(?i:inf(?:inity)?))"
    rf"(?: ?(?P<unit>{_UNIT}))?(?(bracket)\))\s*"
)
_SIMPLE = re.compile(r"-?[0-9]+(?:\.[0-9]*)?")


class Form(NamedTuple):
    """What a cell looks like. A column is judged by how many cells it has of each form."""

    # "other" is for lists and the like, and "formula" for UNCALCULATED.
    kind: Literal["gap", "number", "date", "truth", "word", "formula", "other"]
    text: str = ""  # a gap as it is written, a number's unit, or the style of a date
    proves: str = ""  # the decimal mark, if only one explains the cell, as in 1,5
    doubtful: str = ""  # a mark that could be for decimals or for thousands, as in 1,234
    grouped: bool = False  # surely has thousands marks
    whole: Literal["", "digits", "padded", "signed"] = ""  # as 12, 012 and -12 are
    zero: bool = False  # which is the same in any unit


WORD, NUMBER, DATE, OTHER = Form("word"), Form("number"), Form("date"), Form("other")
EITHER_ORDER = Form("date", "either")  # such as 01/02/03
MONTH = Form("date", "month")  # such as 2019-11, though that could also be a season


def _narrow(character: str) -> str:
    """The ASCII character for a full-width one, a minus sign or a special space."""
    if character == "\N{MINUS SIGN}":
        return "-"
    # Not all of NFKC, which would turn 10² into 102.
    wide = unicodedata.decomposition(character).startswith(("<wide>", "<noBreak>", "<compat> 0020"))
    narrow = unicodedata.normalize("NFKC", character) if wide else character
    return narrow if len(narrow) == 1 else character


def _amount_in(cell: str) -> re.Match[str] | None:
    """The sign, currency, digits and unit of a cell that is a number; None for any other."""
    match = _AMOUNT.fullmatch(cell if cell.isascii() else "".join(map(_narrow, cell)))
    if not match:
        return None
    if match["bracket"] and match["digits"].isdigit() and not match["currency"]:
        return None  # accountants write -1,200 as (1,200), but (1) is a label
    if match["inner"] and (match["sign"] or match["bracket"]):
        return None
    if match["unit"] and not match["digits"][-1].isdigit():
        return None  # "infant" is no infinity of ants, and "1. Place" is a label
    return match


def marker_key(cell: str) -> str:
    """The spelling under which words for a missing value are compared."""
    return cell.strip().lower()


def is_missing(cell: str) -> bool:
    """Whether the cell is empty, or one of the usual markers for a missing number."""
    return marker_key(cell) in MARKERS


def as_number(word: str) -> float | None:
    """The value of a word that is a number to Python."""
    try:
        return float(word)
    except ValueError:
        return None


def is_currency(unit: str) -> bool:
    """Whether a unit is money, whose sign people put on some amounts and not on others."""
    return bool(re.fullmatch(f"{CURRENCY}|元", unit))


def unit_key(unit: str) -> str:
    """One spelling for `Years`, `year` and `year.`, though `ms` is not `m`."""
    key = re.sub(r"[ .]", "", unit.casefold())
    return key.removesuffix("s") if len(key) > 2 else key


def looks_numeric(cell: str) -> bool:
    """Whether a cell is a number that nobody would take for a name, as `2019 sales` may be."""
    if _SIMPLE.fullmatch(cell):
        return True
    match = _amount_in(cell)
    return match is not None and (match["unit"] in (None, "%") or is_currency(match["unit"]))


def is_amount(cell: str) -> bool:
    """Whether a cell is a number, with any unit or none."""
    return unit_of(cell) is not None


def unit_of(cell: str) -> str | None:
    """Empty for a cell that looks numeric, and None for one that is no number at all."""
    if looks_numeric(cell):
        return ""
    match = _amount_in(cell)
    return match["unit"] if match else None


@lru_cache(2**14)
def form_of(cell: str) -> Form:
    """The form of a cell, or of its shape."""
    if is_missing(cell):
        return Form("gap", cell)
    if (style := date_style(cell)) is not None:
        return Form("date", style)
    if match := _amount_in(cell):
        return _form_of_amount(match)
    if marker_key(cell) in TRUTHS:
        return Form("truth")
    return Form("formula") if cell == UNCALCULATED else WORD


def _form_of_amount(match: re.Match[str]) -> Form:
    digits = match["digits"]
    unit = " ".join(filter(None, [match["currency"], match["unit"]]))
    form = Form("number", unit, zero=digits in ("0", "0.0", "0,0"))
    if digits.isdigit():
        if unit or match["sign"]:
            return form._replace(whole="signed")
        return form._replace(whole="padded" if digits[0] == "0" and digits != "0" else "digits")
    marks = [mark for mark, pattern in _DIGITS.items() if pattern.fullmatch(digits)]
    if len(marks) == 1:
        grouped = any(mark in digits for mark in GROUP_MARKS[marks[0]])
        return form._replace(proves=marks[0], grouped=grouped)
    written = [mark for mark in GROUP_MARKS if mark in digits]
    return form._replace(doubtful="".join(written), grouped=" " in digits or "'" in digits)


class Notation(NamedTuple):
    """How one column writes its numbers or dates."""

    decimal: str = "."
    unit: str = ""
    unit_optional: bool = False  # a bare number is in that unit too
    truths: bool = False  # true and false stand for 1 and 0
    order: Order = "ymd"  # of day, month and year, where a date does not show it

    def reads(self, form: Form) -> bool:
        """Whether cells of this form are numbers in this notation."""
        if form.kind != "number":
            return form.kind == "truth" and self.truths
        if form.proves not in ("", self.decimal):
            return False
        if not form.text:
            return not self.unit or self.unit_optional or form.zero
        return unit_key(form.text) == unit_key(self.unit)

    def plainly(self, cell: str) -> str:
        """A cell that this notation reads, as Python writes numbers: `($1,200.5)` is `-1200.5`."""
        if not (match := _amount_in(cell)):
            return TRUTHS[marker_key(cell)]
        digits = match["digits"]
        for mark in GROUP_MARKS[self.decimal]:
            digits = digits.replace(mark, "")
        sign = "-" if match["bracket"] or match["inner"] else match["sign"] or ""
        return sign + digits.replace(",", ".")
