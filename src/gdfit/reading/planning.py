"""From the columns' profiles to a plan, for a fit or for reading a table as a fitted one was."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Protocol

from gdfit.common.names import tidy
from gdfit.common.params import Column, Data, Reading
from gdfit.common.rows import Roles
from gdfit.reading.cells import Notation, is_missing, marker_key
from gdfit.reading.closing import footers
from gdfit.reading.columns import (
    IGNORED,
    UNLISTED,
    Choice,
    assign_roles,
    kinds_of,
    may_be_id,
    missing_words,
)
from gdfit.reading.dates import Order
from gdfit.reading.evidence import Evidence, Profile
from gdfit.reading.kinds import Kind, is_compact_dates, kind_of, needs_levels
from gdfit.reading.notations import (
    EITHER_ORDER,
    borrowed_mark,
    doubtful_marks,
    has_groups,
    number_notation,
    own_mark,
    plain_form,
    possible_orders,
)
from gdfit.reading.opening import Opened
from gdfit.reading.plan import ColumnPlan, Plan, as_number
from gdfit.reading.profiles import head_profiles, scanned_profiles


@dataclass(frozen=True)
class Findings:
    """All that is known of a table so far, and the plan that follows from it."""

    table: Opened
    options: Reading
    plan: Plan
    profiles: list[Profile]
    evidence: Evidence
    # Columns in use whose cells have two readings, with the values of `decimal` or `dates`.
    open_marks: list[int] = field(default_factory=list)
    open_orders: dict[int, list[Order]] = field(default_factory=dict)
    # The rest is for a fit alone.
    choice: Choice | None = None
    kinds: list[Kind] = field(default_factory=list)
    passed_over: int | None = None  # the last column, where it could not be the target

    def revised(self, planner: "Planner", evidence: Evidence) -> "Findings":
        """The findings after a scan with this plan."""
        profiles = scanned_profiles(self.plan, evidence, self.profiles)
        skipped = self.plan.footers | footers(evidence.endings, len(self.table.members))
        findings = planner.findings(profiles, evidence)
        return replace(findings, plan=replace(findings.plan, footers=skipped))


class Planner(Protocol):
    """Makes plans for one table and one purpose."""

    def findings(self, profiles: list[Profile], evidence: Evidence) -> Findings:
        """What follows from these profiles."""


def must_read_again(old: Findings, new: Findings) -> bool:
    """Whether the rows were read wrongly, or the scan left out something that has to be seen."""
    before, after = old.plan, new.plan
    if _essence(before) != _essence(after):
        return True
    for at, column in after.columns.items():
        was = before.columns.get(at)
        if was is None:
            return True
        # Arrow's own conversion hid whether some cell proves the mark of a column of 1.234s.
        hid_proof = was.plain and was.plain.doubtful and not column.plain
        lacks_values = column.may_be_id and column.reads == "number" and was.reads != "number"
        if hid_proof or lacks_values or (column.counts_levels and not was.counts_levels):
            return True
        if at in after.numbers.values() and (was.reads, was.notation) != (
            column.reads,
            column.notation,
        ):
            return True
        if (was.markers ^ column.markers) & new.profiles[at].markers:
            return True
    return False


def _essence(plan: Plan) -> object:
    roles = plan.roles
    return roles.target, roles.features, plan.numbers, plan.categories, plan.footers


def _assembled(
    roles: Roles,
    columns: dict[int, ColumnPlan],
    used: Sequence[str],
    profiles: list[Profile],
    **settings: Any,
) -> Plan:
    """Adds what Arrow needs to know: it takes one decimal mark, and one list of gaps."""
    position = {name: at for at, name in enumerate(roles.columns)}
    numbers = {name: position[name] for name in used if name not in roles.categories}
    categories = {name: position[name] for name in used if name in roles.categories}
    marked = [c.notation.decimal for c in columns.values() if c.plain and not c.plain.whole]
    decimal = next((mark for mark, _ in Counter(marked).most_common(1)), ".")
    gaps = {""}
    for at, column in columns.items():
        if column.plain and not column.plain.whole and column.notation.decimal != decimal:
            columns[at] = replace(column, plain=None)
        elif column.plain:
            gaps.update(form.text for form in profiles[at].forms if form.kind == "gap")
    ordered = {at: columns[at] for at in numbers.values()} | columns
    return Plan(
        roles, ordered, numbers, categories, gaps=tuple(sorted(gaps)), decimal=decimal, **settings
    )


class FitPlanner:
    """Plans for a fit, in which the table itself shows what its columns are."""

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
        table, data, choice = self._table, self._data, self._choice
        kinds = kinds_of(table, choice, profiles)
        roles, passed_over = assign_roles(table, choice, kinds, profiles)
        used = [*roles.numbers, *roles.categories]
        position = {name: at for at, name in enumerate(roles.columns)}
        in_use = {position[name]: name for name in used}
        dates = {position[name] for name in roles.dates}
        texts = {position[name] for name in roles.categories}

        numeric = [at for at, kind in enumerate(kinds) if kind == "number"]
        own = {at: own_mark(profiles[at], data.decimal) for at in numeric}
        proven = {mark for mark in own.values() if mark} | table.types.marks
        markers = frozenset().union(*(profiles[at].markers for at in numeric))
        borrowers = [at for at in in_use if at in own and not own[at] and not data.decimal]
        borrowers = [at for at in borrowers if doubtful_marks(profiles[at])]
        open_marks = [
            at for at in borrowers if not borrowed_mark(profiles[at], proven, table.separator)
        ]
        # A column that is not in use can still prove the decimal mark, or that NA is a gap.
        needs_witnesses = borrowers or any(profiles[at].markers for at in texts)

        columns, open_orders = {}, {}
        for at, profile in enumerate(profiles):
            is_passed = roles.left_out.get(roles.columns[at]) in (IGNORED, UNLISTED)
            is_settled = at in table.types.forms and kinds[at] in ("dates", "other")
            is_settled &= not is_compact_dates(profile)
            is_candidate = choice.target is None and at not in choice.ignored
            if at not in in_use and (
                is_settled or (is_passed and not needs_witnesses and not is_candidate)
            ):
                continue
            quoted = at in table.types.quoted
            column = ColumnPlan(
                "forms",
                missing=self._missing[at],
                counts_levels=at in table.types.categories or needs_levels(profile, quoted),
            )
            if at in texts:
                column = replace(
                    column,
                    reads="text",
                    markers=markers,
                    merge_case=data.case == "merge",
                    counts_levels=True,
                    limits_levels=at not in choice.wanted and at not in choice.keys,
                )
            elif at in dates:
                orders = possible_orders(profile, data.dates)
                column = replace(column, reads="date", notation=Notation(order=orders[0]))
                if len(orders) > 1:
                    open_orders[at] = orders
            elif at in in_use or kinds[at] == "number" or is_compact_dates(profile):
                borrowed = borrowed_mark(profile, proven, table.separator)
                decimal = own.get(at) or data.decimal or borrowed or "."
                notation = number_notation(profile, decimal, at == position[roles.target])
                plain = None if column.counts_levels else plain_form(profile, notation)
                if plain and plain.doubtful and open_marks:
                    plain = None
                column = replace(
                    column,
                    reads="number",
                    notation=notation,
                    plain=plain,
                    may_be_id=self._may_be_id[at],
                )
            columns[at] = column

        roles = _with_details(roles, table, columns, profiles)
        plan = _assembled(roles, columns, used, profiles, missing=data.missing, footer=data.footer)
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
        spelled = str.casefold if column.merge_case else str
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


class LikePlanner:
    """Plans for a table whose columns have the roles and formats of a fit. Every row is kept."""

    def __init__(self, table: Opened, reading: Reading, roles: Roles, used: Sequence[str]) -> None:
        self._table, self._reading, self._roles, self._used = table, reading, roles, used
        self._missing = [
            words | set(roles.formats.get(name, {}).get("missing", ()))
            for name, words in zip(
                roles.columns, missing_words(roles.columns, reading), strict=True
            )
        ]

    def first(self) -> Findings:
        """A guess, from the head of the table."""
        dated = {at for at, name in enumerate(self._roles.columns) if name in self._roles.dates}
        profiles = head_profiles(self._table, self._missing, dated)
        return self.findings(profiles, Evidence.none(self._table.width))

    def is_sure(self, findings: Findings) -> bool:
        """Whether the head has settled all, so that a later cell is either read right or odd."""
        columns, types = findings.plan.columns, self._table.types
        written = [at for at in findings.plan.numbers.values() if at not in types.forms]
        undated = any(
            columns[at].reads == "date" and not findings.profiles[at].filled for at in written
        )
        has_mark = self._reading.decimal or self._proven_marks(findings.profiles)
        return not (findings.open_marks or findings.open_orders or undated) and bool(
            has_mark or not written
        )

    def _proven_marks(self, profiles: list[Profile]) -> set[str]:
        """The decimal marks that the table's number columns prove."""
        numeric = (profile for profile in profiles if kind_of(profile, quoted=False) == "number")
        marks = {own_mark(profile, self._reading.decimal) for profile in numeric}
        return {mark for mark in marks if mark} | self._table.types.marks

    def findings(self, profiles: list[Profile], evidence: Evidence) -> Findings:
        table, reading, roles = self._table, self._reading, self._roles
        proven = self._proven_marks(profiles)
        position = {name: at for at, name in enumerate(roles.columns)}
        columns, open_marks, open_orders = {}, [], {}
        for name in self._used:
            at = position[name]
            profile, fitted, missing = profiles[at], roles.formats.get(name, {}), self._missing[at]
            if name in roles.categories:
                columns[at] = ColumnPlan(
                    "text",
                    missing=missing,
                    markers=frozenset(fitted.get("markers", ())),
                    merge_case=bool(fitted.get("merge_case")),
                    counts_levels=True,
                )
            elif name in roles.dates:
                orders = possible_orders(profile, reading.dates or fitted.get("order"))
                columns[at] = ColumnPlan("date", Notation(order=orders[0]), missing)
                if len(orders) > 1:
                    open_orders[at] = orders
            else:
                decimal = own_mark(profile, reading.decimal) or reading.decimal
                if not decimal and not proven and fitted.get("grouped"):
                    decimal = fitted["decimal"]
                decimal = decimal or borrowed_mark(profile, proven, table.separator)
                decimal = decimal or fitted.get("decimal")
                if decimal is None:
                    open_marks.append(at)
                unit, truths = fitted.get("unit", ""), bool(fitted.get("truths"))
                notation = Notation(decimal or ".", unit, unit_optional=True, truths=truths)
                plain = plain_form(profile, replace(notation, unit=""))
                if plain and plain.doubtful and not proven and table.separator == ";":
                    plain = None
                columns[at] = ColumnPlan("number", notation, missing, plain=plain)
        footer = reading.footer or 0
        plan = _assembled(roles, columns, self._used, profiles, missing="keep", footer=footer)
        return Findings(table, reading, plan, profiles, evidence, open_marks, open_orders)
