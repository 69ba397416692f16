"""What a fit gives: its run, the exact solution that it is measured against, and its model."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gdfit.common.errors import GdfitError
from gdfit.common.params import Descent
from gdfit.common.rows import Floats
from gdfit.model.factor import norms
from gdfit.model.folds import Folds, Groups
from gdfit.model.model import Penalty
from gdfit.model.problem import Problem
from gdfit.solving.history import History
from gdfit.solving.loop import Path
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
    path: Path
    alpha_limit: float | None = None  # of a rule that has an alpha

    @property
    def status(self) -> Status:
        return self.path.status

    @property
    def iterations(self) -> int:
        return int(self.path.history.iterations[-1])

    @cached_property
    def coefficients(self) -> Floats:
        """Of all the design's terms."""
        return np.asarray(self.units.coefficients(self.path.end.astype(float)[None])[0])

    @cached_property
    def theta(self) -> Floats:
        """Of the problem's kept terms."""
        return self._denoised(self.units.theta(self.path.end))

    @cached_property
    def costs(self) -> Floats:
        """At the history's iterations."""
        costs, rounding = self.path.history.costs, self.units.problem.rounding(self.coefficients)
        return np.where(2 * costs > rounding**2, costs, 0.0)

    @property
    def cost(self) -> float:
        return float(self.costs[-1])

    @cached_property
    def history(self) -> History:
        steps = self.path.history
        thetas = np.vstack([self._denoised(self.units.thetas(steps.thetas[:-1])), self.theta])
        return History(steps.iterations, self.costs, thetas)

    def _denoised(self, theta: Floats) -> Floats:
        return denoised_theta(self.units.problem, self.coefficients, theta)


def denoised_theta(problem: Problem, coefficients: Floats, theta: Floats) -> Floats:
    """With 0 for each term whose part in a prediction is only the rounding of this fit."""
    return np.where(np.abs(theta) * norms(problem.raw) > problem.rounding(coefficients), theta, 0.0)


@dataclass(frozen=True)
class Fit:
    """The result of `fit`."""

    folds: Folds
    problem: Problem
    settings: Descent
    penalty: Penalty
    run: Run
    exact: Run
    search: Search | None  # that chose the penalty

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
        """For `auto`, which has no alpha, that of `batch` with `scale`."""
        if self.run.alpha_limit is not None:
            return self.run.alpha_limit
        if isinstance(self.run.units, StandardUnits):
            return alpha_limit(self.run.objective, "batch")
        return alpha_limit(StandardUnits(self.problem).objective(self.penalty), "batch")

    def settings_for(self, groups: Groups) -> Descent:
        """For a fit to other groups: the same, but a chosen penalty is chosen among them alone."""
        penalty = self.search.best(groups) if self.search else self.penalty
        return self.settings.replaced(**penalty._asdict())

    @property
    def left_out(self) -> dict[str, str]:
        """The features and terms that were read, but that add nothing."""
        shares = self.problem.design.shares
        names = set(self.problem.design.names)
        single = {
            column: "constant"
            for column in self.folds.roles.features
            if len(levels := list(shares.get(("C", column), ()))) == 1
            and f"{column}={levels[0]}" not in names
        }
        return single | self.problem.left_out


class DivergenceError(GdfitError):
    """The cost grew without bound. `history` holds the steps up to where that was plain."""

    history: History
    alpha_limit: float


def refuse_divergence(run: Run, settings: Descent) -> None:
    """Raises a `DivergenceError` that shows the first costs."""
    if run.status != "diverges" or run.alpha_limit is None:
        return
    costs = run.path.history.costs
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
    error.history, error.alpha_limit = run.path.history, run.alpha_limit
    raise error
