"""Turns parsed columns into a block of rows, and gathers the evidence that checks the plan."""

import numpy as np
import pyarrow as pa

from gdfit.common.errors import GdfitError
from gdfit.common.rows import (
    MAX_MAGNITUDE,
    MISSING_LEVEL,
    Category,
    Flags,
    Floats,
    Indices,
    Rows,
    ranges_of,
)
from gdfit.reading.cells.arrays import arrow_of
from gdfit.reading.cells.dates import are_compact, could_be_compact
from gdfit.reading.cells.forms import as_number
from gdfit.reading.evidence import ID_SAMPLE, MAX_EXACT, Evidence, Sighting, Spot, few
from gdfit.reading.formats.shard import Parsed
from gdfit.reading.judging.closing import add_endings, endings_of
from gdfit.reading.judging.codes import are_codes, without_end_codes
from gdfit.reading.parsing import joined, parse
from gdfit.reading.plan import Plan
from gdfit.reading.values import read_cells, undecoded, words_among


class Block:
    """A run of checked rows, which is what a scan maps."""

    def __init__(self, plan: Plan, parsed: Parsed, first_row: int) -> None:
        """`first_row` is the count of the table's rows before these."""
        checker = _Checker(plan, parsed)
        self.rows, self._kept = checker.check()
        self.positions = first_row + self._kept  # in the whole table, where dropped rows count too
        self.evidence = checker.evidence
        self._plan, self._parsed = plan, parsed

    def place(self, row: int) -> str:
        """Where a row stands, such as "file.csv, line 13"."""
        piece, row = self._parsed.locate(int(self._kept[row]))
        return piece.shard.place(piece.start, row, self._plan)

    def texts(self) -> list[pa.Array]:
        """All columns as they were written, in the order of the header. For `read_like` only."""
        plan = self._plan.as_text()
        found = joined(parse(plan, [origin.piece for origin in self._parsed.origins]))
        texts = [found.texts[at] for at in plan.columns]
        for cells in texts:
            if (garbled := undecoded(cells)) is not None:
                place = self.place(int(garbled.argmax()))
                message = f"{place}: the text is in another encoding. Name it"
                raise GdfitError(message, encoding="NAME")
        return texts


class _Checker:
    """The steps from the columns of one block to its rows. Each leaves evidence."""

    def __init__(self, plan: Plan, parsed: Parsed) -> None:
        self.plan, self.all_rows = plan, parsed
        self.evidence = Evidence(len(plan.roles.columns))
        # Rows of weight 0 go before all else, so that nothing in them has any effect.
        self.weighted: Indices = np.arange(parsed.rows)
        if plan.weight is not None and not plan.keeps_all_rows:
            self.weighted = np.flatnonzero(self._as_written(plan.weight) != 0)
        self.parsed = _taken(parsed, self.weighted)
        # Each number column has a slot in one matrix. Those in use come first, and need no copy.
        watched = (at for at, column in plan.columns.items() if column.reads in ("number", "date"))
        self.order = list(dict.fromkeys([*plan.numbers.values(), *watched]))
        self.slot = {at: slot for slot, at in enumerate(self.order)}
        # These go by the column's position, as all evidence does.
        self.categories: dict[int, Category] = {}
        self.gaps: dict[int, Flags] = {}
        self.odd: dict[int, Flags] = {}

    def check(self) -> tuple[Rows, Indices]:
        """The rows that are kept, and which of all the block's rows those are."""
        plan, evidence = self.plan, self.evidence
        numbers = self._read_columns()
        low, high = self._check_numbers(numbers)
        if not plan.keeps_all_rows:
            self._record_ranges(numbers, low, high)
        if plan.footer is None:
            self._record_endings(numbers)
        categories = {name: self.categories[at] for name, at in plan.categories.items()}
        rows = Rows(list(plan.numbers), numbers[: len(plan.numbers)], categories)
        kept = self.weighted
        if (complete := self._complete_rows()) is not None:
            rows, kept = rows.take(complete), kept[complete]

        evidence.rows, evidence.kept = self.all_rows.rows, len(rows)
        for origin in self.all_rows.origins:
            evidence.skipped.update(origin.skipped)
            evidence.misfits += origin.misfits
            evidence.first_misfit = evidence.first_misfit or origin.first_misfit
        evidence.is_readable = self._is_readable()
        return rows, kept

    def _as_written(self, at: int) -> Floats:
        """A number column in all rows, even those of weight 0, with no checks."""
        parsed = self.all_rows
        if at in parsed.plain:
            return np.asarray(parsed.numbers[list(parsed.plain).index(at)])
        return np.asarray(read_cells(parsed.texts[at], self.plan.columns[at]).numbers)

    def _read_columns(self) -> Floats:
        """Reads the columns that came as text, and returns the matrix of all numbers."""
        parsed = self.parsed
        numbers = parsed.numbers
        if list(parsed.plain) != self.order:
            numbers = np.empty((len(self.order), parsed.rows))
            numbers[[self.slot[at] for at in parsed.plain]] = parsed.numbers
        for at, cells in parsed.texts.items():
            values = read_cells(cells, self.plan.columns[at])
            self.evidence.profiles[at] = values.profile
            if values.numbers is not None:
                numbers[self.slot[at]] = values.numbers
            if category := values.category:
                self.categories[at] = category
                if MISSING_LEVEL in category.levels:
                    self.gaps[at] = category.codes == category.levels.index(MISSING_LEVEL)
            if values.odd is not None:
                self.odd[at] = values.odd
            if values.doubtful is not None:
                self.evidence.doubtful[at] = self._sighting(at, values.doubtful)
        for at, column in self.plan.columns.items():
            for word in column.missing if column.reads == "number" else ():
                if (value := as_number(word)) is not None:  # it goes by value: -999 is -999.0
                    numbers[self.slot[at], numbers[self.slot[at]] == value] = np.nan
        return numbers

    def _check_numbers(self, numbers: Floats) -> tuple[Floats, Floats]:
        """Records gaps, odd cells and negative weights, and returns the range of each slot."""
        evidence, order = self.evidence, self.order
        low, high = ranges_of(numbers)
        for slot in np.flatnonzero(np.isnan(numbers).any(axis=1)).tolist():
            is_odd = self.odd.get(order[slot], np.False_)  # those are NaN too
            self.gaps[order[slot]] = np.isnan(numbers[slot]) & ~is_odd
        for slot in np.flatnonzero(np.maximum(-low, high) > MAX_MAGNITUDE).tolist():
            is_odd = self.odd.get(order[slot], np.False_)
            self.odd[order[slot]] = is_odd | (np.abs(numbers[slot]) > MAX_MAGNITUDE)
        for at, odd in self.odd.items():
            evidence.odd[at] = self._sighting(at, odd)._replace(words=self._words(at, odd))
            if at in self.slot:
                slot = self.slot[at]
                numbers[slot, odd] = np.nan
                low[slot], high[slot] = ranges_of(numbers[slot])
        self.gaps = {at: gaps for at, gaps in self.gaps.items() if gaps.any()}
        evidence.gaps = {at: self._sighting(at, gaps) for at, gaps in self.gaps.items()}
        for at, form in self.parsed.plain.items():
            gaps = evidence.gaps[at].cells if at in self.gaps else 0
            evidence.plain[at, form] = self.parsed.rows - gaps
        weight = self.plan.weight
        if weight is not None and low[self.slot[weight]] < 0:
            evidence.negative[weight] = self._sighting(weight, numbers[self.slot[weight]] < 0)
        return low, high

    def _record_ranges(self, numbers: Floats, low: Floats, high: Floats) -> None:
        """What tells measurements from dates, identifiers and codes for a missing value."""
        evidence, order = self.evidence, self.order

        def present(slot: int) -> Floats:
            return np.asarray(numbers[slot][~np.isnan(numbers[slot])])

        for slot in np.flatnonzero(could_be_compact(low, high)).tolist():
            if are_compact(values := present(slot)):
                evidence.profiles[order[slot]].orders["ymd"] += len(values)
        for slot in np.flatnonzero(np.maximum(-low, high) > MAX_EXACT).tolist():
            evidence.profiles[order[slot]].is_long = True
        for slot, at in enumerate(order):
            if self.plan.columns[at].may_be_id:
                evidence.profiles[at].smallest = np.sort(present(slot))[:ID_SAMPLE]
        for slot in np.flatnonzero(are_codes(low) | are_codes(high)).tolist():
            rest, codes = without_end_codes(present(slot))
            low[slot], high[slot] = ranges_of(rest)
            for code in codes:
                is_code = numbers[slot] == code
                evidence.codes[order[slot], code] = self._sighting(order[slot], is_code)
        evidence.low[order], evidence.high[order] = low, high

    def _record_endings(self, numbers: Floats) -> None:
        """The sums and the last rows of each shard, in the number columns that are in use."""
        plan, parsed = self.plan, self.all_rows
        summed = [at for name, at in plan.numbers.items() if name not in plan.roles.dates]
        slots = [self.slot[at] for at in summed]
        counted = written = numbers[slots] if plan.roles.dates else numbers[: len(slots)]
        if len(self.weighted) < parsed.rows:
            counted = np.full((len(slots), parsed.rows), np.nan)
            counted[:, self.weighted] = written
            written = np.array([self._as_written(at) for at in summed])
            written[np.abs(written) > MAX_MAGNITUDE] = np.nan
        # A total may or may not take in the rows of weight 0.
        views = [counted] if plan.weight is None else [counted, written]
        endings = endings_of(parsed.origins, views, self.weighted)
        add_endings(self.evidence.endings, (e for e in endings if e[0].shard not in plan.footers))

    def _sighting(self, at: int, flags: Flags) -> Sighting:
        """The evidence for the flagged cells of a column."""
        parsed, row = self.parsed, int(flags.argmax())
        if at in parsed.texts:
            text = parsed.texts[at][row].as_py().strip()
        else:
            text = f"{self._as_written(at)[self.weighted[row]]:g}"
        piece, row = self.all_rows.locate(int(self.weighted[row]))
        spot = Spot(piece.shard.index, piece.start, row)
        return Sighting(int(np.count_nonzero(flags)), spot, text)

    def _words(self, at: int, flags: Flags) -> set[str] | None:
        """The different ones among the flagged cells of a column, if they are few."""
        if at in self.parsed.texts:
            return words_among(self.parsed.texts[at], flags)
        return few(set(map(repr, np.unique(self._as_written(at)[self.weighted[flags]]).tolist())))

    def _complete_rows(self) -> Indices | None:
        """The rows that have no gap, or only gaps that are to be filled. None if all are kept."""
        plan = self.plan
        unfilled = [
            self.gaps[at]
            for name, at in plan.used.items()
            if at in self.gaps and not (plan.missing == "fill" and plan.fills(name))
        ]
        if plan.keeps_all_rows or not unfilled:
            return None
        return np.flatnonzero(~np.logical_or.reduce(unfilled))

    def _is_readable(self) -> bool:
        """Whether the rows can be used, or else the table will be refused or read again."""
        plan, evidence = self.plan, self.evidence
        used = set(plan.used.values())
        has_too_many_levels = any(
            plan.columns[at].limits_levels and evidence.profiles[at].levels is None
            for at in plan.categories.values()
        )
        has_refused_gaps = plan.missing == "error" and used & evidence.gaps.keys()
        has_faults = evidence.misfits or evidence.negative or used & evidence.odd.keys()
        return not (has_too_many_levels or has_refused_gaps or has_faults)


def _taken(parsed: Parsed, rows: Indices) -> Parsed:
    """Some of the rows."""
    if len(rows) == parsed.rows:
        return parsed
    texts = {at: cells.take(arrow_of(rows)) for at, cells in parsed.texts.items()}
    return Parsed(parsed.plain, parsed.numbers.take(rows, 1), texts)
