"""A table as checked blocks of named columns, which can be scanned any number of times."""

from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from functools import cached_property, partial
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from gdfit.common.errors import GdfitError
from gdfit.common.rows import Account, Category, Roles, Rows
from gdfit.common.threads import cores
from gdfit.reading.blocks import Block as Block
from gdfit.reading.evidence import Evidence
from gdfit.reading.judging.account import account_of
from gdfit.reading.judging.doubts import doubts_of, doubts_of_block
from gdfit.reading.judging.odd_cells import has_rows_commented_out
from gdfit.reading.judging.planning import Findings, Planner, must_read_again
from gdfit.reading.judging.refusal import refusal
from gdfit.reading.parsing import parse, pieces_of
from gdfit.reading.progress import progress_bar
from gdfit.reading.scan import Map, Merge, Scanned, scan_blocks, scan_part

if TYPE_CHECKING:
    from gdfit.reading.cluster import Cluster

T = TypeVar("T")

# A refusal covers all of a table up to this size. A larger one is refused for what its start shows.
SURVEYED_BYTES = 100 * 10**6
SURVEYED_BLOCKS = 25


class Restart(Exception):
    """The table has contradicted the plan, and must be read again with a better one."""

    def __init__(self, findings: Findings) -> None:
        super().__init__()
        self.findings = findings


class CommentedOut(Exception):
    """The lines that start with # are no rows after all, and the table must be opened again."""


def unsteady(name: str) -> GdfitError:
    """The error for a table that does not read the same way twice."""
    return GdfitError(f"{name} changed while it was being read; run this again")


class Table:
    """An open table. Its first scan also checks the guess about what its columns are."""

    def __init__(
        self, planner: Planner, findings: Findings, scheduler: str | None = None, sure: bool = False
    ) -> None:
        """If the findings are `sure`, no scan needs to check them."""
        self._planner, self._findings, self._scheduler = planner, findings, scheduler
        self._opened = opened = findings.table
        self._confirmed = sure
        self.scanned = False  # whether a scan has begun
        self.name = opened.name
        self.header = list(opened.header or findings.plan.roles.columns)
        self.account = Account()  # of the scan that confirmed the plan

    @property
    def roles(self) -> Roles:
        """The part that each column plays. The details are final after the first scan."""
        return self._findings.plan.roles

    @property
    def dialect(self) -> tuple[str, str]:
        """The separator and the decimal mark in which to write the table's rows."""
        plan, separator = self._findings.plan, self._opened.shards[0].separator
        marks = {plan.columns[at].notation.decimal for at in plan.numbers.values()}
        return separator.strip(" ") or ",", "," if "," in marks and separator else "."

    @property
    def description(self) -> str:
        """How the table is written, in a few words."""
        shards = self._opened.shards
        files = f"{len(shards)} files" if len(shards) > 1 else ""
        commas = "decimal commas" if self.dialect[1] == "," else ""
        return ", ".join(filter(None, [files, shards[0].description, commas]))

    @cached_property
    def is_small(self) -> bool:
        """Whether a refusal is worth reading all of it."""
        return sum(file.stat().st_size for file in self._opened.files) <= SURVEYED_BYTES

    @cached_property
    def head(self) -> Rows:
        """The rows of the first block that has any."""
        plan = self._findings.plan
        for pieces in pieces_of(self._opened.shards):
            for parsed in parse(plan, pieces):
                block = Block(plan, parsed, 0)
                if not block.evidence.is_readable:
                    self.survey()
                    raise self._unreadable(block.evidence)
                if len(block.rows):
                    return block.rows
        categories = {name: Category([], np.empty(0, int)) for name in plan.categories}
        return Rows(list(plan.numbers), np.empty((len(plan.numbers), 0)), categories)

    def scan(self, map: Map[T], merge: Merge[T]) -> T | None:
        """Maps each block that has rows, and merges the results in table order."""
        self.scanned = True
        total: Scanned[T] = Scanned(Evidence(self._opened.width))
        may_stop_early = True
        results = self._on_cluster(map, merge) if self._scheduler else self._on_threads(map)
        with closing(results):
            for result in results:
                total.add(result, merge)
                if self._confirmed:
                    self._raise_failure(total)
                elif total.failed and may_stop_early and total.share > SURVEYED_BLOCKS:
                    may_stop_early = False
                    self._refuse_early(total)
        if not self._confirmed:
            self._confirm(total)
        return total.values[0] if total.values else None

    def survey(self) -> None:
        """Checks the plan on the whole table, unless a scan has."""
        if not self._confirmed:
            self.scan(None, max)

    def each(self, map: Callable[[Block], T]) -> Iterator[T]:
        """The map of each block that has rows, in table order."""
        self.survey()
        with closing(self._on_threads(map)) as results:
            for result in results:
                self._raise_failure(result)
                yield from result.values

    def _confirm(self, total: Scanned[T]) -> None:
        """Plans again from the evidence. The rows stand if the plans agree and no doubt is left."""
        findings = self._planner.revised(self._findings, total.evidence)
        if must_read_again(self._findings, findings):
            raise Restart(findings)
        if has_rows_commented_out(findings):
            raise CommentedOut
        if doubts := doubts_of(findings):
            raise refusal(findings, doubts)
        self._raise_failure(total)
        self._confirmed = True
        self._findings = findings._replace(plan=findings.plan.confirmed())
        self.account = account_of(findings)

    def _refuse_early(self, total: Scanned[T]) -> None:
        """Ends a failed scan of a large table, unless another plan may read what this could not."""
        if self.is_small:
            return
        findings = self._planner.revised(self._findings, total.evidence)
        if must_read_again(self._findings, findings) or has_rows_commented_out(findings):
            return
        if not total.evidence.is_readable and (doubts := doubts_of(findings)):
            error = refusal(findings, doubts)
            read = f"The first {total.evidence.rows:,} rows were read."
            raise GdfitError(f"{read} {error.message}", error.choices, **error.fix)
        self._raise_failure(total)

    def _raise_failure(self, result: Scanned[T]) -> None:
        if not result.evidence.is_readable:
            raise self._unreadable(result.evidence)
        if result.error:
            raise result.error

    def _unreadable(self, evidence: Evidence) -> GdfitError:
        findings = self._findings._replace(evidence=evidence)
        doubts = doubts_of_block(findings)
        return refusal(findings, doubts) if doubts else unsteady(self.name)

    def _on_threads(self, map: Map[T]) -> Generator[Scanned[T], None, None]:
        opened = self._opened
        with (
            progress_bar(self.name, opened.size) as advance,
            closing(scan_blocks(self._findings.plan, map, opened.shards, 0, cores())) as results,
        ):
            for result in results:
                advance(result.size)
                yield result

    def _on_cluster(self, map: Map[T], merge: Merge[T]) -> Generator[Scanned[T], None, None]:
        plan = self._findings.plan
        return self._cluster.scan(plan, partial(scan_part, plan, map, merge))

    @cached_property
    def _cluster(self) -> "Cluster":
        from gdfit.reading.cluster import Cluster

        return Cluster(str(self._scheduler), self._opened)
