"""Each column's profile: first from the head of the table, and then from a scan of all of it."""

from collections import Counter
from collections.abc import Container

import numpy as np

from gdfit.common.names import tidy
from gdfit.reading.cells.arrays import strings_of
from gdfit.reading.cells.dates import are_compact, could_be_compact
from gdfit.reading.cells.forms import EITHER_ORDER, as_number, is_missing, marker_key
from gdfit.reading.cells.shapes import count_forms
from gdfit.reading.evidence import MAX_EXACT, Evidence, Profile
from gdfit.reading.judging.kinds import needs_levels
from gdfit.reading.judging.roles import may_be_id
from gdfit.reading.opening import Opened
from gdfit.reading.plan import ColumnPlan, Plan
from gdfit.reading.values import counted_levels, read_cells

_COMPACT_DIGITS = 8  # the fewest of a date such as 20140502


def head_profiles(
    table: Opened, missing: list[frozenset[str]], may_be_dates: Container[int]
) -> list[Profile]:
    """A quick look at the first rows, in plain Python: Arrow's kernels take 40 ms to import."""
    profiles = []
    for at, cells in enumerate(table.head):
        if missing[at]:
            cells = ["" if marker_key(cell) in missing[at] else cell for cell in cells]
        if form := table.types.forms.get(at):
            profile = Profile(Counter({form: len(cells)}))
        else:
            profile = Profile(count_forms(cells))
        if at in table.types.categories or needs_levels(profile, at in table.types.quoted):
            spellings = Counter(cells)
            profile.levels = counted_levels(map(tidy, spellings), spellings.values())
            profile.words = None
        if at in may_be_dates and EITHER_ORDER in profile.forms:
            profile.orders = read_cells(strings_of(cells), ColumnPlan("date")).profile.orders
        has_many_digits = cells and cells[0].isdecimal() and len(cells[0]) >= _COMPACT_DIGITS
        if profile.numbers and (has_many_digits or may_be_id(table, at)):
            _add_values(profile, cells)
        profiles.append(profile)
    return profiles


def _add_values(profile: Profile, cells: list[str]) -> None:
    """What tells identifiers and dates from other whole numbers."""
    found = (as_number(cell) for cell in cells if not is_missing(cell))
    values = np.array([value for value in found if value is not None])
    values = profile.smallest = np.sort(values[np.isfinite(values)])
    profile.is_long = bool((np.abs(values) > MAX_EXACT).any())
    if len(values) and could_be_compact(values[:1], values[-1:])[0] and are_compact(values):
        profile.orders["ymd"] = profile.filled


def scanned_profiles(plan: Plan, evidence: Evidence, earlier: list[Profile]) -> list[Profile]:
    """The profiles that a scan gave. Columns that it did not watch keep their earlier ones."""
    profiles = earlier.copy()
    for at in plan.columns:
        profiles[at] = Profile()
        # A column that is read as text cannot show this again.
        profiles[at].is_long = earlier[at].is_long
        if at in evidence.profiles:
            profiles[at].add(evidence.profiles[at])
    for (at, form), count in evidence.plain.items():
        if count:
            profiles[at].forms[form] += count
        # Arrow does not tell which of the known spellings the gaps had.
        for known in earlier[at].forms if at in evidence.gaps else ():
            if known.kind == "gap":
                profiles[at].forms[known] += 1
    return profiles
