"""Round values for an axis, written out in full: no offset in a corner, and no mathtext to load."""

import math
from typing import NamedTuple

import numpy as np
from matplotlib.axis import Axis
from matplotlib.ticker import MaxNLocator

from gdfit.common.rows import Floats

# For `Axis.set_units`.
DATES = "days since 1970-01-01"
COUNTS = "whole numbers"

_ROUND_STEPS = (1, 2, 5, 10)
_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
_LEAST_GROUPED = 10_000  # so that a year gets no comma
_MOST_CHARACTERS = len("-1,000,000")  # past this, 1e+07 is easier to read
_PLAIN_POWERS = range(-3, 7)  # of ten: 0.001 to 1,000,000
_DAYS_IN = {"s": 1 / 86_400, "m": 1 / 1440, "D": 1, "M": 30.44, "Y": 365.25}  # NumPy's units
_DATE_STEPS = {
    "s": (1, 5, 15, 30),
    "m": (1, 2, 5, 15, 30, 60, 180, 360, 720),
    "D": (1, 2, 7, 14),
    "M": (1, 3, 6),
    "Y": (1, 2, 5, 10, 20, 50, 100, 1000, 10_000),
}


class Ticks(NamedTuple):
    """Where an axis is marked, and with what."""

    values: Floats
    labels: list[str]


def ticks_for(axis: Axis, most: int) -> Ticks:
    """About `most` ticks or fewer, all within the axis's limits."""
    low, high = sorted(axis.get_view_interval())
    if axis.units == DATES:
        ticks = _dates(low, high, most)
    elif axis.get_scale() == "symlog":  # of steps, from 0
        powers = _powers(1, max(high, 10), most)
        ticks = Ticks(np.append(0, powers.values), ["0", *powers.labels])
    elif axis.get_scale() == "log" and high > 10 * low:
        ticks = _powers(low, high, most)
    else:
        values = _round_values(low, high, most, whole=axis.units == COUNTS)
        ticks = Ticks(values, _written(values))
    inside = np.flatnonzero((low <= ticks.values) & (ticks.values <= high))
    return Ticks(ticks.values[inside], [ticks.labels[at] for at in inside])


def _round_values(low: float, high: float, most: int, whole: bool) -> Floats:
    locator = MaxNLocator(most, steps=_ROUND_STEPS, integer=whole, min_n_ticks=1)
    return np.asarray(locator.tick_values(low, high), float)


def _written(values: Floats) -> list[str]:
    """Evenly spaced values, with the digits that tell them apart."""
    decimals = 1 - math.floor(math.log10(values[1] - values[0]))
    grouping = "," if np.abs(values).max() >= _LEAST_GROUPED else ""
    rounded = [round(value, decimals) + 0.0 for value in values.tolist()]
    labels = [f"{value:{grouping}.{max(decimals, 0)}f}" for value in rounded]
    if decimals > 0:
        labels = [text.rstrip("0").rstrip(".") for text in labels]
    if max(map(len, labels)) > _MOST_CHARACTERS:
        scientific = [np.format_float_scientific(v, trim="-") if v else "0" for v in rounded]
        labels = min(labels, scientific, key=lambda texts: max(map(len, texts)))
    return [text.replace("-", "−") for text in labels]


def _powers(low: float, high: float, most: int) -> Ticks:
    """Powers of ten; also their doubles and halves, where there is room."""
    powers = range(math.floor(math.log10(low)), math.floor(math.log10(high)) + 1)
    is_plain = powers[1] in _PLAIN_POWERS and powers[-1] in _PLAIN_POWERS
    if is_plain and low > 1 and 3 * math.log10(high / low) <= most:
        values = np.array([step * 10.0**power for power in powers for step in (1, 2, 5)])
    else:
        stride = math.ceil(len(powers) / most)
        powers = range(math.ceil(powers[0] / stride) * stride, powers.stop, stride)
        values = np.array([10.0**power for power in powers])
    if is_plain:
        return Ticks(values, [f"{value:,.15g}" for value in values])
    return Ticks(values, [f"10{str(power).translate(_SUPERSCRIPTS)}" for power in powers])


def _dates(low: float, high: float, most: int) -> Ticks:
    steps = [(unit, step) for unit, steps in _DATE_STEPS.items() for step in steps]
    unit, step = next(
        ((unit, step) for unit, step in steps if high - low <= most * step * _DAYS_IN[unit]),
        steps[-1],
    )
    first, last = (math.floor(days / _DAYS_IN[unit] / step) for days in (low, high))
    moments = (step * np.arange(first, last + 2)).astype(f"datetime64[{unit}]")
    days = moments.astype("datetime64[s]").astype(float) * _DAYS_IN["s"]
    return Ticks(days, [str(moment).replace("T", " ") for moment in moments])
