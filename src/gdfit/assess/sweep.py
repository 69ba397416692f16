"""Many learning rates on one cost surface."""

from collections.abc import Sequence
from dataclasses import dataclass

from gdfit.common.params import Descent
from gdfit.common.rows import Floats, Indices
from gdfit.solve.descent import DivergenceError, descend
from gdfit.solve.fit import Solved
from gdfit.solve.rules import alpha_limit
from gdfit.solve.surface import Surface


@dataclass(frozen=True)
class Attempt:
    alpha: float
    status: str
    cost: float | None = None
    gap: float | None = None
    curve: tuple[Indices, Floats] | None = None

    @property
    def iterations(self) -> int | None:
        return int(self.curve[0][-1]) if self.curve else None


@dataclass(frozen=True)
class SweepResult:
    method: str
    alpha_limit: float
    least_cost: float
    attempts: list[Attempt]

    @property
    def best(self) -> Attempt | None:
        """The soonest to converge; else the soonest to reach epsilon; else the lowest cost."""
        order = ["converged", "epsilon", "maxloop"]
        stable = [attempt for attempt in self.attempts if attempt.curve]
        return min(
            stable, key=lambda a: (order.index(a.status), a.iterations, a.cost), default=None
        )


def sweep(solved: Solved, settings: Descent, alphas: Sequence[float]) -> SweepResult:
    method = "batch" if settings.method == "auto" else settings.method  # auto has no alpha
    settings = settings.model_copy(update={"method": method})
    surface = Surface(solved.problem, solved.exact, settings)
    attempts = []
    for alpha in sorted(set(alphas)):
        try:
            run = descend(surface, settings.model_copy(update={"alpha": alpha}))
        except DivergenceError:
            attempts.append(Attempt(alpha, "diverges"))
        else:
            curve = (run.history.iterations, run.history.costs)
            attempts.append(Attempt(alpha, run.status, run.end.cost, run.gap, curve))
    return SweepResult(method, alpha_limit(surface, method), solved.exact.cost, attempts)
