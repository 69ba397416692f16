"""When a descent stops. It is judged by its own costs and gradients, and nothing else."""

from typing import Literal

import numpy as np

from gdfit.common.rows import Flags, Floats
from gdfit.model.design import EPSILON
from gdfit.model.factor import norms
from gdfit.solving.objective import Objective

Status = Literal["converged", "epsilon", "maxloop", "exact", "diverges"]

TOLERANCE = 1e-9  # each coefficient is this near its optimum, relative to its size
_LOOSEST = 1e-6  # the same, where the gradient is down to its rounding and can fall no further
_NEGLIGIBLE = 1e-3  # of the target's deviation: a term that adds less is held to this size instead
_BLOWN_UP = 1e6  # times the first cost; no stable descent gets there
_SHOWN_STEPS = 3  # of a diverging descent, even if the first has blown up


def alpha_limit(objective: Objective, method: str) -> float:
    """Past this alpha, the error along the steepest direction grows with each step."""
    return (4 / 3 if method == "momentum" else 2) / objective.greatest_curvature


class Stopping:
    """The reasons to stop before maxloop, for a target of this variance.

    A descent is unstable if its alpha is past the limit. It then runs only to show what happens.
    """

    def __init__(
        self, objective: Objective, variance: float, epsilon: float, is_unstable: bool
    ) -> None:
        self.is_unstable = is_unstable
        self._objective = objective
        self._first_cost = float(objective.cost(np.zeros(objective.size)))
        # Epsilon alone would stop on a useless fit where the target is in small units.
        self._low_cost = epsilon * min(1, variance / 2)
        size = np.sqrt(variance) or np.sqrt(2 * self._first_cost)  # for a constant target
        self._negligible = _NEGLIGIBLE * size / norms(objective.x)

    def first(self, done: int, points: Floats, costs: Floats) -> tuple[int, Status] | None:
        """The first of these points at which to stop, and why. `done` points came before them."""
        shown = np.arange(done, done + len(costs)) >= _SHOWN_STEPS
        blown_up = shown & (costs > _BLOWN_UP * self._first_cost)
        reasons: dict[Status, Flags] = {"diverges": blown_up | ~np.isfinite(costs)}
        if not self.is_unstable:
            reasons["converged"] = self._converged(points)
            reasons["epsilon"] = costs < self._low_cost
        found = [(int(at.argmax()), status) for status, at in reasons.items() if at.any()]
        return min(found, key=lambda stop: stop[0], default=None)

    def _converged(self, points: Floats) -> Flags:
        """No coefficient can be further from its optimum than ‖∇J‖ / μ, so that must be small."""
        objective = self._objective
        steepness = np.linalg.norm(objective.subgradient(points), axis=1)
        smallest_coefficient = np.min(np.abs(points) + self._negligible, axis=1)
        unit = objective.least_curvature * smallest_coefficient
        rounding = 4 * EPSILON * objective.greatest_curvature * np.linalg.norm(points, axis=1)
        return np.asarray(steepness <= np.clip(rounding, TOLERANCE * unit, _LOOSEST * unit))
