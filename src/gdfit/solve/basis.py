"""The well-conditioned columns that gdfit computes with, and the way back to the data's units."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Self

import numpy as np

from gdfit.common.rows import Floats, Rows
from gdfit.summary.terms import INTERCEPT, Term, design, unique_names


@dataclass(frozen=True)
class Basis:
    """Columns Z = [1, (term - shift) / spread], in which a prediction is offset + Z c.

    Throughout, `coefficients` are this c, and `theta` is the same fit in the data's own units.
    """

    terms: list[Term]
    shift: Floats
    spread: Floats  # powers of two, so that dividing loses nothing
    offset: float
    intercept: bool

    @cached_property
    def names(self) -> list[str]:
        return [INTERCEPT] * self.intercept + unique_names(self.terms)

    def only(self, kept: Sequence[int]) -> Self:
        terms = [self.terms[at] for at in kept]
        return type(self)(terms, self.shift[kept], self.spread[kept], self.offset, self.intercept)

    def matrix(self, rows: Rows) -> Floats:
        z = np.empty((len(rows), len(self.names)), order="F")
        z[:, : self.intercept] = 1
        np.subtract(design(self.terms, rows), self.shift, out=z[:, self.intercept :])
        z[:, self.intercept :] /= self.spread
        return z

    def predict(self, coefficients: Floats, rows: Rows) -> Floats:
        parts = [self.matrix(chunk) @ coefficients for chunk in rows.blocks(len(self.terms))]
        return self.offset + np.concatenate([np.empty(0), *parts])

    @cached_property
    def _entries(self) -> list[tuple[int, int, Fraction]]:
        """The expansion's entries: how much of each raw term there is in each column of Z."""
        entries = [(0, 0, Fraction(1))] * self.intercept
        for at, term in enumerate(self.terms):
            column, spread = at + self.intercept, Fraction(self.spread[at])
            constant, *slopes = term.polynomial()
            if self.intercept:
                entries.append((0, column, (constant - Fraction(self.shift[at])) / spread))
            # A column's powers stand side by side, from the first.
            entries += [
                (row, column, s / spread) for row, s in enumerate(slopes, column - term.power + 1)
            ]
        return entries

    @cached_property
    def expansion(self) -> Floats:
        """E, with theta = E c (and the offset added to the intercept)."""
        matrix = np.zeros((len(self.names), len(self.names)))
        for row, column, share in self._entries:
            matrix[row, column] = share
        return matrix

    def theta(self, *parts: Floats) -> Floats:
        """E c in exact arithmetic, where c is the sum of the parts: E cancels many digits."""
        coefficients = [sum(map(Fraction, column)) for column in zip(*parts, strict=True)]
        theta = [Fraction(0)] * len(coefficients)
        if self.intercept:
            theta[0] = Fraction(self.offset)
        for row, column, share in self._entries:
            theta[row] += share * coefficients[column]
        return np.array(theta, float)
