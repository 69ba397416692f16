"""An approximate solver for levels that are linked in long, thin chains.

Conjugate gradients pass word along a chain by one link a step, which can take more steps than
anyone would wait for. But such levels can be ordered so that linked ones lie close together. Their
matrix is then a narrow band about its diagonal, and a band is solved directly in linear time.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import linalg, sparse
from scipy.sparse.csgraph import reverse_cuthill_mckee

from gdfit.common.rows import Floats

_MOST_CELLS = 2**24  # of the band: 130 MB
_WIDEST = 200  # diagonals; factoring costs their square for each level
# The diagonal is raised by this share, since effects are determined only up to a constant.
_RAISE = 1e-12


def band_solver(matrix: Any) -> Callable[[Floats], Floats]:
    """Solves with a sparse, symmetric, semidefinite matrix, as far as it fits into a band.

    Entries outside the band are added to the diagonal instead, which keeps it definite.
    """
    order = reverse_cuthill_mckee(matrix, symmetric_mode=True)
    lower = sparse.tril(matrix[order][:, order], format="coo")
    distances = lower.row - lower.col
    diagonals = min(distances.max() + 1, _WIDEST, max(_MOST_CELLS // len(order), 2))
    band, near = np.zeros((diagonals, len(order))), distances < diagonals
    band[distances[near], lower.col[near]] = lower.data[near]
    for ends in (lower.row, lower.col):
        band[0] += np.bincount(ends[~near], lower.data[~near], len(order))
    band[0] = np.where(band[0] > 0, band[0] * (1 + _RAISE), 1)
    factor = linalg.cholesky_banded(band, lower=True)

    def solved(sums: Floats) -> Floats:
        solution = np.empty_like(sums)
        solution[order] = linalg.cho_solve_banded((factor, True), sums[order], check_finite=False)
        return solution

    return solved
