"""What the sweep stage writes and prints."""

from gdfit.common.errors import Spelling
from gdfit.common.files import Files, as_csv
from gdfit.common.printing import aligned
from gdfit.solving.sweep import SweepResult

_COLUMNS = ("alpha", "status", "iterations", "cost", "gap", "method")


def _rows(result: SweepResult) -> list[list[object]]:
    return [[getattr(attempt, name) for name in _COLUMNS] for attempt in result.attempts]


def sweep_files(result: SweepResult) -> Files:
    """A row for each attempt."""
    return {"plots/sweep.csv": as_csv(_COLUMNS, _rows(result))}


def describe_sweep(result: SweepResult, method: str, spell: Spelling) -> str:
    """The attempts as a table, and how to use the best. `method` is the run's own."""
    if not result.attempts:
        return "sweep.alpha is empty, so there is nothing to try."
    if best := result.best:
        fix: dict[str, object] = {"alpha": best.alpha or "auto"}
        if best.method != method:
            fix["method"] = best.method
        advice = f"To use the best: {spell(fix)}"
    else:
        limit = max(attempt.alpha_limit for attempt in result.attempts)
        advice = (
            f"Every alpha diverges; the stability limit is {limit:.4g}. "
            "Put smaller ones in sweep.alpha, or set scale: true."
        )
    return f"{aligned([_COLUMNS, *_rows(result)])}\n{advice}"
