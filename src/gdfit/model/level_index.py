"""Numbers the levels of a category that may have millions, with no Python work for each row."""

from collections.abc import Sequence
from functools import cached_property
from itertools import repeat

import numpy as np

from gdfit.common.rows import MISSING_LEVEL, Category, Flags, Floats, Indices, Rows
from gdfit.model.variables import Variable, category_of, numbers_of

# Each row's level: a number stays a number, since a million of them are slow to spell.
Keys = Category | Floats

GAP = np.inf  # a missing number as a key, which equals itself as NaN does not
_SPARSEST = 16  # whole numbers are looked up in a table if it takes at most this many slots a level
_SMALL_TABLE = 2**20


def keys_of(variable: Variable, rows: Rows) -> Keys:
    """Of a variable that is a category."""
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
        """As of one row for each level."""
        levels = self.levels
        return Category(levels, np.arange(len(levels))) if isinstance(levels, list) else levels

    def only(self, codes: Indices) -> "LevelIndex":
        levels = self.levels
        if isinstance(levels, list):
            return LevelIndex([levels[code] for code in codes.tolist()])
        return LevelIndex(levels[codes])

    def codes(self, keys: Keys) -> Indices:
        """Each row's code; -1 for a level that the index lacks."""
        if isinstance(keys, Category):
            return self._of_texts(keys.levels).take(keys.codes)
        if not len(self):
            return np.full(len(keys), -1, np.int32)
        codes = self._candidates(keys)
        return np.where(np.take(self.levels, codes) == keys, codes, np.int32(-1))

    def add(self, runs: Sequence[Keys]) -> list[Indices]:
        """The codes of several runs of rows, whose new levels are appended."""
        if isinstance(self.levels, list):
            return [self._add_texts(keys) for keys in runs if isinstance(keys, Category)]
        numbers = [keys for keys in runs if not isinstance(keys, Category)]
        found = [self.codes(keys) for keys in numbers]
        unknown = [np.flatnonzero(codes < 0) for codes in found]
        if any(map(len, unknown)):
            strangers = [keys[rows] for keys, rows in zip(numbers, unknown, strict=True)]
            self.levels = np.append(self.levels, np.unique(np.concatenate(strangers)))
            for stale in ("_table", "_sorted"):
                vars(self).pop(stale, None)
            for codes, rows, keys in zip(found, unknown, strangers, strict=True):
                codes[rows] = self.codes(keys)
        return found

    # Texts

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

    # Numbers

    def _candidates(self, keys: Floats) -> Indices:
        """For each key, the one code that it can have."""
        if self._table is not None:
            least, table = self._table
            return table.take(np.clip(keys - least, 0, len(table) - 1).astype(np.intp))
        order, ordered = self._sorted
        return order.take(np.searchsorted(ordered, keys), mode="clip")

    @cached_property
    def _table(self) -> tuple[float, Indices] | None:
        """The least level, and the code at each distance from it, if levels are as IDs are."""
        levels = np.asarray(self.levels, float)
        least, most = levels.min(), levels.max()
        if most >= least + max(_SPARSEST * len(levels), _SMALL_TABLE) or np.any(levels % 1):
            return None
        table = np.zeros(int(most - least) + 1, np.int32)
        table[(levels - least).astype(np.intp)] = np.arange(len(levels))
        return least, table

    @cached_property
    def _sorted(self) -> tuple[Indices, Floats]:
        order = np.argsort(self.levels, kind="stable").astype(np.int32)
        return order, np.take(self.levels, order)
