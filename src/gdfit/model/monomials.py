"""Monomials: the columns that are summed while reading, before levels and means are known.

They are the products of centred powers, of every level, and of gap indicators. A gap is filled
with a stand-in for now. Every term of a design is a sum of monomials, whatever fills its gaps and
whichever levels count as unseen. So one pass over the rows serves the design of every fold.
"""

import math
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from itertools import product

import numpy as np

from gdfit.model.centring import Centring
from gdfit.model.design import Design
from gdfit.model.factor import Factor
from gdfit.model.terms import INTERCEPT, Atom, Term, meaning_of, variables_in
from gdfit.model.variables import Variable, gap_of, is_category

_Levels = Mapping[Variable, Collection[str]]


def monomials_for(
    target: Variable,
    templates: Sequence[Term],
    centrings: dict[Variable, Centring],
    levels: _Levels,
    stand_ins: dict[Variable, float],
) -> Design:
    """The monomials that the templates need, as a design.

    `levels` are those found in each category, and `stand_ins` are for the numbers that have gaps.
    """
    categories = filter(is_category, variables_in(templates))
    shares = {variable: dict.fromkeys(sorted(levels[variable]), 0.0) for variable in categories}

    def choices(atom: Atom) -> list[Term]:
        """What may stand for one atom of a template."""
        variable, atoms = atom.variable, [atom]
        if variable in shares:
            atoms = [Atom(variable, level=level) for level in shares[variable]]
        if variable in centrings:
            atoms = [Atom(variable, power, centred=power) for power in range(1, atom.power + 1)]
        if variable in stand_ins:
            atoms.append(Atom(gap_of(variable)))
        return [INTERCEPT, *((choice,) for choice in atoms)]

    terms = {meaning_of(INTERCEPT): INTERCEPT}
    for template in templates:
        for choice in product(*map(choices, template)):
            term = sum(choice, INTERCEPT)
            terms.setdefault(meaning_of(term), term)
    return Design.unscaled(
        target, list(terms.values()), centrings=centrings, fills=stand_ins, shares=shares
    )


def as_terms(factor: Factor, monomials: Design, design: Design) -> Factor:
    """A factor over the monomials, as one of the same rows over the design's terms."""
    if design.terms == monomials.terms and not (monomials.fills or monomials.shares):
        return factor
    unseen = {v: sorted(monomials.shares[v].keys() - known) for v, known in design.shares.items()}
    differing = {*monomials.fills, *(variable for variable in unseen if unseen[variable])}
    position = {term: at for at, term in enumerate(monomials.terms)}
    copied = [position.get(term, -1) for term in design.terms]
    given = np.ascontiguousarray(factor.matrix.T)
    columns, shift = given[[*copied, -1]], factor.shift[[*copied, -1]]
    for at, term in enumerate(design.terms):
        if copied[at] < 0 or any(atom.variable in differing for atom in term):
            recipe = _recipe(term, monomials, design, unseen)
            constant = recipe.pop(0, 0.0)
            sources, multiples = list(recipe), np.array(list(recipe.values()))
            columns[at] = multiples @ given[sources]
            shift[at] = multiples @ factor.shift[sources] + constant
    return Factor(columns.T, shift)


def _recipe(term: Term, monomials: Design, design: Design, unseen: _Levels) -> dict[int, float]:
    """The term as a sum of monomials: the multiple of each, by its position."""
    sums = [
        _power(atom, monomials, design) if atom.level is None else _level(atom, design, unseen)
        for atom in term
    ]
    recipe: dict[int, float] = defaultdict(float)
    for choice in product(*sums):
        atoms, multiples = zip(*choice, strict=True)
        recipe[monomials.positions[meaning_of(atoms)]] += math.prod(multiples)
    return recipe


def _level(atom: Atom, design: Design, unseen: _Levels) -> list[tuple[Atom, float]]:
    """A level is itself, and its share of each level that the design has not seen."""
    if (share := design.shares[atom.variable].get(atom.level or "")) is None:
        return []
    return [(atom, 1.0), *((atom._replace(level=level), share) for level in unseen[atom.variable])]


def _power(atom: Atom, monomials: Design, design: Design) -> list[tuple[Atom, float]]:
    """A power is a sum of centred powers, and of what moves its gaps to the design's fill."""
    variable, centring = atom.variable, design.centring(atom.variable)
    powers = centring.centred_powers(atom)
    found = [(Atom(variable, power), multiple) for power, multiple in powers.items()]
    if variable in monomials.fills:
        ours = (design.fills[variable] - centring.centre) / centring.scale
        theirs = (monomials.fills[variable] - centring.centre) / centring.scale
        rise = sum(multiple * (ours**power - theirs**power) for power, multiple in powers.items())
        found.append((Atom(gap_of(variable)), rise))
    return found
