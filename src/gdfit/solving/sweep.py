"""Many descents on one table: each method with each learning rate."""

from typing import NamedTuple

from gdfit.common.params import Descent, Sweep
from gdfit.common.rows import Floats, Indices
from gdfit.model.folds import Folds
from gdfit.solving.descent import exact_fit, fit
from gdfit.solving.result import DivergenceError

_BEST_FIRST = ("converged", "exact", "epsilon", "maxloop")


class Attempt(NamedTuple):
    """One descent. One that diverges has a curve too, but no iterations, cost or gap."""

    method: str
    alpha: float | None  # None where the method, or `alpha: auto`, chose the steps
    status: str
    alpha_limit: float
    curve: tuple[Indices, Floats]  # iterations, and their costs
    iterations: int | None = None
    cost: float | None = None
    gap: float | None = None


class SweepResult(NamedTuple):
    """All the attempts, by method and then by alpha."""

    least_cost: float
    attempts: list[Attempt]

    @property
    def best(self) -> Attempt | None:
        """The soonest to converge; else the soonest to reach epsilon; else the lowest cost."""
        stable = [attempt for attempt in self.attempts if attempt.status != "diverges"]
        return min(
            stable, key=lambda a: (_BEST_FIRST.index(a.status), a.iterations, a.cost), default=None
        )


def sweep(folds: Folds, settings: Descent, wanted: Sweep) -> SweepResult:
    """Tries each wanted method with each wanted alpha.

    If no method is named it takes the run's own, or `batch` in place of `auto`, which has no alpha.
    """
    own = "batch" if settings.method == "auto" else settings.method
    optimum = exact_fit(folds, settings)
    settings = settings.replaced(**optimum.penalty._asdict())  # `auto` is chosen once for all
    attempts = []
    for method in dict.fromkeys(wanted.method or [own]):
        alphas: list[float | None] = [*sorted(set(wanted.alpha))]
        if method == "auto" or (wanted.method and not alphas):
            alphas = [None]
        attempts += [_attempt(folds, settings, method, alpha) for alpha in alphas]
    return SweepResult(optimum.exact.cost, attempts)


def _attempt(folds: Folds, settings: Descent, method: str, alpha: float | None) -> Attempt:
    try:
        found = fit(folds, settings.replaced(method=method, alpha=alpha or "auto"))
    except DivergenceError as error:
        curve = (error.history.iterations, error.history.costs)
        return Attempt(method, alpha, "diverges", error.alpha_limit, curve)
    run = found.run
    curve = (run.history.iterations, run.history.costs)
    return Attempt(
        method, alpha, run.status, found.alpha_limit, curve, run.iterations, run.cost, found.gap
    )
