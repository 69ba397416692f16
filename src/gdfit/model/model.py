"""A fitted model: all that prediction needs."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from gdfit.common.advice import Advice
from gdfit.common.errors import GdfitError
from gdfit.common.rows import Flags, Floats, Roles, Rows
from gdfit.model.design import Design
from gdfit.model.distributions import t_quantile
from gdfit.model.effects import Effects
from gdfit.model.families import Families
from gdfit.model.terms import Atom, columns_in, variables_in
from gdfit.model.variables import Variable, name_of, untransformed

CONFIDENCE = 0.95
INTERVALS = ("confidence_low", "confidence_high", "prediction_low", "prediction_high")
LARGE_GAP = 0.001  # of R²: enough to show in its third decimal
TOO_FAR = (
    "the descent stopped more than one standard error from the optimum, "
    "so the exact fit's intervals do not describe it"
)
_TIE_TOLERANCE = 1e-6  # far above rounding, and far below a real difference


class Penalty(NamedTuple):
    """The penalties on the standardised coefficients, as they were used."""

    ridge: float = 0.0
    lasso: float = 0.0


@dataclass(frozen=True)
class Uncertainty:
    """How sure the exact fit is. Its coefficients have the covariance root · rootᵀ."""

    coefficients: Floats
    root: Floats
    variance: float  # of a new row of weight 1 about the true line
    freedom: int


def shortfall(gap: float | None, is_far: bool) -> Advice | None:
    """The warning for a descent that stopped well short of the optimum, if it did.

    `gap` is the R² that it lost, and `is_far` whether it is over a standard error away.
    """
    if gap is not None and gap <= LARGE_GAP and not is_far:
        return None
    lost = f"loses {gap:.3g} of R² against" if gap else "falls short of"
    intervals = ", and so has no intervals" if is_far else ""
    return Advice(f"This fit {lost} the exact solution{intervals}. To reach it", {"method": "auto"})


@dataclass(frozen=True, repr=False)
class Model:
    """A model, as `gdfit.load` returns it."""

    roles: Roles  # of the table that it was fitted to
    design: Design
    coefficients: Floats
    theta: dict[str, float]
    ranges: dict[str, list[float]]  # the least and greatest training value of each number column
    uncertainty: Uncertainty | None = None
    why_no_intervals: str | None = None
    # Sums of the design's columns, by position, that were 0 in every training row.
    ties: list[dict[int, float]] = field(default_factory=list)
    missing: str = "error"  # the policy of the fit, which predictions follow
    penalty: Penalty = Penalty()  # noqa: RUF009
    status: str | None = None  # why the descent stopped, where that is known
    gap: float | None = None
    absorbed: dict[Variable, int] = field(default_factory=dict)  # with each one's count of levels
    effects: Effects = field(default_factory=dict)  # of their levels; they have a file of their own
    why_no_effects: str | None = None

    def predict(self, table: object, **reading: Any) -> dict[str, Floats]:
        """The columns that `gdfit predict` adds, for a path or a frame."""
        from gdfit.predicting.tables import predicted_columns, reading_of

        return predicted_columns(self, table, reading_of(reading))

    def score(self, table: object, **reading: Any) -> dict[str, Any]:
        """The `rows`, `mse`, `rmse`, `mae` and `r2` of a path or a frame that has the target."""
        from gdfit.predicting.scoring import score_table
        from gdfit.predicting.tables import reading_of

        return score_table(self, table, reading_of(reading)).score.to_json()

    def __repr__(self) -> str:
        return f"<gdfit model of {name_of(self.design.target)}, with {len(self.theta)} terms>"

    @property
    def target(self) -> str:
        """What the predictions are of."""
        return name_of(untransformed(self.design.target))

    @property
    def weight(self) -> str | None:
        """The column of weights, if the fit had one."""
        return self.roles.weight

    @cached_property
    def used(self) -> list[int]:
        """The positions of the terms that a prediction needs."""
        names = enumerate(self.design.names)
        return [at for at, name in names if not at or name in self.theta or self.coefficients[at]]

    @cached_property
    def used_design(self) -> Design:
        """The design of those terms alone."""
        return self.design.only(self.used)

    @cached_property
    def _families(self) -> Families:
        return Families.of(self.used_design)

    @cached_property
    def features(self) -> list[str]:
        """The columns that a prediction needs."""
        return columns_in([*self.used_design.terms, tuple(map(Atom, self.absorbed))])

    @property
    def lacks_effects(self) -> bool:
        """Whether it has absorbed categories, but their file was not at hand."""
        return bool(self.absorbed) and not self.effects

    def check_effects(self) -> None:
        """Refuses to go on to a prediction if the level effects are not at hand."""
        if self.lacks_effects:
            raise GdfitError(self.why_no_effects or "the model's level effects are not at hand")

    @cached_property
    def levels(self) -> dict[str, list[str]]:
        """Each category's levels, the reference first. Absorbed ones are not among them."""
        shares = self.design.shares
        variables = variables_in(self.used_design.terms)
        return {name_of(v): list(shares[v]) for v in variables if v in shares}

    @property
    def shortfall(self) -> Advice | None:
        """Advice, if the descent is known to have stopped well short of the optimum."""
        if self.status is None and self.why_no_intervals != TOO_FAR:
            return None
        return shortfall(self.gap, self.why_no_intervals == TOO_FAR)

    def fitted(self, rows: Rows) -> Floats:
        """Each row's prediction, on the scale on which the target was fitted."""
        self.check_effects()
        fitted = self._families.fitted(self.coefficients[self.used], rows)
        for variable, effects in self.effects.items():
            fitted += effects.of(variable, rows)
        return fitted

    def intervals(self, rows: Rows) -> dict[str, Floats]:
        """The bounds around the exact fit, on the fitted scale: for the mean, and for one new row.

        A weighted model knows the second only for rows that come with a weight above 0.
        """
        if self.uncertainty is None:
            return {}
        exact, root = self.uncertainty.coefficients[self.used], self.uncertainty.root[self.used]
        centre, of_mean = np.empty((2, len(rows)))
        start = 0
        for block in rows.blocks(len(exact)):
            z, at = self.used_design.matrix(block), slice(start, start + len(block))
            centre[at], errors = z @ exact, z @ root
            of_mean[at] = np.einsum("ij,ij->i", errors, errors)
            start = at.stop
        variances = [of_mean]
        if self.weight is None or self.weight in rows.names:
            weights = rows.weights(self.weight)
            of_row = self.uncertainty.variance / np.where(weights > 0, weights, np.nan)
            variances.append(of_mean + of_row)
        reach = t_quantile(CONFIDENCE, self.uncertainty.freedom)
        bounds = [centre + sign * reach * np.sqrt(v) for v in variances for sign in (-1, 1)]
        return dict(zip(INTERVALS, bounds, strict=False))

    def outside(self, rows: Rows) -> Flags:
        """Whether a row has a number beyond all the training rows, or breaks one of their ties."""
        beyond = np.zeros(len(rows), bool)
        for column, values in zip(rows.names, rows.numbers, strict=True):
            if column in self.ranges and column != self.roles.target:
                beyond |= (values < self.ranges[column][0]) | (values > self.ranges[column][1])
        at_hand = {*rows.names, *rows.categories}
        for tie in self.ties:
            terms = sorted({0, *tie})
            design = self.design.only(terms)
            if at_hand.issuperset(columns_in(design.terms)):
                multiples = np.array([tie.get(at, 0) for at in terms])
                allowed = _TIE_TOLERANCE * np.abs(multiples).sum()
                beyond |= np.abs(Families.of(design).fitted(multiples, rows)) > allowed
        return beyond
