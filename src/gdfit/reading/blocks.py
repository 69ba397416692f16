"""Turns parsed pieces into a block of rows, and gathers the evidence that checks the plan."""

from bisect import bisect_right
from dataclasses import dataclass, replace
from itertools import accumulate, groupby

import numpy as np

from gdfit.common.rows import MAX_MAGNITUDE, MISSING_LEVEL, Category, Flags, Floats, Indices, Rows
from gdfit.reading.cells.arrays import arrow_of, empty_matrix
from gdfit.reading.cells.dates import are_compact, could_be_compact
from gdfit.reading.evidence import ID_SAMPLE, MAX_EXACT, Evidence, Example, Spot, few
from gdfit.reading.formats.shard import Parsed
from gdfit.reading.jobs import Cut, parse_job
from gdfit.reading.judging.closing import TAIL_ROWS, Ending, merge_endings
from gdfit.reading.judging.codes import are_codes
from gdfit.reading.plan import Plan
from gdfit.reading.values import read_cells, words_among


@dataclass(frozen=True)
class Origin:
    """Where the rows of a block came from."""

    starts: list[Spot]  # of each piece
    edges: list[int]  # the block's first row from each piece, and then its count of rows

    def spot(self, row: int) -> Spot:
        """Of one of the block's rows, dropped ones counted."""
        piece = bisect_right(self.edges, row) - 1
        return self.starts[piece]._replace(row=row - self.edges[piece])


@dataclass(frozen=True)
class Checked:
    """A block: the rows that are kept, and what all of its rows showed."""

    rows: Rows
    kept: Indices  # their positions among all of the block's rows
    evidence: Evidence
    sound: bool  # False if the plan cannot read the block, whose rows are then of no use
    origin: Origin
    cuts: list[Cut]  # only for predictions, which copy the rows' text
    size: int
    share: float


def read_job(plan: Plan, job: list[Cut]) -> list[Checked]:
    """The job's rows, as one block wherever that can be."""
    return [_Checker(plan, parsed, cuts).checked() for parsed, cuts in parse_job(plan, job)]


class _Checker:
    """The steps from the columns of one block to its rows."""

    def __init__(self, plan: Plan, parsed: Parsed, cuts: list[Cut]) -> None:
        self.plan, self.parsed, self.cuts = plan, parsed, cuts
        starts = [Spot(cut.member.index, cut.piece.extent.start, 0) for cut in cuts]
        self.origin = Origin(starts, list(accumulate(parsed.counts, initial=0)))
        self.evidence = evidence = Evidence.none(len(plan.roles.columns))
        evidence.rows, evidence.skipped = parsed.count, parsed.skipped
        evidence.misfits, evidence.first_misfit = len(parsed.faults), next(iter(parsed.faults), "")
        self.kept: Indices = np.arange(parsed.count)
        self.categories: dict[int, Category] = {}
        self.gaps: dict[int, Flags] = {}
        self.odd: dict[int, Flags] = {}
        # The columns that hold numbers: those in use first, so that they need no copy.
        watched = (at for at, column in plan.columns.items() if column.reads in ("number", "date"))
        self.order = list(dict.fromkeys([*plan.numbers.values(), *watched]))

    def checked(self) -> Checked:
        plan = self.plan
        if plan.weight is not None:
            self._drop_weightless(plan.weight)
        numbers = self._read_columns()
        sums = self._check_numbers(numbers)
        if plan.footer is None:
            self._record_endings(numbers, sums)
        categories = {name: self.categories[at] for name, at in plan.categories.items()}
        rows = Rows(list(plan.numbers), numbers[: len(plan.numbers)], categories)
        if (keep := self._rows_to_keep()) is not None:
            rows, self.kept = rows.take(keep), self.kept[keep]
        self.evidence.kept = len(rows)
        return Checked(
            rows,
            self.kept,
            self.evidence,
            self._is_sound(),
            self.origin,
            self.cuts if plan.missing == "keep" else [],
            sum(cut.piece.extent.size for cut in self.cuts),
            sum(cut.piece.extent.share for cut in self.cuts),
        )

    def _drop_weightless(self, at: int) -> None:
        """Before all else, so that nothing in a row of weight 0 has any effect."""
        parsed = self.parsed
        if at in parsed.plain:
            weights = parsed.numbers[list(parsed.plain).index(at)]
        else:
            weights = np.asarray(read_cells(parsed.texts[at], self.plan.columns[at]).numbers)
        if (weights == 0).any():
            self.kept = np.flatnonzero(weights != 0)
            texts = {at: cells.take(arrow_of(self.kept)) for at, cells in parsed.texts.items()}
            self.parsed = replace(parsed, numbers=parsed.numbers.take(self.kept, 1), texts=texts)

    def _read_columns(self) -> Floats:
        """Reads the columns that came as text, and returns all the numbers."""
        parsed = self.parsed
        line_of = {at: line for line, at in enumerate(self.order)}
        numbers = parsed.numbers
        if list(parsed.plain) != self.order:
            numbers = empty_matrix(len(self.order), parsed.count)
            numbers[[line_of[at] for at in parsed.plain]] = parsed.numbers
        for at, cells in parsed.texts.items():
            values = read_cells(cells, self.plan.columns[at])
            self.evidence.profiles[at] = values.profile
            if values.numbers is not None:
                numbers[line_of[at]] = values.numbers
            if values.category is not None:
                self.categories[at] = values.category
                if MISSING_LEVEL in values.category.levels:
                    gap = values.category.levels.index(MISSING_LEVEL)
                    self._record_gaps(at, values.category.codes == gap)
            if values.odd is not None:
                self.odd[at] = values.odd
            if values.doubtful is not None:
                self._record_example(at, "doubtful", values.doubtful)
        for at, column in self.plan.columns.items():
            if column.missing and column.reads == "number":
                for code in column.codes:
                    numbers[line_of[at], numbers[line_of[at]] == code] = np.nan
        return numbers

    def _check_numbers(self, numbers: Floats) -> Floats:
        """Records each column's gaps, odd cells and range, and returns its sum, or NaN."""
        evidence, order = self.evidence, self.order
        with np.errstate(invalid="ignore", over="ignore"):
            sums: Floats = numbers.sum(axis=1)
        low = np.fmin.reduce(numbers, axis=1, initial=np.inf)
        high = np.fmax.reduce(numbers, axis=1, initial=-np.inf)
        for line in np.flatnonzero(np.isnan(sums)).tolist():
            gaps, odd = np.isnan(numbers[line]), self.odd.get(order[line])
            self._record_gaps(order[line], gaps if odd is None else gaps & ~odd)
        for line in np.flatnonzero(np.maximum(-low, high) > MAX_MAGNITUDE).tolist():
            huge = np.abs(numbers[line]) > MAX_MAGNITUDE
            self.odd[order[line]] = huge | self.odd.get(order[line], False)
        for at, odd in self.odd.items():
            self._record_odd(at, odd, numbers)
            if at in order:  # odd cells are no part of the range or of the sum
                line = order.index(at)
                numbers[line, odd] = sums[line] = np.nan
                low[line] = np.fmin.reduce(numbers[line], initial=np.inf)
                high[line] = np.fmax.reduce(numbers[line], initial=-np.inf)

        weight = self.plan.numbers.get(self.plan.roles.weight or "")
        if weight is not None and low[order.index(weight)] < 0:
            negative = numbers[order.index(weight)] < 0
            evidence.negative_weights = int(np.count_nonzero(negative))
            self._record_example(weight, "negative", int(negative.argmax()))
        rows = numbers.shape[1]
        for at, form in self.parsed.plain.items():
            evidence.plain[at, form] = rows - evidence.gaps.get(at, 0)
        if self.plan.missing != "keep":
            self._record_ranges(numbers, low, high)
        return sums

    def _record_ranges(self, numbers: Floats, low: Floats, high: Floats) -> None:
        """What tells measurements from dates, identifiers and codes for a missing value."""
        evidence, order, columns = self.evidence, self.order, self.plan.columns

        def present(line: int) -> Floats:
            values: Floats = numbers[line][~np.isnan(numbers[line])]
            return values

        for line in np.flatnonzero(could_be_compact(low, high)).tolist():
            if are_compact(values := present(line)):
                evidence.profile(order[line]).orders["ymd"] += len(values)
        for line in np.flatnonzero(np.maximum(-low, high) > MAX_EXACT).tolist():
            evidence.profile(order[line]).is_long = True
        for line, at in enumerate(order):
            if columns[at].may_be_id:
                values = present(line)
                if len(values) > ID_SAMPLE:
                    values = np.partition(values, ID_SAMPLE)[:ID_SAMPLE]
                evidence.profile(at).smallest = np.sort(values)
        for line in np.flatnonzero(are_codes(low) | are_codes(high)).tolist():
            values = present(line)
            # Codes are peeled off the ends, where alone they can be far from the rest.
            for extreme in (np.min, np.max):
                while len(values) and are_codes(code := extreme(values)):
                    rest = values[values != code]
                    evidence.codes[order[line], float(code)] = len(values) - len(rest)
                    first = int((numbers[line] == code).argmax())
                    self._record_example(order[line], repr(float(code)), first)
                    values = rest
            low[line], high[line] = values.min(initial=np.inf), values.max(initial=-np.inf)
        evidence.low[order], evidence.high[order] = low, high

    def _record_gaps(self, at: int, gaps: Flags) -> None:
        if count := int(np.count_nonzero(gaps)):
            self.gaps[at] = gaps
            self.evidence.gaps[at] = count
            self._record_example(at, "gap", int(gaps.argmax()))

    def _record_odd(self, at: int, odd: Flags, numbers: Floats) -> None:
        profile, first = self.evidence.profile(at), int(odd.argmax())
        profile.odd = int(np.count_nonzero(odd))
        self._record_example(at, "odd", first)
        if at in self.parsed.texts:
            profile.odd_words = words_among(self.parsed.texts[at], odd)
        else:
            values = numbers[self.order.index(at), odd]
            profile.odd_words = few(set(map(repr, np.unique(values).tolist())))

    def _record_example(self, at: int, sort: str, row: int) -> None:
        parsed, text = self.parsed, ""
        if at in parsed.texts:
            text = parsed.texts[at][row].as_py().strip()
        elif sort in ("odd", "negative"):
            text = f"{parsed.numbers[list(parsed.plain).index(at), row]:g}"
        self.evidence.examples[at, sort] = Example(self.origin.spot(int(self.kept[row])), text)

    def _record_endings(self, numbers: Floats, sums: Floats) -> None:
        """Each shard's sums and last rows, in the number columns that are in use."""
        plan, cuts = self.plan, self.cuts
        lines = [line for line, name in enumerate(plan.numbers) if name not in plan.roles.dates]
        edges = np.searchsorted(self.kept, self.origin.edges).tolist()
        for shard, group in groupby(range(len(cuts)), lambda piece: cuts[piece].member.index):
            pieces = list(group)
            first, last = pieces[0], pieces[-1]
            values = numbers[:, edges[first] : edges[last + 1]]
            totals, counts = sums, np.full(len(sums), values.shape[1])
            if len(pieces) < len(cuts) or not np.isfinite(sums).all():
                present = ~np.isnan(values)
                totals, counts = np.where(present, values, 0).sum(axis=1), present.sum(axis=1)
            starts, ends = cuts[first].piece.extent.is_first, cuts[last].piece.extent.is_last
            tail = values[:, -TAIL_ROWS:][lines] if ends else None
            ending = Ending(totals[lines], counts[lines], starts, tail, self.parsed.labelled[last])
            if shard not in plan.footers:
                merge_endings(self.evidence.endings, {shard: ending})

    def _rows_to_keep(self) -> Indices | None:
        """None if that is all of them."""
        plan = self.plan
        costly = [
            self.gaps[at]
            for name, at in plan.used.items()
            if at in self.gaps and not (plan.missing == "fill" and plan.fills(name))
        ]
        if plan.missing == "keep" or not costly:
            return None
        return np.flatnonzero(~np.logical_or.reduce(costly))

    def _is_sound(self) -> bool:
        plan, evidence = self.plan, self.evidence
        used = set(plan.used.values())
        overflows = any(
            plan.columns[at].limits_levels and evidence.profiles[at].levels is None
            for at in plan.categories.values()
        )
        refused_gaps = plan.missing == "error" and used & self.gaps.keys()
        faults = evidence.misfits or evidence.negative_weights or used & self.odd.keys()
        return not (overflows or refused_gaps or faults)
