"""Rows in memory, and the part that each column plays: what the reader hands to the maths."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Flags = NDArray[np.bool]
Indices = NDArray[np.integer[Any]]

MAX_LEVELS = 500
MAX_TERMS = 2000
MAX_MAGNITUDE = 1e100  # squares, and sums of squares, stay finite


@dataclass(frozen=True)
class Roles:
    columns: list[str]
    target: str
    features: list[str]
    categories: list[str]  # those of the features that hold text
    weight: str | None
    left_out: dict[str, str]

    @property
    def numbers(self) -> list[str]:
        """The number columns in use, with the target last."""
        features = [name for name in self.features if name not in self.categories]
        return [*features, *([self.weight] if self.weight else []), self.target]

    def ignoring(self, column: str) -> list[str]:
        """The value of `ignore` that leaves out one more column."""
        return [*(name for name, reason in self.left_out.items() if reason == "ignored"), column]


@dataclass(frozen=True)
class Category:
    levels: list[str]
    codes: Indices

    def recoded(self, levels: Sequence[str]) -> Indices:
        """The codes against other levels; -1 where those lack the row's level."""
        position = {level: index for index, level in enumerate(levels)}
        return np.array([position.get(level, -1) for level in self.levels], np.int32)[self.codes]

    def present(self) -> set[str]:
        return {self.levels[code] for code in np.flatnonzero(np.bincount(self.codes))}


@dataclass(frozen=True)
class Rows:
    names: list[str]
    numbers: Floats  # shape (names, rows), so that each column is contiguous
    categories: dict[str, Category]

    def __len__(self) -> int:
        return int(self.numbers.shape[1])

    def column(self, name: str) -> Floats:
        values: Floats = self.numbers[self.names.index(name)]
        return values

    def weights(self, name: str | None) -> Floats:
        return self.column(name) if name else np.ones(len(self))

    def take(self, index: Indices | slice) -> Self:
        numbers = (
            self.numbers[:, index]
            if isinstance(index, slice)
            else self.numbers.take(index, 1, mode="wrap")
        )
        categories = {n: Category(c.levels, c.codes[index]) for n, c in self.categories.items()}
        return type(self)(self.names, numbers, categories)

    def chunks(self, width: int, cells: int = 2**20) -> Iterator[Self]:
        """Runs of rows that stay small when spread over `width` columns."""
        step = max(1, cells // max(width, 1))
        return (self.take(slice(start, start + step)) for start in range(0, len(self), step))

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        categories = {}
        for name in parts[0].categories:
            pieces = [part.categories[name] for part in parts]
            levels = sorted(set().union(*(piece.present() for piece in pieces)))
            categories[name] = Category(levels, np.concatenate([p.recoded(levels) for p in pieces]))
        return cls(parts[0].names, np.hstack([part.numbers for part in parts]), categories)
