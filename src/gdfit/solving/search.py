"""`ridge: auto` and `lasso: auto`: the least cross-validated error along a path of penalties."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gdfit.common.errors import GdfitError
from gdfit.common.params import Descent
from gdfit.common.rows import Floats
from gdfit.common.threads import cores, pool
from gdfit.model.absorption import Training
from gdfit.model.folds import Folds, Groups
from gdfit.model.model import Penalty
from gdfit.model.problem import Problem
from gdfit.solving.penalised import optima_along
from gdfit.solving.units import StandardUnits

PENALTIES = 100
_RIDGES = (1e3, 1e-6)  # from one that leaves nearly nothing of theta, to one that leaves it all
_DEPTH = 1e-3  # the last lasso over the first, as in scikit-learn
_DEEPEST = 1e-8
_HARMLESS = 0.1  # of the residual's deviation: a bias that adds 1% to the MSE
_TERMS_FOR_THREADS = 500  # from here on, a path's time is mostly BLAS


@dataclass(frozen=True)
class Curve:
    """The search on all the training rows, with a row for each penalty, the strongest first."""

    penalties: list[Penalty]
    errors: Floats  # the cross-validated MSE
    coefficients: Floats  # of the kept terms, standardised; the intercept's is the target's mean


class Search:
    """Chooses a penalty for any set of groups, by cross-validation within those groups alone.

    A path that is fitted without two folds serves the choices of both, so each is kept.
    """

    def __init__(self, folds: Folds, settings: Descent) -> None:
        self._folds = folds
        self._problem = folds.problem(folds.training, penalised=True)
        self.penalties = _path(self._problem, settings)
        self._errors: dict[Training, dict[int, Floats]] = {}
        if not folds.validations(folds.training):
            raise GdfitError(
                "a penalty of auto is chosen by cross-validation, which needs at least 2 folds",
                folds=5,
            )

    def best(self, groups: Groups) -> Penalty:
        """Of equally good penalties, the strongest."""
        return self.penalties[int(self._squared_errors(groups).argmin())]

    @cached_property
    def curve(self) -> Curve:
        folds = self._folds
        scored = [validation.scored for validation in folds.validations(folds.training)]
        weight = sum(folds.factors[group].weight for group in scored)
        errors = self._squared_errors(folds.training) / weight
        return Curve(self.penalties, errors, self._optima(StandardUnits(self._problem)))

    def _squared_errors(self, groups: Groups) -> Floats:
        folds = self._folds
        wanted = [(tuple(v.training), v.scored) for v in folds.validations(groups)]
        if any(training not in self._errors for training, _ in wanted):
            # If one fold's own choice is asked for, the others' will be too.
            is_nested = list(groups) != list(folds.training)
            trainings = folds.trainings()[1:] if is_nested else []
            self._fit_paths([*(training for training, _ in wanted), *trainings])
        return np.asarray(np.sum([self._errors[t][scored] for t, scored in wanted], axis=0))

    def _fit_paths(self, trainings: list[Training]) -> None:
        new = [training for training in dict.fromkeys(trainings) if training not in self._errors]
        # On few terms the time goes to Python itself, which threads would only slow.
        with pool(cores() if len(self._problem.kept) >= _TERMS_FOR_THREADS else 1) as executor:
            self._errors |= zip(new, executor.map(self._errors_of_path, new), strict=True)

    def _errors_of_path(self, training: Training) -> dict[int, Floats]:
        """Fits these groups, and gives each other fold's squared errors along the path."""
        folds = self._folds
        problem = folds.problem(training, penalised=True)
        units = StandardUnits(problem)
        coefficients = units.coefficients(self._optima(units))
        others = set(folds.filled(folds.training)) - set(training)
        return {g: folds.squared_error(problem.design, coefficients, [g]) for g in others}

    def _optima(self, units: StandardUnits) -> Floats:
        ridges, lassos = np.array(self.penalties).T
        return optima_along(units.objective(Penalty()), ridges, lassos)


def penalty_for(folds: Folds, settings: Descent, groups: Groups) -> tuple[Penalty, Search | None]:
    """The penalty for a fit to these groups, and the search that chose it, if one did."""
    if settings.ridge != "auto" and settings.lasso != "auto":
        return Penalty(float(settings.ridge), float(settings.lasso)), None
    search = Search(folds, settings)
    return search.best(groups), search


def _path(problem: Problem, settings: Descent) -> list[Penalty]:
    """With both on auto, the ridge follows the lasso, as in glmnet's elastic net at alpha 0.5."""
    if settings.lasso != "auto":
        return [Penalty(ridge, float(settings.lasso)) for ridge in _spaced(*_RIDGES)]
    objective = StandardUnits(problem).objective(Penalty())
    # From here up, every slope is 0.
    top = float(np.abs(objective.pull * objective.scales).max(initial=0)) or 1.0
    lassos = _spaced(top, top * _depth(problem, top))
    if settings.ridge != "auto":
        return [Penalty(float(settings.ridge), lasso) for lasso in lassos]
    deviation = problem.variance**0.5 or 1.0
    return [Penalty(lasso / deviation, lasso) for lasso in lassos]


def _depth(problem: Problem, top: float) -> float:
    """Deeper than usual where the fit is so good that the usual last lasso would spoil it."""
    if problem.rows <= 2 * len(problem.noise):
        return _DEPTH
    harmless = _HARMLESS * abs(problem.factor[-1, -1]) / np.sqrt(len(problem.noise))
    return float(np.clip(harmless / top, _DEEPEST, _DEPTH))


def _spaced(first: float, last: float) -> list[float]:
    spaced: list[float] = np.geomspace(first, last, PENALTIES).tolist()
    return spaced
