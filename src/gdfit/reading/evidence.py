"""What a scan learns about a table. It adds up to the same, however the rows fall into blocks."""

from collections import Counter, defaultdict
from functools import cached_property
from typing import NamedTuple, Self, TypeVar

import numpy as np

from gdfit.common.rows import MAX_LEVELS, Floats
from gdfit.reading.cells.forms import Form, marker_key
from gdfit.reading.judging.closing import Endings, add_endings

K = TypeVar("K")

FEW_WORDS = 10  # so many different words in a number column can still be named one by one
MAX_EXACT = 2**53 - 1  # past this, a float loses the last digits of a whole number
ID_SAMPLE = 2000  # of a column's smallest values, which show whether its values repeat


class Spot(NamedTuple):
    """Where a row stands. Its line is worked out only if a message needs it."""

    shard: int  # the index
    piece: int  # the start
    row: int


class Sighting(NamedTuple):
    """The cells of one sort in a column, such as its gaps: how many, and the first of them."""

    cells: int
    spot: Spot
    text: str
    words: set[str] | None = None  # for odd cells: the different ones, if they are few


def few(words: set[str]) -> set[str] | None:
    """The words, or None if they are too many to name."""
    return words if len(words) <= FEW_WORDS else None


def united(ours: set[str] | None, theirs: set[str] | None) -> set[str] | None:
    """The words of both, or None if they are too many to name."""
    return None if ours is None or theirs is None else few(ours | theirs)


class Profile:
    """What the cells of one column look like. It is judged only once nothing more is added."""

    def __init__(self, forms: Counter[Form] | None = None) -> None:
        self.forms = Counter() if forms is None else forms
        self.levels: Counter[str] | None = Counter()  # None past MAX_LEVELS
        self.words: set[str] | None = set()  # the cells that are no number, if they are few
        self.orders: Counter[str] = Counter()  # how many cells are real dates, read in each order
        self.is_long = False  # whether it has numbers past MAX_EXACT
        self.smallest: Floats = np.empty(0)  # sorted; only for what may be an identifier

    def add(self, other: Self) -> None:
        """Takes in the profile of more rows."""
        self.forms.update(other.forms)
        self.orders.update(other.orders)
        self.is_long |= other.is_long
        self.words = united(self.words, other.words)
        if self.levels is not None and other.levels is not None:
            self.levels.update(other.levels)
        if other.levels is None or len(self.levels or ()) > MAX_LEVELS:
            self.levels = None
        if len(other.smallest):
            self.smallest = np.sort(np.concatenate([self.smallest, other.smallest]))[:ID_SAMPLE]

    def count(self, kind: str) -> int:
        """How many cells have a form of one kind."""
        return self._kinds.get(kind, 0)

    @cached_property
    def _kinds(self) -> dict[str, int]:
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
    def bare_numbers(self) -> int:
        """How many cells are numbers without a unit."""
        return sum(count for form, count in self.numbers.items() if not form.text)

    @property
    def markers(self) -> set[str]:
        """The markers such as NA that occur, in lower case."""
        return {marker_key(form.text) for form in self.forms if form.kind == "gap"} - {""}


class Evidence:
    """What some rows showed. Columns go by their positions in the table."""

    def __init__(self, width: int) -> None:
        """That of no rows."""
        self.rows = self.kept = 0
        self.is_readable = True  # if not, the plan has failed, and the rows are of no use
        self.skipped: Counter[str] = Counter()  # lines that are no rows
        self.misfits, self.first_misfit = 0, ""  # lines of another width than the table's
        self.endings: Endings = {}

        self.profiles: defaultdict[int, Profile] = defaultdict(Profile)
        # The cells of plain columns, which are counted here because a profile for each is slow.
        self.plain: Counter[tuple[int, Form]] = Counter()
        # The range of each column, leaving aside the `codes` at its ends.
        self.low, self.high = np.full(width, np.inf), np.full(width, -np.inf)

        self.gaps: dict[int, Sighting] = {}
        self.odd: dict[int, Sighting] = {}  # cells that the plan cannot read
        self.doubtful: dict[int, Sighting] = {}  # cells with two readings: 1,234 or 01/02/03
        self.negative: dict[int, Sighting] = {}  # weights
        self.codes: dict[tuple[int, float], Sighting] = {}  # such as -999, by column and value

    def add(self, later: Self) -> None:
        """Takes in the evidence of the rows that follow."""
        self.rows += later.rows
        self.kept += later.kept
        self.is_readable &= later.is_readable
        self.skipped.update(later.skipped)
        self.misfits += later.misfits
        self.first_misfit = self.first_misfit or later.first_misfit
        add_endings(self.endings, later.endings.items())
        for at, profile in later.profiles.items():
            self.profiles[at].add(profile)
        self.plain.update(later.plain)
        self.low, self.high = np.fmin(self.low, later.low), np.fmax(self.high, later.high)
        _add_sightings(self.gaps, later.gaps)
        _add_sightings(self.odd, later.odd)
        _add_sightings(self.doubtful, later.doubtful)
        _add_sightings(self.negative, later.negative)
        _add_sightings(self.codes, later.codes)


def _add_sightings(sightings: dict[K, Sighting], later: dict[K, Sighting]) -> None:
    for key, more in later.items():
        if first := sightings.get(key):
            words = united(first.words, more.words)
            sightings[key] = first._replace(cells=first.cells + more.cells, words=words)
        else:
            sightings[key] = more
