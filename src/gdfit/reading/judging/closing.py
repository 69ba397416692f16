"""Finds the rows of sums or averages that close a shard, by their values.

Each block leaves an `Ending` for each of its shards, and those add up. Once one spans its shard,
each of the last rows is compared with the sums and the means of the rows above it.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from gdfit.common.rows import Flags, Floats, Indices
from gdfit.reading.formats.shard import Origin, gathered

MAX_CLOSING_ROWS = 8
TAIL_ROWS = 24  # the closing rows, and enough above them to show what ordinary rows look like
MIN_ROWS_ABOVE = 4  # in 1, 2, 3 the last is a sum by chance
MAX_EXTREMES = 2  # rows of minima and of maxima, which may stand between the data and their sums
# Rows are skipped only if ordinary ones would match as well in fewer tables than this share.
MAX_CHANCE = 1e-4
ROUNDING = 1e-9  # relative, of a sum that another program added up in another order
_NEAR_SUM = 0.01  # relative: no rounding of the cells above explains more
_NEAR_MEAN = 0.6  # of the last digit's step: its own rounding, and a little for the cells above
_NEAR_IN_SPREAD = 0.1  # of the last rows' range; else any 0 or 1 would be the mean of its column
_MAX_DECIMALS = 16
_COLUMNS_AT_ONCE = 1000  # of all the shards that are judged together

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
    view: int  # 0 leaves out the shard's rows of weight 0, and 1 has them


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
    """The ending of each of a block's pieces, in each view of the block's numbers.

    `weighted` lists the rows whose weight is not 0.
    """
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
            ending = Ending(
                sums,
                counts,
                tail=numbers[:, tail].copy(),
                weighted=is_weighted[tail].copy(),
                starts=piece.is_first,
                ends=piece.is_last,
                labelled=origin.labelled,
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
    lots = gathered(whole.values(), lambda ending: len(ending.sums), _COLUMNS_AT_ONCE)
    judged = zip(whole, chain.from_iterable(map(_judged, lots)), strict=True)
    endings.update((key, ending) for key, ending in judged if ending.found or ending.labelled)


def footers(endings: Endings, shards: int) -> dict[int, int]:
    """The count of closing rows in each shard that has some. Many shards give chance many tries."""
    return {
        key.shard: ending.found
        for key, ending in sorted(endings.items(), key=lambda item: item[1].found)
        if ending.found and (ending.chance * shards < MAX_CHANCE or ending.labelled)
    }


def _judged(endings: list[Ending]) -> Iterator[Ending]:
    """Each with its count of closing rows, and the chance of so good a match."""
    for ending, errors in zip(endings, _errors(endings), strict=True):
        matches = []
        for n in np.flatnonzero(~np.isnan(errors).all(axis=0)).tolist():
            summary, first = int(_SUMMARIES[n]), int(_FIRSTS[n])
            chance = _chance(ending, summary, first, errors[:, n])
            if chance < MAX_CHANCE or (chance < 1 and ending.labelled == first):
                matches.append((-summary, chance, first))
        # The topmost summary counts: with the rows above it that it matches best, and the fewest.
        _, chance, first = min(matches, default=(0, 1, 0))
        yield ending._replace(found=first, chance=chance)


def _errors(endings: list[Ending]) -> Floats:
    """By how much each cell of a summary misses its sum or mean, as (shards, columns, tries).

    It is NaN for a cell that is neither, and for all cells of a row that is no summary. Many
    shards are tried at once, since a folder may have thousands.
    """
    tails = np.full((len(endings), len(endings[0].sums), TAIL_ROWS), np.nan)
    for tail, ending in zip(tails, endings, strict=True):
        tail[:, TAIL_ROWS - ending.tail.shape[1] :] = ending.tail
    last = tails[:, :, ::-1][:, :, :MAX_CLOSING_ROWS]
    spread = np.fmax.reduce(tails, axis=2) - np.fmin.reduce(tails, axis=2)

    cells, steps = last[:, :, _SUMMARIES - 1], _last_places(last)[:, :, _SUMMARIES - 1]
    closing_sums, closing_counts = np.nancumsum(last, axis=2), (~np.isnan(last)).cumsum(axis=2)
    sums = np.array([e.sums for e in endings])[:, :, None] - closing_sums[:, :, _FIRSTS - 1]
    counts = np.array([e.counts for e in endings])[:, :, None] - closing_counts[:, :, _FIRSTS - 1]
    judged = ~np.isnan(cells) & (counts >= MIN_ROWS_ABOVE)
    means = sums / np.maximum(counts, 1)

    # The cells above may be shown rounded, and their errors add up as a random walk does.
    slack = np.minimum(steps * (1 + np.sqrt(counts)) / 2, _NEAR_SUM * np.abs(sums))
    is_sum = judged & (np.abs(cells - sums) <= slack + ROUNDING * np.abs(sums))
    slack = np.minimum(_NEAR_MEAN * steps, _NEAR_IN_SPREAD * spread[:, :, None])
    is_mean = judged & (np.abs(cells - means) <= slack + ROUNDING * np.abs(means))
    # All of a row's cells must be sums or means, or half of them sums: rates may stand beside.
    is_summary = (is_sum | is_mean | ~judged).all(axis=1)
    is_summary |= 2 * is_sum.sum(axis=1) >= judged.sum(axis=1)
    errors = np.abs(cells - np.select([is_sum, is_mean], [sums, means], np.nan))
    return np.where(is_summary[:, None, :], errors, np.nan)


def _chance(ending: Ending, summary: int, first: int, errors: Floats) -> float:
    """How often an ordinary row would match with errors as small as these. 1 if it cannot count."""
    above, row = ending.tail[:, :-first], ending.tail[:, -summary]
    between = ending.tail[:, -first:-summary].T
    if not ending.weighted[-summary] or not all(_is_extreme(one, above) for one in between):
        return 1
    chance, nearness = 1.0, np.maximum(_last_places(row), 2 * errors)
    for at in np.flatnonzero(~np.isnan(errors)):
        ordinary = above[at][~np.isnan(above[at])]
        if len(ordinary) and row[at] not in ordinary:
            middle = np.median(ordinary)
            reach = max(np.median(np.abs(ordinary - middle)), abs(row[at] - middle))
            chance *= 1 if nearness[at] >= reach else nearness[at] / reach
    return chance


def _is_extreme(row: Floats, above: Floats) -> bool:
    """Whether a row could hold the minima, or the maxima, of the rows above, rounded or not."""
    beyond, slack = above - row[:, None], _last_places(row)[:, None] / 2
    return not (np.isnan(row).all() or ((beyond > slack).any() and (beyond < -slack).any()))


def _last_places(values: Floats) -> Floats:
    """The value of a 1 in the last digit that each number needs: 0.01 for 33.15."""
    places = np.full(values.shape, 10.0**-_MAX_DECIMALS)
    for decimals in reversed(range(_MAX_DECIMALS)):
        places[values.round(decimals) == values] = 10.0**-decimals
    return places
