"""The model's terms: how the columns of a table become the columns of X."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from gdfit.common.rows import Floats, Rows

INTERCEPT = "intercept"


@dataclass(frozen=True)
class Term:
    """A number column, one of its powers, or one level of a category.

    Raw powers are nearly collinear, so power k > 1 is computed as
    ((x - origin) / scale) * ((x - centre) / scale)^(k - 1). Together with the lower powers this
    spans what x^k does: `origin` is the centre where there is an intercept, and else 0.
    """

    column: str
    level: str | None = None
    power: int = 1
    origin: float = 0.0
    centre: float = 0.0
    scale: float = 1.0

    @property
    def name(self) -> str:
        if self.level is not None:
            return f"{self.column}={self.level}"
        return self.column if self.power == 1 else f"{self.column}^{self.power}"

    def polynomial(self) -> list[Fraction]:
        """The exact coefficients of 1, x, x², ... in this term."""
        if self.power == 1:
            return [Fraction(0), Fraction(1)]
        coefficients = [Fraction(1)]
        scale = Fraction(self.scale)
        for root in map(Fraction, [self.origin, *[self.centre] * (self.power - 1)]):
            pairs = zip([Fraction(0), *coefficients], [*coefficients, Fraction(0)], strict=True)
            coefficients = [(lower - root * same) / scale for lower, same in pairs]
        return coefficients


def powers(column: str, values: Floats, degree: int, intercept: bool) -> list[Term]:
    if degree == 1:
        return [Term(column)]
    low, high = (float(values.min()), float(values.max())) if len(values) else (0.0, 0.0)
    centre = min(max(math.fsum(values) / max(len(values), 1), low), high)
    scale = math.ldexp(1, math.frexp(high - low or max(abs(centre), 1))[1] - 1)
    origin = centre if intercept else 0.0
    higher = (Term(column, None, power, origin, centre, scale) for power in range(2, degree + 1))
    return [Term(column), *higher]


def unique_names(terms: Sequence[Term]) -> list[str]:
    """Term names, told apart where a column is itself called `intercept` or `x^2`."""
    names = {INTERCEPT: None}
    for term in terms:
        name = term.name
        while name in names:
            name += "'"
        names[name] = None
    return list(names)[1:]


def design(terms: Sequence[Term], rows: Rows) -> Floats:
    """The terms' values, with shape (rows, terms)."""
    if [term.power == 1 and term.column for term in terms] == rows.names[: len(terms)]:
        return rows.numbers[: len(terms)].T
    values = np.zeros((len(terms), len(rows)))
    numbers = dict(zip(rows.names, rows.numbers, strict=True))
    places: dict[str, dict[str, int]] = {}
    for at, (out, term) in enumerate(zip(values, terms, strict=True)):
        if term.level is not None:
            places.setdefault(term.column, {})[term.level] = at
        elif term.power == 1:
            out[:] = numbers[term.column]
        else:
            x = numbers[term.column]
            out[:] = (x - term.origin) / term.scale
            centred = (x - term.centre) / term.scale
            for _ in range(term.power - 1):
                out *= centred
    for column, place in places.items():
        category = rows.categories[column]
        term_of = np.array([place.get(level, -1) for level in category.levels], int)[category.codes]
        marked = np.flatnonzero(term_of >= 0)
        values[term_of[marked], marked] = 1
    return values.T
