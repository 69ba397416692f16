"""Plans the reading of a table to fit, which must itself show what its columns are."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from gdfit.common.names import folded, tidy
from gdfit.common.params import Column, Data
from gdfit.common.rows import Roles
from gdfit.reading.cells.forms import DATE, OTHER, Notation, is_missing, marker_key
from gdfit.reading.evidence import Evidence, Profile
from gdfit.reading.judging.columns import (
    IGNORED,
    UNLISTED,
    Choice,
    assign_roles,
    kinds_of,
    may_be_id,
    missing_words,
)
from gdfit.reading.judging.kinds import Kind, is_compact_dates, needs_levels
from gdfit.reading.judging.notations import (
    EITHER_ORDER,
    borrowed_mark,
    doubtful_marks,
    has_groups,
    number_notation,
    own_mark,
    plain_form,
    possible_orders,
)
from gdfit.reading.judging.planning import Findings, assembled
from gdfit.reading.judging.profiles import head_profiles
from gdfit.reading.opening import Opened
from gdfit.reading.plan import ColumnPlan, as_number


@dataclass(frozen=True)
class _Habits:
    """What the table's number columns show of how it is written."""

    own_marks: dict[int, str | None]  # the decimal mark that each of them proves
    proven: set[str]
    markers: frozenset[str]  # such as NA


class FitPlanner:
    """Plans for a fit."""

    def __init__(
        self, table: Opened, data: Data, listed: Sequence[Column], keys: Sequence[Column]
    ) -> None:
        self._table, self._data = table, data
        self._choice = Choice.of(table, data, listed, keys)
        self._missing = missing_words(self._choice.names, data)
        self._may_be_id = [may_be_id(table, at) for at in range(table.width)]

    def first(self) -> Findings:
        """A guess, from the head of the table."""
        dated = {*self._choice.wanted, *self._choice.keys}
        profiles = head_profiles(self._table, self._missing, dated)
        return self.findings(profiles, Evidence.none(self._table.width))

    def findings(self, profiles: list[Profile], evidence: Evidence) -> Findings:
        """What follows from these profiles."""
        table, data, choice = self._table, self._data, self._choice
        kinds = kinds_of(table, choice, profiles)
        roles, passed_over = assign_roles(table, choice, kinds, profiles)
        position = {name: at for at, name in enumerate(roles.columns)}
        used = [*roles.numbers, *roles.categories]
        texts = {position[name] for name in roles.categories}
        dates = {position[name] for name in roles.dates}
        numbers = {position[name] for name in roles.numbers} - dates
        target = position[roles.target]

        habits = self._habits(kinds, profiles)
        unproven = [at for at in sorted(numbers) if not habits.own_marks.get(at)]
        borrowers = [at for at in unproven if doubtful_marks(profiles[at]) and not data.decimal]
        open_marks = [at for at in borrowers if not self._decimal(at, profiles[at], habits)]
        orders = {at: possible_orders(profiles[at], data.dates) for at in sorted(dates)}
        # A column that is not in use can still prove the decimal mark, or that NA is a gap.
        needs_witnesses = bool(borrowers) or any(profiles[at].markers for at in texts)

        columns = {}
        for at, profile in enumerate(profiles):
            is_number = kinds[at] == "number" or is_compact_dates(profile)
            if at in texts:
                columns[at] = self._as_text(at, habits)
            elif at in dates:
                notation = Notation(order=orders[at][0])
                columns[at] = self._watched(at, profile, reads="date", notation=notation)
            elif at not in numbers and not self._matters(at, roles, target, needs_witnesses):
                continue
            elif at in numbers or is_number:
                truths = at in (target, choice.weight)
                columns[at] = self._as_number(at, profile, habits, truths, bool(open_marks))
            else:
                columns[at] = self._watched(at, profile, reads="forms")

        roles = _with_details(roles, table, columns, profiles)
        plan = assembled(roles, columns, used, profiles, missing=data.missing, footer=data.footer)
        open_orders = {at: found for at, found in orders.items() if len(found) > 1}
        return Findings(
            table,
            data,
            plan,
            profiles,
            evidence,
            open_marks,
            open_orders,
            choice,
            kinds,
            passed_over,
        )

    def _habits(self, kinds: list[Kind], profiles: list[Profile]) -> _Habits:
        numeric = [at for at, kind in enumerate(kinds) if kind == "number"]
        own = {at: own_mark(profiles[at], self._data.decimal) for at in numeric}
        proven = {mark for mark in own.values() if mark} | self._table.types.marks
        return _Habits(own, proven, frozenset().union(*(profiles[at].markers for at in numeric)))

    def _decimal(self, at: int, profile: Profile, habits: _Habits) -> str | None:
        known = habits.own_marks.get(at) or self._data.decimal
        return known or borrowed_mark(profile, habits.proven, self._table.separator)

    def _matters(self, at: int, roles: Roles, target: int, needs_witnesses: bool) -> bool:
        """Whether a column that is not in use could still change the plan."""
        if self._table.types.forms.get(at) in (DATE, OTHER):
            return False
        reason = roles.left_out.get(roles.columns[at])
        may_be_target = self._choice.target is None and at > target and reason != IGNORED
        return needs_witnesses or may_be_target or reason not in (IGNORED, UNLISTED)

    def _watched(self, at: int, profile: Profile, **how: Any) -> ColumnPlan:
        types = self._table.types
        counts_levels = at in types.categories or needs_levels(profile, at in types.quoted)
        return ColumnPlan(missing=self._missing[at], counts_levels=counts_levels, **how)

    def _as_text(self, at: int, habits: _Habits) -> ColumnPlan:
        return ColumnPlan(
            "text",
            missing=self._missing[at],
            markers=habits.markers,
            merge_case=self._data.case == "merge",
            counts_levels=True,
            limits_levels=at not in self._choice.wanted and at not in self._choice.keys,
        )

    def _as_number(
        self, at: int, profile: Profile, habits: _Habits, truths: bool, seeks_proof: bool
    ) -> ColumnPlan:
        notation = number_notation(profile, self._decimal(at, profile, habits) or ".", truths)
        plain = plain_form(profile, notation)
        if plain and plain.doubtful and seeks_proof:
            plain = None  # Arrow would not tell of a cell that proves the mark
        column = self._watched(
            at,
            profile,
            reads="number",
            notation=notation,
            plain=plain,
            may_be_id=self._may_be_id[at],
        )
        return replace(column, plain=None) if column.counts_levels else column


def _with_details(
    roles: Roles, table: Opened, columns: dict[int, ColumnPlan], profiles: list[Profile]
) -> Roles:
    """Adds the order of levels, and all that it takes to read another table in the same way."""
    orders, never_reference, formats = {}, {}, {}
    used = {*roles.numbers, *roles.categories}
    for at, column in columns.items():
        name, profile = roles.columns[at], profiles[at]
        if name not in used:
            continue
        if written := _format(column, profile):
            formats[name] = written
        if column.reads != "text":
            continue
        spelled = folded if column.merge_case else str
        if order := table.types.categories.get(at) or _numeric_order(profile):
            orders[name] = list(dict.fromkeys(map(spelled, order)))
        # "None" is a fine level to compare the others with.
        unsure = profile.markers - column.markers - {"none"}
        found = {spelled(tidy(f.text)) for f in profile.forms if marker_key(f.text) in unsure}
        if found:
            never_reference[name] = sorted(found)
    return replace(roles, orders=orders, never_reference=never_reference, formats=formats)


def _numeric_order(profile: Profile) -> list[str]:
    """So that level 10 follows level 9."""
    levels = [level for level in profile.levels or () if not is_missing(level)]
    values = [value for value in map(as_number, levels) if value is not None]
    if len(values) < len(levels):
        return []
    order = [level for _, level in sorted(zip(values, levels, strict=True))]
    return order if order != sorted(order) else []


def _format(column: ColumnPlan, profile: Profile) -> dict[str, Any]:
    """How a column was written, as plain data and without the defaults."""
    notation = column.notation
    is_number = column.reads == "number"
    grouped = is_number and has_groups(profile, notation.decimal)
    written = {
        "decimal": notation.decimal if grouped or notation.decimal == "," else None,
        "grouped": grouped,
        "unit": notation.unit,
        "truths": notation.truths,
        "order": notation.order if column.reads == "date" and EITHER_ORDER in profile.forms else "",
        "missing": sorted(column.missing),
        "markers": sorted(column.markers),
        "merge_case": column.merge_case,
    }
    return {key: value for key, value in written.items() if value}
