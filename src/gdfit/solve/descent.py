"""The one descent loop: runs a rule, decides when to stop, and keeps a thinned history."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Literal

import numpy as np

from gdfit.common.errors import GdfitError
from gdfit.common.params import Descent
from gdfit.common.rows import Floats, Indices
from gdfit.solve import rules
from gdfit.solve.exact import Solution
from gdfit.solve.surface import Surface

Status = Literal["converged", "epsilon", "maxloop", "exact"]

TOLERANCE = 1e-9
HISTORY_ROWS = 3000
HISTORY_CELLS = 100_000


class DivergenceError(GdfitError):
    """An alpha past the stability limit."""


@dataclass(frozen=True)
class History:
    iterations: Indices
    costs: Floats
    thetas: Floats


@dataclass(frozen=True)
class Run:
    status: Status
    end: Solution
    history: History
    settings: Descent
    surface: Surface

    @property
    def iterations(self) -> int:
        return int(self.history.iterations[-1])

    @property
    def gap(self) -> float | None:
        return self.surface.problem.gap(self.end.coefficients)

    @property
    def alpha_limit(self) -> float:
        return rules.alpha_limit(self.surface, self.settings.method)


def _steps(surface: Surface, settings: Descent) -> Iterator[Floats]:
    if settings.method == "auto":
        return rules.conjugate_gradients(surface)
    alpha = 1 / surface.curvatures[1] if settings.alpha == "auto" else settings.alpha
    limit = rules.alpha_limit(surface, settings.method)
    if alpha >= limit:
        raise DivergenceError(
            f"alpha {alpha:g} is past the stability limit {limit:.4g}, where the cost grows "
            "without bound. Use a smaller alpha, or let gdfit choose the steps",
            method="auto",
        )
    return (rules.momentum if settings.method == "momentum" else rules.batch)(surface, alpha)


def _kept(numbers: Indices, width: int, reached: int) -> Indices:
    """Every step while they fit in the history; then the early ones, and every 2nd, 4th, ..."""
    room = max(100, min(HISTORY_ROWS, HISTORY_CELLS // width))
    stride = 1 << (reached // room).bit_length()
    return np.flatnonzero((numbers % stride == 0) | (numbers < room // 10))


def descend(surface: Surface, settings: Descent) -> Run:
    problem, exact, width = surface.problem, surface.exact, len(surface.exact.theta)
    # Cost alone would stop on a useless fit where the target is in small units.
    good_enough = settings.epsilon * min(1, problem.variance / 2) * (settings.method != "auto")
    steps = islice(_steps(surface, settings), settings.maxloop)
    status: Status | None = None
    points = path = np.zeros((1, width))
    numbers = np.zeros(1, np.int64)
    done = 0
    while True:
        # Steps are judged in runs, which takes NumPy's overhead out of each one.
        optimal = surface.at_optimum(points, TOLERANCE)
        stops = optimal | (surface.costs(points) < good_enough) if good_enough else optimal
        if stops.any():
            last = int(stops.argmax())
            status, points = "converged" if optimal[last] else "epsilon", points[: last + 1]
        numbers = np.concatenate([numbers[:-1], np.arange(done, done + len(points))])
        path = np.vstack([path[:-1], points])
        done = int(numbers[-1])
        kept = np.append(_kept(numbers[:-1], width, done), -1)
        numbers, path = numbers[kept], path[kept]
        more = [] if status else list(islice(steps, min(max(done // 2, 8), 1024)))
        if not more:
            break
        points = np.array([path[-1], *more])

    history = History(numbers, surface.costs(path), problem.denoised(surface.thetas(path)))
    if settings.method == "auto":
        history.costs[-1], history.thetas[-1] = exact.cost, exact.theta
        return Run(status or "exact", exact, history, settings, surface)
    end = Solution(surface.coefficients(path[-1]), history.thetas[-1], float(history.costs[-1]))
    return Run(status or "maxloop", end, history, settings, surface)
