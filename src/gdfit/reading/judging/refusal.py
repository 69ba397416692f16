"""Puts all that must be decided about a table into one refusal, and the command for it."""

from collections.abc import Iterable, Mapping
from itertools import product
from typing import Any, NamedTuple

from gdfit.common.errors import GdfitError
from gdfit.common.names import listing, shortened
from gdfit.reading.judging.planning import Findings

Fix = Mapping[str, Any]

_SHOWN_WIDTH = 60
_LISTED_COLUMNS = 200


class Doubt(NamedTuple):
    """One thing that the user must decide or correct."""

    sentence: str
    fix: Mapping[str, Any] = {}  # lists are added to the option's present value
    choices: Mapping[str, Fix] = {}  # by when each is right
    gaps: tuple[str, ...] = ()  # columns that have gaps, now or once the fix is made


def shown(text: str) -> str:
    """A cell as a message quotes it."""
    return repr(shortened(text, _SHOWN_WIDTH))


def cells(count: int) -> str:
    """Such as "1,200 cells"."""
    return "1 cell" if count == 1 else f"{count:,} cells"


def by_column(findings: Findings, counts: Mapping[int, int]) -> str:
    """Such as "age (2), pay (14)"."""
    counted = [f"{findings.name(at)} ({count:,})" for at, count in counts.items()]
    return listing(counted, _LISTED_COLUMNS)


def refusal(findings: Findings, doubts: list[Doubt]) -> GdfitError:
    """One message. It ends with one command, or with one for each reading that is real."""
    if len(doubts) == 1:
        message = doubts[0].sentence
    else:
        lines = [f"{findings.table.name} has {len(doubts)} things to settle:"]
        message = "\n".join(lines + [f"- {doubt.sentence}." for doubt in doubts])
    # Doubts that offer the same choices are settled together.
    questions: dict[tuple[str, ...], list[Doubt]] = {}
    for doubt in doubts:
        if doubt.choices:
            questions.setdefault(tuple(doubt.choices), []).append(doubt)
    settled = [doubt for doubt in doubts if not doubt.choices]
    needs_editing = any(not doubt.fix and not doubt.gaps for doubt in settled)
    if not questions:
        fix = _combined(findings, [doubt.fix for doubt in settled], doubts)
        if fix and len(doubts) > 1:
            message += (
                "\nCorrect the file, and then" if needs_editing else "\nTo settle all of them"
            )
        return GdfitError(message, **fix)
    commands = {}
    for answers in product(*questions):
        fixes = [doubt.fix for doubt in settled]
        for answer, asked in zip(answers, questions.values(), strict=True):
            fixes += [doubt.choices[answer] for doubt in asked]
        when = " and ".join(answers)
        commands[f"If {when}"] = _combined(findings, fixes, doubts)
    return GdfitError(message + ("." if len(doubts) == 1 else ""), commands)


def _combined(findings: Findings, fixes: Iterable[Fix], doubts: list[Doubt]) -> dict[str, Any]:
    """The fixes as one, with the policy for gaps that keeps the most rows."""
    combined: dict[str, Any] = {}
    for fix in fixes:
        for option, value in fix.items():
            if isinstance(value, list):
                earlier = combined.get(option) or getattr(findings.options, option, None) or []
                value = list(dict.fromkeys([*earlier, *value]))
            combined[option] = value
    gaps = {name for doubt in doubts for name in doubt.gaps} - {*combined.get("ignore", ())}
    if "missing_values" not in combined:  # no more gaps than there are now
        gaps &= {name for name, at in findings.plan.used.items() if at in findings.evidence.gaps}
    if gaps and findings.plan.missing == "error":
        combined["missing"] = "fill" if any(map(findings.plan.fills, gaps)) else "drop"
    return combined
