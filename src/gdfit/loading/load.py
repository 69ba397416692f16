"""Reads a table, block by block, and keeps its folds. One pass is all that most tables need."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import NamedTuple

from gdfit.common.errors import GdfitError
from gdfit.common.params import Data, Split
from gdfit.loading.accuracy.checks import digits_are_sure, sums_by_level_suffice
from gdfit.loading.accuracy.measuring import measured
from gdfit.loading.learning import folds_of
from gdfit.loading.passes import CodedBlock, Passes
from gdfit.loading.specification import (
    Specification,
    column_named,
    plain_request,
    plain_specification,
)
from gdfit.loading.splits.splitter import splitter_for
from gdfit.loading.spool import Spool
from gdfit.loading.tallying.first_pass import FirstPass, Found
from gdfit.loading.tallying.scheme import TooManyLevelsError
from gdfit.model.folds import Folds
from gdfit.model.terms import columns_in
from gdfit.model.variables import Variable, columns_of
from gdfit.reading.read import read_table
from gdfit.reading.table import Table


class Loaded(NamedTuple):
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
    may_spool = not scheduler  # rows never leave a Dask worker

    def use(table: Table) -> Loaded:
        with _named(table), Spool() as parsed:
            wanted = specification_for(data, table.roles)
            splitter = splitter_for(table, split, parsed if may_spool else None)
            first = FirstPass(table, splitter, parsed)
            while True:
                try:
                    folds = _folds(first, wanted, data, may_spool)
                    return Loaded(folds, table.name, table.description)
                except TooManyLevelsError as error:  # start again, with that category absorbed
                    if not wanted.can_absorb(error.variable):
                        raise
                    wanted = wanted.absorbing(error.variable)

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


def _folds(first: FirstPass, wanted: Specification, data: Data, may_spool: bool) -> Folds:
    """Makes all the passes that this model needs."""
    table, splitter = first.table, first.splitter
    cluster = None if data.cluster is None else ("C", column_named(data.cluster, table.roles))
    coded = list(dict.fromkeys([*wanted.absorbed, cluster])) if cluster else wanted.absorbed
    will_spool = may_spool and (bool(coded) or data.errors == "robust")  # a later pass is sure
    # What later passes read. Codes stand for the absorbed categories and the clusters.
    columns = {*columns_in(wanted.templates), *columns_of(wanted.target), table.roles.weight or ""}
    with Spool() as spool:

        def keep(block: CodedBlock) -> None:
            spool.keep(block.with_only(columns))

        found = first.run(wanted, data.missing == "fill", coded, keep if will_spool else None)
        folds = folds_of(found, table, data, splitter.split)
        if found.tally.products.gram and not sums_by_level_suffice(folds):
            found = first.again(found, replace(found.scheme, by_level=False))
            folds = folds_of(found, table, data, splitter.split)

        whole = None
        if folds.whole:
            whole = CodedBlock.of(found.indexes, folds.sample, folds.sample_groups)
        passes = Passes(table, splitter, found.indexes, spool, whole)
        return _with_later_passes(folds, found, passes, cluster)


def _with_later_passes(
    folds: Folds, found: Found, passes: Passes, cluster: Variable | None
) -> Folds:
    """Adds what needs the rows again: absorbed categories, more digits, and robust errors."""
    if absorbed := found.scheme.specification.absorbed:
        from gdfit.loading.absorbing.absorber import absorption_of  # it alone needs SciPy

        folds = replace(folds, absorption=absorption_of(folds, passes, absorbed))
    problem = folds.problem(folds.training)
    if problem.rows < len(problem.candidates) or not problem.kept:
        return folds  # only a penalty can fit these rows
    if not folds.absorption and (folds.whole or not digits_are_sure(problem)):
        folds = replace(folds, measurement=measured(problem, folds.roles.weight, passes))
    if cluster or folds.data.errors == "robust":
        from gdfit.loading.standard_errors.sandwich import sandwich_of

        layout = found.scheme.layout(found.tally.levels)
        folds = replace(folds, sandwich=sandwich_of(folds, passes, cluster, layout))
    return folds
