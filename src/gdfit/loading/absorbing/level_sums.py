"""The pass for absorbed categories: sums by level, and the weight of each pair of levels."""

from dataclasses import dataclass, field
from itertools import accumulate, combinations
from typing import Any, Self

import numpy as np
from scipy import sparse

from gdfit.common.rows import Floats, Indices
from gdfit.loading.tallying.census import Batch
from gdfit.loading.tallying.products import Products
from gdfit.loading.totals import Entry, Totals, family_entries
from gdfit.model.families import Families
from gdfit.model.variables import Variable, numbers_of

_WAITING_PAIRS = 2**24  # 130 MB: sorting them in bulk is far cheaper than merging often


@dataclass
class Pairs:
    """The weight of the rows that have each pair of levels, as a sparse matrix."""

    shape: tuple[int, int]
    waiting: list[tuple[Indices, Indices, Floats | None]] = field(default_factory=list)
    _matrix: Any = None
    _absorbed: int = 0  # pairs, since the last were added up

    def merge(self, other: Self, patience: int) -> None:
        """Pairs wait until there are `patience` of them, or as many as the matrix has."""
        self.waiting += other.waiting
        self._absorbed += sum(len(rows) for rows, _, _ in other.waiting)
        if other._matrix is not None:
            self._matrix = self.matrix + other._matrix
        known = 0 if self._matrix is None else self._matrix.nnz
        if self._absorbed > max(patience, known):
            self.settle()

    @property
    def matrix(self) -> Any:
        self.settle()
        return sparse.csr_array(self.shape) if self._matrix is None else self._matrix

    def __getstate__(self) -> dict[str, Any]:
        self.settle()
        return vars(self)

    def settle(self) -> None:
        """Adds the rows that wait."""
        if not self.waiting:
            return
        rows, columns, weights = zip(*self.waiting, strict=True)
        self.waiting, self._absorbed = [], 0
        at = (np.concatenate(rows), np.concatenate(columns))
        values = np.ones(len(at[0])) if weights[0] is None else np.concatenate(weights)
        more = sparse.csr_array((values, at), shape=self.shape)
        self._matrix = more if self._matrix is None else self._matrix + more


@dataclass
class LevelSums:
    """The largest category comes first. The levels of the rest are numbered through."""

    # By category. The columns are the monomials, the target and a count of rows; the codes are
    # group · levels + level.
    totals: list[Totals]
    across: list[Pairs]  # for each group: the largest category against the rest
    among: list[Pairs]  # for each group: the rest against each other, above the diagonal
    products: Products | None  # of the columns, if those are not the monomials themselves

    def merge(self, other: Self) -> Self:
        for totals, more in zip(self.totals, other.totals, strict=True):
            totals.merge(more)
        for ours, theirs in zip(self.across + self.among, other.across + other.among, strict=True):
            ours.merge(theirs, _WAITING_PAIRS // len(self.across))
        if self.products and other.products:
            self.products.merge(other.products)
        return self


@dataclass(frozen=True)
class Summing:
    """What all blocks must agree on."""

    sizes: dict[Variable, int]  # the levels of each category, the largest first
    groups: int
    families: Families  # of the monomials; with `effects`, every one is a plain column
    origin: Floats  # taken off each monomial and the target
    weight: str | None
    effects: list[Floats] | None = None  # an earlier estimate, to take off as well

    def of_batch(self, batch: Batch) -> LevelSums:
        rows, families = batch.rows, self.families
        columns = self._columns(batch)
        weights = rows.column(self.weight) if self.weight else None
        products = None
        if self.effects:
            products = Products.of_columns(
                families.design.terms, columns, weights, batch.groups, self.groups
            )
        width, entries = len(self.origin), []
        if weights is not None:
            entries.append(Entry(width, columns[0].copy()))
            columns *= weights
        entries += map(Entry, [*families.plain, width - 1], columns)
        entries += family_entries(families, rows, columns[0])
        shape = width + (0 if weights is None else 1)
        groups = batch.groups.astype(np.intp)
        totals = [
            Totals((shape, self.groups * size), [(groups * size + batch.codes[variable], entries)])
            for variable, size in self.sizes.items()
        ]
        return LevelSums(totals, *self._pairs(batch, weights), products)

    def _columns(self, batch: Batch) -> Floats:
        """The plain monomials and the target, as rows."""
        rows, families = batch.rows, self.families
        columns = np.empty((len(families.plain) + 1, len(rows)))
        columns[0] = 1
        values = families.plain_design.values(rows).T
        np.subtract(values, self.origin[families.plain[1:], None], out=columns[1:-1])
        np.subtract(numbers_of(families.design.target, rows), self.origin[-1], out=columns[-1])
        for variable, effects in zip(self.sizes, self.effects or [], strict=False):
            columns -= effects.take(batch.codes[variable], axis=1, mode="wrap")
        return columns

    def _pairs(self, batch: Batch, weights: Floats | None) -> tuple[list[Pairs], list[Pairs]]:
        (largest, size), *rest = self.sizes.items()
        *starts, width = accumulate((size for _, size in rest), initial=0)
        across = [Pairs((size, width)) for _ in range(self.groups)]
        among = [Pairs((width, width)) for _ in range(self.groups)]
        for group in range(self.groups if rest else 0):
            chosen = np.flatnonzero(batch.groups == group)
            own = None if weights is None else weights[chosen]
            codes = [batch.codes[v][chosen] + at for (v, _), at in zip(rest, starts, strict=True)]
            across[group].waiting = [(batch.codes[largest][chosen], other, own) for other in codes]
            among[group].waiting = [(one, other, own) for one, other in combinations(codes, 2)]
        return across, among
