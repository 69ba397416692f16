"""Comes near the lasso's optimum for many penalties at once, by Douglas-Rachford splitting.

A step applies the lasso's prox, and then that of the squared error. The second multiplies by an
inverse, which all the penalties share. On correlated terms this takes a tenth of the steps that
proximal gradients need.
"""

from typing import Any

import numpy as np

from gdfit.common.rows import Floats
from gdfit.model.model import Penalty
from gdfit.model.triangles import inverted
from gdfit.solving.objective import Objective, least_subgradient, soft_threshold

_RELAXATION = 1.8  # any value under 2 converges, and one near 2 does so soonest
_STEPS_A_CHECK = 4  # a check costs as much as a step
_LEAST_STIFFNESS = 0.1
_AMPLE_CHOICE = 6  # with this many terms for each row, the lasso finds active ones that differ well
_HUGE = 1e20  # a larger penalty also leaves every slope at 0, but would overflow a float32


class Splitting:
    """For an unpenalised objective of standardised terms. It computes in the type `dtype`."""

    def __init__(self, slopes: Objective, dtype: Any) -> None:
        self._is_wide, self._dtype = slopes.is_wide, dtype
        # The target is taken in units of its deviation, so that any target fits a float32.
        self._unit = float(np.linalg.norm(slopes.y))
        self._xty = (slopes.xty / self._unit).astype(dtype)
        self._stiffness = _stiffness(slopes)
        if slopes.is_wide:  # then XXᵀ is the smaller
            self._x: Floats = slopes.x.astype(dtype)
            gram = self._x @ self._x.T
        else:
            gram = self._hessian = slopes.hessian.astype(dtype)
        r: Any = np.linalg.cholesky(gram + self._stiffness * np.eye(len(gram))).T
        root = inverted(r).astype(dtype)
        self._inverse: Floats = root @ root.T

    def near_optima(
        self, penalties: list[Penalty], start: Floats, miss: float, most_steps: int
    ) -> tuple[Floats, Floats]:
        """A row of theta for each penalty, and by how much each misses its optimum.

        That is its largest subgradient, as a share of its lasso. It ends once all are under `miss`.
        """
        stiffness = self._stiffness
        in_units = np.minimum(np.array(penalties) / [1, self._unit], _HUGE).astype(self._dtype)
        ridges, lassos = in_units[:, :1], in_units[:, 1:]
        start = (start / self._unit).astype(self._dtype)
        unshrunk = np.tile(start - self._gradient(start) / stiffness, (len(penalties), 1))
        for step in range(most_steps + 1):
            thetas = soft_threshold(unshrunk, lassos / stiffness) / (1 + ridges / stiffness)
            if step % _STEPS_A_CHECK == 0:
                checked, gradients = thetas, self._gradient(thetas)
                subgradients = least_subgradient(gradients + ridges * thetas, thetas, lassos)
                misses = np.abs(subgradients / lassos).max(axis=1)
                if misses.max() <= miss:
                    break
            # The squared error's prox is a Newton step from any point. From one that was just
            # checked, the step is short, and so the inverse's rounding does no harm.
            reflected = 2 * thetas - unshrunk
            fitted = checked - self._solved(gradients + stiffness * (checked - reflected))
            unshrunk += _RELAXATION * (fitted - thetas)
        return thetas.astype(float) * self._unit, misses

    def _gradient(self, thetas: Floats) -> Floats:
        product = thetas @ self._x.T @ self._x if self._is_wide else thetas @ self._hessian
        return np.asarray(product - self._xty)

    def _solved(self, rows: Floats) -> Floats:
        """Each row times (XᵀX + stiffness · I)⁻¹."""
        if self._is_wide:  # by Woodbury's identity
            return (rows - rows @ self._x.T @ self._inverse @ self._x) / self._stiffness
        return rows @ self._inverse


def _stiffness(slopes: Objective) -> float:
    """1 / α for both proxes. Any value converges; this one was found to do so in few steps.

    It lies between the mean curvature, which is 1, and what is left of a term beside the others.
    A factor's diagonal holds the roots of the latter.
    """
    stiffness = 1.5 * float(np.median(np.abs(slopes.x.diagonal())))
    if slopes.is_wide:  # the active terms will nearly use up the rows, which leaves less of each
        stiffness *= min(slopes.size / len(slopes.y) / _AMPLE_CHOICE, 1)
    return max(stiffness, _LEAST_STIFFNESS)
