"""The descent: its update rules, and the `fit` that runs one.

A rule starts at theta = 0 and yields theta after each update. It never stops itself for being
near enough, and never sees the exact solution: loop.py decides when to stop.
"""

from collections.abc import Iterable, Iterator
from fractions import Fraction
from itertools import islice

import numpy as np

from gdfit.common.params import Descent
from gdfit.common.rows import Floats
from gdfit.model.folds import Folds, Groups
from gdfit.model.model import Penalty
from gdfit.model.problem import Problem
from gdfit.solving.batches import Batches
from gdfit.solving.loop import descend
from gdfit.solving.objective import Objective
from gdfit.solving.penalised import optimum
from gdfit.solving.result import Fit, Run, refuse_divergence
from gdfit.solving.search import penalty_for
from gdfit.solving.stopping import Stopping, alpha_limit
from gdfit.solving.units import units_for

_SETTLED = 1e-10  # of the first gradient: conjugate gradients leave the rest to the Newton step
_NEAR = 1e-3  # of the lasso: with no steeper slope, nearly all terms have their final signs
_MOST_PROXIMAL_STEPS = 200  # past these, the last step gets there sooner
_LEAST_RIDGE = 1e-12  # a smaller one is too near rounding to tell redundant terms apart


def batch(objective: Objective, alpha: float) -> Iterator[Floats]:
    """Gradient descent: θ ← θ - α∇J(θ)."""
    theta = np.zeros(objective.size)
    while True:
        theta = theta - alpha * objective.gradient(theta)
        theta = objective.prox(theta, alpha)  # changes nothing unless there is a lasso
        yield theta


def momentum(objective: Objective, alpha: float) -> Iterator[Floats]:
    """Nesterov's rule: the same step, from a point ahead. μ is the least curvature."""
    root = min(np.sqrt(alpha * objective.least_curvature), 1)  # √(αμ)
    beta = (1 - root) / (1 + root)
    theta = before = np.zeros(objective.size)
    while True:
        ahead = theta + beta * (theta - before)
        theta, before = ahead - alpha * objective.gradient(ahead), theta
        yield theta


def restarted_momentum(objective: Objective, alpha: float) -> Iterator[Floats]:
    """For a lasso, where μ may be 0: momentum in full, but dropped after each move uphill."""
    theta = ahead = np.zeros(objective.size)
    while True:
        theta, before = objective.prox(ahead - alpha * objective.gradient(ahead), alpha), theta
        yield theta
        went_uphill = (ahead - theta) @ (theta - before) > 0
        ahead = theta if went_uphill else theta + (theta - before)


def minibatch(size: int, batches: Iterable[Objective], alphas: Iterable[float]) -> Iterator[Floats]:
    """The same step, down the gradient of a few rows at a time."""
    theta = np.zeros(size)
    for some_rows, alpha in zip(batches, alphas, strict=False):
        theta = theta - alpha * some_rows.gradient(theta)
        theta = some_rows.prox(theta, alpha)
        yield theta


def conjugate_gradients(objective: Objective) -> Iterator[Floats]:
    """Steps to the least cost along each of a set of directions that never undo one another."""
    theta = np.zeros(objective.size)
    gradient = objective.gradient(theta)
    direction, square = -gradient, gradient @ gradient
    settled = _SETTLED**2 * square
    earlier = np.empty((min(objective.size, len(objective.y) + 1), objective.size))
    for step in range(len(earlier)):  # a step for each term at most, or for each row
        bend = objective.bend(direction)
        if square <= settled or direction @ bend <= 0:
            return
        alpha = square / (direction @ bend)
        theta = theta + alpha * direction
        yield theta
        # Each gradient is orthogonal to all earlier ones, but only in exact arithmetic. Unless
        # that is restored, rounding decides the number of steps.
        earlier[step] = gradient / np.sqrt(square)
        gradient = gradient + alpha * bend
        gradient -= earlier[: step + 1] @ gradient @ earlier[: step + 1]
        square, before = gradient @ gradient, square
        direction = -gradient + square / before * direction


def newton(objective: Objective, theta: Floats) -> Floats:
    """θ ← θ - H⁻¹∇J(θ), which on a quadratic cost lands on the optimum from anywhere."""
    theta = theta - objective.newton_step(theta)
    # Once more, for what rounding left. If the gradient was measured on the rows, this correction
    # holds digits past the 16th, which theta needs where its terms cancel. Fractions keep them.
    correction = objective.newton_step(theta)
    if objective.anchor is None:
        return theta - correction
    return np.array([Fraction(a) - Fraction(b) for a, b in zip(theta, correction, strict=True)])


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
    """Proximal descent until it is near, and last a step that solves for the optimum."""
    theta = np.zeros(objective.size)
    count = min(maxloop - 1, _MOST_PROXIMAL_STEPS)
    steps = restarted_momentum(objective, 1 / objective.greatest_curvature) if count else ()
    for theta in islice(steps, count):
        yield theta
        if np.abs(objective.slope(theta)).max() <= _NEAR * objective.lasso:
            break
    yield optimum(objective, theta)


def fit(folds: Folds, settings: Descent, groups: Groups | None = None) -> Fit:
    """Descends on the rows of these groups; by default, on all that are not held out."""
    groups = folds.training if groups is None else groups
    penalty, search = penalty_for(folds, settings, groups)
    problem = folds.problem(groups, penalised=penalty.lasso > 0 or penalty.ridge >= _LEAST_RIDGE)
    run = _run(folds, groups, problem, penalty, settings)
    refuse_divergence(run, settings)
    exact = run
    if settings.method != "auto":  # only now, to measure how far the descent got
        exact = _run(folds, groups, problem, penalty, _direct(settings))
    return Fit(folds, problem, settings, penalty, run, exact, search)


def exact_fit(folds: Folds, settings: Descent, groups: Groups | None = None) -> Fit:
    """The optimum under these settings' penalty, by the shortest way."""
    return fit(folds, _direct(settings), groups)


def _direct(settings: Descent) -> Descent:
    """Leaves `auto` room for its last step alone."""
    return settings.replaced(method="auto", maxloop=1)


def _run(
    folds: Folds, groups: Groups, problem: Problem, penalty: Penalty, settings: Descent
) -> Run:
    units = units_for(problem, settings, penalty)
    objective = units.objective(penalty)
    if settings.method == "auto":
        steps = (auto_with_lasso if penalty.lasso else auto)(objective, settings.maxloop)
        return Run(units, objective, descend(objective, steps, settings.maxloop))

    alpha = 1 / objective.greatest_curvature if settings.alpha == "auto" else settings.alpha
    if settings.method == "momentum" and penalty.lasso:
        steps = restarted_momentum(objective, alpha)
    elif settings.method == "momentum":
        steps = momentum(objective, alpha)
    elif settings.method == "minibatch" and settings.batch_size < problem.rows:
        batches = Batches.of(folds, groups, units, objective, settings.batch_size)
        steps = minibatch(objective.size, batches.dealt(), batches.alphas(settings))
    else:
        steps = batch(objective, alpha)
    limit = alpha_limit(objective, settings.method)
    stopping = Stopping(objective, problem.variance, settings.epsilon, unstable=alpha >= limit)
    return Run(units, objective, descend(objective, steps, settings.maxloop, stopping), limit)
