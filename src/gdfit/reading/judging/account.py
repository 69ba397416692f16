"""Says what became of a table's rows, and how its columns were read."""

from collections.abc import Iterator

from gdfit.common.names import listing
from gdfit.common.rows import Account
from gdfit.reading.judging.planning import Findings


def account_of(findings: Findings) -> Account:
    """What to tell the user, after a scan of the whole table."""
    evidence = findings.evidence
    used = sorted(findings.plan.used.items(), key=lambda item: item[1])
    return Account(
        dropped=evidence.rows - evidence.kept,
        missing={name: evidence.gaps[at].cells for name, at in used if at in evidence.gaps},
        notes=[*_skipped(findings), *_notations(findings), *_markers(findings)],
    )


def _counted(count: int, thing: str) -> str:
    """`thing` has a {} where its plural has an s."""
    return f"{count:,} {thing.format('' if count == 1 else 's')}"


def _skipped(findings: Findings) -> Iterator[str]:
    plan, table = findings.plan, findings.table
    counts = {
        "closing row{} of sums or averages": sum(plan.footers.values()),
        "closing row{}": (findings.options.footer or 0) * len(table.shards),
        "empty file{}": table.empty_files,
    } | dict(sorted(findings.evidence.skipped.items()))
    if skipped := [_counted(count, thing) for thing, count in counts.items() if count]:
        yield f"Skipped {', '.join(skipped)}."


def _notations(findings: Findings) -> Iterator[str]:
    plan = findings.plan
    numbers = sorted(plan.numbers.items(), key=lambda item: item[1])
    notations = {name: plan.columns[at].notation for name, at in numbers}
    if units := [f"{name} in {found.unit}" for name, found in notations.items() if found.unit]:
        yield f"Read {listing(units)}."
    marked = [
        name
        for name, at in numbers
        if any(form.proves or form.doubtful for form in findings.profiles[at].forms)
    ]
    commas = [name for name in marked if notations[name].decimal == ","]
    points = [name for name in marked if notations[name].decimal == "."]
    if commas and points:
        yield f"The decimal mark is a comma in {listing(commas)}, and a point in {listing(points)}."
    if truths := [name for name, found in notations.items() if found.truths]:
        yield f"Read true as 1 and false as 0 in {listing(truths)}."


def _markers(findings: Findings) -> Iterator[str]:
    plan = findings.plan
    found = {
        name: findings.profiles[at].markers & plan.columns[at].markers
        for name, at in plan.categories.items()
    }
    if names := [name for name, markers in found.items() if markers]:
        markers = " and ".join(sorted(marker.upper() for marker in set().union(*found.values())))
        yield f"As in the number columns, {markers} means missing in {listing(names)}."
