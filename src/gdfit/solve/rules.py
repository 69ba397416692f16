"""Update rules. Each starts at 0 and yields the point after each update."""

from collections.abc import Iterator

import numpy as np

from gdfit.common.rows import Floats
from gdfit.solve.surface import Surface


def _gradient_step(surface: Surface, alpha: float) -> tuple[Floats, Floats]:
    """M and v with θ - α∇J(θ) = Mθ + v, as ∇J(θ) = AᵀAθ - Aᵀb."""
    hessian = surface.hessian
    return np.eye(len(hessian)) - alpha * hessian, alpha * (surface.b @ surface.a)


def batch(surface: Surface, alpha: float) -> Iterator[Floats]:
    """θ ← θ - α∇J(θ)"""
    matrix, push = _gradient_step(surface, alpha)
    point = np.zeros_like(push)
    while True:
        point = matrix.dot(point) + push
        yield point


def momentum(surface: Surface, alpha: float) -> Iterator[Floats]:
    """Nesterov: a = θ + β(θ - θ_before), θ ← a - α∇J(a), with β = (1 - √(αμ)) / (1 + √(αμ))."""
    matrix, push = _gradient_step(surface, alpha)
    root = min(np.sqrt(alpha * surface.curvatures[0]), 1)
    beta = (1 - root) / (1 + root)
    point = before = np.zeros_like(push)
    while True:
        point, before = matrix.dot(point + beta * (point - before)) + push, point
        yield point


def conjugate_gradients(surface: Surface) -> Iterator[Floats]:
    """d ← -g + (‖g‖² / ‖g_before‖²) d, θ ← θ + (‖g‖² / ‖Ad‖²) d, for at most one step a term.

    Gradients are kept orthogonal, as they are in exact arithmetic. Else rounding, and with it
    the processor, would decide the number of steps.
    """
    hessian, downhill = surface.hessian, surface.b @ surface.a
    point, direction = np.zeros_like(downhill), downhill
    earlier = np.empty_like(hessian)
    square = downhill.dot(downhill)
    for step in range(len(point)):
        bend = hessian.dot(direction)
        curvature = direction.dot(bend)
        if not (square > 0 and curvature > 0):
            return
        earlier[step] = downhill / square**0.5
        point = point + square / curvature * direction
        yield point
        downhill = downhill - square / curvature * bend
        downhill -= earlier[: step + 1].dot(downhill).dot(earlier[: step + 1])
        square, before = downhill.dot(downhill), square
        direction = downhill + square / before * direction


def alpha_limit(surface: Surface, method: str) -> float:
    """Past this alpha, the error along the steepest direction grows with each step."""
    return (4 / 3 if method == "momentum" else 2) / surface.curvatures[1]
