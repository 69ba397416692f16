"""The optimum under a penalty, or under each of a path of them, for objectives in standard units.

In those units the intercept is the target's mean, whatever the penalty. So it is set aside, and
`slopes` is the unpenalised objective of the other terms. A ridge then has a closed form. A lasso
has two methods: splitting.py comes near many optima at once, and active_set.py solves for one.
"""

from typing import NamedTuple

import numpy as np

from gdfit.common.rows import Floats
from gdfit.model.model import Penalty
from gdfit.solving.active_set import lasso_optimum
from gdfit.solving.objective import Objective
from gdfit.solving.splitting import Splitting


class _Effort(NamedTuple):
    """How near a path comes. It only ranks its penalties, which lie 7% apart, so it may miss."""

    miss: float  # each point is the optimum for a lasso that differs by at most this share
    most_steps: int  # of splitting; past these, the active set gets there sooner


_MANY_TERMS = 150
_ON_FEW_TERMS = _Effort(miss=1e-4, most_steps=40)
_ON_MANY_TERMS = _Effort(miss=1e-2, most_steps=400)  # strongly correlated terms take 150 steps
_LEAST_FLOAT32_LASSO = 1e-4  # of the target's deviation: its hundredth is still above rounding
# Splitting takes a path a stretch at a time, so that each starts where the one before ended.
_CELLS_A_STRETCH, _LEAST_STRETCH = 25_000, 10


def optimum(objective: Objective, theta: Floats) -> Floats:
    """The exact optimum of a penalised objective, starting from any theta."""
    slopes, penalty = _slopes_of(objective), Penalty(objective.ridge, objective.lasso)
    first = objective.size - slopes.size  # the position of the first slope
    if not slopes.xty.any():  # as for a constant target
        found = np.zeros(slopes.size)
    elif not penalty.lasso:
        found = _ridge_optima(slopes, [penalty])[0]
    elif slopes.is_wide:  # few terms can be active, so solving for them is cheap from any start
        found = lasso_optimum(slopes, penalty, theta[first:])
    else:
        found = lasso_optimum(slopes, penalty, _near_optima(slopes, [penalty], theta[first:])[0])
    return np.append(objective.xty[:first], found)


def optima_along(unpenalised: Objective, penalties: list[Penalty]) -> Floats:
    """A row of theta for each of the penalties, which come strongest first."""
    slopes = _slopes_of(unpenalised)
    first = unpenalised.size - slopes.size
    thetas = np.zeros((len(penalties), unpenalised.size))
    thetas[:, :first] = unpenalised.xty[:first]
    if slopes.xty.any():
        optima = _lasso_optima if penalties[0].lasso else _ridge_optima
        thetas[:, first:] = optima(slopes, penalties)
    return thetas


def _slopes_of(objective: Objective) -> Objective:
    """Without the penalty, and without the intercept, whose term and whose row come first."""
    first = 0 if objective.scales.all() else 1
    return Objective(objective.x[first:, first:], objective.y[first:], objective.scales[first:])


def _ridge_optima(slopes: Objective, penalties: list[Penalty]) -> Floats:
    """(XᵀX + ridge · I)⁻¹Xᵀy, from the eigenvectors of XᵀX, or of XXᵀ if that is smaller."""
    x, y = slopes.x, slopes.y
    if slopes.is_wide:
        values, vectors = np.linalg.eigh(x @ x.T)
        along, directions = y @ vectors, vectors.T @ x
    else:
        values, vectors = np.linalg.eigh(slopes.hessian)
        along, directions = slopes.xty @ vectors, vectors.T
    ridges = np.array([penalty.ridge for penalty in penalties])
    return np.asarray(along / (np.maximum(values, 0) + ridges[:, None]) @ directions)


def _lasso_optima(slopes: Objective, penalties: list[Penalty]) -> Floats:
    """While only a few of many terms are active, it solves for each. Splitting takes the rest."""
    theta = np.zeros(slopes.size)
    thetas: list[Floats] = []
    few_active = min(_MANY_TERMS, slopes.size // 4)
    for at, penalty in enumerate(penalties):
        if slopes.size < _MANY_TERMS or np.count_nonzero(theta) > few_active:
            return np.vstack([*thetas, _near_optima(slopes, penalties[at:], theta)])
        theta = lasso_optimum(slopes, penalty, theta, _ON_FEW_TERMS.miss)
        thetas.append(theta)
    return np.array(thetas)


def _near_optima(slopes: Objective, penalties: list[Penalty], start: Floats) -> Floats:
    """By splitting. Points that it misses, as it does on very alike terms, are solved for."""
    effort = _ON_FEW_TERMS if slopes.size < _MANY_TERMS else _ON_MANY_TERMS
    float32_suffices = penalties[-1].lasso > _LEAST_FLOAT32_LASSO * np.linalg.norm(slopes.y)
    dtype = np.float32 if effort is _ON_MANY_TERMS and float32_suffices else np.float64
    splitting = Splitting(slopes, dtype)
    thetas = np.zeros((len(penalties), slopes.size))
    length = max(_CELLS_A_STRETCH // slopes.size, _LEAST_STRETCH)
    for first in range(0, len(penalties), length):
        stretch = slice(first, first + length)
        thetas[stretch], misses = splitting.near_optima(penalties[stretch], start, *effort)
        for at in (first + np.flatnonzero(misses > effort.miss)).tolist():
            before = thetas[max(at - 1, 0)]
            thetas[at] = lasso_optimum(slopes, penalties[at], before, effort.miss)
        start = thetas[stretch][-1]
    return thetas
