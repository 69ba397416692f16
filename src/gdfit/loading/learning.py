"""What a design learns from the training rows: centres, levels, fills, shifts and spreads."""

import math
from dataclasses import replace

import numpy as np

from gdfit.common.errors import GdfitError
from gdfit.common.rows import MAX_MAGNITUDE, MISSING_LEVEL, Rows
from gdfit.loading.coding import centred_terms, check_terms, coded_terms, ordered_levels
from gdfit.loading.specification import Specification
from gdfit.loading.tallying.tally import Tally
from gdfit.model.design import Design
from gdfit.model.folds import Folds
from gdfit.model.terms import Atom, Centring, Term, unique_names
from gdfit.model.variables import RowError, Variable, name_of, numbers_of


def centrings_for(wanted: Specification, rows: Rows, has_gaps: bool) -> dict[Variable, Centring]:
    """For the variables that are raised, multiplied or filled. No other needs a centre."""
    compound = {
        atom.variable
        for template in wanted.templates
        for atom in template
        if len(template) > 1 or atom.power > 1
    }
    return {v: _centring(v, rows) for v in wanted.numbers if has_gaps or v in compound}


def origins_for(
    wanted: Specification, rows: Rows, centrings: dict[Variable, Centring]
) -> dict[Variable, float]:
    """A value near the mean of the target, and of each number that is summed as it stands."""
    variables = [*(v for v in wanted.numbers if v not in centrings), wanted.target]
    return {variable: _centring(variable, rows).centre for variable in variables}


def _centring(variable: Variable, rows: Rows) -> Centring:
    try:
        values = numbers_of(variable, rows)
    except RowError:  # the scan will raise it again, and knows the row's place
        return Centring()
    values = values[~np.isnan(values)]
    if not len(values):
        return Centring()
    low, high = float(values.min()), float(values.max())
    return Centring.of(min(max(math.fsum(values) / len(values), low), high), high - low)


def drafted_design(tally: Tally) -> Design:
    """The terms that the training rows call for. Its fills and shares are still to be learned."""
    plan, wanted = tally.plan, tally.plan.specification
    seen = {
        variable: [level for level, sums in levels.items() if sums.rows[:-1].any()]
        for variable, levels in tally.levels.items()
    }
    levels = {
        variable: ordered_levels(
            variable, seen[variable], plan.roles, wanted.references.get(variable)
        )
        for variable in wanted.categories
    }
    gaps = {variable for variable in wanted.numbers if MISSING_LEVEL in seen.get(variable, ())}
    terms = coded_terms(wanted, levels, gaps)
    check_terms(len(terms) - 1, int(tally.counts.sum()))
    return Design.unscaled(
        wanted.target,
        centred_terms(terms, wanted.intercept, plan.centrings),
        wanted.intercept,
        centrings=plan.centrings,
        fills=dict.fromkeys(wanted.numbers, 0.0),
        shares={variable: dict.fromkeys(names, 0.0) for variable, names in levels.items()},
    )


def with_learned_design(folds: Folds) -> Folds:
    """Completes the folds' drafted design."""
    _check_magnitudes(folds)
    design = folds.learned_from(folds.training)
    return replace(folds, design=design.scaled_for(folds.factor(folds.training, design)))


def _check_magnitudes(folds: Folds) -> None:
    """Refuses columns whose squares, or whose theta, would pass the range of a float64."""
    monomials = folds.monomials
    sizes, variations = np.zeros((2, len(monomials.terms) + 1))
    for factor in (factor for factor in folds.factors if len(factor.matrix)):
        largest = np.abs(factor.matrix).max(axis=0) / np.abs(factor.matrix[:, 0]).max()
        variations = np.maximum(variations, largest)
        sizes = np.maximum(sizes, np.maximum(largest, np.abs(factor.shift)))
    variations = np.where(variations > 0, variations, sizes)
    usable = (sizes <= 2 * MAX_MAGNITUDE) & ((variations == 0) | (variations > 1 / MAX_MAGNITUDE))
    for term, is_usable in zip([*monomials.terms, (Atom(monomials.target),)], usable, strict=True):
        if not is_usable or _digits(term, monomials) > math.log10(MAX_MAGNITUDE):
            column, name = name_of(term[0].variable), unique_names([term])[0]
            inside = "" if name == column else f" in {name}"
            raise GdfitError(
                f"{column!r}{inside} is too large, small or narrow to compute with; use other units"
            )


def _digits(term: Term, design: Design) -> float:
    """How many powers of ten lie between the centred term and the raw one, at most."""
    digits = 0.0
    for atom in term:
        centre, scale = design.centring(atom.variable)
        reach = max(abs(centre), scale)
        digits += atom.power * math.log10(max(reach, reach / scale, 1 / scale))
    return digits
