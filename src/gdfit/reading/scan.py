"""Parses, checks and maps the blocks of a table, or of a part of one, on threads."""

from collections.abc import Callable, Generator, Iterable, Iterator
from functools import partial
from itertools import chain
from typing import Generic, Self, TypeVar

from gdfit.common.errors import GdfitError
from gdfit.common.threads import ordered_map, pool
from gdfit.reading.blocks import Block
from gdfit.reading.evidence import Evidence
from gdfit.reading.formats.shard import Parsed, Shard
from gdfit.reading.parsing import in_blocks, joined, parse, pieces_of
from gdfit.reading.plan import Plan

T = TypeVar("T")
Map = Callable[[Block], T] | None  # None to gather the evidence alone
Merge = Callable[[T, T], T]


class Scanned(Generic[T]):
    """What some rows gave: their evidence and, unless they failed, their mapped value."""

    def __init__(self, evidence: Evidence) -> None:
        self.evidence = evidence
        self.values: list[T] = []  # none or one
        # Raised by the map or the merge. It waits, since the plan may turn out to be its cause.
        self.error: GdfitError | None = None
        self.size, self.share = 0, 0.0  # the sums of its pieces'

    @property
    def failed(self) -> bool:
        """Whether values are of no more use, so that only the evidence is."""
        return not self.evidence.is_readable or self.error is not None

    def add(self, later: Self, merge: Merge[T]) -> None:
        """Takes in what the following rows gave."""
        self.evidence.add(later.evidence)
        self.error = self.error or later.error
        self.size += later.size
        self.share += later.share
        self.values = [] if self.failed else self.values + later.values
        try:
            if len(self.values) == 2:
                self.values = [merge(*self.values)]
        except GdfitError as error:
            self.values, self.error = [], error


def scan_blocks(
    plan: Plan, map: Map[T], shards: list[Shard], first_row: int, threads: int
) -> Generator[Scanned[T], None, None]:
    """What each block gives, in order. Once one has failed, the rest give their evidence alone.

    Parsing is a step of its own, since a block must be told how many rows come before it.
    """

    def numbered(blocks: Iterable[list[Parsed]]) -> Iterator[tuple[list[Parsed], int]]:
        row = first_row
        for alike in blocks:
            start, row = row, row + sum(parsed.rows for parsed in alike)
            yield alike, start

    def check_and_map(task: tuple[list[Parsed], int]) -> Scanned[T]:
        alike, row = task
        parsed = joined(alike)
        alike.clear()  # in a wide table that frees tens of megabytes
        block = Block(plan, parsed, row)
        result: Scanned[T] = Scanned(block.evidence)
        result.size = sum(origin.piece.size for origin in parsed.origins)
        result.share = parsed.share
        try:
            if map and not failed and not result.failed and len(block.rows):
                result.values = [map(block)]
        except GdfitError as error:
            result.error = error
        return result

    failed = False
    with pool(threads) as executor:
        parsed = ordered_map(executor.submit, partial(parse, plan), pieces_of(shards), threads)
        blocks = numbered(in_blocks(chain.from_iterable(parsed), plan))
        for result in ordered_map(executor.submit, check_and_map, blocks, threads):
            failed = failed or result.failed
            yield result


def scan_part(
    plan: Plan, map: Map[T], merge: Merge[T], shards: list[Shard], first_row: int
) -> Scanned[T]:
    """A worker's task: all that its part of the table gives."""
    total: Scanned[T] = Scanned(Evidence(len(plan.roles.columns)))
    for result in scan_blocks(plan, map, shards, first_row, threads=1):
        total.add(result, merge)
    return total
