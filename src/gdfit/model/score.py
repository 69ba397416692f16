"""How near some predictions came."""

from dataclasses import MISSING, dataclass, fields
from typing import Any

_SAME = 1e-13  # two mean squares this near differ only by rounding


@dataclass(frozen=True)
class Score:
    """On the scale on which the target was fitted. Optional fields are there if they apply."""

    rows: int
    mse: float
    rmse: float
    mae: float | None
    r2: float | None
    rmse_in_units: float | None = None  # of a target that was fitted as its log or root
    # Of a long table, from its sample. `rmse_in_units` can be compared with this, row for row.
    sample_rmse: float | None = None
    mae_from: str | None = None
    r2_reason: str | None = None
    unseen: dict[str, int] | None = None  # by category: rows that got the average level's effect

    def to_json(self) -> dict[str, Any]:
        """Without the optional fields that do not apply."""
        values = ((key, getattr(self, key.name)) for key in fields(self))
        return {k.name: value for k, value in values if k.default is MISSING or value is not None}


def explained(error: float, variance: float) -> float | None:
    """R², from the mean squares of the errors and of the target; None for a constant target."""
    if not variance:
        return None
    return 0.0 if abs(variance - error) <= _SAME * variance else 1 - error / variance
