"""The Gram matrix AᵀA, summed level by level, and a factor with the same sums.

This is fast, but it squares the condition number. accuracy/checks.py says when that has cost too
much.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from gdfit.common.rows import Floats, Indices, Rows
from gdfit.common.threads import cores, pool
from gdfit.model.factor import Factor
from gdfit.model.families import Families, Family
from gdfit.model.terms import Term

# Long sums lose up to 1e-12 of their size. A direction that holds less than this is taken to be
# an exact dependence, as that of a category's indicators, which add up to 1.
_ROUNDING = 1e-11


class _Patch(NamedTuple):
    """Some entries of H: `H[:, rows, columns] += sums` adds them."""

    rows: Indices
    columns: Indices
    sums: Floats


@dataclass
class Gram:
    """AᵀA for each group, where A = √w · [terms - origin, y - origin].

    It is kept as H, with H + Hᵀ = AᵀA, so that the product of two columns is added only once.
    """

    origins: dict[Term | None, float]  # by column, in order. None is the target.
    patches: list[_Patch]  # a block's H is mostly 0, so only these entries wait for a merge
    groups: int  # how many
    halves: Floats | None = None  # H, with shape (groups, columns, columns)

    @classmethod
    def of(
        cls, families: Families, origin: Floats, rows: Rows, counts: Indices, weights: Floats | None
    ) -> Self:
        """Of rows that are sorted by group. `counts` says how many each group has."""
        design, ends = families.design, np.cumsum(counts)
        plain = np.array([*families.plain, len(design.terms)])
        a = families.plain_columns(rows, origin)
        roots = 1.0 if weights is None else np.sqrt(weights)
        if weights is not None:
            a *= roots
        squares = [own @ own.T / 2 for own in np.split(a, ends[:-1], axis=1)]
        patches = [_Patch(plain[:, None], plain, np.array(squares))]

        groups = np.repeat(np.arange(len(counts)), counts)

        def by_cell(cells: Indices, size: int, values: Floats) -> Floats:
            """The sums, with shape (groups, size), for cells that are numbered through."""
            return np.bincount(cells, values, len(counts) * size).reshape(-1, size).astype(float)

        # Each family against the plain columns, against itself, and against the earlier families.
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
                if other.categories == family.categories:  # only equal cells meet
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
        """One factor for each group, over these terms, which must include all of its own."""
        position: dict[Term | None, int] = {term: at for at, term in enumerate(terms)}
        at = [position.get(column, len(terms)) for column in self.origins]
        origin = np.array(list(self.origins.values()))
        with pool(cores()) as executor:
            roots = list(executor.map(root, (half + half.T for half in self._summed())))
        return [Factor(matrix, origin).widened(at, len(terms) + 1) for matrix in roots]

    def _summed(self) -> Floats:
        """H, with room for all columns and with the patches added."""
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
    eigenvalues, directions = np.linalg.eigh(gram[np.ix_(used, used)] / sizes / sizes[:, None])
    real = eigenvalues > _ROUNDING
    matrix = np.zeros((np.count_nonzero(real), len(gram)))
    matrix[:, used] = (directions[:, real] * np.sqrt(eigenvalues[real])).T * sizes
    return matrix
