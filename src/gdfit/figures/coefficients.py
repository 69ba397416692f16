"""What each term does to the target."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gdfit.common.rows import Floats
from gdfit.figures.layout import fitting
from gdfit.figures.search import draw_search
from gdfit.figures.style import BLUE, GREEN, GREY, ORANGE, Labels, label, png
from gdfit.model.design import EPSILON, Design
from gdfit.model.model import CONFIDENCE, Model
from gdfit.model.terms import Atom, Term
from gdfit.model.variables import Variable, operation_of
from gdfit.solving.result import Fit

_MOST_TERMS = 30
_WIDTH, _FRAME, _ROW = 9, 1.7, 0.21  # inches: of the figure, around the terms, and for each
_SEARCH_HEIGHT = 4
_NAMES_SHARE = 0.45  # of the figure's width, at most


def coefficients_png(fit: Fit, model: Model, exact: Mapping[str, Any], labels: Labels) -> bytes:
    """As tall as its terms need, and below them the search for a penalty, if there was one.

    `exact` is the content of metrics/exact.json.
    """
    shown = _shown_terms(fit)
    heights = [_FRAME + _ROW * len(shown), *([_SEARCH_HEIGHT] if fit.search else [])]

    def draw(figure: Figure) -> None:
        cells = figure.add_gridspec(len(heights), 2, height_ratios=heights)
        _draw_effects(figure.add_subplot(cells[0, :]), fit, model, exact, labels)
        if fit.search:
            left, right = figure.add_subplot(cells[1, 0]), figure.add_subplot(cells[1, 1])
            draw_search(left, right, fit, fit.search.curve, shown, labels)

    return png(draw, _WIDTH, sum(heights))


def by_influence(fit: Fit) -> list[int]:
    """The positions among the kept terms, first those that move predictions most.

    A level counts by its distance from the average level. Its distance from the reference would
    put all of a category first whenever the reference is an odd one.
    """
    problem, design = fit.problem, fit.problem.design
    influence = np.abs(fit.exact.theta) * problem.deviations
    levels: dict[Variable, dict[int, float]] = {}  # by category, each term's share of the rows
    for at, term in enumerate(design.terms[kept] for kept in problem.kept):
        if len(term) == 1 and term[0].level is not None:
            share = design.shares[term[0].variable][term[0].level]
            levels.setdefault(term[0].variable, {})[at] = share
    for by_term in levels.values():
        theta, shares = fit.exact.theta[list(by_term)], np.array(list(by_term.values()))
        distance = np.abs(theta - shares @ theta)
        # So that for two levels, this is the same as for a number column of 0 and 1.
        odds = shares / np.maximum(1 - shares, EPSILON)
        influence[list(by_term)] = np.where(theta == 0, 0, distance * np.sqrt(odds))
    return list(np.argsort(-influence, kind="stable").tolist())


def _shown_terms(fit: Fit) -> list[int]:
    """The most influential terms, but never the intercept, nor one that the lasso set to 0."""
    slopes = [at for at in by_influence(fit) if fit.problem.kept[at]]
    return [at for at in slopes if fit.exact.theta[at] or not fit.penalty.lasso][:_MOST_TERMS]


def _draw_effects(
    axes: Axes, fit: Fit, model: Model, exact: Mapping[str, Any], labels: Labels
) -> None:
    """A level's effect in full, a number's for one standard deviation, to share one axis."""
    problem, design = fit.problem, fit.problem.design
    terms = [design.terms[at] for at in problem.kept]
    is_level = np.array([all(map(_is_indicator, term)) for term in terms])
    steps = np.where(is_level, 1, problem.deviations)
    effects = fit.exact.theta * steps
    shown = np.array(sorted(_shown_terms(fit), key=lambda at: -abs(effects[at])), int)
    names, places = [problem.names[at] for at in shown], np.arange(len(shown))

    def effects_of(theta: Mapping[str, float]) -> Floats:
        return np.asarray(steps[shown] * [theta[name] for name in names])

    axes.axvline(0, color=GREY, lw=1)
    unit = "standard deviation" if design.intercept else "root mean square"
    within = ", within the absorbed levels" if model.effects else ""
    for chosen, colour, marker, kind in (
        (~is_level[shown], BLUE, "o", f"for one {unit} of the term{within}"),
        (is_level[shown], GREEN, "s", "for a level, against its reference"),
    ):
        if chosen.any():
            axes.plot(
                effects[shown][chosen], places[chosen], marker, color=colour, ms=5, label=kind
            )
        if chosen.any() and exact["low"]:
            low, high = effects_of(exact["low"])[chosen], effects_of(exact["high"])[chosen]
            axes.hlines(places[chosen], low, high, color=colour)
    if model.shortfall:
        axes.plot(
            effects_of(model.theta), places, "x", color=ORANGE, label="where the descent stopped"
        )

    room = _NAMES_SHARE * axes.bbox.width
    axes.set_yticks(
        places,
        [fitting(axes, problem.names[at] + _reference(terms[at], design), room) for at in shown],
    )
    axes.set_ylim(max(len(shown), 1) - 0.4, -0.6)
    axes.set_title(_title(fit, len(shown), exact))
    axes.set_xlabel(f"Change in {label(labels, design.target)}")


def _is_indicator(atom: Atom) -> bool:
    return atom.level is not None or operation_of(atom.variable) == "missing"


def _reference(term: Term, design: Design) -> str:
    """What one level is measured against. Where every level has a term, that is 0."""
    if len(term) != 1 or term[0].level is None:
        return ""
    first = next(iter(design.shares[term[0].variable]))
    return " vs 0" if (term[0]._replace(level=first),) in design.terms else f" vs {first}"


def _title(fit: Fit, shown: int, exact: Mapping[str, Any]) -> str:
    slopes = fit.exact.theta[np.flatnonzero(fit.problem.kept)]
    zeros = np.count_nonzero(slopes == 0) if fit.penalty.lasso else 0
    intervals = f", with {CONFIDENCE:.0%} intervals ({exact['errors']})" if exact["low"] else ""
    clauses = [f"Exact fit{intervals}"]
    if shown < len(slopes) - zeros:
        clauses.append(f"the {shown} of {len(slopes) - zeros:,} terms that move predictions most")
    if zeros:
        clauses.append(f"the lasso sets {zeros:,} to 0")
    return "; ".join(clauses)
