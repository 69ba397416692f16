"""Measures the cost's gradient near the optimum on the rows themselves, with about 32 digits.

A factor holds its rows to about 16 digits, less what their near dependences cost. The Newton step
that ends `method: auto` uses this gradient in place of the factor's, and so wins those back.
"""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial, reduce

import numpy as np

from gdfit.common.rows import Floats, Rows
from gdfit.loading import double_double as dd
from gdfit.model.design import Design
from gdfit.model.problem import Measurement, Problem
from gdfit.model.terms import Term
from gdfit.model.variables import numbers_of

# Adds up a function of rows over all the training rows.
Summation = Callable[[Callable[[Rows], dd.Pair]], dd.Pair]

_MAX_PASSES = 4
_NEAR = 1e-11  # from this near the optimum, one step's own error is past the 16th digit
_CACHED_CELLS = 2**16  # blocks this small stay in the processor's cache


def summed(blocks: Iterable[Rows], function: Callable[[Rows], dd.Pair]) -> dd.Pair:
    """The sum of a function over blocks of rows."""
    return reduce(dd.add, map(function, blocks))


def measured(problem: Problem, weight: str | None, over_rows: Summation) -> Measurement:
    """Measures at the factor's optimum, and again nearer if that turns out to be far off."""
    point = _optimum(problem)
    for _ in range(_MAX_PASSES):
        coefficients = problem.lift @ point
        sums = over_rows(partial(_residual_products, problem.design, coefficients, weight))[0]
        sums = sums / problem.weight
        measurement = Measurement(coefficients, sums[:-1], float(sums[-1]))
        before, point = point, _optimum(replace(problem, measurement=measurement))
        if np.abs(point - before).max() <= _NEAR * np.abs(point).max():
            break
    return measurement


def _optimum(problem: Problem) -> Floats:
    return np.asarray(np.linalg.solve(problem.r[:-1, :-1], problem.r[:-1, -1]), float)


def _residual_products(
    design: Design, coefficients: Floats, weight: str | None, rows: Rows
) -> dd.Pair:
    """Zᵀ W e, and last eᵀ W e, for the residual e = Z c - y."""

    def of_block(block: Rows) -> dd.Pair:
        z = _columns(design, block)
        fitted = dd.total(dd.multiply(z, dd.of(coefficients[:, None])))
        residual = dd.add(fitted, dd.of(-numbers_of(design.target, block)))
        weighted = dd.multiply(residual, dd.of(block.weights(weight)))
        both = (np.vstack([z[0], residual[0]]), np.vstack([z[1], residual[1]]))
        high, low = dd.multiply(both, weighted)
        return dd.total((high.T, low.T))

    return summed(rows.blocks(len(coefficients), _CACHED_CELLS), of_block)


def _columns(design: Design, rows: Rows) -> dd.Pair:
    """`Design.matrix`, transposed, without its rounding."""
    high, low = dd.of(np.vstack([np.ones(len(rows)), design.values(rows).T]))
    for at, term in enumerate(design.terms if design.centrings else []):
        if any(part.variable in design.centrings for part in term):
            high[at], low[at] = _term(design, term, rows)
    high, low = dd.add((high, low), dd.of(-design.shift[:, None]))
    return high / design.spread[:, None], low / design.spread[:, None]


def _term(design: Design, term: Term, rows: Rows) -> dd.Pair:
    factors = []
    if levels := tuple(part for part in term if part.level is not None):
        factors.append(dd.of(replace(design, terms=[(), levels]).values(rows)[:, 0]))
    for part in (part for part in term if part.level is None):
        centre, scale = design.centring(part.variable)
        x = design.filled(part.variable, rows) / scale
        factors += [dd.two_sum(x, np.array(-centre / scale))] * part.centred
        factors += [dd.of(x)] * (part.power - part.centred)
    return reduce(dd.multiply, factors)
