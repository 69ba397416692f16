"""Solves for one lasso's optimum, by Newton steps on its active terms: those that are not 0.

While no coefficient changes its sign, the lasso is linear, so such a step is exact. A term leaves
when it reaches 0, and enters when its gradient beats the lasso.
"""

import numpy as np

from gdfit.common.errors import GdfitError
from gdfit.common.rows import Floats, Indices
from gdfit.model.design import EPSILON
from gdfit.model.model import Penalty
from gdfit.solving.objective import Objective, least_subgradient

_OPTIMAL = 1e-12  # of the first gradient: the most that is left of a subgradient at the optimum
# Added to the diagonal of H, so that duplicated terms have a Newton step too. The next step makes
# up for what it held back. It fades to near H's rounding, for terms that are all but alike.
_FIRST_DAMPING, _LEAST_DAMPING, _FADING = 1e-9, 1e-14, 0.8
_LEAST_ENTERING = 10  # terms that may enter in one round; half as many as are active, if more
_MOST_ROUNDS, _MOST_ROUNDS_A_TERM = 500, 20  # most fits take under 10 in all


def lasso_optimum(slopes: Objective, penalty: Penalty, theta: Floats, miss: float = 0.0) -> Floats:
    """From this theta to the optimum, for an unpenalised objective of standardised terms.

    It ends once no subgradient is larger than rounding, or than the share `miss` of the lasso.
    """
    allowed = max(miss * penalty.lasso, _OPTIMAL * np.abs(slopes.xty).max(initial=0))
    may_enter = True
    for count in range(_MOST_ROUNDS + _MOST_ROUNDS_A_TERM * slopes.size):
        subgradient = _subgradient(slopes, penalty, theta)
        is_steep = np.abs(subgradient) > allowed + 8 * EPSILON * np.abs(theta).sum()
        if not is_steep.any():
            return theta
        is_active = theta != 0
        if may_enter:
            waiting = np.flatnonzero(is_steep & ~is_active)
            most = max(_LEAST_ENTERING, int(np.count_nonzero(theta)) // 2)
            is_active[waiting[np.argsort(-np.abs(subgradient[waiting]))[:most]]] = True
        damping = max(_FIRST_DAMPING * _FADING**count, _LEAST_DAMPING)
        # After a step that was cut short, the active terms first reach their own optimum.
        theta, may_enter = _round(
            slopes, penalty, theta, subgradient, np.flatnonzero(is_active), damping
        )
    raise GdfitError(
        "the lasso did not settle, as its terms are too alike. Add a ridge", ridge=1e-6
    )


def _subgradient(slopes: Objective, penalty: Penalty, theta: Floats) -> Floats:
    """As the penalised objective gives it, but multiplying by the active terms alone."""
    active = np.flatnonzero(theta)
    if slopes.is_wide:
        product = slopes.x[:, active] @ theta[active] @ slopes.x
    else:
        product = theta[active] @ slopes.hessian[active]
    return least_subgradient(product + penalty.ridge * theta - slopes.xty, theta, penalty.lasso)


def _round(
    slopes: Objective,
    penalty: Penalty,
    theta: Floats,
    subgradient: Floats,
    active: Indices,
    damping: float,
) -> tuple[Floats, bool]:
    """The point after one Newton step on these terms, and whether it was taken whole."""
    while True:
        step = _solved(slopes, active, penalty.ridge + damping, subgradient[active])
        enters_uphill = (theta[active] == 0) & (step * subgradient[active] <= 0)
        if not enters_uphill.any():
            break
        active = active[~enters_uphill]
    of_active = Objective(slopes.x[:, active], slopes.y, slopes.scales[active], *penalty)
    # Where the terms cancel, only the damping held the step back. Then it goes on, to the least
    # cost along its line.
    fall, change = subgradient[active] @ step, of_active.x @ step
    curvature = change @ change + penalty.ridge * (step @ step)
    if fall > 2 * curvature:
        step *= fall / max(curvature, damping * fall)
    moved = np.zeros(slopes.size)
    moved[active], is_whole = _stopped_at_zero(of_active, theta[active], step)
    return moved, is_whole


def _solved(slopes: Objective, active: Indices, diagonal: float, vector: Floats) -> Floats:
    """(XᵀX + diagonal · I)⁻¹ vector, where X holds the active terms."""
    if not slopes.is_wide:
        return _solved_with(slopes.hessian.take(active, 0).take(active, 1), diagonal, vector)
    x = slopes.x[:, active]
    if len(active) <= len(x):
        return _solved_with(x.T @ x, diagonal, vector)
    # More active terms than rows: Woodbury's identity needs only the smaller XXᵀ.
    return np.asarray((vector - _solved_with(x @ x.T, diagonal, x @ vector) @ x) / diagonal)


def _solved_with(matrix: Floats, diagonal: float, vector: Floats) -> Floats:
    return np.asarray(np.linalg.solve(matrix + diagonal * np.eye(len(matrix)), vector), float)


def _stopped_at_zero(objective: Objective, theta: Floats, step: Floats) -> tuple[Floats, bool]:
    """theta - step, but with no coefficient carried past 0; and whether none had to be stopped."""
    crosses = theta * (theta - step) < 0
    if not crosses.any():
        return theta - step, True
    all_stopped = np.where(crosses, 0.0, theta - step)
    if objective.cost(all_stopped) < objective.cost(theta):
        return all_stopped, False
    # That went uphill, so take only the share of the step at which the first one reaches 0.
    shares = np.full(len(theta), np.inf)
    shares[crosses] = theta[crosses] / step[crosses]
    return np.where(shares <= shares.min(), 0.0, theta - shares.min() * step), False
