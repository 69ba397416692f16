"""The units in which a descent walks. They change its path, and never its optimum.

The loop walks from point to point. Units say what a point means: as theta, which is in the data's
own units, and as the coefficients of the design's centred and scaled columns.
"""

from abc import ABC, abstractmethod

import numpy as np

from gdfit.common.rows import Floats
from gdfit.model.model import Penalty
from gdfit.model.problem import Problem
from gdfit.solving.objective import Objective


class Units(ABC):
    """One way to write a problem's fits. `points` is a matrix with a point in each row."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem

    @abstractmethod
    def coefficients(self, points: Floats) -> Floats:
        """Each point as the design's coefficients, of all its terms."""

    @abstractmethod
    def thetas(self, points: Floats) -> Floats:
        """Each point in the data's own units, for the kept terms."""

    @abstractmethod
    def columns(self, z: Floats) -> Floats:
        """Rows of the design's matrix Z, as the columns that a point multiplies."""

    @abstractmethod
    def objective(self, penalty: Penalty) -> Objective:
        """The cost, as a function of a point."""

    def theta(self, point: Floats) -> Floats:
        """One point in the data's own units, to all the digits that it holds."""
        theta: Floats = self.thetas(point[None])[0]
        return theta


class RawUnits(Units):
    """A point is theta itself, as in the classic exercise."""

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
    """A point holds the coefficients of the terms at mean 0 and deviation 1: `scale: true`."""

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
            x[0, 1:] = 0  # a factor's first row holds the means
            scales[0] = 0
        return Objective(x, problem.factor[:, -1], scales, *penalty)


class DesignUnits(Units):
    """A point holds the design's coefficients, whose powers are centred too.

    These units keep the most digits, but a penalty has no simple form in them.
    """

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
        # The point holds fractions, from a Newton step that found more than 16 digits.
        coefficients = self.coefficients(point.astype(float)[None])[0].astype(object)
        coefficients[self.problem.kept] = point
        return self.problem.design.exact_theta(coefficients.tolist())[self.problem.kept]

    def objective(self, penalty: Penalty) -> Objective:
        r = self.problem.r
        return Objective(
            r[:, :-1], r[:, -1], np.zeros(len(r) - 1), anchor=self.problem.anchor, factor=r
        )


def units_for(problem: Problem, method: str, scale: bool, penalty: Penalty) -> Units:
    """Those that `scale` asks for. `auto` takes the best in which the penalty is still simple."""
    if method == "auto":
        return StandardUnits(problem) if any(penalty) else DesignUnits(problem)
    return StandardUnits(problem) if scale else RawUnits(problem)
