"""A design's columns without a column for each level.

A family is the terms that differ only in their levels, such as `city=Leeds:area` and
`city=York:area`. In any row at most one of them is not 0, so one cell and one value say it all.
"""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from gdfit.common.rows import Floats, Indices, Rows
from gdfit.model.design import Design
from gdfit.model.terms import INTERCEPT, Term
from gdfit.model.variables import Variable, category_of

FEW_TERMS = 4  # BLAS multiplies this many plain columns faster than they are summed by level


class Family(NamedTuple):
    """A cell is one combination of the categories' levels."""

    categories: tuple[Variable, ...]
    numbers: Term  # what each of its terms is multiplied by
    positions: Indices  # of each cell's term in the design; -1 if it has none, as a reference


@dataclass(frozen=True)
class Families:
    """A design's terms, as plain columns and families."""

    design: Design
    plain: list[int]  # the positions of the terms that are in no family, the constant first
    plain_design: Design
    families: list[Family]

    @classmethod
    def of(cls, design: Design) -> Self:
        members: dict[tuple[tuple[Variable, ...], Term], dict[int, int]] = {}
        codes = {v: {x: at for at, x in enumerate(shares)} for v, shares in design.shares.items()}
        for at, term in enumerate(design.terms if codes else []):
            levels = {atom.variable: atom.level for atom in term if atom.level is not None}
            if categories := tuple(sorted(levels, key=str)):
                cell = 0
                for variable in categories:
                    cell = cell * len(codes[variable]) + codes[variable][levels[variable]]
                numbers = tuple(atom for atom in term if atom.level is None)
                members.setdefault((categories, numbers), {})[cell] = at

        families, taken = [], set[int]()
        for (categories, numbers), by_cell in members.items():
            if len(by_cell) > FEW_TERMS:
                positions = np.full(math.prod(len(codes[v]) for v in categories), -1)
                positions[list(by_cell)] = list(by_cell.values())
                families.append(Family(categories, numbers, positions))
                taken.update(by_cell.values())
        plain = [at for at in range(len(design.terms)) if at not in taken]
        return cls(design, plain, design.only(plain), families)

    @classmethod
    def none(cls, design: Design) -> Self:
        """With every term as a plain column."""
        return cls(design, list(range(len(design.terms))), design, [])

    def cells(self, rows: Rows) -> list[Indices]:
        """For each family, each row's cell. The design must know all the rows' levels."""
        shares = self.design.shares
        used = {variable for family in self.families for variable in family.categories}
        codes = {v: category_of(v, rows).recoded(list(shares[v])).astype(np.intp) for v in used}
        found: list[Indices] = []
        for first, *others in (family.categories for family in self.families):
            cells = codes[first]
            for variable in others:
                cells = cells * len(shares[variable]) + codes[variable]
            found.append(cells)
        return found

    def values(self, family: Family, rows: Rows) -> Floats:
        """Each row's value in its cell, before shift and spread."""
        if not family.numbers:
            return np.ones(len(rows))
        return replace(self.design, terms=[INTERCEPT, family.numbers]).values(rows)[:, 0]

    def fitted(self, coefficients: Floats, rows: Rows) -> Floats:
        """The families' atom of Z c."""
        design, fitted = self.design, np.zeros(len(rows))
        slopes = np.append(coefficients / design.spread, 0)  # position -1 takes the 0
        for family, cells in zip(self.families, self.cells(rows), strict=True):
            terms = family.positions[family.positions >= 0]
            fitted += slopes[family.positions][cells] * self.values(family, rows)
            fitted -= slopes[terms] @ design.shift[terms]
        return fitted
