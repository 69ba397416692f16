"""Predictions with their intervals, for rows and for the points in params.yaml."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from gdfit.assess.distributions import t_quantile
from gdfit.assess.inference import CONFIDENCE
from gdfit.common.errors import GdfitError
from gdfit.common.names import find, listing
from gdfit.common.rows import MAX_MAGNITUDE, Category, Floats, Rows
from gdfit.solve.model import Model

INTERVALS = ("confidence_low", "confidence_high", "prediction_low", "prediction_high")


def intervals(model: Model, rows: Rows) -> dict[str, Floats] | str:
    """Around the exact fit: for the mean, and for one new row. Or why there are none.

    A weighted model knows the second only for rows that come with a weight.
    """
    uncertainty = model.uncertainty
    if isinstance(uncertainty, str):
        return uncertainty
    centre, spread = np.empty((2, len(rows)))
    start = 0
    for chunk in rows.blocks(len(model.coefficients)):
        z, at = model.basis.matrix(chunk), slice(start, start + len(chunk))
        centre[at] = model.basis.offset + z @ uncertainty.coefficients
        z = z @ uncertainty.root
        spread[at] = np.einsum("ij,ij->i", z, z)
        start = at.stop
    variances = [spread]
    if model.weight is None or model.weight in rows.names:
        variances.append(spread + uncertainty.variance / rows.weights(model.weight))
    margins = [
        t_quantile(CONFIDENCE, uncertainty.freedom) * np.sqrt(variance) for variance in variances
    ]
    bounds = [centre + sign * margin for margin in margins for sign in (-1, 1)]
    return dict(zip(INTERVALS, bounds, strict=False))


def at_points(
    model: Model, points: Mapping[str, Sequence[float | str]]
) -> tuple[dict[str, dict[str, Any]], list[str]]:
    """Predictions by point, and a note on each point or column that was skipped."""
    columns = [*model.features, *([model.weight] if model.weight else [])]
    matches = {name: find(columns, name) for name in points}
    given = {columns[at]: points[name] for name, at in matches.items() if at is not None}
    notes = [
        f"predict.at: skipped {name!r}, since the model has no such column"
        for name, at in matches.items()
        if at is None
    ]
    if absent := [column for column in model.features if column not in given]:
        notes += [f"predict.at: skipped, since it gives no {listing(absent)}"] * bool(given)
        return {}, notes
    rows = _rows(model, given)
    with np.errstate(all="ignore"):
        predictions, bounds = model.predict(rows), intervals(model, rows)
    found = {"prediction": predictions} | ({} if isinstance(bounds, str) else bounds)
    if not all(np.isfinite(values).all() for values in found.values()):
        raise GdfitError("predict.at: a prediction overflows; choose points nearer to the data")
    reason = bounds if isinstance(bounds, str) else f"the point gives no {model.weight}"
    results = {}
    for row, outside in enumerate(model.outside(rows)):
        cells = {column: values[row % len(values)] for column, values in given.items()}
        label = ", ".join(
            f"{c}={v:.15g}" if c in rows.names else f"{c}={v}" for c, v in cells.items()
        )
        result: dict[str, Any] = dict.fromkeys(["prediction", *INTERVALS])
        result |= {name: float(values[row]) for name, values in found.items()}
        result["range"] = "outside the data" if outside else "within the data"
        results[label] = result | ({} if INTERVALS[-1] in found else {"reason": reason})
    return results, notes


def _rows(model: Model, given: Mapping[str, Sequence[float | str]]) -> Rows:
    lengths = {len(values) for values in given.values()}
    count = max(lengths - {1}, default=1)
    if lengths - {1, count}:
        raise GdfitError("predict.at: give each column one value, or the same number as the others")
    numbers, categories = {}, {}
    for column, values in given.items():
        if levels := model.levels.get(column):
            codes = [
                find(levels, v if isinstance(v, str) else f"{v}".removesuffix(".0")) for v in values
            ]
            if None in codes:
                raise GdfitError(f"predict.at.{column} should be among {listing(levels)}")
            categories[column] = Category(levels, np.broadcast_to(np.array(codes), count))
        else:
            least = 0 if column == model.weight else -MAX_MAGNITUDE
            if not all(isinstance(v, float) and least < v <= MAX_MAGNITUDE for v in values):
                raise GdfitError(f"predict.at.{column} should be numbers above {least:g}")
            numbers[column] = np.broadcast_to(values, count)
    return Rows(
        list(numbers), np.array([*numbers.values()]).reshape(len(numbers), count), categories
    )
