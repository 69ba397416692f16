"""The cost of one descent, or of several, step by step."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gdfit.common.rows import Floats, Indices
from gdfit.figures.style import BLUE, GREEN, GREY, LINES, ORANGE, PINK
from gdfit.figures.ticks import COUNTS
from gdfit.solving.history import History
from gdfit.solving.sweep import Attempt, SweepResult

_FEW_STEPS = 30  # each of so few gets a dot
_MANY_TURNS = 100  # between rising and falling
_UNLIKE = 100  # a ratio of costs that needs a log axis, as that of y to log(y) does
_SWEEP_SIZE = (9, 5.4)  # inches, with room for a long legend
_LEAST_EXCESS = 1e-9  # of the least cost: a history's ten digits show no less
_ROUNDING = 1e-16  # of the first cost, where the least is 0
_HEADROOM = 100  # above the first cost, in which a diverging curve is seen to climb
_MOST_NAMED = 12  # curves in a legend
_COLOURS = {"batch": BLUE, "momentum": GREEN, "minibatch": PINK, "auto": ORANGE}
_DASHES = ("-", (0, (5, 2)), (0, (1, 1.2)), (0, (5, 1.5, 1, 1.5)), (0, (2.5, 2.5)))


def _curve(axes: Axes, steps: Indices, values: Floats, **look: Any) -> None:
    """Draws one curve, with a thin line if it is ragged, as mini-batches make it."""
    is_ragged = np.count_nonzero(np.diff(np.diff(values) > 0)) > _MANY_TURNS
    marker = "o" if len(steps) < _FEW_STEPS else ""
    axes.plot(steps, values, marker=marker, ms=4, lw=0.7 if is_ragged else 1.8)[0].set(**look)


def _excess(costs: Floats, least: float) -> Floats:
    """The costs above the least, kept over 0 for a log axis."""
    floor = _LEAST_EXCESS * least or _ROUNDING * costs[0] or _ROUNDING
    return np.maximum(costs - least, floor)


def _log_steps(axes: Axes) -> None:
    """Puts the steps on a log axis, on which slow and fast runs can both be seen."""
    axes.set_xscale("symlog", linthresh=1, linscale=0.5)
    axes.set_xlim(-0.1, 1.2 * max(axes.dataLim.x1, 1))


def draw_cost(figure: Figure, history: History, least: float) -> None:
    """The cost itself, and on a log axis how far it lies above the least."""
    left, right = figure.subplots(1, 2)
    _curve(left, history.iterations, history.costs, color=BLUE, label="descent")
    left.axhline(least, color=ORANGE, lw=1, linestyle="--", label=f"optimum, {least:.6g}")
    left.set(xlabel="Iteration", ylabel="Cost J")
    _curve(right, history.iterations, _excess(history.costs, least), color=BLUE)
    right.set(title="On a log scale", xlabel="Iteration", ylabel="Cost above the optimum")
    right.set_yscale("log")
    for axes in (left, right):
        axes.xaxis.set_units(COUNTS)


def draw_cost_curves(axes: Axes, histories: Mapping[str, History]) -> None:
    """Two runs' costs, by their titles."""
    for (title, history), (colour, dashes) in zip(histories.items(), LINES, strict=False):
        _curve(axes, history.iterations, history.costs, color=colour, ls=dashes, label=title)
    axes.set(xlabel="Iteration", ylabel="Cost J")
    if 0 < _UNLIKE * axes.dataLim.y0 < axes.dataLim.y1:
        axes.set_yscale("log")
    _log_steps(axes)


def draw_sweep(figure: Figure, result: SweepResult) -> None:
    """Every attempt on one chart. One that diverges leaves it at the top."""
    figure.set_size_inches(_SWEEP_SIZE)
    axes = figure.subplots()
    if not result.attempts:
        axes.set(title="sweep.alpha is empty, so there is nothing to draw")
        axes.set_axis_off()
        return
    curves = [_excess(attempt.curve[1], result.least_cost) for attempt in result.attempts]
    top = _HEADROOM * curves[0][0]
    named = _named(result)
    for attempt, excess in zip(result.attempts, curves, strict=True):
        name = _name(attempt, result) if any(attempt is other for other in named) else ""
        shown = np.minimum(excess, _HEADROOM * top)  # a log axis overflows on much more
        _curve(axes, attempt.curve[0], shown, label=name, **_look(attempt, result))
    axes.set(xlabel="Updates", ylabel="Cost above the optimum", yscale="log")
    axes.set_ylim(min(excess.min() for excess in curves) / 2, top)
    _log_steps(axes)


def _named(result: SweepResult) -> list[Attempt]:
    """All, or where that is too many: the best, and each method's ends and first to diverge."""
    if len(result.attempts) <= _MOST_NAMED:
        return result.attempts
    named = [result.best] if result.best else []
    for method in {attempt.method for attempt in result.attempts}:
        own = [attempt for attempt in result.attempts if attempt.method == method]
        stable = [attempt for attempt in own if attempt.status != "diverges"]
        named += [*stable[:1], *stable[-1:], *[a for a in own if a.status == "diverges"][:1]]
    return named


def _compares_methods(result: SweepResult) -> bool:
    return len({attempt.method for attempt in result.attempts}) > 1


def _name(attempt: Attempt, result: SweepResult) -> str:
    if attempt.alpha is None:
        name = attempt.method
    else:
        name = f"{attempt.method if _compares_methods(result) else 'alpha'} {attempt.alpha:g}"
    if attempt.status == "diverges":
        # Mini-batches can diverge below the limit, which is that of the whole table.
        is_past = (attempt.alpha or 0) >= attempt.alpha_limit
        return (
            f"{name} diverges (limit {attempt.alpha_limit:.3g})" if is_past else f"{name} diverges"
        )
    return f"{name} (best)" if attempt is result.best else name


def _look(attempt: Attempt, result: SweepResult) -> dict[str, Any]:
    """Methods differ in colour, and then alphas in dashes. One method's alphas differ in colour."""
    alphas = [other.alpha for other in result.attempts if other.method == attempt.method]
    rank = alphas.index(attempt.alpha)
    if _compares_methods(result):
        dashes = _DASHES[(len(alphas) - 1 - rank) % len(_DASHES)]
        return {"color": _COLOURS[attempt.method], "ls": dashes}
    if attempt.status == "diverges":
        return {"color": GREY, "ls": _DASHES[1 + rank % (len(_DASHES) - 1)], "marker": ""}
    if attempt is result.best:
        return {"color": ORANGE, "zorder": 3}
    return {"color": colormaps["viridis"](rank / len(alphas))}
