"""The pass that every table gets: its tally, its sample, and the levels that need codes."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple, Self

import numpy as np

from gdfit.common.errors import GdfitError
from gdfit.common.rows import Rows
from gdfit.loading.learning import centrings_for, origins_for
from gdfit.loading.passes import Spool
from gdfit.loading.specification import Specification
from gdfit.loading.splits.dealing import sample_keys
from gdfit.loading.splits.splitter import Splitter
from gdfit.loading.tallying.census import Batch, Census, Indexes
from gdfit.loading.tallying.sample import Draw, Sample, sample_size
from gdfit.loading.tallying.tally import Plan, Tally
from gdfit.model.terms import Centring, degree_of
from gdfit.model.variables import RowError, Variable, category_of, placed
from gdfit.reading.table import Block, Table

_HIGH_DEGREE = 3  # from here on, powers about a poor centre cost more digits than can be won back
_CHEAP = 10**9  # rows x columns², up to which a column for each level costs no time to speak of

Keep = Callable[[Batch], None] | None


class Found(NamedTuple):
    """What the pass found in the whole table."""

    tally: Tally
    sample: Draw
    indexes: Indexes


@dataclass
class _Partial:
    """What it found in some of the rows."""

    tally: Tally
    sample: Sample
    census: Census

    def merge(self, other: Self, keep: Keep) -> Self:
        self.tally.merge(other.tally)
        self.sample.merge(other.sample)
        self.census.merge(other.census, keep)
        return self


@dataclass(frozen=True)
class FirstPass:
    """How to make it. It may have to be made again, with a better plan."""

    table: Table
    splitter: Splitter
    coded: Sequence[Variable]  # the absorbed categories and the clusters
    spool: Spool | None  # for the rows, if a further pass is sure to come

    def found(self, wanted: Specification, has_gaps: bool) -> Found:
        """Centres come from the first rows, and are mended once a sample of all rows is at hand."""
        plan = Plan(self.table.roles, wanted, {}, has_gaps, self.splitter.count)
        if has_gaps or plan.categories or any(t[1:] or t[0].power > 1 for t in wanted.templates):
            plan = _centred_on(self.table.head, plan)
            _check_first_levels(plan, self.table.head)
        found = self._scanned(plan, self.spool.keep if self.spool else None)
        plan = better = found.tally.plan = replace(plan, roles=self.table.roles)
        sample = found.sample
        training = np.flatnonzero(sample.groups < plan.groups - 1)
        if (plan.centrings or plan.categories) and len(training):
            better = _centred_on(sample.rows.take(training), plan)
        if len(sample.rows) == found.tally.counts.sum():
            if len(sample.rows) * len(better.monomials(found.tally.levels).terms) ** 2 <= _CHEAP:
                better = replace(better, origins=None)
        elif not _is_off_centre(plan, better):
            return found
        return self.again(found, better)

    def again(self, found: Found, plan: Plan) -> Found:
        """The same rows, tallied by another plan."""
        _, groups, rows = found.sample
        if len(rows) < found.tally.counts.sum():
            return found._replace(tally=replace(self, coded=[])._scanned(plan, None).tally)
        # In one piece, so that not even the last digit depends on the format or its blocks.
        indexes = Census.of(self.coded, rows, groups).finished(None)
        return Found(Tally.of(plan, rows, groups), found.sample, indexes)

    def _scanned(self, plan: Plan, keep: Keep) -> Found:
        size = sample_size(len(plan.specification.templates) + len(plan.specification.absorbed))
        of_block = partial(_of_block, plan, self.splitter, size, self.coded)
        found = self.table.scan(of_block, partial(_Partial.merge, keep=keep))
        if found is None or not found.tally.counts[:-1].any():
            raise GdfitError(
                f"{self.table.name} has no rows left to fit: each has a missing value or a "
                "weight of 0, or is held out"
            )
        return Found(found.tally, found.sample.drawn(), found.census.finished(keep))


def _of_block(
    plan: Plan, splitter: Splitter, size: int, coded: Sequence[Variable], block: Block
) -> _Partial:
    rows, groups = block.rows, splitter.groups(block)
    sample = Sample(size, [Draw(sample_keys(block.positions, splitter.split), groups, rows)])
    with placed(block.place):
        return _Partial(Tally.of(plan, rows, groups), sample, Census.of(coded, rows, groups))


def _check_first_levels(plan: Plan, head: Rows) -> None:
    """Spares a pass that would end in the same error."""
    for variable in plan.categories:
        with suppress(RowError):  # the pass will raise it again, and knows the row's place
            plan.check_levels(variable, len(category_of(variable, head).present()))


def _centred_on(rows: Rows, plan: Plan) -> Plan:
    centrings = centrings_for(plan.specification, rows, plan.has_gaps)
    origins = origins_for(plan.specification, rows, centrings) if plan.categories else None
    return replace(plan, centrings=centrings, origins=origins)


def _is_off_centre(plan: Plan, better: Plan) -> bool:
    """As when a table is sorted by a feature that has high powers."""
    high = [
        template for template in plan.specification.templates if degree_of(template) >= _HIGH_DEGREE
    ]
    for variable in {atom.variable for template in high for atom in template}:
        used, true = (p.centrings.get(variable, Centring()) for p in (plan, better))
        if abs(used.centre - true.centre) > true.scale / 8:
            return True
    return False
