"""What a column is, judged on its profile: by the same rules for the head and the whole table."""

import re
from collections import Counter
from typing import Literal

import numpy as np

from gdfit.common.names import folded
from gdfit.reading.cells.forms import MONTH, form_of, is_currency, is_missing, unit_key
from gdfit.reading.evidence import Profile

# "many" is text with too many levels, and "codes" are padded digits that do not repeat.
Kind = Literal["number", "category", "dates", "empty", "other", "free text", "many", "codes"]

FEW_LEVELS = 30  # so many amounts in several units are labels: 1st and 2nd, or 4GB and 512MB
TINY_LEVELS = 5  # in a tiny table, so many values with two repeats are a category
NEARLY_ALL = 0.9
MIN_PADDED = 2  # a single 05 is a slip of the hand

_REAL_MONTH = re.compile(r"(19|20)\d\d[-/](0[1-9]|1[0-2])")
_UNNAMED = re.compile(r"(Unnamed: \d+)?")  # pandas names an unnamed column when it saves again
_ID_NAME = re.compile(
    r"index|idx|key|row|rownames|obs|instant|serial|s[lr]?no|n[º°]"
    r"|(.* )?(id|no|nr|number|identifier)|id .*|.*(#|编号|序号|番号)"
    # Not any word that ends in "id", such as "paid" or "acid".
    r"|([cfopu]|row|object|record|user|customer|order|item|product|patient|student|employee)id"
)


def kind_of(profile: Profile, quoted: bool) -> Kind:
    """What a column's cells show it to be. `quoted` says that a format with types holds it as
    text, beside other columns that it holds as numbers."""
    if not profile.filled:
        return "empty"
    if profile.count("other"):
        return "other"
    if _holds_dates(profile):
        return "dates"
    if _is_padded(profile):
        return "category" if _kind_of_text(profile) == "category" else "codes"
    if _is_digit_text(profile, quoted):
        return "category" if _kind_of_text(profile) == "category" else "number"
    if _is_plainly_numbers(profile) or _is_numbers_after_all(profile):
        return "number"
    return _kind_of_text(profile)


def needs_levels(profile: Profile, quoted: bool) -> bool:
    """Whether the column's kind depends on its different values, and not just on their forms."""
    if 2 * profile.count("date") > profile.filled:
        return MONTH in profile.forms
    is_code = _is_padded(profile) or _is_digit_text(profile, quoted)
    return is_code or not _is_plainly_numbers(profile)


def _kind_of_text(profile: Profile) -> Kind:
    """Text is a category if its values repeat, twice on average."""
    if profile.levels is None:
        return "many"
    counts = {level: count for level, count in profile.levels.items() if not is_missing(level)}
    levels, cells = len(set(map(folded, counts))), sum(counts.values())
    repeats = 2 * levels <= cells or levels <= min(TINY_LEVELS, cells - 2)
    return "category" if repeats else "free text"


def units_of(profile: Profile) -> list[tuple[str, int]]:
    """The column's units with their counts, the commonest first. Bare numbers have the unit "".

    A bare 0 is 0 in any unit, and a bare amount beside `$5` is in dollars too.
    """
    if not any(form.text for form in profile.numbers):
        return [("", profile.count("number"))] if profile.numbers else []
    spellings: Counter[str] = Counter()
    for form, count in profile.numbers.items():
        if form.text or not form.zero:
            spellings[form.text] += count
    units: dict[str, tuple[str, int]] = {}
    for unit, count in sorted(spellings.items(), key=lambda item: (-item[1], item[0])):
        name, earlier = units.get(unit_key(unit), (unit, 0))
        units[unit_key(unit)] = (name, earlier + count)
    money = next((key for key, (name, _) in units.items() if is_currency(name)), None)
    if money and "" in units:
        units[money] = (units[money][0], units[money][1] + units.pop("")[1])
    return sorted(units.values(), key=lambda item: (-item[1], item[0]))


def is_compact_dates(profile: Profile) -> bool:
    """Whether all cells are numbers such as 20140502, and each is a real date."""
    return profile.orders["ymd"] == profile.filled == profile.count("number") > 0


def is_unnamed(name: str | None) -> bool:
    """Whether a header cell is one of those above row numbers."""
    return name is not None and bool(_UNNAMED.fullmatch(name))


def is_named_as_id(name: str) -> bool:
    """Such as `Id`, `Serial No.`, `PassengerId` or `order_number`."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|[_.\s-]+", " ", name).strip().lower()
    return bool(_ID_NAME.fullmatch(words))


def is_whole(profile: Profile) -> bool:
    """Whether the sample of the column's smallest values holds whole numbers alone."""
    return len(profile.smallest) > 0 and bool((profile.smallest % 1 == 0).all())


def is_nearly_distinct(profile: Profile) -> bool:
    """Whether few of the column's smallest values repeat."""
    repeats = np.count_nonzero(np.diff(profile.smallest) == 0)
    return bool(repeats <= (1 - NEARLY_ALL) * len(profile.smallest))


def _holds_dates(profile: Profile) -> bool:
    """Most cells are written as dates, or all are numbers that read as dates."""
    if MONTH in profile.forms and profile.levels:
        months = (level for level in profile.levels if form_of(level) == MONTH)
        if not all(map(_REAL_MONTH.fullmatch, months)):
            return False  # seasons such as 2019-20, or part numbers
    return 2 * profile.count("date") > profile.filled or is_compact_dates(profile)


def _is_padded(profile: Profile) -> bool:
    """Codes with leading zeros, such as the postcode 02134."""
    numbers = profile.numbers
    padded = sum(count for form, count in numbers.items() if form.whole == "padded")
    return padded >= MIN_PADDED and all(form.whole in ("digits", "padded") for form in numbers)


def _is_digit_text(profile: Profile, quoted: bool) -> bool:
    """Digits that someone chose to keep as text. A "?" among them would be another reason."""
    digits = sum(count for form, count in profile.numbers.items() if form.whole == "digits")
    return quoted and digits == profile.filled and not profile.markers


def _is_plainly_numbers(profile: Profile) -> bool:
    """Half of the cells are bare numbers, or all are numbers in one unit."""
    if 2 * (profile.bare_numbers + profile.count("formula")) >= profile.filled > 0:
        return True
    return profile.count("number") == profile.filled > 0 and len(units_of(profile)) == 1


def _is_numbers_after_all(profile: Profile) -> bool:
    """Numbers with a second unit, or outnumbered by a word such as "unknown"."""
    units = [count for _, count in units_of(profile)]
    levels = profile.levels
    if not units or levels == Counter():  # not counted yet
        return False
    if levels is not None and len(levels) <= FEW_LEVELS and _kind_of_text(profile) == "category":
        return False
    numbers = profile.count("number")
    if 2 * units[0] < numbers and sum(units[:2]) < NEARLY_ALL * numbers:
        return False  # many units, as in seats 12A to 12F, or addresses
    if 2 * numbers >= profile.filled:
        return True
    if levels is None:
        return profile.words is not None and 2 * profile.count("word") > profile.filled - numbers
    kinds = Counter(form_of(level).kind for level in levels if not is_missing(level))
    return 2 * kinds["number"] > kinds.total()
