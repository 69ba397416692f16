"""Computes with a design's levels by looking them up, not by a column for each level.

A family is the terms that differ only in their levels, such as `city=Leeds:area` and
`city=York:area`. Each row lies in one cell of a family, which is one combination of levels, and
all the family's other terms are 0 there. So the work for a row does not grow with the levels.
"""

from collections import defaultdict
from typing import NamedTuple, Self

import numpy as np

from gdfit.common.rows import Floats, Indices, Rows
from gdfit.model.design import Design
from gdfit.model.terms import Term
from gdfit.model.variables import Variable, numbers_of

_FEW_TERMS = 4  # BLAS multiplies this many plain columns faster than they are looked up
_CACHED_CELLS = 2**18  # this many numbers stay in the processor's cache


class Family(NamedTuple):
    """Terms that differ only in their levels."""

    categories: tuple[Variable, ...]
    numbers: Term  # the atoms that all its terms share
    positions: Indices  # of each cell's term in the design; -1 if it has none, as a reference


class Families(NamedTuple):
    """A design's terms, sorted into families and plain columns."""

    design: Design
    families: list[Family]
    plain: list[int]  # the positions of the terms that are in no family, the constant first
    plain_design: Design  # of those terms alone

    @classmethod
    def of(cls, design: Design) -> Self:
        """With every family that is large enough to repay looking up."""
        families = []
        for (categories, numbers), members in _alike(design).items():
            if len(members) > _FEW_TERMS:
                positions = np.full([len(design.shares[v]) for v in categories], -1)
                for cell, at in members.items():
                    positions[cell] = at
                families.append(Family(categories, numbers, positions.ravel()))
        taken = {at for family in families for at in family.positions.tolist()}
        plain = [at for at in range(len(design.terms)) if at not in taken]
        return cls(design, families, plain, design.only(plain))

    @classmethod
    def none(cls, design: Design) -> Self:
        """With every term as a plain column."""
        return cls(design, [], list(range(len(design.terms))), design)

    def plain_columns(self, rows: Rows, origin: Floats) -> Floats:
        """The plain terms and last the target, less their origin, with shape (columns, rows).

        `origin` has a number for each term of the design, and last one for the target.
        """
        columns = np.empty((len(self.plain) + 1, len(rows)))
        columns[0] = 1
        values = self.plain_design.values(rows).T
        np.subtract(values, origin[self.plain[1:], None], out=columns[1:-1])
        np.subtract(numbers_of(self.design.target, rows), origin[-1], out=columns[-1])
        return columns

    def cells(self, rows: Rows) -> list[Indices]:
        """For each family, each row's cell. The design must know all the rows' levels."""
        codes = self._codes(rows)
        found: list[Indices] = []
        for first, *others in (family.categories for family in self.families):
            cells = codes[first]
            for variable in others:
                cells = cells * len(self.design.shares[variable]) + codes[variable]
            found.append(cells)
        return found

    def values(self, family: Family, rows: Rows) -> Floats:
        """Each row's value in its cell, before shift and spread."""
        return self.design.value(family.numbers, rows)

    def fitted(self, coefficients: Floats, rows: Rows) -> Floats:
        """Z c: each row's prediction, on the scale on which the target was fitted."""
        fitted, start = self.fitted_by_level(coefficients, rows), 0
        design = self.plain_design
        slopes = coefficients[self.plain] / design.spread
        for block in rows.blocks(len(slopes), _CACHED_CELLS):
            shifted = design.values(block) - design.shift[1:]
            fitted[start : start + len(block)] += shifted @ slopes[1:] + slopes[0]
            start += len(block)
        return fitted

    def fitted_by_level(self, coefficients: Floats, rows: Rows) -> Floats:
        """What the families add to Z c. A level that the design lacks gets the average."""
        design, codes, fitted = self.design, self._codes(rows), np.zeros(len(rows))
        slopes = np.append(coefficients / design.spread, 0)  # position -1 takes the 0
        for family in self.families:
            shares = [list(design.shares[variable].values()) for variable in family.categories]
            table = slopes[family.positions].reshape(list(map(len, shares)))
            for axis, mix in enumerate(shares):  # the average goes last, where code -1 finds it
                average = np.tensordot(table, mix, (axis, 0))
                table = np.concatenate([table, np.expand_dims(average, axis)], axis)
            own_slopes = table[tuple(codes[variable] for variable in family.categories)]
            terms = family.positions[family.positions >= 0]
            fitted += own_slopes * self.values(family, rows)
            fitted -= slopes[terms] @ design.shift[terms]
        return fitted

    def _codes(self, rows: Rows) -> dict[Variable, Indices]:
        used = {variable for family in self.families for variable in family.categories}
        return {variable: self.design.codes(variable, rows).astype(np.intp) for variable in used}


_Members = dict[tuple[int, ...], int]  # the terms' positions, by the codes of their levels


def _alike(design: Design) -> dict[tuple[tuple[Variable, ...], Term], _Members]:
    """The terms with levels that the design knows, by their categories and their other atoms."""
    codes = {v: {level: at for at, level in enumerate(known)} for v, known in design.shares.items()}
    found: dict[tuple[tuple[Variable, ...], Term], _Members] = defaultdict(dict)
    for at, term in enumerate(design.terms if codes else []):
        levels = {atom.variable: atom.level for atom in term if atom.level is not None}
        if levels and all(level in codes[variable] for variable, level in levels.items()):
            categories = tuple(sorted(levels, key=str))
            numbers = tuple(atom for atom in term if atom.level is None)
            found[categories, numbers][tuple(codes[v][levels[v]] for v in categories)] = at
    return found
