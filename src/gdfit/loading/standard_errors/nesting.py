"""Whether each level of an absorbed category lies within one cluster."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from gdfit.common.rows import Indices


@dataclass
class Nesting:
    """The cluster of each level, for as long as no level has been seen in two."""

    size: int  # the category's count of levels
    waiting: list[tuple[Indices, Indices]]  # some rows' levels and clusters
    _homes: Indices | None = None  # each level's cluster; -1 for one that has not been seen
    _is_broken: bool = False

    def merge(self, other: Self) -> None:
        """Adds other rows."""
        self._is_broken |= other._is_broken
        self.waiting += other.waiting
        if other._homes is not None:
            seen = np.flatnonzero(other._homes >= 0)
            self.waiting.append((seen, other._homes[seen]))
        self._settle()

    @property
    def holds(self) -> bool:
        """Whether no level has been seen in two clusters."""
        self._settle()
        return not self._is_broken

    def _settle(self) -> None:
        if self._homes is None:
            self._homes = np.full(self.size, -1, np.int32)
        while self.waiting and not self._is_broken:
            levels, clusters = self.waiting.pop()
            before = self._homes[levels]
            self._homes[levels] = np.where(before < 0, clusters, before)
            self._is_broken = bool(np.any(self._homes[levels] != clusters))
        self.waiting = []
