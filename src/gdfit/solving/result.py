"""What a fit gives: its descent, and the exact solution that it is measured against."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gdfit.common.errors import GdfitError
from gdfit.common.params import Descent
from gdfit.common.rows import Floats
from gdfit.model.factor import norms
from gdfit.model.folds import Folds
from gdfit.model.model import Penalty
from gdfit.model.problem import Problem
from gdfit.solving.history import History
from gdfit.solving.loop import Walk
from gdfit.solving.objective import Objective
from gdfit.solving.search import Search
from gdfit.solving.stopping import Status, alpha_limit
from gdfit.solving.units import StandardUnits, Units

_GAP_DECIMALS = 12  # past these, the difference of two costs is rounding
_SHOWN_COSTS = 4


@dataclass(frozen=True)
class Run:
    """One descent, in the data's own units. Values that are only rounding are given as 0."""

    units: Units
    objective: Objective
    walk: Walk
    alpha_limit: float | None = None  # of a rule that has an alpha

    @property
    def status(self) -> Status:
        """Why it stopped."""
        return self.walk.status

    @property
    def iterations(self) -> int:
        """The number of updates."""
        return int(self.walk.history.iterations[-1])

    @cached_property
    def coefficients(self) -> Floats:
        """Where it ended, as coefficients of all the design's terms."""
        return np.asarray(self.units.coefficients(self.walk.end.astype(float)[None])[0])

    @cached_property
    def theta(self) -> Floats:
        """Where it ended, as theta of the problem's kept terms."""
        return denoised_theta(self.units.problem, self.units.theta(self.walk.end), self._rounding)

    @cached_property
    def costs(self) -> Floats:
        """The cost at each of the history's iterations."""
        costs = self.walk.history.costs
        return np.where(2 * costs > self._rounding**2, costs, 0.0)

    @property
    def cost(self) -> float:
        """Where it ended."""
        return float(self.costs[-1])

    @cached_property
    def history(self) -> History:
        """The costs and thetas along the way."""
        steps = self.walk.history
        thetas = self.units.thetas(steps.thetas[:-1])
        thetas = denoised_theta(self.units.problem, thetas, self._rounding)
        return History(steps.iterations, self.costs, np.vstack([thetas, self.theta]))

    @cached_property
    def _rounding(self) -> float:
        return self.units.problem.rounding(self.coefficients)


def denoised_theta(problem: Problem, theta: Floats, rounding: float) -> Floats:
    """With 0 for each term whose part in a prediction is no more than this rounding."""
    return np.where(np.abs(theta) * norms(problem.raw) > rounding, theta, 0.0)


@dataclass(frozen=True)
class Fit:
    """The result of `fit`."""

    folds: Folds
    problem: Problem
    settings: Descent
    penalty: Penalty  # as used
    run: Run  # the descent that was asked for
    exact: Run  # one that ends on the optimum; under `method: auto`, the same
    search: Search | None  # that chose the penalty, if it was `auto`

    @property
    def theta(self) -> dict[str, float]:
        """The descent's result, by term."""
        return dict(zip(self.problem.names, self.run.theta.tolist(), strict=True))

    @property
    def gap(self) -> float | None:
        """The R² lost against the exact solution; None for a constant target not yet fitted."""
        excess = 2 * max(self.run.cost - self.exact.cost, 0.0)
        if variance := self.problem.denoised(self.problem.variance, self.exact.coefficients):
            return round(excess / variance, _GAP_DECIMALS)
        return None if excess and self.run.status != "converged" else 0.0

    @cached_property
    def alpha_limit(self) -> float:
        """The least alpha that diverges. `auto` has no alpha, so it gives that of `scale: true`."""
        if self.run.alpha_limit is not None:
            return self.run.alpha_limit
        if isinstance(self.run.units, StandardUnits):
            return alpha_limit(self.run.objective, "batch")
        return alpha_limit(StandardUnits(self.problem).objective(self.penalty), "batch")

    @property
    def left_out(self) -> dict[str, str]:
        """The features and terms that were read but add nothing, each with the reason."""
        design, constant = self.problem.design, {}
        for column in self.folds.roles.features:
            levels = list(design.shares.get(("C", column), ()))
            # A category's only level is its reference, so the problem never saw a term for it.
            if len(levels) == 1 and f"{column}={levels[0]}" not in design.names:
                constant[column] = "constant"
        return constant | self.problem.left_out


class DivergenceError(GdfitError):
    """The cost grew without bound. `history` holds the steps up to where that was plain."""

    history: History
    alpha_limit: float


def refuse_divergence(run: Run, settings: Descent) -> None:
    """If the run diverged, raises a `DivergenceError` that shows its first costs."""
    if run.status != "diverges" or run.alpha_limit is None:
        return
    costs = run.walk.history.costs
    shown = ", ".join(f"{cost:.4g}" for cost in costs[:_SHOWN_COSTS])
    if len(costs) > _SHOWN_COSTS:
        shown += f", … {costs[-1]:.3g} after {run.iterations:,} steps"
    if settings.alpha != "auto" and settings.alpha >= run.alpha_limit:
        cause = f"alpha {settings.alpha:g} is past the stability limit {run.alpha_limit:.4g}"
    else:
        cause = f"alpha {settings.alpha} is too large for batches of {settings.batch_size}"
    error = DivergenceError(
        f"{cause}, so the cost grows without bound: {shown}. "
        "Use a smaller alpha, or let gdfit choose the steps",
        method="auto",
    )
    error.history, error.alpha_limit = run.walk.history, run.alpha_limit
    raise error
