"""Solving with an upper triangular matrix. NumPy has no routine that makes use of the zeros."""

import numpy as np

from gdfit.common.rows import Floats

_SMALL = 64  # up to this size, the general routine is as fast


def solved(r: Floats, b: Floats) -> Floats:
    """R⁻¹b, by halves from the bottom up."""
    if len(r) <= _SMALL:
        return np.asarray(np.linalg.solve(r, b), float)
    half = len(r) // 2
    lower = solved(r[half:, half:], b[half:])
    return np.concatenate([solved(r[:half, :half], b[:half] - r[:half, half:] @ lower), lower])


def inverted(r: Floats) -> Floats:
    """R⁻¹, by halves."""
    if len(r) <= _SMALL:
        return np.asarray(np.linalg.inv(r), float)
    half, inverse = len(r) // 2, np.zeros(r.shape)
    upper = inverse[:half, :half] = inverted(r[:half, :half])
    lower = inverse[half:, half:] = inverted(r[half:, half:])
    inverse[:half, half:] = -(upper @ r[:half, half:]) @ lower
    return inverse
