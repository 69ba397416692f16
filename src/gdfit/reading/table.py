"""A table as checked blocks of named columns, which can be scanned any number of times."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Generic, TypeVar

import pyarrow as pa

from gdfit.common.rows import Account, Indices, Roles, Rows
from gdfit.common.threads import cores, ordered_map, pool
from gdfit.reading.blocks import UNDECODED, BlockReader, Checked, undecoded
from gdfit.reading.opening import Opened
from gdfit.reading.progress import progress_bar
from gdfit.reading.shard import Shard

T = TypeVar("T")
Shards = list[tuple[Shard, list[int]]]


@dataclass(frozen=True)
class Block:
    """A run of checked rows."""

    rows: Rows
    positions: Indices  # of each row in the whole table, where dropped rows count too
    _checked: Checked

    def place(self, row: int) -> str:
        """Where a row stands, such as "file.csv, line 13"."""
        return self._checked.parsed.locate(int(self._checked.kept[row]), 0)[0]

    def texts(self) -> list[pa.Array]:
        """All columns as they were written, in the order of the table's header."""
        parsed = self._checked.parsed
        texts = parsed.texts()
        for at, cells in enumerate(texts):
            if UNDECODED.encode() in bytes(cells.buffers()[2] or b""):
                for row, cell in enumerate(cells.to_pylist()):
                    if UNDECODED in (cell or ""):
                        raise undecoded(parsed.locate(row, at)[0])
        return [texts[at] for at in self._checked.order]


@dataclass
class Scanned(Generic[T]):
    """What some rows gave."""

    values: list[T]
    dropped: int
    missing: Counter[str]


def mapped(
    reader: BlockReader,
    map: Callable[[Block], T],
    shards: Shards,
    row: int,
    threads: int,
    advance: Callable[[int], object] = bool,
) -> Iterator[Scanned[T]]:
    def numbered(blocks: Iterable[Checked], row: int) -> Iterator[Block]:
        for checked in blocks:
            advance(checked.size)
            yield Block(checked.rows, checked.kept + row, checked)
            row += checked.count

    def apply(block: Block) -> Scanned[T]:
        dropped = block._checked.count - len(block.rows)
        return Scanned([map(block)] if len(block.rows) else [], dropped, block._checked.missing)

    with pool(threads) as executor:
        blocks = ordered_map(executor.submit, reader.read, reader.jobs(shards), threads)
        yield from ordered_map(executor.submit, apply, numbered(blocks, row), threads)


def merged(results: Iterable[Scanned[T]], merge: Callable[[T, T], T]) -> Scanned[T]:
    total: Scanned[T] = Scanned([], 0, Counter())
    for result in results:
        values = total.values + result.values
        values = [merge(*values)] if len(values) == 2 else values
        total = Scanned(values, total.dropped + result.dropped, total.missing + result.missing)
    return total


def _scan_part(
    reader: BlockReader,
    map: Callable[[Block], T],
    merge: Callable[[T, T], T],
    task: tuple[Shards, int],
) -> Scanned[T]:
    return merged(mapped(reader, map, *task, threads=1), merge)


class Table:
    """An open table whose columns have their roles."""

    def __init__(
        self, opened: Opened, roles: Roles, reader: BlockReader, scheduler: str | None = None
    ) -> None:
        self.name, self.description, self.roles = opened.name, opened.description, roles
        self.header = list(opened.header or reader.columns)
        self.dialect = opened.shards[0][0].dialect
        self.account = Account()
        self._opened, self._reader, self._scheduler = opened, reader, scheduler

    @cached_property
    def head(self) -> Rows:
        """The first checked rows."""
        rows = self._reader.no_rows()
        blocks = (self._reader.read(job) for job in self._reader.jobs(self._opened.shards))
        return next((block.rows for block in blocks if len(block.rows)), rows)

    def scan(self, map: Callable[[Block], T], merge: Callable[[T, T], T]) -> T | None:
        """Maps each block that has rows, and merges the results in table order."""
        if self._scheduler:
            from gdfit.reading.cluster import on_cluster

            task = partial(_scan_part, self._reader, map, merge)
            total = merged(on_cluster(self._scheduler, self._opened, self._reader, task), merge)
        else:
            total = merged(self._mapped(map), merge)
        self.account = replace(self.account, dropped=total.dropped, missing=dict(total.missing))
        return total.values[0] if total.values else None

    def each(self, map: Callable[[Block], T]) -> Iterator[T]:
        """The map of each block that has rows, in table order."""
        for result in self._mapped(map):
            yield from result.values

    def _mapped(self, map: Callable[[Block], T]) -> Iterator[Scanned[T]]:
        with progress_bar(self.name, self._opened.size) as advance:
            yield from mapped(self._reader, map, self._opened.shards, 0, cores(), advance)
