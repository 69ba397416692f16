"""Inference on the exact fit. What has no valid meaning is None, with a reason."""

import math
from dataclasses import dataclass, replace

import numpy as np

from gdfit.common.rows import Floats
from gdfit.model.distributions import f_tail, t_quantile, t_tails
from gdfit.model.folds import Folds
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


def infer(fit: Fit) -> Inference:
    """As statsmodels gives it."""
    problem, exact = fit.problem, fit.exact
    rows, terms = problem.rows, len(problem.kept)

    def named(values: Floats) -> ByTerm:
        return dict(zip(problem.names, values.tolist(), strict=True))

    error = problem.mean_square(exact.coefficients) if any(fit.penalty) else 2 * exact.cost
    constants = 1 if _has_constant(problem) else 0
    total = problem.variance if constants else float(np.sum(problem.factor[:, -1] ** 2))
    total = problem.denoised(total, np.zeros_like(exact.coefficients))
    within, absorbed = total, {name_of(v): n for v, n in fit.folds.absorbed_levels.items()}
    if absorbed:
        total = fit.folds.target_variance(fit.folds.training)
        total = problem.denoised(total, np.zeros_like(exact.coefficients))
    found = Inference(
        theta=named(exact.theta),
        cost=exact.cost,
        r2=explained(error, total),
        r2_kind="centred" if constants else "uncentred",
        within_r2=explained(error, within) if absorbed else None,
        absorbed=absorbed or None,
        condition_number=_condition_number(fit),
        reason=why_no_errors(fit),
    )
    if found.reason:
        return found

    uncertainty = uncertainty_of(fit)
    freedom, sandwich = uncertainty.freedom, fit.folds.sandwich
    stderr = _standard_errors(problem, uncertainty)
    if sandwich:
        stderr[stderr < _NO_ERROR * _standard_errors(problem, classical_uncertainty(fit))] = 0
    margin = t_quantile(CONFIDENCE, freedom) * stderr
    found = replace(
        found,
        errors=errors_kind(fit.folds),
        clusters=sandwich.clusters if sandwich else None,
        stderr=named(stderr),
        low=named(exact.theta - margin),
        high=named(exact.theta + margin),
        residual_sd=math.sqrt(uncertainty.variance),
        freedom=freedom,
        residual_freedom=problem.freedom,
        adjusted_r2=explained(error / problem.freedom, total / (rows - constants)),
    )
    if not error or not total:
        cause = "the fit is perfect" if total else "the target is constant"
        return replace(found, reason=f"{cause}, so there is no error to test against")

    t = {term: found.theta[term] / size for term, size in named(stderr).items() if size}
    deviance = rows * (math.log(2 * math.pi * error * problem.weight / rows) + 1)
    deviance -= fit.folds.log_weight
    found = replace(
        found,
        t=t,
        p={term: t_tails(value, freedom) for term, value in t.items()},
        log_likelihood=-deviance / 2,
        aic=deviance + 2 * (terms + problem.absorbed),
        bic=deviance + math.log(rows) * (terms + problem.absorbed),
    )
    if not (slopes := terms - constants):
        return found
    f: float | None = max(explained(error, within) or 0, 0) * within / slopes / (error / freedom)
    if sandwich:
        f = _wald(problem.factor[constants:, :-1], uncertainty, slopes)
    return found if f is None else replace(found, f=f, f_p=f_tail(f, slopes, freedom))


def errors_kind(folds: Folds) -> str:
    """What `data.errors` and `data.cluster` ask for, in words."""
    if folds.sandwich and folds.sandwich.cluster is not None:
        return f"clustered by {folds.sandwich.cluster}"
    return folds.data.errors


def _standard_errors(problem: Problem, uncertainty: Uncertainty) -> Floats:
    return _lengths(problem.of_kept(problem.design.thetas(uncertainty.root.T)).T)


def _wald(columns: Floats, uncertainty: Uncertainty, slopes: int) -> float | None:
    """The F that the fit has no part along these columns; None if too few clusters can tell."""
    directions, lengths, _ = np.linalg.svd(columns @ uncertainty.root, full_matrices=False)
    if len(lengths) < slopes or lengths[slopes - 1] <= _NO_ERROR * lengths[0]:
        return None
    distances = (columns @ uncertainty.coefficients) @ directions[:, :slopes] / lengths[:slopes]
    return float(distances @ distances / slopes)


def _has_constant(problem: Problem) -> bool:
    """An intercept, or columns that add up to one: a column of ones, or all of a category."""
    if problem.design.intercept:
        return True
    columns, constant = problem.factor[:, problem.kept], problem.factor[:, 0]
    rest = constant - columns @ np.linalg.lstsq(columns, constant)[0]
    return bool(np.linalg.norm(rest) < _SPANNED)


def _lengths(matrix: Floats) -> Floats:
    """Of each row, without the overflow of a plain sum of squares."""
    largest = np.abs(matrix).max(axis=1)
    scaled = matrix / np.where(largest > 0, largest, 1)[:, None]
    return np.asarray(largest * np.linalg.norm(scaled, axis=1))


def _condition_number(fit: Fit) -> float | None:
    """Of the raw X, as ‖X‖ ‖X⁺‖: its least singular value would drown in rounding."""
    problem, units = fit.problem, fit.exact.units
    if fit.penalty.lasso or fit.exact.objective.is_wide:  # X may well be singular
        return None
    forward = problem.raw
    if fit.penalty.ridge:  # its rows count too
        forward = np.vstack([forward, np.diag(math.sqrt(fit.penalty.ridge) * problem.deviations)])
    return spectral_norm(forward) * spectral_norm(units.thetas(fit.exact.objective.inverse_root.T))
