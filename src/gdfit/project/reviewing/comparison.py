"""What changed between two runs, as a headline, notes and tables."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gdfit.common.printing import figure, percent_change
from gdfit.model.model import shortfall
from gdfit.model.model_file import MODEL
from gdfit.project.reviewing.references import against_one_reference
from gdfit.project.reviewing.verdict import JUDGES, Verdict, Word
from gdfit.project.snapshot import Snapshot, flattened
from gdfit.project.tracking import untracked_note

_FEWEST_DIGITS, _ALL_DIGITS = 5, 17

Values = Mapping[str, Any]
Change = Callable[[str, float, float], str]  # describes a key's move from one number to another


@dataclass(frozen=True)
class Section:
    """A table, with the rows that changed apart from the others."""

    title: str
    header: list[str]
    changed: list[list[str]]
    unchanged: list[list[str]]


@dataclass(frozen=True)
class Comparison:
    """All that a report says of one pipeline."""

    folder: Path
    base: Snapshot
    new: Snapshot
    verdict: Verdict
    detail: str  # the headline, after the verdict's word
    notes: list[str]
    sections: list[Section]


def compare(base: Snapshot, new: Snapshot, verdict: Verdict, folder: Path = Path()) -> Comparison:
    """Reads all that the report shows. The pipeline's folder must be the current one."""
    names = [base.name, new.name]
    coefficients, on_references = _coefficients(base, new)
    sections = [
        _section("Params", names, _params(base), _params(new)),
        _section("Data", names, _data(base), _data(new)),
        *_scores(base, new, verdict),
        coefficients,
        _section("Convergence", names, _ending(base), _ending(new), _in_percent),
    ]
    untracked = filter(None, map(untracked_note, new.params.tables))
    of_model = (f"Note: {note}" for note in json.loads(new.read("metrics/notes.json") or "[]"))
    notes = [*verdict.notes, *untracked, *on_references, *of_model]
    return Comparison(folder, base, new, verdict, _headline(verdict, new), notes, sections)


def _headline(verdict: Verdict, new: Snapshot) -> str:
    gap = _ending(new).get("gap")
    if verdict.word == Word.OUT_OF_DATE or not (shortfall(gap, False) or new.model.shortfall):
        return verdict.detail
    loss = f", losing {gap:.2g} of R²" if gap else ""
    return f"{verdict.detail}; the descent stopped short of the optimum{loss}"


def _params(run: Snapshot) -> Values:
    """With defaults, so that a key that one file leaves out does not show as changed."""
    return flattened(run.params.as_dict()) if run.scores else {}


def _data(run: Snapshot) -> Values:
    return flattened(run.data | {"response": run.response}) if run.scores else {}


def _ending(run: Snapshot) -> Values:
    """How the descent ended."""
    return flattened(run.json("metrics/fit.json")) if run.scores else {}


def _scores(base: Snapshot, new: Snapshot, verdict: Verdict) -> list[Section]:
    """Only scores from the same rows and folds get a percentage."""

    def change(key: str, before: float, after: float) -> str:
        same_scale = base.response == new.response or key.endswith("rmse_in_units")
        return percent_change(before, after) if same_scale else ""

    def rows(scores: Values) -> Values:
        return flattened({key: scores[key] for key in JUDGES if scores.get(key)})

    def section(title: str, old: Values, now: Values, change: Change | None) -> Section:
        return _section(title, [base.name, new.name], rows(old), rows(now), change)

    pair = verdict.scores
    if pair and (pair.base, pair.new) == (base.scores, new.scores):
        return [section("Scores", base.scores, new.scores, change)]
    stored = section("Scores as stored, not like with like", base.scores, new.scores, None)
    if pair is None or pair.base == pair.new:
        return [stored]
    return [section("Scores on the same rows", pair.base, pair.new, change), stored]


def _coefficients(base: Snapshot, new: Snapshot) -> tuple[Section, list[str]]:
    stored, now = (run.json("metrics/theta.json") if run.scores else {} for run in (base, new))
    levels = [run.json(MODEL).get("levels", {}) for run in (base, new)]
    old, now, notes = against_one_reference(stored, levels[0], now, levels[1])
    exact = base.json("metrics/exact.json")
    errors, kind = exact.get("stderr") or {}, exact.get("errors", "classical")

    def shift(term: str, before: float, after: float) -> str:
        # A standard error is that of the base's term as the base stated it, for its own target.
        if not errors.get(term) or stored[term] != before or base.response != new.response:
            return ""
        return f"{(after - before) / errors[term]:+.3g}"

    names = [base.name, new.name]
    return _section("Coefficients", names, old, now, shift, f"shift in std. errors ({kind})"), notes


def _in_percent(_: str, before: float, after: float) -> str:
    return percent_change(before, after)


def _section(
    title: str,
    names: list[str],
    old: Values,
    new: Values,
    change: Change | None = None,
    heading: str = "change",
) -> Section:
    """A row for each key of either run. `change` fills a last column under `heading`."""
    section = Section(title, ["", *names, heading] if change else ["", *names], [], [])
    for key in {**new, **old}:
        before, after = old.get(key), new.get(key)
        if before == after:
            section.unchanged.append([key, _shown(after, _FEWEST_DIGITS)])
            continue
        row = [key, *_told_apart(before, after)]
        if change:
            numbers = all(type(value) in (int, float) for value in (before, after))
            row.append(change(key, old[key], new[key]) if numbers else "")
        section.changed.append(row)
    return section


def _told_apart(before: Any, after: Any) -> tuple[str, str]:
    """In as many digits as show the change."""
    for digits in range(_FEWEST_DIGITS, _ALL_DIGITS + 1):
        if _shown(before, digits) != _shown(after, digits):
            break
    return _shown(before, digits), _shown(after, digits)


def _shown(value: Any, digits: int) -> str:
    if isinstance(value, list):
        return ", ".join(_shown(item, digits) for item in value)
    return str(value).lower() if isinstance(value, bool) else figure(value, digits)
