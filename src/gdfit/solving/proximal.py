"""Proximal descent: the rule for a lasso, at one penalty or at many side by side."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np

from gdfit.common.rows import Floats
from gdfit.solving.objective import Objective, least_slope, shrunk

_POWER_STEPS = 20  # bring the estimate of L within a tenth, where a quarter would do
_STEPS_A_CHECK = 8  # a check costs as much as a step
_MOST_STEPS = 600  # mildly correlated terms take 60, and strongly correlated ones 300


@dataclass(frozen=True)
class SideBySide:
    """An objective of standardised slopes under several penalties. Each has a row of thetas."""

    unpenalised: Objective
    ridges: Floats  # a column, as are the lassos
    lassos: Floats

    def gradient(self, thetas: Floats) -> Floats:
        gradient = self.unpenalised.gradient(thetas)
        return gradient + self.ridges * thetas if self.ridges.any() else gradient

    def prox(self, thetas: Floats, alphas: Floats) -> Floats:
        return shrunk(thetas, alphas * self.lassos)

    def misses(self, thetas: Floats) -> Floats:
        """How far each row is from optimal: its steepest slope, as a share of its lasso."""
        slopes = least_slope(self.gradient(thetas), thetas, self.lassos)
        return np.asarray(np.abs(slopes).max(axis=1, initial=0) / self.lassos[:, 0])


def restarted_momentum(
    objective: Objective | SideBySide, alpha: Any, theta: Floats
) -> Iterator[Floats]:
    """θ ← prox(a - α∇J(a)) from a = θ + (θ - θ_before), but from a = θ after a move uphill."""
    ahead = theta
    while True:
        theta, before = objective.prox(ahead - alpha * objective.gradient(ahead), alpha), theta
        yield theta
        move = theta - before
        went_uphill = np.vecdot(ahead - theta, move)[..., None] > 0
        ahead = np.where(went_uphill, theta, theta + move)


def rough_curvature(objective: Objective) -> float:
    """L by the power method, which at 1,000 terms is ten times as fast as all the eigenvalues."""
    direction = np.random.default_rng(0).normal(size=objective.size).astype(objective.x.dtype)
    for _ in range(_POWER_STEPS):
        direction = objective.bend(direction / np.linalg.norm(direction))
    return float(np.linalg.norm(direction))


def near_optima(penalties: SideBySide, curvature: float, start: Floats, miss: float) -> Floats:
    """Descends until no row misses by more than this, or for as long as that is worth it."""
    thetas = np.tile(start, (len(penalties.lassos), 1))
    steps = restarted_momentum(penalties, 1 / (curvature + penalties.ridges), thetas)
    for thetas in islice(steps, 0, _MOST_STEPS, _STEPS_A_CHECK):
        if penalties.misses(thetas).max() <= miss:
            break
    return thetas
