"""The objective: J(c) = ‖R [c, -1]‖² / 2, which is ‖Xθ - y‖² / 2m plus the ridge penalty."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from gdfit.common.errors import GdfitError
from gdfit.common.rows import Floats
from gdfit.solve.basis import Basis
from gdfit.solve.rank import independent
from gdfit.summary.factor import Factor, triangular
from gdfit.summary.terms import Term, unique_names

_EPSILON = float(np.finfo(float).eps)
_REDUNDANT = 1e-11  # of a column's size
_SQUARABLE = 1e130


def _norms(a: Floats) -> Floats:
    norms: Floats = np.linalg.norm(a, axis=0)
    return norms


class Problem:
    """A least-squares problem of full rank, scaled so that the weights sum to 1."""

    def __init__(
        self, terms: Sequence[Term], factor: Factor, intercept: bool, ridge: float
    ) -> None:
        self.ridge = ridge
        shift = factor.shift if intercept else np.zeros_like(factor.shift)
        r = triangular(factor.shifted(shift))
        self.weight = float(r[0, 0] ** 2)
        r /= r[0, 0]
        sizes = np.abs(r).max(axis=0)
        if not np.all((sizes == 0) | ((sizes > 1 / _SQUARABLE) & (sizes < _SQUARABLE))):
            raise GdfitError("the values are too large or too small to square; use other units")
        # The 0.3 keeps the exponent from hanging on rounding where a norm is a power of √2.
        norms = _norms(r[:, 1:-1])
        spread = 2 ** np.floor(np.log2(norms + (norms == 0)) + 0.3)
        r[:, 1:-1] /= spread
        every = Basis(list(terms), shift[1:-1], spread, float(shift[-1]), intercept)

        self.variance = float(r[1:, -1] @ r[1:, -1])  # of the target
        data = r if intercept else r[:, 1:]
        objective = data if intercept else triangular(data)
        if ridge:
            raw = data[:, :-1] @ np.linalg.inv(every.expansion)
            penalty = np.sqrt(ridge) * _norms(raw[intercept:])[:, None] * every.expansion
            objective = triangular(np.vstack([data, np.pad(penalty[intercept:], ((0, 0), (0, 1)))]))

        rounding = np.concatenate([[0] * intercept, _EPSILON * np.abs(every.shift) / spread])
        noise = rounding + _REDUNDANT * _norms(data[:, :-1])
        powers = [1] * intercept + [term.power for term in terms]
        kept = independent(objective[:-1, :-1], noise, powers)
        self.kept = [at - intercept for at in kept[intercept:]]
        self.basis = every if len(kept) == len(noise) else every.only(self.kept)
        self.r = objective if len(kept) == len(noise) else triangular(objective[:, [*kept, -1]])
        self.data = data[:, [*kept, -1]]  # like r, without the penalty; row 0 holds the means
        self._rounding = rounding[kept]

        constant = _norms(r[1:, 1:-1]) <= noise[intercept:]
        gone = sorted(set(range(len(terms))) - set(self.kept))
        names = unique_names(terms)
        self.left_out: dict[str, str] = {}
        for at in gone:
            orphan = terms[at].power > 1 and names[at - 1] in self.left_out
            why = (
                "its lower power is left out"
                if orphan
                else "redundant: earlier columns determine it"
            )
            self.left_out[names[at]] = "constant" if constant[at] else why

    @cached_property
    def contraction(self) -> Floats:
        """The inverse of the basis' expansion."""
        return np.asarray(np.linalg.inv(self.basis.expansion), float)

    @cached_property
    def raw(self) -> Floats:
        """The data's factor over the raw terms: X, as a user would write it."""
        return self.data[:, :-1] @ self.contraction

    @cached_property
    def optimum(self) -> Floats:
        return np.asarray(np.linalg.solve(self.r[:-1, :-1], self.r[:-1, -1]), float)

    @cached_property
    def noise(self) -> float:
        """The size of a residual, or of a term's part in a prediction, that is only rounding."""
        sizes = np.abs(self.optimum)
        computing = 64 * _EPSILON * (sizes.sum() + np.sqrt(self.variance))
        return float(computing + _EPSILON * abs(self.basis.offset) + self._rounding @ sizes)

    def denoised(self, theta: Floats) -> Floats:
        return np.where(np.abs(theta) * _norms(self.raw) <= self.noise, 0.0, theta)

    def denoised_square(self, mean_square: float | Floats) -> float:
        return float(mean_square) if mean_square > self.noise**2 else 0.0

    def cost(self, coefficients: Floats) -> float:
        residual = self.r[:, :-1] @ coefficients - self.r[:, -1]
        return self.denoised_square(residual @ residual) / 2

    def gap(self, coefficients: Floats) -> float | None:
        """The R² lost against the optimum; None for a constant target that is not yet fitted."""
        error = self.r[:, :-1] @ (coefficients - self.optimum)
        excess, variance = self.denoised_square(error @ error), self.denoised_square(self.variance)
        return round(excess / variance, 12) if variance else None if excess else 0.0
