"""Gives a code to each level of a category that may have millions of them."""

from collections.abc import Sequence
from functools import cached_property
from itertools import repeat

import numpy as np

from gdfit.common.rows import MISSING_LEVEL, Category, Flags, Floats, Indices, Rows
from gdfit.model.variables import Variable, category_of, numbers_of

# Each row's level: a number stays a number, since a million of them are slow to spell.
Keys = Category | Floats

GAP = np.inf  # the key of a missing number; NaN would not equal itself
# Whole numbers are looked up in a table, if that is small or has few slots for each level.
_SMALL_TABLE, _SLOTS_A_LEVEL = 2**20, 16


def keys_of(variable: Variable, rows: Rows) -> Keys:
    """Each row's level of a category."""
    assert isinstance(variable, tuple)
    operation, inner = variable
    if operation != "C" or inner in rows.categories:
        return category_of(variable, rows)
    keys: Floats = np.fmin(numbers_of(inner, rows), GAP)
    return keys


def gaps_in(keys: Keys) -> Flags:
    """The rows that lack a value."""
    if not isinstance(keys, Category):
        return np.isinf(keys)
    gap = keys.levels.index(MISSING_LEVEL) if MISSING_LEVEL in keys.levels else -1
    return np.asarray(keys.codes == gap)


class LevelIndex:
    """Levels in the order of their codes: all texts, or all numbers."""

    def __init__(self, levels: list[str] | Floats) -> None:
        self.levels = levels
        self._lookup: _Lookup | None = None  # of number levels; built when it is first needed

    @classmethod
    def like(cls, keys: Keys) -> "LevelIndex":
        """An empty index for such keys."""
        return cls([] if isinstance(keys, Category) else np.empty(0))

    def __len__(self) -> int:
        return len(self.levels)

    def __reduce__(self) -> tuple[object, ...]:
        return LevelIndex, (self.levels,)  # without what is quick to build again

    @property
    def keys(self) -> Keys:
        """The levels as keys, as if each were one row."""
        levels = self.levels
        return Category(levels, np.arange(len(levels))) if isinstance(levels, list) else levels

    def only(self, codes: Indices) -> "LevelIndex":
        """An index of the levels that have these codes."""
        levels = self.levels
        if isinstance(levels, list):
            return LevelIndex([levels[code] for code in codes.tolist()])
        return LevelIndex(levels[codes])

    def codes(self, keys: Keys) -> Indices:
        """Each row's code; -1 for a level that the index lacks."""
        if isinstance(keys, Category):
            return self._of_texts(keys.levels).take(keys.codes)
        self._lookup = self._lookup or _Lookup(np.asarray(self.levels, float))
        return self._lookup.codes(keys)

    def add(self, runs: Sequence[Keys]) -> list[Indices]:
        """Appends the new levels of several runs of rows, and returns each run's codes."""
        if isinstance(self.levels, list):
            return [self._add_texts(keys) for keys in runs if isinstance(keys, Category)]
        numbers = [keys for keys in runs if not isinstance(keys, Category)]
        found = [self.codes(keys) for keys in numbers]
        unknown = [np.flatnonzero(codes < 0) for codes in found]
        if any(map(len, unknown)):
            strangers = [keys[rows] for keys, rows in zip(numbers, unknown, strict=True)]
            self.levels = np.append(self.levels, np.unique(np.concatenate(strangers)))
            self._lookup = None
            for codes, rows, keys in zip(found, unknown, strangers, strict=True):
                codes[rows] = self.codes(keys)
        return found

    @cached_property
    def _positions(self) -> dict[str, int]:
        return dict(zip(self.levels, range(len(self)), strict=True))

    def _of_texts(self, texts: list[str]) -> Indices:
        return np.fromiter(map(self._positions.get, texts, repeat(-1)), np.int32, len(texts))

    def _add_texts(self, keys: Category) -> Indices:
        assert isinstance(self.levels, list)
        codes = self._of_texts(keys.levels)
        is_present = np.bincount(keys.codes, minlength=len(codes)) > 0
        unknown = np.flatnonzero((codes < 0) & is_present)
        strangers = [keys.levels[at] for at in unknown.tolist()]
        new = range(len(self), len(self) + len(strangers))
        self._positions.update(zip(strangers, new, strict=True))
        self.levels += strangers
        codes[unknown] = np.arange(new.start, new.stop)
        return codes.take(keys.codes)


class _Lookup:
    """Finds numbers among levels: in a table if they are dense, as IDs are, or else by search."""

    def __init__(self, levels: Floats) -> None:
        self._levels = levels
        self._least, most = levels.min(initial=GAP), levels.max(initial=-GAP)
        slots = max(_SLOTS_A_LEVEL * len(levels), _SMALL_TABLE)
        self._is_dense = self._least <= most < self._least + slots and not np.any(levels % 1)
        if self._is_dense:  # the code at each distance from the least level
            self._codes = np.zeros(int(most - self._least) + 1, np.int32)
            self._codes[(levels - self._least).astype(np.intp)] = np.arange(len(levels))
        else:  # the code of each level, in sorted order
            self._codes = np.argsort(levels, kind="stable").astype(np.int32)
            self._sorted = levels[self._codes]

    def codes(self, keys: Floats) -> Indices:
        """Each key's code; -1 for one that is no level."""
        if not len(self._levels):
            return np.full(len(keys), -1, np.int32)
        if self._is_dense:
            places = np.clip(keys - self._least, 0, len(self._codes) - 1).astype(np.intp)
        else:
            places = np.searchsorted(self._sorted, keys)
        codes = self._codes.take(places, mode="clip")
        return np.where(self._levels.take(codes) == keys, codes, np.int32(-1))
