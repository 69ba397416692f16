"""Plans the reading of a table as a fitted one was read. Every row is kept."""

from collections.abc import Sequence

from gdfit.common.params import Reading
from gdfit.common.rows import Roles
from gdfit.reading.cells.forms import DECIMAL_MARKS, Notation
from gdfit.reading.evidence import Evidence, Profile
from gdfit.reading.judging.kinds import kind_of
from gdfit.reading.judging.notations import borrowed_mark, own_mark, plain_form
from gdfit.reading.judging.planning import Findings, Planner, assembled
from gdfit.reading.opening import Opened
from gdfit.reading.plan import ColumnPlan


class LikePlanner(Planner):
    """Takes each column's role and format from a fit. Only marks and orders are left to judge."""

    def __init__(self, table: Opened, reading: Reading, roles: Roles, used: Sequence[str]) -> None:
        position = {name: at for at, name in enumerate(roles.columns)}
        dates = [position[name] for name in used if name in roles.dates]
        super().__init__(table, reading, roles.columns, dates)
        self._roles, self._used = roles, {name: position[name] for name in used}
        for name, at in self._used.items():
            self._missing[at] |= set(roles.formats.get(name, {}).get("missing", ()))

    def is_sure(self, findings: Findings) -> bool:
        """Whether the head has settled all, so that a later cell is either read right or odd."""
        plan, profiles = findings.plan, findings.profiles
        as_text = [at for at in plan.numbers.values() if at not in self._table.types.forms]
        if any(column.undecided for column in plan.columns.values()):
            return False
        if any(plan.columns[at].reads == "date" and not profiles[at].filled for at in as_text):
            return False
        return not as_text or bool(self._options.decimal or self._marks_in(profiles))

    def _findings(self, profiles: list[Profile], evidence: Evidence) -> Findings:
        options, roles, proven = self._options, self._roles, self._marks_in(profiles)
        columns = {}
        for name, at in self._used.items():
            fitted = roles.formats.get(name, {})
            if name in roles.categories:
                columns[at] = ColumnPlan(
                    "text",
                    missing=self._missing[at],
                    markers=frozenset(fitted.get("markers", ())),
                    merge_case=bool(fitted.get("merge_case")),
                    counts_levels=True,
                )
            elif name in roles.dates:
                columns[at] = self._as_dates(at, profiles[at], options.dates or fitted.get("order"))
            else:
                columns[at] = self._as_numbers(name, profiles[at], proven)
        plan = assembled(roles, list(self._used), columns, profiles, "keep", options.footer or 0)
        return Findings(self._table, options, plan, profiles, evidence)

    def _marks_in(self, profiles: list[Profile]) -> set[str]:
        return self._proven_marks([p for p in profiles if kind_of(p, quoted=False) == "number"])

    def _as_numbers(self, name: str, profile: Profile, proven: set[str]) -> ColumnPlan:
        """A mark that this table proves comes first: another program may have written it."""
        fitted, missing = self._roles.formats.get(name, {}), self._missing[self._used[name]]
        decimal = own_mark(profile, self._options.decimal) or self._options.decimal
        if not decimal and not (fitted.get("grouped") and proven <= {fitted.get("decimal")}):
            decimal = borrowed_mark(profile, proven, self._table.separator)
        decimal = decimal or fitted.get("decimal")
        unit, truths = fitted.get("unit", ""), bool(fitted.get("truths"))
        notation = Notation(decimal or ".", unit, unit_optional=True, truths=truths)
        if decimal is None:
            return ColumnPlan("number", notation, missing, undecided=DECIMAL_MARKS)
        plain = plain_form(profile, notation._replace(unit=""))
        return ColumnPlan("number", notation, missing, plain=plain)
