"""Finds the rows of sums or averages that close a table, by their values."""

import math
from dataclasses import dataclass
from decimal import Decimal

import numpy as np

from gdfit.common.rows import Floats, Indices

MAX_CLOSING_ROWS = 8
TAIL_ROWS = 24  # the closing rows, and enough above them to show what ordinary rows look like
MIN_ROWS_ABOVE = 4  # in 1, 2, 3 the last is a sum by chance
# Rows are skipped only if ordinary ones would match as well in fewer tables than this share.
MAX_CHANCE = 1e-4
ROUNDING = 1e-9  # relative, of a sum that another program added up in another order
_NEAR_SUM = 0.01  # relative: no rounding of the cells above explains more
_NEAR_MEAN = 0.6  # of the last digit's step: its own rounding, and a little for the cells above
_NEAR_IN_SPREAD = 0.1


@dataclass
class Ending:
    """A run of one shard's rows, on the way to knowing how many of its last rows are summaries."""

    sums: Floats
    counts: Indices
    starts: bool  # whether the run starts with the shard
    tail: Floats | None  # the last rows as (columns, rows), once the run ends with the shard
    labelled: int = 0  # the rows from a label such as "Total" to the end
    found: int = 0
    chance: float = 1


def merge_endings(endings: dict[int, Ending], later: dict[int, Ending]) -> None:
    """Adds later rows, and keeps of the shards that are complete only those with a summary."""
    for shard, ending in later.items():
        if earlier := endings.pop(shard, None):
            sums, counts = earlier.sums + ending.sums, earlier.counts + ending.counts
            ending = Ending(sums, counts, earlier.starts, ending.tail, ending.labelled)
        complete = ending.starts and ending.tail is not None
        if complete and not ending.found:
            ending.found, ending.chance = _closing_rows(ending)
        if not complete or ending.found or ending.labelled:
            endings[shard] = ending


def footers(endings: dict[int, Ending], shards: int) -> dict[int, int]:
    """The count of closing rows in each shard that has some. Many shards give chance many tries."""
    return {
        shard: ending.found
        for shard, ending in endings.items()
        if ending.found and (ending.chance * shards < MAX_CHANCE or ending.labelled)
    }


def _closing_rows(ending: Ending) -> tuple[int, float]:
    """How many last rows start with a summary of all above them, and the chance of that match."""
    assert ending.tail is not None
    if not ending.tail.size:
        return 0, 1
    last = ending.tail[:, ::-1][:, :MAX_CLOSING_ROWS]
    filled = np.isfinite(last)
    # For each of the last rows, the sums and counts of the rows above it.
    sums = ending.sums[:, None] - np.where(filled, last, 0).cumsum(axis=1)
    counts = ending.counts[:, None] - filled.cumsum(axis=1)
    means = sums / np.maximum(counts, 1)
    # Nearly all rows fail this rough test, which spares a folder of thousands of shards the rest.
    spread = np.fmax.reduce(ending.tail, axis=1) - np.fmin.reduce(ending.tail, axis=1)
    reach = np.minimum(_NEAR_IN_SPREAD * spread, _NEAR_MEAN)[:, None]
    near_sum = np.abs(last - sums) <= _NEAR_SUM * np.abs(sums)
    near_mean = np.abs(last - means) <= reach + ROUNDING * np.abs(means)
    candidates = 2 * near_sum.sum(axis=0) >= filled.sum(axis=0)
    candidates |= (near_sum | near_mean | ~filled).all(axis=0)
    for back in np.flatnonzero(candidates & filled.any(axis=0))[::-1].tolist():
        above = ending.tail[:, : ending.tail.shape[1] - back - 1]
        columns = np.flatnonzero(filled[:, back] & (counts[:, back] >= MIN_ROWS_ABOVE))
        cells = [(last[at, back], sums[at, back], counts[at, back], above[at]) for at in columns]
        chance = _chance_of_row(cells)
        if chance < MAX_CHANCE or (chance < 1 and ending.labelled == back + 1):
            return back + 1, chance
    return 0, 1


def _chance_of_row(cells: list[tuple[float, float, float, Floats]]) -> float:
    """All of a row's cells must be sums or means, or half of them sums: rates may stand beside."""
    sums, means = [], []
    for value, total, count, above in cells:
        step = _last_place(value)
        # The cells above may be shown rounded, and their errors add up as a random walk does.
        slack = min(step * (1 + math.sqrt(count)) / 2, _NEAR_SUM * abs(total))
        if chance := _chance_of_cell(value, total, slack, above):
            sums.append(chance)
        elif chance := _chance_of_cell(value, total / count, _NEAR_MEAN * step, above):
            means.append(chance)
    if len(sums) + len(means) == len(cells) or 2 * len(sums) >= len(cells):
        return math.prod(sums + means)
    return 1


def _chance_of_cell(value: float, wanted: float, slack: float, above: Floats) -> float | None:
    """How often an ordinary cell would come this near to `wanted`; None if it is not near."""
    error = abs(value - wanted)
    if error > slack + ROUNDING * abs(wanted):
        return None
    above = above[np.isfinite(above)]
    if not len(above) or value in above:
        return 1
    middle = np.median(above)
    reach = max(float(np.median(np.abs(above - middle))), abs(value - middle))
    return min(1.0, max(_last_place(value), 2 * error) / reach)


def _last_place(value: float) -> float:
    """The value of a 1 in the last digit that the number needs: 0.01 for 33.15."""
    exponent = Decimal(repr(float(value))).normalize().as_tuple().exponent
    return 10.0 ** min(int(exponent), 0)
