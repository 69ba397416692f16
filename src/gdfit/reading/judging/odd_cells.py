"""Cells that are not what the rest of their column is: why not, and what would mend that."""

import math
from collections.abc import Iterator

from gdfit.common.names import listing
from gdfit.common.rows import MAX_MAGNITUDE
from gdfit.reading.cells.forms import UNCALCULATED, as_number, form_of
from gdfit.reading.formats.records import is_hashed
from gdfit.reading.judging.kinds import units_of
from gdfit.reading.judging.missing import as_missing_value
from gdfit.reading.judging.planning import Findings
from gdfit.reading.judging.refusal import Doubt, cells, shown
from gdfit.reading.values import UNDECODED

_COMMENTED_SHARE = 0.2  # of the rows. With more, the # may be part of the values, as in #124.
_LISTED_UNITS = 5


def odd_cells(findings: Findings) -> Iterator[Doubt]:
    """One doubt for each column in use that has such cells."""
    plan, odd = findings.plan, findings.evidence.odd
    for at in sorted(odd.keys() & plan.used.values()):
        # Until the decimal mark is settled, it is not known which numbers are odd.
        mark_is_open = plan.columns[at].reads == "number" and plan.columns[at].undecided
        if not (mark_is_open and form_of(odd[at].text).kind == "number"):
            yield _doubt(findings, at)


def _doubt(findings: Findings, at: int) -> Doubt:
    name, odd = findings.name(at), findings.evidence.odd[at]
    place, words = findings.place(at, odd), sorted(odd.words or ())
    if UNDECODED in odd.text:
        return Doubt(f"{place}: the text is in another encoding. Name it", {"encoding": "NAME"})
    count = f" ({cells(odd.cells)} cannot be read)" if odd.cells > 1 else ""
    said = f"{place}: {_why_odd(findings, at, odd.text)}{count}"
    ignore = {"ignore": [name]} if _can_ignore(findings, at) else {}
    or_ignore = ", or leave the column out" if ignore else ""
    if odd.text == UNCALCULATED:
        return Doubt(f"{said}. Open the workbook in a spreadsheet and save it{or_ignore}", ignore)
    if _start_lines_with_hash(findings, at):
        return Doubt(f"{said}. Correct it, or skip all lines that start with #", {"comments": True})
    # A word that is a number elsewhere, as 1.5 is, would take proper cells with it.
    if words and not any(abs(as_number(word) or math.inf) < MAX_MAGNITUDE for word in words):
        named = "it" if len(words) == 1 else listing(list(map(shown, words)))
        fix = {"missing_values": [as_missing_value(findings, at, word) for word in words]}
        return Doubt(f"{said}. Correct it, or take {named} as missing", fix, gaps=(name,))
    return Doubt(f"{said}. Correct it{or_ignore}", ignore)


def _why_odd(findings: Findings, at: int, text: str) -> str:
    column, form = findings.plan.columns[at], form_of(text)
    notation = column.notation
    if column.reads == "date":
        return f"{shown(text)} is not a date"
    if form.kind == "formula":
        return "a formula has no value, since it was never calculated"
    if form.kind != "number" or "inf" in text.lower():
        return f"{shown(text)} is not a finite number"
    if notation.reads(form):
        return f"{shown(text)} is past ±{MAX_MAGNITUDE:g}, and needs larger units"
    if form.proves not in ("", notation.decimal):
        return f"{shown(text)} has another decimal mark than the column's {notation.decimal!r}"
    if findings.choice is None:
        return f"{shown(text)} has another unit than the model's, {notation.unit or 'none'}"
    units = [f"{unit or 'none'} in {cells(n)}" for unit, n in units_of(findings.profiles[at])]
    found = listing(units, _LISTED_UNITS)
    return f"{shown(text)} has another unit than the rest. The units are {found}"


def _can_ignore(findings: Findings, at: int) -> bool:
    """Whether a fit could go on without the column. One that a formula names is needed."""
    choice, features = findings.choice, findings.plan.roles.features
    if choice is None or choice.is_fixed or at in choice.listed or at in choice.keys:
        return False
    return findings.name(at) in features and len(features) > 1


def _start_lines_with_hash(findings: Findings, at: int) -> bool:
    """Whether the column's odd cells all stand first in their lines, and start with #."""
    odd = findings.evidence.odd[at]
    shard = findings.table.shards[odd.spot.shard]
    if findings.options.comments or not shard.separator or shard.positions[at] != 0:
        return False
    return all(is_hashed([word]) for word in odd.words or [odd.text])


def has_rows_commented_out(findings: Findings) -> bool:
    """Whether a table to fit has a few lines such as `#9,7.5` in a column of numbers."""
    evidence = findings.evidence
    return findings.choice is not None and any(
        column.reads != "text"
        and at in evidence.odd
        and evidence.odd[at].cells <= _COMMENTED_SHARE * evidence.rows
        and _start_lines_with_hash(findings, at)
        for at, column in findings.plan.columns.items()
    )
