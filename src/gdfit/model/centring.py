"""Centred powers and products, and the exact way between them and the raw ones.

x, x² and x³ are nearly collinear when x lies far from 0, and a fit to them loses most of its
digits. So gdfit fits powers of (x - centre) / scale, and multiplies them out afterwards.
"""

import math
from collections import defaultdict
from fractions import Fraction
from functools import lru_cache
from itertools import product
from typing import NamedTuple, Self, TypeVar

from gdfit.common.rows import Floats
from gdfit.model.terms import Atom, Term, meaning_of, positions_of, simplest_first
from gdfit.model.variables import Variable

Number = TypeVar("Number", Fraction, float)

# Some terms, each as a sum of others: {its position: {another's position: that one's multiple}}.
Sums = dict[int, dict[int, Fraction]]


class Centring(NamedTuple):
    """A variable x enters powers and products as (x - centre) / scale."""

    centre: float = 0.0
    scale: float = 1.0  # a power of two, so that dividing loses nothing

    @classmethod
    def of(cls, mean: float, width: float) -> Self:
        """For values with this mean, whose least and greatest lie `width` apart."""
        return cls(mean, math.ldexp(1, math.frexp(width or max(abs(mean), 1))[1] - 1))

    def raw_powers(self, atom: Atom) -> dict[int, Fraction]:
        """The atom as a polynomial in x: the exact multiple of each power."""
        multiples = _binomial(atom.centred, -Fraction(self.centre))
        unit, lowest = Fraction(self.scale) ** atom.power, atom.power - atom.centred
        return {power: multiple / unit for power, multiple in enumerate(multiples, lowest)}

    def centred_powers(self, atom: Atom) -> dict[int, float]:
        """The atom as a polynomial in (x - centre) / scale: the multiple of each power."""
        multiples = _binomial(atom.power - atom.centred, self.centre / self.scale)
        return dict(enumerate(multiples, atom.centred))


def _binomial(power: int, constant: Number) -> list[Number]:
    """The multiples of 1, x, x², ... in (x + constant)^power."""
    return [math.comb(power, k) * constant ** (power - k) for k in range(power + 1)]


class Conversion(NamedTuple):
    """Between a design's terms and the raw terms of the same names, where the two differ."""

    to_raw: Sums  # each centred term, as a sum of raw terms
    to_centred: Sums  # each raw term, as a sum of centred terms


@lru_cache(maxsize=4)  # rational arithmetic is slow, and the designs of all folds ask the same
def conversion_of(
    terms: tuple[Term, ...], centrings: tuple[tuple[Variable, Centring], ...]
) -> Conversion:
    """For these terms, in which these variables are centred."""
    to_raw = _multiplied_out(terms, dict(centrings))
    return Conversion(to_raw, _inverse(to_raw, simplest_first(terms)))


def _multiplied_out(terms: tuple[Term, ...], centrings: dict[Variable, Centring]) -> Sums:
    def raw_atoms(atom: Atom) -> list[tuple[Atom, Fraction]]:
        powers = centrings.get(atom.variable, Centring()).raw_powers(atom)
        return [(atom._replace(power=power), multiple) for power, multiple in powers.items()]

    positions = positions_of(terms)
    sums: Sums = {}
    for at, term in enumerate(terms):
        if any(atom.variable in centrings for atom in term):
            sums[at] = {}
            for choice in product(*map(raw_atoms, term)):
                atoms, multiples = zip(*choice, strict=True)
                sums[at][positions[meaning_of(atoms)]] = math.prod(multiples, start=Fraction(1))
    return sums


def _inverse(to_raw: Sums, order: list[int]) -> Sums:
    """By substitution. A centred term holds its own raw term, and else only earlier ones."""
    to_centred: Sums = {}
    for at in (at for at in order if at in to_raw):
        lower = dict(to_raw[at])
        own, total = lower.pop(at), defaultdict(Fraction, {at: Fraction(1)})
        for raw, multiple in lower.items():
            for term, amount in to_centred.get(raw, {raw: 1}).items():
                total[term] -= multiple * amount
        to_centred[at] = {term: multiple / own for term, multiple in total.items()}
    return to_centred


def converted(slopes: Floats, sums: Sums) -> Floats:
    """Each row of slopes, once the terms in `sums` are replaced by what they are sums of."""
    result = slopes.copy()
    result[:, list(sums)] = 0
    for at, multiples in sums.items():
        for term, multiple in multiples.items():
            result[:, term] += float(multiple) * slopes[:, at]
    return result
