"""The one loop, which runs any rule until there is a reason to stop."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np

from gdfit.common.rows import Floats
from gdfit.solving.history import History
from gdfit.solving.objective import Objective
from gdfit.solving.stopping import Status, Stopping

# Steps are judged many at a time, which takes NumPy's overhead out of each one. Runs grow with
# the descent, so that at most a third of the steps are taken in vain.
_SHORTEST_RUN, _LONGEST_RUN = 16, 1024


@dataclass(frozen=True)
class Path:
    """Where a descent went, in the units of its objective."""

    status: Status
    end: Floats
    history: History


def descend(
    objective: Objective, steps: Iterator[Floats], maxloop: int, stopping: Stopping | None = None
) -> Path:
    """Takes up to maxloop steps. Without `stopping`, the rule must end by itself."""
    steps = islice(steps, maxloop)
    history = History.empty(objective.size)
    done = 0  # points judged so far, the start among them
    with np.errstate(all="ignore"):  # a diverging descent may overflow before it is judged
        run = [np.zeros(objective.size), *islice(steps, _SHORTEST_RUN)]
        while run:
            points = np.array(run, float)
            costs = objective.cost(points)
            if stop := stopping and stopping.first(done, points, costs):
                at, status = stop
                count = at + 1 if np.isfinite(costs[at]) else at
                if count:
                    history = history.extended(costs[:count], points[:count])
                return Path(status, run[at], history)
            history, end, done = history.extended(costs, points), run[-1], done + len(run)
            run = list(islice(steps, min(max(done // 2, _SHORTEST_RUN), _LONGEST_RUN)))
    if stopping is None:
        return Path("exact" if done > maxloop else "converged", end, history)
    return Path("diverges" if stopping.unstable else "maxloop", end, history)
