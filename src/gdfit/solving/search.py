"""`ridge: auto` and `lasso: auto`: the least cross-validated error along a path of penalties."""

from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gdfit.common.errors import GdfitError
from gdfit.common.params import Descent
from gdfit.common.rows import Floats
from gdfit.model.folds import Folds, Groups
from gdfit.model.model import Penalty
from gdfit.model.problem import Problem
from gdfit.solving.optima import optima_along
from gdfit.solving.side_by_side import side_by_side
from gdfit.solving.units import StandardUnits

PENALTIES = 100  # on a path, as in scikit-learn and glmnet
_RIDGES = (1e3, 1e-6)  # from one that leaves nearly nothing of theta, to one that leaves it all
_USUAL_DEPTH = 1e-3  # the last lasso over the first, as in scikit-learn
_GREATEST_DEPTH = 1e-8
_HARMLESS = 0.1  # of the residual's deviation: a bias that adds 1% to the MSE


class Curve(NamedTuple):
    """The search on all the training rows, with a row for each penalty, the strongest first."""

    penalties: list[Penalty]
    errors: Floats  # the cross-validated MSE
    coefficients: Floats  # of the kept terms, standardised; the intercept's is the target's mean


class Search:
    """Chooses a penalty for any set of groups, by cross-validation within those groups alone.

    It fits nothing until it is asked, and no path twice: in a nested score, the path that is
    fitted without two folds serves the choices of both.
    """

    def __init__(self, folds: Folds, settings: Descent) -> None:
        self._folds, self._settings = folds, settings
        self._problem = folds.problem(folds.training, penalised=True)
        # By the groups that a path was fitted to, and then by the group that it is scored on.
        self._errors: dict[tuple[int, ...], dict[int, Floats]] = {}

    @cached_property
    def penalties(self) -> list[Penalty]:
        """The candidates, the strongest first."""
        return _candidates(self._problem, self._settings)

    def best(self, groups: Groups) -> Penalty:
        """The penalty for a fit to these groups. Of equally good ones, the strongest."""
        if not self._folds.validations(groups):
            raise GdfitError(
                "a penalty of auto is chosen by cross-validation, which needs at least 2 folds",
                folds=5,
            )
        return self.penalties[int(self._squared_errors(groups).argmin())]

    def best_of_each(self, choices: list[Groups]) -> list[Penalty]:
        """`best` for several sets of groups, whose paths are all fitted side by side."""
        self._fit_paths(choices)
        return [self.best(groups) for groups in choices]

    @cached_property
    def curve(self) -> Curve:
        """What the figure of the search shows."""
        folds = self._folds
        scored = [validation.scored for validation in folds.validations(folds.training)]
        weight = sum(folds.factors[group].weight for group in scored)
        errors = self._squared_errors(folds.training) / weight
        objective = StandardUnits(self._problem).objective(Penalty())
        return Curve(self.penalties, errors, optima_along(objective, self.penalties))

    def _squared_errors(self, groups: Groups) -> Floats:
        """For each penalty, summed over the cross-validation within these groups."""
        self._fit_paths([groups])
        rounds = self._folds.validations(groups)
        by_round = [self._errors[tuple(training)][scored] for training, scored in rounds]
        return np.asarray(np.sum(by_round, axis=0))

    def _fit_paths(self, choices: Iterable[Groups]) -> None:
        """Fits the paths that a choice for each of these needs, unless they are known."""
        folds, penalties = self._folds, self.penalties

        def errors_of_path(training: Groups) -> dict[int, Floats]:
            problem = folds.problem(training, penalised=True)
            units = StandardUnits(problem)
            path = units.coefficients(optima_along(units.objective(Penalty()), penalties))
            others = set(folds.filled(folds.training)) - set(training)
            return {group: folds.squared_error(problem.design, path, [group]) for group in others}

        needed = {tuple(v.training) for groups in choices for v in folds.validations(groups)}
        if new := sorted(needed - self._errors.keys()):
            errors = side_by_side(errors_of_path, new, len(self._problem.kept))
            self._errors.update(zip(new, errors, strict=True))


def penalty_for(
    folds: Folds, settings: Descent, groups: Groups, chosen: Penalty | None = None
) -> tuple[Penalty, Search | None]:
    """The penalty for a fit to these groups, and under `auto` the search that it comes from.

    `chosen` is that search's answer, if the caller already knows it.
    """
    if settings.ridge != "auto" and settings.lasso != "auto":
        return Penalty(float(settings.ridge), float(settings.lasso)), None
    search = Search(folds, settings)
    return chosen or search.best(groups), search


def _candidates(problem: Problem, settings: Descent) -> list[Penalty]:
    """With both on auto, the ridge follows the lasso, as in glmnet's elastic net at alpha 0.5."""
    if settings.lasso != "auto":
        return [Penalty(ridge, float(settings.lasso)) for ridge in _spaced(*_RIDGES)]
    objective = StandardUnits(problem).objective(Penalty())
    # The least lasso that leaves every slope at 0.
    first = float(np.abs(objective.xty * objective.scales).max(initial=0)) or 1.0
    lassos = _spaced(first, first * _depth(problem, first))
    if settings.ridge != "auto":
        return [Penalty(float(settings.ridge), lasso) for lasso in lassos]
    deviation = problem.variance**0.5 or 1.0
    return [Penalty(lasso / deviation, lasso) for lasso in lassos]


def _depth(problem: Problem, first: float) -> float:
    """The last lasso over the first. It is less where the usual one would spoil a very good fit."""
    terms = len(problem.design.terms)
    if problem.rows <= 2 * terms:  # then a small residual may be overfitting
        return _USUAL_DEPTH
    residual_deviation = abs(problem.factor[-1, -1])
    harmless = _HARMLESS * residual_deviation / np.sqrt(terms)
    return float(np.clip(harmless / first, _GREATEST_DEPTH, _USUAL_DEPTH))


def _spaced(first: float, last: float) -> list[float]:
    spaced: list[float] = np.geomspace(first, last, PENALTIES).tolist()
    return spaced
