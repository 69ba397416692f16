"""The passes after the first: over rows in memory, over a spool, or over the table again."""

from collections.abc import Callable, Collection, Mapping
from functools import partial
from typing import NamedTuple, Self, TypeVar

import numpy as np

from gdfit.common.errors import GdfitError
from gdfit.common.rows import Indices, Rows
from gdfit.loading.splits.splitter import Splitter
from gdfit.loading.spool import Spool
from gdfit.model.level_index import LevelIndex, keys_of
from gdfit.model.variables import Variable
from gdfit.reading.table import Block, Table

T = TypeVar("T")

Indexes = Mapping[Variable, LevelIndex]  # of the absorbed categories and the clusters


class CodedBlock(NamedTuple):
    """A block as later passes see it: with each row's group, and its codes in the indexes."""

    rows: Rows
    groups: Indices
    codes: dict[Variable, Indices]

    @classmethod
    def of(cls, indexes: Indexes, rows: Rows, groups: Indices) -> Self:
        """Looks up the rows' codes in indexes that hold all the table's levels."""
        codes = {v: index.codes(keys_of(v, rows)) for v, index in indexes.items()}
        if any(found.min() < 0 for found in codes.values()):
            raise GdfitError("it changed while it was being read; run this again")
        return cls(rows, groups, codes)

    def take(self, index: Indices | slice) -> Self:
        """Some of the rows."""
        codes = {variable: found[index] for variable, found in self.codes.items()}
        return type(self)(self.rows.take(index), self.groups[index], codes)

    def with_only(self, columns: Collection[str]) -> Self:
        """Without its other columns."""
        texts = {name: found for name, found in self.rows.categories.items() if name in columns}
        kept = [at for at, name in enumerate(self.rows.names) if name in columns]
        numbers = (
            self.rows.numbers if len(kept) == len(self.rows.names) else self.rows.numbers[kept]
        )
        return self._replace(rows=Rows([self.rows.names[at] for at in kept], numbers, texts))


class Passes(NamedTuple):
    """Runs a map and a merge over the rows, wherever those are nearest to hand."""

    table: Table
    splitter: Splitter
    indexes: Indexes
    spool: Spool  # of coded blocks
    whole: CodedBlock | None  # all the rows, if the sample holds them

    def scan(self, map: Callable[[CodedBlock], T], merge: Callable[[T, T], T]) -> T:
        """Maps each block, and merges the results in table order."""
        if self.whole:
            return map(self.whole)
        if self.spool.is_whole:
            return self.spool.scan(map, merge)
        total = self.table.scan(partial(_of_block, map, self.splitter, self.indexes), merge)
        assert total is not None  # the first pass found rows
        return total

    def over_training(self, map: Callable[[CodedBlock], T], merge: Callable[[T, T], T]) -> T:
        """`scan`, without the rows that are held out."""
        of_training = partial(_of_training, map, self.splitter.holdout)
        found: list[T] = self.scan(of_training, partial(_merged, merge))
        return found[0]


def _of_block(
    map: Callable[[CodedBlock], T], splitter: Splitter, indexes: Indexes, block: Block
) -> T:
    return map(CodedBlock.of(indexes, block.rows, splitter.groups(block.rows, block.positions)))


def _of_training(map: Callable[[CodedBlock], T], holdout: int, block: CodedBlock) -> list[T]:
    """One result, or none if all the block's rows are held out."""
    is_training = block.groups != holdout
    if not is_training.any():
        return []
    return [map(block if is_training.all() else block.take(np.flatnonzero(is_training)))]


def _merged(merge: Callable[[T, T], T], ours: list[T], theirs: list[T]) -> list[T]:
    return [merge(*ours, *theirs)] if ours and theirs else ours or theirs
