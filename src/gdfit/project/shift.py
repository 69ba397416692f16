"""Has the data shifted? The base's stored model, scored on the workspace's table."""

import math
from dataclasses import dataclass

from gdfit.common.names import listing
from gdfit.common.params import Reading
from gdfit.common.printing import percent_change
from gdfit.model.model import Model
from gdfit.predicting.scoring import TableScore, score_table
from gdfit.predicting.tables import reading_of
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
_NO_ERROR = 1e-9  # as a share of the target's spread: the rounding of a perfect fit


@dataclass(frozen=True)
class Shift:
    """The error of the base's model on its own table and on the new one."""

    base: str
    target: str
    before: float  # RMSE, on rows that the model was not fitted to where the base has that score
    after: float
    noise: float  # the standard error of log(after / before)
    moved: list[str]  # each column whose range or levels moved, and how

    def is_beyond(self, gate: float) -> bool:
        """Whether the error rose past the gate by more than sampling explains."""
        return self.after > self.before * (1 + gate) * math.exp(_STANDARD_ERRORS * self.noise)

    @property
    def still_fits(self) -> str:
        """The finding on a healthy table."""
        return f"the model of {self.base} still fits it ({self._errors})"

    @property
    def no_longer_fits(self) -> str:
        """The finding on a table that shifted."""
        found = f"the model of {self.base} no longer fits the table ({self._errors})"
        if not self.moved:
            return f"{found}; no feature's range or levels moved, so look at {self.target}"
        return f"{found}; what moved: {listing(self.moved, _MOST_COLUMNS)}"

    @property
    def notes(self) -> list[str]:
        """What else to know about a healthy table."""
        return [f"What moved: {listing(self.moved, _MOST_COLUMNS)}."] if self.moved else []

    @property
    def _errors(self) -> str:
        change = f", {percent_change(self.before, self.after)}" if self.before else ""
        return f"RMSE {self.before:.7g} before and {self.after:.7g} now{change}"


def measure_shift(base: Snapshot, new: Snapshot) -> Shift:
    """Streams the workspace's table through the base's model."""
    model, data = base.model, new.params.data
    # A new level gets the average effect. A gap is filled only if the base itself filled gaps.
    has_gaps = any(new.data.get("missing", {}).values())
    missing = "drop" if has_gaps and model.missing != "fill" else "fill"
    reading = data.model_dump(include=set(Reading.model_fields)) | {"missing": missing}
    found = score_table(model, data.path, reading_of(reading))

    validated = base.scores.get("cv") or base.scores.get("holdout") or base.scores["train"]
    stored = max(validated, base.scores["train"], key=lambda score: score["rmse"])
    now = found.score
    is_perfect = now.r2 is not None and 1 - now.r2 <= _NO_ERROR**2
    spread = now.rows * (found.mse_stderr / now.mse) ** 2 if now.mse else 0
    of_mse = math.sqrt(min(spread, _WIDEST_SPREAD) * (1 / now.rows + 1 / stored["rows"]))
    after = 0.0 if is_perfect else now.rmse
    moved = _moved(model, found, new.model)
    return Shift(base.name, model.target, stored["rmse"], after, of_mse / 2, moved)


def _moved(model: Model, found: TableScore, refitted: Model) -> list[str]:
    moved = []
    for column, (low, high) in model.ranges.items():
        now_low, now_high = found.ranges.get(column, (low, high))
        if max(abs(now_low - low), abs(now_high - high)) > _MOVED * (high - low):
            moved.append(f"{column} (was {low:g} to {high:g}, now {now_low:g} to {now_high:g})")
    for column, levels in model.levels.items():
        gone = set(levels) - set(refitted.levels.get(column, levels))
        if rows := found.outside.get(column):
            moved.append(f"{column} (a new level in {rows:,} of the rows)")
        elif gone:
            moved.append(f"{column} (no longer {listing(sorted(gone), 3)})")
    return moved
