"""Reads a table, block by block, and keeps its folds."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from gdfit.common.errors import GdfitError
from gdfit.common.params import Data, Split
from gdfit.common.rows import Rows
from gdfit.loading.dealing import sample_keys
from gdfit.loading.learning import centrings_for, drafted_design, with_learned_design
from gdfit.loading.measuring import measured, summed
from gdfit.loading.sample import Draw, Sample, sample_size
from gdfit.loading.specification import Specification, plain_request, plain_specification
from gdfit.loading.split import Splitter, splitter_for
from gdfit.loading.tally import Plan, Tally
from gdfit.model.folds import Folds
from gdfit.model.terms import Centring, degree_of
from gdfit.model.variables import placed
from gdfit.reading.read import read_table
from gdfit.reading.table import Block, Table

_HIGH_DEGREE = 3  # from here on, powers about a poor centre cost more digits than can be won back

Scanned = tuple[Tally, Sample]


@dataclass(frozen=True)
class Loaded:
    """A table's folds, and where they came from."""

    folds: Folds
    name: str
    description: str  # of the format, such as its separator and encoding


def load_table(
    origin: object,
    data: Data,
    split: Split,
    scheduler: str | None = None,
    complete: Sequence[str] = (),
) -> Loaded:
    """The folds of a file, a folder of shards or a data frame.

    A row must also have a value in each of the columns `complete`, as if they were in use.
    """
    request_for, specification_for = plain_request, plain_specification
    if data.formula:
        from gdfit.loading import formula  # formulaic takes half a second to import

        request_for, specification_for = formula.formula_request, formula.formula_specification
    request = request_for(data)
    keys = [key for key in (*request.keys, *complete, split.group, split.time) if key is not None]

    def use(table: Table) -> Loaded:
        with _named(table):
            folds = _folds(table, specification_for(data, table.roles), data, split)
        return Loaded(folds, table.name, table.description)

    return read_table(
        origin, request.data, use, listed=request.listed, keys=keys, scheduler=scheduler
    )


@contextmanager
def _named(table: Table) -> Iterator[None]:
    """Adds the table's name to the errors that lack it."""
    try:
        yield
    except GdfitError as error:
        if table.name not in error.message:
            error.message = f"{table.name}: {error.message}"
        raise


def _folds(table: Table, wanted: Specification, data: Data, split: Split) -> Folds:
    tally, sample = _tallied(table, wanted, data.missing == "fill", splitter_for(table, split))
    ends = zip(tally.low.tolist(), tally.high.tolist(), strict=True)
    folds = Folds(
        design=drafted_design(tally),
        monomials=tally.monomials,
        factors=tally.factors(),
        counts=tally.counts.tolist(),
        roles=table.roles,
        data=data,
        split=split,
        sample=sample.rows,
        sample_groups=sample.groups,
        levels=tally.levels,
        ranges={n: [a, b] for n, (a, b) in zip(sample.rows.names, ends, strict=True) if a <= b},
        log_weight=tally.log_weight,
        account=table.account,
    )
    return _with_measurement(with_learned_design(folds))


def _tallied(
    table: Table, wanted: Specification, has_gaps: bool, splitter: Splitter
) -> tuple[Tally, Draw]:
    """Centres come from the first rows, and are mended once a sample of all rows is at hand."""
    is_plain = not has_gaps and all(len(e) == 1 and e[0].power == 1 for e in wanted.effects)
    centrings = {} if is_plain else centrings_for(wanted, table.head, has_gaps)
    plan = Plan(table.roles, wanted, centrings, has_gaps, splitter.count)
    tally, sample = _scan(table, plan, splitter)
    plan = better = tally.plan = replace(plan, roles=table.roles)
    if centrings and len(training := _training_rows(sample, plan)):
        better = replace(plan, centrings=centrings_for(wanted, training, has_gaps))
    if len(sample.rows) == tally.counts.sum():
        # In one piece, so that not even the last digit depends on the format or its blocks.
        return Tally.of(better, sample.rows, sample.groups), sample
    return _scan(table, better, splitter) if _is_off_centre(plan, better) else (tally, sample)


def _training_rows(sample: Draw, plan: Plan) -> Rows:
    return sample.rows.take(np.flatnonzero(sample.groups < plan.groups - 1))


def _is_off_centre(plan: Plan, better: Plan) -> bool:
    """As when a table is sorted by a feature that has high powers."""
    high = [effect for effect in plan.specification.effects if degree_of(effect) >= _HIGH_DEGREE]
    for variable in {part.variable for effect in high for part in effect}:
        used, true = (p.centrings.get(variable, Centring()) for p in (plan, better))
        if abs(used.centre - true.centre) > true.scale / 8:
            return True
    return False


def _scan(table: Table, plan: Plan, splitter: Splitter) -> tuple[Tally, Draw]:
    size = sample_size(len(plan.specification.effects))
    scanned = table.scan(partial(_of_block, plan, splitter, size), _merged)
    if scanned is None or not scanned[0].counts[:-1].any():
        raise GdfitError(
            f"{table.name} has no rows left to fit: each has a missing value or a weight of 0, "
            "or is held out"
        )
    return scanned[0], scanned[1].drawn()


def _of_block(plan: Plan, splitter: Splitter, size: int, block: Block) -> Scanned:
    draw = Draw(sample_keys(block.positions, splitter.split), splitter.groups(block), block.rows)
    with placed(block.place):
        return Tally.of(plan, block.rows, draw.groups), Sample(size, [draw])


def _merged(total: Scanned, more: Scanned) -> Scanned:
    total[0].absorb(more[0])
    total[1].absorb(more[1])
    return total


def _with_measurement(folds: Folds) -> Folds:
    """Where all the rows are at hand, and there are enough of them to fit without a penalty."""
    if not folds.whole:
        return folds
    problem = folds.problem(folds.training)
    if problem.rows < len(problem.candidates) or not problem.kept:
        return folds
    over_rows = partial(summed, [folds.sampled(folds.training)])
    return replace(folds, measurement=measured(problem, folds.roles.weight, over_rows))
