"""The cost that a descent walks down."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from gdfit.common.rows import Floats
from gdfit.model.factor import square_triangular
from gdfit.model.problem import Anchor
from gdfit.model.spectrum import greatest_eigenvalue
from gdfit.model.triangles import solved


@dataclass(frozen=True)
class Objective:
    """J(θ) = ‖Xθ - y‖² / 2 + ridge · Σ (sⱼθⱼ)² / 2 + lasso · Σ |sⱼθⱼ|.

    X and y may be the rows, divided by √m. They may as well be the few rows of their factor:
    the cost and the gradient are the same. Methods take one theta, or a row for each of several.
    """

    x: Floats
    y: Floats
    scales: Floats  # s: each term's standard deviation, and 0 for the intercept
    ridge: float = 0.0
    lasso: float = 0.0
    anchor: Anchor | None = None

    @property
    def size(self) -> int:
        """The number of terms."""
        return len(self.scales)

    @property
    def is_wide(self) -> bool:
        """Whether there are more terms than rows."""
        return self.size > len(self.y)

    def with_penalty(self, ridge: float, lasso: float) -> Self:
        """The same rows under another penalty. They share XᵀX and Xᵀy, which are costly."""
        other = replace(self, ridge=ridge, lasso=lasso)
        vars(other)["pull"] = self.pull
        if not self.is_wide:
            vars(other)["_gram"] = self._gram
        return other

    def cost(self, theta: Floats) -> Floats:
        """J(θ)"""
        cost: Floats = np.sum((theta @ self.x.T - self.y) ** 2, axis=-1) / 2
        if self.ridge:
            cost += self.ridge * np.sum((self.scales * theta) ** 2, axis=-1) / 2
        if self.lasso:
            cost += self.lasso * np.sum(np.abs(self.scales * theta), axis=-1)
        return cost

    def gradient(self, theta: Floats) -> Floats:
        """∇J(θ) = XᵀXθ - Xᵀy, and the ridge's part. The lasso has no gradient: see `prox`."""
        return self.bend(theta) - self.pull

    def bend(self, direction: Floats) -> Floats:
        """H d, for the Hessian H: how the gradient changes along a direction."""
        if self.is_wide:  # then H would be larger than X
            bend = direction @ self.x.T @ self.x
            return bend + self.shrinkage * direction if self.ridge else bend
        return np.asarray(direction.dot(self.hessian))

    def prox(self, theta: Floats, alpha: float) -> Floats:
        """The lasso's part of a step: each coefficient moves towards 0, and stops there."""
        if not self.lasso:
            return theta
        return shrunk(theta, alpha * self.lasso * self.scales)

    def slope(self, theta: Floats) -> Floats:
        """The steepest slope of J, lasso included. It is 0 at the optimum, and only there."""
        gradient = self.gradient(theta)
        return least_slope(gradient, theta, self.lasso * self.scales) if self.lasso else gradient

    def newton_step(self, theta: Floats) -> Floats:
        """H⁻¹∇J(θ). With H = RᵀR and ∇J = Rᵀe that is R⁻¹e, which loses half as many digits."""
        r = self.triangle[:-1, :-1]
        if self.anchor:
            errors = r @ (theta - self.anchor.point) + self.anchor.residual[:-1]
        else:
            errors = r @ theta - self.triangle[:-1, -1]
        return solved(r, errors)

    @cached_property
    def least_curvature(self) -> float:
        """μ, the least eigenvalue of H."""
        if self.is_wide and (not self.ridge or np.isin(self.scales, (0, 1)).all()):
            return min(self.ridge, 1)  # XᵀX adds nothing in some direction; the intercept's is 1
        return max(float(np.linalg.eigvalsh(self.hessian)[0]), 0.0)

    @cached_property
    def greatest_curvature(self) -> float:
        """L, the greatest eigenvalue of H."""
        return greatest_eigenvalue(self.bend, self.size)

    @cached_property
    def pull(self) -> Floats:
        """Xᵀy"""
        return self.y @ self.x

    @cached_property
    def shrinkage(self) -> Floats:
        """The ridge's part of the diagonal of H."""
        return self.ridge * self.scales**2

    @cached_property
    def hessian(self) -> Floats:
        """H = XᵀX, and the ridge's part."""
        return self._gram + np.diag(self.shrinkage) if self.ridge else self._gram

    @cached_property
    def _gram(self) -> Floats:
        return self.x.T @ self.x

    @cached_property
    def triangle(self) -> Floats:
        """The factor of [X, y], where the ridge counts as one more row for each term."""
        rows = np.column_stack([self.x, self.y])
        if self.ridge:
            penalty = np.column_stack([np.diag(np.sqrt(self.shrinkage)), np.zeros(self.size)])
            rows = np.vstack([rows, penalty])
        return square_triangular(rows)


def shrunk(values: Floats, by: Floats) -> Floats:
    """Each value, moved towards 0 by up to this much."""
    return values - np.minimum(np.maximum(values, -by), by)


def least_slope(gradient: Floats, theta: Floats, lasso: Floats) -> Floats:
    """The gradient with the lasso's part. At 0, the lasso cancels as much of it as it can."""
    return np.where(theta == 0, shrunk(gradient, lasso), gradient + lasso * np.sign(theta))
