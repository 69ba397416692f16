"""Like with like: two runs' params, fitted to the same rows under the same split."""

from collections.abc import Container
from dataclasses import dataclass
from typing import Any

from gdfit.api import Result, fit, fit_loaded
from gdfit.common.errors import GdfitError
from gdfit.common.options import options_of
from gdfit.common.params import Reading, Split, sorted_options
from gdfit.loading.load import load_table
from gdfit.project.snapshot import Snapshot

Options = dict[str, Any]
Scores = dict[str, Any]  # as in metrics/scores.json

# The options that say what a file's cells mean. `missing` is part of the model instead.
_OF_THE_TABLE = ({*options_of(Reading)} - {"missing"}) | {"case", "numbers"}


@dataclass(frozen=True)
class Pair:
    """Both runs' scores on the same rows and folds, and a sentence for each refit behind them."""

    base: Scores
    new: Scores
    notes: list[str]


def table_differs(base: Snapshot, new: Snapshot) -> bool:
    """Whether the runs read other bytes, or read them another way."""
    ways = [_only(run.params.options, _OF_THE_TABLE) for run in (base, new)]
    return base.table_hash != new.table_hash or ways[0] != ways[1]


def same_model(base: Snapshot, new: Snapshot) -> bool:
    """Whether the runs differ in nothing but the table and the split."""
    ours = _as_fitted(new)
    return ours == _as_fitted(base) | _only(ours, {*_OF_THE_TABLE, *options_of(Split)})


def needs_refit(base: Snapshot, new: Snapshot) -> bool:
    """Whether the stored scores are from other rows or other folds."""
    return (
        table_differs(base, new)
        or base.params.split != new.params.split
        or not _same_rows(base.data, new.data)
    )


def like_with_like(base: Snapshot, new: Snapshot) -> Pair:
    """Fits in memory, and only what the workspace's stored scores cannot stand for."""
    table, ours = new.params.data.path, _as_fitted(new)
    theirs = _as_fitted(base) | _only(ours, _OF_THE_TABLE)
    if theirs["missing"] == "error":
        theirs["missing"] = ours["missing"]  # the base never met a gap, so it has no policy

    # A change that turns validation off is still judged by it.
    keeps_split = is_validated(new.scores) or not is_validated(base.scores)
    whose = new if keeps_split else base
    split = whose.params.split.as_dict()
    notes = [f"The params of {base.name} were fitted to this table, under {whose.name}'s split."]

    before, theirs = _fit_base(table, theirs | split, notes)
    scores, data = new.scores, new.data
    if not keeps_split:
        after = fit(table, **ours | split)
        scores, data = after.scores, after.to_dict()
    if _same_rows(before.to_dict(), data):
        return Pair(before.scores, scores, notes)

    runs = ((theirs, before.to_dict()), (ours | split, data))
    complete = [name for options, read in runs for name in _dropping_columns(options, read)]
    before, after = (_fit_complete(table, options, complete) for options, _ in runs)
    if before.rows != after.rows:
        raise GdfitError("the runs keep different rows")
    notes.append(f"The runs drop different rows, so both were fitted to {after.rows:,} in common.")
    return Pair(before.scores, after.scores, notes)


def is_validated(scores: Scores) -> bool:
    """Whether a run was scored on rows that it was not fitted to."""
    return bool(scores.get("cv") or scores.get("holdout"))


def _fit_base(table: str, options: Options, notes: list[str]) -> tuple[Result, Options]:
    """An alpha that suited the old table may diverge on this one. Its optimum then stands in."""
    try:
        return fit(table, **options), options
    except GdfitError as error:
        if not {"alpha", "method"} & set(error.fix):
            raise
    notes.append("Its alpha diverges here, so its model was fitted with method auto.")
    options = options | {"method": "auto", "alpha": "auto"}
    return fit(table, **options), options


def _dropping_columns(options: Options, read: dict[str, Any]) -> list[str]:
    """The columns whose gaps cost a run rows."""
    gappy = [column for column, rows in read["missing"].items() if rows]
    if options["missing"] == "fill":
        return [column for column in gappy if column not in read["features"]]
    return gappy


def _fit_complete(table: str, options: Options, complete: list[str]) -> Result:
    """A fit to only the rows that have a value in each of these columns."""
    if options["missing"] == "error":
        options = options | {"missing": "drop"}
    data, split, settings = sorted_options(options)
    return fit_loaded(load_table(table, data, split, complete=complete), settings)


def _only(options: Options, names: Container[str]) -> Options:
    return {name: value for name, value in options.items() if name in names}


def _as_fitted(run: Snapshot) -> Options:
    """The run's options with its columns by name, so that they mean the same on any table."""
    options = run.params.options | {"weight": run.data["weight"]}
    if options.get("formula"):
        return options
    return options | {"target": run.target, "features": run.data["features"], "ignore": None}


def _same_rows(ours: dict[str, Any], theirs: dict[str, Any]) -> bool:
    """Whether two runs on one table kept the same rows.

    Equal counts prove that only if no row was dropped, or if the same columns had a say.
    """
    if ours["rows"] != theirs["rows"]:
        return False
    return not ours["dropped"] or set(ours["features"]) == set(theirs["features"])
