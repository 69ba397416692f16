"""The ways in which dates and times are written, and their value as days since 1970-01-01."""

import re
from collections.abc import Mapping
from functools import cache
from typing import Literal

import numpy as np

from gdfit.common.rows import Flags, Floats, Indices

Order = Literal["dmy", "mdy", "ymd"]
Fields = Mapping[str, Indices]

# What the three numbers of a date such as 01/02/03 stand for.
ORDERS: dict[Order, tuple[str, str, str]] = {
    "dmy": ("day", "month", "year"),
    "mdy": ("month", "day", "year"),
    "ymd": ("year", "month", "day"),
}
MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
SECONDS_A_DAY = 86_400
CENTURY_PIVOT = 69  # as POSIX has it: 69 is 1969, and 68 is 2068
COMPACT_YEARS = (1900, 2100)  # outside these, 20140502 is just a number

_YEAR, _MONTH, _DAY = r"(?P<year>\d{4})", r"(?P<month>\d\d?)", r"(?P<day>\d\d?)"
_NAME = rf"(?P<name>{'|'.join(MONTHS)})(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?\.?"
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


def date_in(cell: str) -> re.Match[str] | None:
    """The fields of a cell in a column of dates, where 20140502 is one too."""
    patterns = [*PATTERNS, f"(?P<compact>){_COMPACT_DAY}(?:{_COMPACT_TIME})?"]
    return next(filter(None, (_compiled(pattern).fullmatch(cell) for pattern in patterns)), None)


def days_of(fields: Fields) -> Floats:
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
    first, last = COMPACT_YEARS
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
    return not np.isnan(days_of(fields | {"year": rest})).any()
