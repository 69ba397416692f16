"""All that is kept of a table."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gdfit.common.params import Split
from gdfit.common.rows import Indices, Roles, Rows
from gdfit.summary.factor import Factor, merged
from gdfit.summary.terms import Term, design


@dataclass(frozen=True)
class Summary:
    roles: Roles
    split: Split
    intercept: bool
    terms: list[Term]
    levels: dict[str, list[str]]  # of the training rows; the first has no term
    ranges: dict[str, list[float]]  # least and greatest, of the training rows
    counts: list[int]  # rows in each group: the folds, then the hold-out
    dropped: int
    log_weight: float  # summed over the training rows
    sample: Rows
    sample_groups: Indices
    streamed: list[Factor] | None  # None where the sample is the whole table

    @property
    def whole(self) -> bool:
        return self.streamed is None

    @property
    def training_rows(self) -> int:
        return sum(self.counts[:-1])

    @cached_property
    def factors(self) -> list[Factor]:
        """One for each group."""
        groups = range(len(self.counts))
        return self.streamed or [
            factor_of(self.sampled([group]), self.terms, self.roles) for group in groups
        ]

    @property
    def training_factor(self) -> Factor:
        return Factor.stacked(self.factors[:-1])

    @property
    def training_sample(self) -> Rows:
        return self.sampled(range(self.split.folds))

    def sampled(self, groups: Sequence[int]) -> Rows:
        return self.sample.take(np.flatnonzero(np.isin(self.sample_groups, groups)))


def factor_of(rows: Rows, terms: Sequence[Term], roles: Roles) -> Factor:
    def of_chunk(chunk: Rows) -> Factor:
        weights = chunk.column(roles.weight) if roles.weight else None
        return Factor.of(design(terms, chunk), chunk.column(roles.target), weights)

    if not len(rows):
        return Factor.empty(len(terms) + 2)
    return merged(map(of_chunk, rows.blocks(len(terms))))
