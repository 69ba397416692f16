"""How a penalty of `auto` was chosen."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from gdfit.figures.style import AMBER, BLUE, GREEN, ORANGE, PALE, PINK, SKY, Labels, label
from gdfit.solving.result import Fit
from gdfit.solving.search import Curve

_COLOURS = (BLUE, GREEN, PINK, AMBER, SKY)  # of the paths that are named
_WIDE_RANGE = 10  # past this ratio of errors, a linear axis would flatten the part near the least


def draw_search(
    left: Axes, right: Axes, fit: Fit, curve: Curve, named: Sequence[int], labels: Labels
) -> None:
    """The error, and each coefficient, against the penalty. The first few of `named` stand out."""
    kind = "lasso" if fit.settings.lasso == "auto" else "ridge"
    penalties = np.array([getattr(penalty, kind) for penalty in curve.penalties])
    chosen, errors = getattr(fit.penalty, kind), np.sqrt(curve.errors)
    left.plot(penalties, errors, color=BLUE)
    left.axvline(chosen, color=ORANGE, lw=1, ls="--", label=f"chosen: {kind} {chosen:.3g}")
    left.set(
        title="Cross-validated error", ylabel=f"RMSE of {label(labels, fit.folds.design.target)}"
    )
    if 0 < _WIDE_RANGE * errors.min() < errors.max():
        left.set_yscale("log")

    # All paths as one line with breaks, since there may be thousands.
    slopes = curve.coefficients[:, np.flatnonzero(fit.problem.kept)]
    broken = np.vstack([slopes, np.full(slopes.shape[1], np.nan)])
    right.plot(
        np.tile(np.append(penalties, np.nan), slopes.shape[1]), broken.T.ravel(), color=PALE, lw=0.6
    )
    for at, colour in zip(named, _COLOURS, strict=False):
        name = f"\N{ZERO WIDTH SPACE}{fit.problem.names[at]}"  # a legend skips names like _id
        right.plot(penalties, curve.coefficients[:, at], color=colour, lw=1.4, label=name)
    right.axvline(chosen, color=ORANGE, lw=1, ls="--")
    right.set_ylabel("Standardised coefficient")
    both = ", with the ridge in step" if fit.settings.ridge == fit.settings.lasso else ""
    for axes in (left, right):
        axes.set(xscale="log", xlabel=f"{kind.capitalize()} penalty{both}")
