"""A uniform random sample that can be merged: the rows with the smallest keys."""

from dataclasses import dataclass, field

import numpy as np

from gdfit.common.params import Split
from gdfit.common.rows import Indices, Rows
from gdfit.summary.split import sample_keys

SAMPLE_ROWS = 20_000
SAMPLE_CELLS = 4_000_000


@dataclass
class Sample:
    size: int
    split: Split
    cutoff: float = 1.0  # no row with a larger key can end up in the sample
    parts: list[tuple[Indices, Rows]] = field(default_factory=list)

    def offer(self, positions: Indices, rows: Rows) -> None:
        chosen = np.flatnonzero(sample_keys(positions, self.split) <= self.cutoff)
        self.parts.append(
            (positions[chosen], rows if len(chosen) == len(rows) else rows.take(chosen))
        )

    def absorb(self, other: "Sample") -> None:
        self.parts += other.parts
        held = sum(len(positions) for positions, _ in self.parts)
        if len(self.parts) > 200:
            self.parts = [self.trimmed()]
        elif held > 1.5 * self.size:
            self._trim()

    def trimmed(self) -> tuple[Indices, Rows]:
        """The sample's positions and rows, in table order."""
        self._trim()
        positions, rows = zip(*self.parts, strict=True)
        return np.concatenate(positions), Rows.joined(rows)

    def _trim(self) -> None:
        keys = sample_keys(np.concatenate([positions for positions, _ in self.parts]), self.split)
        if len(keys) > self.size:
            self.cutoff = float(np.partition(keys, self.size - 1)[self.size - 1])
        parts, self.parts = self.parts, []
        while parts:  # one at a time, so that no second copy of them all is held
            self.offer(*parts.pop(0))
        self.parts = [part for part in self.parts if len(part[0])] or self.parts[:1]
