"""Numbers such as -999 that stand for a missing value, and when they must be asked about."""

import numpy as np

from gdfit.common.rows import Flags, Floats

_NINES = [10**digits - 1 for digits in range(2, 11)]
# Surveys also use 98 and 97, for "refused" and "does not know".
_HIGH = [nines - less for nines in _NINES for less in (0, 1, 2)]
_DECIMAL = [9.99, 99.9, 99.99, 999.9, 999.99, 9999.9, 9999.99]
# Those of weather stations, well logs (999.25) and sensors (200), and the least integers.
_NEGATIVE = [1, 9, 77, 88, 100, 200, 666, 777, 888, 1000, 999.25, 2**15, 2**31]
_LIMITS = [2**15 - 1, 2**16 - 1, 2**31 - 1, 2**32 - 1]
_POSITIVE = _HIGH + _DECIMAL

CODES = np.array(sorted([*_POSITIVE, *_LIMITS, *(-code for code in _POSITIVE + _NEGATIVE)]), float)
MIN_REPEATS = 2
_LEAST_NEGATIVE = -9  # -1 beside 0 and 1 is a scale


def are_codes(values: Floats | np.float64) -> Flags:
    """Which values are among the usual codes."""
    nearest = CODES.take(CODES.searchsorted(values), mode="clip")
    found: Flags = nearest == values
    return found


def without_end_codes(values: Floats) -> tuple[Floats, list[float]]:
    """The values less the codes at either end, where alone they can be far off; and those codes."""
    codes = []
    for extreme in (np.min, np.max):
        while len(values) and are_codes(code := extreme(values)):
            values = values[values != code]
            codes.append(float(code))
    return values, codes


def far_codes(counts: dict[float, int], low: float, high: float) -> dict[float, int]:
    """The repeated codes that lie far from a column's other values, which run from low to high.

    Far is farther than those values spread, or well below zero where none of them is negative.
    """
    if not low < high:
        return {}
    far = dict(counts)
    # A code near the other values is one of them, and brings the next code nearer.
    while near := [code for code in far if not _is_far(code, low, high)]:
        low, high = min(low, *near), max(high, *near)
        far = {code: count for code, count in far.items() if code not in near}
    return {code: count for code, count in sorted(far.items()) if count >= MIN_REPEATS}


def _is_far(code: float, low: float, high: float) -> bool:
    return max(low - code, code - high) > high - low or (code <= _LEAST_NEGATIVE and low >= 0)
