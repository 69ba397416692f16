"""Runs a scan on a Dask cluster. Workers read the files; only their results travel."""

from collections.abc import Callable, Generator, Iterator
from dataclasses import replace
from functools import partial
from itertools import accumulate
from typing import TypeVar

from gdfit.common.errors import GdfitError
from gdfit.reading.connection import Connection
from gdfit.reading.jobs import request_for
from gdfit.reading.opening import Member, Opened
from gdfit.reading.plan import Plan
from gdfit.reading.progress import progress_bar
from gdfit.reading.scan import Scanned

T = TypeVar("T")
Part = list[Member]

_FULL_LOAD = 0.7  # the parts of a large shard are a little under or over 1


def _count(plan: Plan, part: Part) -> int | None:
    counts = [member.shard.count(request_for(plan, member)) for member in part]
    return None if None in counts else sum(filter(None, counts))


def _parts(members: list[Member], carefully: bool) -> list[Part]:
    """Large shards cut up, and small ones put together."""
    parts: list[Part] = []
    load = _FULL_LOAD
    for member in members:
        for at, shard in enumerate(member.shard.parts(carefully)):
            if load >= _FULL_LOAD or at > 0:
                parts.append([])
                load = 0
            parts[-1].append(replace(member, shard=shard))
            load += shard.load
    return parts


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
        """What each part gives, in table order."""
        with Connection(self._address, self._table.files) as connection:
            if not self._parts:
                self._cut(connection, plan)
            with progress_bar(self._table.name, partial(len, self._parts)) as advance:
                for result in self._results(connection, task, 0):
                    advance(1)
                    yield result

    def _cut(self, connection: Connection, plan: Plan) -> None:
        """A row's fold depends on its position, so a part must know how many rows come before."""
        for carefully in (False, True):
            self._parts = _parts(self._table.members, carefully)
            counted = [(part,) for part in self._parts[:-1]]
            counts = list(connection.map(partial(_count, plan), counted))
            if None not in counts:
                break
        self._counts = [count or 0 for count in counts] + [0]

    def _results(
        self, connection: Connection, task: Callable[[Part, int], Scanned[T]], first: int
    ) -> Iterator[Scanned[T]]:
        starts = list(accumulate(self._counts, initial=0))
        tasks = list(zip(self._parts, starts, strict=False))[first:]
        misplaced = None  # the first part that was told a wrong position
        for at, result in enumerate(connection.map(task, tasks), first):
            if misplaced is None:
                yield result
                if result.evidence.rows != self._counts[at] and at + 1 < len(self._parts):
                    misplaced = at + 1
            self._counts[at] = result.evidence.rows
        if misplaced is not None:  # rare: a count is wrong only for lines that are not well formed
            yield from self._results(connection, task, misplaced)
