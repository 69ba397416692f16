"""Random folds, hold-out and sample keys, from the seed and a row's position and nothing else."""

import numpy as np

from gdfit.common.params import Split
from gdfit.common.rows import Floats, Indices

_FOLD, _HOLDOUT, _SAMPLE = range(3)
_RUN = 100  # rows that give up their share of the hold-out together
_GOLDEN = (5**0.5 - 1) / 2  # its multiples, modulo 1, spread most evenly


def _uniform(counters: Indices, seed: int, stream: int) -> Floats:
    """SplitMix64, which can jump to any counter, as numbers in [0, 1)."""
    state = counters.astype(np.uint64) + np.uint64(1)
    state *= np.uint64(0x9E3779B97F4A7C15)
    state += np.uint64((3 * seed + stream) * 0xD1342543DE82EF95 % 2**64)
    for bits, multiplier in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        state ^= state >> np.uint64(bits)
        state *= np.uint64(multiplier)
    return np.asarray((state >> np.uint64(11)).view(np.int64) * 2.0**-53, float)


def groups(positions: Indices, split: Split) -> Indices:
    """Each row's fold by the seed and its position, or `split.folds` if it is held out.

    Each run of `folds` rows is dealt to the folds from a random start, and each run of 100
    gives up its share of the hold-out. So sizes are even, and no period in the rows shows.
    """
    start = _uniform(positions // split.folds, split.seed, _FOLD) * split.folds
    group = ((positions + start.astype(np.int64)) % split.folds).astype(np.uint8)
    if split.holdout:
        phase = _uniform(positions // _RUN, split.seed, _HOLDOUT)
        group[(phase + positions % _RUN * _GOLDEN) % 1 < split.holdout] = split.folds
    return group


def sample_keys(positions: Indices, split: Split) -> Floats:
    """The sample is the rows with the smallest keys."""
    return _uniform(positions, split.seed, _SAMPLE)


def group_keys(values: Indices, split: Split) -> Floats:
    """A random number that is the same for equal values."""
    return _uniform(values, split.seed, _FOLD)
