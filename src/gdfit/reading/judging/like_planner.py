"""Plans the reading of a table as a fitted one was read. Every row is kept."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from gdfit.common.params import Reading
from gdfit.common.rows import Roles
from gdfit.reading.cells.forms import Notation
from gdfit.reading.evidence import Evidence, Profile
from gdfit.reading.judging.columns import (
    missing_words,
)
from gdfit.reading.judging.kinds import kind_of
from gdfit.reading.judging.notations import (
    borrowed_mark,
    own_mark,
    plain_form,
    possible_orders,
)
from gdfit.reading.judging.planning import Findings, assembled
from gdfit.reading.judging.profiles import head_profiles
from gdfit.reading.opening import Opened
from gdfit.reading.plan import ColumnPlan


class LikePlanner:
    """Plans for a table whose columns have the roles and formats of a fit."""

    def __init__(self, table: Opened, reading: Reading, roles: Roles, used: Sequence[str]) -> None:
        self._table, self._reading, self._roles = table, reading, roles
        position = {name: at for at, name in enumerate(roles.columns)}
        self._used = {name: position[name] for name in used}
        self._missing = missing_words(roles.columns, reading)
        for name, at in self._used.items():
            self._missing[at] |= set(roles.formats.get(name, {}).get("missing", ()))

    def first(self) -> Findings:
        """A guess, from the head of the table."""
        dated = {at for name, at in self._used.items() if name in self._roles.dates}
        profiles = head_profiles(self._table, self._missing, dated)
        return self.findings(profiles, Evidence.none(self._table.width))

    def is_sure(self, findings: Findings) -> bool:
        """Whether the head has settled all, so that a later cell is either read right or odd."""
        plan, profiles = findings.plan, findings.profiles
        written = [at for at in plan.numbers.values() if at not in self._table.types.forms]
        if findings.open_marks or findings.open_orders:
            return False
        if any(plan.columns[at].reads == "date" and not profiles[at].filled for at in written):
            return False
        return not written or bool(self._reading.decimal or self._proven_marks(profiles))

    def findings(self, profiles: list[Profile], evidence: Evidence) -> Findings:
        """What follows from these profiles."""
        reading, roles = self._reading, self._roles
        proven = self._proven_marks(profiles)
        columns, open_marks, open_orders = {}, [], {}
        for name, at in self._used.items():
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
                decimal = self._decimal(profile, proven, fitted)
                unit, truths = fitted.get("unit", ""), bool(fitted.get("truths"))
                notation = Notation(decimal or ".", unit, unit_optional=True, truths=truths)
                plain = plain_form(profile, replace(notation, unit="")) if decimal else None
                columns[at] = ColumnPlan("number", notation, missing, plain=plain)
                if decimal is None:
                    open_marks.append(at)
        used, footer = list(self._used), reading.footer or 0
        plan = assembled(roles, columns, used, profiles, missing="keep", footer=footer)
        return Findings(self._table, reading, plan, profiles, evidence, open_marks, open_orders)

    def _proven_marks(self, profiles: list[Profile]) -> set[str]:
        numeric = (profile for profile in profiles if kind_of(profile, quoted=False) == "number")
        marks = {own_mark(profile, self._reading.decimal) for profile in numeric}
        return {mark for mark in marks if mark} | self._table.types.marks

    def _decimal(self, profile: Profile, proven: set[str], fitted: dict[str, Any]) -> str | None:
        """What this table proves comes first, since another program may have written it."""
        if known := own_mark(profile, self._reading.decimal) or self._reading.decimal:
            return known
        as_fitted: str | None = fitted.get("decimal")
        if fitted.get("grouped") and proven <= {as_fitted}:
            return as_fitted
        return borrowed_mark(profile, proven, self._table.separator) or as_fitted
