"""Which fold each row belongs to: at random, by the value of a column, or by time."""

import math
import zlib
from functools import partial
from typing import NamedTuple

import numpy as np

from gdfit.common.errors import GdfitError
from gdfit.common.params import Split
from gdfit.common.rows import Floats, Indices, Rows
from gdfit.loading.specification import column_named
from gdfit.loading.splits.dealing import groups, value_keys
from gdfit.loading.splits.spans import KeyCounts, cut
from gdfit.loading.spool import Spool
from gdfit.reading.table import Block, Table


class Splitter(NamedTuple):
    """Gives each row its group: the folds or spans in order, and last the hold-out."""

    split: Split
    holdout: int  # the last group
    column: str | None = None  # whose value decides
    starts: Floats | None = None  # the least key of each group but the first

    def groups(self, rows: Rows, positions: Indices) -> Indices:
        """The group of each of these rows, which stand at these positions in the table."""
        if self.column is None or self.starts is None:
            return groups(positions, self.split)
        keys = _keys(rows, self.column, self.split)
        return np.searchsorted(self.starts, keys, side="right").astype(np.uint8)


def splitter_for(table: Table, split: Split, spool: Spool | None) -> Splitter:
    """The splitter that the options ask for.

    A split by a column takes a pass of its own, to count the rows of each value. That pass sets
    each block's rows and positions aside in the spool.
    """
    named = split.group if split.time is None else split.time
    if named is None:
        return Splitter(split, split.folds)
    column = column_named(named, table.roles)
    if split.time is not None and column in table.roles.categories:
        raise GdfitError(f"{column!r} holds text, but a split by time needs numbers or dates")
    counted = table.scan(partial(_count_keys, column, split, spool), KeyCounts.merge)
    if counted is None:  # no rows, which the next pass will say
        return Splitter(split, split.folds)

    keys, counts = counted.totals()
    wanted = _wanted_starts(int(counts.sum()), split)
    if len(keys) <= len(wanted):
        raise _too_few(column, len(keys), len(wanted) + 1, split)
    starts = cut(counts, wanted)
    if split.is_by_time:
        # The first span has two halves, so that a penalty for the second can be chosen within it.
        first = counts[: starts[0]]
        half = cut(first, np.array([first.sum() / 2])) if len(first) > 1 else starts[:1]
        starts = np.append(half, starts)
    holdout = len(starts) if split.holdout else len(starts) + 1  # else it starts past all keys
    return Splitter(split, holdout, column, keys[starts])


def _wanted_starts(rows: int, split: Split) -> Floats:
    """How many rows should come before each group but the first."""
    training = rows - math.ceil(round(rows * split.holdout, 6))
    if split.is_by_time:  # as scikit-learn's TimeSeriesSplit, the first span takes the remainder
        starts = training - training // (split.folds + 1) * np.arange(split.folds, 0, -1.0)
    else:
        starts = training * np.arange(1.0, split.folds) / split.folds
    return np.append(starts, training) if split.holdout else starts


def _too_few(column: str, found: int, needed: int, split: Split) -> GdfitError:
    kind = "groups" if split.time is None else "times"
    also = " and a hold-out" if split.holdout else ""
    problem = f"too few {kind}: {column!r} has {found}, and {split.folds} folds{also} need {needed}"
    if (folds := split.folds - (needed - found)) >= 2:
        return GdfitError(f"{problem}. Use fewer folds", folds=folds)
    return GdfitError(f"{problem}. Split by a column with more values")


def _count_keys(column: str, split: Split, spool: Spool | None, block: Block) -> KeyCounts:
    if spool:
        spool.keep((block.rows, block.positions), int(block.positions[0]))
    return KeyCounts.of(_keys(block.rows, column, split))


def _keys(rows: Rows, column: str, split: Split) -> Floats:
    """What the rows are cut by. A time is its own key; any other value gets a random one."""
    if split.time is not None:
        return rows.column(column)
    if column not in rows.categories:
        bits = (rows.column(column) + 0.0).view(np.uint64)  # + 0.0, since -0.0 is the same value
        return value_keys(bits, split)
    category = rows.categories[column]
    hashes = np.fromiter(map(zlib.crc32, map(str.encode, category.levels)), np.int64)
    return value_keys(hashes, split)[category.codes]
