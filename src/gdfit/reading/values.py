"""Turns one column's text into numbers, dates or levels, and records what its cells looked like."""

import re
from collections import Counter
from dataclasses import dataclass, field
from functools import cache

import numpy as np
import pyarrow as pa

from gdfit.common.names import folded, tidy
from gdfit.common.rows import MAX_LEVELS, MISSING_LEVEL, Category, Flags, Floats, Indices
from gdfit.reading.cells.arrays import arrow_of, bytes_of, flags_of, floats_of, strings_of
from gdfit.reading.cells.dates import ORDERS, PATTERNS
from gdfit.reading.cells.forms import (
    CURRENCY,
    MARKERS,
    TRUTHS,
    UNCALCULATED,
    WORD,
    Form,
    marker_key,
)
from gdfit.reading.cells.shapes import Shapes
from gdfit.reading.evidence import FEW_WORDS, Profile, few
from gdfit.reading.plan import ColumnPlan

UNDECODED = "\N{REPLACEMENT CHARACTER}"
# More spellings than this are more than MAX_LEVELS levels, however they differ in their spaces.
_MANY_SPELLINGS = 4 * MAX_LEVELS
_MAX_EXACT_DIGITS = 15


@dataclass
class Values:
    """A column of one block, read."""

    profile: Profile = field(default_factory=Profile)
    numbers: Floats | None = None  # NaN for a gap, and for a cell that is odd
    category: Category | None = None
    odd: Flags | None = None  # cells that the plan cannot read, if there are any
    doubtful: int | None = None  # the first row with a cell such as 1,234 or 01/02/03


def read_cells(cells: pa.Array, column: ColumnPlan) -> Values:
    """The values that the plan asks for, and the profile that shows whether it was right to."""
    if column.missing:
        cells = _blanked(cells, column.missing)
    if column.reads in ("text", "forms") and column.counts_levels:
        return _read_text(cells, column)
    if column.plain and column.plain.whole and (values := _read_digits(cells)):
        return values
    shapes = Shapes(cells)
    values = Values(Profile(shapes.count()))
    if column.counts_levels:
        counted = _read_text(cells, ColumnPlan("forms")).profile
        values.profile.levels, values.profile.words = counted.levels, counted.words
    if column.reads == "forms":
        return values
    if column.reads == "number":
        values.numbers = shapes.numbers(column.notation)
    else:
        values.numbers = _read_dates(shapes, column, values.profile)
    odd = np.isnan(values.numbers) & ~shapes.where(lambda form: form.kind == "gap")
    doubtful = shapes.where(lambda form: form.doubtful or form == Form("date", "either"))
    values.odd = odd if odd.any() else None
    values.doubtful = int(doubtful.argmax()) if doubtful.any() else None
    return values


def _blanked(cells: pa.Array, words: frozenset[str]) -> pa.Array:
    import pyarrow.compute as pc

    keys = pc.utf8_lower(pc.utf8_trim_whitespace(cells))
    named = pc.is_in(keys, value_set=strings_of(sorted(words)))
    return pc.if_else(named, strings_of([""])[0], cells) if named.true_count else cells


def _read_digits(cells: pa.Array) -> Values | None:
    """A short cut for counts and the like, in a block where Arrow was not trusted with them."""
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
    days = shapes.days(column.notation.order)
    either = Form("date", "either") in profile.forms
    for order in ORDERS:
        read = shapes.days(order) if either and order != column.notation.order else days
        profile.orders[order] = int(np.count_nonzero(~np.isnan(read)))
    return days


def _read_text(cells: pa.Array, column: ColumnPlan) -> Values:
    if column.reads == "forms" and len(cells[: 2 * _MANY_SPELLINGS].unique()) > _MANY_SPELLINGS:
        return Values(_profile_of_text(cells, None))  # free text is not worth sorting into levels
    coded = cells.dictionary_encode()
    codes = np.asarray(np.from_dlpack(coded.indices), np.int32)
    counts = np.bincount(codes, minlength=len(coded.dictionary))
    values = Values(_profile_of_text(coded.dictionary, counts))
    if column.reads == "forms" and len(counts) > _MANY_SPELLINGS:
        return values
    levels = _tidied(coded.dictionary.to_pylist())
    if len(levels) <= _MANY_SPELLINGS:
        found: Counter[str] = Counter()
        for level, count in zip(levels, counts.tolist(), strict=True):
            found[level] += count
        del found[""]
        values.profile.levels = found if len(found) <= MAX_LEVELS else None
    if column.reads == "text":
        values.category = _category(levels, codes, values.profile, column)
        if UNDECODED.encode() in bytes_of(coded.dictionary)[1].tobytes():
            values.odd = np.array([UNDECODED in level for level in levels])[codes]
    return values


def _profile_of_text(cells: pa.Array, counts: Indices | None) -> Profile:
    """The forms and words of cells that occur `counts` times. The levels are left open."""
    total = len(cells) if counts is None else int(counts.sum())
    words: set[str] | None = set()
    if len(cells) > _MANY_SPELLINGS:
        # Nearly every cell of free text has a shape of its own, so RE2 sifts out the sure words.
        import pyarrow.compute as pc

        passed = pc.match_substring_regex(cells, _maybe_no_word())
        words = words_among(cells, ~flags_of(passed))
        cells, counts = cells.filter(passed), None if counts is None else counts[flags_of(passed)]
    shapes = Shapes(cells)
    forms = shapes.count(counts)
    forms[WORD] += total - forms.total()
    others = words_among(cells, shapes.where(lambda form: form == WORD))
    return Profile(+forms, None, None if words is None or others is None else few(words | others))


def words_among(cells: pa.Array, chosen: Flags) -> set[str] | None:
    """The different cells among those chosen, if they are few."""
    if not chosen.any():
        return set()
    found = cells.filter(arrow_of(chosen))
    if (
        len(found[: 10 * FEW_WORDS].unique()) > FEW_WORDS
        or len(found := found.unique()) > FEW_WORDS
    ):
        return None
    return {cell.strip() for cell in found.to_pylist()}


@cache
def _maybe_no_word() -> str:
    """A pattern that all gaps, numbers and dates match, and little else."""
    number = rf"[^\pL]*(?:{CURRENCY})?[^\pL]*(?:\pN(?:e[^\pL]+)?\PN*[23]?|inf(?:inity)?)\W*"
    dates = [re.sub(r"\(\?P<\w+>", "(?:", pattern) for pattern in PATTERNS]
    words = [re.escape(word) for word in [*MARKERS, *TRUTHS, UNCALCULATED]]
    return rf"(?i)^[\s\pZ]*(?:{'|'.join([number, *dates, *words])})[\s\pZ]*$"


def _tidied(levels: list[str]) -> list[str]:
    # One look at all the levels spares a million of them a call each.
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
