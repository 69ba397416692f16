"""Random folds, hold-out and sample keys, from the seed and a row's position and nothing else."""

import numpy as np

from gdfit.common.params import Split
from gdfit.common.rows import Floats, Indices

_FOLD, _HOLDOUT, _SAMPLE = range(3)  # independent streams of random numbers
_RUN = 100  # rows that give up their share of the hold-out together
_GOLDEN = (5**0.5 - 1) / 2  # its multiples, modulo 1, spread most evenly


def _uniform(counters: Indices, seed: int, stream: int) -> Floats:
    """A random number in [0, 1) for each counter, by SplitMix64, which can jump to any of them."""
    state = counters.astype(np.uint64) + np.uint64(1)
    state *= np.uint64(0x9E3779B97F4A7C15)
    state += np.uint64((3 * seed + stream) * 0xD1342543DE82EF95 % 2**64)
    for bits, multiplier in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        state ^= state >> np.uint64(bits)
        state *= np.uint64(multiplier)
    return np.asarray((state >> np.uint64(11)).view(np.int64) * 2.0**-53, float)


def groups(positions: Indices, split: Split) -> Indices:
    """The fold of the rows at these rising positions, or `split.folds` for one that is held out.

    Each run of `folds` rows is dealt to the folds from a random start, and each run of 100
    gives up its share of the hold-out. So sizes are even, and no period in the rows shows.
    """
    folds = np.arange(split.folds)
    deals = (folds[:, None] + folds) % split.folds  # one for each start
    runs, places = _runs(positions, split.folds)
    starts = (_uniform(runs, split.seed, _FOLD) * split.folds).astype(np.intp)
    group: Indices = deals.astype(np.uint8).take(starts, axis=0).take(places)
    if split.holdout:
        runs, places = _runs(positions, _RUN)
        draws = _uniform(runs, split.seed, _HOLDOUT)[:, None] + np.arange(_RUN) * _GOLDEN
        group[(draws % 1 < split.holdout).take(places)] = split.folds
    return group


def _runs(positions: Indices, length: int) -> tuple[Indices, Indices]:
    """The numbers of the runs that these rows lie in, and each row's place from their start."""
    first, last = positions[[0, -1]] // length if len(positions) else (0, -1)
    return np.arange(first, last + 1), positions - first * length


def sample_keys(positions: Indices, split: Split) -> Floats:
    """A random key for each row. The sample is the rows with the smallest."""
    return _uniform(positions, split.seed, _SAMPLE)


def value_keys(values: Indices, split: Split) -> Floats:
    """A random key for each row, which is the same for equal values."""
    return _uniform(values, split.seed, _FOLD)
