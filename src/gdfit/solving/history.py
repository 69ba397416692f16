"""The history of a descent, thinned so that it stays small however long the descent is."""

from typing import NamedTuple

import numpy as np

from gdfit.common.rows import Floats, Indices

HISTORY_ROWS = 3000  # twice the classic run, which is so kept whole
HISTORY_CELLS = 100_000  # about a megabyte of CSV, which lives in git
_LEAST_ROWS = 100  # enough for a curve


class History(NamedTuple):
    """The cost and theta at some of the iterations, always with the first and the last."""

    iterations: Indices
    costs: Floats
    thetas: Floats

    @staticmethod
    def empty(terms: int) -> "History":
        """Before the first point of a descent on this many terms."""
        return History(np.empty(0, np.int64), np.empty(0), np.empty((0, terms)))

    def extended(self, costs: Floats, thetas: Floats) -> "History":
        """With the costs and thetas of the next iterations."""
        start = self.iterations[-1] + 1 if len(self.iterations) else 0
        return History(
            np.concatenate([self.iterations, np.arange(start, start + len(costs))]),
            np.concatenate([self.costs, costs]),
            np.concatenate([self.thetas, thetas]),
        )._thinned()

    def _thinned(self) -> "History":
        """All iterations while they fit. Then the early ones and every 2nd, later every 4th, ..."""
        room = max(_LEAST_ROWS, min(HISTORY_ROWS, HISTORY_CELLS // self.thetas.shape[1]))
        last = int(self.iterations[-1])
        if last < room:
            return self
        stride = 2 ** (last // room).bit_length()
        kept = (self.iterations % stride == 0) | (self.iterations < room // 10)
        kept[-1] = True
        return History(self.iterations[kept], self.costs[kept], self.thetas[kept])
