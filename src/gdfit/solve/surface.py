"""The cost surface that a descent walks on: over raw or over standardised coefficients."""

from functools import cached_property

import numpy as np

from gdfit.common.params import Descent
from gdfit.common.rows import Flags, Floats
from gdfit.solve.exact import Solution
from gdfit.solve.problem import Problem


class Surface:
    """J(p) = ‖A p - b‖² / 2 over points p. Unscaled, a point is theta itself."""

    def __init__(self, problem: Problem, exact: Solution, settings: Descent) -> None:
        scale = settings.scale or settings.method == "auto"
        self.problem, self.exact = problem, exact
        basis, raw = problem.basis, problem.raw
        first = int(basis.intercept)
        self._sizes = np.linalg.norm(raw, axis=0)
        self._to_coefficients = problem.contraction
        self._spreads, self._means = np.ones_like(self._sizes), np.zeros_like(self._sizes)
        if scale:
            self._spreads[first:] = np.linalg.norm(raw[first:, first:], axis=0)
            self._to_coefficients = problem.contraction / self._spreads
        if scale and basis.intercept:
            self._means[1:] = raw[0, 1:]
            # Centred through the basis, since the raw means cancel on a column of timestamps.
            self._to_coefficients[0, 1:] = -problem.data[0, 1:-1] @ self._to_coefficients[1:, 1:]
        self.a = problem.r[:, :-1] @ self._to_coefficients
        self.b = problem.r[:, -1] + basis.offset * problem.r[:, 0]

    @cached_property
    def hessian(self) -> Floats:
        return self.a.T @ self.a

    @cached_property
    def curvatures(self) -> tuple[float, float]:
        """The least and the greatest."""
        values = np.linalg.eigvalsh(self.hessian)
        return max(float(values[0]), 0.0), float(values[-1])

    def costs(self, points: Floats) -> Floats:
        residuals = points @ self.a.T - self.b
        squares = np.einsum("ij,ij->i", residuals, residuals)
        return np.where(squares > self.problem.noise**2, squares / 2, 0.0)

    def at_optimum(self, points: Floats, tolerance: float) -> Flags:
        """Each coefficient is right to the tolerance, or too small for its error to matter."""
        floor = 1e-3 * tolerance * np.sqrt(self.problem.variance) + self.problem.noise
        allowed = tolerance * np.abs(self.exact.theta) + floor / self._sizes
        return np.asarray(np.all(np.abs(self.thetas(points) - self.exact.theta) <= allowed, axis=1))

    def thetas(self, points: Floats) -> Floats:
        thetas: Floats = points / self._spreads
        thetas[..., 0] -= thetas @ self._means
        return thetas

    def coefficients(self, point: Floats) -> Floats:
        coefficients: Floats = self._to_coefficients @ point
        coefficients[0] -= self.problem.basis.offset
        return coefficients
