"""The optimum under a penalty, for objectives in standard units.

There the penalty treats all slopes alike, and the intercept has nothing to do with them.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from gdfit.common.errors import GdfitError
from gdfit.common.rows import Floats, Indices
from gdfit.model.design import EPSILON
from gdfit.solving.objective import Objective
from gdfit.solving.splitting import Splitting

_OPTIMAL = 1e-12  # of the first gradient: no slope is steeper where the conditions are met
# Added to the diagonal of H, so that duplicated terms have a Newton step too. The next step takes
# back what this one lacks for it. It fades to near H's rounding, for terms that are all but alike.
_FIRST_DAMPING, _LEAST_DAMPING, _FADING = 1e-9, 1e-14, 0.8
_LEAST_ENTERING = 10
_MOST_ROUNDS = 500  # and 20 for each term; most fits take under 10

# A path only ranks its penalties, which lie 7% apart. So its points may miss by a little: each is
# the optimum for a lasso that differs, term by term, by at most this share.
_FINE_MISS, _COARSE_MISS = 1e-4, 1e-2
_MANY_TERMS = 150  # from here on time matters, so a path is coarse, and computed in float32
_LEAST_FLOAT32_LASSO = 1e-4  # of the target's deviation: its hundredth is still above rounding
# Of thetas that descend together. The next stretch starts where they end.
_CELLS_A_STRETCH, _LEAST_STRETCH = 25_000, 10
_HUGE = 1e20


def optimum(objective: Objective, theta: Floats) -> Floats:
    """The exact one, from any point."""
    slopes = _slopes_of(objective)
    ridges, lassos = np.array([objective.ridge]), np.array([objective.lasso])
    first = objective.size - slopes.size
    if not slopes.pull.any():  # as for a constant target
        found = np.zeros(slopes.size)
    elif not objective.lasso:
        found = _ridge_optima(slopes, ridges)[0]
    elif slopes.is_wide:  # where few terms can be active
        found = _lasso_optimum(slopes, theta[first:])
    else:
        found = _lasso_optimum(slopes, _near_optima(slopes, ridges, lassos, theta[first:])[0])
    return np.append(objective.pull[:first], found)


def optima_along(unpenalised: Objective, ridges: Floats, lassos: Floats) -> Floats:
    """A row for each pair of penalties, which come strongest first."""
    slopes = _slopes_of(unpenalised)
    thetas = np.tile(unpenalised.pull, (len(ridges), 1))  # right for the intercept
    if slopes.pull.any():
        if lassos.any():
            thetas[:, -slopes.size :] = _lasso_optima(slopes, ridges, lassos)
        else:
            thetas[:, -slopes.size :] = _ridge_optima(slopes, ridges)
    return thetas


def _slopes_of(objective: Objective) -> Objective:
    """Without the intercept, whose term and whose row come first."""
    if objective.scales.all():
        return objective
    return replace(objective, x=objective.x[1:, 1:], y=objective.y[1:], scales=objective.scales[1:])


def _ridge_optima(slopes: Objective, ridges: Floats) -> Floats:
    """From the eigenvectors of XᵀX, or of XXᵀ if that is smaller."""
    x, y = slopes.x, slopes.y
    if slopes.is_wide:
        values, vectors = np.linalg.eigh(x @ x.T)
        along, directions = y @ vectors, vectors.T @ x
    else:
        values, vectors = np.linalg.eigh(x.T @ x)
        along, directions = slopes.pull @ vectors, vectors.T
    return np.asarray(along / (np.maximum(values, 0) + ridges[:, None]) @ directions)


def _lasso_optima(slopes: Objective, ridges: Floats, lassos: Floats) -> Floats:
    """Each from the one before, while few terms are active. The rest side by side."""
    thetas, theta = np.zeros((len(lassos), slopes.size)), np.zeros(slopes.size)
    for row, penalty in enumerate(zip(ridges, lassos, strict=True)):
        if np.count_nonzero(theta) > min(_MANY_TERMS, slopes.size // 4):
            thetas[row:] = _near_optima(slopes, ridges[row:], lassos[row:], theta)
            break
        thetas[row] = theta = _lasso_optimum(slopes.with_penalty(*penalty), theta)
    return thetas


def _near_optima(slopes: Objective, ridges: Floats, lassos: Floats, start: Floats) -> Floats:
    """By splitting, and where that is slow, as on very alike terms, by the active terms."""
    unit = float(np.linalg.norm(slopes.y))  # so that any target is within the range of a float32
    is_coarse = slopes.size >= _MANY_TERMS
    miss = _COARSE_MISS if is_coarse else _FINE_MISS
    is_within_float32 = lassos.min() > _LEAST_FLOAT32_LASSO * unit
    kind: Any = np.float32 if is_coarse and is_within_float32 else np.float64
    splitting = Splitting(Objective(slopes.x, slopes.y / unit, slopes.scales), kind)
    # Past these, every slope is 0 or next to it, and a float32 would overflow.
    ridges, lassos = np.minimum(ridges, _HUGE), np.minimum(lassos, _HUGE * unit)
    thetas = np.zeros((len(lassos), slopes.size))
    step = max(_CELLS_A_STRETCH // slopes.size, _LEAST_STRETCH)
    for first in range(0, len(lassos), step):
        rows = slice(first, first + step)
        near, misses = splitting.near_optima(ridges[rows], lassos[rows] / unit, start / unit, miss)
        for row, (theta, missed) in enumerate(zip(near * unit, misses, strict=True), first):
            if missed > miss:
                penalised = slopes.with_penalty(ridges[row], lassos[row])
                theta = _lasso_optimum(penalised, start if row else theta, miss * lassos[row])
            thetas[row] = start = theta
    return thetas


def _lasso_optimum(slopes: Objective, theta: Floats, allowed: float = 0.0) -> Floats:
    """The point that meets the optimality conditions: no slope is steeper than allowed.

    While no coefficient changes its sign, the lasso is linear, and a Newton step on the active
    terms is exact. Terms leave as they reach 0, and enter where their slope beats the lasso.
    """
    allowed = max(allowed, _OPTIMAL * np.abs(slopes.pull).max(initial=0))
    may_enter = False  # only once the active terms are at their own optimum
    for count in range(_MOST_ROUNDS + 20 * slopes.size):
        slope = slopes.slope(theta)
        steep = np.abs(slope) > allowed + 8 * EPSILON * np.abs(theta).sum()
        if not steep.any():
            return theta
        entering = np.flatnonzero(steep & (theta == 0) & may_enter)
        most = max(_LEAST_ENTERING, int(np.count_nonzero(theta)) // 2)
        entering = entering[np.argsort(-np.abs(slope[entering]), kind="stable")[:most]]
        damping = max(_FIRST_DAMPING * _FADING**count, _LEAST_DAMPING)
        step = _step(slopes, theta, slope, entering, damping)
        theta, may_enter = _advanced(slopes, theta, step)
    raise GdfitError(
        "the lasso did not settle, as its terms are too alike. Add a ridge", ridge=1e-6
    )


def _step(
    objective: Objective, theta: Floats, slope: Floats, entering: Indices, damping: float
) -> Floats:
    """Newton's, on the active terms and on those of the entering ones that it moves downhill."""
    while True:
        active = np.union1d(np.flatnonzero(theta), entering)
        step = np.zeros(objective.size)
        step[active] = _damped_solve(objective, active, slope[active], damping)
        downhill = step[entering] * slope[entering] > 0
        if downhill.all():
            break
        entering = entering[downhill]
    # Where the terms cancel, only the damping held the step back. Then it goes on, to the least
    # cost along its line.
    fall = slope @ step
    bend = np.sum((objective.x @ step) ** 2) + objective.ridge * (step @ step)
    return np.asarray(step * fall / max(bend, damping * fall)) if fall > 2 * bend else step


def _damped_solve(objective: Objective, active: Indices, slope: Floats, damping: float) -> Floats:
    if not objective.is_wide:
        hessian = objective.hessian[np.ix_(active, active)] + damping * np.eye(len(active))
        return np.asarray(np.linalg.solve(hessian, slope), float)
    x, diagonal = objective.x[:, active], objective.ridge + damping
    if len(active) <= len(x):
        return np.asarray(np.linalg.solve(x.T @ x + diagonal * np.eye(len(active)), slope), float)
    by_row = np.linalg.solve(x @ x.T + diagonal * np.eye(len(x)), x @ slope)  # Woodbury's identity
    return np.asarray((slope - by_row @ x) / diagonal)


def _advanced(objective: Objective, theta: Floats, step: Floats) -> tuple[Floats, bool]:
    """The point after a step that takes no coefficient past 0, and whether it was taken whole."""
    crossing = theta * (theta - step) < 0
    clipped = np.where(crossing, 0.0, theta - step)
    if not crossing.any():
        return clipped, True
    if objective.cost(clipped) < objective.cost(theta):
        return clipped, False
    reach = np.full(len(theta), np.inf)
    reach[crossing] = theta[crossing] / step[crossing]
    return np.where(reach <= reach.min(), 0.0, theta - reach.min() * step), False
