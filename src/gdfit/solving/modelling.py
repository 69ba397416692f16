"""From a fit to a model: what is kept for prediction, and how sure it is."""

from dataclasses import replace

import numpy as np

from gdfit.common.errors import GdfitError
from gdfit.common.names import listing
from gdfit.common.params import Descent
from gdfit.common.rows import Floats
from gdfit.model.folds import Folds
from gdfit.model.model import TOO_FAR, Model, Uncertainty
from gdfit.model.problem import Problem
from gdfit.model.terms import columns_in
from gdfit.model.variables import is_category, name_of
from gdfit.solving.result import Fit

MAX_INTERVAL_TERMS = 300  # the covariance grows with the square, and the model lives in git
_LEAST_SHARE = 1e-9  # of a column in a tie; less is rounding


def refuse_unfittable(folds: Folds, settings: Descent) -> None:
    """Refuses a table on which any fit would be meaningless."""
    problem = folds.problem(folds.training)
    terms = len(problem.candidates)
    if problem.absorbed and problem.rows <= max(folds.absorbed_levels.values()):
        variable = max(folds.absorbed_levels, key=folds.absorbed_levels.__getitem__)
        raise GdfitError(
            f"{name_of(variable)!r} has another level in every row, so its effects leave nothing "
            "to fit. Leave it out, or group its values"
        )
    if problem.rows < 2 or (problem.rows < terms and not (settings.ridge or settings.lasso)):
        raise GdfitError(
            f"too few rows: {problem.rows} to fit {max(terms, 2)} terms. "
            "Add rows, choose fewer features, or set a ridge or lasso penalty"
        )
    if not any(problem.candidates) and not problem.absorbed:  # the intercept is at 0
        names = listing(folds.roles.features)
        raise GdfitError(f"no feature varies from row to row ({names}); add one that does")


def why_no_errors(fit: Fit) -> str | None:
    """The reason why the exact fit has no standard errors, if there is one."""
    if any(fit.penalty):
        kind = "lasso" if fit.penalty.lasso else "ridge"
        return f"{kind} biases the coefficients, so the usual errors and intervals do not hold"
    if fit.problem.freedom <= 0:
        terms = "terms and levels" if fit.problem.absorbed else "terms"
        return f"no degrees of freedom are left: there are as many {terms} as rows"
    return None


def uncertainty_of(fit: Fit) -> Uncertainty:
    """The exact fit's covariance, of the kind that the params ask for.

    It has a meaning only if `why_no_errors` gives no reason.
    """
    classical, problem, sandwich = classical_uncertainty(fit), fit.problem, fit.folds.sandwich
    if sandwich is None or not fit.exact.cost:
        return classical
    # HC1 and CR1: the corrections for a small sample that statsmodels, fixest and Stata make.
    freedom, correction = problem.freedom, problem.rows / problem.freedom
    if clusters := sandwich.clusters:
        freedom = clusters - 1
        correction = clusters / freedom * (problem.rows - 1) / (problem.freedom + sandwich.nested)
    half = problem.lift @ fit.exact.objective.inverse_root  # H⁻¹ = half · halfᵀ
    root = np.sqrt(correction) * half @ (sandwich.scores @ half).T
    return replace(classical, root=root, freedom=freedom)


def classical_uncertainty(fit: Fit) -> Uncertainty:
    """The covariance if the rows' errors are independent, and alike but for their weights."""
    problem = fit.problem
    freedom = problem.freedom
    per_weight = 2 * fit.exact.cost / freedom
    root = np.sqrt(per_weight) * fit.exact.objective.inverse_root
    if len(problem.kept) < len(problem.design.terms):
        root = problem.lift @ root
    return Uncertainty(fit.exact.coefficients, root, per_weight * problem.weight, freedom)


def is_too_far(fit: Fit) -> bool:
    """Whether theta is more than one standard error from the optimum, in some direction."""
    if why_no_errors(fit) or fit.run.status == "converged":
        return False
    # In its worst direction, theta is √(freedom · excess cost / least cost) standard errors off.
    return fit.problem.freedom * (fit.run.cost - fit.exact.cost) > fit.exact.cost


def _why_no_intervals(fit: Fit) -> str | None:
    if reason := why_no_errors(fit):
        return reason
    if fit.folds.absorption:
        return "the errors of absorbed effects are not estimated"
    if is_too_far(fit):
        return TOO_FAR
    if np.count_nonzero(fit.problem.kept) > MAX_INTERVAL_TERMS:
        return f"a model keeps intervals for at most {MAX_INTERVAL_TERMS} terms"
    return None


def model_of(fit: Fit) -> Model:
    """The model at the end of the fit's descent."""
    reason = _why_no_intervals(fit)
    return replace(
        bare_model(fit.folds, fit.run.coefficients, fit.theta),
        uncertainty=None if reason else _storable(uncertainty_of(fit), fit),
        why_no_intervals=reason,
        ties=_ties(fit.folds.problem(fit.folds.training)),
        penalty=fit.penalty,
        status=fit.run.status,
        gap=fit.gap,
    )


def _storable(uncertainty: Uncertainty, fit: Fit) -> Uncertainty:
    """With a root that is the same on any processor, so that the model's file is too."""
    root = uncertainty.root
    if fit.folds.sandwich:  # its covariance has many roots, but only one that is symmetric
        directions, lengths, _ = np.linalg.svd(root, full_matrices=False)
        root = directions * lengths @ directions.T
    return replace(uncertainty, root=root + 0.0)  # adding zero turns -0.0 into 0.0


def bare_model(folds: Folds, coefficients: Floats, theta: dict[str, float]) -> Model:
    """A model that can predict, but has no intervals and does not say how it was fitted."""
    model = Model(folds.roles, folds.design, coefficients, theta, {}, missing=folds.data.missing)
    terms = model.used_design.terms
    numbers = columns_in(tuple(p for p in term if not is_category(p.variable)) for term in terms)
    numbers.append(folds.roles.target)
    ranges = {column: folds.ranges[column] for column in numbers if column in folds.ranges}
    model = replace(model, ranges=ranges, why_no_intervals="it was fitted only as a check")
    return with_effects(model, folds)


def with_effects(model: Model, folds: Folds) -> Model:
    """A model of these folds, with the absorbed levels' effects that suit its coefficients."""
    effects = folds.level_effects(model.coefficients)
    return replace(model, absorbed=folds.absorbed_levels, effects=effects)


def _ties(problem: Problem) -> list[dict[int, float]]:
    """For each term that was left out, a sum of it and the kept terms that was 0 in every row."""
    if problem.absorbed:  # then such sums are 0 only up to level effects
        return []
    if problem.rows < len(problem.candidates) or not problem.unkept:  # few rows tie by chance
        return []
    ties = []
    for tied, row in zip(problem.unkept, problem.explaining.T.tolist(), strict=True):
        shares = zip(problem.kept, row, strict=True)
        ties.append({tied: -1.0} | {at: share for at, share in shares if abs(share) > _LEAST_SHARE})
    return ties
