"""The cost that a descent walks down."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gdfit.common.rows import Floats
from gdfit.model.factor import square_triangular
from gdfit.model.problem import Anchor
from gdfit.model.spectrum import greatest_eigenvalue
from gdfit.model.triangles import inverted, solved


@dataclass(frozen=True)
class Objective:
    """J(θ) = ‖Xθ - y‖² / 2 + ridge · Σ (sⱼθⱼ)² / 2 + lasso · Σ |sⱼθⱼ|.

    X and y may be the m rows of a table, divided by √m. Usually they are the few rows of its
    factor, which give the same cost and the same gradient. Methods take one theta, or a matrix
    with a theta in each row.
    """

    x: Floats
    y: Floats
    scales: Floats  # s: each term's standard deviation, and 0 for the intercept
    ridge: float = 0.0
    lasso: float = 0.0
    anchor: Anchor | None = None  # a measurement on the rows, where the factor lacks digits
    factor: Floats | None = None  # the triangular factor of [X, y], if it is at hand

    @property
    def size(self) -> int:
        """The number of terms."""
        return len(self.scales)

    @property
    def is_wide(self) -> bool:
        """Whether there are more terms than rows."""
        return len(self.scales) > len(self.y)

    # What a step needs

    def cost(self, theta: Floats) -> Floats:
        """J(θ)"""
        cost: Floats = ((theta @ self.x.T - self.y) ** 2).sum(axis=-1) / 2
        if self.ridge:
            cost += self.ridge * ((self.scales * theta) ** 2).sum(axis=-1) / 2
        if self.lasso:
            cost += self.lasso * np.abs(self.scales * theta).sum(axis=-1)
        return cost

    def gradient(self, theta: Floats) -> Floats:
        """∇J(θ) = Hθ - Xᵀy. The lasso has no gradient, and acts through `prox` instead."""
        return self.hessian_times(theta) - self.xty

    def prox(self, theta: Floats, alpha: float) -> Floats:
        """The lasso's part of a step: each coefficient moves towards 0, and stops there."""
        if not self.lasso:
            return theta
        return soft_threshold(theta, alpha * self.lasso * self.scales)

    def subgradient(self, theta: Floats) -> Floats:
        """The gradient with the lasso's part. It is 0 at the optimum, and only there."""
        if not self.lasso:
            return self.gradient(theta)
        return least_subgradient(self.gradient(theta), theta, self.lasso * self.scales)

    @cached_property
    def xty(self) -> Floats:
        """Xᵀy"""
        return self.y @ self.x

    # Curvature

    @cached_property
    def hessian(self) -> Floats:
        """H = XᵀX + ridge · diag(s²)"""
        hessian = self.x.T @ self.x
        return hessian + np.diag(self.ridge_diagonal) if self.ridge else hessian

    @cached_property
    def ridge_diagonal(self) -> Floats:
        """ridge · s², which is all that the ridge adds to H."""
        return self.ridge * self.scales**2

    def hessian_times(self, direction: Floats) -> Floats:
        """H d: how the gradient changes along the direction d."""
        product: Floats
        if self.is_wide:  # then H would be larger than X
            product = direction @ self.x.T @ self.x + self.ridge_diagonal * direction
        else:
            product = direction.dot(self.hessian)  # on few terms, `dot` takes half the time of @
        return product

    @cached_property
    def least_curvature(self) -> float:
        """μ, the least eigenvalue of H."""
        if self.is_wide and (not self.ridge or np.isin(self.scales, (0, 1)).all()):
            # With too few rows, only the ridge curves some direction. The intercept's has 1.
            return min(self.ridge, 1)
        return max(float(np.linalg.eigvalsh(self.hessian)[0]), 0.0)

    @cached_property
    def greatest_curvature(self) -> float:
        """L, the greatest eigenvalue of H."""
        return greatest_eigenvalue(self.hessian_times, self.size)

    # Newton's step, and the standard errors

    def newton_step(self, theta: Floats) -> Floats:
        """H⁻¹∇J(θ). With H = RᵀR and ∇J = Rᵀe that is R⁻¹e, which loses half as many digits."""
        r = self._triangle[:-1, :-1]
        if self.anchor:
            errors = r @ (theta - self.anchor.point) + self.anchor.residual[:-1]
        else:
            errors = r @ theta - self._triangle[:-1, -1]
        return solved(r, errors)

    @cached_property
    def inverse_root(self) -> Floats:
        """R⁻¹, for the triangular R with H = RᵀR and a positive diagonal. So H⁻¹ = R⁻¹R⁻ᵀ."""
        r = self._triangle[:-1, :-1]
        return np.asarray(inverted(r) * np.sign(r.diagonal()))

    @cached_property
    def _triangle(self) -> Floats:
        """The triangular factor of [X, y], where the ridge counts as one more row for each term."""
        if self.factor is not None and not self.ridge:
            return self.factor
        rows = np.column_stack([self.x, self.y])
        if self.ridge:
            penalty = np.column_stack([np.diag(np.sqrt(self.ridge_diagonal)), np.zeros(self.size)])
            rows = np.vstack([rows, penalty])
        return square_triangular(rows)


def soft_threshold(values: Floats, by: Floats | float) -> Floats:
    """Each value, moved towards 0 by up to this much."""
    return values - np.minimum(np.maximum(values, -by), by)


def least_subgradient(gradient: Floats, theta: Floats, lasso: Floats | float) -> Floats:
    """Adds lasso · sign(θ) to a gradient. Where θ is 0, the lasso cancels all of it that it can."""
    return np.where(theta == 0, soft_threshold(gradient, lasso), gradient + lasso * np.sign(theta))
