"""What is known of a table, and when that calls for reading it again."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Protocol

from gdfit.common.params import Reading
from gdfit.common.rows import Roles
from gdfit.reading.cells.dates import Order
from gdfit.reading.evidence import Evidence, Profile
from gdfit.reading.judging.closing import footers
from gdfit.reading.judging.columns import (
    Choice,
)
from gdfit.reading.judging.kinds import Kind
from gdfit.reading.judging.profiles import scanned_profiles
from gdfit.reading.opening import Opened
from gdfit.reading.plan import ColumnPlan, Plan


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
    numbers = set(after.numbers.values())
    for at, column in after.columns.items():
        was = before.columns.get(at)
        if was is None or _saw_too_little(was, column):
            return True
        if at in numbers and (was.reads != column.reads or was.notation != column.notation):
            return True
        if (was.markers ^ column.markers) & new.profiles[at].markers:
            return True
    return False


def _saw_too_little(was: ColumnPlan, column: ColumnPlan) -> bool:
    # Arrow's own conversion hides whether some cell proves the mark in a column of 1.234s.
    hid_proof = was.plain is not None and bool(was.plain.doubtful) and column.plain is None
    lacks_values = column.may_be_id and was.reads != "number"
    return hid_proof or lacks_values or (column.counts_levels and not was.counts_levels)


def _essence(plan: Plan) -> object:
    roles = plan.roles
    return roles.target, roles.features, plan.numbers, plan.categories, plan.footers


def assembled(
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
