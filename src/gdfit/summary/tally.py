"""The one map (a block to a tally) and the one merge (two tallies to one)."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from gdfit.common.errors import GdfitError
from gdfit.common.params import Split
from gdfit.common.rows import MAX_LEVELS, MAX_TERMS, Floats, Indices, Roles, Rows
from gdfit.reading.table import Block
from gdfit.summary.factor import Factor, merged, piled
from gdfit.summary.sample import Sample
from gdfit.summary.split import groups
from gdfit.summary.summary import factor_of
from gdfit.summary.terms import Term


@dataclass(frozen=True)
class Plan:
    """What all blocks must agree on, fixed from the first one."""

    name: str
    roles: Roles
    split: Split
    number_terms: list[Term]
    # The level of each category that has no column while reading, so that blocks have full rank.
    omitted: dict[str, str]
    sample_size: int

    def terms(self, levels: dict[str, set[str]]) -> list[Term]:
        for column, found in levels.items():
            if len(found) > MAX_LEVELS:
                raise GdfitError(
                    f"{self.name}: {column!r} has more than the limit of {MAX_LEVELS} levels. "
                    "Group its values, or leave it out",
                    ignore=self.roles.ignoring(column),
                )
        terms = self.number_terms + [
            Term(column, level)
            for column, found in levels.items()
            for level in sorted(found - {self.omitted[column]})
        ]
        check_terms(self.name, len(terms))
        return terms


@dataclass
class Tally:
    plan: Plan
    levels: dict[str, set[str]]
    training_levels: dict[str, set[str]]
    piles: list[list[Factor]]  # one for each group
    counts: Indices
    low: Floats
    high: Floats
    dropped: int
    log_weight: float
    sample: Sample

    @classmethod
    def of(cls, plan: Plan, block: Block) -> Self:
        positions = block.positions
        sample = Sample(plan.sample_size, plan.split)
        sample.offer(positions, block.rows)

        group = groups(positions, plan.split)
        counts = np.bincount(group, minlength=plan.split.folds + 1)
        ends = np.cumsum(counts)
        rows = block.rows.take(np.argsort(group, kind="stable"))
        training = rows.take(slice(ends[-2]))
        levels = _levels(rows)
        terms = plan.terms(levels)
        piles = [
            [factor_of(rows.take(slice(end - count, end)), terms, plan.roles)]
            for end, count in zip(ends, counts, strict=True)
        ]
        weight = plan.roles.weight
        return cls(
            plan,
            levels,
            _levels(training),
            piles,
            counts,
            training.numbers.min(axis=1, initial=np.inf),
            training.numbers.max(axis=1, initial=-np.inf),
            0,
            float(np.log(training.column(weight)).sum()) if weight else 0.0,
            sample,
        )

    def absorb(self, other: Self) -> None:
        levels = {column: found | other.levels[column] for column, found in self.levels.items()}
        pairs = zip(self._piles_over(levels), other._piles_over(levels), strict=True)
        self.piles = [piled(ours + theirs) for ours, theirs in pairs]
        self.levels = levels
        for column, found in other.training_levels.items():
            self.training_levels[column] |= found
        self.counts = self.counts + other.counts
        self.low, self.high = np.minimum(self.low, other.low), np.maximum(self.high, other.high)
        self.dropped += other.dropped
        self.log_weight += other.log_weight
        self.sample.absorb(other.sample)

    def compact(self) -> None:
        """Shrinks the tally for travel."""
        self.piles = [[merged(pile)] for pile in self.piles]
        self.sample.parts = [self.sample.trimmed()]

    def _piles_over(self, levels: dict[str, set[str]]) -> list[list[Factor]]:
        if levels == self.levels:
            return self.piles
        position = {term: at for at, term in enumerate(self.plan.terms(levels), 1)}
        ours = [0, *(position[term] for term in self.plan.terms(self.levels)), len(position) + 1]
        return [[f.widened(ours, len(position) + 2) for f in pile] for pile in self.piles]

    def factors_for(self, terms: list[Term]) -> list[Factor]:
        """The factors over the model's terms, which may include a level that was omitted."""
        ours = self.plan.terms(self.levels)
        position = {term: at for at, term in enumerate(ours, 1)}
        results = []
        for pile in self.piles:
            factor = merged(pile)
            source = [0, *(position.get(term, 0) for term in terms), -1]
            matrix, shift = factor.matrix[:, source], factor.shift[source]
            for at, term in enumerate(terms, 1):
                if term not in position:  # an omitted level is 1 less all the others
                    others = [position[t] for t in ours if t.column == term.column]
                    matrix[:, at] = -factor.matrix[:, others].sum(axis=1)
                    shift[at] = 1 - factor.shift[others].sum()
                    unshifted = matrix[:, at] + shift[at] * matrix[:, 0]
                    if np.linalg.norm(unshifted) < 1e-9 * np.linalg.norm(matrix[:, 0]):
                        matrix[:, at] = shift[at] = 0  # absent from this group, not just rare
            results.append(Factor(matrix, shift))
        return results


def check_terms(name: str, terms: int) -> None:
    if terms > MAX_TERMS:
        raise GdfitError(
            f"{name} makes {terms:,} terms, past the limit of {MAX_TERMS:,}. "
            "Lower the degree, or choose fewer columns",
            features=["NAME", "NAME"],
        )


def _levels(rows: Rows) -> dict[str, set[str]]:
    return {column: category.present() for column, category in rows.categories.items()}
