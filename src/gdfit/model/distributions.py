"""Tails of Student's t and Fisher's F. Importing SciPy for them would double a small fit's time."""

import math
from functools import cache
from itertools import count

_STIRLING_FROM = 1000  # from here on, two terms of Stirling's series give all the digits


def _log_beta(a: float, b: float) -> float:
    small, large = sorted((a, b))
    if large < _STIRLING_FROM:
        return math.lgamma(a) + math.lgamma(b) - math.lgamma(a + b)

    def stirling(z: float) -> float:
        return 1 / (12 * z) - 1 / (360 * z**3)

    # The difference of two large log-gammas would lose its digits.
    rise = (large - 0.5) * math.log1p(small / large) + small * (math.log(a + b) - 1)
    return math.lgamma(small) - rise - stirling(a + b) + stirling(large)


def _incomplete_beta(a: float, b: float, odds: float) -> float:
    """I_x(a, b) at x = 1 / (1 + odds), by DiDonato and Morris's continued fraction."""
    if odds in (0, math.inf):
        return 1.0 if odds == 0 else 0.0
    x, y = 1 / (1 + odds), odds / (1 + odds)
    if a * y - b * x + y - x < -1e-9:  # the fraction converges on the other side
        return 1 - _incomplete_beta(b, a, 1 / odds)
    excess = a * y - b * x + 1
    fraction = upper = a * excess / (a + 1)
    lower = 0.0
    for m in count(1):
        share = m * (b - m) * x / (a + 2 * m - 1)
        numerator = share * (a + m - 1) * (a + b + m - 1) * x / (a + 2 * m - 1)
        denominator = m + share + (a + m) * (excess + m * (1 + y)) / (a + 2 * m + 1)
        upper, lower = denominator + numerator / upper, 1 / (denominator + numerator * lower)
        fraction *= upper * lower
        if not abs(upper * lower - 1) > 1e-15:
            break
    return math.exp(-a * math.log1p(odds) - b * math.log1p(1 / odds) - _log_beta(a, b)) / fraction


def f_tail(f: float, numerator: int, denominator: int) -> float:
    """The chance of an F at least this large, with these degrees of freedom."""
    return _incomplete_beta(denominator / 2, numerator / 2, f * numerator / denominator)


def t_tails(t: float, freedom: int) -> float:
    """The chance of a t at least this far from 0, on either side."""
    return f_tail(t * t, 1, freedom)


@cache
def t_quantile(confidence: float, freedom: int) -> float:
    """The t whose two tails leave `confidence` between them, by bisection."""
    low, high = 0.0, 1e6
    while low < (middle := (low + high) / 2) < high:
        low, high = (middle, high) if t_tails(middle, freedom) > 1 - confidence else (low, middle)
    return high
