"""The ways in which dates and times are written, and their value as days since 1970-01-01."""

import re
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from gdfit.common.rows import Flags, Floats, Indices

Order = Literal["dmy", "mdy", "ymd"]

# What the three numbers of a date such as 01/02/03 stand for.
ORDERS: dict[Order, tuple[str, str, str]] = {
    "dmy": ("day", "month", "year"),
    "mdy": ("month", "day", "year"),
    "ymd": ("year", "month", "day"),
}
_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
SECONDS_A_DAY = 86_400
_CENTURY_PIVOT = 69  # as POSIX has it: 69 is 1969, and 68 is 2068
_COMPACT_YEARS = (1900, 2100)  # outside these, 20140502 is just a number

_YEAR, _MONTH, _DAY = r"(?P<year>\d{4})", r"(?P<month>\d\d?)", r"(?P<day>\d\d?)"
_NAME = rf"(?P<name>{'|'.join(_MONTHS)})(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?\.?"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_ZONE = r"(?: ?(?:z|[a-z]{1,3}t|utc)?(?:[+-]\d\d(?::?\d\d)?)?)"  # ignored: times are local
_FRACTION = r"(?:[.,](?P<fraction>\d{1,9}))?"
_TIME = (
    rf"(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d){_FRACTION})?"
    rf"(?: ?(?P<half>[ap])\.?m\.?)?{_ZONE}"
)
_AND_TIME = rf"(?:(?:t|,? +){_TIME})?"
_COMPACT_DAY = rf"{_YEAR}(?P<month>\d\d)(?P<day>\d\d)"
_COMPACT_TIME = r"(?P<hour>\d\d)(?P<minute>\d\d)(?P<second>\d\d)?"

# Each pattern with its style: "either" needs an order, and "month" could be a season, 2019-20.
PATTERNS = {
    rf"{_YEAR}[-/.]{_MONTH}[-/.]{_DAY}{_AND_TIME}": "",
    rf"(?P<first>\d\d?)[-/.](?P<middle>\d\d?)[-/.](?P<last>\d\d(?:\d\d)?){_AND_TIME}": "either",
    rf"{_YEAR}年{_MONTH}月(?:{_DAY}日)?{_AND_TIME}": "",
    rf"{_YEAR}[-/](?P<month>\d\d)": "month",
    rf"{_WEEKDAY}{_DAY}[ -]?{_NAME}[ ,-]*(?P<year>\d\d(?:\d\d)?){_AND_TIME}": "",
    rf"{_WEEKDAY}{_NAME}[ -](?:{_DAY}(?:st|nd|rd|th)?,?[ -])?{_YEAR}{_AND_TIME}": "",
    rf"{_COMPACT_DAY}[t_ ]{_COMPACT_TIME}{_FRACTION}{_ZONE}": "",
    _TIME: "",
}
# A time alone is on day 0, and a month alone is its first day.
_DEFAULT_FIELDS = {"year": 1970, "month": 1, "day": 1, "hour": 0, "minute": 0, "second": 0}
_HALVES = {"a": 0, "p": 12}  # the hours at which AM and PM start


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"\s*{pattern}\s*", re.ASCII | re.IGNORECASE)


def date_style(cell: str) -> str | None:
    """The style of a date or time, or None if the cell is neither."""
    # Plain numbers are by far the most common cells, and need not pay for compiling the patterns.
    if re.fullmatch(r"\D*|[-+ ]*\d*[.,]?\d*(?:[eE][-+]?\d+)? *", cell):
        return None
    matching = (style for pattern, style in PATTERNS.items() if _compiled(pattern).fullmatch(cell))
    return next(matching, None)


def days_in_text(
    data: NDArray[np.uint8], starts: Indices, shapes: list[str], codes: Indices, order: Order
) -> Floats:
    """The days of cells that start at these offsets in `data`, and have the shapes `shapes[codes]`.

    A cell's shape says where its fields lie, and their digits are then gathered for all at once.
    """
    layouts = [_fields_of(shape, order) for shape in shapes]

    def by_cell(of_shapes: Sequence[object]) -> Indices:
        return np.array(of_shapes, np.int64)[codes]

    def texts(name: str) -> list[str]:
        return [layout[name][1].lower() if name in layout else "" for layout in layouts]

    def length(name: str) -> Indices:
        return by_cell(list(map(len, texts(name))))

    def field(name: str, default: int) -> Indices:
        offsets = starts + by_cell([layout[name][0] if name in layout else 0 for layout in layouts])
        lengths = length(name)
        values = np.where(lengths > 0, 0, default)
        for place in range(lengths.max(initial=0)):
            digit = data.take(offsets + place, mode="clip").astype(np.int64) - ord("0")
            values = np.where(place < lengths, 10 * values + digit, values)
        return values

    fields = {name: field(name, default) for name, default in _DEFAULT_FIELDS.items()}
    year, hour = fields["year"], fields["hour"]
    century = np.where(year < _CENTURY_PIVOT, 2000, 1900)
    fields["year"] = np.where(length("year") == 2, year + century, year)
    named = by_cell([_MONTHS.index(name) + 1 if name else 0 for name in texts("name")])
    fields["month"] = np.where(named > 0, named, fields["month"])
    half = by_cell([_HALVES.get(letter, -1) for letter in texts("half")])
    fields["hour"] = np.where(half >= 0, hour % 12 + half, hour)
    days = _days_of(fields) + field("fraction", 0) / 10.0 ** length("fraction") / SECONDS_A_DAY

    unlikely = (year < _COMPACT_YEARS[0]) | (year > _COMPACT_YEARS[1])
    compact = by_cell(["compact" in layout for layout in layouts]) == 1
    undated = by_cell([not layout for layout in layouts]) == 1
    return np.where(undated | (compact & unlikely), np.nan, days)


def _fields_of(cell: str, order: Order) -> dict[str, tuple[int, str]]:
    """The byte at which each field of a date starts, and its text. Here 20140502 is a date too."""
    patterns = [*PATTERNS, f"(?P<compact>){_COMPACT_DAY}(?:{_COMPACT_TIME})?"]
    match = next(filter(None, (_compiled(pattern).fullmatch(cell) for pattern in patterns)), None)
    if not match:
        return {}
    meaning = dict(zip(("first", "middle", "last"), ORDERS[order], strict=True))
    return {
        meaning.get(name, name): (len(cell[: match.start(name)].encode()), text)
        for name, text in match.groupdict().items()
        if text is not None
    }


def _days_of(fields: Mapping[str, Indices]) -> Floats:
    """Days since 1970-01-01, with the time as the fraction. NaN where there is no such date."""
    year, month, day = fields["year"], fields["month"], fields["day"]
    months = ((year - 1970) * 12 + month - 1).astype("datetime64[M]")
    first, following = ((months + n).astype("datetime64[D]").astype(np.int64) for n in (0, 1))
    seconds = fields["hour"] * 3600 + fields["minute"] * 60 + fields["second"]
    real = (month >= 1) & (month <= 12) & (day >= 1) & (day <= following - first)
    real &= (seconds <= SECONDS_A_DAY) & (fields["minute"] < 60) & (fields["second"] <= 60)
    return np.where(real, first + day - 1 + seconds / SECONDS_A_DAY, np.nan)


def could_be_compact(low: Floats, high: Floats) -> Flags:
    """Which ranges lie among the numbers of 8, 12 or 14 digits that start with a year."""
    first, last = _COMPACT_YEARS
    ranges = [(low >= first * scale) & (high < (last + 1) * scale) for scale in (1e4, 1e8, 1e10)]
    within: Flags = np.any(ranges, axis=0) & (low <= high)
    return within


def are_compact(values: Floats) -> bool:
    """Whether numbers in such a range are all real dates."""
    rest = values.astype(np.int64)
    if (rest != values).any():
        return False
    rest *= 10 ** (14 - len(str(rest[0])))
    fields = {}
    for name in ("second", "minute", "hour", "day", "month"):
        rest, fields[name] = np.divmod(rest, 100)
    return not np.isnan(_days_of(fields | {"year": rest})).any()
