"""Scores on the training rows, by cross-validation and on the hold-out, all from the factors."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from gdfit.common.rows import Floats
from gdfit.model.design import Design
from gdfit.model.folds import Folds, Groups
from gdfit.model.score import Score, explained
from gdfit.model.variables import in_units, name_of, numbers_of, untransformed
from gdfit.solving.descent import exact_fit, fit
from gdfit.solving.result import DivergenceError, Fit
from gdfit.solving.side_by_side import side_by_side


class Trial(NamedTuple):
    """A fit, and the groups of rows that it is scored on."""

    design: Design
    coefficients: Floats
    groups: Groups


class Scores(NamedTuple):
    """A fit's three scores. `reasons` says why one is None."""

    train: Score
    cv: Score | None
    holdout: Score | None
    reasons: dict[str, str]
    split: str  # "random", "group: COLUMN" or "time: COLUMN"

    @property
    def found(self) -> dict[str, Score]:
        """Those that are not None, by name."""
        scores = {"train": self.train, "cv": self.cv, "holdout": self.holdout}
        return {name: score for name, score in scores.items() if score}

    def to_json(self) -> dict[str, Any]:
        """The content of metrics/scores.json."""
        found = {name: score.to_json() for name, score in self.found.items()}
        return (
            dict.fromkeys(["train", "cv", "holdout"])
            | found
            | {"reasons": self.reasons, "split": self.split}
        )


class _UnscorableError(Exception):
    """Why a fold cannot be refitted."""


def all_scores(result: Fit) -> Scores:
    """The scores of the descent's own theta."""
    folds, design, coefficients = result.folds, result.problem.design, result.run.coefficients
    reasons = {}
    cv = holdout = None
    try:
        cv = _cross_validated(result)
    except _UnscorableError as error:
        reasons["cv"] = str(error)
    if folds.counts[folds.holdout]:
        holdout = pooled(folds, [Trial(design, coefficients, [folds.holdout])])
    else:
        reasons["holdout"] = "no rows are held out"
    train = pooled(folds, [Trial(design, coefficients, folds.training)])
    return Scores(train, cv, holdout, reasons, _split(folds))


def _split(folds: Folds) -> str:
    for kind, column in (("group", folds.split.group), ("time", folds.split.time)):
        if column is not None:
            return f"{kind}: {column}"
    return "random"


def _cross_validated(result: Fit) -> Score:
    """Scores each fold by a refit to the others, with the run's own settings."""
    folds, settings = result.folds, result.settings
    validations = folds.validations(folds.training)
    if not validations:
        raise _UnscorableError("there is only one fold")
    for at, validation in enumerate(validations):
        if reason := _why_no_refit(result, validation.training):
            raise _UnscorableError(f"{_round_name(folds, at)}, {reason}")
    penalties = [result.penalty] * len(validations)
    if result.search:  # the score is nested: no fold takes part in choosing its own penalty
        penalties = result.search.best_of_each([training for training, _ in validations])

    def trial(at: int) -> Trial:
        training, scored = validations[at]
        # `auto` ends on the optimum, so it need not walk there.
        solve = exact_fit if settings.method == "auto" else fit
        try:
            refit = solve(folds, settings, training, penalties[at])
        except DivergenceError:
            reason = "alpha is past the stability limit"
            raise _UnscorableError(f"{_round_name(folds, at)}, {reason}") from None
        return Trial(refit.problem.design, refit.run.coefficients, [scored])

    rounds = range(len(validations))
    if settings.method == "auto":
        return pooled(folds, side_by_side(trial, rounds, len(result.problem.kept)))
    return pooled(folds, list(map(trial, rounds)))  # on a thread, a long one would ignore Ctrl-C


def _round_name(folds: Folds, at: int) -> str:
    """Which rows a round of cross-validation fits. The first span of time is never scored."""
    return f"before span {at + 2}" if folds.split.is_by_time else f"without fold {at + 1}"


def _why_no_refit(result: Fit, training: Groups) -> str | None:
    folds = result.folds
    if folds.rows_in(training) < len(result.problem.kept) and not any(result.penalty):
        return "there are fewer rows than terms"
    if not folds.design.intercept and not folds.problem(training).candidates:
        return "every feature is 0"
    if result.search and not folds.validations(training):
        return "no folds are left to choose a penalty by"
    return None


def pooled(folds: Folds, trials: Sequence[Trial]) -> Score:
    """One score for all the trials' rows. Its mean squares cover every row of the table."""
    groups = [group for trial in trials for group in trial.groups]
    weight = sum(folds.factors[group].weight for group in groups)
    problem, coefficients = folds.problem(folds.training), trials[0].coefficients
    squares = sum(float(folds.squared_error(*trial)) for trial in trials)
    mse = problem.denoised(squares / weight, coefficients)
    variance = problem.denoised(folds.target_variance(groups), np.zeros_like(coefficients))
    unseen: Counter[str] = Counter()
    for trial in trials:
        unseen.update({name_of(v): n for v, n in folds.unseen(trial.groups, trial.design).items()})
    score = Score(
        rows=folds.rows_in(groups),
        mse=mse,
        rmse=mse**0.5,
        mae=None,
        r2=explained(mse, variance),
        r2_reason=None if variance else "the target is constant",
        unseen=dict(unseen) or None,
    )
    return _with_sampled(score, folds, trials)


def _with_sampled(score: Score, folds: Folds, trials: Sequence[Trial]) -> Score:
    """Adds what the factors cannot give, from the sample: MAE, and RMSE in the target's units."""
    target, sample = folds.design.target, folds.sample
    fitted = np.concatenate([folds.fitted(*trial) for trial in trials])
    scored = np.concatenate([np.flatnonzero(folds.in_sample(trial.groups)) for trial in trials])
    actual = numbers_of(target, sample)[scored]
    own_units = numbers_of(untransformed(target), sample)[scored]
    weights = sample.weights(folds.roles.weight)[scored]
    if not folds.whole:
        score = replace(score, mae_from=f"a sample of {len(fitted)} rows")
    if not len(fitted):
        return score
    mae = float(np.average(np.abs(fitted - actual), weights=weights)) if score.mse else 0.0
    with np.errstate(over="ignore"):
        mse = np.average((in_units(target, fitted) - own_units) ** 2, weights=weights)
    rmse = float(min(np.sqrt(mse), np.finfo(float).max)) if score.mse else 0.0
    if untransformed(target) != target:
        return replace(score, mae=mae, rmse_in_units=rmse)
    return replace(score, mae=mae, sample_rmse=None if folds.whole else rmse)
