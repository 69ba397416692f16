"""Finds the levels of the absorbed categories and of the clusters, during the first pass."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from gdfit.common.errors import GdfitError
from gdfit.common.rows import Indices, Rows
from gdfit.model.level_index import GAP, Keys, LevelIndex, keys_of
from gdfit.model.variables import Variable, name_of

MAX_CODED_LEVELS = 10_000_000
_EXACT = 2.0**53  # from here on, a float64 lacks some whole numbers
_LEVELS_A_WAITING_ROW = 4  # an index is rebuilt for new levels, so a large one takes them in bulk

Indexes = Mapping[Variable, LevelIndex]


class Batch(NamedTuple):
    """A block as later passes see it: with each row's group, and its codes in the indexes."""

    rows: Rows
    groups: Indices
    codes: dict[Variable, Indices]

    @classmethod
    def of(cls, indexes: Indexes, rows: Rows, groups: Indices) -> Self:
        codes = {v: index.codes(keys_of(v, rows)) for v, index in indexes.items()}
        if any(found.min() < 0 for found in codes.values()):
            raise GdfitError("it changed while it was being read; run this again")
        return cls(rows, groups, codes)

    def take(self, index: Indices | slice) -> Self:
        codes = {variable: found[index] for variable, found in self.codes.items()}
        return type(self)(self.rows.take(index), self.groups[index], codes)

    def without(self, group: int) -> Self:
        """The rows of the other groups."""
        others = self.groups != group
        return self if others.all() else self.take(np.flatnonzero(others))


class _Waiting(NamedTuple):
    rows: Rows
    groups: Indices
    keys: dict[Variable, Keys]


@dataclass
class Census:
    """The levels of some rows, the latest of which may still wait for their codes."""

    indexes: dict[Variable, LevelIndex]
    waiting: list[_Waiting]

    @classmethod
    def of(cls, variables: Sequence[Variable], rows: Rows, groups: Indices) -> Self:
        keys = {variable: keys_of(variable, rows) for variable in variables}
        indexes = {variable: LevelIndex.like(found) for variable, found in keys.items()}
        return cls(indexes, [_Waiting(rows, groups, keys)])

    def merge(self, other: Self, keep: Callable[[Batch], None] | None) -> None:
        """Adds the rows that come next. `keep` is handed each block once it has its codes."""
        for variable, theirs in other.indexes.items():
            self.indexes[variable].add([theirs.keys])
        self.waiting += other.waiting
        rows = sum(len(block.groups) for block in self.waiting)
        if rows * _LEVELS_A_WAITING_ROW >= max(map(len, self.indexes.values()), default=0):
            self.settle(keep)

    def settle(self, keep: Callable[[Batch], None] | None) -> None:
        """Codes the rows that wait."""
        blocks, self.waiting = self.waiting, []
        codes = {v: index.add([b.keys[v] for b in blocks]) for v, index in self.indexes.items()}
        for variable, index in self.indexes.items():
            if len(index) > MAX_CODED_LEVELS:
                raise GdfitError(
                    f"{name_of(variable)!r} has more than the limit of {MAX_CODED_LEVELS:,} "
                    "levels. Group its values, or leave it out"
                )
        for at, block in enumerate(blocks):
            if keep:
                keep(Batch(block.rows, block.groups, {v: found[at] for v, found in codes.items()}))

    def finished(self, keep: Callable[[Batch], None] | None) -> Indexes:
        """The indexes, once all rows are in."""
        self.settle(keep)
        for variable, index in self.indexes.items():
            sizes = np.empty(0) if isinstance(index.levels, list) else np.abs(index.levels)
            if np.any((sizes >= _EXACT) & (sizes < GAP)):
                raise GdfitError(
                    f"{name_of(variable)!r} has numbers of 16 digits or more, too long to be told "
                    "apart as numbers. Store them as text, as with a letter before each"
                )
        return self.indexes

    def __getstate__(self) -> dict[str, Any]:
        """Only levels travel back from a Dask worker, never rows."""
        self.settle(None)
        return vars(self)
