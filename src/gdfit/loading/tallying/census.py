"""Finds the levels of the absorbed categories and of the clusters, during the first pass."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from gdfit.common.errors import GdfitError
from gdfit.common.rows import Indices, Rows
from gdfit.loading.passes import CodedBlock, Indexes
from gdfit.model.level_index import GAP, Keys, LevelIndex, keys_of
from gdfit.model.variables import Variable, name_of

MAX_CODED_LEVELS = 10_000_000
_EXACT = 2.0**53  # from here on, a float64 lacks some whole numbers
# New levels make an index rebuild itself, so rows wait until there is one for this many levels.
_LEVELS_A_WAITING_ROW = 4

Keep = Callable[[CodedBlock], None] | None  # is handed each block once it has its codes


class _Waiting(NamedTuple):
    """A block that has no codes yet."""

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
        """Of one block. Codes depend on all earlier rows, so it gets them only in a merge."""
        keys = {variable: keys_of(variable, rows) for variable in variables}
        indexes = {variable: LevelIndex.like(found) for variable, found in keys.items()}
        return cls(indexes, [_Waiting(rows, groups, keys)])

    def merge(self, other: Self, keep: Keep) -> None:
        """Adds the rows that come next."""
        for variable, theirs in other.indexes.items():
            self.indexes[variable].add([theirs.keys])
        self.waiting += other.waiting
        rows = sum(len(block.groups) for block in self.waiting)
        if rows * _LEVELS_A_WAITING_ROW >= max(map(len, self.indexes.values()), default=0):
            self.settle(keep)

    def settle(self, keep: Keep) -> None:
        """Gives codes to the rows that wait."""
        blocks, self.waiting = self.waiting, []
        codes = {v: index.add([b.keys[v] for b in blocks]) for v, index in self.indexes.items()}
        for variable, index in self.indexes.items():
            if len(index) > MAX_CODED_LEVELS:
                raise GdfitError(
                    f"{name_of(variable)!r} has more than the limit of {MAX_CODED_LEVELS:,} "
                    "levels. Group its values, or leave it out"
                )
        if keep:
            for at, (rows, groups, _) in enumerate(blocks):
                keep(CodedBlock(rows, groups, {v: found[at] for v, found in codes.items()}))

    def finished(self, keep: Keep) -> Indexes:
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
