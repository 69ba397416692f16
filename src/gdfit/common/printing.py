"""Plain-text tables that line up, Chinese names included."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from gdfit.common.names import display_width, listing


def figure(value: object, digits: int = 7) -> str:
    """A value as a cell of a table: a number rounded, and a dash for none."""
    if isinstance(value, float):
        return f"{value + 0.0:.{digits}g}"
    return "-" if value is None else str(value)


def percent_change(before: float, after: float) -> str:
    """Such as +1.03%; nothing where the change is from zero."""
    if not before:
        return ""
    percent = 100 * (after - before) / abs(before)
    return f"{percent:+,.0f}%" if 100 <= abs(percent) < 1e7 else f"{percent:+.3g}%"


def aligned(rows: Sequence[Sequence[object]]) -> str:
    """The first column to the left, and the others to the right."""
    cells = [list(map(figure, row)) for row in rows]
    widths = [max(map(display_width, column)) for column in zip(*cells, strict=True)]
    lines = []
    for row in cells:
        gaps = [" " * (width - display_width(c)) for c, width in zip(row, widths, strict=True)]
        rest = (gap + cell for gap, cell in zip(gaps[1:], row[1:], strict=True))
        lines.append("  ".join([row[0] + gaps[0], *rest]).rstrip())
    return "\n".join(lines)


def left_out_lines(left_out: Mapping[str, str]) -> list[str]:
    """The columns or terms that are left out, on one line for each reason."""
    by_reason = defaultdict(list)
    for name, reason in left_out.items():
        by_reason[reason].append(name)
    return [f"  left out: {listing(names, 8)} ({reason})" for reason, names in by_reason.items()]
