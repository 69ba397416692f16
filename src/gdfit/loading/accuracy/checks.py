"""Whether what one pass has summed is exact enough, or the rows must be gone through again."""

import numpy as np

from gdfit.common.rows import Floats
from gdfit.model.design import EPSILON
from gdfit.model.factor import norms
from gdfit.model.folds import Folds
from gdfit.model.problem import Problem
from gdfit.model.terms import degree_of
from gdfit.model.triangles import inverted, solved, solved_transposed

_SURE = 1e-11  # the relative error that theta may have without a second pass
_SUMS = 4 * EPSILON  # what a factor's sums of products typically lose, of their columns' sizes
# A theta near 0 has few digits however good the fit. It is held to the error that is allowed for
# a term which moves the target by this share of its deviation.
_SMALL_EFFECT = 0.01
_PROBES = 8  # random roundings, whose root mean square is within a factor of 2 of the true one
# Sums by level lose about 1e-16 over the share of a column's square that the others leave.
_LEAST_SHARE = 1e-8
_TIE = 1e-10  # of the columns' sizes: what an exact dependence may be off by in a row


def sums_by_level_suffice(folds: Folds) -> bool:
    """Whether sums by level hold enough digits for this fit.

    They do not if a number term or the target nearly follows from the other terms, since they
    cannot tell that from an exact dependence.
    """
    problem = folds.problem(folds.training)
    if not problem.kept or not problem.variance:
        return True
    r, terms = problem.r, problem.design.terms
    if r[-1, -1] ** 2 < _LEAST_SHARE * problem.variance:
        return False
    # Each term's square, over what the other terms leave of it.
    inflations = (norms(inverted(r[:-1, :-1]).T) * norms(r[:-1, :-1])) ** 2
    has_numbers = [degree_of(terms[at]) > 0 for at in problem.kept]
    return inflations[has_numbers].max(initial=0) < 1 / _LEAST_SHARE and _ties_hold(folds, problem)


def _ties_hold(folds: Folds, problem: Problem) -> bool:
    """Whether, in each sampled row, the kept terms do determine the others."""
    if not problem.unkept:
        return True
    multiples = problem.explaining
    for rows in folds.sampled(folds.training).blocks(len(problem.noise)):
        z = problem.design.matrix(rows)
        kept, unkept = z[:, problem.kept], z[:, problem.unkept]
        allowed = (_TIE * (1 + np.abs(kept)) + problem.noise[problem.kept]) @ np.abs(multiples)
        allowed += _TIE + problem.noise[problem.unkept]
        if np.any(np.abs(unkept - kept @ multiples) > allowed):
            return False
    return True


def digits_are_sure(problem: Problem) -> bool:
    """Whether the rounding of the factor leaves 11 digits of each theta.

    It moves the gradient by about ε · |column| · |what the fit sums|, and so the optimum by H⁻¹
    times that. A few such moves, with random signs, show how far each theta can be off.
    """
    r, design = problem.r[:-1, :-1], problem.design
    point, sizes = problem.optimum, norms(r)
    target = np.sqrt(problem.variance) if design.intercept else np.linalg.norm(problem.r[:, -1])
    slopes = slice(1 if design.intercept else 0, None)
    summed = np.hypot(np.linalg.norm((sizes * point)[slopes]), target)
    gradients = np.random.default_rng(0).normal(size=(len(r), _PROBES)) * sizes[:, None]
    moves = _SUMS * summed * solved(r, solved_transposed(r, gradients))

    def thetas(points: Floats) -> Floats:
        return problem.of_kept(design.thetas(points @ problem.lift.T))

    first = np.zeros((1, len(point)))
    first[0, 0] = point[0]  # an intercept carries the target's mean, and the rounding of that
    errors = np.abs(thetas(moves.T)).mean(axis=0) + EPSILON * np.abs(thetas(first))[0]
    small = np.empty(len(point))  # the size below which a theta counts as near 0
    small[slopes] = _SMALL_EFFECT * target / problem.deviations[slopes]
    if design.intercept:  # small slopes move it too, by the means of their terms
        small[0] = _SMALL_EFFECT * target + small[1:] @ np.abs(problem.raw[0, 1:])
    return bool(np.all(errors <= _SURE * np.maximum(np.abs(thetas(point[None])[0]), small)))
