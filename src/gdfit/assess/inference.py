"""Classical inference on the exact fit. What has no valid meaning is None, with a reason."""

import math
from typing import Any

import numpy as np

from gdfit.assess.distributions import f_tail, t_quantile, t_tails
from gdfit.assess.scores import explained
from gdfit.common.rows import Floats
from gdfit.solve.fit import Solved
from gdfit.solve.model import Uncertainty

CONFIDENCE = 0.95

_PER_TERM = ("stderr", "t", "p", "low", "high")
_OVERALL = (
    "residual_sd",
    "freedom",
    "r2",
    "adjusted_r2",
    "f",
    "f_p",
    "log_likelihood",
    "aic",
    "bic",
)


def infer(solved: Solved) -> dict[str, Any]:
    problem, exact = solved.problem, solved.exact
    basis, rows, terms = problem.basis, solved.summary.training_rows, len(exact.theta)

    def named(values: Floats) -> dict[str, float]:
        return dict(zip(basis.names, values.tolist(), strict=True))

    residual = problem.data @ np.append(exact.coefficients, -1)
    error = problem.denoised_square(residual @ residual) if problem.ridge else 2 * exact.cost
    # As in R and statsmodels, a fit through the origin is compared with 0, not with the mean.
    total = problem.variance if basis.intercept else np.sum(problem.data[:, -1] ** 2)
    total = problem.denoised_square(total)
    found: dict[str, Any] = {"theta": named(exact.theta), "cost": exact.cost}
    found |= dict.fromkeys([*_PER_TERM, *_OVERALL])
    found |= {"r2": explained(error, total), "condition_number": _condition_number(solved)}

    uncertainty = Uncertainty.of(solved)
    if isinstance(uncertainty, str):
        return found | {"reason": uncertainty}
    freedom = uncertainty.freedom
    stderr = np.hypot.reduce(basis.expansion @ uncertainty.root, axis=1, initial=0)
    margin = t_quantile(CONFIDENCE, freedom) * stderr
    found |= {
        "stderr": named(stderr),
        "low": named(exact.theta - margin),
        "high": named(exact.theta + margin),
        "residual_sd": math.sqrt(uncertainty.variance),
        "freedom": freedom,
        "adjusted_r2": explained(error / freedom, total / (rows - basis.intercept)),
    }
    if not error or not total:
        cause = "the fit is perfect" if total else "the target is constant"
        return found | {"reason": f"{cause}, so there is no error to test against"}
    t = exact.theta / stderr
    slopes = terms - basis.intercept
    f = max(found["r2"], 0) * total / slopes / (error / freedom)
    deviance = rows * (math.log(2 * math.pi * error * problem.weight / rows) + 1)
    deviance -= solved.summary.log_weight
    return found | {
        "t": named(t),
        "p": named(np.array([t_tails(value, freedom) for value in t.tolist()])),
        "f": f,
        "f_p": f_tail(f, slopes, freedom),
        "log_likelihood": -deviance / 2,
        "aic": deviance + 2 * terms,
        "bic": deviance + math.log(rows) * terms,
        "reason": None,
    }


def _condition_number(solved: Solved) -> float:
    """Of the raw X, as ‖X‖ ‖X⁺‖: its least singular value would drown in rounding."""
    problem = solved.problem
    r = problem.r[:-1, :-1]
    forward, back = r @ problem.contraction, problem.basis.expansion @ np.linalg.inv(r)
    return math.prod(_spectral_norm(matrix) for matrix in (forward, back))


def _spectral_norm(matrix: Floats) -> float:
    largest = np.abs(matrix).max()
    return float(
        largest * np.sqrt(np.linalg.eigvalsh((matrix / largest).T @ (matrix / largest))[-1])
    )
