"""Runs the map and the merge over a table's blocks, on threads."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from gdfit.common.threads import ordered_map, pool
from gdfit.reading.blocks import Block, BlockReader
from gdfit.reading.shard import Piece, Request, Shard
from gdfit.summary.tally import Plan, Tally

T = TypeVar("T")
Shards = list[tuple[Shard, list[int]]]


@dataclass(frozen=True)
class Job:
    """Everything that a thread or a worker needs to tally some shards."""

    reader: BlockReader
    plan: Plan

    def count(self, shards: Shards) -> int:
        return sum(self._read(job).count for job in self.reader.jobs(shards))

    def tally(
        self,
        shards: Shards,
        first_row: int = 0,
        cutoff: float = 1.0,
        threads: int = 1,
        advance: Callable[[int], object] = bool,
    ) -> Tally | None:
        def numbered(blocks: Iterable[Block]) -> Iterator[tuple[Block, int]]:
            row = first_row
            for block in blocks:
                advance(block.size)
                yield block, row
                row += block.count

        with pool(threads) as executor:
            blocks = ordered_map(executor.submit, self._read, self.reader.jobs(shards), threads)
            return fold_in(executor.submit, self._of_block, numbered(blocks), threads, cutoff)

    def _read(self, job: tuple[Piece, Request]) -> Block:
        return self.reader.read(job)[0]

    def _of_block(self, item: tuple[tuple[Block, int], float]) -> Tally:
        (block, first_row), cutoff = item
        with np.errstate(over="ignore", invalid="ignore"):  # refused when the ranges are known
            return Tally.of(self.plan, block, first_row, cutoff)


def fold_in(
    submit: Callable[..., Future[Any]],
    function: Callable[[tuple[T, float]], Tally | None],
    items: Iterable[T],
    ahead: int,
    cutoff: float = 1.0,
) -> Tally | None:
    """Maps and merges in order. Each task is told the sample's cutoff, so that few rows return."""
    total: Tally | None = None
    tasks = ((item, total.sample.cutoff if total else cutoff) for item in items)
    for tally in ordered_map(submit, function, tasks, ahead):
        if total and tally:
            with np.errstate(all="ignore"):
                total.absorb(tally)
        total = total or tally
    return total
