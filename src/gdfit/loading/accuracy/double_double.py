"""Arrays with about 32 digits, as pairs of float64 (Dekker, 1971). longdouble is not portable."""

import math

import numpy as np

from gdfit.common.rows import Floats, Indices

Pair = tuple[Floats, Floats]  # a number is their sum; the second holds what the first cannot


def of(a: Floats) -> Pair:
    """The same numbers as a pair."""
    return a, np.zeros_like(a)


def two_sum(a: Floats, b: Floats) -> Pair:
    """a + b and its rounding error."""
    high = a + b
    from_b = high - a
    return high, (a - (high - from_b)) + (b - from_b)


def _halves(a: Floats) -> Pair:
    """Two halves of 26 bits, whose products are exact."""
    scaled = a * (2.0**27 + 1)
    high = scaled - (scaled - a)
    return high, a - high


def add(a: Pair, b: Pair) -> Pair:
    """a + b"""
    high, error = two_sum(a[0], b[0])
    return two_sum(high, error + a[1] + b[1])


def multiply(a: Pair, b: Pair) -> Pair:
    """a · b"""
    high = a[0] * b[0]
    (a1, a2), (b1, b2) = _halves(a[0]), _halves(b[0])
    error = ((a1 * b1 - high) + a1 * b2 + a2 * b1) + a2 * b2
    return high, error + a[0] * b[1] + a[1] * b[0]


def total(a: Pair) -> Pair:
    """The sum along the first axis."""
    high, low = a[0], a[1].sum(axis=0)
    while (half := len(high) // 2) > 0:
        sums, errors = two_sum(high[:half], high[half : 2 * half])
        high, low = np.concatenate([sums, high[2 * half :]]), low + errors.sum(axis=0)
    return two_sum(high[0], low)


def totals(a: Pair, cells: Indices, size: int) -> Pair:
    """The sum in each cell. Numbers that are rounded to one coarse grid add up without error."""
    grid = math.ldexp(4, math.frexp(float(np.abs(a[0]).sum()))[1])
    coarse = (a[0] + grid) - grid
    high, low = (np.bincount(cells, half, size) for half in (coarse, a[0] - coarse + a[1]))
    return two_sum(high.astype(float), low.astype(float))
