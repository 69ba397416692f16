"""Finds the rows of sums or averages that close a shard, by their values.

Each block leaves an `Ending` for each of its shards, and those add up. Once one spans its shard,
each of the last rows is compared with the sums and the means of the rows above it.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from typing import NamedTuple

import numpy as np

from gdfit.common.rows import Flags, Floats, Indices
from gdfit.reading.formats.shard import Origin

MAX_CLOSING_ROWS = 8
TAIL_ROWS = 24  # the closing rows, and enough above them to show what ordinary rows look like
MIN_ROWS_ABOVE = 4  # in 1, 2, 3 the last is a sum by chance
MAX_EXTREMES = 2  # rows of minima and of maxima, which may stand between the data and their sums
# Rows are skipped only if ordinary ones would match as well in fewer tables than this share.
MAX_CHANCE = 1e-4
ROUNDING = 1e-9  # relative, of a sum that another program added up in another order
_NEAR_SUM = 0.01  # relative: no rounding of the cells above explains more
_NEAR_MEAN = 0.6  # of the last digit's step: its own rounding, and a little for the cells above
_NEAR_IN_SPREAD = 0.1

# What is tried: which row is the summary, and which is the first closing row.
# Both are counted back from the end, where the last row is 1.
_SUMMARIES, _FIRSTS = np.array(
    [
        (summary, first)
        for summary in range(1, MAX_CLOSING_ROWS + 1)
        for first in range(summary, min(summary + MAX_EXTREMES, MAX_CLOSING_ROWS) + 1)
    ]
).T


class Key(NamedTuple):
    """Whose ending it is."""

    shard: int
    view: int  # of its rows: without those of weight 0, or with them


class Ending(NamedTuple):
    """A run of one shard's rows, as far as it bears on the shard's closing rows."""

    sums: Floats  # of each column
    counts: Indices  # of the cells in those sums
    tail: Floats  # the last rows as (columns, rows); NaN for a gap
    weighted: Flags  # which of those count. A row of weight 0 is never taken for a summary.
    starts: bool  # whether the run starts with the shard
    ends: bool
    labelled: int  # the rows from a label such as "Total" to the end
    found: int = 0  # the count of closing rows, once the run is the whole shard
    chance: float = 1  # that ordinary rows would match as well as those do


Endings = dict[Key, Ending]


def endings_of(
    origins: Sequence[Origin], views: list[Floats], weighted: Indices
) -> Iterator[tuple[Key, Ending]]:
    """For each piece of a block. `weighted` lists the block's rows whose weight is not 0."""
    is_weighted = np.zeros(views[0].shape[1], bool)
    is_weighted[weighted] = True
    stop = 0
    for origin in origins:
        piece, start, stop = origin.piece, stop, stop + origin.rows
        tail = slice(max(start, stop - TAIL_ROWS), stop)
        for view, numbers in enumerate(views):
            values = numbers[:, start:stop]
            sums, counts = values.sum(axis=1), np.full(len(values), origin.rows)
            if np.isnan(sums).any():
                sums, counts = np.nansum(values, axis=1), counts - np.isnan(values).sum(axis=1)
            last_rows = numbers[:, tail].copy(), is_weighted[tail].copy()
            ending = Ending(
                sums, counts, *last_rows, piece.is_first, piece.is_last, origin.labelled
            )
            yield Key(piece.shard.index, view), ending


def add_endings(endings: Endings, later: Iterable[tuple[Key, Ending]]) -> None:
    """Adds later rows. A shard that is then whole is judged, and dropped if it ends as usual."""
    whole: Endings = {}
    for key, ending in later:
        if earlier := endings.pop(key, None):
            ending = ending._replace(
                sums=earlier.sums + ending.sums,
                counts=earlier.counts + ending.counts,
                tail=np.hstack([earlier.tail, ending.tail])[:, -TAIL_ROWS:],
                weighted=np.hstack([earlier.weighted, ending.weighted])[-TAIL_ROWS:],
                starts=earlier.starts,
            )
        if ending.starts and ending.ends and not ending.found:
            whole[key] = ending
        else:
            endings[key] = ending
    for key, ending in zip(whole, _judged(list(whole.values())), strict=True):
        if ending.found or ending.labelled:
            endings[key] = ending


def footers(endings: Endings, shards: int) -> dict[int, int]:
    """The count of closing rows in each shard that has some. Many shards give chance many tries."""
    return {
        key.shard: ending.found
        for key, ending in sorted(endings.items(), key=lambda item: item[1].found)
        if ending.found and (ending.chance * shards < MAX_CHANCE or ending.labelled)
    }


def _judged(endings: list[Ending]) -> Iterator[Ending]:
    """Each with its closing rows. A rough test on all shards at once rules out nearly all tries."""
    if not endings:
        return
    tails = np.full((len(endings), len(endings[0].sums), TAIL_ROWS), np.nan)
    for tail, ending in zip(tails, endings, strict=True):
        tail[:, TAIL_ROWS - ending.tail.shape[1] :] = ending.tail
    last = tails[:, :, ::-1][:, :, :MAX_CLOSING_ROWS]
    # Each of these has the shape (shards, columns, tries).
    cells = last[:, :, _SUMMARIES - 1]
    closing_sums, closing_counts = np.nancumsum(last, axis=2), (~np.isnan(last)).cumsum(axis=2)
    sums = np.array([e.sums for e in endings])[:, :, None] - closing_sums[:, :, _FIRSTS - 1]
    counts = np.array([e.counts for e in endings])[:, :, None] - closing_counts[:, :, _FIRSTS - 1]
    means, filled = sums / np.maximum(counts, 1), ~np.isnan(cells)

    spread = np.fmax.reduce(tails, axis=2) - np.fmin.reduce(tails, axis=2)
    reach = np.minimum(_NEAR_IN_SPREAD * spread, _NEAR_MEAN)[:, :, None]
    near_sum = np.abs(cells - sums) <= _NEAR_SUM * np.abs(sums)
    near_mean = np.abs(cells - means) <= reach + ROUNDING * np.abs(means)
    passes = 2 * near_sum.sum(axis=1) >= filled.sum(axis=1)
    passes |= (near_sum | near_mean | ~filled).all(axis=1)
    passes &= filled.any(axis=1)

    for shard, ending in enumerate(endings):
        matches = []
        for n in np.flatnonzero(passes[shard]).tolist():
            summary, first = int(_SUMMARIES[n]), int(_FIRSTS[n])
            chance = _chance_of_try(ending, summary, first, sums[shard, :, n], counts[shard, :, n])
            if chance < MAX_CHANCE or (chance < 1 and ending.labelled == first):
                matches.append((-summary, chance, first))
        # The topmost summary counts: with the rows above it that it matches best, and the fewest.
        _, chance, first = min(matches, default=(0, 1, 0))
        yield ending._replace(found=first, chance=chance)


def _chance_of_try(
    ending: Ending, summary: int, first: int, sums: Floats, counts: Indices
) -> float:
    """That an ordinary row would match the sums and counts of the rows above the `first` closing
    one as well as the `summary` does. All its cells must be sums or means, or half of them sums,
    since rates may stand beside those."""
    above, row = ending.tail[:, :-first], ending.tail[:, -summary]
    between = ending.tail[:, -first:-summary].T
    if not ending.weighted[-summary] or not all(_is_extreme(one, above) for one in between):
        return 1
    columns = np.flatnonzero(~np.isnan(row) & (counts >= MIN_ROWS_ABOVE))
    as_sums, as_means = [], []
    for at in columns:
        value, total, step = row[at], sums[at], _last_place(row[at])
        # The cells above may be shown rounded, and their errors add up as a random walk does.
        slack = min(step * (1 + math.sqrt(counts[at])) / 2, _NEAR_SUM * abs(total))
        if chance := _chance_of_cell(value, total, slack, above[at]):
            as_sums.append(chance)
        elif chance := _chance_of_cell(value, total / counts[at], _NEAR_MEAN * step, above[at]):
            as_means.append(chance)
    if len(as_sums) + len(as_means) == len(columns) or 2 * len(as_sums) >= len(columns):
        return math.prod(as_sums + as_means)
    return 1


def _is_extreme(row: Floats, above: Floats) -> bool:
    """Whether a row could hold the minima, or the maxima, of the rows above, rounded or not."""
    filled = ~np.isnan(row)
    slack = np.array([_last_place(value) / 2 for value in row[filled]])[:, None]
    beyond = above[filled] - row[filled][:, None]
    return bool(filled.any()) and not ((beyond > slack).any() and (beyond < -slack).any())


def _chance_of_cell(value: float, wanted: float, slack: float, above: Floats) -> float | None:
    """How often an ordinary cell would come this near to `wanted`; None if it is not near."""
    error = abs(value - wanted)
    if error > slack + ROUNDING * abs(wanted):
        return None
    above = above[~np.isnan(above)]
    if not len(above) or value in above:
        return 1
    middle = np.median(above)
    reach = max(float(np.median(np.abs(above - middle))), abs(value - middle))
    return min(1.0, max(_last_place(value), 2 * error) / reach)


def _last_place(value: float) -> float:
    """The value of a 1 in the last digit that the number needs: 0.01 for 33.15."""
    exponent = Decimal(repr(float(value))).normalize().as_tuple().exponent
    return 10.0 ** min(int(exponent), 0)
