"""The units in which a descent walks. They change its path, and never its optimum.

The loop knows only `points`. Units say what a point means: as theta, and as coefficients.
"""

from abc import ABC, abstractmethod
from functools import cached_property

import numpy as np

from gdfit.common.params import Descent
from gdfit.common.rows import Floats
from gdfit.model.model import Penalty
from gdfit.model.problem import Problem
from gdfit.solving.objective import Objective


class Units(ABC):
    """One way to write a problem's coefficients."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem

    @property
    @abstractmethod
    def to_coefficients(self) -> Floats:
        """The matrix that turns a point into the design's coefficients."""

    @abstractmethod
    def thetas(self, points: Floats) -> Floats:
        """Each row's point, in the data's own units."""

    @abstractmethod
    def objective(self, penalty: Penalty) -> Objective:
        """The cost of a point."""

    def theta(self, point: Floats) -> Floats:
        """One point in the data's own units, to all the digits that it holds."""
        theta: Floats = self.thetas(point[None])[0]
        return theta

    def _penalised(self, x: Floats, scales: Floats, penalty: Penalty) -> Objective:
        if self.problem.design.intercept:
            scales = np.concatenate([[0], scales[1:]])
        return Objective(x, self.problem.factor[:, -1], scales, penalty.ridge)


class RawUnits(Units):
    """A point is theta itself."""

    @property
    def to_coefficients(self) -> Floats:
        return self.problem.design.contraction[:, self.problem.kept]

    def thetas(self, points: Floats) -> Floats:
        return points

    def objective(self, penalty: Penalty) -> Objective:
        return self._penalised(self.problem.raw, self.problem.deviations, penalty)


class StandardUnits(Units):
    """A point holds the coefficients of the standardised terms."""

    @cached_property
    def _deviations(self) -> Floats:
        deviations = self.problem.deviations.copy()
        if self.problem.design.intercept:
            deviations[0] = 1
        return deviations

    @cached_property
    def to_coefficients(self) -> Floats:
        problem = self.problem
        matrix: Floats = problem.design.contraction[:, problem.kept] / self._deviations
        if problem.design.intercept:
            # Centred through the design, since the raw means cancel on a column of timestamps.
            matrix[0, 1:] = -problem.factor[0, 1:-1] @ matrix[1:, 1:]
        return matrix

    def thetas(self, points: Floats) -> Floats:
        thetas = points / self._deviations
        if self.problem.design.intercept:
            thetas[:, 0] -= thetas[:, 1:] @ self.problem.raw[0, 1:]
        return thetas

    def objective(self, penalty: Penalty) -> Objective:
        x = self.problem.raw / self._deviations
        if self.problem.design.intercept:
            x[0, 1:] = 0  # the means
        return self._penalised(x, np.ones(len(self._deviations)), penalty)


class DesignUnits(Units):
    """A point holds the design's coefficients, whose powers are centred too. For no penalty."""

    @property
    def to_coefficients(self) -> Floats:
        return self.problem.lift

    def thetas(self, points: Floats) -> Floats:
        return (points @ self.problem.lift.T @ self.problem.design.expansion.T)[
            :, self.problem.kept
        ]

    def theta(self, point: Floats) -> Floats:
        if point.dtype != object:
            return super().theta(point)
        coefficients = (self.problem.lift @ point.astype(float)).astype(object)
        coefficients[self.problem.kept] = point  # as fractions
        return self.problem.design.exact_theta(coefficients.tolist())[self.problem.kept]

    def objective(self, penalty: Penalty) -> Objective:
        r = self.problem.r
        return Objective(r[:, :-1], r[:, -1], np.zeros(len(r) - 1), anchor=self.problem.anchor)


def units_for(problem: Problem, settings: Descent, penalty: Penalty) -> Units:
    """`auto` takes the best conditioned units in which the penalty is still simple."""
    if settings.method == "auto":
        return StandardUnits(problem) if any(penalty) else DesignUnits(problem)
    return StandardUnits(problem) if settings.scale else RawUnits(problem)
