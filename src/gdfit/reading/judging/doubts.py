"""What a table leaves to the user to decide or correct. Each doubt is one named rule.

The longer rules are in odd_cells.py and missing.py.
"""

from collections.abc import Iterator

from gdfit.common.names import folded, listing
from gdfit.common.params import Data
from gdfit.reading.judging.missing import gaps, missing_codes
from gdfit.reading.judging.odd_cells import odd_cells
from gdfit.reading.judging.planning import Findings
from gdfit.reading.judging.refusal import Doubt, cells, shown
from gdfit.reading.judging.roles import holds_numbers

_ORDER_NAMES = {"dmy": "day", "mdy": "month", "ymd": "year"}


def doubts_of_block(findings: Findings) -> list[Doubt]:
    """What makes rows unreadable, and shows in any one block."""
    return [*misfit_lines(findings), *odd_cells(findings), *negative_weights(findings)]


def doubts_of(findings: Findings) -> list[Doubt]:
    """All that must be decided or corrected before the table can be used."""
    rules = [open_marks, open_orders]
    if findings.choice is not None:
        rules += [labelled_rows, letter_case, missing_codes, gaps]
        name = findings.table.name
        if not findings.evidence.rows:
            no_rows = Doubt(f"{name} has a header but no rows of data; save it again")
            return list(misfit_lines(findings)) or [no_rows]
        if not any(profile.forms for profile in findings.profiles):
            return [Doubt(f"{name} has no rows left to fit: each has a weight of 0")]
    roles = list(unusable_roles(findings))
    if len(roles) > (0 if findings.passed_over is None else 1):
        return [*misfit_lines(findings), *roles]  # the rest would only be its consequences
    return roles + doubts_of_block(findings) + [doubt for rule in rules for doubt in rule(findings)]


def unusable_roles(findings: Findings) -> Iterator[Doubt]:
    """A target or weight without numbers, a listed column without values, or no feature at all."""
    if findings.choice is None:
        return
    table, plan, roles = findings.table, findings.plan, findings.plan.roles

    def lacks_numbers(role: str, at: int) -> str:
        first = next(filter(str.strip, table.head[at]), None)
        return (
            f"{table.name}: the {role}, {findings.name(at)!r}, does not hold numbers "
            f"({f'it starts with {shown(first)}' if first else 'it is empty'}). "
            f"The columns are {listing(roles.columns)}. Choose one with numbers"
        )

    if findings.passed_over is not None:
        yield Doubt(lacks_numbers("target", findings.passed_over), {"target": roles.target})
    for role, name in (("target", roles.target), ("weight", roles.weight)):
        if name and not holds_numbers(findings.profiles[plan.numbers[name]]):
            yield Doubt(lacks_numbers(role, plan.numbers[name]), {role: "NAME"})
    for name, at in plan.used.items():
        if name in (roles.target, roles.weight):
            continue
        if findings.kinds[at] == "empty":
            yield Doubt(f"{table.name}: {name!r} has no values; leave it out")
        if findings.kinds[at] == "other":
            yield Doubt(f"{table.name}: {name!r} holds neither numbers nor text; convert it")
    if not roles.features and findings.choice.features != []:
        why = listing([f"{name} ({reason})" for name, reason in roles.left_out.items()])
        said = f"{table.name} has no column to use as a feature. Left out: {why}"
        dates = [name for name, reason in roles.left_out.items() if reason == "dates"][:1]
        yield Doubt(f"{said}. Fit a trend", {"features": dates}) if dates else Doubt(said)


def misfit_lines(findings: Findings) -> Iterator[Doubt]:
    """Lines with more or fewer cells than the table has columns."""
    evidence = findings.evidence
    if evidence.misfits:
        others = f" ({evidence.misfits:,} lines do not fit)" if evidence.misfits > 1 else ""
        yield Doubt(evidence.first_misfit + others)


def negative_weights(findings: Findings) -> Iterator[Doubt]:
    """No weight can be below 0."""
    for at, seen in findings.evidence.negative.items():
        place = findings.place(at, seen)
        others = f" ({cells(seen.cells)} are)" if seen.cells > 1 else ""
        yield Doubt(f"{place}: the weight {seen.text} is negative{others}; correct the cell")


def open_marks(findings: Findings) -> Iterator[Doubt]:
    """Columns whose cells, such as 2,731, read as well with either decimal mark."""
    for at, column in sorted(findings.plan.columns.items()):
        if column.reads == "number" and column.undecided:
            seen = findings.evidence.doubtful[at]
            count = sum(n for form, n in findings.profiles[at].forms.items() if form.doubtful)
            yield Doubt(
                f"{findings.place(at, seen)}: {shown(seen.text)} could have a decimal mark or "
                f"a thousands mark ({cells(count)} could)",
                choices={f"the decimal mark is {m!r}": {"decimal": m} for m in column.undecided},
            )


def open_orders(findings: Findings) -> Iterator[Doubt]:
    """Dates such as 01/02/2024, where no cell shows which number is the day."""
    for at, column in sorted(findings.plan.columns.items()):
        if column.reads == "date" and column.undecided:
            seen = findings.evidence.doubtful[at]
            yield Doubt(
                f"{findings.place(at, seen)}: no date shows the order of day, month and year in "
                f"{shown(seen.text)}",
                choices={f"the {_ORDER_NAMES[o]} is first": {"dates": o} for o in column.undecided},
            )


def labelled_rows(findings: Findings) -> Iterator[Doubt]:
    """A last row that is called "Total", but whose values are no totals."""
    for key, ending in findings.evidence.endings.items():
        if count := ending.labelled:
            rows = "last row has" if count == 1 else f"last {count} rows start with"
            yield Doubt(
                f"{findings.table.shards[key.shard].name}: the {rows} a label for totals, but the "
                "values are not those of the rows above",
                choices={
                    "those rows are data": {"footer": 0},
                    "those rows are a summary": {"footer": count},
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
                f"{findings.table.name}: {name!r} has both {shown(twins[0][0])} and "
                f"{shown(twins[0][1])}{others}. Say whether levels that differ in letter case "
                "are one (merge) or not (keep)",
                {"case": "merge"},
            )
