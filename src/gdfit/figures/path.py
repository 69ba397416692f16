"""The descent's path through the two terms that matter most, over contours of the cost."""

import numpy as np
from matplotlib.axes import Axes

from gdfit.common.rows import Floats, Indices
from gdfit.figures.coefficients import by_influence
from gdfit.figures.style import BLUE, ORANGE, PALE
from gdfit.model.factor import triangular
from gdfit.solving.history import History
from gdfit.solving.result import Fit

_BACKING = {"color": "white", "alpha": 0.7, "pad": 0.3, "lw": 0}  # behind a step's number
_EARLY_STEPS = 10  # each gets a dot, as do steps 100, 1,000, ...
_GRID = 150  # points along each axis
_MARGIN = 0.2  # around the path, of its extent
# Of the axes' width and height: what a step's number takes, and each further digit of it.
_NUMBER_WIDTH, _DIGIT_WIDTH, _NUMBER_HEIGHT = 0.035, 0.016, 0.06


def draw_path(axes: Axes, fit: Fit, history: History) -> None:
    """A model of one term has no plane to walk on, so its cost is the second axis."""
    names, best = fit.problem.names, fit.exact.theta
    if len(best) == 1:
        reach = (1 + _MARGIN) * np.abs(history.thetas - best).max() or 1
        away = np.linspace(-reach, reach, _GRID)
        costs = fit.exact.cost + _rise(fit, np.array([0]), away[:, None])
        axes.plot(best + away, costs, color=PALE, lw=1)
        path, end = np.column_stack([history.thetas, history.costs]), [best[0], fit.exact.cost]
        axes.set(xlabel=f"θ: {names[0]}", ylabel="Cost J")
    else:
        pair = np.sort(by_influence(fit)[:2])
        path, end = history.thetas[:, pair], best[pair].tolist()
        _draw_contours(axes, fit, pair, np.vstack([path, end]))
        axes.set(xlabel=f"θ: {names[pair[0]]}", ylabel=f"θ: {names[pair[1]]}")
    steps = history.iterations
    marked = np.flatnonzero(
        (steps > 0) & ((steps <= _EARLY_STEPS) | np.isin(steps, 10 ** np.arange(10)))
    )
    axes.plot(*path.T, color=BLUE, lw=0.9)
    axes.plot(*path[0], "s", color=BLUE, label="start")
    axes.plot(*path[marked].T, "o", color=BLUE, ms=4, label="steps")
    axes.plot(*end, "*", color=ORANGE, ms=15, label="optimum")
    axes.plot(*path[-1], "o", color="black", mec="white", label=f"after step {steps[-1]:,}")
    _number_steps(axes, steps[marked], path[marked])


def _rise(fit: Fit, terms: Indices, away: Floats) -> Floats:
    """The cost above the least, where these terms are so far from their optimum and no other is."""
    problem, (ridge, lasso) = fit.problem, fit.penalty
    columns, deviations = problem.raw[:, terms], problem.deviations[terms]
    rise = np.sum((away @ triangular(columns).T) ** 2 + ridge * (away * deviations) ** 2, -1) / 2
    if lasso:  # then the rest of the cost has a slope at the optimum, which the penalty balances
        best = fit.exact.theta[terms]
        residual = problem.factor @ np.append(fit.exact.coefficients, -1)
        rise += away @ (residual @ columns + ridge * deviations**2 * best)
        rise += lasso * (np.abs(best + away) - np.abs(best)) @ deviations
    return np.asarray(rise)


def _draw_contours(axes: Axes, fit: Fit, pair: Indices, points: Floats) -> None:
    low, high = points.min(axis=0), points.max(axis=0)
    margin = _MARGIN * np.where(high > low, high - low, 1)
    x, y = np.meshgrid(*np.linspace(low - margin, high + margin, _GRID).T)
    rise = _rise(fit, pair, np.stack([x, y], axis=-1) - fit.exact.theta[pair])
    levels = rise.max() * np.geomspace(1e-3, 0.7, 7)
    axes.contour(x, y, rise, levels, colors=PALE, linewidths=0.8)
    axes.grid(False)
    inner, outer = fit.exact.cost + levels[[0, -1]]
    others = "; other terms optimal" if len(fit.problem.kept) > 2 else ""
    axes.set_title(f"Cost contours from {inner:.4g} to {outer:.4g}{others}")


def _number_steps(axes: Axes, steps: Indices, points: Floats) -> None:
    """The earliest first, and each only where its number meets no other."""
    low, high = np.array([axes.get_xlim(), axes.get_ylim()]).T
    taken: list[Floats] = []
    for step, point in zip(steps, points, strict=True):
        text, place = f"{step:,}", (point - low) / (high - low)
        room = np.array([_NUMBER_WIDTH + _DIGIT_WIDTH * len(text), _NUMBER_HEIGHT])
        if all(np.any(np.abs(place - other) > room) for other in taken):
            taken.append(place)
            axes.annotate(text, point, (5, 4), textcoords="offset points", size=8, bbox=_BACKING)
