"""One least-squares problem: the rows of some folds, and the terms that they can tell apart."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from gdfit.common.rows import Flags, Floats
from gdfit.model.design import EPSILON, Design
from gdfit.model.factor import Factor, norms, square_triangular, triangular
from gdfit.model.rank import has_full_rank, independent
from gdfit.model.terms import simplest_first
from gdfit.model.triangles import solved, solved_transposed

_REDUNDANT = 1e-11  # of a column's size: the most that factoring by Cholesky may lose
_CLEAR = 1e-9  # noise this small hides no column of a well-conditioned factor
_ARITHMETIC = 64 * EPSILON  # what a few dozen operations on a number near 1 may lose
_ABSORBING = 1e-12  # what taking level effects off such a number may lose


class Measurement(NamedTuple):
    """The cost at a point near the optimum, measured on the rows with about 32 digits."""

    coefficients: Floats  # the point
    gradient: Floats
    mean_square: float  # of the residuals


class Anchor(NamedTuple):
    """A measurement as the factor would show it, if the factor had no rounding errors."""

    point: Floats  # one number for each kept term
    residual: Floats  # `Problem.r` · [point, -1]


@dataclass(frozen=True)
class Problem:
    """The mean squared error of coefficients c is ‖factor · [c, -1]‖²."""

    design: Design
    factor: Floats  # triangular, over [Z, y]; its first row holds the means
    noise: Floats  # the size of a change in each column of Z that is only rounding
    rows: int
    weight: float
    penalised: bool  # a penalty tells redundant terms apart, so they may stay
    measurement: Measurement | None = None
    is_conditioned: bool = False  # known to have no column that is nearly a sum of others
    absorbed: int = 0  # degrees of freedom that absorbed categories take: their levels less one

    @classmethod
    def of(
        cls,
        design: Design,
        factor: Factor,
        rows: int,
        penalised: bool,
        measurement: Measurement | None = None,
        absorbed: int = 0,
    ) -> Self:
        """The problem of a factor over the design's terms."""
        r = triangular(factor.matrix)
        weight, r = float(r[0, 0] ** 2), r / r[0, 0]
        near_shift = norms(r[:, :-1]) / design.spread
        # The constant's column is 0 below the first row, so only that row moves with a shift.
        r[0] += factor.shift - np.append(design.shift, 0)
        r[:, :-1] /= design.spread
        sizes = near_shift if design.intercept else norms(r[:, :-1])
        noise = design.rounding + _ARITHMETIC + _REDUNDANT * sizes
        if absorbed:
            noise += _ABSORBING
        is_conditioned = factor.conditioned_gram is not None
        return cls(design, r, noise, rows, weight, penalised, measurement, is_conditioned, absorbed)

    @property
    def freedom(self) -> int:
        """The residuals' degrees of freedom."""
        return self.rows - len(self.kept) - self.absorbed

    @cached_property
    def variance(self) -> float:
        """The target's variance, less what absorbed categories explain."""
        return float(self.factor[1:, -1] @ self.factor[1:, -1])

    # Which terms stay

    @cached_property
    def constant(self) -> Flags:
        """Which terms are the same in every row."""
        return norms(self.factor[1:, :-1]) <= self.noise

    @cached_property
    def candidates(self) -> list[int]:
        """The terms that are not left out just for being constant."""
        if self.design.intercept:
            return [0, *np.flatnonzero(~self.constant).tolist()]
        return [at for at in np.flatnonzero(norms(self.factor[:, :-1]) > self.noise).tolist() if at]

    @cached_property
    def kept(self) -> list[int]:
        """The positions of the terms that get a theta."""
        chosen = self.candidates
        if self.penalised or not chosen or self._are_independent(chosen):
            return chosen
        candidates = set(chosen)
        order = [at for at in simplest_first(self.design.terms) if at in candidates]
        return sorted(independent(self.factor, self.noise, order))

    def _are_independent(self, chosen: list[int]) -> bool:
        """A quick test, which spares most problems the search for redundant terms."""
        is_clear = np.all(self.noise < _CLEAR * norms(self.factor[:, :-1]))
        if self.is_conditioned and self.design.intercept and is_clear:
            return True
        if len(chosen) > len(self.factor):
            return False
        r = square_triangular(self._columns(chosen))
        return has_full_rank(r[:-1, :-1], self.noise[chosen])

    @cached_property
    def unkept(self) -> list[int]:
        """The positions of the terms that are left out. A missing intercept is not among them."""
        return sorted(set(range(1, len(self.design.terms))) - set(self.kept))

    @property
    def names(self) -> list[str]:
        """The names of the terms that get a theta."""
        return [self.design.names[at] for at in self.kept]

    @property
    def left_out(self) -> dict[str, str]:
        """The names of the other terms, each with the reason."""
        redundant = "redundant: other columns determine it"
        constant = "constant"
        if self.absorbed:
            constant = "redundant: the absorbed categories determine it"
        return {
            self.design.names[at]: constant if self.constant[at] else redundant
            for at in self.unkept
        }

    def of_kept(self, columns: Floats) -> Floats:
        """Picks the kept terms' columns from a matrix that has a column for each term."""
        return columns if len(self.kept) == len(self.noise) else columns[:, self.kept]

    def _columns(self, chosen: list[int]) -> Floats:
        """The factor of some terms and the target."""
        return self.factor if len(chosen) == len(self.noise) else self.factor[:, [*chosen, -1]]

    # The problem over the terms that stay

    @cached_property
    def lift(self) -> Floats:
        """The matrix that turns one number for each kept term into all the coefficients.

        A left-out term must get a theta of 0, which is not always a coefficient of 0: a centred x²
        holds some of x, and the coefficient of a left-out x cancels that.
        """
        lift = np.zeros((len(self.design.terms), len(self.kept)))
        lift[self.kept, range(len(self.kept))] = 1
        if self.unkept and self.design.centrings:
            held = self.design.expansion[self.unkept]
            lift[self.unkept] = -np.linalg.solve(held[:, self.unkept], held[:, self.kept])
        return lift

    @cached_property
    def _unmeasured(self) -> Floats:
        """`r`, from the factor alone."""
        if self.unkept and self.design.centrings:
            columns = np.column_stack([self.factor[:, :-1] @ self.lift, self.factor[:, -1]])
            return square_triangular(columns)
        return square_triangular(self._columns(self.kept))

    @cached_property
    def anchor(self) -> Anchor | None:
        """The measurement, if there is one, as a residual of `r`."""
        if self.measurement is None:
            return None
        coefficients, gradient, mean_square = self.measurement
        # The gradient gives the residual along the terms; the rest of its size lies across them.
        along = solved_transposed(self._unmeasured[:-1, :-1], gradient @ self.lift)
        across = np.sqrt(max(mean_square - float(along @ along), 0.0))
        return Anchor(coefficients[self.kept], np.append(along, across))

    @cached_property
    def r(self) -> Floats:
        """The square, triangular factor of [Z · lift, y], corrected by any measurement."""
        if self.anchor is None:
            return self._unmeasured
        x = self._unmeasured[:, :-1]
        return np.column_stack([x, x @ self.anchor.point - self.anchor.residual])

    @property
    def optimum(self) -> Floats:
        """The unpenalised fit, as one number for each kept term."""
        return solved(self.r[:-1, :-1], self.r[:-1, -1])

    @cached_property
    def explaining(self) -> Floats:
        """Each left-out column as a sum of the kept ones, with shape (kept, unkept)."""
        r = square_triangular(self.factor[:, self.kept + self.unkept])[: len(self.kept)]
        return solved(r[:, : len(r)], r[:, len(r) :])

    @cached_property
    def raw(self) -> Floats:
        """The factor of the kept terms in the data's own units: X, as a user would write it."""
        return self.of_kept(self.design.raw(self.factor[:, :-1]))

    @cached_property
    def deviations(self) -> Floats:
        """Each kept term's standard deviation; without an intercept, its root mean square."""
        return norms(self.raw[1:] if self.design.intercept else self.raw)

    # What is only rounding

    def rounding(self, coefficients: Floats) -> float:
        """The size of a residual, or of what a term adds to a prediction, that is only rounding."""
        sizes = np.abs(coefficients)
        computing = _ARITHMETIC * (sizes[1:].sum() + np.sqrt(self.variance))
        storing = 2 * EPSILON * abs(self.factor[0, -1]) + self.design.rounding @ sizes
        return float(computing + storing)

    def denoised(self, mean_square: float, coefficients: Floats) -> float:
        """The mean square, or 0 if it is only the rounding of a fit with these coefficients."""
        return float(mean_square) if mean_square > self.rounding(coefficients) ** 2 else 0.0

    def mean_square(self, coefficients: Floats) -> float:
        """The mean squared error."""
        residual = self.factor[:, :-1] @ coefficients - self.factor[:, -1]
        return self.denoised(float(residual @ residual), coefficients)
