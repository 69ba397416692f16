"""Predictions at the points that params.yaml lists under `predict.at`."""

from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from typing import Any

import numpy as np

from gdfit.common.errors import GdfitError
from gdfit.common.names import find, listing
from gdfit.common.rows import MAX_MAGNITUDE, Category, Rows
from gdfit.model.model import INTERVALS, Model
from gdfit.model.prediction import OverflowingError, predicted
from gdfit.model.variables import RowError, UndefinedError, level_of

Value = float | str | bool


def at_points(
    model: Model, points: Mapping[str, Sequence[Value]]
) -> tuple[dict[str, dict[str, Any]], list[str]]:
    """Predictions by point, and a line on each point or column that was skipped."""
    columns = [*model.features, *([model.weight] if model.weight else [])]
    matches = {name: find(columns, name) for name in points}
    given = {columns[at]: points[name] for name, at in matches.items() if at is not None}
    skipped = [
        f"predict.at: skipped {name!r}, since the model has no such column"
        for name, at in matches.items()
        if at is None
    ]
    if absent := [column for column in model.features if column not in given]:
        if given:
            skipped.append(f"predict.at: skipped, since it gives no {listing(absent)}")
        return {}, skipped
    lengths = {len(values) for values in given.values()}
    count = max(lengths - {1}, default=1)
    if lengths - {1, count}:
        raise GdfitError("predict.at: give each column one value, or the same number as the others")
    found = {}
    for row in range(count):
        # A column with a single value has it at every point.
        point = {column: values[row % len(values)] for column, values in given.items()}
        label = ", ".join(f"{column}={_text(value)}" for column, value in point.items())
        found[label] = _at_point(model, point, label)
    return found, skipped


def _at_point(model: Model, point: Mapping[str, Value], label: str) -> dict[str, Any]:
    """The prediction and its intervals, or the reason why not: that must not stop an experiment."""
    found: dict[str, Any] = dict.fromkeys(["prediction", *INTERVALS])
    unpredictable = found | {"range": "outside the data"}
    try:
        columns = predicted(model, _row(model, point), model.missing)
    except OverflowingError:
        return unpredictable | {"reason": "the prediction overflows"}
    except UndefinedError:
        return unpredictable | {"reason": "the formula is undefined or too large there"}
    except RowError as error:
        problem = error.message.partition(". Leave such rows")[0]  # a remedy for tables alone
        raise GdfitError(f"predict.at: at {label}, {problem}") from None
    if np.isnan(columns["prediction"][0]):  # under missing: drop
        return unpredictable | {"reason": "the model has never seen that level"}
    outside = columns.pop("outside_data")[0]
    found |= {name: float(values[0]) for name, values in columns.items()}
    found["range"] = "outside the data" if outside else "within the data"
    if INTERVALS[-1] not in columns:
        found["reason"] = model.why_no_intervals or f"the point gives no {model.weight}"
    return found


def _text(value: Value) -> str:
    return level_of(value) if isinstance(value, float) else str(value)


def _row(model: Model, point: Mapping[str, Value]) -> Rows:
    """The point as a table of one row."""
    texts = {c: _text(value) for c, value in point.items() if c in model.roles.categories}
    numbers = {c: _number(model, c, value) for c, value in point.items() if c not in texts}
    return Rows(
        list(numbers),
        np.array([*numbers.values()]).reshape(len(numbers), 1),
        {column: Category([text], np.zeros(1, int)) for column, text in texts.items()},
    )


def _number(model: Model, column: str, value: Value) -> float:
    if column in model.roles.dates:
        return _days(column, value)
    least = 0 if column == model.weight else -MAX_MAGNITUDE
    if isinstance(value, str) or not least < value <= MAX_MAGNITUDE:
        raise GdfitError(f"predict.at.{column} should be numbers above {least:g}")
    return float(value)


def _days(column: str, value: Value) -> float:
    """A date as the reader counts it: in days from 1970, on the clock that it is written in."""
    try:
        moment = datetime.fromisoformat(_text(value)).replace(tzinfo=None)
    except ValueError:
        raise GdfitError(f"predict.at.{column} should be dates such as '2025-12-31'") from None
    return (moment - datetime(1970, 1, 1)) / timedelta(days=1)
