"""Terms: products of powers and levels, such as `area^2` or `city=Leeds:area`."""

import math
from collections.abc import Iterable, Sequence
from fractions import Fraction
from typing import NamedTuple, Self, TypeVar

from gdfit.model.variables import Variable, columns_of, name_of

Number = TypeVar("Number", Fraction, float)


class Atom(NamedTuple):
    """One factor of a term: a power of a number variable, or one level of a category."""

    variable: Variable
    power: int = 1
    centred: int = 0  # how many of the power's factors have the variable's centre taken off
    level: str | None = None


Term = tuple[Atom, ...]
Part = Atom
INTERCEPT: Term = ()  # the empty product, 1


class Centring(NamedTuple):
    """Raw powers and products are nearly collinear, so they are built from (x - centre) / scale."""

    centre: float = 0.0
    scale: float = 1.0  # a power of two, so that dividing loses nothing

    @classmethod
    def of(cls, mean: float, width: float) -> Self:
        """For values with this mean, whose least and greatest lie `width` apart."""
        return cls(mean, math.ldexp(1, math.frexp(width or max(abs(mean), 1))[1] - 1))

    def raw_powers(self, atom: Atom) -> dict[int, Fraction]:
        """How much of each power of x the atom holds, exactly."""
        shares = _binomial(atom.centred, -Fraction(self.centre))
        unit, lowest = Fraction(self.scale) ** atom.power, atom.power - atom.centred
        return {lowest + power: share / unit for power, share in enumerate(shares)}

    def centred_powers(self, atom: Atom) -> dict[int, float]:
        """How much of each power of (x - centre) / scale the atom holds."""
        shares = _binomial(atom.power - atom.centred, self.centre / self.scale)
        return dict(enumerate(shares, atom.centred))


def _binomial(power: int, constant: Number) -> list[Number]:
    """The coefficients of 1, x, x², ... in (x + constant)^power."""
    return [math.comb(power, k) * constant ** (power - k) for k in range(power + 1)]


def degree_of(term: Term) -> int:
    """The sum of the term's powers; 0 for a term of levels alone."""
    return sum(atom.power for atom in term if atom.level is None)


def meaning_of(atoms: Iterable[Atom]) -> frozenset[Atom]:
    """What makes two terms the same, whatever their order of atoms and their centring."""
    return frozenset(Atom(p.variable, p.power, 0, p.level) for p in atoms if p.power)


def variables_in(terms: Iterable[Term]) -> list[Variable]:
    """The variables that the terms use, each once."""
    return list(dict.fromkeys(atom.variable for term in terms for atom in term))


def columns_in(terms: Iterable[Term]) -> list[str]:
    """The table's columns that the terms read, each once."""
    return list(dict.fromkeys(name for v in variables_in(terms) for name in columns_of(v)))


def _atom_name(atom: Atom) -> str:
    name = name_of(atom.variable)
    if atom.level is not None:
        return f"{name}={atom.level}"
    return name if atom.power == 1 else f"{name}^{atom.power}"


def unique_names(terms: Sequence[Term]) -> list[str]:
    """The terms' names, told apart where a column is itself called `intercept` or `x^2`."""
    names: dict[str, None] = {}
    for term in terms:
        name = ":".join(map(_atom_name, term)) if term else "intercept"
        while name in names:
            name += "'"
        names[name] = None
    return list(names)
