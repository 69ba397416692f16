"""The doubts about missing values: gaps, and codes such as -999 that may stand for them."""

from collections.abc import Iterator

from gdfit.reading.cells.forms import as_number
from gdfit.reading.judging.codes import far_codes
from gdfit.reading.judging.planning import Findings
from gdfit.reading.judging.refusal import Doubt, by_column


def gaps(findings: Findings) -> Iterator[Doubt]:
    """Missing values, unless the user has said what to do with their rows and some are left."""
    plan, found = findings.plan, findings.evidence.gaps
    counts = {at: found[at].cells for at in sorted(found.keys() & plan.used.values())}
    names, where = tuple(map(findings.name, counts)), by_column(findings, counts)
    can_fill = any(map(plan.fills, names))
    if counts and plan.missing == "error":
        first = min(counts, key=lambda at: found[at].spot)
        said = f"{findings.place(first, found[first])}: the value is missing"
        if sum(counts.values()) > 1:
            said += f". Values are missing in {where}"
        remedy = (
            "Keep such rows and fill their gaps" if can_fill else "Fill it in, or skip such rows"
        )
        yield Doubt(f"{said}. {remedy}", gaps=names)
    elif plan.missing == "drop" and can_fill and not findings.evidence.kept:
        yield Doubt(
            f"{findings.table.name} has no rows left to fit, since values are missing in {where}. "
            "Keep such rows and fill their gaps",
            {"missing": "fill"},
        )


def missing_codes(findings: Findings) -> Iterator[Doubt]:
    """A repeated number such as -999, far from the other values of its column."""
    evidence = findings.evidence
    columns: dict[float, dict[int, int]] = {}  # that have each code, with its count in them
    for at in sorted({at for at, _ in evidence.codes} & set(findings.plan.numbers.values())):
        for code, count in _far_codes(findings, at).items():
            columns.setdefault(code, {})[at] = count
    for code, counts in sorted(columns.items()):
        word, first, names = f"{code:.15g}", min(counts), list(map(findings.name, counts))
        values = [as_missing_value(findings, at, word) for at in counts]
        yield Doubt(
            f"{findings.place(first, evidence.codes[first, code])}: {word} is far from the other "
            f"values, and may stand for a missing one. It is in {by_column(findings, counts)}",
            choices={
                "such values are true numbers": {"numbers": names},
                "such values mean missing": {"missing_values": values},
            },
            gaps=tuple(names),
        )


def _far_codes(findings: Findings, at: int) -> dict[float, int]:
    """Those of a column with their counts, unless it is a key or the user has said what it is."""
    evidence, choice, plan = findings.evidence, findings.choice, findings.plan
    if choice is None or at in choice.numbers or at in choice.categories:
        return {}
    is_key = at in choice.keys and findings.name(at) not in plan.roles.features
    if is_key or plan.columns[at].reads != "number":
        return {}
    counts = {code: seen.cells for (column, code), seen in evidence.codes.items() if column == at}
    return far_codes(counts, evidence.low[at], evidence.high[at])


def as_missing_value(findings: Findings, at: int, word: str) -> str:
    """An item for `missing_values`: the word, or `column=word` if it is a true value elsewhere."""
    plan, evidence, value = findings.plan, findings.evidence, as_number(word)
    for other in plan.used.values():
        levels = findings.profiles[other].levels or ()
        is_level = plan.columns[other].reads == "text" and word.lower() in map(str.lower, levels)
        is_number = value is not None and (
            evidence.low[other] <= value <= evidence.high[other]
            or ((other, value) in evidence.codes and value not in _far_codes(findings, other))
        )
        if other != at and (is_level or is_number):
            return f"{findings.name(at)}={word}"
    return word
