"""How the descent went: its cost, and its path."""

from collections.abc import Mapping

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from gdfit.common.names import listing
from gdfit.common.rows import Floats, Indices
from gdfit.figures.style import BLUE, GREY, LINES, ORANGE, legend, literal
from gdfit.model.factor import triangular
from gdfit.solving.history import History
from gdfit.solving.result import Fit
from gdfit.solving.sweep import SweepResult


def draw_excess(axes: Axes, steps: Indices, costs: Floats, least: float, **line: object) -> None:
    """Cost over the optimum, on a log axis, down to what a history's ten digits can show."""
    excess = costs - least
    floor = 1e-9 * least or 1e-16 * excess.max() or 1e-16
    axes.semilogy(steps, np.maximum(excess, floor), marker="o" if len(steps) < 30 else "")[0].set(
        **line
    )
    axes.set(xlabel="Iteration", ylabel="Cost above the optimum")
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))


def draw_cost(figure: Figure, history: History, least: float) -> None:
    left, right = figure.subplots(1, 2)
    steps = history.iterations
    left.plot(
        steps, history.costs, color=BLUE, marker="o" if len(steps) < 30 else "", label="descent"
    )
    left.axhline(least, color=ORANGE, lw=1, linestyle="--", label=f"optimum, {least:.6g}")
    left.set(xlabel="Iteration", ylabel="Cost J")
    left.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    legend(left)
    draw_excess(right, steps, history.costs, least, color=BLUE)


def draw_cost_curves(axes: Axes, histories: Mapping[str, History]) -> None:
    """On a log axis of steps, where runs of unlike length and speed can be told apart."""
    for (title, history), (colour, dashes) in zip(histories.items(), LINES, strict=False):
        marker = "o" if len(history.costs) < 30 else ""
        axes.plot(
            history.iterations,
            history.costs,
            marker=marker,
            color=colour,
            ls=dashes,
            label=literal(title),
        )
    axes.set_xscale("symlog", linthresh=1, linscale=0.3)
    axes.set(xlabel="Iteration", ylabel="Cost J", xlim=(-0.2, None))
    legend(axes)


def draw_path(axes: Axes, fit: Fit, history: History) -> None:
    problem, best, names = fit.problem, fit.exact.theta, fit.problem.names
    slopes = problem.raw
    if len(best) == 1:
        reach = 1.2 * np.abs(history.thetas - best).max() or 1
        away = np.linspace(-reach, reach, 200)
        axes.plot(best + away, fit.exact.cost + (slopes[0] * away) ** 2 / 2, color=GREY, lw=1)
        path, end = np.column_stack([history.thetas, history.costs]), [best[0], fit.exact.cost]
        axes.set(xlabel=f"θ: {literal(names[0])}", ylabel="Cost J")
    else:
        importance = np.abs(best) * problem.deviations
        pair = np.sort(np.argsort(-importance, kind="stable")[:2])
        path, end = history.thetas[:, pair], best[pair].tolist()
        _draw_contours(axes, slopes[:, pair], np.vstack([path, end]), fit.exact.cost)
        others = "\nContours hold the other terms at their optimum" * (len(best) > 2)
        axes.set(
            xlabel=f"θ: {literal(names[pair[0]])}{others}", ylabel=f"θ: {literal(names[pair[1]])}"
        )
    last = history.iterations[-1]
    axes.plot(*path.T, color=BLUE, marker="o" if len(path) < 30 else "", ms=4, label="descent")
    axes.plot(*path[0], "s", color=BLUE, label="start")
    axes.plot(*end, "*", color=ORANGE, ms=15, label="optimum")
    axes.plot(*path[-1], "o", color=BLUE, mec="white", label=f"after step {last:,}")
    legend(axes)


def _draw_contours(axes: Axes, slopes: Floats, points: Floats, least: float) -> None:
    """The points are the path, and last the optimum."""
    low, high = points.min(axis=0), points.max(axis=0)
    margin = 0.25 * np.where(high > low, high - low, 1)
    x, y = np.meshgrid(*np.linspace(low - margin, high + margin, 200).T)
    away = np.stack([x, y], axis=-1) - points[-1]
    excess = np.sum((away @ triangular(slopes).T) ** 2, axis=-1) / 2
    levels = excess.max() * np.geomspace(1e-3, 0.7, 7)
    lines = axes.contour(x, y, excess, levels, colors=GREY, linewidths=0.6)
    axes.clabel(lines, fmt=lambda level: f"{least + level:.4g}", fontsize=7)
    axes.grid(False)


def draw_sweep(figure: Figure, result: SweepResult) -> None:
    axes = figure.subplots()
    curves = {a.alpha: a.curve for a in result.attempts if a.alpha and a.status != "diverges"}
    many = len(curves) > 8
    scale = ScalarMappable(LogNorm(min(curves), max(curves)), "viridis") if many else None
    for rank, (alpha, curve) in enumerate(curves.items()):
        best = result.best is not None and alpha == result.best.alpha
        colour = (
            scale.to_rgba(np.array(alpha)) if scale else colormaps["viridis"](rank / len(curves))
        )
        name = f"alpha {alpha:g}" + " (best)" * best if best or not many else ""
        look = {"color": ORANGE, "zorder": 3} if best else {"color": colour, "lw": 1.3}
        draw_excess(axes, *curve, result.least_cost, label=name, marker="", **look)
    if scale:
        figure.colorbar(scale, ax=axes, label="alpha")
    diverging = [
        f"{attempt.alpha:g}" for attempt in result.attempts if attempt.status == "diverges"
    ]
    if diverging:
        note = f"diverges: {listing(diverging, 3)}\n(limit {result.attempts[0].alpha_limit:.4g})"
        axes.plot([], [], "x", color=GREY, label=note)
    if not curves:
        axes.set_axis_off()
        axes.text(
            0.5, 0.5, "No alpha in sweep.alpha is stable", ha="center", transform=axes.transAxes
        )
    if result.attempts:
        figure.legend(loc="outside upper center", ncols=3)
