"""The one loop, which runs any rule until there is a reason to stop."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from gdfit.common.rows import Floats
from gdfit.solving.history import History
from gdfit.solving.objective import Objective
from gdfit.solving.stopping import Status, Stopping

# Steps are judged a stretch at a time, which takes NumPy's overhead out of each one. Stretches
# grow with the descent, so that at most a third of the steps are taken in vain.
_SHORTEST_STRETCH, _LONGEST_STRETCH = 16, 1024


class Walk(NamedTuple):
    """Where a descent went, in the units of its objective, and why it stopped."""

    status: Status
    end: Floats
    history: History


def descend(
    objective: Objective, steps: Iterator[Floats], maxloop: int, stopping: Stopping | None = None
) -> Walk:
    """Takes up to maxloop steps. Without `stopping`, the rule is one that ends by itself."""
    steps = islice(steps, maxloop)
    history = History.empty(objective.size)
    done = 0  # points judged so far, the start among them
    with np.errstate(all="ignore"):  # a diverging descent may overflow before it is judged
        stretch = [np.zeros(objective.size), *islice(steps, _SHORTEST_STRETCH)]
        while stretch:
            points = np.array(stretch, float)
            costs = objective.cost(points)
            if stopping and (stop := stopping.first(done, points, costs)):
                at, status = stop
                count = at + 1 if np.isfinite(costs[at]) else at  # an overflow is not recorded
                return Walk(status, stretch[at], history.extended(costs[:count], points[:count]))
            history, end = history.extended(costs, points), stretch[-1]
            done += len(stretch)
            length = min(max(done // 2, _SHORTEST_STRETCH), _LONGEST_STRETCH)
            stretch = list(islice(steps, length))
    if stopping is None:
        return Walk("exact" if done > maxloop else "converged", end, history)
    return Walk("diverges" if stopping.is_unstable else "maxloop", end, history)
