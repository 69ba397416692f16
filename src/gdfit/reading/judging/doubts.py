"""What a table leaves to the user to decide. Each doubt is one rule here."""

import math
from collections.abc import Callable, Iterator

from gdfit.common.names import folded, listing, shortened
from gdfit.common.params import Data
from gdfit.common.rows import MAX_MAGNITUDE
from gdfit.reading.cells.forms import UNCALCULATED, form_of
from gdfit.reading.evidence import Example, Spot
from gdfit.reading.formats.records import is_hashed
from gdfit.reading.jobs import request_for
from gdfit.reading.judging.codes import far_codes
from gdfit.reading.judging.columns import holds_numbers
from gdfit.reading.judging.kinds import units_of
from gdfit.reading.judging.planning import Findings
from gdfit.reading.judging.refusal import Doubt
from gdfit.reading.plan import as_number
from gdfit.reading.values import UNDECODED

_SHOWN_WIDTH = 60
_LISTED_COLUMNS = 200
_COMMENTED_SHARE = 0.2  # with more, the # may be part of the values, as in #124
_ORDER_NAMES = {"dmy": "day", "mdy": "month", "ymd": "year"}


def place_of(findings: Findings, spot: Spot) -> str:
    """Such as "file.csv, line 13"."""
    member = findings.table.members[spot.shard]
    return member.shard.place(spot.piece, spot.row, request_for(findings.plan, member))


def _at(findings: Findings, at: int, example: Example) -> str:
    return f"{place_of(findings, example.spot)}, column {findings.plan.roles.columns[at]!r}"


def _shown(text: str) -> str:
    return repr(shortened(text, _SHOWN_WIDTH))


def _cells(count: int) -> str:
    return "1 cell" if count == 1 else f"{count:,} cells"


def _can_ignore(findings: Findings, at: int) -> bool:
    """Whether a fit could go on without the column. One that a formula names is needed."""
    choice, roles = findings.choice, findings.plan.roles
    if choice is None or at in choice.listed or at in choice.keys:
        return False
    if choice.is_fixed:
        return False
    return roles.columns[at] in roles.features and len(roles.features) > 1


def misfit_lines(findings: Findings) -> Iterator[Doubt]:
    """Lines with more or fewer cells than the table has columns."""
    evidence = findings.evidence
    if evidence.misfits:
        others = f" ({evidence.misfits:,} lines do not fit)" if evidence.misfits > 1 else ""
        yield Doubt(evidence.first_misfit + others)


def unusable_roles(findings: Findings) -> Iterator[Doubt]:
    """A target or weight without numbers, a listed column without values, or no feature at all."""
    table, roles, profiles = findings.table, findings.plan.roles, findings.profiles

    def lacks_numbers(role: str, at: int) -> str:
        first = next(filter(str.strip, table.head[at]), None)
        return (
            f"{table.name}: the {role}, {roles.columns[at]!r}, does not hold numbers "
            f"({f'it starts with {_shown(first)}' if first else 'it is empty'}). "
            f"The columns are {listing(roles.columns)}. Choose one with numbers"
        )

    if findings.passed_over is not None:
        yield Doubt(lacks_numbers("target", findings.passed_over), {"target": roles.target})
    for role, name in (("target", roles.target), ("weight", roles.weight)):
        if name and not holds_numbers(profiles[findings.plan.numbers[name]]):
            yield Doubt(lacks_numbers(role, findings.plan.numbers[name]), {role: "NAME"})
    for name, at in findings.plan.used.items():
        if name in (roles.target, roles.weight):
            continue
        if findings.kinds[at] == "empty":
            yield Doubt(f"{table.name}: {name!r} has no values; leave it out")
        if findings.kinds[at] == "other":
            yield Doubt(f"{table.name}: {name!r} holds neither numbers nor text; convert it")
    if not roles.features and findings.choice and findings.choice.features != []:
        why = listing([f"{name} ({reason})" for name, reason in roles.left_out.items()])
        said = f"{table.name} has no column to use as a feature. Left out: {why}"
        dates = [name for name, reason in roles.left_out.items() if reason == "dates"][:1]
        yield Doubt(f"{said}. Fit a trend", {"features": dates}) if dates else Doubt(said)


def odd_cells(findings: Findings) -> Iterator[Doubt]:
    """Cells that are not what the rest of their column is."""
    for at in sorted(findings.plan.used.values()):
        example = findings.evidence.examples.get((at, "odd"))
        # Until the decimal mark is settled, it is not known which numbers are odd.
        if example and not (at in findings.open_marks and form_of(example.text).kind == "number"):
            yield _odd_cells_in(findings, at, example)


def _odd_cells_in(findings: Findings, at: int, example: Example) -> Doubt:
    name, profile = findings.plan.roles.columns[at], findings.evidence.profiles[at]
    place, words = _at(findings, at, example), sorted(profile.odd_words or ())
    if UNDECODED in example.text:
        return Doubt(f"{place}: the text is in another encoding. Name it", {"encoding": "NAME"})
    count = f" ({_cells(profile.odd)} cannot be read)" if profile.odd > 1 else ""
    said = f"{place}: {_why_odd(findings, at, example.text)}{count}"
    ignore = {"ignore": [name]} if _can_ignore(findings, at) else {}
    if example.text == UNCALCULATED:
        remedy = "Open the workbook in a spreadsheet and save it"
        return Doubt(f"{said}. {remedy}{', or leave the column out' if ignore else ''}", ignore)
    if _starts_with_hash(findings, at):
        return Doubt(f"{said}. Correct it, or skip all lines that start with #", {"comments": True})
    # A word that is a number elsewhere, as 1.5 is, would take proper cells with it.
    if words and not any(abs(as_number(word) or math.inf) < MAX_MAGNITUDE for word in words):
        named = "it" if len(words) == 1 else listing(list(map(_shown, words)))
        return Doubt(
            f"{said}. Correct it, or take {named} as missing",
            {"missing_values": [_scoped(findings, at, word) for word in words]},
            gaps=(name,),
        )
    return Doubt(f"{said}. Correct it{', or leave the column out' if ignore else ''}", ignore)


def _why_odd(findings: Findings, at: int, text: str) -> str:
    column, form = findings.plan.columns[at], form_of(text)
    notation = column.notation
    if column.reads == "date":
        return f"{_shown(text)} is not a date"
    if form.kind == "formula":
        return "a formula has no value, since it was never calculated"
    if form.kind != "number" or "inf" in text.lower():
        return f"{_shown(text)} is not a finite number"
    if notation.reads(form):
        return f"{_shown(text)} is past ±{MAX_MAGNITUDE:g}, and needs larger units"
    if form.proves not in ("", notation.decimal):
        return f"{_shown(text)} has another decimal mark than the column's {notation.decimal!r}"
    if findings.choice is None:
        return f"{_shown(text)} has another unit than the model's, {notation.unit or 'none'}"
    units = units_of(findings.profiles[at])
    found = listing([f"{unit or 'none'} in {_cells(count)}" for unit, count in units], 5)
    return f"{_shown(text)} has another unit than the rest. The units are {found}"


def _starts_with_hash(findings: Findings, at: int) -> bool:
    """Whether the column's odd cells are the starts of lines with a #."""
    example = findings.evidence.examples[at, "odd"]
    member = findings.table.members[example.spot.shard]
    starts_line = member.positions[at] == 0 and bool(member.shard.separator)
    words = findings.evidence.profiles[at].odd_words or [example.text]
    return starts_line and not findings.options.comments and all(is_hashed([w]) for w in words)


def has_rows_commented_out(findings: Findings) -> bool:
    """A few lines such as `#9,7.5` where the first column holds numbers. They do not fit it."""
    evidence = findings.evidence
    return any(
        sort == "odd"
        and findings.plan.columns[at].reads != "text"
        and _starts_with_hash(findings, at)
        and evidence.profiles[at].odd <= _COMMENTED_SHARE * evidence.rows
        for at, sort in evidence.examples
    )


def _scoped(findings: Findings, at: int, word: str) -> str:
    """A missing value for the whole table, or for one column if it is a true value in another."""
    plan, evidence, value = findings.plan, findings.evidence, as_number(word)
    for other in plan.used.values():
        levels = findings.profiles[other].levels or ()
        is_level = plan.columns[other].reads == "text" and word.lower() in map(str.lower, levels)
        is_number = value is not None and (
            evidence.low[other] <= value <= evidence.high[other]
            or ((other, value) in evidence.codes and value not in _far_codes(findings, other))
        )
        if other != at and (is_level or is_number):
            return f"{plan.roles.columns[at]}={word}"
    return word


def negative_weights(findings: Findings) -> Iterator[Doubt]:
    """No weight can be below 0."""
    if count := findings.evidence.negative_weights:
        at = findings.plan.numbers[findings.plan.roles.weight or ""]
        example = findings.evidence.examples[at, "negative"]
        others = f" ({_cells(count)} are)" if count > 1 else ""
        place = _at(findings, at, example)
        yield Doubt(f"{place}: the weight {example.text} is negative{others}; correct the cell")


def open_marks(findings: Findings) -> Iterator[Doubt]:
    """Columns whose cells, such as 2,731, read as well with either decimal mark."""
    choices = {f"the decimal mark is {mark!r}": {"decimal": mark} for mark in ".,"}
    for at in findings.open_marks:
        example = findings.evidence.examples[at, "doubtful"]
        count = sum(n for form, n in findings.profiles[at].forms.items() if form.doubtful)
        yield Doubt(
            f"{_at(findings, at, example)}: {_shown(example.text)} could have a decimal mark or "
            f"a thousands mark ({_cells(count)} could)",
            choices=choices,
        )


def open_orders(findings: Findings) -> Iterator[Doubt]:
    """Dates such as 01/02/2024, where no cell shows which number is the day."""
    for at, orders in findings.open_orders.items():
        example = findings.evidence.examples[at, "doubtful"]
        yield Doubt(
            f"{_at(findings, at, example)}: no date shows the order of day, month and year in "
            f"{_shown(example.text)}",
            choices={f"the {_ORDER_NAMES[order]} is first": {"dates": order} for order in orders},
        )


def labelled_rows(findings: Findings) -> Iterator[Doubt]:
    """A last row that is called "Total", but whose values are no totals."""
    for shard, ending in findings.evidence.endings.items():
        if ending.labelled:
            name = findings.table.members[shard].shard.name
            rows = (
                "last row has"
                if ending.labelled == 1
                else f"last {ending.labelled} rows start with"
            )
            yield Doubt(
                f"{name}: the {rows} a label for totals, but the values are not those of the rows "
                "above",
                choices={
                    "those rows are data": {"footer": 0},
                    "those rows are a summary": {"footer": ending.labelled},
                },
            )
            return


def letter_case(findings: Findings) -> Iterator[Doubt]:
    """Levels such as Yes and yes."""
    if isinstance(findings.options, Data) and findings.options.case:
        return
    for name, at in findings.plan.categories.items():
        spellings: dict[str, list[str]] = {}
        for level in sorted(findings.profiles[at].levels or ()):
            if level.lower() not in findings.plan.columns[at].markers:
                spellings.setdefault(folded(level), []).append(level)
        if twins := [found for found in spellings.values() if len(found) > 1]:
            others = f", and {len(twins) - 1:,} more such pairs" if len(twins) > 1 else ""
            yield Doubt(
                f"{findings.table.name}: {name!r} has both {_shown(twins[0][0])} and "
                f"{_shown(twins[0][1])}{others}. Say whether levels that differ in letter case "
                "are one (merge) or not (keep)",
                {"case": "merge"},
            )


def _far_codes(findings: Findings, at: int) -> dict[float, int]:
    evidence, choice, plan = findings.evidence, findings.choice, findings.plan
    name = plan.roles.columns[at]
    if choice is None or at in choice.numbers or at in choice.categories:
        return {}
    if plan.columns[at].reads != "number" or (
        at in choice.keys and name not in plan.roles.features
    ):
        return {}
    counts = {code: count for (column, code), count in evidence.codes.items() if column == at}
    return far_codes(counts, evidence.low[at], evidence.high[at])


def missing_codes(findings: Findings) -> Iterator[Doubt]:
    """A repeated number such as -999, far from the other values of its column."""
    plan, evidence = findings.plan, findings.evidence
    columns: dict[float, dict[int, int]] = {}
    for at in sorted({at for at, _ in evidence.codes} & set(plan.numbers.values())):
        for code, count in _far_codes(findings, at).items():
            columns.setdefault(code, {})[at] = count
    for code, counts in sorted(columns.items()):
        word, first = f"{code:.15g}", min(counts)
        names = [plan.roles.columns[at] for at in counts]
        counted = [
            f"{name} ({count:,})" for name, count in zip(names, counts.values(), strict=True)
        ]
        yield Doubt(
            f"{_at(findings, first, evidence.examples[first, repr(code)])}: {word} is far from "
            f"the other values, and may stand for a missing one. It is in "
            f"{listing(counted, _LISTED_COLUMNS)}",
            choices={
                "such values are true numbers": {"numbers": names},
                "such values mean missing": {
                    "missing_values": [_scoped(findings, at, word) for at in counts]
                },
            },
            gaps=tuple(names),
        )


def gaps(findings: Findings) -> Iterator[Doubt]:
    """Missing values, unless the user has said what to do with their rows and some are left."""
    plan, evidence = findings.plan, findings.evidence
    counts = {at: evidence.gaps[at] for at in sorted(plan.used.values()) if evidence.gaps[at]}
    names = tuple(plan.roles.columns[at] for at in counts)
    counted = [f"{name} ({count:,})" for name, count in zip(names, counts.values(), strict=True)]
    where = listing(counted, _LISTED_COLUMNS)
    can_fill = any(map(plan.fills, names))
    if counts and plan.missing == "error":
        first = min(counts, key=lambda at: evidence.examples[at, "gap"].spot)
        others = f". Values are missing in {where}" if sum(counts.values()) > 1 else ""
        remedy = (
            "Keep such rows and fill their gaps" if can_fill else "Fill it in, or skip such rows"
        )
        place = _at(findings, first, evidence.examples[first, "gap"])
        yield Doubt(f"{place}: the value is missing{others}. {remedy}", gaps=names)
    elif plan.missing == "drop" and can_fill and not evidence.kept:
        yield Doubt(
            f"{findings.table.name} has no rows left to fit, since values are missing in {where}. "
            "Keep such rows and fill their gaps",
            {"missing": "fill"},
        )


Rule = Callable[[Findings], Iterator[Doubt]]

# What any block that cannot be read has shown, and what else a table to predict can show.
BLOCK_RULES: list[Rule] = [misfit_lines, odd_cells, negative_weights]
LIKE_RULES: list[Rule] = [*BLOCK_RULES, open_marks, open_orders]
FIT_RULES: list[Rule] = [*LIKE_RULES, labelled_rows, letter_case, missing_codes, gaps]


def doubts_of(findings: Findings) -> list[Doubt]:
    """All that must be decided or corrected before the table can be used."""
    if findings.choice is None:
        return [doubt for rule in LIKE_RULES for doubt in rule(findings)]
    if not findings.evidence.rows:
        no_rows = Doubt(f"{findings.table.name} has a header but no rows of data; save it again")
        return list(misfit_lines(findings)) or [no_rows]
    if not any(profile.forms for profile in findings.profiles):
        return [Doubt(f"{findings.table.name} has no rows left to fit: each has a weight of 0")]
    roles = list(unusable_roles(findings))
    if len(roles) > (0 if findings.passed_over is None else 1):
        return [*misfit_lines(findings), *roles]  # the rest would only be its consequences
    return roles + [doubt for rule in FIT_RULES for doubt in rule(findings)]
