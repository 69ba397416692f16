"""Fits columns by an effect for each level of several categories at once.

The normal equations are DᵀD B = S, for the indicators D. The largest category's block of DᵀD is
diagonal, so it is eliminated outright. Conjugate gradients solve for the levels of the rest.
"""

from dataclasses import dataclass
from functools import cached_property, reduce
from operator import add, iadd
from typing import Any, Self

import numpy as np

from gdfit.common.rows import Floats

MAX_STEPS = 10_000  # as in fixest
_FULL = 4  # entries in a row, for each column that it multiplies
_LEAST_DIAGONAL = 1e-4  # of a level's weight, for one that the largest category determines


class UnconvergedError(Exception):
    """The levels are so sparsely connected that MAX_STEPS steps did not settle their effects."""


@dataclass(frozen=True)
class MatrixSum:
    """The sum of some groups' sparse matrices."""

    parts: list[Any]

    @classmethod
    def of(cls, parts: list[Any], columns: int) -> Self:
        """For products with this many columns. Full rows cost more to add up than that saves."""
        is_full = sum(part.nnz for part in parts) > _FULL * columns * parts[0].shape[0]
        return cls(parts if is_full else [reduce(add, parts)])

    def __matmul__(self, dense: Floats) -> Floats:
        return np.asarray(reduce(iadd, (part @ dense for part in self.parts)))

    def transposed_times(self, dense: Floats) -> Floats:
        return np.asarray(reduce(iadd, (part.T @ dense for part in self.parts)))


@dataclass(frozen=True)
class LevelSystem:
    """DᵀD for some rows. Arrays come in two parts: the largest category's levels, and the rest."""

    largest: Floats  # each level's weight
    rest: Floats
    across: MatrixSum  # the largest against the rest
    among: MatrixSum  # the rest against each other, above the diagonal

    def squares(self, largest: Floats, rest: Floats) -> Floats:
        """BᵀDᵀD B: the products of the columns that these effects make."""
        mixed = largest.T @ (self.across @ rest) + rest.T @ (self.among @ rest)
        own = (largest.T * self.largest) @ largest + (rest.T * self.rest) @ rest
        return np.asarray(own + mixed + mixed.T)

    def solved(
        self, largest: Floats, rest: Floats, tolerances: Floats
    ) -> tuple[Floats, Floats, Floats]:
        """The effects for these sums, and what is left of the rest's sums. A level without rows
        gets 0. A column is done once what the rest's level means hold of it is within tolerance."""
        means = largest * self._per_largest
        effects, left = np.zeros_like(rest), rest - self.across.transposed_times(means)
        per_rest = _reciprocals(self.rest)[:, None]
        direction, before = np.zeros_like(rest), np.ones(rest.shape[1])
        for _ in range(MAX_STEPS):
            is_open = _dots(left, left * per_rest) > tolerances**2
            if not is_open.any():
                return means, effects, left
            scaled = left * self._preconditioner
            square = np.where(is_open, _dots(left, scaled), 1)
            direction = (scaled + square / before * direction) * is_open
            moved = self.across @ direction
            moved *= self._per_largest
            bend = self._within_rest(direction) - self.across.transposed_times(moved)
            alpha = square * _reciprocals(_dots(direction, bend))
            effects += alpha * direction
            moved *= alpha
            means -= moved
            left -= alpha * bend
            before = square
        raise UnconvergedError

    def _within_rest(self, effects: Floats) -> Floats:
        return (
            self.rest[:, None] * effects
            + self.among @ effects
            + self.among.transposed_times(effects)
        )

    @cached_property
    def _per_largest(self) -> Floats:
        return _reciprocals(self.largest)[:, None]

    @cached_property
    def _preconditioner(self) -> Floats:
        """One over the diagonal that the elimination leaves: only rows that link levels count."""
        diagonal = self.rest
        if len(self.across.parts) == 1:  # where rows are full, nearly all of them do
            diagonal = diagonal - self.across.parts[0].power(2).T @ self._per_largest[:, 0]
        return _reciprocals(np.maximum(diagonal, _LEAST_DIAGONAL * self.rest))[:, None]


def _reciprocals(values: Floats) -> Floats:
    """With 0 for what is not above 0."""
    return np.asarray(np.divide(1, values, out=np.zeros(len(values)), where=values > 0))


def _dots(a: Floats, b: Floats) -> Floats:
    """Of each column of a with the same of b."""
    return np.asarray(np.einsum("ij,ij->j", a, b))
