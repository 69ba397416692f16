"""Cuts a table into spans by a key, in flat memory. Rows with equal keys stay together."""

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
        """The distinct keys in order, and their rows."""
        keys, counts = np.concatenate(self.keys), np.concatenate(self.counts)
        order = np.argsort(keys, kind="stable")
        keys, counts = keys[order], counts[order]
        while True:
            fractions, exponents = np.frexp(keys)
            keys = np.ldexp(np.floor(np.ldexp(fractions, self.bits)), exponents - self.bits)
            starts = np.flatnonzero(np.append(True, keys[1:] != keys[:-1]))
            keys, counts = keys[starts], np.add.reduceat(counts, starts)
            if len(keys) <= MAX_KEYS:
                self.keys, self.counts = [keys], [counts]
                return keys, counts
            self.bits -= 1


def cut(counts: Floats, wanted: Floats) -> Indices:
    """Where each span but the first starts: as near as can be to the wanted numbers of rows
    before it, while no span is empty. There must be more counts than cuts."""
    before = np.cumsum(counts) - counts
    starts = np.array([np.abs(before - rows).argmin() for rows in wanted], int)
    ranks = np.arange(len(starts))
    room = np.clip(starts - ranks, 1, len(counts) - len(starts))
    return np.asarray(np.maximum.accumulate(room) + ranks)
