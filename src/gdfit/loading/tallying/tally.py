"""The sums that stand for a table: one map (rows to a tally) and one merge (two tallies to one)."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np

from gdfit.common.errors import GdfitError
from gdfit.common.rows import MAX_LEVELS, MISSING_LEVEL, Floats, Indices, Roles, Rows
from gdfit.loading.coding import check_terms
from gdfit.loading.specification import Specification
from gdfit.loading.tallying.products import Products
from gdfit.model.design import Design
from gdfit.model.families import Families
from gdfit.model.folds import Levels, LevelSums
from gdfit.model.monomials import monomials_for
from gdfit.model.terms import Atom, Centring, Term
from gdfit.model.variables import (
    Variable,
    category_of,
    columns_of,
    is_category,
    name_of,
    numbers_of,
)

Layout = tuple[Families, Floats | None]  # some monomials, and the origin of their sums


class TooManyLevelsError(GdfitError):
    """A category has more levels than can each have a term."""

    variable: Variable


@dataclass(frozen=True)
class Plan:
    """What all blocks must agree on."""

    roles: Roles
    specification: Specification
    centrings: dict[Variable, Centring]
    has_gaps: bool  # whether rows may come with gaps, to be filled
    groups: int
    # Sums by level are taken about these values, which lie near the means of the numbers that
    # are not centred. With None, each level is spread into a column: slower, but never inexact.
    origins: dict[Variable, float] | None = None
    _latest: dict[object, Layout] = field(default_factory=dict, init=False, compare=False)

    def monomials(self, levels: Levels) -> Design:
        """The columns to sum for rows that have these levels and gaps."""
        return self.layout(levels)[0].design

    def layout(self, levels: Levels) -> Layout:
        """Most blocks have the same levels as the one before, so the latest is kept."""
        key = tuple((variable, frozenset(found)) for variable, found in levels.items())
        if (layout := self._latest.get(key)) is None:
            wanted = self.specification
            monomials = monomials_for(wanted.target, wanted.templates, self.centrings, levels)
            layout = Families.of(monomials), self._origin(monomials)
            self._latest.clear()
            self._latest[key] = layout
        return layout

    def _origin(self, monomials: Design) -> Floats | None:
        if self.origins is None:
            return None
        of_term: dict[Term, float] = {
            (Atom(variable),): origin for variable, origin in self.origins.items()
        }
        origin = [of_term.get(term, 0.0) for term in monomials.terms]
        return np.array([*origin, self.origins[monomials.target]])

    @cached_property
    def categories(self) -> list[Variable]:
        return self.specification.categories

    @cached_property
    def watched(self) -> list[Variable]:
        """The number variables that may be undefined in a row, or have a gap."""
        numbers = self.specification.numbers
        return [variable for variable in numbers if self.has_gaps or isinstance(variable, tuple)]

    def check_levels(self, variable: Variable, count: int) -> None:
        """Refuses a category past the limit."""
        if count > MAX_LEVELS:
            error = TooManyLevelsError(
                f"{name_of(variable)!r} has more than {MAX_LEVELS} levels, the limit for a "
                "category in a product. Group its values, or leave it out",
                ignore=self.roles.ignoring(columns_of(variable)[0]),
            )
            error.variable = variable
            raise error

    def check_size(self, levels: Levels, rows: int) -> None:
        """Refuses a model past the limits, before its columns are built."""
        for variable in self.categories:
            self.check_levels(variable, len(levels[variable]))
        check_terms(
            sum(
                math.prod(len(levels[p.variable]) - 1 for p in template if is_category(p.variable))
                for template in self.specification.templates
            )
            if self.categories
            else len(self.specification.templates),
            rows,
        )


@dataclass
class Tally:
    """What some rows add up to. The last group is the hold-out; the others are training rows."""

    plan: Plan
    products: Products
    counts: Indices
    levels: Levels
    low: Floats  # of each number column, over the training rows
    high: Floats
    log_weight: float  # summed over the training rows

    @classmethod
    def of(cls, plan: Plan, rows: Rows, groups: Indices) -> Self:
        """Raises a `RowError` for a row in which a variable is undefined."""
        numbers_of(plan.specification.target, rows)
        levels = _levels(plan, rows, groups)
        plan.check_size(levels, len(rows))

        counts = np.bincount(groups, minlength=plan.groups)
        by_group = rows.take(np.argsort(groups, kind="stable"))
        weights = by_group.column(plan.roles.weight) if plan.roles.weight else None
        training = slice(counts[:-1].sum())
        return cls(
            plan,
            Products.of(*plan.layout(levels), by_group, counts, weights),
            counts,
            levels,
            np.fmin.reduce(by_group.numbers[:, training], axis=1, initial=np.inf),
            np.fmax.reduce(by_group.numbers[:, training], axis=1, initial=-np.inf),
            0.0 if weights is None else float(np.log(weights[training]).sum()),
        )

    def merge(self, other: Self) -> None:
        """Adds another tally's rows."""
        for variable, theirs in other.levels.items():
            ours = self.levels.setdefault(variable, {})
            for level, sums in theirs.items():
                if known := ours.get(level):
                    sums = LevelSums(known.rows + sums.rows, known.weight + sums.weight)
                ours[level] = sums
        self.counts = self.counts + other.counts
        self.plan.check_size(self.levels, int(self.counts.sum()))
        self.products.merge(other.products)
        self.low, self.high = np.fmin(self.low, other.low), np.fmax(self.high, other.high)
        self.log_weight += other.log_weight


def _levels(plan: Plan, rows: Rows, groups: Indices) -> Levels:
    weights = rows.column(plan.roles.weight) if plan.roles.weight else None

    def summed(levels: list[str], codes: Indices) -> dict[str, LevelSums]:
        cells, shape = codes.astype(np.intp) * plan.groups + groups, (len(levels), plan.groups)
        counts = weighed = np.bincount(cells, None, math.prod(shape)).reshape(shape).astype(float)
        if weights is not None:
            weighed = np.bincount(cells, weights, math.prod(shape)).reshape(shape).astype(float)
        present = np.flatnonzero(counts.any(axis=1)).tolist()
        return {levels[at]: LevelSums(counts[at], weighed[at]) for at in present}

    found: Levels = {}
    for variable in plan.categories:
        category = category_of(variable, rows)
        found[variable] = summed(category.levels, category.codes)
    for variable in plan.watched:
        gaps = np.isnan(numbers_of(variable, rows))
        if gaps.any():
            by_gap = summed(["", MISSING_LEVEL], gaps.astype(np.intp))
            found[variable] = {MISSING_LEVEL: by_gap[MISSING_LEVEL]}
    return found
