"""A plan says how each column is read. It is a guess until a scan of the table confirms it."""

from dataclasses import dataclass, field, replace
from typing import Literal, Self

from gdfit.common.rows import Roles
from gdfit.reading.cells.forms import Form, Notation


@dataclass(frozen=True)
class ColumnPlan:
    """How one column's cells become values, and what is recorded about them."""

    reads: Literal["number", "date", "text", "forms"]  # "forms" only sees what the cells look like
    notation: Notation = field(default_factory=Notation)
    missing: frozenset[str] = frozenset()  # the user's own words for a missing value
    markers: frozenset[str] = frozenset()  # those of the usual markers that are gaps in text
    merge_case: bool = False
    # Set for plain numbers, which Arrow converts by itself. They are all counted under this form.
    plain: Form | None = None
    counts_levels: bool = False
    may_be_id: bool = False
    limits_levels: bool = False  # a category only while its levels are few

    @property
    def codes(self) -> list[float]:
        """The user's missing values that are numbers, so that -999 is also -999.0."""
        return [value for word in self.missing if (value := as_number(word)) is not None]


def as_number(word: str) -> float | None:
    """The value of a word that is a number to Python."""
    try:
        return float(word)
    except ValueError:
        return None


@dataclass(frozen=True)
class Plan:
    """All that a thread or a worker needs to turn a table's bytes into rows."""

    roles: Roles
    columns: dict[int, ColumnPlan]  # by position; also those that are only watched
    numbers: dict[str, int]  # the columns in use, in the order of the rows that are handed over
    categories: dict[str, int]
    missing: Literal["error", "drop", "fill", "keep"]  # "keep" is for predictions
    gaps: tuple[str, ...] = ("",)  # the spellings of a gap that number columns have shown
    decimal: str = "."  # the mark in the plain columns
    footers: dict[int, int] = field(default_factory=dict)  # closing rows to skip, by shard
    footer: int | None = 0  # the same for every shard; None if they are found by their values

    @property
    def used(self) -> dict[str, int]:
        """The position of each column that the rows hold."""
        return self.numbers | self.categories

    @property
    def weight(self) -> int | None:
        """The position of the weights, if rows of weight 0 are to be dropped."""
        return self.numbers.get(self.roles.weight or "") if self.missing != "keep" else None

    def fills(self, name: str) -> bool:
        """Whether `missing: fill` keeps a row with a gap in this column."""
        return name in self.roles.features and name not in self.roles.keys

    def confirmed(self) -> Self:
        """The plan for later scans, which need not watch the other columns."""
        columns = {at: self.columns[at] for at in self.used.values()}
        return replace(self, columns=columns, footer=self.footer or 0)
