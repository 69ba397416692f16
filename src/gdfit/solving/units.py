"""The units in which a descent walks. They change its path, and never its optimum.

The loop knows only `points`. Units say what a point means: as theta, and as coefficients.
"""

from abc import ABC, abstractmethod

import numpy as np

from gdfit.common.params import Descent
from gdfit.common.rows import Floats
from gdfit.model.model import Penalty
from gdfit.model.problem import Problem
from gdfit.solving.objective import Objective


class Units(ABC):
    """One way to write a problem's coefficients. Each method takes a row for each point."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem

    @abstractmethod
    def coefficients(self, points: Floats) -> Floats:
        """As the design's coefficients."""

    @abstractmethod
    def thetas(self, points: Floats) -> Floats:
        """In the data's own units."""

    @abstractmethod
    def columns(self, z: Floats) -> Floats:
        """Rows of Z, as the columns that a point multiplies."""

    @abstractmethod
    def objective(self, penalty: Penalty) -> Objective:
        """The cost of a point."""

    def theta(self, point: Floats) -> Floats:
        """One point in the data's own units, to all the digits that it holds."""
        theta: Floats = self.thetas(point[None])[0]
        return theta


class RawUnits(Units):
    """A point is theta itself."""

    def coefficients(self, points: Floats) -> Floats:
        thetas = np.zeros((len(points), len(self.problem.design.terms)))
        thetas[:, self.problem.kept] = points
        return self.problem.design.coefficients(thetas)

    def thetas(self, points: Floats) -> Floats:
        return points

    def columns(self, z: Floats) -> Floats:
        return self.problem.of_kept(self.problem.design.raw(z))

    def objective(self, penalty: Penalty) -> Objective:
        problem = self.problem
        return Objective(problem.raw, problem.factor[:, -1], problem.deviations, *penalty)


class StandardUnits(Units):
    """A point holds the coefficients of the standardised terms."""

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        self._deviations, self._means = problem.deviations.copy(), np.zeros(len(problem.kept))
        if problem.design.intercept:
            self._deviations[0], self._means[1:] = 1, problem.raw[0, 1:]

    def coefficients(self, points: Floats) -> Floats:
        coefficients = RawUnits(self.problem).coefficients(points / self._deviations)
        if self.problem.design.intercept:
            # Centred through the design, since the raw means cancel on a column of timestamps.
            coefficients[:, 0] = points[:, 0] - coefficients[:, 1:] @ self.problem.factor[0, 1:-1]
        return coefficients

    def thetas(self, points: Floats) -> Floats:
        thetas = points / self._deviations
        thetas[:, 0] -= thetas @ self._means
        return thetas

    def columns(self, z: Floats) -> Floats:
        return (RawUnits(self.problem).columns(z) - self._means) / self._deviations

    def objective(self, penalty: Penalty) -> Objective:
        problem = self.problem
        x, scales = problem.raw / self._deviations, np.ones(len(problem.kept))
        if problem.design.intercept:
            x[0, 1:] = scales[0] = 0  # a factor's first row holds the means
        return Objective(x, problem.factor[:, -1], scales, *penalty)


class DesignUnits(Units):
    """A point holds the design's coefficients, whose powers are centred too. For no penalty."""

    def coefficients(self, points: Floats) -> Floats:
        all_kept = len(self.problem.kept) == len(self.problem.design.terms)
        return points if all_kept else points @ self.problem.lift.T

    def thetas(self, points: Floats) -> Floats:
        return self.problem.of_kept(self.problem.design.thetas(self.coefficients(points)))

    def columns(self, z: Floats) -> Floats:
        return z @ self.problem.lift

    def theta(self, point: Floats) -> Floats:
        if point.dtype != object:
            return super().theta(point)
        coefficients = self.coefficients(point.astype(float)[None])[0].astype(object)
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
