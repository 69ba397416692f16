"""Plans the reading of a table to fit, which must itself show what its columns are."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from gdfit.common.names import folded, tidy
from gdfit.common.params import Column, Data
from gdfit.common.rows import Roles
from gdfit.reading.cells.forms import (
    DATE,
    DECIMAL_MARKS,
    EITHER_ORDER,
    OTHER,
    as_number,
    is_missing,
    marker_key,
)
from gdfit.reading.evidence import Evidence, Profile
from gdfit.reading.judging.choice import choice_of
from gdfit.reading.judging.kinds import Kind, is_compact_dates, needs_levels
from gdfit.reading.judging.notations import (
    borrowed_mark,
    doubtful_marks,
    has_groups,
    number_notation,
    own_mark,
    plain_form,
)
from gdfit.reading.judging.planning import Findings, Planner, assembled
from gdfit.reading.judging.roles import IGNORED, UNLISTED, assign_roles, kinds_of, may_be_id
from gdfit.reading.opening import Opened
from gdfit.reading.plan import ColumnPlan


class FitPlanner(Planner):
    """Judges each column's kind, then its role, and then how to read it."""

    def __init__(
        self, table: Opened, data: Data, listed: Sequence[Column], keys: Sequence[Column]
    ) -> None:
        self._data, self._choice = data, choice_of(table, data, listed, keys)
        self._named = {*self._choice.wanted, *self._choice.keys}  # read whatever they hold
        super().__init__(table, data, self._choice.names, self._named)
        self._may_be_id = [may_be_id(table, at) for at in range(table.width)]

    def _findings(self, profiles: list[Profile], evidence: Evidence) -> Findings:
        table, data, choice = self._table, self._data, self._choice
        kinds = kinds_of(table, choice, profiles)
        roles, passed_over = assign_roles(table, choice, kinds, profiles)
        columns = self._columns(roles, kinds, profiles)
        roles = _with_details(roles, table, columns, profiles)
        used = [*roles.numbers, *roles.categories]
        plan = assembled(roles, used, columns, profiles, data.missing, data.footer)
        return Findings(table, data, plan, profiles, evidence, choice, kinds, passed_over)

    def _columns(
        self, roles: Roles, kinds: list[Kind], profiles: list[Profile]
    ) -> dict[int, ColumnPlan]:
        """How to read the columns in use, and those others that could still change the plan."""
        position = {name: at for at, name in enumerate(roles.columns)}
        texts = {position[name] for name in roles.categories}
        dates = {position[name] for name in roles.dates}
        numbers = {position[name] for name in roles.numbers} - dates
        target = position[roles.target]

        # What the number columns show of the table's habits holds for the other columns too.
        of_numbers = {at: profiles[at] for at, kind in enumerate(kinds) if kind == "number"}
        markers = frozenset().union(*(profile.markers for profile in of_numbers.values()))
        proven, given = self._proven_marks(of_numbers.values()), self._data.decimal
        marks = {at: own_mark(profile, given) for at, profile in of_numbers.items()}

        def decimal(at: int) -> str | None:
            known = marks.get(at) or given
            return known or borrowed_mark(profiles[at], proven, self._table.separator)

        # A column that is not in use can still prove a mark that one in use needs, or that NA is
        # a gap. Then all of them are watched.
        borrowers = [
            at for at in numbers if not (marks.get(at) or given) and doubtful_marks(profiles[at])
        ]
        watches_all = bool(borrowers) or any(profiles[at].markers for at in texts)
        undecided = {at for at in borrowers if not decimal(at)}

        columns = {}
        for at, profile in enumerate(profiles):
            if at in texts:
                columns[at] = self._as_text(at, markers)
            elif at in dates:
                column = self._as_dates(at, profile, self._data.dates)
                columns[at] = column._replace(counts_levels=self._needs_levels(at, profile))
            elif at not in numbers and not self._matters(at, roles, target, watches_all):
                continue
            elif at in numbers or kinds[at] == "number" or is_compact_dates(profile):
                truths = at in (target, self._choice.weight)
                columns[at] = self._as_numbers(at, profile, decimal(at) or ".", truths, undecided)
            else:
                counts = self._needs_levels(at, profile)
                columns[at] = ColumnPlan("forms", missing=self._missing[at], counts_levels=counts)
        return columns

    def _matters(self, at: int, roles: Roles, target: int, watches_all: bool) -> bool:
        """Whether a column that is not in use could still change the plan."""
        if self._table.types.forms.get(at) in (DATE, OTHER):
            return False
        reason = roles.left_out.get(roles.columns[at])
        may_be_target = self._choice.target is None and at > target and reason != IGNORED
        return watches_all or may_be_target or reason not in (IGNORED, UNLISTED)

    def _needs_levels(self, at: int, profile: Profile) -> bool:
        types = self._table.types
        return at in types.categories or needs_levels(profile, at in types.quoted)

    def _as_text(self, at: int, markers: frozenset[str]) -> ColumnPlan:
        return ColumnPlan(
            "text",
            missing=self._missing[at],
            markers=markers,
            merge_case=self._data.case == "merge",
            counts_levels=True,
            limits_levels=at not in self._named,
        )

    def _as_numbers(
        self, at: int, profile: Profile, decimal: str, truths: bool, undecided: set[int]
    ) -> ColumnPlan:
        """`undecided` are the columns in use whose decimal mark is still open."""
        notation = number_notation(profile, decimal, truths)
        counts_levels = self._needs_levels(at, profile)
        plain = None if counts_levels else plain_form(profile, notation)
        if plain and plain.doubtful and undecided:
            plain = None  # Arrow would not tell of a cell that proves the mark
        return ColumnPlan(
            "number",
            notation,
            self._missing[at],
            plain=plain,
            counts_levels=counts_levels,
            may_be_id=self._may_be_id[at],
            undecided=DECIMAL_MARKS if at in undecided else (),
        )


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
