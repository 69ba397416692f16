"""Checks parsed rows. The first fault in file order is the one that is reported."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from gdfit.common.errors import GdfitError
from gdfit.common.rows import MAX_MAGNITUDE, MISSING_LEVEL, Category, Indices, Roles, Rows
from gdfit.reading.cells import looks_numeric
from gdfit.reading.shard import Parsed, Piece, Request, Shard

UNDECODED = "\N{REPLACEMENT CHARACTER}"


@dataclass(frozen=True)
class Checked:
    rows: Rows  # complete rows only
    kept: Indices  # their positions among the piece's rows
    count: int  # of the piece's rows, dropped ones too
    size: int
    parsed: Parsed
    order: Sequence[int]
    missing: Counter[str]


@dataclass(frozen=True)
class BlockReader:
    """Reads the named columns of a table's pieces."""

    columns: list[str]
    numbers: list[str]
    categories: list[str]
    missing: str  # a policy, or "keep" for every row
    weight: str | None = None
    roles: Roles | None = None  # when fitting, where a feature can be left out
    merge_case: bool = False

    def no_rows(self) -> Rows:
        categories = {name: Category([], np.empty(0, int)) for name in self.categories}
        return Rows(self.numbers, np.empty((len(self.numbers), 0)), categories)

    def jobs(self, shards: list[tuple[Shard, list[int]]]) -> Iterator[tuple[Piece, Request]]:
        for shard, positions in shards:
            at = dict(zip(self.columns, positions, strict=True))
            request = Request(
                {name: at[name] for name in self.numbers},
                {n: at[n] for n in self.categories},
                positions,
            )
            yield from ((piece, request) for piece in shard.pieces())

    def read(self, job: tuple[Piece, Request]) -> Checked:
        piece, request = job
        parsed = piece.parse(request)
        rows = parsed.rows
        count = len(rows)
        missing: dict[str, Indices] = {}
        wrong: dict[str, Indices] = {}
        low, high = rows.numbers.min(axis=1, initial=0), rows.numbers.max(axis=1, initial=0)
        for index in np.flatnonzero(~(np.maximum(-low, high) <= MAX_MAGNITUDE)):
            name, values = rows.names[index], rows.numbers[index]
            missing[name] = np.flatnonzero(np.isnan(values))
            wrong[name] = np.flatnonzero(np.abs(values) > MAX_MAGNITUDE)
        categories = {}
        for name, category in rows.categories.items():
            levels = [self._level(name, level) for level in category.levels]
            categories[name] = Category(
                [level or MISSING_LEVEL for level in levels], category.codes
            )
            for faults, marker in ((missing, ""), (wrong, None)):
                if marker in levels:
                    faults[name] = np.flatnonzero(
                        (np.array(levels, object) == marker)[category.codes]
                    )
        keep = np.ones(count, bool)
        if self.weight:
            weights = rows.column(self.weight)
            wrong[self.weight] = np.flatnonzero((weights < 0) | (weights > MAX_MAGNITUDE))
            keep = (weights != 0) | (self.missing == "keep")

        found = [(int(at[0]), name, False) for name, at in wrong.items() if len(at)]
        if self.missing == "error":
            found += [(int(at[0]), name, True) for name, at in missing.items() if len(at)]
        if found:
            row, name, is_missing = min(found)
            place, text = parsed.locate(row, (request.numbers | request.categories)[name])
            raise self._error(f"{place}, column {name!r}", name, text.strip()[:60], is_missing)
        if parsed.fault:
            raise parsed.fault
        for name, at in missing.items():
            filled = self.missing == "fill" and self.roles and name in self.roles.features
            if self.missing != "keep" and not (
                filled and self.roles and name not in self.roles.keys
            ):
                keep[at] = False
        rows, kept = Rows(rows.names, rows.numbers, categories), np.flatnonzero(keep)
        rows = rows.take(kept) if len(kept) < count else rows
        gaps = Counter({name: len(at) for name, at in missing.items()})
        return Checked(rows, kept, count, piece.size, parsed, request.order, gaps)

    def _level(self, name: str, level: str) -> str | None:
        """The level as the model spells it, or None if it is refused."""
        return None if UNDECODED in level else level.casefold() if self.merge_case else level

    def _error(self, place: str, name: str, text: str, is_missing: bool) -> GdfitError:
        if is_missing:
            shown = f" ({text!r})" if text else ""
            message = f"{place}: the value is missing{shown}. Fill it in, or skip such rows"
            return GdfitError(message, missing="drop")
        if UNDECODED in text:
            return undecoded(place)
        if name == self.weight and text.startswith("-"):
            return GdfitError(f"{place}: the weight {text} is negative; correct the cell")
        if looks_numeric(text) and text[-1].isdigit() and text[0] in "+-0123456789":
            if "e" in text.lower() or len(text) == 60:
                return GdfitError(f"{place}: {text} is past ±{MAX_MAGNITUDE:g}; use larger units")
            message = f"{place}: {text!r} is not written like the other numbers. Correct the cell"
            return GdfitError(f"{message}, or give the decimal mark", decimal="MARK")
        message = f"{place}: {text!r} is not a finite number. Correct the cell or delete the line"
        if not self.roles or name not in self.roles.features:
            return GdfitError(message)
        return GdfitError(f"{message}, or leave the column out", ignore=self.roles.ignoring(name))


def undecoded(place: str) -> GdfitError:
    return GdfitError(f"{place}: the text is in another encoding. Name it", encoding="NAME")
