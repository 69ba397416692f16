"""A factor: a few rows that have the same sums of products as many, and so give the same fit.

The many rows are A = √w · [1, X - shift, y - shift], and their factor is any F with FᵀF = AᵀA.
So A is its own factor, two factors stacked are the factor of all their rows, and a tall factor
can be compressed to a triangle. The shift keeps the digits of columns that lie far from 0.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from operator import iadd
from typing import Self

import numpy as np

from gdfit.common.rows import Floats
from gdfit.model.triangles import solved, solved_transposed

# Cholesky loses about 1e-16 / λ, where λ is the least eigenvalue of the scaled AᵀA. Columns whose
# λ is above this are called well conditioned. Others are factored by QR, which is slower.
_LEAST_EIGENVALUE = 1e-5
_NEAR = 4  # a shift that grows the squares by at most this much lowers λ by no more
_LEAST_SQUARE = 1e-250  # a sum of squares below this may have lost terms to underflow
_QR_IS_CHEAP = 50_000  # rows x columns², below which the checks on Cholesky cost more than QR
_FEW_COLUMNS = 8  # with fewer, NumPy's loop along a row is mostly overhead
_MEDIAN_ROWS = 15  # enough to land near the middle of a block
_CACHED_CELLS = 2**18  # this many numbers stay in the processor's cache
# Compressing costs width³, so rows wait in a pile until it has 4 for each column and 1,000 more.
_PILE_ROWS_A_COLUMN, _PILE_ROWS = 4, 1000


@dataclass(frozen=True)
class Factor:
    """The factor of some rows. Its first column is the constant, and its last the target."""

    matrix: Floats
    shift: Floats  # what was taken off each column; 0 for the constant
    conditioned_gram: Floats | None = None  # AᵀA, if it was found to be well conditioned

    @classmethod
    def empty(cls, width: int) -> Self:
        """The factor of no rows."""
        return cls(np.empty((0, width)), np.zeros(width))

    @classmethod
    def of(cls, x: Floats, y: Floats, weights: Floats | None = None) -> Self:
        """The factor of these rows. It is compressed only if they are enough to repay that."""
        shift = _middle(x, y)
        step = max(_CACHED_CELLS // len(shift), _pile_limit(len(shift)))
        runs = [slice(start, start + step) for start in range(0, len(y), step)]

        def shifted(rows: slice) -> Floats:
            return _shifted(x[rows], y[rows], None if weights is None else weights[rows], shift)

        if len(y) <= _pile_limit(len(shift)):
            return cls(shifted(slice(None)), shift)
        if len(runs) > 1:  # a run at a time, so that A is never whole in memory
            gram = reduce(iadd, (_gram(shifted(rows)) for rows in runs))
            if _is_conditioned(gram):
                return cls(_cholesky(gram), shift, gram)
        return cls.stacked([cls(shifted(rows), shift).compressed() for rows in runs]).compressed()

    @classmethod
    def stacked(cls, factors: Sequence[Self]) -> Self:
        """The factor of all their rows, under the first one's shift, and not compressed."""
        first, *others = [factor for factor in factors if len(factor.matrix)] or factors[:1]
        if not others:
            return first
        shape = sum(len(factor.matrix) for factor in factors), len(first.shift)
        matrix, start = np.empty_like(first.matrix, shape=shape), 0
        for factor in (first, *others):
            own = matrix[start : start + len(factor.matrix)]
            np.multiply(factor.matrix[:, :1], factor.shift - first.shift, out=own)
            own += factor.matrix
            start += len(own)
        return cls(matrix, first.shift)

    @classmethod
    def combined(cls, factors: Sequence[Self]) -> Self:
        """As `stacked` and `compressed`, but it adds up each one's FᵀF, which is found only once.

        That pays for the folds, which are combined again and again.
        """
        filled = [factor for factor in factors if len(factor.matrix)]
        rows, width = sum(len(factor.matrix) for factor in filled), len(factors[0].shift)
        if len(filled) > 1 and _may_use_cholesky(rows, width):
            # Under another shift, F becomes F + f mᵀ, for its first column f and the move m.
            # That adds m sᵀ + s mᵀ to FᵀF, where s = Fᵀf + fᵀf m / 2.
            moves = np.array([factor.shift - filled[0].shift for factor in filled])
            sums = np.array([factor.gram[0] for factor in filled])
            sums += sums[:, :1] * moves / 2
            gram = np.vstack([moves, sums]).T @ np.vstack([sums, moves])
            for factor in filled:
                gram += factor.gram
            # Rows that are well conditioned apart are so together, unless they lie far apart.
            squares = sum(factor.gram.diagonal() for factor in filled)
            are_near = np.all(gram.diagonal() <= _NEAR * squares)
            are_conditioned = all(factor.conditioned_gram is not None for factor in filled)
            if (are_near and are_conditioned) or _is_conditioned(gram):
                return cls(_cholesky(gram), filled[0].shift, gram)
        return cls.stacked(factors).compressed()

    def compressed(self) -> Self:
        """The same rows as a triangle, if they are more than the columns."""
        rows, width = self.matrix.shape
        if rows <= width:
            return self
        r = None
        if _may_use_cholesky(rows, width):
            if _is_conditioned(gram := _gram(self.matrix)):
                return type(self)(_cholesky(gram), self.shift, gram)
            r = _cholesky_of_features(self.matrix, gram)
        return type(self)(_qr(self.matrix) if r is None else r, self.shift)

    def widened(self, positions: Sequence[int], width: int) -> Self:
        """With its columns at these positions, and columns of 0 between them."""
        matrix, shift = np.zeros((len(self.matrix), width)), np.zeros(width)
        matrix[:, positions], shift[positions] = self.matrix, self.shift
        return type(self)(matrix, shift)

    def about(self, shift: Floats) -> Floats:
        """The matrix that it would have under another shift."""
        return self.matrix + np.outer(self.matrix[:, 0], self.shift - shift)

    @cached_property
    def gram(self) -> Floats:
        """FᵀF: the sums of the columns' products."""
        return _gram(self.matrix) if self.conditioned_gram is None else self.conditioned_gram

    @property
    def weight(self) -> float:
        """The sum of the rows' weights."""
        return float(self.matrix[:, 0] @ self.matrix[:, 0])

    def moments(self) -> tuple[Floats, Floats]:
        """Each column's mean and standard deviation."""
        ones, weight = self.matrix[:, 0], self.weight
        means = ones @ self.matrix / weight
        deviations = norms(self.matrix - ones[:, None] * means) / np.sqrt(weight)
        return means + self.shift, deviations


def piled(factors: list[Factor]) -> list[Factor]:
    """The same factors, or one in their place once they have enough rows to repay compressing."""
    filled = [factor for factor in factors if len(factor.matrix)] or factors[:1]
    if sum(len(factor.matrix) for factor in filled) <= _pile_limit(len(factors[0].shift)):
        return filled
    return [Factor.stacked(filled).compressed()]


def merged(factors: Iterable[Factor]) -> Factor:
    """One compressed factor for all their rows. Only a pile of them is held at a time."""
    pile: list[Factor] = []
    for factor in factors:
        pile = piled([*pile, factor])
    return Factor.stacked(pile).compressed()


def norms(a: Floats) -> Floats:
    """The length of each column."""
    lengths: Floats = np.sqrt(np.einsum("ij,ij->j", a, a))
    return lengths


def triangular(a: Floats) -> Floats:
    """An upper triangular R with RᵀR = AᵀA, which may be A itself.

    It is square, unless A has fewer rows than columns.
    """
    rows, width = a.shape
    if rows > width:
        return Factor(a, np.zeros(width)).compressed().matrix
    is_triangular = not np.any(a, where=np.tri(rows, width, -1, bool))
    return a if is_triangular else _qr(a)


def square_triangular(a: Floats) -> Floats:
    """`triangular`, with rows of 0 added to make it square."""
    r = triangular(a)
    rows, width = r.shape
    return r if rows == width else np.vstack([r, np.zeros((width - rows, width))])


def _pile_limit(width: int) -> int:
    return _PILE_ROWS_A_COLUMN * width + _PILE_ROWS


def _middle(x: Floats, y: Floats) -> Floats:
    """A shift for these rows. A median of their own values makes a constant column exactly 0."""
    step = max(1, len(y) // _MEDIAN_ROWS)
    few = np.sort(np.column_stack([x[::step], y[::step]]), axis=0)
    return np.concatenate([[0], few[len(few) // 2]])


def _shifted(x: Floats, y: Floats, weights: Floats | None, shift: Floats) -> Floats:
    """A itself, laid out in memory as x is, which makes the copy quick."""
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


def _qr(a: Floats) -> Floats:
    return np.asarray(np.linalg.qr(a, mode="r"), float)


def _may_use_cholesky(rows: int, width: int) -> bool:
    return rows > width and rows * width**2 > _QR_IS_CHEAP


def _is_conditioned(gram: Floats) -> bool:
    """Whether no column is 0, or nearly a sum of the others."""
    squares = gram.diagonal()
    if not np.all((squares > _LEAST_SQUARE) & np.isfinite(squares)):
        return False
    lowered = gram.copy()
    np.fill_diagonal(lowered, squares * (1 - _LEAST_EIGENVALUE))
    try:
        _cholesky(lowered)  # fails if that has taken an eigenvalue below 0
    except np.linalg.LinAlgError:
        return False
    return True


def _cholesky(gram: Floats) -> Floats:
    """The upper triangular R with RᵀR = gram."""
    return np.asarray(np.linalg.cholesky(gram.T).T, float)  # NumPy copies a transpose faster


def _cholesky_of_features(a: Floats, gram: Floats) -> Floats | None:
    """R, if only columns of 0, or a nearly perfect fit, stand in the way of Cholesky.

    The other features are factored alone, and the target's column comes from its residual.
    """
    is_used = gram.diagonal() > _LEAST_SQUARE
    if not np.isfinite(gram[-1, -1]) or a[:, ~is_used].any():  # overflow or underflow
        return None
    used = np.flatnonzero(is_used[:-1])
    if not len(used) or not _is_conditioned(of_features := gram[np.ix_(used, used)]):
        return None
    top = _cholesky(of_features)
    explained, fit = solved_transposed(top, gram[used, -1]), np.zeros(len(gram))
    fit[used] = solved(top, explained)
    residual = a[:, -1] - a @ fit
    missed = solved_transposed(top, (residual @ a)[used])  # what rounding kept out of the fit
    r = np.zeros(gram.shape)
    r[np.ix_(used, used)], r[used, -1] = top, explained + missed
    r[-1, -1] = np.sqrt(np.maximum(residual @ residual - missed @ missed, 0))
    return r
