"""The folds of arrays X and y, for the estimator. It has one fold, and holds nothing out."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from gdfit.common.params import Data, Split
from gdfit.common.rows import Floats, Roles, Rows
from gdfit.common.threads import cores, ordered_map, pool
from gdfit.loading.dealing import sample_keys
from gdfit.loading.sample import Draw, Sample, sample_size
from gdfit.model.design import Design
from gdfit.model.factor import Factor, merged
from gdfit.model.folds import Folds
from gdfit.model.terms import INTERCEPT, Part

_BLOCK_CELLS = 2**19  # 4 MB, which stays in the processor's cache
_ROWS_A_COLUMN = 32  # in a block, so that merging factors costs little beside making them
_ONE_FOLD = Split(folds=1)
_WEIGHT, _TARGET = "\0weight", "\0target"  # no column of X has these names


@dataclass(frozen=True)
class ArraySummary:
    """All that is kept of the rows so far. X may be a sparse matrix."""

    factor: Factor
    rows: int
    sample: Sample | None  # only mini-batches need one

    @classmethod
    def of(
        cls, x: Any, y: Floats, weights: Floats | None, sampled: bool, earlier: Self | None
    ) -> Self:
        """These rows and the earlier ones. A row of weight 0 is no row."""
        factor = _factor(x, y, weights)
        counted = np.arange(len(y)) if weights is None else np.flatnonzero(weights)
        before = earlier.rows if earlier else 0
        sample = None
        if sampled:
            size = sample_size(x.shape[1])
            sample = Sample(size, list(earlier.sample.draws) if earlier and earlier.sample else [])
            keys = sample_keys(before + np.arange(len(counted)), _ONE_FOLD)
            chosen = np.sort(np.argsort(keys)[:size])
            rows = _rows(x, y, weights, counted[chosen])
            sample.absorb(Sample(size, [Draw(keys[chosen], np.zeros(len(chosen), int), rows)]))
        with np.errstate(all="ignore"):
            factor = merged([earlier.factor, factor]) if earlier else factor
        return cls(factor, before + len(counted), sample)

    @property
    def is_finite(self) -> bool:
        with np.errstate(all="ignore"):
            return bool(np.isfinite(np.sum(self.factor.matrix**2) + self.factor.shift.sum()))

    def folds(self, names: list[str], data: Data) -> Folds:
        terms = [INTERCEPT, *((Part(name),) for name in names)]
        monomials = Design.unscaled(_TARGET, terms, data.intercept)
        numbers = self.sample.drawn().rows.numbers if self.sample else np.empty((len(names) + 2, 0))
        columns = [*names, _WEIGHT, _TARGET]
        return Folds(
            design=monomials.scaled_for(self.factor),
            monomials=monomials,
            factors=[self.factor, Factor.empty(len(terms) + 1)],
            counts=[self.rows, 0],
            roles=Roles(columns, _TARGET, names, [], _WEIGHT, {}),
            data=data,
            split=_ONE_FOLD,
            sample=Rows(columns, numbers, {}),
            sample_groups=np.zeros(numbers.shape[1], int),
        )


def _dense(x: Any) -> Floats:
    values: Floats = x if isinstance(x, np.ndarray) else x.toarray()
    return values


def _rows(x: Any, y: Floats, weights: Floats | None, chosen: Any) -> Rows:
    chosen_weights = np.ones(len(chosen)) if weights is None else weights[chosen]
    return Rows([], np.vstack([_dense(x[chosen]).T, chosen_weights, y[chosen]]), {})


def _factor(x: Any, y: Floats, weights: Floats | None) -> Factor:
    step = max(_BLOCK_CELLS // x.shape[1], _ROWS_A_COLUMN * x.shape[1])

    def of_block(start: int) -> Factor:
        rows: Any = slice(start, start + step)
        if weights is not None and not weights[rows].all():
            rows = start + np.flatnonzero(weights[rows])
        if not len(y[rows]):
            return Factor.empty(x.shape[1] + 2)
        with np.errstate(all="ignore"):
            return Factor.of(_dense(x[rows]), y[rows], None if weights is None else weights[rows])

    if len(y) <= step:
        return of_block(0)
    with pool(cores()) as executor, np.errstate(all="ignore"):
        blocks = ordered_map(executor.submit, of_block, range(0, len(y), step), 2 * cores())
        return merged(blocks)
