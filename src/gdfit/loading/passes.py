"""Further passes over the rows: from memory, from a private copy on disk, or from the table."""

import pickle
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial, reduce
from tempfile import SpooledTemporaryFile
from threading import Lock
from typing import Self, TypeVar

from gdfit.common.threads import cores, ordered_map, pool
from gdfit.loading.splits.splitter import Splitter
from gdfit.loading.tallying.census import Batch, Indexes
from gdfit.reading.table import Block, Table

T = TypeVar("T")

_IN_MEMORY = 2**24  # bytes; a smaller copy never touches the disk


class Spool:
    """Checked rows, set aside so that they need not be parsed again.

    The file has no name, so no other user can open it, and it is gone however the process ends.
    """

    def __init__(self, categories: Collection[str]) -> None:
        """Of the text columns, only `categories` are kept."""
        self._categories = categories
        self._file = SpooledTemporaryFile(_IN_MEMORY)  # noqa: SIM115
        self._starts: list[int] = []
        self._lock = Lock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        with suppress(OSError):  # of writing what nobody will read
            self._file.close()
        self._starts = []

    @property
    def is_whole(self) -> bool:
        """Whether it holds all that it was given, and that is anything."""
        return bool(self._starts)

    def keep(self, batch: Batch) -> None:
        """On a full disk the copy is given up, and later passes read the table again."""
        if self._file.closed:
            return
        texts = {c: found for c, found in batch.rows.categories.items() if c in self._categories}
        try:
            self._starts.append(self._file.tell())
            pickle.dump(batch._replace(rows=replace(batch.rows, categories=texts)), self._file, 5)
            self._file.flush()
        except OSError:
            self.close()

    def scan(self, map: Callable[[Batch], T], merge: Callable[[T, T], T]) -> T:
        def mapped(start: int) -> T:
            with self._lock:
                self._file.seek(start)
                batch = pickle.load(self._file)
            return map(batch)

        with pool(cores()) as executor:
            return reduce(merge, ordered_map(executor.submit, mapped, self._starts, cores()))


@dataclass(frozen=True)
class Passes:
    """Runs the same map and merge over the rows, wherever they are nearest to hand."""

    table: Table
    splitter: Splitter
    indexes: Indexes
    spool: Spool
    whole: Batch | None  # all the rows, if the sample holds them

    def scan(self, map: Callable[[Batch], T], merge: Callable[[T, T], T]) -> T:
        if self.whole:
            return map(self.whole)
        if self.spool.is_whole:
            return self.spool.scan(map, merge)
        total = self.table.scan(partial(_of_block, map, self.splitter, self.indexes), merge)
        assert total is not None  # the first pass found rows
        return total

    def over_training(self, map: Callable[[Batch], T], merge: Callable[[T, T], T]) -> T:
        """Without the hold-out."""
        holdout = self.splitter.count - 1
        found: list[T] = self.scan(partial(_of_others, map, holdout), partial(_merged, merge))
        return found[0]


def _of_block(map: Callable[[Batch], T], splitter: Splitter, indexes: Indexes, block: Block) -> T:
    return map(Batch.of(indexes, block.rows, splitter.groups(block)))


def _of_others(map: Callable[[Batch], T], holdout: int, batch: Batch) -> list[T]:
    """One result, or none if all the batch's rows are held out."""
    batch = batch.without(holdout)
    return [map(batch)] if len(batch.groups) else []


def _merged(merge: Callable[[T, T], T], ours: list[T], theirs: list[T]) -> list[T]:
    return [merge(*ours, *theirs)] if ours and theirs else ours or theirs
