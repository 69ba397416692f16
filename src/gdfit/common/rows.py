"""Rows in memory, and the part that each column plays: what the reader hands to the maths."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Flags = NDArray[np.bool]
Indices = NDArray[np.integer[Any]]

MAX_LEVELS = 500
MAX_TERMS = 2000
MAX_MAGNITUDE = 1e100  # squares, and sums of squares, stay finite
MISSING_LEVEL = "(missing)"  # a gap in a text column, where such rows are kept


@dataclass(frozen=True)
class Roles:
    """The part that each column plays, and how it was read. Plain data, stored with a model."""

    columns: list[str]
    target: str
    features: list[str]
    categories: list[str]  # those of the features and keys that hold text
    weight: str | None
    left_out: dict[str, str]  # each with the reason
    keys: list[str] = field(default_factory=list)  # read for clusters, groups or time
    dates: list[str] = field(default_factory=list)  # read as days since 1970-01-01
    orders: dict[str, list[str]] = field(default_factory=dict)  # of levels, where not sorted text
    never_reference: dict[str, list[str]] = field(default_factory=dict)  # levels such as NA
    formats: dict[str, dict[str, Any]] = field(default_factory=dict)  # units and the like

    @property
    def numbers(self) -> list[str]:
        """The number and date columns in use: features, then keys, weight and target."""
        last = [self.weight, self.target] if self.weight else [self.target]
        others = {*self.categories, *last}
        first = dict.fromkeys([*self.features, *self.keys])
        return [name for name in first if name not in others] + last

    def ignoring(self, column: str) -> list[str]:
        """The value of `ignore` that leaves out one more column."""
        return [*(name for name, reason in self.left_out.items() if reason == "ignored"), column]


@dataclass(frozen=True)
class Account:
    """What became of a table's rows. Plain data."""

    dropped: int = 0
    missing: dict[str, int] = field(default_factory=dict)  # rows with a gap, by column
    notes: list[str] = field(default_factory=list)  # lines for the output


@dataclass(frozen=True)
class Category:
    """A text column: its different values, in no order, and each row's index among them."""

    levels: list[str]
    codes: Indices

    def recoded(self, levels: Sequence[str]) -> Indices:
        """The codes against other levels; -1 where those lack the row's level."""
        return self.coded({level: index for index, level in enumerate(levels)})

    def coded(self, position: Mapping[str, int]) -> Indices:
        """The same, given the code of each of the other levels."""
        return np.array([position.get(level, -1) for level in self.levels], np.int32)[self.codes]

    def present(self) -> set[str]:
        """The levels that some row has."""
        return {self.levels[code] for code in np.flatnonzero(np.bincount(self.codes))}


@dataclass(frozen=True)
class Rows:
    """Rows in memory, column by column. A gap is NaN, or the level MISSING_LEVEL."""

    names: list[str]
    numbers: Floats  # shape (names, rows), so that each column is contiguous
    categories: dict[str, Category]

    def __len__(self) -> int:
        return int(self.numbers.shape[1])

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {name: at for at, name in enumerate(self.names)}

    def column(self, name: str) -> Floats:
        """One number column, not copied."""
        values: Floats = self.numbers[self._positions[name]]
        return values

    def weights(self, name: str | None) -> Floats:
        """The named column, or ones."""
        return self.column(name) if name else np.ones(len(self))

    def take(self, index: Indices | slice) -> Self:
        """Some of the rows."""
        numbers = (
            self.numbers[:, index]
            if isinstance(index, slice)
            else self.numbers.take(index, 1, mode="wrap")
        )
        categories = {n: Category(c.levels, c.codes[index]) for n, c in self.categories.items()}
        return type(self)(self.names, numbers, categories)

    def blocks(self, width: int, cells: int = 2**20) -> Iterator[Self]:
        """Runs of rows that stay small when spread over `width` columns."""
        step = max(1, cells // max(width, 1))
        return (self.take(slice(start, start + step)) for start in range(0, len(self), step))

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """The parts one after another, with the levels that occur in sorted order."""
        categories = {}
        for name in parts[0].categories:
            pieces = [part.categories[name] for part in parts]
            levels = sorted(set().union(*(piece.present() for piece in pieces)))
            position = dict(zip(levels, range(len(levels)), strict=True))
            categories[name] = Category(levels, np.concatenate([p.coded(position) for p in pieces]))
        return cls(parts[0].names, np.hstack([part.numbers for part in parts]), categories)


def ranges_of(numbers: Floats) -> tuple[Floats, Floats]:
    """The least and the greatest value of one column, or of each, gaps aside."""
    return (
        np.fmin.reduce(numbers, axis=-1, initial=np.inf),
        np.fmax.reduce(numbers, axis=-1, initial=-np.inf),
    )
