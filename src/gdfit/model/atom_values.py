"""The values of a design's powers and levels in some rows."""

import math
from typing import TYPE_CHECKING

import numpy as np

from gdfit.common.rows import Floats, Indices, Rows
from gdfit.model.terms import Atom, Term
from gdfit.model.variables import Variable, category_of

if TYPE_CHECKING:
    from gdfit.model.design import Design


class AtomValues:
    """Each variable is computed once, however many terms it is in."""

    def __init__(self, design: "Design", rows: Rows) -> None:
        self._design, self._rows = design, rows
        self._numbers: dict[Variable, Floats] = {}
        self._levels: dict[Variable, Indices] = {}

    def of(self, atom: Atom) -> Floats:
        if atom.level is None:
            return self._power(atom)
        return self._indicator(atom.variable, atom.level)

    def _power(self, atom: Atom) -> Floats:
        if atom.variable not in self._numbers:
            self._numbers[atom.variable] = self._design.filled(atom.variable, self._rows)
        x = self._numbers[atom.variable]
        if atom.variable not in self._design.centrings:
            return x if atom.power == 1 else x**atom.power
        centre, scale = self._design.centrings[atom.variable]
        factors = [(x - centre) / scale] * atom.centred + [x / scale] * (atom.power - atom.centred)
        return math.prod(factors[1:], start=factors[0])

    def sum_of(self, terms: list[Term], slopes: Floats) -> Floats:
        """Of terms that differ only in their levels. Each row looks up its own slope."""
        variables = [atom.variable for atom in terms[0] if atom.level is not None]
        shares = [self._design.shares[variable] for variable in variables]
        table = np.zeros([len(levels) for levels in shares])
        places = [{level: at for at, level in enumerate(levels)} for levels in shares]
        for term, slope in zip(terms, slopes, strict=True):
            levels = (atom.level for atom in term if atom.level is not None)
            cell = tuple(place.get(level, -1) for place, level in zip(places, levels, strict=True))
            if -1 not in cell:  # else the design has not seen the level, and the term is 0
                table[cell] = slope
        for axis, mix in enumerate(shares):  # an unseen level's code, -1, finds the average
            average = np.tensordot(table, list(mix.values()), (axis, 0))
            table = np.concatenate([table, np.expand_dims(average, axis)], axis)
        values: Floats = table[tuple(map(self._codes, variables))]
        return math.prod((self._power(p) for p in terms[0] if p.level is None), start=values)

    def _codes(self, variable: Variable) -> Indices:
        if variable not in self._levels:
            levels = list(self._design.shares[variable])
            self._levels[variable] = category_of(variable, self._rows).recoded(levels)
        return self._levels[variable]

    def _indicator(self, variable: Variable, level: str) -> Floats:
        shares, codes = self._design.shares[variable], self._codes(variable)
        by_code = np.zeros(len(shares) + 1)
        if level in shares:
            by_code[list(shares).index(level)], by_code[-1] = 1, shares[level]
        return by_code[codes]
