"""What changed between two snapshots, as a verdict, notes and tables."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from gdfit.common.printing import figure
from gdfit.project.snapshot import Snapshot, flattened

SCORES = "metrics/scores.json"
_SAME = 1e-9  # metrics carry ten digits

_JUDGES = {"holdout": "hold-out", "cv": "cross-validated", "train": "training"}  # best first


@dataclass(frozen=True)
class Section:
    title: str
    header: list[str]
    changed: list[list[str]]
    unchanged: list[list[str]]


@dataclass(frozen=True)
class Verdict:
    word: str
    detail: str
    rise: float | None = None  # of the RMSE, as a share of the base's


@dataclass
class Comparison:
    base: Snapshot
    new: Snapshot
    stale: list[str]  # the workspace's stages whose results do not follow from its files

    @cached_property
    def data_change(self) -> str | None:
        """Why the two runs' scores measure different things, if they do."""
        both = (self.base, self.new)
        tables = [
            [md5 for path, md5 in s.hashes("load", "deps").items() if not path.startswith("src/")]
            for s in both
        ]
        if tables[0] != tables[1]:
            return "the data changed"
        old, new = (snapshot.json("metrics/data.json") for snapshot in both)
        changed = [key for key in ("target", "weight", "rows") if old.get(key) != new.get(key)]
        return f"the data's {' and '.join(changed)} changed" if changed else None

    @cached_property
    def verdict(self) -> Verdict:
        old, new = self.base.json(SCORES), self.new.json(SCORES)
        if self.stale:
            stages = ", ".join(self.stale)
            return Verdict(
                "Out of date", f"results do not match the files ({stages}); run dvc repro"
            )
        if not old:
            return Verdict("No comparison", f"{self.base.name} has no results")
        if self.data_change:
            return Verdict(
                "Not comparable", f"{self.data_change}, so the scores measure different things"
            )
        judges = [key for key in _JUDGES if old.get(key) and new.get(key) and self._same_rows(key)]
        if not judges:
            return Verdict("Not comparable", "the hold-out changed, and with it the scored rows")
        key = judges[0]
        verdict = _judged(f"{_JUDGES[key]} RMSE", old[key]["rmse"], new[key]["rmse"])
        if key == "train" and old.get("cv") and verdict.word == "Better":  # it may be overfitting
            detail = f"{verdict.detail}, but the runs have no cross-validation in common"
            return Verdict("Not validated", detail)
        return verdict

    def _same_rows(self, score: str) -> bool:
        """Whether both runs took a score on the same rows."""
        keys = ["split.holdout"]
        keys += ["split.seed"] if score == "cv" or self.base.params.get("split.holdout") else []
        keys += ["split.folds"] if score == "cv" else []
        return all(self.base.params.get(key) == self.new.params.get(key) for key in keys)

    @property
    def data_note(self) -> str | None:
        if not self.base.json(SCORES):
            return None
        return (
            "Scores are not comparable: " + self.data_change
            if self.data_change
            else "The data is unchanged"
        )

    @cached_property
    def sections(self) -> list[Section]:
        old, new = self.base, self.new
        stderr = old.json("metrics/exact.json").get("stderr") or {}

        def shift(term: str, before: float, after: float) -> str:
            return f"{(after - before) / stderr[term]:+.3g}" if stderr.get(term) else ""

        def both(path: str) -> tuple[dict[str, Any], dict[str, Any]]:
            return flattened(old.json(path)), flattened(new.json(path))

        before, after = (
            {key: v for key, v in scores.items() if v is not None and not key.startswith("reasons")}
            for scores in both(SCORES)
        )
        comparable = None if self.data_change else _percent_change
        return [
            self._section("Params", old.params, new.params),
            self._section("Data", *both("metrics/data.json")),
            self._section("Scores", before, after, comparable),
            self._section(
                "Coefficients", *both("metrics/theta.json"), shift, "shift in std. errors"
            ),
            self._section("Convergence", *both("metrics/fit.json"), _percent_change),
        ]

    def _section(
        self,
        title: str,
        old: Mapping[str, Any],
        new: Mapping[str, Any],
        change: Callable[[str, float, float], str] | None = None,
        heading: str = "change",
    ) -> Section:
        section = Section(title, ["", self.base.name, self.new.name], [], [])
        section.header.extend([heading] if change else [])
        for key in {**new, **old}:
            before, after = old.get(key), new.get(key)
            digits = next((d for d in range(5, 18) if _shown(before, d) != _shown(after, d)), 5)
            row = [key, _shown(before, digits), _shown(after, digits)]
            numbers = before != after and all(type(v) in (int, float) for v in (before, after))
            row += [change(key, old[key], new[key]) if numbers else ""] if change else []
            (section.unchanged if before == after else section.changed).append(row)
        return section


def _shown(value: Any, digits: int) -> str:
    if isinstance(value, list):
        return ", ".join(_shown(item, digits) for item in value)
    return str(value).lower() if isinstance(value, bool) else figure(value, digits)


def _percent_change(_: str, before: float, after: float) -> str:
    if not before:
        return ""
    percent = 100 * (after - before) / abs(before)
    return f"{percent:+,.0f}%" if 100 <= abs(percent) < 1e7 else f"{percent:+.3g}%"


def _judged(title: str, before: float, after: float) -> Verdict:
    if abs(after - before) <= _SAME * before:
        return Verdict("Unchanged", f"{title} is {after:.7g}", 0)
    change = _percent_change(title, before, after)
    detail = f"{title} went from {before:.7g} to {after:.7g}" + f" ({change})" * bool(change)
    rise = (after - before) / before if before else float("inf")
    return Verdict("Worse" if after > before else "Better", detail, rise)
