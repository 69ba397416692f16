"""The design: from a table's columns to the columns that gdfit computes with, and back to theta."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cache, cached_property, reduce
from operator import mul
from typing import Any, Self

import numpy as np

from gdfit.common.rows import Floats, Indices, Rows
from gdfit.model.centring import Centring, Conversion, conversion_of, converted
from gdfit.model.factor import Factor
from gdfit.model.terms import Atom, Term, positions_of, unique_names
from gdfit.model.variables import Variable, category_of, numbers_of

EPSILON = float(np.finfo(float).eps)
_UNCENTRED = Centring()
# Spreads and shifts are rounded, so that they do not hang on a processor's last digits. Round data
# often lands on whole or half steps, so the rounding turns at these odd shares of a step.
_SPREAD_TURN, _SHIFT_TURN = 0.3, 0.43
_SHIFT_STEPS = 16  # in one spread


@dataclass(frozen=True)
class Design:
    """The well-conditioned columns Z = (term - shift) / spread, and all that defines them.

    Throughout, `coefficients` are the c of a prediction Z c, and `theta` is the same fit in the
    data's own units. The first term is always the constant 1. Without an intercept, its
    coefficient stays 0.
    """

    target: Variable
    terms: list[Term]
    intercept: bool
    shift: Floats
    spread: Floats  # powers of two, so that dividing loses nothing
    centrings: dict[Variable, Centring] = field(default_factory=dict)
    fills: dict[Variable, float] = field(default_factory=dict)  # the value of a gap in a number
    # Each category's levels, the reference first, with their shares of the training rows.
    # A level that is not among them counts as that mix: the average level.
    shares: dict[Variable, dict[str, float]] = field(default_factory=dict)
    groups: tuple[int, ...] | None = None  # that it was learned from; None for all training rows

    @classmethod
    def unscaled(
        cls, target: Variable, terms: list[Term], intercept: bool = True, **learned: Any
    ) -> Self:
        """A design whose columns are the terms themselves."""
        return cls(target, terms, intercept, np.zeros(len(terms)), np.ones(len(terms)), **learned)

    def scaled_for(self, factor: Factor) -> Self:
        """With the shifts and spreads that bring these rows near mean 0 and deviation 1."""
        means, deviations = (values[:-1] for values in factor.moments())
        sizes = deviations if self.intercept else np.hypot(means, deviations)
        sizes = np.where(sizes > 0, sizes, np.where(means != 0, np.abs(means), 1))
        spread = 2 ** np.floor(np.log2(sizes) + _SPREAD_TURN)
        step = spread / _SHIFT_STEPS
        rounded = np.floor(means / step + _SHIFT_TURN) * step
        shift = np.where(deviations > 0, rounded, means) if self.intercept else self.shift.copy()
        shift[0], spread[0] = 0, 1
        return replace(self, shift=shift, spread=spread)

    def only(self, chosen: Sequence[int]) -> Self:
        """The same columns, for some of the terms. The constant must be among them."""
        terms = [self.terms[at] for at in chosen]
        return replace(self, terms=terms, shift=self.shift[chosen], spread=self.spread[chosen])

    @cached_property
    def names(self) -> list[str]:
        """The terms' names."""
        return unique_names(self.terms)

    @cached_property
    def positions(self) -> dict[frozenset[Atom], int]:
        """Each term's position, by its meaning."""
        return positions_of(self.terms)

    def centring(self, variable: Variable) -> Centring:
        """How a variable is centred. Most are not, which is a centre of 0 and a scale of 1."""
        return self.centrings.get(variable, _UNCENTRED)

    # From rows to columns

    def matrix(self, rows: Rows) -> Floats:
        """Z, with shape (rows, terms)."""
        z = np.empty((len(rows), len(self.terms)), order="F")
        z[:, 0] = 1
        np.subtract(self.values(rows), self.shift[1:], out=z[:, 1:])
        z /= self.spread
        return z

    def values(self, rows: Rows) -> Floats:
        """The terms after the first, before shift and spread, with shape (rows, terms - 1)."""
        bare, count = self._bare_columns, len(self.terms) - 1
        has_gaps = self.fills and np.isnan(rows.numbers).any()
        if not has_gaps and len(bare) == count and list(bare.values()) == rows.names[:count]:
            return rows.numbers[:count].T  # the usual case, which needs no copy
        values, of_term = np.empty((count, len(rows))), self._evaluator(rows)
        for at, term in enumerate(self.terms[1:]):
            values[at] = rows.column(bare[at]) if at in bare else of_term(term)
        if has_gaps:  # in bare columns, which may be thousands and so are filled together
            fills = [self.fills.get(bare.get(at, ""), np.nan) for at in range(count)]
            np.copyto(values, np.array(fills)[:, None], where=np.isnan(values))
        return values.T

    def value(self, term: Term, rows: Rows) -> Floats:
        """Any product of the design's atoms, in each row. It may be the rows' own column."""
        return self._evaluator(rows)(term)

    def _evaluator(self, rows: Rows) -> Callable[[Term], Floats]:
        """Computes terms in these rows, and each variable only once, however many it is in."""
        numbers = cache(lambda variable: self.filled(variable, rows))
        codes = cache(lambda variable: self.codes(variable, rows))

        def of_atom(atom: Atom) -> Floats:
            if atom.level is None:
                return self._power(atom, numbers(atom.variable))
            return self._indicator(atom.variable, atom.level).take(codes(atom.variable))

        return lambda term: reduce(mul, map(of_atom, term)) if term else np.ones(len(rows))

    def filled(self, variable: Variable, rows: Rows) -> Floats:
        """A number variable's values, with its gaps filled."""
        values = numbers_of(variable, rows)
        if variable in self.fills and (gaps := np.isnan(values)).any():
            return np.where(gaps, self.fills[variable], values)
        return values

    def codes(self, category: Variable, rows: Rows) -> Indices:
        """Each row's place among the category's levels; -1 for a level that the design lacks."""
        return category_of(category, rows).recoded(list(self.shares[category]))

    def _power(self, atom: Atom, x: Floats) -> Floats:
        if atom.variable not in self.centrings:
            return x if atom.power == 1 else x**atom.power
        centre, scale = self.centrings[atom.variable]
        centres = [centre] * atom.centred + [0.0] * (atom.power - atom.centred)
        scaled = {value: (x - value) / scale for value in set(centres)}
        return reduce(mul, (scaled[value] for value in centres))

    def _indicator(self, category: Variable, level: str) -> Floats:
        """The level's value for each code. The last is for unseen levels, which have its share."""
        shares = self.shares[category]
        by_code = np.zeros(len(shares) + 1)
        if level in shares:
            by_code[list(shares).index(level)], by_code[-1] = 1, shares[level]
        return by_code

    @cached_property
    def _bare_columns(self) -> dict[int, str]:
        """The terms that are just a column as it stands, by their place after the first."""
        return {
            at: atom.variable
            for at, (atom, *others) in enumerate(self.terms[1:])
            if isinstance(atom.variable, str)
            and atom.power == 1
            and not (others or atom.variable in self.centrings)
        }

    # From coefficients to theta

    def thetas(self, coefficients: Floats) -> Floats:
        """The theta of each row of coefficients."""
        slopes = coefficients / self.spread
        slopes[:, 0] -= slopes @ self.shift
        return converted(slopes, self._conversion.to_raw)

    def coefficients(self, thetas: Floats) -> Floats:
        """The coefficients of each row of thetas."""
        slopes = converted(thetas, self._conversion.to_centred)
        coefficients = slopes * self.spread
        coefficients[:, 0] += slopes @ self.shift
        return coefficients

    def raw(self, z: Floats) -> Floats:
        """Rows of Z, or of its factor, over the raw terms: X, as a user would write it."""
        terms = z * self.spread + z[:, :1] * self.shift
        raw = terms.copy() if self.centrings else terms
        for at, multiples in self._conversion.to_centred.items():
            raw[:, at] = terms[:, list(multiples)] @ np.array(list(multiples.values()), float)
        return raw

    @cached_property
    def expansion(self) -> Floats:
        """E, with theta = E c."""
        return self.thetas(np.eye(len(self.terms))).T

    def exact_theta(self, coefficients: Sequence[Fraction | float]) -> Floats:
        """E c in rational arithmetic, since E cancels many digits."""
        theta = [Fraction(0)] * len(self.terms)
        for at, coefficient in enumerate(coefficients):
            slope = Fraction(coefficient) / Fraction(self.spread[at])
            theta[0] -= slope * Fraction(self.shift[at])
            for raw, multiple in self._conversion.to_raw.get(at, {at: 1}).items():
                theta[raw] += slope * multiple
        return np.array(theta, float)

    @cached_property
    def _conversion(self) -> Conversion:
        if not self.centrings:
            return Conversion({}, {})
        return conversion_of(tuple(self.terms), tuple(self.centrings.items()))

    @cached_property
    def rounding(self) -> Floats:
        """The error in each column of Z that comes from storing its input as a float64."""
        offsets = np.abs(self.shift)
        for at, term in enumerate(self.terms if self.centrings else []):
            if len(term) == 1 and term[0].power == term[0].centred == 1:
                centre, scale = self.centring(term[0].variable)
                offsets[at] += abs(centre) / scale
        return EPSILON * offsets / self.spread
