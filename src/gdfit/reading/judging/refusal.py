"""Puts all that must be decided about a table into one refusal, and the command for it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from itertools import product
from typing import Any

from gdfit.common.errors import GdfitError
from gdfit.reading.judging.planning import Findings

Fix = Mapping[str, Any]


@dataclass(frozen=True)
class Doubt:
    """One thing that the user must decide or correct."""

    sentence: str
    fix: Fix = field(default_factory=dict)  # lists are added to the option's present value
    choices: Mapping[str, Fix] = field(default_factory=dict)  # by when each is right
    gaps: tuple[str, ...] = ()  # columns that have gaps, now or once the fix is made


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
    kept_whole = {*combined.get("ignore", ())}
    gaps = {name for doubt in doubts for name in doubt.gaps} - kept_whole
    if "missing_values" not in combined:  # no more gaps than there are now
        gaps &= {name for name, at in findings.plan.used.items() if findings.evidence.gaps[at]}
    if gaps and findings.plan.missing == "error":
        combined["missing"] = "fill" if any(map(findings.plan.fills, gaps)) else "drop"
    return combined
