"""The sweep stage's table."""

from gdfit.assess.sweep import SweepResult
from gdfit.common.errors import Spelling
from gdfit.common.files import Files, as_csv
from gdfit.common.printing import aligned

_COLUMNS = ("alpha", "status", "iterations", "cost", "gap")


def _rows(result: SweepResult) -> list[list[object]]:
    return [[getattr(attempt, name) for name in _COLUMNS] for attempt in result.attempts]


def sweep_files(result: SweepResult) -> Files:
    return {"plots/sweep.csv": as_csv(_COLUMNS, _rows(result))}


def describe_sweep(result: SweepResult, method: str, spell: Spelling) -> str:
    if not result.attempts:
        return "sweep.alpha is empty, so there is nothing to try."
    if result.best is None:
        advice = (
            f"Every alpha is past the stability limit {result.alpha_limit:.4g}. "
            "Put smaller ones in sweep.alpha, or set scale: true."
        )
    else:
        fix = {"alpha": result.best.alpha} | (
            {} if method == result.method else {"method": result.method}
        )
        advice = f"To use the best: {spell(fix)}"
    return f"{aligned([_COLUMNS, *_rows(result)])}\n{advice}"
