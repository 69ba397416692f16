"""Models against the data, in the target's own units."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes

from gdfit.common.rows import Floats, Rows
from gdfit.figures.style import GREY, LINES, Labels, label, scatter
from gdfit.figures.ticks import DATES
from gdfit.model.model import CONFIDENCE, Model
from gdfit.model.variables import RowError, in_units, numbers_of, untransformed

_GRID = 200  # points of a curve
_SAME = 0.004  # of the target's span: two predictions this near are a pixel or two apart


def draw_fit(
    axes: Axes, models: Mapping[str, Model], rows: Rows, whole: bool, labels: Labels
) -> None:
    """Draws one or two models of the same target over the rows. `models` has them by title."""
    titled = {
        f"{title} (stopped short)" if model.shortfall else title: model
        for title, model in models.items()
    }
    name = f"{len(rows):,} rows" if whole else f"a sample of {len(rows):,} rows"
    features = {feature for model in models.values() for feature in model.features}
    if len(features) == 1 and not any(model.levels or model.effects for model in models.values()):
        _draw_curves(axes, titled, rows, features.pop(), name, labels)
    else:
        _draw_predicted(axes, titled, rows, name, labels)


def _predictions(model: Model, rows: Rows) -> Floats:
    return in_units(model.design.target, model.fitted(rows))


def _draw_curves(
    axes: Axes, models: Mapping[str, Model], rows: Rows, feature: str, name: str, labels: Labels
) -> None:
    """One feature: each model's curve, and the first model's band if it has one."""
    first = next(iter(models.values()))
    target = untransformed(first.design.target)
    x, y = rows.column(feature), numbers_of(target, rows)
    if gaps := np.count_nonzero(np.isnan(x)):
        name += f" ({gaps:,} with a gap are not drawn)"
    scatter(axes, x, y, name)
    for (title, model), (colour, dashes) in zip(models.items(), LINES, strict=False):
        grid = _grid(model, feature, x[~np.isnan(x)])
        if model is first and (bounds := model.intervals(grid)):
            kind = "prediction" if "prediction_low" in bounds else "confidence"
            low, high = (
                in_units(model.design.target, bounds[f"{kind}_{end}"]) for end in ("low", "high")
            )
            band = f"{CONFIDENCE:.0%} {kind} band"
            axes.fill_between(grid.numbers[0], low, high, color=colour, alpha=0.1, lw=0, label=band)
        title += ", median" if model.design.target != target else ""
        axes.plot(grid.numbers[0], _predictions(model, grid), color=colour, ls=dashes, label=title)
    if span := np.ptp(y):  # a curve that shoots off between the rows must not flatten them
        bottom, top = axes.get_ylim()
        axes.set_ylim(max(bottom, min(y.min() - span, 0)), min(top, max(y.max() + span, 0)))
    if feature in first.roles.dates:
        axes.xaxis.set_units(DATES)
    axes.set(xlabel=label(labels, feature), ylabel=label(labels, target))


def _grid(model: Model, feature: str, x: Floats) -> Rows:
    """Points for a curve: over the model's range, and closer together where the rows are."""
    low, high = model.ranges.get(feature) or (x.min(), x.max())
    known = np.sort(x[(low <= x) & (x <= high)])[:: len(x) // _GRID + 1]
    grid = Rows([feature], np.sort(np.append(np.linspace(low, high, _GRID), known))[None], {})
    try:
        model.fitted(grid)
    except RowError:  # a formula need be defined only at the rows, as 1 / x is on both sides of 0
        return Rows([feature], known[None], {})
    return grid


def _draw_predicted(
    axes: Axes, models: Mapping[str, Model], rows: Rows, name: str, labels: Labels
) -> None:
    """Several features: predicted against actual, drawn once where the models agree."""
    targets = [model.design.target for model in models.values()]
    target = untransformed(targets[0])
    actual = numbers_of(target, rows)
    predicted = {title: _predictions(model, rows) for title, model in models.items()}
    if all(fitted == ("log", target) for fitted in targets):
        axes.set(xscale="log", yscale="log")
    as_drawn = axes.yaxis.get_transform().transform
    first, *others = predicted.values()
    apart = np.abs(as_drawn(others[0]) - as_drawn(first)).max() if others else np.inf
    if apart <= _SAME * np.ptp(as_drawn(actual)):
        predicted = {" and ".join(predicted) + " agree": first}
    # The first model's points go on top.
    for (title, values), (colour, _) in reversed([*zip(predicted.items(), LINES, strict=False)]):
        scatter(axes, actual, values, title, colour)
    ends = [actual.min(), actual.max()]
    axes.plot(ends, ends, color=GREY, lw=1, label="perfect prediction")
    title = label(labels, target)
    axes.set(xlabel=f"Actual {title}\n({name})", ylabel=f"Predicted {title}")
