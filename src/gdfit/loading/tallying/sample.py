"""A uniform random sample that can be merged: the rows with the smallest keys."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from gdfit.common.rows import Category, Floats, Indices, Rows

SAMPLE_ROWS = 20_000
SAMPLE_CELLS = 4_000_000  # 32 MB
_SLACK = 1.5  # trimming copies the sample, so it waits until this much more has gathered
_MAX_DRAWS = 200  # past this many, they are joined into one


def sample_size(columns: int) -> int:
    """The most rows to keep of a table this wide."""
    return min(SAMPLE_ROWS, SAMPLE_CELLS // columns)


class Draw(NamedTuple):
    """Some rows, with their random keys and their groups."""

    keys: Floats
    groups: Indices
    rows: Rows

    def up_to(self, cutoff: float) -> Self:
        """The rows whose key is at most the cutoff."""
        chosen = np.flatnonzero(self.keys <= cutoff)
        if len(chosen) == len(self.keys):
            return self
        rows = self.rows.take(chosen)
        rows = replace(rows, categories={c: _pruned(found) for c, found in rows.categories.items()})
        return type(self)(self.keys[chosen], self.groups[chosen], rows)


def _pruned(category: Category) -> Category:
    """Without the levels that no row has, if they are many: they would take up memory."""
    if len(category.levels) <= 2 * len(category.codes):
        return category
    present, codes = np.unique(category.codes, return_inverse=True)
    return Category([category.levels[code] for code in present.tolist()], codes)


@dataclass
class Sample:
    """At least the `size` rows with the smallest keys so far, in table order."""

    size: int
    draws: list[Draw]
    cutoff: float = 1.0  # no row with a larger key can end up in the sample

    def merge(self, other: Self) -> None:
        """Adds the rows that come next in the table."""
        self.draws += [draw.up_to(self.cutoff) for draw in other.draws]
        if len(self.draws) > _MAX_DRAWS:
            self.draws = [self.drawn()]
        elif sum(len(draw.keys) for draw in self.draws) > _SLACK * self.size:
            self._trim()

    def drawn(self) -> Draw:
        """The sample itself."""
        self._trim()
        keys, groups, rows = zip(*self.draws, strict=True)
        return Draw(np.concatenate(keys), np.concatenate(groups), Rows.joined(rows))

    def _trim(self) -> None:
        """Drops all but the `size` rows with the smallest keys."""
        keys = np.concatenate([draw.keys for draw in self.draws])
        if len(keys) > self.size:
            self.cutoff = float(np.partition(keys, self.size - 1)[self.size - 1])
        for at, draw in enumerate(self.draws):  # one at a time, so that no second copy is held
            self.draws[at] = draw.up_to(self.cutoff)
        self.draws = [draw for draw in self.draws if len(draw.keys)]
