"""Inference on the exact fit. What has no valid meaning is None, with a reason."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from gdfit.common.rows import Floats
from gdfit.model.distributions import f_tail, t_quantile, t_tails
from gdfit.model.model import CONFIDENCE, Uncertainty
from gdfit.model.problem import Problem
from gdfit.model.score import explained
from gdfit.model.spectrum import spectral_norm
from gdfit.model.variables import name_of
from gdfit.solving.modelling import classical_uncertainty, uncertainty_of, why_no_errors
from gdfit.solving.result import Fit

ByTerm = dict[str, float]

_SPANNED = 1e-10  # the constant is among the columns if they leave no more of it than this
# A sandwich's error this far below the classical one is rounding: as for the mean of one cluster,
# whose residuals add up to 0. Such a term gets no test.
_NO_ERROR = 1e-6


@dataclass(frozen=True, kw_only=True)
class Inference:
    """The keys of metrics/exact.json."""

    theta: ByTerm
    cost: float
    errors: str | None = None  # "classical", "robust" or "clustered by COLUMN"
    clusters: int | None = None
    stderr: ByTerm | None = None
    t: ByTerm | None = None
    p: ByTerm | None = None
    low: ByTerm | None = None
    high: ByTerm | None = None
    residual_sd: float | None = None
    freedom: int | None = None  # of the tests: the residuals', or one less than the clusters
    residual_freedom: int | None = None
    r2: float | None
    r2_kind: str  # "uncentred" where the fit is compared with 0, not with the mean
    adjusted_r2: float | None = None
    within_r2: float | None = None  # of what the absorbed categories leave
    absorbed: dict[str, int] | None = None  # their counts of levels
    f: float | None = None
    f_p: float | None = None
    log_likelihood: float | None = None
    aic: float | None = None
    bic: float | None = None
    condition_number: float | None
    reason: str | None = None


class _Variances(NamedTuple):
    """The mean squares that R² and F compare. Those that are only rounding are 0."""

    residual: float
    total: float  # of the target: about its mean if the model has a constant, and else about 0
    within: float  # the same, less what absorbed categories explain
    constants: int  # the degrees of freedom that the mean takes: 1 or 0


def infer(fit: Fit) -> Inference:
    """The exact fit's R², standard errors and tests, as statsmodels gives them."""
    variances = _variances(fit)
    absorbed = {name_of(variable): n for variable, n in fit.folds.absorbed_levels.items()}
    found = Inference(
        theta=_by_term(fit, fit.exact.theta),
        cost=fit.exact.cost,
        r2=explained(variances.residual, variances.total),
        r2_kind="centred" if variances.constants else "uncentred",
        within_r2=explained(variances.residual, variances.within) if absorbed else None,
        absorbed=absorbed or None,
        condition_number=_condition_number(fit),
        reason=why_no_errors(fit),
    )
    if found.reason:
        return found
    uncertainty = uncertainty_of(fit)
    stderr = _standard_errors(fit, uncertainty)
    found = _with_errors(found, fit, variances, uncertainty, stderr)
    if not variances.residual or not variances.total:
        cause = "the fit is perfect" if variances.total else "the target is constant"
        return replace(found, reason=f"{cause}, so there is no error to test against")
    return _with_tests(found, fit, variances, uncertainty, stderr)


def _variances(fit: Fit) -> _Variances:
    problem, folds, exact = fit.problem, fit.folds, fit.exact
    no_fit = np.zeros_like(exact.coefficients)
    # Under a penalty, the cost is more than the residuals.
    residual = problem.mean_square(exact.coefficients) if any(fit.penalty) else 2 * exact.cost
    constants = 1 if _has_constant(problem) else 0
    within = problem.variance if constants else float(np.sum(problem.factor[:, -1] ** 2))
    total = folds.target_variance(folds.training) if folds.absorbed_levels else within
    return _Variances(
        residual, problem.denoised(total, no_fit), problem.denoised(within, no_fit), constants
    )


def _with_errors(
    found: Inference, fit: Fit, variances: _Variances, uncertainty: Uncertainty, stderr: Floats
) -> Inference:
    """Adds the standard errors, the intervals, and what else needs degrees of freedom."""
    problem, sandwich = fit.problem, fit.folds.sandwich
    kind: str = fit.folds.data.errors
    if sandwich and sandwich.cluster is not None:
        kind = f"clustered by {sandwich.cluster}"
    margin = t_quantile(CONFIDENCE, uncertainty.freedom) * stderr
    return replace(
        found,
        errors=kind,
        clusters=sandwich.clusters if sandwich else None,
        stderr=_by_term(fit, stderr),
        low=_by_term(fit, fit.exact.theta - margin),
        high=_by_term(fit, fit.exact.theta + margin),
        residual_sd=math.sqrt(uncertainty.variance),
        freedom=uncertainty.freedom,
        residual_freedom=problem.freedom,
        adjusted_r2=explained(
            variances.residual / problem.freedom,
            variances.total / (problem.rows - variances.constants),
        ),
    )


def _with_tests(
    found: Inference, fit: Fit, variances: _Variances, uncertainty: Uncertainty, stderr: Floats
) -> Inference:
    """Adds t for each term, F for all the slopes together, and the likelihood."""
    problem, freedom = fit.problem, uncertainty.freedom
    t = {term: found.theta[term] / size for term, size in _by_term(fit, stderr).items() if size}
    rows, parameters = problem.rows, len(problem.kept) + problem.absorbed
    deviance = rows * (math.log(2 * math.pi * variances.residual * problem.weight / rows) + 1)
    deviance -= fit.folds.log_weight
    slopes = len(problem.kept) - variances.constants
    f = _f_statistic(fit, variances, uncertainty, slopes) if slopes else None
    return replace(
        found,
        t=t,
        p={term: t_tails(value, freedom) for term, value in t.items()},
        f=f,
        f_p=None if f is None else f_tail(f, slopes, freedom),
        log_likelihood=-deviance / 2,
        aic=deviance + 2 * parameters,
        bic=deviance + math.log(rows) * parameters,
    )


def _by_term(fit: Fit, values: Floats) -> ByTerm:
    return dict(zip(fit.problem.names, values.tolist(), strict=True))


def _standard_errors(fit: Fit, uncertainty: Uncertainty) -> Floats:
    """Of theta: the roots of its covariance's diagonal."""

    def of(root: Floats) -> Floats:
        return _lengths(fit.problem.of_kept(fit.problem.design.thetas(root.T)).T)

    stderr = of(uncertainty.root)
    if fit.folds.sandwich:
        stderr[stderr < _NO_ERROR * of(classical_uncertainty(fit).root)] = 0
    return stderr


def _f_statistic(
    fit: Fit, variances: _Variances, uncertainty: Uncertainty, slopes: int
) -> float | None:
    """Tests that all the slopes are 0. None if there are too few clusters to tell."""
    if not fit.folds.sandwich:
        gained = max(explained(variances.residual, variances.within) or 0, 0) * variances.within
        return gained / slopes / (variances.residual / uncertainty.freedom)
    # Wald's test: how many of its own standard errors the fit lies from 0, in each direction.
    columns = fit.problem.factor[variances.constants :, :-1]  # a factor's first row holds the means
    directions, lengths, _ = np.linalg.svd(columns @ uncertainty.root, full_matrices=False)
    if len(lengths) < slopes or lengths[slopes - 1] <= _NO_ERROR * lengths[0]:
        return None
    distances = (columns @ uncertainty.coefficients) @ directions[:, :slopes] / lengths[:slopes]
    return float(distances @ distances / slopes)


def _has_constant(problem: Problem) -> bool:
    """Whether there is an intercept, or columns that add up to one, as all of a category's do."""
    if problem.design.intercept:
        return True
    columns, constant = problem.factor[:, problem.kept], problem.factor[:, 0]
    rest = constant - columns @ np.linalg.lstsq(columns, constant)[0]
    return bool(np.linalg.norm(rest) < _SPANNED)


def _lengths(matrix: Floats) -> Floats:
    """The length of each row, without the overflow of a plain sum of squares."""
    largest = np.abs(matrix).max(axis=1)
    scaled = matrix / np.where(largest > 0, largest, 1)[:, None]
    return np.asarray(largest * np.linalg.norm(scaled, axis=1))


def _condition_number(fit: Fit) -> float | None:
    """That of X in the data's own units, as ‖X‖ ‖X⁺‖. Its least singular value is too rounded."""
    problem, units = fit.problem, fit.exact.units
    if fit.penalty.lasso or fit.exact.objective.is_wide:  # X may well be singular
        return None
    x = problem.raw
    if fit.penalty.ridge:  # its rows count too
        x = np.vstack([x, np.diag(math.sqrt(fit.penalty.ridge) * problem.deviations)])
    return spectral_norm(x) * spectral_norm(units.thetas(fit.exact.objective.inverse_root.T))
