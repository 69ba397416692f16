"""A uniform random sample that can be merged: the rows with the smallest keys."""

from dataclasses import dataclass, field

import numpy as np

from gdfit.base.params import Split
from gdfit.base.rows import Indices, Rows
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
        self.parts.append((positions[chosen], rows.take(chosen)))

    def absorb(self, other: "Sample") -> None:
        self.parts += other.parts
        held = sum(len(positions) for positions, _ in self.parts)
        if held > 1.5 * self.size or len(self.parts) > 200:
            self.trimmed()

    def trimmed(self) -> tuple[Indices, Rows]:
        """The sample's positions and rows, in table order."""
        positions = np.concatenate([positions for positions, _ in self.parts])
        keys = sample_keys(positions, self.split)
        if len(keys) > self.size:
            self.cutoff = float(np.partition(keys, self.size - 1)[self.size - 1])
        chosen = np.flatnonzero(keys <= self.cutoff)
        self.parts = [(positions[chosen], Rows.joined([r for _, r in self.parts]).take(chosen))]
        return self.parts[0]
