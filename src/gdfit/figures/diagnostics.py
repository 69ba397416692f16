"""Whether the model can be believed: its residuals, and its coefficients with their intervals."""

from collections.abc import Mapping
from statistics import NormalDist
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gdfit.common.rows import Rows
from gdfit.figures.style import BLUE, GREY, ORANGE, label, literal, scatter
from gdfit.model.model import CONFIDENCE, Model
from gdfit.model.problem import Problem
from gdfit.model.variables import numbers_of

MOST_TERMS = 30


def draw_residuals(figure: Figure, model: Model, rows: Rows, labels: Mapping[str, str]) -> None:
    left, right = figure.subplots(1, 2)
    fitted = model.fitted(rows)
    residuals = (numbers_of(model.design.target, rows) - fitted) * np.sqrt(
        rows.weights(model.weight)
    )
    name = "Residual × √weight" if model.weight else "Residual"
    scatter(left, fitted, residuals)
    left.axhline(0, color=ORANGE, lw=1)
    left.set(title="Residuals against fitted values", ylabel=name)
    left.set_xlabel(f"Fitted {label(labels, model.target)}")

    normal = np.array([NormalDist().inv_cdf((rank + 0.5) / len(rows)) for rank in range(len(rows))])
    scatter(right, normal, np.sort(residuals))
    right.plot(normal, residuals.mean() + residuals.std() * normal, color=ORANGE, lw=1)
    right.set(title="Normal Q-Q", xlabel="Normal quantile", ylabel=name)


def draw_coefficients(
    axes: Axes, problem: Problem, exact: Mapping[str, Any], target: str, labels: Mapping[str, str]
) -> None:
    """Each term's effect for one standard deviation, so that unlike units share an axis."""
    first = int(problem.design.intercept)
    names = problem.names[first:]
    spreads = problem.deviations[first:]
    effect, low, high = (
        spreads * [(exact[key] or exact["theta"])[name] for name in names]
        for key in ("theta", "low", "high")
    )
    shown = np.argsort(-np.abs(effect), kind="stable")[:MOST_TERMS]
    places = np.arange(len(shown))
    axes.axvline(0, color=GREY, lw=1)
    axes.hlines(places, low[shown], high[shown], color=BLUE)
    axes.plot(effect[shown], places, "o", color=BLUE, ms=5)
    axes.set_yticks(places, [literal(names[at], 32) for at in shown])
    axes.set_ylim(len(shown) - 0.4, -0.6)
    which = (
        f"The {len(shown)} largest of {len(names):,} terms"
        if len(shown) < len(names)
        else "Exact fit"
    )
    axes.set_title(which + f", with {CONFIDENCE:.0%} intervals" * bool(exact["low"]))
    unit = "standard deviation" if first else "root mean square"
    axes.set_xlabel(f"Change in {label(labels, target)}\nfor one {unit} of the term")
