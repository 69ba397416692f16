"""Scores on the training rows, by cross-validation and on the hold-out, all from the factors."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from gdfit.common.params import Descent
from gdfit.common.rows import Floats
from gdfit.solve.basis import Basis
from gdfit.solve.descent import DivergenceError, descend
from gdfit.solve.exact import solve_exactly
from gdfit.solve.fit import Solved
from gdfit.solve.problem import Problem
from gdfit.solve.surface import Surface
from gdfit.summary.factor import Factor


@dataclass(frozen=True)
class Trial:
    """A fit, and the groups of rows that it is scored on."""

    basis: Basis
    coefficients: Floats
    groups: Sequence[int]


def score(solved: Solved, trials: Sequence[Trial]) -> dict[str, Any]:
    """Pools the trials' errors. Only the absolute error needs rows, so it uses the sample."""
    summary, problem, roles = solved.summary, solved.problem, solved.summary.roles
    position = {term: at for at, term in enumerate(summary.terms, 1)}
    squared = absolute = sampled_weight = 0.0
    sampled = 0
    for trial in trials:
        basis = trial.basis
        used = [position[term] for term in basis.terms]
        shift, mix = np.zeros((2, len(position) + 2))
        shift[used], shift[-1] = basis.shift, basis.offset
        mix[used], mix[-1] = trial.coefficients[basis.intercept :] / basis.spread, -1
        mix[0] = trial.coefficients[0] * basis.intercept
        squared += sum(np.sum((summary.factors[g].shifted(shift) @ mix) ** 2) for g in trial.groups)
        rows = summary.sampled(trial.groups)
        errors = basis.predict(trial.coefficients, rows) - rows.column(roles.target)
        absolute += float(np.abs(errors) @ rows.weights(roles.weight))
        sampled_weight += rows.weights(roles.weight).sum()
        sampled += len(rows)

    groups = [group for trial in trials for group in trial.groups]
    ones, target = Factor.stacked([summary.factors[g] for g in groups]).matrix[:, [0, -1]].T
    weight = ones @ ones
    variance = problem.denoised_square(
        np.sum((target - ones * (ones @ target) / weight) ** 2) / weight
    )
    mse = problem.denoised_square(squared / weight)
    scores: dict[str, Any] = {
        "rows": sum(summary.counts[group] for group in groups),
        "mse": mse,
        "rmse": mse**0.5,
        "mae": float(absolute / sampled_weight * bool(mse)) if sampled else None,
        "r2": explained(mse, variance),
    }
    if not summary.whole:
        scores["mae_from"] = f"a sample of {sampled} rows"
    if not variance:
        scores["r2_reason"] = "the target is constant"
    return scores


def explained(error: float, variance: float) -> float | None:
    """R², with a value that is only rounding as 0."""
    return (1 - error / variance) * (abs(variance - error) > 1e-13 * variance) if variance else None


def training_score(solved: Solved, coefficients: Floats) -> dict[str, Any]:
    folds = range(solved.summary.split.folds)
    return score(solved, [Trial(solved.problem.basis, coefficients, folds)])


def _cross_validate(solved: Solved, settings: Descent) -> dict[str, Any] | str:
    """The pooled score of refits with the run's own settings, or the reason why there is none."""
    summary, terms = solved.summary, solved.problem.basis.terms
    folds = [fold for fold in range(summary.split.folds) if summary.counts[fold]]
    if len(folds) < 2:
        return "there is only one fold"
    columns = [0, *(at + 1 for at in solved.problem.kept), -1]
    trials = []
    for fold in folds:
        needed = 1 if settings.ridge else len(solved.exact.theta)
        if summary.training_rows - summary.counts[fold] < needed:
            return f"without fold {fold + 1}, there are fewer rows than terms"
        rest = Factor.stacked([summary.factors[other] for other in folds if other != fold])
        rest = Factor(rest.matrix[:, columns], rest.shift[columns])
        problem = Problem(terms, rest, summary.intercept, settings.ridge)
        if not problem.basis.names:
            return f"without fold {fold + 1}, every feature is 0"
        coefficients = problem.optimum
        if settings.method != "auto":  # which always ends on the optimum
            exact = solve_exactly(problem)
            try:
                run = descend(Surface(problem, exact, settings), settings)
            except DivergenceError:
                return f"without fold {fold + 1}, alpha is past the stability limit"
            coefficients = run.end.coefficients
        trials.append(Trial(problem.basis, coefficients, [fold]))
    return score(solved, trials)


def all_scores(solved: Solved, coefficients: Floats, settings: Descent) -> dict[str, Any]:
    summary = solved.summary
    held_out = Trial(solved.problem.basis, coefficients, [summary.split.folds])
    found = {
        "train": training_score(solved, coefficients),
        "cv": _cross_validate(solved, settings),
        "holdout": score(solved, [held_out]) if summary.counts[-1] else "no rows are held out",
    }
    reasons = {name: value for name, value in found.items() if isinstance(value, str)}
    return found | dict.fromkeys(reasons) | {"reasons": reasons}
