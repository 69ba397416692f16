"""From the first pass to the folds, whose design learns its levels, fills and scales from them."""

import math
from dataclasses import replace

import numpy as np

from gdfit.common.errors import GdfitError
from gdfit.common.params import Data, Split
from gdfit.common.rows import MAX_MAGNITUDE, MISSING_LEVEL, Roles
from gdfit.loading.coding import centred_terms, check_terms, coded_terms, ordered_levels
from gdfit.loading.tallying.first_pass import Found
from gdfit.model.design import Design
from gdfit.model.folds import Folds
from gdfit.model.terms import Atom, Term, unique_names
from gdfit.model.variables import name_of
from gdfit.reading.table import Table


def folds_of(found: Found, table: Table, data: Data, split: Split) -> Folds:
    """The folds, as far as the first pass tells."""
    scheme, tally, sample, _ = found
    design, monomials = _drafted_design(found, table.roles), scheme.monomials(tally.levels)
    ends = zip(sample.rows.names, tally.low.tolist(), tally.high.tolist(), strict=True)
    folds = Folds(
        design=design,
        monomials=monomials,
        factors=tally.products.factors(monomials.terms),
        counts=tally.counts.tolist(),
        roles=table.roles,
        data=data,
        split=split,
        sample=sample.rows,
        sample_groups=sample.groups,
        levels=tally.levels,
        ranges={column: [low, high] for column, low, high in ends if low <= high},
        log_weight=tally.log_weight,
        account=table.account,
    )
    _check_magnitudes(folds)
    design = folds.learned_from(folds.training)
    return replace(folds, design=design.scaled_for(folds.factor(folds.training, design)))


def _drafted_design(found: Found, roles: Roles) -> Design:
    """The terms that the training rows call for. Its fills and shares are still to be learned."""
    tally, wanted, centrings = found.tally, found.scheme.specification, found.scheme.centrings
    seen = {
        variable: [level for level, counts in levels.items() if counts.rows[:-1].any()]
        for variable, levels in tally.levels.items()
    }
    levels = {
        variable: ordered_levels(variable, seen[variable], roles, wanted.references.get(variable))
        for variable in wanted.categories
    }
    gaps = {variable for variable in wanted.numbers if MISSING_LEVEL in seen.get(variable, ())}
    terms = coded_terms(wanted, levels, gaps)
    check_terms(len(terms) - 1, int(tally.counts.sum()))
    return Design.unscaled(
        wanted.target,
        centred_terms(terms, wanted.intercept, centrings),
        wanted.intercept,
        centrings=centrings,
        fills=dict.fromkeys(wanted.numbers, 0.0),
        shares={variable: dict.fromkeys(names, 0.0) for variable, names in levels.items()},
    )


def _check_magnitudes(folds: Folds) -> None:
    """Refuses columns whose squares, or whose theta, would pass the range of a float64."""
    monomials = folds.monomials
    # For each column: about how large its values are, and how far they lie from its shift.
    sizes, variations = np.zeros((2, len(monomials.terms) + 1))
    for factor in (factor for factor in folds.factors if len(factor.matrix)):
        largest = np.maximum(factor.matrix.max(axis=0), -factor.matrix.min(axis=0))
        largest /= largest[0]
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
