"""The plot stage's figures."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from gdfit.common.files import Files
from gdfit.figures.coefficients import coefficients_png
from gdfit.figures.descent import draw_cost
from gdfit.figures.fits import draw_fit
from gdfit.figures.forking import Drawings, in_turn
from gdfit.figures.path import draw_path
from gdfit.figures.residuals import draw_residuals
from gdfit.figures.style import Labels, png
from gdfit.model.model import Model
from gdfit.solving.history import History
from gdfit.solving.result import Fit

_TWO_PANELS = (9, 3.8)  # inches


def figure_files(
    fit: Fit,
    model: Model,
    baseline: Model,
    history: History,
    exact: Mapping[str, Any],
    labels: Labels,
    run: Callable[[Drawings], dict[str, bytes]] = in_turn,
) -> Files:
    """The five figures, by their paths.

    Only the exact solution is taken from `fit`; `model` and `history` are the descent's.
    """
    rows, whole = fit.folds.sampled(fit.folds.training), fit.folds.whole
    library = "scikit-learn" if whole else "scikit-learn (on the sample)"
    models = {"gradient descent": model, library: baseline}
    # In an order that gives two cores equal work.
    drawings = {
        "fit": partial(png, lambda f: draw_fit(f.subplots(), models, rows, whole, labels)),
        "cost": partial(png, lambda f: draw_cost(f, history, fit.exact.cost), *_TWO_PANELS),
        "path": partial(png, lambda f: draw_path(f.subplots(), fit, history)),
        "residuals": partial(png, lambda f: draw_residuals(f, model, rows, labels), *_TWO_PANELS),
        "coefficients": partial(coefficients_png, fit, model, exact, labels),
    }
    return {f"plots/{name}.png": content for name, content in run(drawings).items()}
