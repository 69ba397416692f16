"""Measures the cost's gradient near the optimum on the rows themselves, with about 32 digits.

A factor holds its rows to about 16 digits, less what their near dependences cost. The Newton step
that ends `method: auto` uses this gradient in place of the factor's, and so wins those back.
"""

from dataclasses import replace
from functools import cache, partial, reduce

import numpy as np

from gdfit.common.rows import Floats, Rows
from gdfit.loading.accuracy import double_double as dd
from gdfit.loading.passes import CodedBlock, Passes
from gdfit.model.design import Design
from gdfit.model.families import Families
from gdfit.model.problem import Measurement, Problem
from gdfit.model.terms import Atom, Term
from gdfit.model.variables import numbers_of

_MAX_PASSES = 4
_NEAR = 1e-11  # from this near the optimum, one step's own error is past the 16th digit
_CACHED_CELLS = 2**16  # runs of rows this small stay in the processor's cache


def measured(problem: Problem, weight: str | None, passes: Passes) -> Measurement:
    """Measures at the factor's optimum, and again nearer if that turns out to be far off."""
    point, families = problem.optimum, Families.of(problem.design)
    for _ in range(_MAX_PASSES):
        coefficients = problem.lift @ point
        of_block = partial(_residual_products, families, coefficients, weight)
        sums = passes.over_training(of_block, dd.add)[0] / problem.weight
        measurement = Measurement(coefficients, sums[:-1], float(sums[-1]))
        before, point = point, replace(problem, measurement=measurement).optimum
        if np.abs(point - before).max() <= _NEAR * np.abs(point).max():
            break
    return measurement


def _residual_products(
    families: Families, coefficients: Floats, weight: str | None, block: CodedBlock
) -> dd.Pair:
    """Zᵀ W e, and last eᵀ W e, for the residual e = Z c - y."""
    design, plain = families.design, families.plain
    # A family's terms are summed without their shifts, which are taken off all rows at once.
    slopes, shift = np.append(coefficients / design.spread, 0), np.append(design.shift, 0)
    shift[plain] = 0
    constant = dd.total(dd.multiply(dd.of(slopes), dd.of(-shift)))
    spread = np.append(design.spread, 1)
    spread[plain] = 1

    def of_run(rows: Rows) -> dd.Pair:
        z = _columns(families.plain_design, rows)
        fitted = dd.total(dd.multiply(z, dd.of(coefficients[plain, None])))
        values = _terms(design, [family.numbers for family in families.families], rows)
        by_level = list(zip(families.families, families.cells(rows), values, strict=True))
        for family, cells, value in by_level:
            fitted = dd.add(fitted, dd.multiply(value, dd.of(slopes[family.positions][cells])))
        residual = dd.add(dd.add(fitted, constant), dd.of(-numbers_of(design.target, rows)))
        weighted = dd.multiply(residual, dd.of(rows.weights(weight)))

        sums = np.zeros((2, len(slopes)))  # a pair
        for family, cells, value in by_level:
            products = dd.multiply(value, weighted)
            sums[:, family.positions] = dd.totals(products, cells, len(family.positions))
        both = (np.vstack([z[0], residual[0]]), np.vstack([z[1], residual[1]]))
        high, low = dd.multiply(both, weighted)
        sums[:, [*plain, -1]] = dd.total((high.T, low.T))  # last, over what position -1 took
        high, low = dd.add((sums[0], sums[1]), dd.multiply(dd.of(-shift), (sums[0, 0], sums[1, 0])))
        return high / spread, low / spread

    return reduce(dd.add, map(of_run, block.rows.blocks(len(plain), _CACHED_CELLS)))


def _columns(design: Design, rows: Rows) -> dd.Pair:
    """`Design.matrix`, transposed, without its rounding."""
    high, low = dd.of(np.vstack([np.ones(len(rows)), design.values(rows).T]))
    # Only powers and products of numbers are rounded, and those are all centred.
    rounded = [
        at
        for at, term in enumerate(design.terms if design.centrings else [])
        if any(atom.variable in design.centrings for atom in term)
    ]
    exact = _terms(design, [design.terms[at] for at in rounded], rows)
    for at, values in zip(rounded, exact, strict=True):
        high[at], low[at] = values
    high, low = dd.add((high, low), dd.of(-design.shift[:, None]))
    return high / design.spread[:, None], low / design.spread[:, None]


def _terms(design: Design, terms: list[Term], rows: Rows) -> list[dd.Pair]:
    """The terms' values before shift and spread, without their rounding."""

    @cache
    def of_atom(atom: Atom) -> dd.Pair:
        if atom.level is not None:
            return dd.of(design.value((atom,), rows))
        if atom.power > 1:  # from the next lower power, which other terms need too
            lower = atom._replace(power=atom.power - 1, centred=max(atom.centred - 1, 0))
            first = atom._replace(power=1, centred=min(atom.centred, 1))
            return dd.multiply(of_atom(lower), of_atom(first))
        centre, scale = design.centring(atom.variable)
        x = design.filled(atom.variable, rows) / scale
        return dd.two_sum(x, np.array(-centre / scale)) if atom.centred else dd.of(x)

    ones = dd.of(np.ones(len(rows)))
    return [reduce(dd.multiply, map(of_atom, term)) if term else ones for term in terms]
