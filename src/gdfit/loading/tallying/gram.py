"""The sums of products AᵀA, found level by level, and a factor that has the same.

This is fast, but it squares the condition number. `doubts.py` says when that has cost too much.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from gdfit.common.rows import Floats, Indices, Rows
from gdfit.model.factor import Factor
from gdfit.model.families import Families, Family
from gdfit.model.terms import Term
from gdfit.model.variables import numbers_of

# Long sums lose up to 1e-12 of their size. A direction that holds less than this is taken to be
# an exact dependence, as that of a category's indicators, which add up to 1.
_ROUNDING = 1e-11


class _Patch(NamedTuple):
    """Some entries of each group's sums. Its indices broadcast against each other."""

    rows: Indices
    columns: Indices
    sums: Floats


@dataclass
class Gram:
    """For each group, H with H + Hᵀ = AᵀA, where A = √w · [terms - origin, y - origin]."""

    origins: dict[Term | None, float]  # by column, in order. None is the target.
    patches: list[_Patch]  # a block's sums are mostly 0, so they wait here for a merge
    groups: int
    halves: Floats | None = None

    @classmethod
    def of(
        cls, families: Families, origin: Floats, rows: Rows, counts: Indices, weights: Floats | None
    ) -> Self:
        """The rows are sorted by group, and each group has its count of them."""
        design, ends = families.design, np.cumsum(counts)
        plain = np.array([*families.plain, len(design.terms)])
        a = np.empty((len(plain), len(rows)))
        a[0] = 1
        np.subtract(families.plain_design.values(rows).T, origin[plain[1:-1], None], out=a[1:-1])
        np.subtract(numbers_of(design.target, rows), origin[-1], out=a[-1])
        roots = 1.0 if weights is None else np.sqrt(weights)
        if weights is not None:
            a *= roots
        squares = [part @ part.T / 2 for part in np.split(a, ends[:-1], axis=1)]
        patches = [_Patch(plain[:, None], plain, np.array(squares))]

        groups = np.repeat(np.arange(len(counts)), counts)

        def by_cell(cells: Indices, size: int, values: Floats) -> Floats:
            return np.bincount(cells, values, len(counts) * size).reshape(-1, size).astype(float)

        earlier: list[tuple[Family, Indices, Floats]] = []
        for family, cells in zip(families.families, families.cells(rows), strict=True):
            terms, size = family.positions, len(family.positions)
            values, grouped = families.values(family, rows) * roots, groups * size + cells
            is_one = weights is None and not family.numbers
            sums = [by_cell(grouped, size, column if is_one else column * values) for column in a]
            patches.append(_Patch(plain[:, None], terms, np.stack(sums, axis=1)))
            patches.append(_Patch(terms, terms, by_cell(grouped, size, values**2) / 2))
            for other, other_cells, other_values in earlier:
                products, width = values * other_values, len(other.positions)
                if other.categories == family.categories:
                    patches.append(_Patch(terms, other.positions, by_cell(grouped, size, products)))
                else:
                    both = by_cell(grouped * width + other_cells, size * width, products)
                    both = both.reshape(-1, size, width)
                    patches.append(_Patch(terms[:, None], other.positions, both))
            earlier.append((family, cells, values))
        columns = [*design.terms, None]
        return cls(dict(zip(columns, origin.tolist(), strict=True)), patches, len(counts))

    def merge(self, other: Self) -> None:
        """Adds other rows, which may have other levels."""
        self.origins |= other.origins
        halves = self._summed()
        position = {column: at for at, column in enumerate(self.origins)}
        at = np.array([position[column] for column in other.origins])
        for rows, columns, sums in other.patches:
            halves[:, at[rows], at[columns]] += sums
        if other.halves is not None:
            halves[:, at[:, None], at] += other.halves

    def factors(self, terms: list[Term]) -> list[Factor]:
        """One for each group, over these terms, among which are all of its own."""
        position: dict[Term | None, int] = {term: at for at, term in enumerate(terms)}
        at = [position.get(column, len(terms)) for column in self.origins]
        origin = np.array(list(self.origins.values()))
        return [
            Factor(root(half + half.T), origin).widened(at, len(terms) + 1)
            for half in self._summed()
        ]

    def _summed(self) -> Floats:
        width = len(self.origins)
        if self.halves is None:
            self.halves = np.zeros((self.groups, width, width))
        elif more := width - self.halves.shape[1]:
            self.halves = np.pad(self.halves, [(0, 0), (0, more), (0, more)])
        while self.patches:
            rows, columns, sums = self.patches.pop()
            self.halves[:, rows, columns] += sums
        return self.halves


def root(gram: Floats, squares: Floats | None = None) -> Floats:
    """F with FᵀF = gram, in which a dependence that holds but for rounding holds exactly.

    If the gram is a difference, `squares` is the diagonal from before the subtraction.
    """
    squares = gram.diagonal() if squares is None else squares
    if not np.isfinite(gram).all():  # an overflow, which is refused later
        return np.full((1, len(gram)), np.inf)
    used = np.flatnonzero(squares > 0)
    sizes = np.sqrt(squares[used])
    shares, directions = np.linalg.eigh(gram[np.ix_(used, used)] / sizes / sizes[:, None])
    real = shares > _ROUNDING
    matrix = np.zeros((np.count_nonzero(real), len(gram)))
    matrix[:, used] = (directions[:, real] * np.sqrt(shares[real])).T * sizes
    return matrix
