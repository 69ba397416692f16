"""The pass that every table gets: its tally, its sample, and the levels that need codes."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import NamedTuple, Self

import numpy as np

from gdfit.common.errors import GdfitError
from gdfit.common.rows import Indices, Rows
from gdfit.loading.passes import Indexes
from gdfit.loading.specification import Specification
from gdfit.loading.splits.dealing import sample_keys
from gdfit.loading.splits.splitter import Splitter
from gdfit.loading.spool import Spool
from gdfit.loading.tallying.census import Census, Keep
from gdfit.loading.tallying.sample import Draw, Sample, sample_size
from gdfit.loading.tallying.scheme import Scheme
from gdfit.loading.tallying.tally import Tally
from gdfit.model.terms import degree_of, variables_in
from gdfit.model.variables import RowError, Variable, category_of, placed
from gdfit.reading.table import Block, Table

_HIGH_DEGREE = 3  # from here on, powers about a poor centre cost more digits than can be won back
_FAR = 1 / 8  # of a variable's scale: a centre that is further from the mean is a poor one
_CHEAP = 10**9  # rows x columns², up to which a column for each level costs no time to speak of


class Found(NamedTuple):
    """What the pass found in the whole table."""

    scheme: Scheme
    tally: Tally
    sample: Draw
    indexes: Indexes

    @property
    def is_whole(self) -> bool:
        """Whether the sample holds every row."""
        return len(self.sample.rows) == int(self.tally.counts.sum())


class _Gathered(NamedTuple):
    """What it found in some of the rows."""

    tally: Tally
    sample: Sample
    census: Census

    def merge(self, other: Self, scheme: Scheme, keep: Keep) -> Self:
        self.tally.merge(other.tally, scheme)
        self.sample.merge(other.sample)
        self.census.merge(other.census, keep)
        return self


class FirstPass(NamedTuple):
    """The first pass over a table, which may have to be made again with a better scheme."""

    table: Table
    splitter: Splitter
    parsed: Spool  # each block's rows and positions, if the splitter has read them already

    def run(
        self, wanted: Specification, has_gaps: bool, coded: Sequence[Variable], keep: Keep
    ) -> Found:
        """Makes the pass, which gives codes to the levels of `coded` and hands blocks to `keep`.

        Centres come from the first rows, and are mended once a sample of all rows is at hand.
        """
        scheme = Scheme(self.table.roles, wanted, has_gaps, self.splitter.holdout + 1)
        if scheme.needs_middles:
            scheme = scheme.centred_on(self.table.head)
            _check_first_levels(scheme, self.table.head)
        found = self._scanned(scheme, coded, keep)

        better = scheme
        training = np.flatnonzero(found.sample.groups != self.splitter.holdout)
        if scheme.needs_middles and len(training):
            better = scheme.centred_on(found.sample.rows.take(training))
        if found.is_whole:
            work = len(found.sample.rows) * len(scheme.monomials(found.tally.levels).terms) ** 2
            return self.again(found, replace(better, by_level=work > _CHEAP))
        return self.again(found, better) if _is_off_centre(scheme, better) else found

    def again(self, found: Found, scheme: Scheme) -> Found:
        """The same rows, tallied by another scheme."""
        if not found.is_whole:
            tally = self._scanned(scheme, [], None).tally
            return found._replace(scheme=scheme, tally=tally)
        # As one block, so that not even the last digit depends on the file's format.
        _, groups, rows = found.sample
        indexes = Census.of(list(found.indexes), rows, groups).finished(None)
        return Found(scheme, Tally.of(scheme, rows, groups), found.sample, indexes)

    def _scanned(self, scheme: Scheme, coded: Sequence[Variable], keep: Keep) -> Found:
        of_rows = partial(_of_rows, scheme, self.splitter, coded)
        merge = partial(_Gathered.merge, scheme=scheme, keep=keep)
        found = None
        if self.parsed.is_whole:
            with suppress(RowError):  # the table will raise it again, and knows the row's place
                found = self.parsed.scan(lambda block: of_rows(*block), merge)
        found = found or self.table.scan(partial(_of_block, of_rows), merge)
        if found is None or not found.tally.counts[:-1].any():
            raise GdfitError(
                f"{self.table.name} has no rows left to fit: each has a missing value or a "
                "weight of 0, or is held out"
            )
        return Found(scheme, found.tally, found.sample.drawn(), found.census.finished(keep))


def _of_block(of_rows: Callable[[Rows, Indices], _Gathered], block: Block) -> _Gathered:
    with placed(block.place):
        return of_rows(block.rows, block.positions)


def _of_rows(
    scheme: Scheme, splitter: Splitter, coded: Sequence[Variable], rows: Rows, positions: Indices
) -> _Gathered:
    groups, wanted = splitter.groups(rows, positions), scheme.specification
    draw = Draw(sample_keys(positions, splitter.split), groups, rows)
    sample = Sample(sample_size(len(wanted.templates) + len(wanted.absorbed)), [draw])
    return _Gathered(Tally.of(scheme, rows, groups), sample, Census.of(coded, rows, groups))


def _check_first_levels(scheme: Scheme, head: Rows) -> None:
    """Refuses a category whose first rows have too many levels, which spares a pass."""
    for variable in scheme.categories:
        with suppress(RowError):  # the pass will raise it again, and knows the row's place
            scheme.check_levels(variable, len(category_of(variable, head).present()))


def _is_off_centre(used: Scheme, better: Scheme) -> bool:
    """Whether high powers were taken about a poor centre, as when the table is sorted by them."""
    high = [term for term in used.specification.templates if degree_of(term) >= _HIGH_DEGREE]
    for variable in used.centrings.keys() & variables_in(high):
        centre, scale = better.centrings[variable]
        if abs(used.centrings[variable].centre - centre) > _FAR * scale:
            return True
    return False
