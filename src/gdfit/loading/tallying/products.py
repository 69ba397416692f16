"""The products of some rows' columns with each other, for each group: what a fit is made from."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from gdfit.common.rows import Floats, Indices, Rows
from gdfit.loading.tallying.gram import Gram
from gdfit.model.design import Design
from gdfit.model.factor import Factor, merged, piled
from gdfit.model.families import Families
from gdfit.model.terms import Term
from gdfit.model.variables import numbers_of

Piles = list[list[Factor]]  # factors that wait to be merged, for each group


@dataclass
class Products:
    """Each block is kept either as factors of its columns, or as sums by level."""

    terms: list[Term]  # of the piles
    piles: Piles
    gram: Gram | None = None

    @classmethod
    def of(
        cls,
        families: Families,
        origin: Floats | None,
        rows: Rows,
        counts: Indices,
        weights: Floats | None,
    ) -> Self:
        """The rows are sorted by group. Without an origin, each level gets a column."""
        design = families.design
        with np.errstate(all="ignore"):  # what overflows is refused at the end
            if origin is not None and design.shares and len(rows) > len(design.terms):
                gram = Gram.of(families, origin, rows, counts, weights)
                return cls(design.terms[:1], [[Factor.empty(2)] for _ in counts], gram)
            spans = zip(np.cumsum(counts), counts, strict=True)
            piles = [[_factor(design, rows, weights, end - count, end)] for end, count in spans]
        return cls(design.terms, piles)

    @classmethod
    def of_columns(
        cls, terms: list[Term], columns: Floats, weights: Floats | None, groups: Indices, count: int
    ) -> Self:
        """Of the terms' values and the target, given as rows. There are `count` groups."""
        piles = [[Factor.empty(len(columns))] for _ in range(count)]
        for group in np.unique(groups).tolist():
            chosen = np.flatnonzero(groups == group)
            own = columns.take(chosen, axis=1)
            piles[group] = [
                Factor.of(own[1:-1].T, own[-1], None if weights is None else weights[chosen])
            ]
        return cls(terms, piles)

    def merge(self, other: Self) -> Self:
        """Adds other rows, which may have other levels."""
        terms = self.terms
        if other.terms != terms:
            terms = list(dict.fromkeys(terms + other.terms))
        pairs = zip(self._piles_over(terms), other._piles_over(terms), strict=True)
        with np.errstate(all="ignore"):
            self.terms, self.piles = terms, [piled(ours + theirs) for ours, theirs in pairs]
            if self.gram and other.gram:
                self.gram.merge(other.gram)
        self.gram = self.gram or other.gram
        return self

    def factors(self, terms: list[Term]) -> list[Factor]:
        """One for each group, over these terms, among which are all of its own."""
        piles = self._piles_over(terms)
        with np.errstate(all="ignore"):
            if self.gram:
                piles = [
                    [f, *pile] for f, pile in zip(self.gram.factors(terms), piles, strict=True)
                ]
            return [merged(pile) for pile in piles]

    def __getstate__(self) -> dict[str, Any]:
        """Shrinks the piles for their way back from a Dask worker."""
        with np.errstate(all="ignore"):
            return vars(self) | {"piles": [[merged(pile)] for pile in self.piles]}

    def _piles_over(self, terms: list[Term]) -> Piles:
        """The piles, with a column of 0 for each level or gap that only other rows have."""
        if terms == self.terms:
            return self.piles
        position = {term: at for at, term in enumerate(terms)}
        ours = [*(position[term] for term in self.terms), len(terms)]
        return [[factor.widened(ours, len(terms) + 1) for factor in pile] for pile in self.piles]


def _factor(design: Design, rows: Rows, weights: Floats | None, start: int, end: int) -> Factor:
    """Of the rows from start to end."""
    if start == end:
        return Factor.empty(len(design.terms) + 1)
    factors: list[Factor] = []
    for block in rows.take(slice(start, end)).blocks(len(design.terms)):
        own = None if weights is None else weights[start : start + len(block)]
        factors = piled(
            [*factors, Factor.of(design.values(block), numbers_of(design.target, block), own)]
        )
        start += len(block)
    return merged(factors)
