"""Scores a model on a table that has the target, in one streamed pass."""

import math
from collections import Counter
from functools import partial
from typing import NamedTuple

import numpy as np

from gdfit.common.errors import GdfitError
from gdfit.common.params import Reading
from gdfit.common.rows import Flags, Floats, Rows
from gdfit.model.factor import Factor, merged
from gdfit.model.model import Model
from gdfit.model.prediction import Unknowns, predictable, respelled, unknowns, unseen
from gdfit.model.score import Score, explained
from gdfit.model.variables import (
    RowError,
    columns_of,
    in_units,
    is_category,
    name_of,
    numbers_of,
    placed,
    untransformed,
)
from gdfit.predicting.tables import open_for, policy_for
from gdfit.reading.table import Block


class TableScore(NamedTuple):
    """A model's score on a table, and how that table differs from the model's own."""

    score: Score
    mse_stderr: float  # what sampling alone does to the MSE of this many rows
    skipped: int  # rows without a target, a prediction or a weight
    ranges: dict[str, list[float]]  # as `Model.ranges`, for this table
    outside: dict[str, int]  # by column: rows beyond the model's range, or with a new level


class _Sums(NamedTuple):
    """What some rows add up to."""

    rows: int
    skipped: int
    # A factor keeps weighted means and deviations without losing digits. This one has four columns:
    # the squared error, the absolute error, the squared error in the target's units, the target.
    factor: Factor
    squared_weight: float
    ranges: dict[str, list[float]]
    outside: Counter[str]

    def joined(self, other: "_Sums") -> "_Sums":
        """The sums of the rows of both."""
        ranges = self.ranges | other.ranges
        for column in self.ranges.keys() & other.ranges.keys():
            ends = self.ranges[column] + other.ranges[column]
            ranges[column] = [min(ends), max(ends)]
        return _Sums(
            self.rows + other.rows,
            self.skipped + other.skipped,
            merged([self.factor, other.factor]),
            self.squared_weight + other.squared_weight,
            ranges,
            self.outside + other.outside,
        )


def score_table(model: Model, origin: object, reading: Reading) -> TableScore:
    """Scores a path or a frame. Rows count by the model's weight column, if the table has it."""
    target = model.design.target
    table = open_for(model, origin, reading, also=columns_of(target))
    with np.errstate(all="ignore"):
        sums = table.scan(partial(_of_block, model, policy_for(model, reading)), _Sums.joined)
        if sums is None or not sums.rows:
            raise GdfitError(f"{table.name} has no row with both a target and a prediction")
        means, deviations = (values[1:].tolist() for values in sums.factor.moments())
    mse, mae, mse_in_units = (max(mean, 0.0) for mean in means[:3])
    of_squared_error, of_target = deviations[0], deviations[-1]
    if not all(map(math.isfinite, [mse, mse_in_units, of_squared_error])):
        raise GdfitError(f"{table.name} lies so far outside the data that its errors overflow")
    score = Score(
        sums.rows,
        mse,
        math.sqrt(mse),
        mae,
        explained(mse, of_target**2),
        rmse_in_units=math.sqrt(mse_in_units) if untransformed(target) != target else None,
        r2_reason=None if of_target else "the target is constant",
    )
    stderr = of_squared_error * math.sqrt(sums.squared_weight) / sums.factor.weight
    return TableScore(score, stderr, sums.skipped, sums.ranges, dict(sums.outside))


def _of_block(model: Model, missing: str, block: Block) -> _Sums:
    target, rows = model.design.target, respelled(model, block.rows)
    weights = rows.weights(model.weight if model.weight in rows.names else None)
    with placed(block.place), np.errstate(all="ignore"):
        actual = numbers_of(target, rows)
        if missing == "error" and np.isnan(actual).any():
            problem = f"column {name_of(untransformed(target))!r}: the value is missing"
            raise RowError(int(np.isnan(actual).argmax()), problem, missing="drop")
        unknown = unknowns(model, rows)
        scored = predictable(model, rows, unknown, missing) & ~np.isnan(actual) & (weights > 0)
        fitted = model.fitted(rows)
        own_units = in_units(target, fitted) - numbers_of(untransformed(target), rows)
        errors = np.column_stack([(fitted - actual) ** 2, np.abs(fitted - actual), own_units**2])
        factor = Factor.empty(errors.shape[1] + 2)  # with the constant and the target
        if scored.any():
            factor = Factor.of(errors[scored], actual[scored], weights[scored])
    count = int(scored.sum())
    squared_weight = float(weights[scored] @ weights[scored])
    ranged = _ranged(model, rows)
    ranges = {c: [float(v.min()), float(v.max())] for c, v in ranged.items() if len(v)}
    outside = _outside(model, rows, ranged, unknown)
    return _Sums(count, len(rows) - count, factor, squared_weight, ranges, outside)


def _ranged(model: Model, rows: Rows) -> dict[str, Floats]:
    """The values, gaps aside, of the number features and the target."""
    columns = zip(rows.names, rows.numbers, strict=True)
    wanted = {*model.ranges, model.roles.target}
    return {column: values[~np.isnan(values)] for column, values in columns if column in wanted}


def _outside(
    model: Model, rows: Rows, ranged: dict[str, Floats], unknown: Unknowns
) -> Counter[str]:
    """For each column that has any, the count of rows beyond its range or with a new level."""
    flags: dict[str, Flags] = {}
    for column, values in ranged.items():
        low, high = model.ranges.get(column, (-np.inf, np.inf))
        flags[column] = (values < low) | (values > high)
    for variable in filter(is_category, unknown):
        flags[name_of(variable)] = unseen(model, variable, rows)
    return Counter({name: int(is_out.sum()) for name, is_out in flags.items() if is_out.any()})
