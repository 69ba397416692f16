"""Has the data shifted? The base's stored model, scored on the workspace's table."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from gdfit.common.names import listing
from gdfit.common.printing import percent_change
from gdfit.model.model import Model
from gdfit.model.variables import name_of
from gdfit.predicting.scoring import TableScore, score_table
from gdfit.project.snapshot import Snapshot

# A sound table of wholly new rows passes 99 times in 100: the normal's one-sided quantile.
_STANDARD_ERRORS = 2.33
# The variance of a squared error over its squared mean is 2 for normal errors, and about 50 for
# long tails such as those of prices. Without a cap, a few wild rows would excuse themselves.
_WIDEST_SPREAD = 50
# An end of a column's range moved if it went further than this share of the old range. Another
# sample of the same normal column seldom moves it by a tenth.
_MOVED = 0.25
_MOST_COLUMNS = 8
_ROUNDING = 1e-11  # of the target's size: a perfect fit's error, with digits to spare


@dataclass(frozen=True)
class Shift:
    """The error of the base's model on its own table and on the new one."""

    base: str
    before: float  # RMSE, on rows that the model was not fitted to where the base has that score
    after: float
    noise: float  # the standard error of log(after / before)
    rounding: float  # an RMSE under this is a perfect fit's
    moved: list[str]  # each column whose range or levels moved, and how

    def finding(self, gate: float, refitted: float | None) -> str | None:
        """How the data shifted, if an error rose past the gate by more than sampling explains.

        The old model may fit a table on which its params no longer do, such as one cut short.
        """
        limit = self.before * (1 + gate) * math.exp(_STANDARD_ERRORS * self.noise)
        limit = max(limit, self.rounding)
        if self.after > limit:
            found = f"the model of {self.base} no longer fits the table ({self._rmse(self.after)})"
        elif refitted is not None and refitted > limit:
            found = f"the params of {self.base} no longer suit the table ({self._rmse(refitted)})"
        else:
            return None
        if not self.moved:
            return f"{found}; no column's range or levels moved"
        return f"{found}; what moved: {listing(self.moved, _MOST_COLUMNS)}"

    @property
    def still_fits(self) -> str:
        """The finding on a healthy table."""
        return f"the model of {self.base} still fits it ({self._rmse(self.after)})"

    @property
    def notes(self) -> list[str]:
        """What else to know about a healthy table."""
        return [f"What moved: {listing(self.moved, _MOST_COLUMNS)}."] if self.moved else []

    def _rmse(self, now: float) -> str:
        change = f", {percent_change(self.before, now)}" if self.before else ""
        return f"RMSE {self.before:.7g} before and {now:.7g} now{change}"


def usual_score(scores: Mapping[str, Any]) -> Mapping[str, float]:
    """What a run can expect on more rows like its own. A lucky validation does not lower it."""
    validated = scores.get("cv") or scores.get("holdout") or scores["train"]
    found: Mapping[str, float] = max(validated, scores["train"], key=lambda score: score["rmse"])
    return found


def measure_shift(base: Snapshot, new: Snapshot) -> Shift:
    """Streams the workspace's table through the base's model."""
    model, data = base.whole_model(), new.params.data
    # A new level gets the average effect. A gap is filled only if the base itself filled gaps.
    has_gaps = any(new.data.get("missing", {}).values())
    missing = "drop" if has_gaps and model.missing != "fill" else "fill"
    found = score_table(model, data.path, data.replaced(missing=missing))

    stored, now = usual_score(base.scores), found.score
    spread = now.rows * (found.mse_stderr / now.mse) ** 2 if now.mse else 0
    of_mse = math.sqrt(min(spread, _WIDEST_SPREAD) * (1 / now.rows + 1 / stored["rows"]))
    size = max(map(abs, found.ranges.get(model.target, [0.0])))
    rounding = _ROUNDING * size if base.response == base.target else _ROUNDING
    moved = _moved(model, found, new.model)
    return Shift(base.name, stored["rmse"], now.rmse, of_mse / 2, rounding, moved)


def _moved(model: Model, found: TableScore, refitted: Model) -> list[str]:
    """A phrase for each column whose range moved, or that gained or lost a level."""
    moved = []
    for column, (low, high) in model.ranges.items():
        now_low, now_high = found.ranges.get(column, (low, high))
        if max(abs(now_low - low), abs(now_high - high)) > _MOVED * (high - low):
            moved.append(f"{column} (was {low:g} to {high:g}, now {now_low:g} to {now_high:g})")
    absorbed: dict[str, list[str]] = {name_of(variable): [] for variable in model.absorbed}
    for column, levels in (model.levels | absorbed).items():
        gone = set(levels) - set(refitted.levels.get(column, levels))
        if rows := found.outside.get(column):
            moved.append(f"{column} (a new level in {rows:,} of the rows)")
        elif gone:
            moved.append(f"{column} (no longer {listing(sorted(gone), 3)})")
    return moved
