"""The design: from a table's columns to the columns that gdfit computes with, and back to theta."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property
from itertools import product
from typing import Any, Self

import numpy as np

from gdfit.common.rows import Floats, Rows
from gdfit.model.atom_values import AtomValues
from gdfit.model.factor import Factor
from gdfit.model.terms import Atom, Centring, Term, degree_of, meaning_of, unique_names
from gdfit.model.variables import Variable, numbers_of

EPSILON = float(np.finfo(float).eps)
_UNCENTRED = Centring()

# By position: some terms, each as a sum of others.
Shares = dict[int, dict[int, Fraction]]


@dataclass(frozen=True)
class Design:
    """The well-conditioned columns Z = (term - shift) / spread, and all that they learned.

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
    fills: dict[Variable, float] = field(default_factory=dict)  # stand in for gaps in numbers
    # Each category's levels, the reference first, with their shares of the training rows.
    # A level that is not among them counts as that mix: the average level.
    shares: dict[Variable, dict[str, float]] = field(default_factory=dict)
    groups: tuple[int, ...] | None = None  # that it learned from, unless all the training groups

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
        # Rounded, so that they do not hang on a processor's last digits. Round data often gives
        # whole or half steps, so the cuts lie elsewhere.
        spread = 2 ** np.floor(np.log2(sizes) + 0.3)
        rounded = np.floor(means / spread * 16 + 0.43) / 16 * spread
        shift = np.where(deviations > 0, rounded, means) if self.intercept else self.shift.copy()
        shift[0], spread[0] = 0, 1
        return replace(self, shift=shift, spread=spread)

    def only(self, chosen: Sequence[int]) -> Self:
        """The same columns, for some of the terms. The first must be among them."""
        terms = [self.terms[at] for at in chosen]
        return replace(self, terms=terms, shift=self.shift[chosen], spread=self.spread[chosen])

    def relearned(self, **learned: Any) -> Self:
        """With other fills or shares. The way back to theta stays, and is costly to find."""
        other = replace(self, **learned)
        vars(other).update(_raw_terms=self._raw_terms, _centred_terms=self._centred_terms)
        return other

    @cached_property
    def names(self) -> list[str]:
        return unique_names(self.terms)

    @cached_property
    def positions(self) -> dict[frozenset[Atom], int]:
        """Of the terms, by their meaning."""
        return {meaning_of(term): at for at, term in enumerate(self.terms)}

    @cached_property
    def simplest_first(self) -> list[int]:
        """The terms' positions: the constant, then levels, then numbers by their degree."""
        return sorted(range(len(self.terms)), key=lambda at: degree_of(self.terms[at]))

    # From rows to columns

    def matrix(self, rows: Rows) -> Floats:
        """Z, with shape (rows, terms)."""
        z = np.empty((len(rows), len(self.terms)), order="F")
        z[:, 0] = 1
        np.subtract(self.values(rows), self.shift[1:], out=z[:, 1:])
        z /= self.spread
        return z

    def fitted(self, coefficients: Floats, rows: Rows) -> Floats:
        """Z c, on the scale on which the target was fitted."""
        without, families = self._families
        blocks = map(self._without_levels.matrix, rows.blocks(len(without)))
        fitted = np.concatenate([np.empty(0), *(z @ coefficients[without] for z in blocks)])
        atoms, slopes = AtomValues(self, rows), coefficients / self.spread
        for members in families:
            fitted += atoms.sum_of([self.terms[at] for at in members], slopes[members])
            fitted -= slopes[members] @ self.shift[members]
        return fitted

    @cached_property
    def _families(self) -> tuple[list[int], list[list[int]]]:
        """The positions of the terms without levels, and of those that differ only in levels."""
        without, families = [], defaultdict(list)
        for at, term in enumerate(self.terms):
            if any(atom.level is not None for atom in term):
                families[tuple(atom._replace(level=None) for atom in term)].append(at)
            else:
                without.append(at)
        return without, list(families.values())

    @cached_property
    def _without_levels(self) -> Self:
        return self.only(self._families[0])

    def values(self, rows: Rows) -> Floats:
        """The terms after the first, before shift and spread, with shape (rows, terms - 1)."""
        count = len(self.terms) - 1
        if self._plain_columns == rows.names[:count]:  # the usual case, which needs no copy
            columns = rows.numbers[:count]
            if not (self.fills and np.isnan(columns).any()):
                return columns.T
        atoms = AtomValues(self, rows)
        values = np.empty((count, len(rows)))
        for out, (first, *others) in zip(values, self.terms[1:], strict=True):
            out[:] = atoms.of(first)
            for atom in others:
                out *= atoms.of(atom)
        return values.T

    def filled(self, variable: Variable, rows: Rows) -> Floats:
        """A number variable's values, with its gaps filled."""
        values = numbers_of(variable, rows)
        if variable in self.fills:
            return np.where(np.isnan(values), self.fills[variable], values)
        return values

    def centring(self, variable: Variable) -> Centring:
        return self.centrings.get(variable, _UNCENTRED)

    @cached_property
    def _plain_columns(self) -> list[Variable] | None:
        """The terms' variables, if each term is one variable just as it stands."""
        variables = [term[0].variable for term in self.terms[1:]]
        plain = self.terms[1:] == [(Atom(variable),) for variable in variables]
        return variables if plain and not self.centrings else None

    # From coefficients to theta

    def thetas(self, coefficients: Floats) -> Floats:
        """The theta of each row of coefficients."""
        slopes = coefficients / self.spread
        slopes[:, 0] -= slopes @ self.shift
        return _regrouped(slopes, self._raw_terms)

    def coefficients(self, thetas: Floats) -> Floats:
        """The coefficients of each row of thetas."""
        slopes = _regrouped(thetas, self._centred_terms)
        coefficients = slopes * self.spread
        coefficients[:, 0] += slopes @ self.shift
        return coefficients

    def raw(self, z: Floats) -> Floats:
        """Rows of Z, or of its factor, over the raw terms: X, as a user would write it."""
        terms = z * self.spread + z[:, :1] * self.shift
        raw = terms.copy() if self.centrings else terms
        for at, shares in self._centred_terms.items():
            raw[:, at] = terms[:, list(shares)] @ np.array(list(shares.values()), float)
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
            for row, share in self._raw_terms.get(at, {at: 1}).items():
                theta[row] += slope * share
        return np.array(theta, float)

    @cached_property
    def _raw_terms(self) -> Shares:
        """For each term with a centred variable: how much of each raw term it holds."""
        if not self.centrings:
            return {}
        found: Shares = {}
        for at, term in enumerate(self.terms):
            if any(atom.variable in self.centrings for atom in term):
                found[at] = {}
                for choice in product(*map(self._raw_atoms, term)):
                    row = self.positions[meaning_of(atom for atom, _ in choice)]
                    found[at][row] = math.prod((share for _, share in choice), start=Fraction(1))
        return found

    @cached_property
    def _centred_terms(self) -> Shares:
        """The reverse: how much of each of the design's terms each such raw term holds."""
        found: Shares = {}
        for at in (at for at in self.simplest_first if at in self._raw_terms):
            lower = dict(self._raw_terms[at])
            own, shares = lower.pop(at), defaultdict(Fraction, {at: Fraction(1)})
            for raw, share in lower.items():
                for term, amount in found.get(raw, {raw: 1}).items():
                    shares[term] -= share * amount
            found[at] = {term: share / own for term, share in shares.items()}
        return found

    def _raw_atoms(self, atom: Atom) -> list[tuple[Atom, Fraction]]:
        powers = self.centring(atom.variable).raw_powers(atom)
        return [(atom._replace(power=power), share) for power, share in powers.items()]

    @cached_property
    def rounding(self) -> Floats:
        """The error in each column of Z that comes from storing its input as a float64."""
        offsets = np.abs(self.shift)
        for at, term in enumerate(self.terms if self.centrings else []):
            if len(term) == 1 and term[0].power == term[0].centred == 1:
                centre, scale = self.centring(term[0].variable)
                offsets[at] += abs(centre) / scale
        return EPSILON * offsets / self.spread


def _regrouped(amounts: Floats, sums: Shares) -> Floats:
    """Rows of amounts of some terms, as amounts of the terms that those are sums of."""
    regrouped = amounts.copy()
    regrouped[:, list(sums)] = 0
    for at, shares in sums.items():
        for term, share in shares.items():
            regrouped[:, term] += float(share) * amounts[:, at]
    return regrouped
