"""The descent: its update rules, and the `fit` that runs one.

A rule starts at theta = 0 and yields theta after each update. It never sees the exact solution,
and a rule with an alpha never ends: loop.py decides when to stop it.
"""

from collections.abc import Iterable, Iterator
from fractions import Fraction
from itertools import islice

import numpy as np

from gdfit.common.params import Descent
from gdfit.common.rows import Floats
from gdfit.model.folds import Folds, Groups
from gdfit.model.model import Penalty
from gdfit.solving.batches import Batch, Batches
from gdfit.solving.loop import descend
from gdfit.solving.objective import Objective
from gdfit.solving.optima import optimum
from gdfit.solving.result import Fit, Run, refuse_divergence
from gdfit.solving.search import penalty_for
from gdfit.solving.stopping import Stopping, alpha_limit
from gdfit.solving.units import Units, units_for

_SETTLED = 1e-10  # of the first gradient: conjugate gradients leave the rest to the Newton step
_NEAR = 1e-3  # of the lasso: with no larger subgradient, nearly all terms have their final signs
_MOST_PROXIMAL_STEPS = 200  # past these, solving for the optimum gets there sooner
_LEAST_RIDGE = 1e-12  # a smaller one is too near rounding to tell redundant terms apart


# The rules that take an alpha


def batch(objective: Objective, alpha: float) -> Iterator[Floats]:
    """Gradient descent: θ ← θ - α∇J(θ)."""
    theta = np.zeros(objective.size)
    while True:
        theta = theta - alpha * objective.gradient(theta)
        theta = objective.prox(theta, alpha)  # changes nothing unless there is a lasso
        yield theta


def minibatch(terms: int, batches: Iterable[Batch], alphas: Iterable[float]) -> Iterator[Floats]:
    """The same step, down the gradient of a few rows at a time."""
    theta = np.zeros(terms)
    for rows, alpha in zip(batches, alphas, strict=False):
        theta = theta - alpha * rows.gradient(theta)
        theta = rows.prox(theta, alpha)
        yield theta


def momentum(objective: Objective, alpha: float) -> Iterator[Floats]:
    """Nesterov's rule: the same step, taken from a point ahead along the last move."""
    root = min(np.sqrt(alpha * objective.least_curvature), 1)  # √(αμ)
    beta = (1 - root) / (1 + root)
    theta = before = np.zeros(objective.size)
    while True:
        ahead = theta + beta * (theta - before)
        before = theta
        theta = ahead - alpha * objective.gradient(ahead)
        yield theta


def restarted_momentum(objective: Objective, alpha: float) -> Iterator[Floats]:
    """Nesterov's rule for a lasso, where μ may be 0: β is 1, but 0 after a move uphill."""
    theta = ahead = np.zeros(objective.size)
    while True:
        before = theta
        theta = objective.prox(ahead - alpha * objective.gradient(ahead), alpha)
        yield theta
        went_uphill = (ahead - theta) @ (theta - before) > 0
        ahead = theta if went_uphill else theta + (theta - before)


# The rules of `method: auto`, which choose their own steps and end on the optimum


def auto(objective: Objective, maxloop: int) -> Iterator[Floats]:
    """Conjugate gradients, and last a Newton step."""
    theta = np.zeros(objective.size)
    for theta in islice(conjugate_gradients(objective), maxloop - 1):
        yield theta
    if objective.ridge and objective.is_wide:  # the same point, without a matrix of terms²
        yield optimum(objective, theta)
    else:
        yield newton(objective, theta)


def auto_with_lasso(objective: Objective, maxloop: int) -> Iterator[Floats]:
    """Momentum until it is near, and last a step that solves for the optimum."""
    theta = np.zeros(objective.size)
    if maxloop > 1:
        steps = restarted_momentum(objective, 1 / objective.greatest_curvature)
        for theta in islice(steps, min(maxloop - 1, _MOST_PROXIMAL_STEPS)):
            yield theta
            if np.abs(objective.subgradient(theta)).max() <= _NEAR * objective.lasso:
                break
    yield optimum(objective, theta)


def conjugate_gradients(objective: Objective) -> Iterator[Floats]:
    """Steps to the least cost along each of a set of directions that never undo one another."""
    theta = np.zeros(objective.size)
    gradient = -objective.xty  # ∇J(0)
    direction, square = -gradient, gradient.dot(gradient)
    settled = _SETTLED**2 * square
    most_steps = min(objective.size, len(objective.y) + 1)  # one for each term, or for each row
    unit_gradients = np.empty((most_steps, objective.size))
    for step in range(most_steps):
        change = objective.hessian_times(direction)
        curvature = direction.dot(change)
        if square <= settled or curvature <= 0:
            return
        alpha = square / curvature
        theta = theta + alpha * direction
        yield theta
        unit_gradients[step] = gradient / square**0.5
        gradient = gradient + alpha * change
        # Each gradient is orthogonal to all earlier ones, but only in exact arithmetic. Unless
        # that is restored, rounding decides the number of steps.
        earlier = unit_gradients[: step + 1]
        gradient -= earlier.dot(gradient).dot(earlier)
        square, before = gradient.dot(gradient), square
        direction = square / before * direction - gradient


def newton(objective: Objective, theta: Floats) -> Floats:
    """θ ← θ - H⁻¹∇J(θ), which on a quadratic cost lands on the optimum from anywhere."""
    theta = theta - objective.newton_step(theta)
    # Once more, for what rounding left. If the gradient was measured on the rows, this correction
    # holds digits past the 16th, which theta needs where its terms cancel. Fractions keep them.
    correction = objective.newton_step(theta)
    if objective.anchor is None:
        return theta - correction
    return np.array([Fraction(a) - Fraction(b) for a, b in zip(theta, correction, strict=True)])


# Running a rule


def fit(
    folds: Folds, settings: Descent, groups: Groups | None = None, chosen: Penalty | None = None
) -> Fit:
    """Descends on the rows of these groups; by default, on all that are not held out.

    A penalty of `auto` is searched for, unless `chosen` is what an earlier search found.
    """
    groups = folds.training if groups is None else groups
    penalty, search = penalty_for(folds, settings, groups, chosen)
    problem = folds.problem(groups, penalised=penalty.lasso > 0 or penalty.ridge >= _LEAST_RIDGE)
    units = units_for(problem, settings.method, settings.scale, penalty)
    if settings.method == "auto":
        run = exact = _run_auto(units, penalty, settings.maxloop)
    else:
        run = _run_with_alpha(units, penalty, settings, folds, groups)
        refuse_divergence(run, settings)
        # Only now is the optimum found, to measure how far the descent got.
        exact = _run_auto(units_for(problem, "auto", settings.scale, penalty), penalty, maxloop=1)
    return Fit(folds, problem, settings, penalty, run, exact, search)


def exact_fit(
    folds: Folds, settings: Descent, groups: Groups | None = None, chosen: Penalty | None = None
) -> Fit:
    """A `fit` that goes straight to the optimum: `auto`, with room for its last step alone."""
    return fit(folds, settings.replaced(method="auto", maxloop=1), groups, chosen)


def _run_with_alpha(
    units: Units, penalty: Penalty, settings: Descent, folds: Folds, groups: Groups
) -> Run:
    objective, problem = units.objective(penalty), units.problem
    alpha = 1 / objective.greatest_curvature if settings.alpha == "auto" else settings.alpha
    if settings.method == "momentum" and penalty.lasso:
        steps = restarted_momentum(objective, alpha)
    elif settings.method == "momentum":
        steps = momentum(objective, alpha)
    elif settings.method == "minibatch" and settings.batch_size < problem.rows:
        batches = Batches(folds, groups, units, objective, settings.batch_size)
        steps = minibatch(objective.size, batches.dealt(), batches.alphas(settings))
    else:
        steps = batch(objective, alpha)
    limit = alpha_limit(objective, settings.method)
    stopping = Stopping(objective, problem.variance, settings.epsilon, is_unstable=alpha >= limit)
    return Run(units, objective, descend(objective, steps, settings.maxloop, stopping), limit)


def _run_auto(units: Units, penalty: Penalty, maxloop: int) -> Run:
    objective = units.objective(penalty)
    rule = auto_with_lasso if penalty.lasso else auto
    return Run(units, objective, descend(objective, rule(objective, maxloop), maxloop))
