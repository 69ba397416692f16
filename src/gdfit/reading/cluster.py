"""Runs a scan on a Dask cluster. Workers read the files; only their results travel."""

from collections.abc import Callable, Generator, Iterator
from functools import partial
from itertools import accumulate
from typing import TypeVar

from gdfit.common.errors import GdfitError
from gdfit.reading.connection import Connection
from gdfit.reading.formats.shard import FULL, Shard, gathered
from gdfit.reading.opening import Opened
from gdfit.reading.plan import Plan
from gdfit.reading.progress import progress_bar
from gdfit.reading.scan import Scanned

T = TypeVar("T")
Part = list[Shard]  # one task's share: some of a large shard, or several small ones


def _count(plan: Plan, part: Part) -> int | None:
    counts = [shard.count(plan) for shard in part]
    return None if None in counts else sum(filter(None, counts))


class Cluster:
    """A table on a cluster: its parts, and the rows that each has."""

    def __init__(self, address: str, table: Opened) -> None:
        if not table.files:
            raise GdfitError(
                "a cluster reads files; save the frame as Parquet, or drop the scheduler"
            )
        self._address, self._table = address, table
        self._parts: list[Part] = []
        self._counts: list[int] = []

    def scan(
        self, plan: Plan, task: Callable[[Part, int], Scanned[T]]
    ) -> Generator[Scanned[T], None, None]:
        """What `task(part, first_row)` gives for each part, in table order."""
        with Connection(self._address, self._table.files) as connection:
            if not self._parts:
                self._split(connection, plan)
            with progress_bar(self._table.name, partial(len, self._parts)) as advance:
                for result in self._results(connection, task, 0):
                    advance(1)
                    yield result

    def _split(self, connection: Connection, plan: Plan) -> None:
        """A row's fold depends on its position, so a part must know how many rows come before."""
        for carefully in (False, True):
            shards = (one for shard in self._table.shards for one in shard.split(carefully))
            self._parts = list(gathered(shards, lambda shard: shard.load(), FULL))
            counted = [(part,) for part in self._parts[:-1]]
            counts = list(connection.map(partial(_count, plan), counted))
            if None not in counts:
                break
        self._counts = [count or 0 for count in counts] + [0]

    def _results(
        self, connection: Connection, task: Callable[[Part, int], Scanned[T]], first: int
    ) -> Iterator[Scanned[T]]:
        """Of the parts from the `first` on. Those that were told a wrong position are run again."""
        starts = list(accumulate(self._counts, initial=0))
        tasks = list(zip(self._parts, starts, strict=False))[first:]
        misplaced = None  # the first such part
        for at, result in enumerate(connection.map(task, tasks), first):
            if misplaced is None:
                yield result
                if result.evidence.rows != self._counts[at] and at + 1 < len(self._parts):
                    misplaced = at + 1
            self._counts[at] = result.evidence.rows
        if misplaced is not None:  # rare: a count is wrong only for lines that are not well formed
            yield from self._results(connection, task, misplaced)
