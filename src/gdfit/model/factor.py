"""A few rows that stand for many: F with FᵀF = AᵀA, where A = √w · [1, X - shift, y - shift]."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Self

import numpy as np

from gdfit.common.rows import Floats

# Cholesky loses about 1e-16 / λ, where λ is the least eigenvalue of the scaled Gram matrix.
_LEAST_EIGENVALUE = 1e-5
_QR_IS_CHEAP = 50_000  # rows x columns², below which the checks on Cholesky cost more than QR
_FEW_COLUMNS = 8  # with fewer, NumPy's loop along a row is mostly overhead
_MEDIAN_ROWS = 15  # enough to land near the middle of a block
_LEAST_SQUARE = 1e-250  # a sum of squares below this may have lost terms to underflow
# A merge costs width³, so factors wait until they have a few rows a column, and this many.
_PILE_ROWS, _PILE_FACTORS = 1000, 64
_CACHED_CELLS = 2**18  # rows are shifted this many cells at a time, within the processor's cache


@dataclass(frozen=True)
class Factor:
    """The factor of some rows. Its first column is the constant, and its last the target."""

    matrix: Floats
    shift: Floats  # 0 for the column of ones
    is_conditioned: bool = False  # known to have no near dependence among its columns

    @classmethod
    def empty(cls, width: int) -> Self:
        return cls(np.empty((0, width)), np.zeros(width))

    @classmethod
    def of(cls, x: Floats, y: Floats, weights: Floats | None = None) -> Self:
        """The factor of these rows."""
        # A median of the data's own values is near the mean, and makes a constant exactly 0.
        step = max(1, len(y) // _MEDIAN_ROWS)
        few = np.sort(np.column_stack([x[::step], y[::step]]), axis=0)
        shift = np.concatenate([[0], few[len(few) // 2]])
        step = max(_CACHED_CELLS // len(shift), 2 * len(shift))
        runs = [slice(start, start + step) for start in range(0, len(y), step)]

        def shifted(rows: slice) -> Floats:
            return _shifted(x[rows], y[rows], None if weights is None else weights[rows], shift)

        if len(runs) > 1:
            gram = reduce(np.add, (_gram(shifted(rows)) for rows in runs))
            if (r := _cholesky(gram)) is not None:
                return cls(r, shift, is_conditioned=True)
        return cls.stacked([cls(shifted(rows), shift).compressed() for rows in runs]).compressed()

    @classmethod
    def combined(cls, factors: Sequence[Self]) -> Self:
        """`stacked` and `compressed`, but faster for factors that are combined again and again."""
        filled = [factor for factor in factors if len(factor.matrix)]
        rows, width = sum(len(factor.matrix) for factor in filled), len(factors[0].shift)
        if len(filled) > 1 and rows > width and rows * width**2 > _QR_IS_CHEAP:
            shift = filled[0].shift
            gram = np.zeros((width, width))
            for factor in filled:
                gram += factor.gram
            # Under another shift, each column gains a multiple of the constant.
            moves = np.array([factor.shift - shift for factor in filled])
            sums = np.array(
                [f.gram[0] + f.gram[0, 0] / 2 * m for f, m in zip(filled, moves, strict=True)]
            )
            gram += np.vstack([moves, sums]).T @ np.vstack([sums, moves])
            if (r := _cholesky(gram)) is not None:
                return cls(r, shift, is_conditioned=True)
        return cls.stacked(factors).compressed()

    @classmethod
    def stacked(cls, factors: Sequence[Self]) -> Self:
        """The factor of all their rows, under the first one's shift."""
        filled = [factor for factor in factors if len(factor.matrix)] or factors[:1]
        if len(filled) == 1:
            return filled[0]
        shift = filled[0].shift
        matrix, start = np.vstack([factor.matrix for factor in filled]), 0
        for factor in filled:
            # Of a triangle, only the first row has a part in the column of ones.
            moved = len(np.trim_zeros(factor.matrix[:, 0], "b"))
            matrix[start : start + moved] += factor.matrix[:moved, :1] * (factor.shift - shift)
            start += len(factor.matrix)
        return cls(matrix, shift)

    @cached_property
    def gram(self) -> Floats:
        """FᵀF"""
        return _gram(self.matrix)

    @property
    def weight(self) -> float:
        """The sum of the rows' weights."""
        return float(self.matrix[:, 0] @ self.matrix[:, 0])

    def moments(self) -> tuple[Floats, Floats]:
        """Each column's mean and standard deviation."""
        ones = self.matrix[:, 0]
        means = ones @ self.matrix / self.weight
        deviations = norms(self.matrix - np.outer(ones, means)) / np.sqrt(self.weight)
        return means + self.shift, deviations

    def compressed(self) -> Self:
        """The same rows, as a matrix that is at most square."""
        rows, width = self.matrix.shape
        return self if rows <= width else type(self)(triangular(self.matrix), self.shift)

    def widened(self, positions: Sequence[int], width: int) -> Self:
        """The same rows with more columns, which are all 0."""
        matrix, shift = np.zeros((len(self.matrix), width)), np.zeros(width)
        matrix[:, positions], shift[positions] = self.matrix, self.shift
        return type(self)(matrix, shift)


def piled(factors: list[Factor]) -> list[Factor]:
    """The same rows, merged once enough have gathered to repay the width³ that a merge costs."""
    width = len(factors[0].shift)
    rows = sum(len(factor.matrix) for factor in factors)
    if len(factors) < _PILE_FACTORS and rows <= 4 * width + _PILE_ROWS:
        return factors
    return [Factor.stacked(factors).compressed()]


def merged(factors: Iterable[Factor]) -> Factor:
    """One factor, at most square, for all their rows. Only a pile of them is held at a time."""
    pile: list[Factor] = []
    for factor in factors:
        pile = piled([*pile, factor])
    return Factor.stacked(pile).compressed()


def norms(a: Floats) -> Floats:
    """The length of each column."""
    lengths: Floats = np.sqrt(np.einsum("ij,ij->j", a, a))
    return lengths


def triangular(a: Floats) -> Floats:
    """An upper triangular R with RᵀR = AᵀA: by Cholesky where that is as good as QR.

    It is square, unless A has fewer rows than columns. It may be A itself.
    """
    rows, width = a.shape
    if rows <= width and _is_triangular(a):
        return a
    if rows > width and rows * width**2 > _QR_IS_CHEAP and (r := _by_cholesky(a)) is not None:
        return r
    return np.asarray(np.linalg.qr(a, mode="r"), float)


def square_triangular(a: Floats) -> Floats:
    """`triangular`, with rows of 0 added to make it square."""
    r = triangular(a)
    rows, width = r.shape
    return r if rows == width else np.vstack([r, np.zeros((width - rows, width))])


def _is_triangular(a: Floats) -> bool:
    return not np.any(a, where=np.tri(len(a), a.shape[1], -1, bool))


def _shifted(x: Floats, y: Floats, weights: Floats | None, shift: Floats) -> Floats:
    """A itself, laid out in memory as x is."""
    by_column = x.strides[0] <= x.strides[1] or x.shape[1] < _FEW_COLUMNS
    a = np.empty((len(y), len(shift)), order="F" if by_column else "C")
    np.subtract(x, shift[1:-1], out=a[:, 1:-1])
    np.subtract(y, shift[-1], out=a[:, -1])
    a[:, 0] = 1
    if weights is not None:
        a *= np.sqrt(weights)[:, None]
    return a


def _gram(a: Floats) -> Floats:
    """AᵀA. The BLAS routine for it is slow on three columns."""
    return a.T @ a if a.shape[1] > 3 else np.array([column @ a for column in a.T])


def _cholesky(gram: Floats) -> Floats | None:
    """R with RᵀR = gram, if no column is 0 or nearly a sum of the others."""
    squares = gram.diagonal()
    if np.all((squares > _LEAST_SQUARE) & np.isfinite(squares)) and _well_conditioned(gram):
        return np.asarray(np.linalg.cholesky(gram).T, float)
    return None


def _by_cholesky(a: Floats) -> Floats | None:
    """Also where some columns are 0, or where only the target is nearly a sum of the others."""
    gram = _gram(a)
    squares = gram.diagonal()
    used = squares > _LEAST_SQUARE
    if not np.isfinite(squares).all() or a[:, ~used].any():  # overflow or underflow
        return None
    unused = np.flatnonzero(~used)
    gram[unused, unused] = 1  # keeps the matrix definite; undone below
    fit = np.zeros(len(gram))
    if not _well_conditioned(gram):
        if not _well_conditioned(gram[:-1, :-1]):
            return None
        # Only the fit is too good for Cholesky. Factor its residual in place of y.
        fit[:-1] = np.linalg.solve(gram[:-1, :-1], gram[:-1, -1])
        residual = a[:, -1] - a @ fit
        gram[-1] = gram[:, -1] = residual @ a
        gram[-1, -1] = residual @ residual
        if not _well_conditioned(gram):
            return None
    r = np.asarray(np.linalg.cholesky(gram).T, float)
    r[unused, unused] = 0
    r[:, -1] += r @ fit
    return r


def _well_conditioned(gram: Floats) -> bool:
    lowered = gram.copy()
    np.fill_diagonal(lowered, gram.diagonal() * (1 - _LEAST_EIGENVALUE))
    try:
        np.linalg.cholesky(lowered)
    except np.linalg.LinAlgError:
        return False
    return True
