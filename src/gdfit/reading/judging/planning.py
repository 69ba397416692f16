"""What is known of a table, how a plan follows from it, and when that calls for another read."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Collection, Sequence
from typing import Literal, NamedTuple

from gdfit.common.params import Reading
from gdfit.common.rows import Roles
from gdfit.reading.cells.dates import Order
from gdfit.reading.cells.forms import Notation
from gdfit.reading.evidence import Evidence, Profile, Sighting
from gdfit.reading.judging.choice import Choice, missing_words
from gdfit.reading.judging.closing import footers
from gdfit.reading.judging.kinds import Kind
from gdfit.reading.judging.notations import own_mark, possible_orders
from gdfit.reading.judging.profiles import head_profiles, scanned_profiles
from gdfit.reading.opening import Opened
from gdfit.reading.plan import ColumnPlan, Plan


class Findings(NamedTuple):
    """All that is known of a table so far, and the plan that follows from it."""

    table: Opened
    options: Reading
    plan: Plan
    profiles: list[Profile]
    evidence: Evidence
    # The rest is for a fit alone. A table to predict has no choice of columns.
    choice: Choice | None = None
    kinds: Sequence[Kind] = ()
    passed_over: int | None = None  # the last column, where it could not be the target

    def name(self, at: int) -> str:
        """Of a column."""
        return self.plan.roles.columns[at]

    def place(self, at: int, sighting: Sighting) -> str:
        """Such as "file.csv, line 13, column 'area'"."""
        shard, piece, row = sighting.spot
        return f"{self.table.shards[shard].place(piece, row, self.plan)}, column {self.name(at)!r}"


class Planner(ABC):
    """Plans the reading of one table: first from its head, and then from each scan."""

    def __init__(
        self, table: Opened, options: Reading, names: list[str], may_be_dates: Collection[int]
    ) -> None:
        self._table, self._options, self._may_be_dates = table, options, may_be_dates
        self._missing = missing_words(names, options)

    def guess(self) -> Findings:
        """What follows from the head of the table."""
        profiles = head_profiles(self._table, self._missing, self._may_be_dates)
        return self._findings(profiles, Evidence(self._table.width))

    def revised(self, earlier: Findings, evidence: Evidence) -> Findings:
        """What follows from a scan with an earlier plan."""
        profiles = scanned_profiles(earlier.plan, evidence, earlier.profiles)
        findings = self._findings(profiles, evidence)
        found = earlier.plan.footers | footers(evidence.endings, len(self._table.shards))
        return findings._replace(plan=findings.plan._replace(footers=found))

    @abstractmethod
    def _findings(self, profiles: list[Profile], evidence: Evidence) -> Findings:
        """What follows from a profile of each column."""

    def _proven_marks(self, of_numbers: Collection[Profile]) -> set[str]:
        """The decimal marks that the table's number columns, or its format, prove."""
        marks = {own_mark(profile, self._options.decimal) for profile in of_numbers}
        return {mark for mark in marks if mark} | self._table.types.decimal_marks

    def _as_dates(self, at: int, profile: Profile, given: Order | None) -> ColumnPlan:
        orders = possible_orders(profile, given)
        undecided = tuple(orders) if len(orders) > 1 else ()
        return ColumnPlan("date", Notation(order=orders[0]), self._missing[at], undecided=undecided)


def assembled(
    roles: Roles,
    used: Sequence[str],
    columns: dict[int, ColumnPlan],
    profiles: list[Profile],
    missing: Literal["error", "drop", "fill", "keep"],
    footer: int | None,
) -> Plan:
    """The plan for these columns. Arrow takes one decimal mark, and one list of gaps, for all."""
    position = {name: at for at, name in enumerate(roles.columns)}
    numbers = {name: position[name] for name in used if name not in roles.categories}
    categories = {name: position[name] for name in used if name in roles.categories}
    marked = [c.notation.decimal for c in columns.values() if c.plain and not c.plain.whole]
    decimal = next((mark for mark, _ in Counter(marked).most_common(1)), ".")
    gaps = {""}
    for at, column in columns.items():
        if column.plain and not column.plain.whole and column.notation.decimal != decimal:
            columns[at] = column._replace(plain=None)
        elif column.plain:
            gaps.update(form.text for form in profiles[at].forms if form.kind == "gap")
    in_order = {at: columns[at] for at in numbers.values()} | columns
    spellings = tuple(sorted(gaps))
    return Plan(roles, in_order, numbers, categories, missing, spellings, decimal, footer, {})


def must_read_again(old: Findings, new: Findings) -> bool:
    """Whether the rows were read wrongly, or the scan left out something that has to be seen."""
    before, after = old.plan, new.plan
    if _rows_and_columns(before) != _rows_and_columns(after):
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


def _rows_and_columns(plan: Plan) -> object:
    """What decides which rows and columns a block has."""
    roles = plan.roles
    return roles.target, roles.features, plan.numbers, plan.categories, plan.footers


def _saw_too_little(was: ColumnPlan, column: ColumnPlan) -> bool:
    # Arrow's own conversion hides whether some cell proves the mark in a column of 1.234s.
    hid_proof = was.plain is not None and bool(was.plain.doubtful) and column.plain is None
    lacks_values = column.may_be_id and was.reads != "number"
    return hid_proof or lacks_values or (column.counts_levels and not was.counts_levels)
