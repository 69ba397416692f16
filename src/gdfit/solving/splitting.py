"""Comes near the lasso's optimum for many penalties at once, by Douglas-Rachford splitting.

It alternates the lasso's prox with that of the squared error. The second needs one inverse for all
penalties. For that it takes a tenth of the steps that a gradient needs on correlated terms.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from gdfit.common.rows import Floats
from gdfit.model.triangles import inverted
from gdfit.solving.objective import Objective, least_slope, shrunk

_RELAXATION = 1.8  # any value under 2 converges, and one near 2 does so soonest
_STEPS_A_CHECK = 4  # a check costs as much as a step
_MOST_STEPS = 400  # mildly correlated terms take 15, and strongly correlated ones 150
_LEAST_STIFFNESS = 0.1


class Splitting:
    """For an unpenalised objective of standardised slopes. `kind` is float32 or float64."""

    def __init__(self, slopes: Objective, kind: Any) -> None:
        self._kind = kind
        self._objective = Objective(slopes.x.astype(kind), slopes.y.astype(kind), slopes.scales)
        # Any stiffness converges. The best lies between the mean curvature, which is 1, and what
        # is left of a term beside the others. A factor's diagonal holds the roots of the latter.
        self._stiffness = max(1.5 * float(np.median(np.abs(slopes.x.diagonal()))), _LEAST_STIFFNESS)
        self._solve = self._solver()

    def near_optima(
        self, ridges: Floats, lassos: Floats, start: Floats, miss: float
    ) -> tuple[Floats, Floats]:
        """A row of theta for each pair of penalties, and how far each is from optimal.

        That is its steepest slope, as a share of its lasso. Descent ends once all are under `miss`.
        """
        objective, stiffness = self._objective, self._stiffness
        ridges, lassos = (values[:, None].astype(self._kind) for values in (ridges, lassos))
        start = start.astype(self._kind)
        unshrunk = np.tile(start - objective.gradient(start) / stiffness, (len(lassos), 1))
        for step in range(_MOST_STEPS + 1):
            thetas = shrunk(unshrunk, lassos / stiffness) / (1 + ridges / stiffness)
            if step % _STEPS_A_CHECK == 0:
                gradients = objective.gradient(thetas) + ridges * thetas
                misses = np.abs(least_slope(gradients, thetas, lassos) / lassos).max(axis=1)
                if misses.max() <= miss:
                    break
            fitted = self._solve(stiffness * (2 * thetas - unshrunk) + objective.pull)
            unshrunk += _RELAXATION * (fitted - thetas)
        return thetas.astype(float), misses

    def _solver(self) -> Callable[[Floats], Floats]:
        """Multiplies rows by (XᵀX + stiffness · I)⁻¹."""
        x, stiffness = self._objective.x, self._stiffness
        gram = x @ x.T if self._objective.is_wide else self._objective.hessian
        r: Any = np.linalg.cholesky(gram + stiffness * np.eye(len(gram))).T
        root = inverted(r).astype(self._kind)
        if self._objective.is_wide:  # by Woodbury's identity
            whitened = root.T @ x
            return lambda rows: (rows - rows @ whitened.T @ whitened) / stiffness
        inverse = root @ root.T
        return lambda rows: rows @ inverse
