"""Tells the title, the header and the rows apart, in the first records of a text."""

from collections import Counter

from gdfit.common.errors import GdfitError
from gdfit.reading.cells.forms import is_amount, is_missing, looks_numeric, unit_of
from gdfit.reading.formats.records import Record, filled_width, is_hashed, lines_of, records

_JUDGED_RECORDS = 15
_YEARS = range(1901, 2100)
_MAX_NAME_DIGITS = 8  # longer numbers are data, not the names of columns
_RARELY = 0.1


class Top:
    """The top of a text. Its rows are known by their numbers, and its header stands above them."""

    def __init__(
        self, name: str, found: list[Record], body: list[Record], lines: list[str], separator: str
    ) -> None:
        """`found` are the first records in `lines`, and `body` those of the commonest width."""
        self.name, self.found, self.body = name, found, body
        self.lines, self.separator = lines, separator
        self.width = max(filled_width(record.cells) for record in self.body)
        later = self.body[len(self.body) // 2 :][-_JUDGED_RECORDS:]
        # Each number column with its unit. Under `kg`, `5 kg` is a number but `2019 sales` a name.
        self.units: dict[int, str] = {}
        for column in range(self.width):
            units = Counter(unit_of(record.cells[column]) for record in later)
            del units[None]
            for unit, count in units.most_common(1):
                if unit is not None and 2 * count > len(later):
                    self.units[column] = unit

    def header(self, given: bool | int | None) -> tuple[list[str] | None, int]:
        """The column names, if there are any, and the line on which the rows start.

        `given` is the option `header`.
        """
        if given is not None and not isinstance(given, bool):
            chosen = [record for record in self.found if record.line == given - 1]
            if not chosen:
                raise GdfitError(f"{self.name}, line {given} holds no header; check the number")
            return self._names(chosen[0])
        first = next((record for record in self.found if self._is_row(record)), None)
        if first is None or not self.units:
            top = next((r for r in self.found if len(r.cells) >= self.width), self.found[0])
            return (None, top.line) if given is False else self._names(top)
        above = [record for record in self.found if record.line < first.line]
        # A row with a bad cell, or of the wrong width, is data that will be refused; no title.
        while above and self._is_broken_row(above[-1]):
            first = above.pop()
        above = [r for r in above if not is_hashed(r.cells) or self._could_name(r)]
        if given is False:
            return None, first.line
        header = self._header_among(above, first)
        if header or given:
            return self._names(header or first)
        if not self._is_row(first) or self._counts_up(first):
            raise self._unsure(first, "could be the header or a row of data", first.line + 1)
        return self._commented_header(first), first.line

    def _header_among(self, above: list[Record], first: Record) -> Record | None:
        """The last record above the data, unless that is a title."""
        if not above:
            return None
        last = above[-1]
        if len(above) > 1 and above[-2].line + 1 == last.line:
            rival = above[-2]
            if self._could_name(rival) and _filled(rival) >= max(_filled(last), 2):
                raise self._unsure(rival, f"and line {last.line + 1} could both be the header")
        if _filled(last) == 1 and self.width > 1:
            names_last = self.width == 2 and filled_width(last.cells) == 2  # beside row numbers
            return last if names_last else None
        if len(last.cells) < self.width and last.line + 1 < first.line:
            return None
        if (
            self.separator == " "
            and len(last.cells) != self.width
            and not self._has_row_names(last)
        ):
            raise self._unsure(
                last, f"has {len(last.cells)} words for {self.width} columns (quote a long name)"
            )
        return last

    def _could_name(self, record: Record) -> bool:
        """Whether a record has the table's width, and words above its number columns."""
        fits = filled_width(record.cells) <= self.width <= len(record.cells)
        return fits and not any(map(looks_numeric, self._numbers(record)))

    def _names(self, header: Record) -> tuple[list[str], int]:
        """A record as the column names, and the line after it."""
        breaks = sum(len(lines_of(f"{cell}.".encode())) - 1 for cell in header.cells)
        unnamed = [""] if self._has_row_names(header) else []
        return [*unnamed, *header.cells], header.line + breaks + 1

    def _has_row_names(self, header: Record) -> bool:
        """Whether each row starts with a quoted name that has no header cell, as R writes it."""
        quoted = all(self.lines[record.line].startswith('"') for record in self.body)
        return quoted and len(header.cells) == self.width - 1

    def _commented_header(self, first: Record) -> list[str] | None:
        """The names in a comment just above the first row, where NumPy writes them."""
        line = self.lines[first.line - 1] if first.line else ""
        for record in records([line[2:]] if line.startswith("# ") else [], self.separator):
            if len(record.cells) == self.width and not any(map(looks_numeric, record.cells)):
                return record.cells
        return None

    def _numbers(self, record: Record) -> list[str]:
        """The record's cells in the number columns, without those columns' units."""
        cells = record.cells
        return [
            cells[at].strip().removesuffix(u) for at, u in self.units.items() if at < len(cells)
        ]

    def _is_row(self, record: Record) -> bool:
        """Whether a record has numbers, or gaps, where the table has them."""
        cells = self._numbers(record)
        return (
            len(record.cells) >= self.width
            and not is_hashed(cells or [""])
            and all(looks_numeric(cell) or is_missing(cell) for cell in cells)
            and (any(map(looks_numeric, cells)) or record.line > self.body[0].line)
        )

    def _is_broken_row(self, record: Record) -> bool:
        """Whether a record is more like a row with a fault than like a title or a header."""
        if is_hashed(record.cells):
            return False
        is_number = looks_numeric if record is self.found[0] or self.width > 1 else is_amount
        if all(is_number(cell) or is_missing(cell) for cell in record.cells):
            return True
        headed = any(r.line < record.line and _filled(r) >= self.width - 1 > 0 for r in self.found)
        plausible = headed or len(record.cells) >= self.width
        numbers = self._numbers(record)
        return plausible and (any(map(looks_numeric, numbers)) or all(map(is_missing, numbers)))

    def _counts_up(self, first: Record) -> bool:
        """Whether the first row's numbers could be names: 0, 1, 2, or 2019, 2020, or rising whole
        numbers above columns of decimals, as wavelengths are."""

        def whole(record: Record) -> list[int]:
            cells = [cell.strip() for cell in self._numbers(record)]
            return [
                int(cell) for cell in cells if cell.isdecimal() and len(cell) <= _MAX_NAME_DIGITS
            ]

        names, others = whole(first), [whole(r) for r in self.body if r is not first]
        if len(names) < 2 or names != sorted(set(names)) or names in others:
            return False
        consecutive = names == list(range(names[0], names[0] + len(self.units)))
        if consecutive and (names[0] in _YEARS or (names[0] == 0 and len(names) > 2)):
            return True
        rarely_whole = sum(map(len, others)) < _RARELY * len(names) * len(others)
        return len(names) == len(self.units) > 2 and rarely_whole

    def _unsure(self, record: Record, doubt: str, header: int | str = "LINE") -> GdfitError:
        return GdfitError(
            f"{self.name}, line {record.line + 1} {doubt}. "
            "Give the header's line number, or false if there is no header",
            header=header,
        )


def _filled(record: Record) -> int:
    return sum(bool(cell.strip()) for cell in record.cells)
