"""Reads a table, block by block, and keeps its folds."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

from gdfit.common.errors import GdfitError
from gdfit.common.params import Data, Split
from gdfit.loading.accuracy.checks import digits_are_sure, sums_by_level_suffice
from gdfit.loading.accuracy.measuring import measured
from gdfit.loading.learning import drafted_design, with_learned_design
from gdfit.loading.passes import Passes, Spool
from gdfit.loading.sandwich import sandwich_of
from gdfit.loading.specification import (
    Specification,
    column_named,
    plain_request,
    plain_specification,
)
from gdfit.loading.splits.splitter import Splitter, splitter_for
from gdfit.loading.tallying.census import Batch
from gdfit.loading.tallying.first_pass import FirstPass, Found
from gdfit.loading.tallying.tally import TooManyLevelsError
from gdfit.model.folds import Folds
from gdfit.model.terms import columns_in
from gdfit.model.variables import Variable
from gdfit.reading.read import read_table
from gdfit.reading.table import Table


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
        from gdfit.loading.formulas import formula

        request_for, specification_for = formula.formula_request, formula.formula_specification
    request = request_for(data)
    named = (*request.keys, *complete, data.cluster, split.group, split.time)
    keys = [key for key in named if key is not None]

    def use(table: Table) -> Loaded:
        with _named(table):
            wanted = specification_for(data, table.roles)
            folds = _folds(table, wanted, data, splitter_for(table, split), not scheduler)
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


def _folds(
    table: Table, wanted: Specification, data: Data, splitter: Splitter, is_local: bool
) -> Folds:
    """One pass is all that most tables need."""
    cluster = None if data.cluster is None else ("C", column_named(data.cluster, table.roles))
    coded: list[Variable] = list(dict.fromkeys([*wanted.absorbed, *filter(None, [cluster])]))
    with Spool(columns_in(wanted.templates)) as spool:
        will_return = bool(coded) or data.errors == "robust"
        first = FirstPass(table, splitter, coded, spool if will_return and is_local else None)
        try:
            found = first.found(wanted, data.missing == "fill")
        except TooManyLevelsError as error:
            if not wanted.can_absorb(error.variable):
                raise
            spool.close()
            return _folds(table, wanted.absorbing(error.variable), data, splitter, is_local)
        folds = _of_first_pass(found, table, data, splitter.split)
        if found.tally.products.gram and not sums_by_level_suffice(folds):
            found = first.again(found, replace(found.tally.plan, origins=None))
            folds = _of_first_pass(found, table, data, splitter.split)

        whole = None
        if folds.whole:
            whole = Batch.of(found.indexes, folds.sample, folds.sample_groups)
        passes = Passes(table, splitter, found.indexes, spool, whole)
        return _with_further_passes(folds, found, passes, cluster)


def _of_first_pass(found: Found, table: Table, data: Data, split: Split) -> Folds:
    tally, sample = found.tally, found.sample
    ends = zip(tally.low.tolist(), tally.high.tolist(), strict=True)
    design, monomials = drafted_design(tally), tally.plan.monomials(tally.levels)
    folds = Folds(
        design=design,
        monomials=monomials,
        factors=tally.products.factors(monomials.terms),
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
    return with_learned_design(folds)


def _with_further_passes(
    folds: Folds, found: Found, passes: Passes, cluster: Variable | None
) -> Folds:
    """For absorbed categories, for more digits, and for robust or clustered errors."""
    plan = found.tally.plan
    if plan.specification.absorbed:
        from gdfit.loading.absorbing.absorber import absorption_of  # it alone needs SciPy

        folds = replace(folds, absorption=absorption_of(folds, passes, plan.specification.absorbed))
    problem = folds.problem(folds.training)
    if problem.rows < len(problem.candidates) or not problem.kept:
        return folds  # only a penalty can fit these rows
    if not folds.absorption and (folds.whole or not digits_are_sure(problem)):
        folds = replace(folds, measurement=measured(problem, folds.roles.weight, passes))
    if cluster or folds.data.errors == "robust":
        origin = plan.layout(found.tally.levels)[1]
        folds = replace(folds, sandwich=sandwich_of(folds, passes, cluster, origin))
    return folds
