"""A rough solver for levels that are linked in long, thin chains.

Conjugate gradients pass word along a chain by one link a step, which can take more steps than
anyone would wait for. But a level with few links is cheap to eliminate exactly, and eliminating
every other level halves a chain. Rounds of that leave only a well-linked core, if anything.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse

from gdfit.common.rows import Flags, Floats

Solver = Callable[[Floats], Floats]

_MOST_ROUNDS = 60  # each takes about a third off a chain
_RAISE = 1e-12  # of the diagonal, since effects are determined only up to a constant
# Eliminating a level links all its neighbours. Levels with many links go only until the matrix has
# grown by this factor; after that, only those with so few that it cannot grow.
_GROWTH, _MANY_LINKS, _FEW_LINKS = 1.5, 64, 3
_WORK = 20  # products in one round, for each entry of the matrix


def chain_solver(matrix: Any) -> Solver:
    """For a sparse, symmetric, semidefinite matrix: exact on chains, and rough on the core."""
    diagonal = matrix.diagonal()
    raised = matrix + sparse.diags_array(np.where(diagonal > 0, _RAISE * diagonal, 1))
    return _solver(raised.tocsr(), int(_GROWTH * raised.nnz), _MOST_ROUNDS)


def _solver(matrix: Any, most_entries: int, rounds: int) -> Solver:
    """Eliminates some levels, and solves for the others in the same way."""
    per_diagonal = 1 / matrix.diagonal()[:, None]
    is_chosen = _unlinked(matrix, _MANY_LINKS if matrix.nnz < most_entries else _FEW_LINKS)
    if not rounds or is_chosen.all() or not is_chosen.any():
        return lambda sums: sums * per_diagonal
    chosen, others = np.flatnonzero(is_chosen), np.flatnonzero(~is_chosen)
    rows, per_chosen = matrix[others], per_diagonal[chosen]
    links = rows[:, chosen]
    shares = links @ sparse.diags_array(per_chosen[:, 0])
    of_others = _solver((rows[:, others] - shares @ links.T).tocsr(), most_entries, rounds - 1)

    def solved(sums: Floats) -> Floats:
        effects, own = np.empty_like(sums), sums.take(chosen, axis=0)
        effects[others] = found = of_others(sums.take(others, axis=0) - shares @ own)
        effects[chosen] = own * per_chosen - shares.T @ found
        return effects

    return solved


def _unlinked(matrix: Any, most_links: int) -> Flags:
    """Some levels that are not linked to each other, those with the fewest links first."""
    links = np.diff(matrix.indptr) - 1
    ranks = links + np.random.default_rng(0).random(len(links))
    is_first = ranks <= np.minimum.reduceat(ranks[matrix.indices], matrix.indptr[:-1])
    # The work for each count of links and all smaller ones.
    work = np.cumsum(np.bincount(links[is_first], links[is_first] ** 2.0))
    affordable = np.searchsorted(work, _WORK * matrix.nnz) - 1
    return np.asarray(is_first & (links <= min(most_links, affordable)))
