"""The folds of arrays X and y, for the estimator."""

from collections.abc import Iterator
from itertools import chain
from typing import Any, NamedTuple, Self

import numpy as np

from gdfit.common.params import Data, Descent, Split
from gdfit.common.rows import Floats, Indices, Roles, Rows
from gdfit.common.threads import cores, ordered_map, pool
from gdfit.loading.splits.dealing import groups, sample_keys
from gdfit.loading.tallying.sample import Draw, Sample, sample_size
from gdfit.model.design import Design
from gdfit.model.factor import Factor, merged, piled
from gdfit.model.folds import Folds
from gdfit.model.terms import INTERCEPT, Atom

_BLOCK_CELLS = 2**21  # enough to make the cost of a task and of its Cholesky small
_ROWS_A_COLUMN = 32  # in a block, so that merging factors costs little beside making them
_ONE_FOLD, _FIVE_FOLDS = Split(folds=1), Split(folds=5)  # only a choice of penalty needs several
_WEIGHT, _TARGET = "\0weight", "\0target"  # no column of X has these names


class ArraySummary(NamedTuple):
    """All that is kept of the rows so far. X may be a sparse matrix."""

    factors: list[Factor]  # one for each fold
    counts: list[int]
    sample: Sample | None  # only mini-batches need one

    @classmethod
    def of(
        cls, x: Any, y: Floats, weights: Floats | None, settings: Descent, earlier: Self | None
    ) -> Self:
        """The summary of these rows and the earlier ones. A row of weight 0 is no row."""
        split = _FIVE_FOLDS if "auto" in (settings.ridge, settings.lasso) else _ONE_FOLD
        if earlier and len(earlier.factors) > 1:
            split = _FIVE_FOLDS
        arrays = _Arrays(x, y, weights, split, sum(earlier.counts) if earlier else 0)
        blocks = arrays.summaries()
        if earlier:
            blocks = chain([(earlier.factors, earlier.counts)], blocks)
        piles: list[list[Factor]] = [[] for _ in range(split.folds)]
        counts = [0] * split.folds
        with np.errstate(all="ignore"):
            for factors, more in blocks:
                for fold, factor in enumerate(factors):
                    piles[fold] = piled([*piles[fold], factor])
                    counts[fold] += more[fold]
            factors = [merged(pile) for pile in piles]
        sample = None
        if settings.method == "minibatch":
            draws = list(earlier.sample.draws) if earlier and earlier.sample else []
            sample = Sample(sample_size(x.shape[1]), [*draws, arrays.drawn()])
        return cls(factors, counts, sample)

    @property
    def is_finite(self) -> bool:
        """Whether no row had NaN, infinity, or a value too large to square."""
        with np.errstate(all="ignore"):
            return all(
                np.isfinite(np.vdot(f.matrix, f.matrix) + f.shift.sum()) for f in self.factors
            )

    def folds(self, names: list[str], data: Data) -> Folds:
        """The folds, for columns of these names. Their hold-out is empty."""
        terms = [INTERCEPT, *((Atom(name),) for name in names)]
        monomials = Design.unscaled(_TARGET, terms, data.intercept)
        numbers = self.sample.drawn().rows.numbers if self.sample else np.empty((len(names) + 2, 0))
        columns = [*names, _WEIGHT, _TARGET]
        return Folds(
            design=monomials.scaled_for(Factor.stacked(self.factors)),
            monomials=monomials,
            factors=[*self.factors, Factor.empty(len(terms) + 1)],
            counts=[*self.counts, 0],
            roles=Roles(columns, _TARGET, names, [], _WEIGHT, {}),
            data=data,
            split=_ONE_FOLD if len(self.factors) == 1 else _FIVE_FOLDS,
            sample=Rows(columns, numbers, {}),
            sample_groups=np.zeros(numbers.shape[1], int),
        )


class _Arrays(NamedTuple):
    """The rows of one call."""

    x: Any
    y: Floats
    weights: Floats | None
    split: Split
    before: int  # how many rows earlier calls had

    def summaries(self) -> Iterator[tuple[list[Factor], list[int]]]:
        """For each block, each fold's factor and its rows."""
        width = self.x.shape[1]
        step = max(_BLOCK_CELLS // width, _ROWS_A_COLUMN * width)
        blocks = [slice(start, start + step) for start in range(0, len(self.y), step)]
        if len(blocks) == 1:
            yield self._of_block(blocks[0])
        else:
            with pool(cores()) as executor:
                yield from ordered_map(executor.submit, self._of_block, blocks, 2 * cores())

    def drawn(self) -> Draw:
        """The rows that may end up in the sample."""
        rows = self._counted(slice(0, len(self.y)))
        keys = sample_keys(self.before + rows, self.split)
        chosen = np.sort(np.argsort(keys)[: sample_size(self.x.shape[1])])
        rows = rows[chosen]
        weights = np.ones(len(rows)) if self.weights is None else self.weights[rows]
        numbers = np.vstack([self._dense(rows).T, weights, self.y[rows]])
        return Draw(keys[chosen], np.zeros(len(rows), int), Rows([], numbers, {}))

    def _of_block(self, block: slice) -> tuple[list[Factor], list[int]]:
        if self.split.folds == 1 and (self.weights is None or self.weights[block].all()):
            return [self._factor(block)], [len(self.y[block])]  # with no copy of the block
        rows = self._counted(block)
        fold_of = groups(self.before + rows, self.split)
        folds = [rows[fold_of == fold] for fold in range(self.split.folds)]
        return list(map(self._factor, folds)), list(map(len, folds))

    def _counted(self, block: slice) -> Indices:
        """The block's rows whose weight is above 0."""
        rows = np.arange(*block.indices(len(self.y)))
        return rows if self.weights is None else rows[self.weights[block] > 0]

    def _factor(self, rows: Indices | slice) -> Factor:
        if not len(y := self.y[rows]):
            return Factor.empty(self.x.shape[1] + 2)
        with np.errstate(all="ignore"):
            return Factor.of(
                self._dense(rows), y, None if self.weights is None else self.weights[rows]
            )

    def _dense(self, rows: Indices | slice) -> Floats:
        values: Floats = self.x[rows] if isinstance(self.x, np.ndarray) else self.x[rows].toarray()
        return values
