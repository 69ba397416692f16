"""The sums of the columns' products with each other, in each group: what a fit is made from."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Self

import numpy as np

from gdfit.common.rows import Floats, Indices, Rows
from gdfit.loading.tallying.gram import Gram
from gdfit.loading.tallying.scheme import Layout
from gdfit.model.design import Design
from gdfit.model.factor import Factor, merged, piled
from gdfit.model.terms import INTERCEPT, Term
from gdfit.model.variables import numbers_of

Piles = list[list[Factor]]  # factors that wait to be merged, for each group


@dataclass
class Products:
    """Rows without categories are kept as factors, and those with them mostly as sums by level.

    Overflows pass in silence here, and are refused once all rows are in.
    """

    terms: list[Term]  # the piles' columns, but for the target, which is last
    piles: Piles
    gram: Gram | None = None

    @classmethod
    @np.errstate(all="ignore")
    def of(cls, layout: Layout, rows: Rows, counts: Indices, weights: Floats | None) -> Self:
        """Of rows that are sorted by group. `counts` says how many each group has."""
        design = layout.monomials.design
        if layout.origin is not None and len(rows) > len(design.terms):
            gram = Gram.of(layout.monomials, layout.origin, rows, counts, weights)
            return cls([INTERCEPT], [[Factor.empty(2)] for _ in counts], gram)
        piles = []
        for start, end in pairwise([0, *np.cumsum(counts)]):
            own_weights = None if weights is None else weights[start:end]
            piles.append(_pile(design, rows.take(slice(start, end)), own_weights))
        return cls(design.terms, piles)

    @classmethod
    def of_columns(
        cls, terms: list[Term], columns: Floats, weights: Floats | None, groups: Indices, count: int
    ) -> Self:
        """Of columns with shape (terms and target, rows). There are `count` groups."""
        piles = [[Factor.empty(len(columns))] for _ in range(count)]
        for group in np.unique(groups).tolist():
            chosen = np.flatnonzero(groups == group)
            own, own_weights = columns.take(chosen, 1), None if weights is None else weights[chosen]
            piles[group] = [Factor.of(own[1:-1].T, own[-1], own_weights)]
        return cls(terms, piles)

    @np.errstate(all="ignore")
    def merge(self, other: Self) -> Self:
        """Adds other rows, which may have other levels."""
        terms = self.terms
        if other.terms != terms:
            terms = list(dict.fromkeys(terms + other.terms))
        pairs = zip(self._piles_over(terms), other._piles_over(terms), strict=True)
        self.terms, self.piles = terms, [piled(ours + theirs) for ours, theirs in pairs]
        if self.gram and other.gram:
            self.gram.merge(other.gram)
        self.gram = self.gram or other.gram
        return self

    @np.errstate(all="ignore")
    def factors(self, terms: list[Term]) -> list[Factor]:
        """One factor for each group, over these terms, which must include all of its own."""
        piles = self._piles_over(terms)
        if self.gram:
            piles = [[f, *pile] for f, pile in zip(self.gram.factors(terms), piles, strict=True)]
        return [Factor.stacked(pile).compressed() for pile in piles]

    @np.errstate(all="ignore")
    def __getstate__(self) -> dict[str, Any]:
        """Shrinks the piles for their way back from a Dask worker."""
        factors = map(merged, self.piles)
        return vars(self) | {"piles": [[Factor(f.matrix, f.shift)] for f in factors]}

    def _piles_over(self, terms: list[Term]) -> Piles:
        """The piles, with a column of 0 for each level or gap that only other rows have."""
        if terms == self.terms:
            return self.piles
        position = {term: at for at, term in enumerate(terms)}
        ours = [*(position[term] for term in self.terms), len(terms)]
        return [[factor.widened(ours, len(terms) + 1) for factor in pile] for pile in self.piles]


def _pile(design: Design, rows: Rows, weights: Floats | None) -> list[Factor]:
    """Of one group's rows, which are spread into the design's columns a few at a time."""
    pile, start = [], 0
    for block in rows.blocks(len(design.terms)):
        own_weights = None if weights is None else weights[start : start + len(block)]
        pile.append(Factor.of(design.values(block), numbers_of(design.target, block), own_weights))
        pile, start = piled(pile), start + len(block)
    return pile or [Factor.empty(len(design.terms) + 1)]
