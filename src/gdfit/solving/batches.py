"""Deals rows into mini-batches, and chooses their learning rates."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import repeat
from typing import Self

import numpy as np

from gdfit.common.errors import GdfitError
from gdfit.common.params import Descent
from gdfit.common.rows import Floats
from gdfit.model.folds import Folds, Groups
from gdfit.solving.objective import Objective
from gdfit.solving.units import Units


@dataclass(frozen=True)
class Batches:
    """The kept rows, in the objective's units. Each is scaled by √(weight / mean weight)."""

    objective: Objective  # over the whole table
    x: Floats
    y: Floats
    size: int
    seed: int

    @classmethod
    def of(
        cls, folds: Folds, groups: Groups, units: Units, objective: Objective, size: int
    ) -> Self:
        rows, design = folds.sampled(groups), units.problem.design
        if not len(rows):
            raise GdfitError("no kept row is left to deal into batches", method="batch")
        weights = rows.weights(folds.roles.weight)
        roots = np.sqrt(weights / weights.mean())
        z, y = folds.columns(design, groups)
        x, y = units.columns(z) * roots[:, None], y * roots
        return cls(objective, x, y, min(size, len(y)), folds.split.seed)

    def dealt(self) -> Iterator[Objective]:
        """Without replacement, and shuffled anew for each epoch.

        An epoch's last batch may be short. It is still divided by the full size, so that its rows
        have no more say than the others.
        """
        random = np.random.default_rng(self.seed)
        whole = self.objective
        while True:
            order = random.permutation(len(self.y))
            x, y = self.x[order] / np.sqrt(self.size), self.y[order] / np.sqrt(self.size)
            for start in range(0, len(y), self.size):
                rows = slice(start, start + self.size)
                share = len(y[rows]) / self.size
                yield Objective(
                    x[rows], y[rows], whole.scales, share * whole.ridge, share * whole.lasso
                )

    def alphas(self, settings: Descent) -> Iterator[float]:
        """A given alpha is constant. `auto` starts safely, and falls to 0 at maxloop."""
        if settings.alpha != "auto":
            return repeat(settings.alpha)
        steepest, least = self._expected_curvature(), self.objective.least_curvature
        # Falling like 1 / μt averages the noise away, and the fall to 0 settles what is left.
        return (
            (1 - step / settings.maxloop) / (steepest + least * step / 4)
            for step in range(settings.maxloop)
        )

    def _expected_curvature(self) -> float:
        """Between that of the steepest row, for batches of 1, and that of all rows.

        It is the "expected smoothness" of Gower and others (2019), for batches without replacement.
        """
        rows, whole = len(self.y), self.objective
        of_row = np.max(np.sum(self.x**2, axis=1)) + whole.ridge * np.max(whole.scales**2)
        share = (rows - self.size) / (self.size * max(rows - 1, 1))
        return float(share * of_row + (1 - share) * whole.greatest_curvature)
