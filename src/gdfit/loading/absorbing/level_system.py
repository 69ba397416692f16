"""Fits columns by an effect for each level of several categories at once.

For the indicators D of all levels, the effects B solve DᵀD B = S, where S holds the columns' sums
by level. The largest category's block of DᵀD is diagonal, so it is eliminated outright. Conjugate
gradients solve for the levels of the rest.
"""

from functools import reduce
from operator import add, iadd
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse

from gdfit.common.rows import Floats
from gdfit.loading.absorbing.chains import Solver, chain_solver

MAX_STEPS = 10_000  # as in fixest
_QUICK_STEPS = 100  # levels that take more are linked in chains, and get a better preconditioner
# A matrix counts as full from this many entries in a row, for each column that it multiplies.
_FULL = 4
_LEAST_DIAGONAL = 1e-4  # of a level's weight, for one that the largest category determines


class UnconvergedError(Exception):
    """The levels are so sparsely connected that MAX_STEPS steps did not settle their effects."""


class ByLevel(NamedTuple):
    """An array with a row for each level: those of the largest category, and of all the rest."""

    largest: Floats
    rest: Floats

    @classmethod
    def of(cls, tables: list[Floats]) -> Self:
        """From a table for each category, the largest first."""
        return cls(tables[0], np.concatenate([tables[0][:0], *tables[1:]]))


class MatrixSum(NamedTuple):
    """The sum of some groups' sparse matrices, which need not be added up to be multiplied."""

    matrices: list[Any]

    @classmethod
    def of(cls, matrices: list[Any], columns: int) -> Self:
        """For products with this many columns. Adding up full matrices costs more than it saves."""
        is_full = sum(matrix.nnz for matrix in matrices) > _FULL * columns * matrices[0].shape[0]
        return cls(matrices if is_full else [reduce(add, matrices)])

    def times(self, dense: Floats) -> Floats:
        """The sum, times a dense matrix."""
        return np.asarray(reduce(iadd, (matrix @ dense for matrix in self.matrices)))

    def transposed_times(self, dense: Floats) -> Floats:
        """The sum's transpose, times a dense matrix."""
        return np.asarray(reduce(iadd, (matrix.T @ dense for matrix in self.matrices)))


class LevelSystem(NamedTuple):
    """DᵀD for some rows: the weight of each level, and of each pair of levels."""

    weights: ByLevel
    across: MatrixSum  # the largest category against the rest
    among: MatrixSum  # the rest against each other, above the diagonal

    def squares(self, effects: ByLevel) -> Floats:
        """BᵀDᵀD B: the sums of products of the columns that these effects make."""
        largest, rest = effects
        mixed = largest.T @ self.across.times(rest) + rest.T @ self.among.times(rest)
        own = (largest.T * self.weights.largest) @ largest + (rest.T * self.weights.rest) @ rest
        return np.asarray(own + mixed + mixed.T)

    def solved(self, sums: ByLevel, tolerances: Floats) -> tuple[ByLevel, Floats]:
        """The effects for these sums, and what they leave of the rest's sums.

        A level without rows gets 0. A column is done once the levels' means of what is left of it
        are within its tolerance.
        """
        per_largest, per_rest = (_reciprocals(weights)[:, None] for weights in self.weights)
        on_largest, on_rest = sums.largest * per_largest, np.zeros_like(sums.rest)
        left = sums.rest - self.across.transposed_times(on_largest)
        preconditioner = self._by_diagonal()
        direction, before = np.zeros_like(left), np.ones(left.shape[1])
        for step in range(MAX_STEPS):
            is_open = _dots(left, left * per_rest) > tolerances**2
            if not is_open.any():
                return ByLevel(on_largest, on_rest), left
            if step == _QUICK_STEPS:
                preconditioner, direction = self._by_chains(), np.zeros_like(left)
            rough = preconditioner(left)
            square = np.where(is_open, _dots(left, rough), 1)
            direction = np.where(is_open, rough + square / before * direction, 0)
            # As the rest's effects move, the largest category's move the other way.
            moved = self.across.times(direction)
            moved *= per_largest
            bend = self._within_rest(direction) - self.across.transposed_times(moved)
            alpha = square * _reciprocals(_dots(direction, bend))
            on_rest += alpha * direction
            moved *= alpha
            on_largest -= moved
            left -= alpha * bend
            before = square
        raise UnconvergedError

    def _within_rest(self, effects: Floats) -> Floats:
        """The rest's own block of DᵀD, times their effects."""
        own = self.weights.rest[:, None] * effects
        return own + self.among.times(effects) + self.among.transposed_times(effects)

    def _by_diagonal(self) -> Solver:
        """Divides by the diagonal that the elimination leaves: only rows that link levels count."""
        largest, diagonal = self.weights
        if len(self.across.matrices) == 1:  # in full matrices, nearly all rows link levels
            diagonal = diagonal - self.across.matrices[0].power(2).T @ _reciprocals(largest)
        scales = _reciprocals(np.maximum(diagonal, _LEAST_DIAGONAL * self.weights.rest))[:, None]
        return lambda left: left * scales

    def _by_chains(self) -> Solver:
        """Solves roughly with all of DᵀD, for sums that are 0 in the largest category."""
        across, among = (reduce(add, pairs.matrices) for pairs in (self.across, self.among))
        largest, rest = map(sparse.diags_array, self.weights)
        blocks = [[largest, across], [across.T, rest + among + among.T]]
        solver, count = chain_solver(sparse.block_array(blocks, format="csr")), across.shape[0]
        return lambda left: solver(np.pad(left, [(count, 0), (0, 0)]))[count:]


def _reciprocals(values: Floats) -> Floats:
    """1 / value, or 0 for a value that is not above 0."""
    return np.asarray(np.divide(1, values, out=np.zeros(len(values)), where=values > 0))


def _dots(a: Floats, b: Floats) -> Floats:
    """The dot product of each column of a with the same column of b."""
    return np.asarray(np.einsum("ij,ij->j", a, b))
