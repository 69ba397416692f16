"""The exact solution, refined over the rows where all of them are at hand."""

from dataclasses import dataclass

import numpy as np

from gdfit.common.rows import Floats, Roles, Rows
from gdfit.solve import double_double as dd
from gdfit.solve.basis import Basis
from gdfit.solve.problem import Problem
from gdfit.summary.terms import design

_MAX_PASSES = 4


@dataclass(frozen=True)
class Solution:
    coefficients: Floats
    theta: Floats
    cost: float


def solve_exactly(problem: Problem) -> Solution:
    optimum = problem.optimum
    return Solution(optimum, problem.denoised(problem.basis.theta(optimum)), problem.cost(optimum))


def refine(problem: Problem, rows: Rows, roles: Roles) -> Solution:
    """Newton steps whose gradient is computed from the rows with about 32 digits."""
    r = problem.r[:-1, :-1]
    coefficients = dd.of(problem.optimum)
    for _ in range(_MAX_PASSES):
        sums = dd.of(np.zeros(len(r) + 1))
        for chunk in rows.blocks(len(r), 2**16):
            sums = dd.add(sums, _residual_products(problem.basis, coefficients, chunk, roles))
        gradient, mean_square = sums[0][:-1] / problem.weight, sums[0][-1] / problem.weight
        half_step = np.linalg.solve(r.T, gradient)
        step = np.asarray(np.linalg.solve(r, half_step), float)
        coefficients = dd.add(coefficients, dd.of(step))
        if np.abs(step).max() <= 1e-11 * np.abs(coefficients[0]).max():
            break
    cost = problem.denoised_square(mean_square - half_step @ half_step) / 2
    return Solution(coefficients[0], problem.denoised(problem.basis.theta(*coefficients)), cost)


def _residual_products(basis: Basis, coefficients: dd.Pair, rows: Rows, roles: Roles) -> dd.Pair:
    """Zᵀ W e, and last eᵀ W e, for the residual e."""
    z = _columns(basis, rows)
    fitted = dd.total(dd.multiply(z, (coefficients[0][:, None], coefficients[1][:, None])))
    target = dd.two_sum(rows.column(roles.target), np.array(-basis.offset))
    residual = dd.add(target, (-fitted[0], -fitted[1]))
    weighted = dd.multiply(residual, dd.of(rows.weights(roles.weight)))
    both = (np.vstack([z[0], residual[0]]), np.vstack([z[1], residual[1]]))
    high, low = dd.multiply(both, weighted)
    return dd.total((high.T, low.T))


def _columns(basis: Basis, rows: Rows) -> dd.Pair:
    """`Basis.matrix`, transposed, without its rounding."""
    high, low = dd.of(design(basis.terms, rows).T.copy())
    for at, term in enumerate(basis.terms):
        if term.power > 1:
            x = rows.column(term.column) / term.scale
            lower = (high[at - 1], low[at - 1])
            if term.power == 2:
                lower = dd.two_sum(x, np.array(-term.origin / term.scale))
            high[at], low[at] = dd.multiply(
                lower, dd.two_sum(x, np.array(-term.centre / term.scale))
            )
    high, low = dd.add((high, low), dd.of(-basis.shift[:, None]))
    ones, spread = np.ones((int(basis.intercept), len(rows))), basis.spread[:, None]
    return np.vstack([ones, high / spread]), np.vstack([0 * ones, low / spread])
