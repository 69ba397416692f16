"""The pass for absorbed categories: sums by level, and the weight of each pair of levels."""

from dataclasses import dataclass, field
from itertools import accumulate, combinations
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse

from gdfit.common.rows import Floats, Indices
from gdfit.loading.passes import CodedBlock
from gdfit.loading.tallying.products import Products
from gdfit.loading.totals import Entry, Totals, family_entries
from gdfit.model.families import Families
from gdfit.model.variables import Variable

_WAITING_PAIRS = 2**24  # 130 MB: sorting them in bulk is far cheaper than merging often


@dataclass
class Pairs:
    """The weight of the rows that have each pair of levels, as a sparse matrix."""

    shape: tuple[int, int]
    # Runs of rows that are not in the matrix yet: their two levels, and their weights.
    waiting: list[tuple[Indices, Indices, Floats | None]] = field(default_factory=list)
    _matrix: Any = None
    _waited: int = 0  # the rows that merges have added to `waiting`

    def merge(self, other: Self, patience: int) -> None:
        """Adds other rows. They wait until they outnumber `patience` and the matrix's entries."""
        self.waiting += other.waiting
        self._waited += sum(len(rows) for rows, _, _ in other.waiting)
        if other._matrix is not None:
            self._matrix = self.summed() + other._matrix
        known = 0 if self._matrix is None else self._matrix.nnz
        if self._waited > max(patience, known):
            self.summed()

    def summed(self) -> Any:
        """Adds the rows that wait, and returns the weights as a CSR array."""
        if self.waiting:
            rows, columns, weights = zip(*self.waiting, strict=True)
            self.waiting, self._waited = [], 0
            at = (np.concatenate(rows), np.concatenate(columns))
            values = np.ones(len(at[0])) if weights[0] is None else np.concatenate(weights)
            more = sparse.csr_array((values, at), shape=self.shape)
            self._matrix = more if self._matrix is None else self._matrix + more
        return sparse.csr_array(self.shape) if self._matrix is None else self._matrix

    def __getstate__(self) -> dict[str, Any]:
        """Only sums travel back from a Dask worker, never rows."""
        self.summed()
        return vars(self)


class LevelSums(NamedTuple):
    """What the pass gathers. The largest category comes first; the rest share one run of codes."""

    # By category. The columns are the monomials, the target and, if the rows have weights, a count
    # of rows. The codes are group · levels + level.
    totals: list[Totals]
    across: list[Pairs]  # for each group: the largest category against the rest
    among: list[Pairs]  # for each group: the rest against each other, above the diagonal
    products: Products | None  # of the columns, if earlier effects were taken off them

    def merge(self, other: Self) -> Self:
        """Adds other rows."""
        for totals, more in zip(self.totals, other.totals, strict=True):
            totals.merge(more)
        for ours, theirs in zip(self.across + self.among, other.across + other.among, strict=True):
            ours.merge(theirs, _WAITING_PAIRS // len(self.across))
        if self.products and other.products:
            self.products.merge(other.products)
        return self


class Summing(NamedTuple):
    """How each block is summed."""

    sizes: dict[Variable, int]  # the levels of each category, the largest first
    groups: int  # how many
    families: Families  # of the monomials; with `effects`, every one is a plain column
    origin: Floats  # taken off each monomial and the target
    weight: str | None
    effects: list[Floats] | None = None  # an earlier estimate, to take off as well

    def of_block(self, block: CodedBlock) -> LevelSums:
        """The sums of one block."""
        rows, families = block.rows, self.families
        weights = rows.column(self.weight) if self.weight else None
        columns = families.plain_columns(rows, self.origin)
        products = None
        if self.effects:
            for variable, effects in zip(self.sizes, self.effects, strict=True):
                columns -= effects.take(block.codes[variable], axis=1, mode="wrap")
            products = Products.of_columns(
                families.design.terms, columns, weights, block.groups, self.groups
            )
        width, entries = len(self.origin), []
        if weights is not None:
            entries.append(Entry(width, columns[0].copy()))
            columns *= weights
        entries += map(Entry, [*families.plain, width - 1], columns)
        entries += family_entries(families, rows, columns[0])
        shape = width + (0 if weights is None else 1)
        groups = block.groups.astype(np.intp)
        totals = [
            Totals((shape, self.groups * size), groups * size + block.codes[variable], entries)
            for variable, size in self.sizes.items()
        ]
        return LevelSums(totals, *self._pairs(block, weights), products)

    def _pairs(self, block: CodedBlock, weights: Floats | None) -> tuple[list[Pairs], list[Pairs]]:
        """The block's `across` and `among`."""
        (largest, size), *rest = self.sizes.items()
        *starts, width = accumulate((size for _, size in rest), initial=0)
        across = [Pairs((size, width)) for _ in range(self.groups)]
        among = [Pairs((width, width)) for _ in range(self.groups)]
        for group in range(self.groups if rest else 0):
            chosen = np.flatnonzero(block.groups == group)
            own = None if weights is None else weights[chosen]
            codes = [block.codes[v][chosen] + at for (v, _), at in zip(rest, starts, strict=True)]
            across[group].waiting = [(block.codes[largest][chosen], other, own) for other in codes]
            among[group].waiting = [(one, other, own) for one, other in combinations(codes, 2)]
        return across, among
