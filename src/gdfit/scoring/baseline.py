"""The baseline stage: an independent check by scikit-learn, on the kept rows."""

import numpy as np
from sklearn.linear_model import LinearRegression

from gdfit.common.files import Files, as_metrics
from gdfit.common.params import Points
from gdfit.model.folds import Folds
from gdfit.model.model import Model
from gdfit.model.model_file import BASELINE_MODEL, model_bytes
from gdfit.model.variables import numbers_of
from gdfit.scoring.points import at_points
from gdfit.scoring.scores import Trial, pooled
from gdfit.solving.modelling import bare_model
from gdfit.solving.result import denoised_theta


def library_model(folds: Folds) -> Model:
    """scikit-learn's least squares."""
    problem, design, rows = (
        folds.problem(folds.training),
        folds.design,
        folds.sampled(folds.training),
    )
    columns = design.matrix(rows) @ problem.lift
    # On raw columns of unlike scale, or with its default tol, it drops columns without a word.
    library = LinearRegression(fit_intercept=design.intercept, tol=1e-14).fit(
        columns[:, 1:] if design.intercept else columns,
        numbers_of(design.target, rows),
        sample_weight=rows.weights(folds.roles.weight),
    )
    point = np.append(library.intercept_, library.coef_) if design.intercept else library.coef_
    coefficients = problem.lift @ point
    theta = denoised_theta(problem, coefficients, design.exact_theta(coefficients)[problem.kept])
    return bare_model(folds, coefficients, dict(zip(problem.names, theta.tolist(), strict=True)))


def baseline_files(folds: Folds, model: Model, points: Points) -> Files:
    """scikit-learn's fit, as metrics and as a model."""
    predictions, _ = at_points(model, points)
    metrics = {
        "theta": model.theta,
        "fitted_rows": len(folds.sampled(folds.training)),
        "train": pooled(folds, [Trial(model.design, model.coefficients, folds.training)]).to_json(),
        "predictions": {point: found["prediction"] for point, found in predictions.items()},
    }
    return {"metrics/baseline.json": as_metrics(metrics), BASELINE_MODEL: model_bytes(model)}
