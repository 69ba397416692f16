"""A plan says how each column is read. It is a guess until a scan of the table confirms it."""

from typing import Literal, NamedTuple

from gdfit.common.rows import Roles
from gdfit.reading.cells.forms import Form, Notation


class ColumnPlan(NamedTuple):
    """How one column's cells become values, and what a scan records about them."""

    # "forms" makes no values: it only records what the cells of an unused column look like.
    reads: Literal["number", "date", "text", "forms"]
    notation: Notation = Notation()
    missing: frozenset[str] = frozenset()  # the user's own words for a missing value
    markers: frozenset[str] = frozenset()  # the usual ones, such as NA, that are gaps in this text
    merge_case: bool = False
    # A plain column holds bare numbers, which Arrow converts by itself. Their text is never
    # seen, so they are all counted under this form.
    plain: Form | None = None
    counts_levels: bool = False
    may_be_id: bool = False  # by its name, so the scan must find out whether its values repeat
    limits_levels: bool = False  # it is a category only while its levels are few
    # The decimal marks, or the orders of day and month, between which its cells do not decide.
    undecided: tuple[str, ...] = ()


class Plan(NamedTuple):
    """All that a thread or a worker needs to turn a table's bytes into rows.

    Here and throughout the reader, `at` is a column's position in the table.
    """

    roles: Roles
    columns: dict[int, ColumnPlan]  # by position: those in use, and those that are only watched
    numbers: dict[str, int]  # the positions of those in use, in the order of a block's rows
    categories: dict[str, int]
    missing: Literal["error", "drop", "fill", "keep"]  # "keep" is for predictions
    gaps: tuple[str, ...]  # the spellings of a gap that the plain columns have shown
    decimal: str  # the mark in the plain columns
    footer: int | None  # closing rows to skip in every shard; None to find them by their values
    footers: dict[int, int]  # those that were so found, by the shard's index

    @property
    def used(self) -> dict[str, int]:
        """The position of each column that a block's rows hold."""
        return self.numbers | self.categories

    @property
    def keeps_all_rows(self) -> bool:
        """Whether even an empty row, or one of weight 0, is handed on, to get its prediction."""
        return self.missing == "keep"

    @property
    def weight(self) -> int | None:
        """The position of the weights, if they are read."""
        return self.numbers.get(self.roles.weight or "")

    def footer_of(self, shard: int) -> int:
        """How many rows to skip at the end of the shard with this index."""
        return self.footers.get(shard, self.footer or 0)

    def fills(self, name: str) -> bool:
        """Whether `missing: fill` keeps a row with a gap in this column."""
        return name in self.roles.features and name not in self.roles.keys

    def confirmed(self) -> "Plan":
        """The plan for later scans, which need not watch the other columns or the last rows."""
        columns = {at: self.columns[at] for at in self.used.values()}
        return self._replace(columns=columns, footer=self.footer or 0)

    def as_text(self) -> "Plan":
        """The plan for the same rows, with every column as it was written."""
        everything = range(len(self.roles.columns))
        return self._replace(columns=dict.fromkeys(everything, ColumnPlan("text")))


# For a look at the first rows, before there is a plan.
NO_PLAN = Plan(Roles([], "", [], [], None, {}), {}, {}, {}, "error", ("",), ".", 0, {})
