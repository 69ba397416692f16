"""A few rows that stand for many: F with FᵀF = AᵀA, where A = √w · [1, X - shift, y - shift]."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from gdfit.base.rows import Floats

# Cholesky loses about 1e-16 / λ, where λ is the least eigenvalue of the scaled Gram matrix.
_LEAST_EIGENVALUE = 1e-5
_QR_IS_CHEAP = 200_000  # rows x columns²


@dataclass(frozen=True)
class Factor:
    matrix: Floats
    shift: Floats  # 0 for the column of ones

    @classmethod
    def empty(cls, width: int) -> Self:
        return cls(np.empty((0, width)), np.zeros(width))

    @classmethod
    def of(cls, x: Floats, y: Floats, weights: Floats | None = None, *, qr: bool = False) -> Self:
        # A median of the data's own values is near the mean, and makes a constant exactly 0.
        step = max(1, len(y) // 15)
        few = np.sort(np.column_stack([x[::step], y[::step]]), axis=0)
        shift = np.concatenate([[0], few[len(few) // 2]])
        by_column = x.strides[0] <= x.strides[1]
        a = np.empty((len(y), len(shift)), order="F" if by_column else "C")
        np.subtract(x, shift[1:-1], out=a[:, 1:-1])
        np.subtract(y, shift[-1], out=a[:, -1])
        a[:, 0] = 1
        if weights is not None:
            a *= np.sqrt(weights)[:, None]
        return cls(triangular(a) if qr else _compressed(a), shift)

    def shifted(self, shift: Floats) -> Floats:
        """The matrix as it would be under another shift."""
        return self.matrix + self.matrix[:, :1] * (self.shift - shift)

    def merged(self, other: Self, *, qr: bool = False) -> Self:
        if not len(self.matrix):
            return other
        stack = np.vstack([self.matrix, other.shifted(self.shift)])
        if len(stack) > 3 * len(self.shift):  # refactoring every time would cost width³ a block
            stack = triangular(stack) if qr else _compressed(stack)
        return type(self)(stack, self.shift)

    def widened(self, positions: Sequence[int], width: int) -> Self:
        """The same rows with more columns, which are all 0."""
        matrix, shift = np.zeros((len(self.matrix), width)), np.zeros(width)
        matrix[:, positions], shift[positions] = self.matrix, self.shift
        return type(self)(matrix, shift)

    @classmethod
    def stacked(cls, factors: Sequence[Self]) -> Self:
        filled = [factor for factor in factors if len(factor.matrix)] or factors[:1]
        return cls(np.vstack([f.shifted(filled[0].shift) for f in filled]), filled[0].shift)


def triangular(a: Floats) -> Floats:
    """R of Householder's QR: at most square."""
    return np.asarray(np.linalg.qr(a, mode="r"), float) if len(a) else a


def _compressed(a: Floats) -> Floats:
    """Cholesky where it is as good as QR, since it is several times faster."""
    rows, width = a.shape
    if rows <= 2 * width:
        return a
    if rows * width**2 < _QR_IS_CHEAP:
        return triangular(a)
    gram = a.T @ a
    factor = _cholesky(gram, a)
    if factor is None and _cholesky(gram[:-1, :-1], a[:, :-1]) is not None:
        # Only the fit is too good for Cholesky. Factor its residual in place of y.
        used = np.flatnonzero(gram.diagonal()[:-1])
        fit = np.zeros(width)
        fit[used] = np.linalg.solve(gram[np.ix_(used, used)], gram[used, -1])
        residual = a[:, -1] - a @ fit
        gram[-1] = gram[:, -1] = residual @ a
        gram[-1, -1] = residual @ residual
        factor = _cholesky(gram, a)
        if factor is not None:
            factor[:, -1] += factor @ fit
    return triangular(a) if factor is None else factor


def _cholesky(gram: Floats, a: Floats) -> Floats | None:
    squares = gram.diagonal()
    used = squares > 1e-250
    if not np.isfinite(squares).all() or a[:, ~used].any():  # overflow or underflow
        return None
    inner = gram if used.all() else gram[np.ix_(used, used)]
    try:
        np.linalg.cholesky(inner - np.diag(_LEAST_EIGENVALUE * squares[used]))
    except np.linalg.LinAlgError:
        return None
    factor = np.zeros((len(inner), len(gram)))
    factor[:, used] = np.linalg.cholesky(inner).T
    return factor
