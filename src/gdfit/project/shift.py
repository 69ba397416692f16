"""Has the data shifted? The base's stored model, scored on the workspace's table."""

import math
from dataclasses import dataclass

import numpy as np

from gdfit.common.names import listing
from gdfit.common.printing import percent_change
from gdfit.common.rows import Roles
from gdfit.predicting.tables import _of_block
from gdfit.project.snapshot import MODEL, Snapshot
from gdfit.reading.read import read_like

# A sound table of wholly new rows passes 99 times in 100: the normal's one-sided quantile.
_STANDARD_ERRORS = 2.33
# The variance of a squared error over its squared mean is 2 for normal errors, and about 50 for
# long tails such as those of prices. Without a cap, a few wild rows would excuse themselves.
_WIDEST_SPREAD = 50
_MOST_COLUMNS = 8


@dataclass(frozen=True)
class Shift:
    """The error of the base's model on its own table and on the new one."""

    base: str
    before: float  # RMSE, on rows that the model was not fitted to where the base has that score
    after: float
    noise: float  # the standard error of log(after / before)
    moved: list[str]  # the columns whose ranges or levels moved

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
        return f"{found}; {self._columns}"

    @property
    def notes(self) -> list[str]:
        """What else to know about a healthy table."""
        return [f"In the new table, {self._columns}."] if self.moved else []

    @property
    def _errors(self) -> str:
        change = f", {percent_change(self.before, self.after)}" if self.before else ""
        return f"RMSE {self.before:,.5g} before and {self.after:,.5g} now{change}"

    @property
    def _columns(self) -> str:
        if not self.moved:
            return "no column's range or levels moved"
        return f"the ranges or levels of {listing(self.moved, _MOST_COLUMNS)} moved"


def measure_shift(base: Snapshot, new: Snapshot) -> Shift:
    """Streams the workspace's table through the base's model."""
    model, reading = parse_model(base.json(MODEL), MODEL), new.params.data
    roles = Roles(model.columns, model.target, model.features, list(model.levels), model.weight, {})
    table = read_like(reading.path, reading, roles, [*model.features, model.target])
    errors = table.each(
        lambda b: _of_block(model, reading, b)["prediction"] - b.rows.column(model.target)
    )
    squares = np.concatenate(list(errors)) ** 2
    squares = squares[np.isfinite(squares)]
    mse, spread = squares.mean(), squares.var() / squares.mean() ** 2
    ranges = new.json(MODEL)["ranges"]
    moved = [name for name, ends in model.ranges.items() if ranges.get(name, ends) != ends]

    stored = max(filter(None, map(base.scores.get, ("train", "cv"))), key=lambda s: s["rmse"])
    of_mse = math.sqrt(min(spread, _WIDEST_SPREAD) * (1 / len(squares) + 1 / stored["rows"]))
    return Shift(base.name, stored["rmse"], math.sqrt(mse), of_mse / 2, moved)
