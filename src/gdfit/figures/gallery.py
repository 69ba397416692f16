"""The plot stage's figures."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from gdfit.common.files import Files
from gdfit.figures.descent import draw_cost, draw_path
from gdfit.figures.diagnostics import MOST_TERMS, draw_coefficients, draw_residuals
from gdfit.figures.fits import draw_fit
from gdfit.figures.style import png
from gdfit.model.model import Model
from gdfit.solving.history import History
from gdfit.solving.result import Fit


def figure_files(
    fit: Fit,
    model: Model,
    baseline: Model,
    history: History,
    exact: Mapping[str, Any],
    labels: Mapping[str, str],
) -> Files:
    rows, whole = fit.folds.sampled(fit.folds.training), fit.folds.whole
    models = {"gradient descent": model, "scikit-learn": baseline}
    return {
        "plots/fit.png": png(lambda f: draw_fit(f.subplots(), models, rows, whole, labels)),
        "plots/cost.png": png(lambda f: draw_cost(f, history, fit.exact.cost), 9, 3.8),
        "plots/path.png": png(lambda f: draw_path(f.subplots(), fit, history)),
        "plots/residuals.png": png(lambda f: draw_residuals(f, model, rows, labels), 9, 3.8),
        "plots/coefficients.png": png(
            lambda f: draw_coefficients(f.subplots(), fit.problem, exact, model.target, labels),
            7.5,
            1.7 + 0.21 * min(int(np.count_nonzero(fit.problem.kept)), MOST_TERMS),
        ),
    }
