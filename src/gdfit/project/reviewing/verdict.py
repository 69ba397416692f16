"""The judgement of a change, and what the gate makes of it."""

from dataclasses import dataclass, field, replace
from enum import StrEnum
from pathlib import Path

from gdfit.common.errors import GdfitError
from gdfit.common.printing import percent_change
from gdfit.project.reviewing.refit import (
    Pair,
    is_validated,
    like_with_like,
    needs_refit,
    same_model,
    table_differs,
)
from gdfit.project.reviewing.shift import measure_shift, usual_score
from gdfit.project.snapshot import Snapshot
from gdfit.project.tracking import pointer

LABEL = "gdfit-accept"  # the workflows turn this label of a pull request into --accept
JUDGES = {"holdout": "hold-out", "cv": "cross-validated", "train": "training"}  # best first
_SAME = 1e-9  # metrics carry ten digits


class Word(StrEnum):
    """How a verdict starts."""

    BETTER = "Better"
    WORSE = "Worse"
    UNCHANGED = "Unchanged"
    REFRESHED = "Refreshed"
    SHIFTED = "Data shifted"
    NOT_COMPARABLE = "Not comparable"
    NO_COMPARISON = "No comparison"
    OUT_OF_DATE = "Out of date"


@dataclass(frozen=True)
class Verdict:
    """A report's headline, with the sentences and the scores that back it."""

    word: Word
    detail: str
    notes: list[str] = field(default_factory=list)
    rise: float = 0  # of the RMSE, like with like, as a share of the base's
    scores: Pair | None = None

    @property
    def needs_acceptance(self) -> bool:
        """Whether only a person can say that the change is sound."""
        return self.word in (Word.SHIFTED, Word.NOT_COMPARABLE)

    def objection(self, gate: float, accepted: bool) -> str | None:
        """Why the gate fails, if it does."""
        if self.word == Word.OUT_OF_DATE or (self.word == Word.WORSE and self.rise > gate):
            return self.detail
        if self.rise > gate:
            return f"apart from the data's shift, the params raise the RMSE by {self.rise:.2%}"
        if self.needs_acceptance and not accepted:
            return f"{self.detail}. To accept this, add --accept, or on GitHub the label {LABEL}"
        return None


def judge(base: Snapshot, new: Snapshot, stale: list[str], gate: float) -> Verdict:
    """The workspace against a base. Any refit reads the workspace's table, and writes nothing."""
    if not new.scores:
        return Verdict(Word.OUT_OF_DATE, f"the {new.name} has no results; run dvc repro")
    if stale:
        detail = f"results do not match the files ({', '.join(stale)}); run dvc repro"
        return Verdict(Word.OUT_OF_DATE, detail)
    if not base.scores:
        return Verdict(Word.NO_COMPARISON, f"{base.name} has no results")
    if reason := _obstacle(base, new):
        return Verdict(Word.NOT_COMPARABLE, reason)
    try:
        if table_differs(base, new):
            return _on_another_table(base, new, gate)
        verdict = _of_params(base, new)
    except GdfitError as error:
        reason = error.message.splitlines()[0]
        return Verdict(Word.NOT_COMPARABLE, f"{base.name} cannot be run on this table ({reason})")
    return replace(verdict, notes=["The data is unchanged.", *verdict.notes])


def _obstacle(base: Snapshot, new: Snapshot) -> str | None:
    """What keeps the runs from being compared, if anything does."""
    for role in ("target", "weight"):
        before, after = (run.data.get(role) or "none" for run in (base, new))
        if before != after:
            return f"the {role} changed from {before} to {after}, and with it what errors mean"
    table = new.params.data.path
    if Path(table).exists():
        return None
    held_by = pointer(table)
    # dvc.lock cannot be checked against the hash of a whole folder that holds the table.
    folder_changed = held_by not in (None, f"{table.rstrip('/')}.dvc") and (
        base.read(str(held_by)) != new.read(str(held_by))
    )
    if needs_refit(base, new) or folder_changed:
        return f"this change must be judged on {table}, which is not here; run dvc pull"
    return None


def _on_another_table(base: Snapshot, new: Snapshot, gate: float) -> Verdict:
    """First whether the data shifted, and then what any change of params did."""
    shift, verdict = measure_shift(base, new), _of_params(base, new)
    is_same = same_model(base, new)
    if finding := shift.finding(gate, _refitted_rmse(base, new, verdict)):
        notes = [] if is_same else [*verdict.notes, f"On this table, {verdict.detail}."]
        return replace(verdict, word=Word.SHIFTED, detail=finding, notes=notes)
    if is_same:
        return Verdict(Word.REFRESHED, f"the table changed, and {shift.still_fits}", shift.notes)
    notes = [f"The table changed, and {shift.still_fits}.", *shift.notes, *verdict.notes]
    return replace(verdict, notes=notes)


def _refitted_rmse(base: Snapshot, new: Snapshot, verdict: Verdict) -> float | None:
    """What the base's params score on the new table, if that is from its own kind of split."""
    splits = [run.params.split.replaced(seed=0) for run in (base, new)]
    if verdict.scores is None or splits[0] != splits[1]:
        return None
    return float(usual_score(verdict.scores.base)["rmse"])


def _of_params(base: Snapshot, new: Snapshot) -> Verdict:
    """Better, worse or unchanged, by the two runs' scores on the same rows and folds."""
    if not needs_refit(base, new):
        pair = Pair(base.scores, new.scores, [])
    elif same_model(base, new):
        pair = Pair(new.scores, new.scores, ["The model's params are the same."])
    else:
        pair = like_with_like(base, new)

    shared = [key for key in JUDGES if pair.base.get(key) and pair.new.get(key)]
    # A change does not choose its own judge: a hold-out that it adds counts only as a last resort.
    validated = [key for key in shared if key != "train"]
    known_to_base = [key for key in validated if base.scores.get(key)]
    key = (known_to_base or shared)[0]
    if base.response == new.response:
        verdict = _compared(f"{JUDGES[key]} RMSE", pair.base[key]["rmse"], pair.new[key]["rmse"])
    else:
        title = f"{JUDGES[key]} RMSE in units of {new.target}"
        verdict = _compared(title, _in_units(pair.base[key]), _in_units(pair.new[key]))
    if key == "train" and is_validated(pair.base) and verdict.word == Word.BETTER:
        detail = f"{verdict.detail}, but validation was lost, so this may be overfitting"
        return Verdict(Word.NOT_COMPARABLE, detail, pair.notes, scores=pair)
    return replace(verdict, notes=pair.notes, scores=pair)


def _in_units(score: dict[str, float]) -> float:
    """The RMSE in the target's own units.

    On a long table a transformed target has it only from the sample, so a plain target's is taken
    from the sample too.
    """
    return next(score[key] for key in ("rmse_in_units", "sample_rmse", "rmse") if key in score)


def _compared(title: str, before: float, after: float) -> Verdict:
    if abs(after - before) <= _SAME * before:
        return Verdict(Word.UNCHANGED, f"{title} is {after:.7g}")
    detail = f"{title} went from {before:.7g} to {after:.7g}"
    if not before:
        return Verdict(Word.WORSE, detail, rise=float("inf"))
    word = Word.WORSE if after > before else Word.BETTER
    return Verdict(word, f"{detail} ({percent_change(before, after)})", rise=after / before - 1)
