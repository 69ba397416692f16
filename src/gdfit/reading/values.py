"""Turns one column's text into numbers, dates or levels, and records what its cells looked like."""

import re
from collections import Counter
from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from gdfit.common.names import folded, tidy
from gdfit.common.rows import MAX_LEVELS, MISSING_LEVEL, Category, Flags, Floats, Indices
from gdfit.reading.cells.arrays import arrow_of, bytes_of, encoded, flags_of, floats_of, strings_of
from gdfit.reading.cells.dates import ORDERS, PATTERNS
from gdfit.reading.cells.forms import (
    CURRENCY,
    EITHER_ORDER,
    MARKERS,
    TRUTHS,
    UNCALCULATED,
    WORD,
    Form,
    marker_key,
)
from gdfit.reading.cells.shapes import Shapes
from gdfit.reading.evidence import FEW_WORDS, Profile, united
from gdfit.reading.plan import ColumnPlan

UNDECODED = "\N{REPLACEMENT CHARACTER}"
# More spellings than this are more than MAX_LEVELS levels, however they differ in their spaces.
_MANY_SPELLINGS = 4 * MAX_LEVELS
_MAX_EXACT_DIGITS = 15


class Values(NamedTuple):
    """A column of one block, read. Flags that would all be false are None."""

    profile: Profile
    numbers: Floats | None = None  # NaN for a gap, and for a cell that is odd
    category: Category | None = None
    odd: Flags | None = None  # the cells that the plan cannot read
    doubtful: Flags | None = None  # those with two readings, such as 1,234 or 01/02/03


def read_cells(cells: pa.Array, column: ColumnPlan) -> Values:
    """The values that the plan asks for, and the profile that shows whether it was right to."""
    if column.missing:
        cells = _blanked(cells, column.missing)
    if column.reads in ("text", "forms") and column.counts_levels:
        return _read_text(cells, column)
    if column.plain and column.plain.whole and (values := _read_digits(cells)):
        return values
    shapes = Shapes(cells)
    profile = Profile(shapes.count())
    if column.counts_levels:
        counted = _read_text(cells, ColumnPlan("forms")).profile
        profile.levels, profile.words = counted.levels, counted.words
    if column.reads == "forms":
        return Values(profile)
    if column.reads == "number":
        numbers = shapes.numbers(column.notation)
    else:
        numbers = _read_dates(shapes, column, profile)
    odd = np.isnan(numbers)
    if (gaps := shapes.where(lambda form: form.kind == "gap")) is not None:
        odd &= ~gaps
    doubtful = shapes.where(lambda form: form.doubtful or form == EITHER_ORDER)
    return Values(profile, numbers, None, odd if odd.any() else None, doubtful)


def _blanked(cells: pa.Array, words: frozenset[str]) -> pa.Array:
    """With empty cells in place of these words, in any letter case."""
    import pyarrow.compute as pc

    keys = pc.utf8_lower(pc.utf8_trim_whitespace(cells))
    named = pc.is_in(keys, value_set=strings_of(sorted(words)))
    return pc.if_else(named, strings_of([""])[0], cells) if named.true_count else cells


def _read_digits(cells: pa.Array) -> Values | None:
    """A short cut for counts and the like, which come as text if any column has cells like 007."""
    offsets, data = bytes_of(cells)
    lengths = np.diff(offsets)
    if not len(cells) or lengths.min() == 0 or lengths.max() > _MAX_EXACT_DIGITS:
        return None
    padded = (data[offsets[:-1]] == ord("0")) & (lengths > 1)
    if data.min() < ord("0") or data.max() > ord("9") or padded.any():
        return None
    profile = Profile(Counter({Form("number", whole="digits"): len(cells)}))
    return Values(profile, floats_of([cells.cast(pa.int64())], len(cells))[0])


def _read_dates(shapes: Shapes, column: ColumnPlan, profile: Profile) -> Floats:
    """Also records how many cells would be real dates in each order of day, month and year."""
    days, order_matters = shapes.days(column.notation.order), EITHER_ORDER in profile.forms
    for order in ORDERS:
        read = shapes.days(order) if order_matters and order != column.notation.order else days
        profile.orders[order] = int(np.count_nonzero(~np.isnan(read)))
    return days


def _read_text(cells: pa.Array, column: ColumnPlan) -> Values:
    """Counts the column's levels, and makes a category of it if it is in use."""
    in_use = column.reads == "text"
    if not in_use and len(cells[: 2 * _MANY_SPELLINGS].unique()) > _MANY_SPELLINGS:
        return Values(_profile_of_text(cells, np.ones(len(cells), int)))  # free text: no levels
    spellings, codes = encoded(cells)
    counts = np.bincount(codes, minlength=len(spellings))
    profile = _profile_of_text(spellings, counts)
    if not in_use and len(spellings) > _MANY_SPELLINGS:
        return Values(profile)
    levels = _tidied(spellings.to_pylist())
    if len(levels) <= _MANY_SPELLINGS:
        profile.levels = counted_levels(levels, counts.tolist())
    if not in_use:
        return Values(profile)
    garbled = undecoded(spellings)
    category = _category(levels, codes, profile, column)
    return Values(profile, None, category, None if garbled is None else garbled[codes])


def counted_levels(levels: Iterable[str], counts: Iterable[int]) -> Counter[str] | None:
    """How often each level occurs, given the count of each mention; None if there are too many."""
    found: Counter[str] = Counter()
    for level, count in zip(levels, counts, strict=True):
        found[level] += count
    del found[""]
    return found if len(found) <= MAX_LEVELS else None


def undecoded(cells: pa.Array) -> Flags | None:
    """The cells with bytes that were not in the table's encoding; None if there are none."""
    if UNDECODED.encode() not in bytes_of(cells)[1].tobytes():
        return None
    return np.array([UNDECODED in cell for cell in cells.to_pylist()])


def _profile_of_text(cells: pa.Array, counts: Indices) -> Profile:
    """The forms and words of cells that occur `counts` times. Their levels are left as too many."""
    total = int(counts.sum())
    sure_words: set[str] | None = set()
    if len(cells) > _MANY_SPELLINGS:
        # Nearly every cell of free text has a shape of its own, so RE2 sifts out the sure words.
        import pyarrow.compute as pc

        unsure = pc.match_substring_regex(cells, _maybe_no_word())
        sure_words = words_among(cells, ~flags_of(unsure))
        cells, counts = cells.filter(unsure), counts[flags_of(unsure)]
    shapes = Shapes(cells)
    forms = shapes.count(counts)
    forms[WORD] += total - forms.total()
    profile = Profile(+forms)
    profile.levels = None
    profile.words = united(sure_words, words_among(cells, shapes.where(lambda form: form == WORD)))
    return profile


def words_among(cells: pa.Array, chosen: Flags | None) -> set[str] | None:
    """The different cells among those chosen, if they are few."""
    if chosen is None or not chosen.any():
        return set()
    found = cells.filter(arrow_of(chosen))
    if len(found[: 10 * FEW_WORDS].unique()) > FEW_WORDS:  # the first few mostly tell
        return None
    words = found.unique()
    return {cell.strip() for cell in words.to_pylist()} if len(words) <= FEW_WORDS else None


@cache
def _maybe_no_word() -> str:
    """A pattern that all gaps, numbers and dates match, and little else."""
    unit = r"(?:[\s\pZ]*[^0-9\s\pZ]+){0,2}[23]?"  # two words at most
    number = rf"[^\pL]*(?:{CURRENCY})?[^\pL]*(?:\pN(?:[.,]?e[^\pL]+)?{unit}|inf(?:inity)?)\W*"
    dates = [re.sub(r"\(\?P<\w+>", "(?:", pattern) for pattern in PATTERNS]
    words = [re.escape(word) for word in [*MARKERS, *TRUTHS, UNCALCULATED]]
    return rf"(?i)^[\s\pZ]*(?:{'|'.join([number, *dates, *words])})[\s\pZ]*$"


def _tidied(levels: list[str]) -> list[str]:
    """Each level without stray spaces. One look at all of them spares a million a call each."""
    joined = "|".join(levels)
    if tidy(joined) == joined and " |" not in joined and "| " not in joined:
        return levels
    return list(map(tidy, levels))


def _category(levels: list[str], codes: Indices, profile: Profile, column: ColumnPlan) -> Category:
    """With one name for all gaps, and one for the spellings of each level."""
    written = (tidy(form.text) for form in profile.forms if form.kind == "gap")
    gaps = {"", *(text for text in written if marker_key(text) in column.markers)}
    if column.merge_case:
        levels, gaps = list(map(folded, levels)), set(map(folded, gaps))
    distinct = set(levels)
    if len(distinct) == len(levels) and distinct.isdisjoint(gaps):
        return Category(levels, codes)
    spelled = Category([MISSING_LEVEL if level in gaps else level for level in levels], codes)
    levels = list(dict.fromkeys(spelled.levels))
    return Category(levels, spelled.recoded(levels))
