"""The plot stage's figures."""

from collections.abc import Mapping
from typing import Any

from gdfit.common.files import Files
from gdfit.figures.descent import draw_cost, draw_path
from gdfit.figures.diagnostics import MOST_TERMS, draw_coefficients, draw_residuals
from gdfit.figures.fits import draw_fit
from gdfit.figures.style import png
from gdfit.solve.descent import History
from gdfit.solve.fit import Solved
from gdfit.solve.model import Model


def figure_files(
    solved: Solved,
    model: Model,
    baseline: Model,
    history: History,
    exact: Mapping[str, Any],
    labels: Mapping[str, str],
) -> Files:
    rows, whole = solved.summary.training_sample, solved.summary.whole
    models = {"gradient descent": model, "scikit-learn": baseline}
    return {
        "plots/fit.png": png(lambda f: draw_fit(f.subplots(), models, rows, whole, labels)),
        "plots/cost.png": png(lambda f: draw_cost(f, history, solved.exact.cost), 9, 3.8),
        "plots/path.png": png(lambda f: draw_path(f.subplots(), solved, history)),
        "plots/residuals.png": png(lambda f: draw_residuals(f, model, rows, labels), 9, 3.8),
        "plots/coefficients.png": png(
            lambda f: draw_coefficients(f.subplots(), solved.problem, exact, model.target, labels),
            7.5,
            1.7 + 0.21 * min(len(model.basis.terms), MOST_TERMS),
        ),
    }
