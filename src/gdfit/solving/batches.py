"""Deals rows into mini-batches, and chooses their learning rates."""

from collections.abc import Iterator
from itertools import repeat
from typing import NamedTuple

import numpy as np

from gdfit.common.errors import GdfitError
from gdfit.common.params import Descent
from gdfit.common.rows import Floats
from gdfit.model.folds import Folds, Groups
from gdfit.solving.objective import Objective
from gdfit.solving.units import Units


class Batch(NamedTuple):
    """A few rows, whose cost stands in for that of the whole table.

    An epoch's last batch may be short. It is still divided by the full size, and bears only its
    share of the penalty, so that its rows have no more say than the others.
    """

    x: Floats
    y: Floats
    size: int  # of a full batch
    whole: Objective

    def gradient(self, theta: Floats) -> Floats:
        """Xᵀ(Xθ - y) / size, and the ridge's part."""
        gradient: Floats = (self.x.dot(theta) - self.y).dot(self.x) / self.size
        if self.whole.ridge:
            gradient += len(self.y) / self.size * self.whole.ridge_diagonal * theta
        return gradient

    def prox(self, theta: Floats, alpha: float) -> Floats:
        """The lasso's part of a step."""
        return self.whole.prox(theta, len(self.y) / self.size * alpha)


class Batches:
    """The sample's rows of some groups, in the units of `whole`, the objective over all rows."""

    def __init__(
        self, folds: Folds, groups: Groups, units: Units, whole: Objective, size: int
    ) -> None:
        rows = folds.sampled(groups)
        if not len(rows):
            raise GdfitError("no kept row is left to deal into batches", method="batch")
        weights = rows.weights(folds.roles.weight)
        roots = np.sqrt(weights / weights.mean())
        z, y = folds.columns(units.problem.design, groups)
        self._x = np.ascontiguousarray(units.columns(z) * roots[:, None])  # each row in one piece
        self._y = y * roots
        self._whole, self._size, self._seed = whole, min(size, len(rows)), folds.split.seed

    def dealt(self) -> Iterator[Batch]:
        """Without replacement, and shuffled anew for each epoch."""
        random = np.random.default_rng(self._seed)
        while True:
            order = random.permutation(len(self._y))
            for start in range(0, len(order), self._size):
                rows = order[start : start + self._size]
                yield Batch(self._x.take(rows, axis=0), self._y[rows], self._size, self._whole)

    def alphas(self, settings: Descent) -> Iterator[float]:
        """A given alpha is constant. `auto` starts safely, and falls to 0 at maxloop."""
        if settings.alpha != "auto":
            return repeat(settings.alpha)
        steepest, least = self._expected_curvature(), self._whole.least_curvature
        # Falling like 1 / μt averages the noise away, and the fall to 0 settles what is left.
        return (
            (1 - step / settings.maxloop) / (steepest + least * step / 4)
            for step in range(settings.maxloop)
        )

    def _expected_curvature(self) -> float:
        """A batch's lies between the steepest row's, for batches of 1, and the whole table's.

        It is the "expected smoothness" of Gower and others (2019), for batches without replacement.
        """
        rows, size, whole = len(self._y), self._size, self._whole
        of_row = np.max(np.sum(self._x**2, axis=1)) + np.max(whole.ridge_diagonal)
        share = (rows - size) / (size * max(rows - 1, 1))
        return float(share * of_row + (1 - share) * whole.greatest_curvature)
