"""Models against the data."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes

from gdfit.common.rows import Rows
from gdfit.figures.style import GREY, LINES, label, legend, literal, scatter
from gdfit.model.model import CONFIDENCE, Model
from gdfit.model.variables import numbers_of


def only_feature(models: Mapping[str, Model]) -> str | None:
    """The one number column that all the models use, if they use no other."""
    features = {feature for model in models.values() for feature in model.features}
    numeric = not any(model.levels for model in models.values())
    return features.pop() if len(features) == 1 and numeric else None


def draw_lines(
    axes: Axes, models: Mapping[str, Model], rows: Rows | None, name: str, labels: Mapping[str, str]
) -> None:
    """One feature: each model's curve, and the first model's prediction band."""
    first = next(iter(models.values()))
    (feature,) = first.features
    if rows is not None:
        scatter(axes, rows.column(feature), numbers_of(first.design.target, rows), name)
    for (title, model), (colour, dashes) in zip(models.items(), LINES, strict=False):
        x = np.linspace(model.ranges[feature][0], model.ranges[feature][1], 200)
        grid = Rows([feature], x[None], {})
        bounds = model.intervals(grid)
        if model is first and bounds:
            kind = "prediction" if "prediction_low" in bounds else "confidence"
            band = f"{CONFIDENCE:.0%} {kind} band (exact fit)"
            low, high = bounds[f"{kind}_low"], bounds[f"{kind}_high"]
            axes.fill_between(x, low, high, color=colour, alpha=0.1, lw=0, label=band)
        axes.plot(x, model.fitted(grid), color=colour, linestyle=dashes, label=literal(title))
    axes.set(xlabel=label(labels, feature), ylabel=label(labels, first.target))
    legend(axes)


def draw_predicted(
    axes: Axes, models: Mapping[str, Model], rows: Rows, name: str, labels: Mapping[str, str]
) -> None:
    """Several features: predicted against actual."""
    target = next(iter(models.values())).target
    actual = numbers_of(next(iter(models.values())).design.target, rows)
    drawn = list(zip(models.items(), LINES, strict=False))
    for (title, model), (colour, _) in reversed(drawn):
        scatter(axes, actual, model.fitted(rows), literal(title), colour)
    for under in axes.get_lines()[:-1]:  # a rim, which shows where two models agree
        under.set_markersize(1.5 * under.get_markersize())
    ends = [actual.min(), actual.max()]
    axes.plot(ends, ends, color=GREY, lw=1, label="perfect prediction")
    axes.set(
        xlabel=f"Actual {label(labels, target)}\n({name})",
        ylabel=f"Predicted {label(labels, target)}",
    )
    legend(axes)


def draw_fit(
    axes: Axes, models: Mapping[str, Model], rows: Rows, whole: bool, labels: Mapping[str, str]
) -> None:
    name = f"{len(rows):,} rows" if whole else f"a sample of {len(rows):,} rows"
    (draw_lines if only_feature(models) else draw_predicted)(axes, models, rows, name, labels)
