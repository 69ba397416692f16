"""What a scan learns about a table. It adds up over blocks to the same result in any order."""

from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from gdfit.common.rows import MAX_LEVELS, Floats
from gdfit.reading.cells.forms import Form, marker_key
from gdfit.reading.judging.closing import Ending, merge_endings

FEW_WORDS = 10  # so many different words in a number column can still be named one by one
MAX_EXACT = 2**53 - 1
ID_SAMPLE = 2000  # of a column's smallest values, which show whether its values repeat


class Spot(NamedTuple):
    """Where a row stands. Its line is worked out only if a message needs it."""

    shard: int
    piece: int  # the piece's start
    row: int


class Example(NamedTuple):
    """The first cell of its sort."""

    spot: Spot
    text: str = ""


def few(words: set[str]) -> set[str] | None:
    """The words, or None if they are too many to name."""
    return words if len(words) <= FEW_WORDS else None


@dataclass
class Profile:
    """What the cells of one column look like. It is judged only once nothing more is added."""

    forms: Counter[Form] = field(default_factory=Counter)
    levels: Counter[str] | None = field(default_factory=Counter)  # None past MAX_LEVELS
    words: set[str] | None = field(default_factory=set)  # cells that are no number, if few
    odd: int = 0  # cells that the plan cannot read
    odd_words: set[str] | None = field(default_factory=set)
    orders: Counter[str] = field(default_factory=Counter)  # real dates, read in each order
    is_long: bool = False  # has numbers past MAX_EXACT, of which floats lose the last digits
    smallest: Floats = field(default_factory=lambda: np.empty(0))

    def add(self, other: Self) -> None:
        """Takes in the profile of more rows."""
        self.forms.update(other.forms)
        self.orders.update(other.orders)
        self.odd += other.odd
        self.is_long |= other.is_long
        self.words = _united(self.words, other.words)
        self.odd_words = _united(self.odd_words, other.odd_words)
        if self.levels is not None and other.levels is not None:
            self.levels.update(other.levels)
        if other.levels is None or len(self.levels or ()) > MAX_LEVELS:
            self.levels = None
        if len(other.smallest):
            self.smallest = np.sort(np.concatenate([self.smallest, other.smallest]))[:ID_SAMPLE]

    def count(self, kind: str) -> int:
        """How many cells are of one kind."""
        return self._kinds.get(kind, 0)

    @cached_property
    def _kinds(self) -> dict[str, int]:
        # The rules ask this many times for each of a thousand columns, once the profile is whole.
        kinds: dict[str, int] = {}
        for form, count in self.forms.items():
            kinds[form.kind] = kinds.get(form.kind, 0) + count
        return kinds

    @cached_property
    def filled(self) -> int:
        """How many cells are neither empty nor a marker such as NA."""
        return self.forms.total() - self.count("gap")

    @cached_property
    def numbers(self) -> dict[Form, int]:
        """The forms that are numbers, with their counts."""
        return {form: count for form, count in self.forms.items() if form.kind == "number"}

    @property
    def markers(self) -> set[str]:
        """The markers such as NA that occur, in lower case."""
        return {marker_key(form.text) for form in self.forms if form.kind == "gap"} - {""}


def _united(ours: set[str] | None, theirs: set[str] | None) -> set[str] | None:
    return None if ours is None or theirs is None else few(ours | theirs)


@dataclass
class Evidence:
    """What some rows showed. Columns go by their positions in the table."""

    low: Floats  # of each column, leaving aside extremes that look like codes
    high: Floats
    rows: int = 0
    kept: int = 0
    negative_weights: int = 0
    profiles: dict[int, Profile] = field(default_factory=dict)
    plain: Counter[tuple[int, Form]] = field(default_factory=Counter)  # cells read as plain numbers
    gaps: Counter[int] = field(default_factory=Counter)
    codes: Counter[tuple[int, float]] = field(default_factory=Counter)
    misfits: int = 0  # lines of another width than the table's
    first_misfit: str = ""
    skipped: Counter[str] = field(default_factory=Counter)
    endings: dict[int, Ending] = field(default_factory=dict)  # by shard
    examples: dict[tuple[int, str], Example] = field(default_factory=dict)  # by column and sort

    @classmethod
    def none(cls, width: int) -> Self:
        """The evidence of no rows."""
        return cls(np.full(width, np.inf), np.full(width, -np.inf))

    def profile(self, column: int) -> Profile:
        """The column's profile, which starts empty."""
        if column not in self.profiles:
            self.profiles[column] = Profile()
        return self.profiles[column]

    def add(self, other: Self) -> None:
        """Takes in the evidence of the rows that follow."""
        self.low, self.high = np.fmin(self.low, other.low), np.fmax(self.high, other.high)
        self.rows += other.rows
        self.kept += other.kept
        self.negative_weights += other.negative_weights
        for column, profile in other.profiles.items():
            self.profile(column).add(profile)
        self.plain.update(other.plain)
        self.gaps.update(other.gaps)
        self.codes.update(other.codes)
        self.misfits += other.misfits
        self.first_misfit = self.first_misfit or other.first_misfit
        self.skipped.update(other.skipped)
        merge_endings(self.endings, other.endings)
        self.examples = other.examples | self.examples
