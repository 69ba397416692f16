"""Terms: products of powers and levels, such as `area^2` or `city=Leeds:area`."""

import math
from collections.abc import Iterable, Sequence
from fractions import Fraction
from typing import NamedTuple, Self, TypeVar

from gdfit.model.variables import Variable, columns_of, name_of

Number = TypeVar("Number", Fraction, float)


class Part(NamedTuple):
    """One factor of a term: a power of a number variable, or one level of a category."""

    variable: Variable
    power: int = 1
    centred: int = 0  # how many of the power's factors have the variable's centre taken off
    level: str | None = None


Term = tuple[Part, ...]
INTERCEPT: Term = ()  # the empty product, 1


class Centring(NamedTuple):
    """Raw powers and products are nearly collinear, so they are built from (x - centre) / scale."""

    centre: float = 0.0
    scale: float = 1.0  # a power of two, so that dividing loses nothing

    @classmethod
    def of(cls, mean: float, width: float) -> Self:
        """For values with this mean, whose least and greatest lie `width` apart."""
        return cls(mean, math.ldexp(1, math.frexp(width or max(abs(mean), 1))[1] - 1))

    def raw_powers(self, part: Part) -> dict[int, Fraction]:
        """How much of each power of x the part holds, exactly."""
        shares = _binomial(part.centred, -Fraction(self.centre))
        unit, lowest = Fraction(self.scale) ** part.power, part.power - part.centred
        return {lowest + power: share / unit for power, share in enumerate(shares)}

    def centred_powers(self, part: Part) -> dict[int, float]:
        """How much of each power of (x - centre) / scale the part holds."""
        shares = _binomial(part.power - part.centred, self.centre / self.scale)
        return dict(enumerate(shares, part.centred))


def _binomial(power: int, constant: Number) -> list[Number]:
    """The coefficients of 1, x, x², ... in (x + constant)^power."""
    return [math.comb(power, k) * constant ** (power - k) for k in range(power + 1)]


def degree_of(term: Term) -> int:
    """The sum of the term's powers; 0 for a term of levels alone."""
    return sum(part.power for part in term if part.level is None)


def meaning_of(parts: Iterable[Part]) -> frozenset[Part]:
    """What makes two terms the same, whatever their order of parts and their centring."""
    return frozenset(Part(p.variable, p.power, 0, p.level) for p in parts if p.power)


def variables_in(terms: Iterable[Term]) -> list[Variable]:
    """The variables that the terms use, each once."""
    return list(dict.fromkeys(part.variable for term in terms for part in term))


def columns_in(terms: Iterable[Term]) -> list[str]:
    """The table's columns that the terms read, each once."""
    return list(dict.fromkeys(name for v in variables_in(terms) for name in columns_of(v)))


def _part_name(part: Part) -> str:
    name = name_of(part.variable)
    if part.level is not None:
        return f"{name}={part.level}"
    return name if part.power == 1 else f"{name}^{part.power}"


def unique_names(terms: Sequence[Term]) -> list[str]:
    """The terms' names, told apart where a column is itself called `intercept` or `x^2`."""
    names: dict[str, None] = {}
    for term in terms:
        name = ":".join(map(_part_name, term)) if term else "intercept"
        while name in names:
            name += "'"
        names[name] = None
    return list(names)
