"""The sums that stand for a table: one map (rows to a tally) and one merge (two tallies to one)."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from gdfit.common.errors import GdfitError
from gdfit.common.rows import MAX_LEVELS, MISSING_LEVEL, Floats, Indices, Roles, Rows
from gdfit.loading.coding import check_terms
from gdfit.loading.specification import Specification
from gdfit.model.design import Design
from gdfit.model.factor import Factor, merged, piled
from gdfit.model.folds import Levels, LevelSums
from gdfit.model.monomials import monomials_for
from gdfit.model.terms import Centring
from gdfit.model.variables import (
    Variable,
    category_of,
    columns_of,
    is_category,
    name_of,
    numbers_of,
)


@dataclass(frozen=True)
class Plan:
    """What all blocks must agree on."""

    roles: Roles
    specification: Specification
    centrings: dict[Variable, Centring]
    has_gaps: bool  # whether rows may come with gaps, to be filled
    groups: int

    def monomials(self, levels: Levels) -> Design:
        """The columns to sum for rows that have these levels and gaps."""
        if not levels:
            return self._without_levels
        wanted = self.specification
        return monomials_for(wanted.target, wanted.effects, self.centrings, levels)

    @cached_property
    def _without_levels(self) -> Design:
        wanted = self.specification
        return monomials_for(wanted.target, wanted.effects, self.centrings, {})

    @cached_property
    def categories(self) -> list[Variable]:
        return self.specification.categories

    @cached_property
    def watched(self) -> list[Variable]:
        """The number variables that may be undefined in a row, or have a gap."""
        numbers = self.specification.numbers
        return [variable for variable in numbers if self.has_gaps or isinstance(variable, tuple)]

    def check_size(self, levels: Levels, rows: int) -> None:
        """Refuses a model past the limits, before its columns are built."""
        for variable in self.categories:
            if len(levels[variable]) > MAX_LEVELS:
                raise GdfitError(
                    f"{name_of(variable)!r} has more than the limit of {MAX_LEVELS} levels. "
                    "Group its values, or leave it out",
                    ignore=self.roles.ignoring(columns_of(variable)[0]),
                )
        check_terms(
            sum(
                math.prod(len(levels[p.variable]) - 1 for p in effect if is_category(p.variable))
                for effect in self.specification.effects
            )
            if self.categories
            else len(self.specification.effects),
            rows,
        )


@dataclass
class Tally:
    """What some rows add up to. The last group is the hold-out; the others are training rows."""

    plan: Plan
    monomials: Design
    piles: list[list[Factor]]  # one for each group
    counts: Indices
    levels: Levels
    low: Floats  # of each number column, over the training rows
    high: Floats
    log_weight: float  # summed over the training rows

    @classmethod
    def of(cls, plan: Plan, rows: Rows, groups: Indices) -> Self:
        """Raises a `RowError` for a row in which a variable is undefined."""
        weight = plan.roles.weight
        numbers_of(plan.specification.target, rows)
        levels = _levels(plan, rows, groups)
        plan.check_size(levels, len(rows))
        monomials = plan.monomials(levels)

        counts = np.bincount(groups, minlength=plan.groups)
        ends = np.cumsum(counts)
        by_group = rows.take(np.argsort(groups, kind="stable"))
        training = by_group.take(slice(ends[-2]))
        piles = [
            [_factor(monomials, by_group.take(slice(end - count, end)), weight)]
            for end, count in zip(ends, counts, strict=True)
        ]
        return cls(
            plan,
            monomials,
            piles,
            counts,
            levels,
            np.fmin.reduce(training.numbers, axis=1, initial=np.inf),
            np.fmax.reduce(training.numbers, axis=1, initial=-np.inf),
            float(np.log(training.column(weight)).sum()) if weight else 0.0,
        )

    def absorb(self, other: Self) -> None:
        """Adds another tally's rows."""
        for variable, theirs in other.levels.items():
            ours = self.levels.setdefault(variable, {})
            for level, sums in theirs.items():
                ours[level] = LevelSums(*np.add(ours[level], sums)) if level in ours else sums
        self.plan.check_size(self.levels, int(self.counts.sum() + other.counts.sum()))
        monomials = self.monomials
        if other.monomials.terms != monomials.terms:
            monomials = self.plan.monomials(self.levels)
        pairs = zip(self._piles_over(monomials), other._piles_over(monomials), strict=True)
        with np.errstate(all="ignore"):  # what overflows is refused at the end
            self.piles = [piled(ours + theirs) for ours, theirs in pairs]
        self.monomials = monomials
        self.counts = self.counts + other.counts
        self.low, self.high = np.fmin(self.low, other.low), np.fmax(self.high, other.high)
        self.log_weight += other.log_weight

    def factors(self) -> list[Factor]:
        """One for each group."""
        with np.errstate(all="ignore"):
            return [merged(pile) for pile in self.piles]

    def __getstate__(self) -> dict[str, Any]:
        """Shrinks the tally for its way back from a Dask worker."""
        return vars(self) | {"piles": [[factor] for factor in self.factors()]}

    def _piles_over(self, monomials: Design) -> list[list[Factor]]:
        """The piles, with a column of 0 for each level or gap that only other rows have."""
        if monomials.terms == self.monomials.terms:
            return self.piles
        position = {term: at for at, term in enumerate(monomials.terms)}
        ours = [*(position[term] for term in self.monomials.terms), len(position)]
        return [[f.widened(ours, len(position) + 1) for f in pile] for pile in self.piles]


def _factor(monomials: Design, rows: Rows, weight: str | None) -> Factor:
    def of_block(block: Rows) -> Factor:
        weights = block.column(weight) if weight else None
        return Factor.of(monomials.values(block), numbers_of(monomials.target, block), weights)

    if not len(rows):
        return Factor.empty(len(monomials.terms) + 1)
    with np.errstate(all="ignore"):  # what overflows is refused at the end
        return merged(map(of_block, rows.blocks(len(monomials.terms))))


def _levels(plan: Plan, rows: Rows, groups: Indices) -> Levels:
    weights = rows.column(plan.roles.weight) if plan.roles.weight else None

    def summed(levels: list[str], codes: Indices) -> dict[str, LevelSums]:
        cells, shape = codes.astype(np.intp) * plan.groups + groups, (len(levels), plan.groups)
        counts = np.bincount(cells, minlength=math.prod(shape)).reshape(shape).astype(float)
        weighed = np.bincount(cells, weights, math.prod(shape)).reshape(shape).astype(float)
        present = np.flatnonzero(counts.any(axis=1))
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
