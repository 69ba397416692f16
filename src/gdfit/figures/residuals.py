"""Whether a model's errors look like noise."""

from statistics import NormalDist

import numpy as np
from matplotlib.figure import Figure

from gdfit.common.rows import Rows
from gdfit.figures.style import ORANGE, Labels, label, scatter
from gdfit.model.model import Model
from gdfit.model.variables import numbers_of


def draw_residuals(figure: Figure, model: Model, rows: Rows, labels: Labels) -> None:
    """Actual less fitted, on the scale on which the target was fitted."""
    left, right = figure.subplots(1, 2)
    target, fitted = model.design.target, model.fitted(rows)
    residuals = (numbers_of(target, rows) - fitted) * np.sqrt(rows.weights(model.weight))
    name = "Residual × √weight" if model.weight else "Residual"
    scatter(left, fitted, residuals)
    left.axhline(0, color=ORANGE, lw=1)
    title = (
        "Residuals of a fit that stopped short"
        if model.shortfall
        else "Residuals against fitted values"
    )
    left.set(title=title, xlabel=f"Fitted {label(labels, target)}", ylabel=name)

    shares = (np.arange(len(rows)) + 0.5) / len(rows)
    normal = np.array(list(map(NormalDist().inv_cdf, shares.tolist())))
    scatter(right, normal, np.sort(residuals))
    ends = normal[[0, -1]]
    right.plot(ends, residuals.mean() + residuals.std() * ends, color=ORANGE, lw=1)
    right.set(title="Normal Q-Q", xlabel="Normal quantile", ylabel=name)
