"""The history of a descent, thinned so that it stays small however long the descent is."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from gdfit.common.rows import Floats, Indices

HISTORY_ROWS = 3000  # twice the classic run, which is so kept whole
HISTORY_CELLS = 100_000  # about a megabyte of CSV, which lives in git
_LEAST_ROWS = 100  # enough for a curve


@dataclass(frozen=True)
class History:
    """The cost and theta at some of the iterations, always with the first and the last."""

    iterations: Indices
    costs: Floats
    thetas: Floats

    @classmethod
    def empty(cls, terms: int) -> Self:
        return cls(np.empty(0, np.int64), np.empty(0), np.empty((0, terms)))

    def extended(self, costs: Floats, thetas: Floats) -> Self:
        """With the next steps: all while they fit, then the early ones and every 2nd, 4th, ..."""
        start = self.iterations[-1] + 1 if len(self.iterations) else 0
        iterations = np.concatenate([self.iterations, start + np.arange(len(costs))])
        room = max(_LEAST_ROWS, min(HISTORY_ROWS, HISTORY_CELLS // thetas.shape[1]))
        stride = 2 ** (int(iterations[-1]) // room).bit_length()
        kept = (iterations % stride == 0) | (iterations < room // 10)
        kept[-1] = True
        all_costs, all_thetas = np.append(self.costs, costs), np.vstack([self.thetas, thetas])
        return type(self)(iterations[kept], all_costs[kept], all_thetas[kept])
