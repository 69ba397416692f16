"""Cuts a table into spans by a key, in flat memory. Rows with equal keys stay together."""

from bisect import bisect
from dataclasses import dataclass
from typing import Self

import numpy as np

from gdfit.common.rows import Floats, Indices

# Past this many distinct keys, near ones are counted together. A cut then misses by a few rows.
MAX_KEYS = 1_000_000
_ALL_BITS = 53  # of a float64


@dataclass
class KeyCounts:
    """How many rows have each key, rounded down to `bits` binary digits."""

    keys: list[Floats]
    counts: list[Floats]
    bits: int = _ALL_BITS

    @classmethod
    def of(cls, keys: Floats) -> Self:
        """Of one block's keys."""
        distinct, counts = np.unique(keys, return_counts=True)
        return cls([distinct], [counts.astype(float)])

    def merge(self, other: Self) -> Self:
        """Adds more rows. The result does not depend on their order."""
        self.keys += other.keys
        self.counts += other.counts
        self.bits = min(self.bits, other.bits)
        if sum(map(len, self.keys)) > 2 * MAX_KEYS:
            self.totals()
        return self

    def totals(self) -> tuple[Floats, Floats]:
        """The distinct keys in order, and the rows of each. Too many keys lose binary digits."""
        keys, counts = np.concatenate(self.keys), np.concatenate(self.counts)
        order = np.argsort(keys, kind="stable")
        keys, counts = keys[order], counts[order]

        def fits(bits: int) -> bool:
            return int(np.count_nonzero(np.diff(_rounded(keys, bits)))) < MAX_KEYS

        if not fits(self.bits):  # then find the most digits that do
            self.bits = bisect(range(self.bits), False, key=lambda bits: not fits(bits)) - 1
        keys = _rounded(keys, self.bits)
        starts = np.flatnonzero(np.append(True, keys[1:] != keys[:-1]))
        self.keys, self.counts = [keys[starts]], [np.add.reduceat(counts, starts)]
        return self.keys[0], self.counts[0]


def _rounded(keys: Floats, bits: int) -> Floats:
    """Rounded down to this many binary digits."""
    fractions, exponents = np.frexp(keys)
    return np.asarray(np.ldexp(np.floor(fractions * 2.0**bits), exponents - bits))


def cut(counts: Floats, wanted: Floats) -> Indices:
    """The index of the key at which each span but the first starts.

    Each has as nearly as can be the `wanted` number of rows before it, while no span is empty.
    There must be more counts than cuts.
    """
    before = np.cumsum(counts) - counts
    starts = np.array([np.abs(before - rows).argmin() for rows in wanted], int)
    # Each start must lie past the one before, and leave a key for each later span.
    ranks = np.arange(len(starts))
    room = np.clip(starts - ranks, 1, len(counts) - len(starts))
    return np.asarray(np.maximum.accumulate(room) + ranks)
