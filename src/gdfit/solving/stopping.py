"""When a descent stops. It is judged by its own costs and gradients, and nothing else."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from gdfit.common.rows import Flags, Floats
from gdfit.model.design import EPSILON
from gdfit.model.factor import norms
from gdfit.solving.objective import Objective

Status = Literal["converged", "epsilon", "maxloop", "exact", "diverges"]

TOLERANCE = 1e-9  # each coefficient is this near its optimum, relative to its size
_LOOSEST = 1e-6  # the same, where the gradient is down to its rounding and can fall no further
_NEGLIGIBLE = 1e-3  # of the target's deviation: a smaller coefficient counts as this large
_BLOWN_UP = 1e6  # times the first cost; no stable descent gets there
_SHOWN_STEPS = 3  # of a diverging descent, even if the first has blown up


def alpha_limit(objective: Objective, method: str) -> float:
    """Past this alpha, the error along the steepest direction grows with each step."""
    return (4 / 3 if method == "momentum" else 2) / objective.greatest_curvature


@dataclass(frozen=True)
class Stopping:
    """The reasons to stop before maxloop."""

    objective: Objective
    variance: float  # of the target
    epsilon: float
    unstable: bool  # alpha is past the limit; the descent runs on only to show what happens

    def first(self, done: int, points: Floats, costs: Floats) -> tuple[int, Status] | None:
        """The first of these steps at which to stop, and why. `done` steps came before them."""
        shown = np.arange(done, done + len(costs)) >= _SHOWN_STEPS
        blown_up = shown & (costs > _BLOWN_UP * self._first_cost)
        reasons: dict[Status, Flags] = {"diverges": blown_up | ~np.isfinite(costs)}
        if not self.unstable:
            reasons["converged"] = self._converged(points)
            # Cost alone would stop on a useless fit where the target is in small units.
            reasons["epsilon"] = costs < self.epsilon * min(1, self.variance / 2)
        found = [(int(at.argmax()), status) for status, at in reasons.items() if at.any()]
        return min(found, key=lambda stop: stop[0], default=None)

    def _converged(self, points: Floats) -> Flags:
        """No coefficient can be further from its optimum than ‖∇J‖ / μ."""
        objective = self.objective
        slope = np.linalg.norm(objective.slope(points), axis=1)
        allowed = objective.least_curvature * np.min(np.abs(points) + self._negligible, axis=1)
        rounding = 4 * EPSILON * objective.greatest_curvature * np.linalg.norm(points, axis=1)
        return np.asarray(slope <= np.clip(rounding, TOLERANCE * allowed, _LOOSEST * allowed))

    @cached_property
    def _first_cost(self) -> float:
        return float(self.objective.cost(np.zeros(self.objective.size)))

    @cached_property
    def _negligible(self) -> Floats:
        size = np.sqrt(self.variance) or np.sqrt(2 * self._first_cost)  # for a constant target
        return np.asarray(_NEGLIGIBLE * size / norms(self.objective.x))
