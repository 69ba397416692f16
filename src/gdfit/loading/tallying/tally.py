"""The sums that stand for a table: one map (rows to a tally) and one merge (two tallies to one)."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from gdfit.common.rows import MISSING_LEVEL, Category, Floats, Indices, Rows, ranges_of
from gdfit.loading.tallying.products import Products
from gdfit.loading.tallying.scheme import Scheme
from gdfit.model.folds import LevelCounts, Levels
from gdfit.model.variables import category_of, numbers_of


@dataclass
class Tally:
    """What some rows add up to. The last group is the hold-out; the others are training rows."""

    products: Products
    counts: Indices  # rows in each group
    levels: Levels
    low: Floats  # the least of each number column, over the training rows
    high: Floats  # the greatest
    log_weight: float  # the sum of the training rows' log weights

    @classmethod
    def of(cls, scheme: Scheme, rows: Rows, groups: Indices) -> Self:
        """The tally of these rows. Raises a `RowError` for one where a variable is undefined."""
        # Each variable is computed before the rows are sorted, so that an error names its row.
        numbers_of(scheme.specification.target, rows)
        levels = _levels(scheme, rows, groups)
        scheme.check_size(levels, len(rows))

        counts = np.bincount(groups, minlength=scheme.groups)
        by_group = rows.take(np.argsort(groups, kind="stable"))
        weights = by_group.column(scheme.roles.weight) if scheme.roles.weight else None
        training = slice(counts[:-1].sum())
        low, high = ranges_of(by_group.numbers[:, training])
        return cls(
            Products.of(scheme.layout(levels), by_group, counts, weights),
            counts,
            levels,
            low,
            high,
            0.0 if weights is None else float(np.log(weights[training]).sum()),
        )

    def merge(self, other: Self, scheme: Scheme) -> None:
        """Adds another tally's rows."""
        for variable, theirs in other.levels.items():
            ours = self.levels.setdefault(variable, {})
            for level, counts in theirs.items():
                if known := ours.get(level):
                    counts = LevelCounts(known.rows + counts.rows, known.weight + counts.weight)
                ours[level] = counts
        self.counts = self.counts + other.counts
        scheme.check_size(self.levels, int(self.counts.sum()))
        self.products.merge(other.products)
        self.low, self.high = np.fmin(self.low, other.low), np.fmax(self.high, other.high)
        self.log_weight += other.log_weight


def _levels(scheme: Scheme, rows: Rows, groups: Indices) -> Levels:
    """Counts the levels that these rows have, and their gaps."""
    weights = rows.column(scheme.roles.weight) if scheme.roles.weight else None

    def counted(category: Category) -> dict[str, LevelCounts]:
        cells = category.codes.astype(np.intp) * scheme.groups + groups
        shape = (len(category.levels), scheme.groups)
        counts = weighed = np.bincount(cells, None, math.prod(shape)).reshape(shape).astype(float)
        if weights is not None:
            weighed = np.bincount(cells, weights, math.prod(shape)).reshape(shape).astype(float)
        present = np.flatnonzero(counts.any(axis=1)).tolist()
        return {category.levels[at]: LevelCounts(counts[at], weighed[at]) for at in present}

    found = {variable: counted(category_of(variable, rows)) for variable in scheme.categories}
    for variable in scheme.doubtful:
        gaps = np.isnan(numbers_of(variable, rows))
        if gaps.any():
            by_gap = counted(Category(["present", MISSING_LEVEL], gaps.astype(np.intp)))
            found[variable] = {MISSING_LEVEL: by_gap[MISSING_LEVEL]}
    return found
