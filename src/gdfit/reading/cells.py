"""What the text of a cell means, and what kind of column a run of cells makes."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

Kind = Literal["number", "category", "free text", "dates", "empty", "neither numbers nor text"]

# In a number column only. In a text column, "NA" and "None" are levels.
MISSING = frozenset(["", "na", "n/a", "#n/a", "nan", "null", "none", "?", "-", "--", "."])


def _number_pattern(decimal: str, group: str) -> str:
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:[{group}]\d{{2,3}})*[{group}]\d{{3}})" if group else r"\d+"
    return rf"[+-]?(?:{whole}(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][+-]?\d+)?"


_GROUPS = {".": ", '", ",": ". '"}
_PLAIN = {mark: re.compile(_number_pattern(mark, "")) for mark in _GROUPS}
_GROUPED = {mark: re.compile(_number_pattern(mark, group)) for mark, group in _GROUPS.items()}
_ANY = "|".join(pattern.pattern for pattern in _GROUPED.values())
# An amount of money or a percentage marks a number column, though it is not read as a number.
_AMOUNT = re.compile(rf"-?(?:[$€£¥₹] ?)?(?:{_ANY}|[+-]?inf(?:inity)?)(?: ?[%$€£¥₹元])?", re.I)
_SIMPLE = re.compile(r"-?\d+(?:\.\d*)?")
_SIMPLE_LINES = re.compile(r"(?:-?[0-9]++(?:\.[0-9]*+)?+(?:\n|\Z))++")
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = re.compile(
    rf"\d{{1,4}}([-/.])\d\d?\1\d{{1,4}}([ T]\d.*)?|\d\d?:\d\d.*|\d{{4}}年\d\d?月.*"
    rf"|(19|20)\d\d[-/][01]\d|\d\d?[ -]{_MONTH}[ -]\d{{2,4}}.*|{_MONTH} \d\d?,? \d{{4}}.*",
    re.I,
)


def _ascii(cell: str) -> str:
    if not cell.isascii():  # full-width digits, no-break spaces, a typographer's minus
        cell = "".join(map(_narrow, cell)).replace("\N{MINUS SIGN}", "-")
    return cell.strip()


def _narrow(character: str) -> str:
    # Not all of NFKC, which would turn 10² into 102.
    wide = unicodedata.decomposition(character).startswith(("<wide>", "<noBreak>", "<compat> 0020"))
    return unicodedata.normalize("NFKC", character) if wide else character


def is_missing(cell: str) -> bool:
    return cell.strip().lower() in MISSING


def looks_numeric(cell: str) -> bool:
    return bool(_SIMPLE.fullmatch(cell) or _AMOUNT.fullmatch(_ascii(cell)))


@dataclass(frozen=True)
class Notation:
    decimal: str = "."
    grouped: bool = False  # thousands marks are read only once the decimal mark is certain

    def number(self, cell: str) -> float:
        """The cell's value: NaN if it is missing, infinity if it is no number."""
        text = _ascii(cell)
        if not (_GROUPED if self.grouped else _PLAIN)[self.decimal].fullmatch(text):
            return math.nan if is_missing(text) else math.inf
        for mark in _GROUPS[self.decimal]:
            text = text.replace(mark, "")
        return float(text.replace(",", "."))

    def numbers(self, cells: Sequence[str]) -> list[float]:
        if re.fullmatch(rf"[-+\deE {self.decimal}]*", "".join(cells)):
            with suppress(ValueError):
                return [float(cell.replace(",", ".")) for cell in cells]
        return list(map(self.number, cells))


def decimal_evidence(cells: Iterable[str], enough: int = 500) -> tuple[Counter[str], list[str]]:
    """How many cells prove each decimal mark, and the cells that both can read (1,234)."""
    proofs: Counter[str] = Counter()
    ambiguous = []
    for cell in cells:
        text = _ascii(cell)
        if "." in text or "," in text:
            marks = [mark for mark, pattern in _GROUPED.items() if pattern.fullmatch(text)]
            if len(marks) == 2:
                ambiguous.append(cell)
            elif marks:
                proofs[marks[0]] += 1
                if proofs[marks[0]] == enough:
                    break
    return proofs, ambiguous


def kind_of(cells: Sequence[str]) -> Kind:
    """A column's kind. Where half its cells or values are numbers, the rest are bad cells."""
    if _SIMPLE_LINES.fullmatch("\n".join(cells)):
        return "number"
    counts = Counter(filter(None, map(str.strip, cells)))
    values = {cell: count for cell, count in counts.items() if not is_missing(cell)}
    numbers = [count for cell, count in values.items() if looks_numeric(cell)]
    filled = sum(values.values())
    if numbers and (2 * sum(numbers) >= filled or 2 * len(numbers) > len(values)):
        return "number"
    if not counts:
        return "empty"
    if 2 * sum(count for cell, count in values.items() if _DATE.fullmatch(cell)) > filled:
        return "dates"
    levels = len({cell.casefold() for cell in counts})
    repeated = 2 * levels <= counts.total() or levels <= min(5, counts.total() - 2)
    return "category" if repeated else "free text"
