"""The baseline stage: an independent check by scikit-learn, on the kept rows."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.linear_model import ElasticNet, LinearRegression, Ridge

from gdfit.common.files import Files, as_metrics
from gdfit.common.params import Points
from gdfit.model.folds import Folds
from gdfit.model.model import Model, Penalty
from gdfit.model.model_file import BASELINE_MODEL, model_bytes
from gdfit.scoring.points import at_points
from gdfit.scoring.scores import Trial, pooled
from gdfit.solving.modelling import bare_model
from gdfit.solving.result import denoised_theta
from gdfit.solving.units import DesignUnits, StandardUnits

_TOLERANCE = 1e-14  # with its default, LinearRegression drops columns without a word
_LASSO_TOLERANCE, _LASSO_ROUNDS = 1e-10, 20_000  # its defaults leave 4 digits


def library_model(folds: Folds, penalty: Penalty) -> Model:
    """scikit-learn's fit, under the same penalty."""
    problem, design = folds.problem(folds.training, penalised=any(penalty)), folds.design
    units = StandardUnits(problem) if any(penalty) else DesignUnits(problem)
    rows = folds.sampled(folds.training)
    z, y = folds.columns(design, folds.training)
    columns, weights = units.columns(z), rows.weights(folds.roles.weight)
    library = _library(penalty, weights.sum(), is_tall=len(rows) > len(problem.kept))
    if not design.intercept:
        point = library.set_params(fit_intercept=False).fit(columns, y, weights).coef_
    elif len(problem.kept) > 1:
        library.fit(columns[:, 1:], y, weights)
        point = np.append(library.intercept_, library.coef_)
    else:  # absorbed categories alone
        point = np.array([np.average(y, weights=weights)])
    coefficients = units.coefficients(point[None])[0]
    theta = denoised_theta(problem, units.theta(point), problem.rounding(coefficients))
    model = bare_model(folds, coefficients, dict(zip(problem.names, theta.tolist(), strict=True)))
    return replace(model, penalty=penalty)


def _library(penalty: Penalty, weight: float, is_tall: bool) -> Any:
    """The estimator with gdfit's cost, on rows of this total weight."""
    ridge, lasso = penalty
    if lasso:
        return ElasticNet(
            lasso + ridge,
            l1_ratio=lasso / (lasso + ridge),
            precompute=is_tall,
            tol=_LASSO_TOLERANCE,
            max_iter=_LASSO_ROUNDS,
        )
    return Ridge(ridge * weight, solver="svd") if ridge else LinearRegression(tol=_TOLERANCE)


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
