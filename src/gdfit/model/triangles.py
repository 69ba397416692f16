"""Solving with an upper triangular matrix. NumPy has no routine that makes use of the zeros."""

import numpy as np

from gdfit.common.rows import Floats

_SMALL = 64  # up to this size, the general routine is as fast


def solved(r: Floats, b: Floats) -> Floats:
    """R⁻¹b. The lower half is solved first, and then the upper."""
    if len(r) <= _SMALL:
        return np.asarray(np.linalg.solve(r, b), float)
    half = len(r) // 2
    lower = solved(r[half:, half:], b[half:])
    return np.concatenate([solved(r[:half, :half], b[:half] - r[:half, half:] @ lower), lower])


def solved_transposed(r: Floats, b: Floats) -> Floats:
    """R⁻ᵀb. With its rows and columns in reverse order, Rᵀ is upper triangular too."""
    return solved(r.T[::-1, ::-1], b[::-1])[::-1]


def inverted(r: Floats) -> Floats:
    """R⁻¹, from the inverses of its two diagonal blocks."""
    if len(r) <= _SMALL:
        return np.asarray(np.linalg.inv(r), float)
    half, inverse = len(r) // 2, np.zeros(r.shape)
    upper = inverse[:half, :half] = inverted(r[:half, :half])
    lower = inverse[half:, half:] = inverted(r[half:, half:])
    inverse[:half, half:] = -(upper @ r[:half, half:]) @ lower
    return inverse
