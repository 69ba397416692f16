"""Monomials: the columns that are summed while reading, before levels and means are known.

They are the products of centred powers, levels and gap indicators, with each gap at the centre.
Every term is a sum of monomials, whatever fills its gaps and whichever levels count as unseen.
So one pass over the rows serves the design of every fold.
"""

import math
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import product

import numpy as np

from gdfit.model.design import Design
from gdfit.model.factor import Factor
from gdfit.model.terms import INTERCEPT, Atom, Centring, Term, meaning_of, variables_in
from gdfit.model.variables import Variable, gap_of, is_category

# The levels of each category. A number variable that has gaps is listed too.
Found = Mapping[Variable, Collection[str]]


def monomials_for(
    target: Variable,
    templates: Sequence[Term],
    centrings: dict[Variable, Centring],
    found: Found,
) -> Design:
    """The monomials that the templates need, as a design."""
    terms = {meaning_of(INTERCEPT): INTERCEPT}
    for template in templates:
        for choice in product(*(_choices(atom, centrings, found) for atom in template)):
            term = tuple(atom for atom in choice if atom)
            terms.setdefault(meaning_of(term), term)
    variables = variables_in(templates)
    fills = {v: centrings[v].centre for v in variables if v in found and not is_category(v)}
    shares = {v: dict.fromkeys(sorted(found.get(v, ())), 0.0) for v in variables if is_category(v)}
    return Design.unscaled(
        target, list(terms.values()), centrings=centrings, fills=fills, shares=shares
    )


def _choices(atom: Atom, centrings: dict[Variable, Centring], found: Found) -> list[Atom | None]:
    """What may stand for one atom of an template; None is the constant 1."""
    variable = atom.variable
    if is_category(variable):
        return [None, *(Atom(variable, level=level) for level in sorted(found.get(variable, ())))]
    if variable not in centrings:
        return [None, atom]
    powers = [Atom(variable, power, centred=power) for power in range(1, atom.power + 1)]
    return [None, *powers, Atom(gap_of(variable))] if variable in found else [None, *powers]


def as_terms(factor: Factor, monomials: Design, design: Design) -> Factor:
    """The factor of the same rows, over the design's terms."""
    if design.terms == monomials.terms and not (monomials.fills or monomials.shares):
        return factor
    columns = np.zeros((len(design.terms) + 1, len(factor.matrix)))
    shift, given = np.zeros(len(columns)), np.ascontiguousarray(factor.matrix.T)
    columns[[0, -1]], shift[-1] = given[[0, -1]], factor.shift[-1]
    for at, recipe in enumerate(_recipes(monomials, design), 1):
        constant = recipe.pop(0, 0.0)
        sources, shares = list(recipe), np.array(list(recipe.values()))
        columns[at] = shares @ given[sources]
        shift[at] = shares @ factor.shift[sources] + constant
    return Factor(columns.T, shift)


def _recipes(monomials: Design, design: Design) -> Iterator[dict[int, float]]:
    """For each term after the constant: how much it holds of each monomial, by position."""
    position = monomials.positions
    unseen = {v: sorted(monomials.shares[v].keys() - known) for v, known in design.shares.items()}
    for term in design.terms[1:]:
        recipe: dict[int, float] = defaultdict(float)
        for choice in product(*(_recipe(atom, monomials, design, unseen) for atom in term)):
            source = position[meaning_of(atom for atom, _ in choice)]
            recipe[source] += math.prod(share for _, share in choice)
        yield recipe


def _recipe(
    atom: Atom, monomials: Design, design: Design, unseen: Found
) -> list[tuple[Atom, float]]:
    variable = atom.variable
    if atom.level is not None:
        shares = design.shares[variable]
        if atom.level not in shares:
            return []
        strangers = (Atom(variable, level=level) for level in unseen[variable])
        return [(atom, 1.0), *((stranger, shares[atom.level]) for stranger in strangers)]
    if variable not in design.centrings:
        return [(atom, 1.0)]
    centring = design.centrings[variable]
    powers = centring.centred_powers(atom)
    recipe = [(Atom(variable, power), share) for power, share in powers.items()]
    if variable in monomials.fills:  # moves the gaps from the centre to the design's fill
        moved = (design.fills[variable] - centring.centre) / centring.scale
        rise = sum(share * moved**power for power, share in powers.items() if power)
        recipe.append((Atom(gap_of(variable)), rise))
    return recipe
