"""Maps the blocks of a table, or of a part of one, on threads, and merges the results in order."""

from collections.abc import Callable, Generator, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain, pairwise
from typing import Generic, Self, TypeVar

import pyarrow as pa

from gdfit.common.errors import GdfitError
from gdfit.common.rows import Indices, Rows
from gdfit.common.threads import ordered_map, pool
from gdfit.reading.blocks import Checked, read_job
from gdfit.reading.cells.arrays import bytes_of
from gdfit.reading.evidence import Evidence
from gdfit.reading.jobs import jobs, partition_columns, request_for
from gdfit.reading.opening import Member
from gdfit.reading.plan import Plan
from gdfit.reading.values import UNDECODED

T = TypeVar("T")


@dataclass(frozen=True)
class Block:
    """A run of checked rows."""

    rows: Rows
    positions: Indices  # of each row in the whole table, where dropped rows count too
    _checked: Checked
    _plan: Plan
    _members: list[Member]

    def place(self, row: int) -> str:
        """Where a row stands, such as "file.csv, line 13"."""
        spot = self._checked.origin.spot(int(self._checked.kept[row]))
        member = next(member for member in self._members if member.index == spot.shard)
        return member.shard.place(spot.piece, spot.row, request_for(self._plan, member))

    def texts(self) -> list[pa.Array]:
        """All columns as they were written, in the order of the header. For `read_like` only."""
        cuts = self._checked.cuts
        counts = [stop - start for start, stop in pairwise(self._checked.origin.edges)]
        texts = partition_columns(cuts, counts)
        pieces = [(cut.piece.texts(cut.request), cut.member.positions) for cut in cuts]
        for at in range(len(texts), len(self._plan.roles.columns)):
            parts = [columns[positions[at]] for columns, positions in pieces]
            texts.append(parts[0] if len(parts) == 1 else pa.concat_arrays(parts))
        for cells in texts:
            if UNDECODED.encode() in bytes_of(cells)[1].tobytes():
                row = next(row for row, cell in enumerate(cells.to_pylist()) if UNDECODED in cell)
                message = f"{self.place(row)}: the text is in another encoding. Name it"
                raise GdfitError(message, encoding="NAME")
        return texts


@dataclass
class Scanned(Generic[T]):
    """What some rows gave."""

    values: list[T]  # none or one
    evidence: Evidence
    sound: bool = True
    # Raised by the map or the merge. It waits, since the plan may turn out to be its cause.
    error: GdfitError | None = None
    size: int = 0
    share: float = 0

    @property
    def failed(self) -> bool:
        """Whether the values are of no more use, so that only the evidence is."""
        return not self.sound or self.error is not None

    def add(self, other: Self, merge: Callable[[T, T], T]) -> None:
        """Takes in what the following rows gave."""
        self.evidence.add(other.evidence)
        self.sound &= other.sound
        self.error = self.error or other.error
        self.size += other.size
        self.share += other.share
        self.values = [] if self.failed else self.values + other.values
        try:
            if len(self.values) == 2:
                self.values = [merge(*self.values)]
        except GdfitError as error:
            self.values, self.error = [], error


def scan_blocks(
    plan: Plan, members: list[Member], row: int, map: Callable[[Block], T] | None, threads: int
) -> Generator[Scanned[T], None, None]:
    """The map of each block, up to the first that fails; after that, the evidence alone."""

    def numbered(found: Iterable[Checked], row: int) -> Iterator[Block]:
        for checked in found:
            yield Block(checked.rows, checked.kept + row, checked, plan, members)
            row += checked.evidence.rows

    def apply(block: Block) -> Scanned[T]:
        checked = block._checked
        result: Scanned[T] = Scanned([], checked.evidence, checked.sound)
        result.size, result.share = checked.size, checked.share
        try:
            if map and not failed and checked.sound and len(block.rows):
                result.values = [map(block)]
        except GdfitError as error:
            result.error = error
        return result

    failed = False
    with pool(threads) as executor:
        read = ordered_map(executor.submit, partial(read_job, plan), jobs(plan, members), threads)
        blocks = numbered(chain.from_iterable(read), row)
        for result in ordered_map(executor.submit, apply, blocks, threads):
            failed = failed or result.failed
            yield result


def scan_part(
    plan: Plan,
    map: Callable[[Block], T] | None,
    merge: Callable[[T, T], T],
    members: list[Member],
    row: int,
) -> Scanned[T]:
    """A worker's task: all that its part of the table gives."""
    total: Scanned[T] = Scanned([], Evidence.none(len(plan.roles.columns)))
    for result in scan_blocks(plan, members, row, map, threads=1):
        total.add(result, merge)
    return total
