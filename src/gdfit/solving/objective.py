"""The cost that a descent walks down."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gdfit.common.rows import Floats
from gdfit.model.factor import square_triangular
from gdfit.model.problem import Anchor


@dataclass(frozen=True)
class Objective:
    """J(θ) = ‖Xθ - y‖² / 2 + ridge · Σ (sⱼθⱼ)² / 2.

    X and y may be the rows, divided by √m. They may as well be the few rows of their factor:
    the cost and the gradient are the same.
    """

    x: Floats
    y: Floats
    scales: Floats  # s: each term's standard deviation, and 0 for the intercept
    ridge: float = 0.0
    anchor: Anchor | None = None

    @property
    def size(self) -> int:
        """The number of terms."""
        return len(self.scales)

    def cost(self, theta: Floats) -> Floats:
        """J, for one theta or for each row of several."""
        squares: Floats = np.sum((theta @ self.x.T - self.y) ** 2, axis=-1)
        if self.ridge:
            squares += self.ridge * np.sum((self.scales * theta) ** 2, axis=-1)
        return squares / 2

    def gradient(self, theta: Floats) -> Floats:
        """∇J = Xᵀ(Xθ - y) and the penalty's part, for one theta or for each row of several."""
        errors = theta.dot(self.x.T) - self.y
        gradient: Floats = errors.dot(self.x)
        if self.ridge:
            gradient += self._shrinkage * theta
        return gradient

    def bend(self, direction: Floats) -> Floats:
        """H d: how the gradient changes along a direction."""
        return self.x @ direction @ self.x + self._shrinkage * direction

    def newton_step(self, theta: Floats) -> Floats:
        """H⁻¹∇J(θ). With H = RᵀR and ∇J = Rᵀe that is R⁻¹e, which loses half as many digits."""
        r = self.triangle[:-1, :-1]
        if self.anchor:
            errors = r @ (theta - self.anchor.point) + self.anchor.residual[:-1]
        else:
            errors = r @ theta - self.triangle[:-1, -1]
        return np.asarray(np.linalg.solve(r, errors), float)

    @property
    def least_curvature(self) -> float:
        """μ, the least eigenvalue of the Hessian H."""
        return max(float(self._curvatures[0]), 0.0)

    @property
    def greatest_curvature(self) -> float:
        """L, the greatest eigenvalue of H."""
        return float(self._curvatures[-1])

    @cached_property
    def _curvatures(self) -> Floats:
        hessian = self.x.T @ self.x + np.diag(self._shrinkage)
        return np.asarray(np.linalg.eigvalsh(hessian), float)

    @cached_property
    def _shrinkage(self) -> Floats:
        return self.ridge * self.scales**2

    @cached_property
    def triangle(self) -> Floats:
        """The factor of [X, y], where the penalty counts as one more row for each term."""
        rows = np.column_stack([self.x, self.y])
        if self.ridge:
            penalty = np.column_stack([np.diag(np.sqrt(self._shrinkage)), np.zeros(self.size)])
            rows = np.vstack([rows, penalty])
        return square_triangular(rows)
