"""`gdfit use`: moves the pipeline to another table."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gdfit.api import fit
from gdfit.common.errors import GdfitError
from gdfit.common.files import write
from gdfit.common.options import options_of, validated
from gdfit.common.params import Data, Params, Reading, dotted_key, sorted_options
from gdfit.common.stage import PARAMS, read_params
from gdfit.project.pipelines import require_pipeline
from gdfit.project.snapshot import Snapshot
from gdfit.project.starting.editing import with_params
from gdfit.project.tracking import place_for, store
from gdfit.reading.opening import open_table

EXAMPLE = "data/cities.txt"
# The sweep's alphas, as shares of the largest stable one: from slow to divergent.
_SHARES_OF_LIMIT = (0.01, 0.03, 0.1, 0.3, 0.9, 1.2)
# The options that name columns, and so mean nothing on a table with other columns.
_NAMING_COLUMNS = {*options_of(Data), "group", "time"}
_BY_POSITION = {"target", "features", "ignore", "categories", "numbers"}
_BY_POSITION |= {"weight", "cluster", "group", "time"}
# The options that the same columns, saved another way, make wrong.
_LAYOUT = ("separator", "decimal", "header", "encoding", "sheet")


@dataclass(frozen=True)
class Move:
    """A move to a table that is known to fit."""

    stored: str  # the table's path in the pipeline
    changes: dict[str, Any]  # the new value of each dotted key of params.yaml that changes
    reading: str  # what was read, in words


def use(table: Path, given: Mapping[str, Any]) -> str:
    """Does the move, and says what it changed."""
    require_pipeline()
    params = read_params()
    move = plan_move(params, table, given, _kept_options(params, table, given))
    replaced = store(table, move.stored)
    write({str(PARAMS): with_params(PARAMS.read_bytes(), move.changes)})

    lines = [move.reading, ""]
    if replaced:
        lines.append(f"Replaced {move.stored}. DVC's cache keeps the old table as {replaced}.")
    lines.append("Changed in params.yaml:" if move.changes else "params.yaml stays as it is.")
    before = _by_key(params)
    for key, value in move.changes.items():
        lines.append(f"  {key}: {_shown(before[key])} -> {_shown(value)}")
    return "\n".join([*lines, "Next: dvc repro"])


def plan_move(
    params: Params, table: Path, given: Mapping[str, Any], kept: Mapping[str, Any] | None = None
) -> Move:
    """Fits the table, and changes nothing. Without `kept` options, the tuning starts afresh."""
    options = {**(_fresh_options(params) if kept is None else kept), **given}
    if "alpha" in given and "method" not in given and options["method"] == "auto":
        options["method"] = "batch"  # as in `gdfit fit`
    result = fit(table, **options)
    stored = place_for(table, replaceable=None if kept is None else params.data.path)

    wanted = {
        dotted_key(name): value
        for section in sorted_options(options)
        for name, value in section.as_dict().items()
    }
    wanted["data.path"] = stored
    if kept is None:
        alphas = (share * result.alpha_limit for share in _SHARES_OF_LIMIT)
        wanted["sweep.alpha"] = [float(f"{alpha:.2g}") for alpha in alphas]
        if params.data.path == EXAMPLE != stored:
            wanted |= {"predict.at": {}, "plot.labels": {}}
    before = _by_key(params)
    changes = {key: value for key, value in wanted.items() if value != before[key]}
    return Move(stored, changes, result.reading)


def _by_key(params: Params) -> dict[str, Any]:
    """Each option by its dotted key. An option that is a mapping, such as predict.at, is whole."""
    found: dict[str, Any] = {}
    for name, value in params.as_dict().items():
        if isinstance(value, dict):
            found |= {f"{name}.{key}": inner for key, inner in value.items()}
        else:
            found[name] = value
    return found


def _shown(value: object) -> str:
    return json.dumps(value, ensure_ascii=False).replace('"', "")


def _fresh_options(params: Params) -> dict[str, Any]:
    """A descent that suits any table. Scaling lets the sweep's alphas get somewhere too."""
    options = {name: v for name, v in params.options.items() if name not in _NAMING_COLUMNS}
    return options | {"method": "auto", "alpha": "auto", "epsilon": 0, "scale": True}


def _kept_options(params: Params, table: Path, given: Mapping[str, Any]) -> dict[str, Any] | None:
    """The pipeline's options, if the table has the columns of the present one."""
    present = Path(params.data.path)
    if present.exists() and present.resolve() != table.resolve():
        before = _columns(present, params.options)
    else:
        before = Snapshot().columns
    for options in (params.options, params.options | dict.fromkeys(_LAYOUT)):
        now = _columns(table, {**options, **given})
        if now and sorted(now) == sorted(before):
            return options if now == before else _by_name(options, before, Snapshot().target)
    return None


def _columns(table: Path, options: Mapping[str, Any]) -> list[str]:
    """The table's column names, or none if it does not open with these options."""
    reading = {
        name: v for name, v in options.items() if name in options_of(Reading) and v is not None
    }
    try:
        opened = open_table(table, validated(Reading, reading))
    except GdfitError:
        return []
    return opened.names or [*(f"x{number}" for number in range(1, opened.width)), "y"]


def _by_name(options: Mapping[str, Any], columns: list[str], target: str | None) -> dict[str, Any]:
    """The options with names in place of positions, for the same columns in another order."""

    def named(column: Any) -> Any:
        if isinstance(column, list):
            return list(map(named, column))
        return columns[column - 1] if isinstance(column, int) else column

    pinned = {name: named(value) for name, value in options.items() if name in _BY_POSITION}
    if not options.get("formula"):
        pinned["target"] = pinned["target"] or target or columns[-1]
    return {**options, **pinned}
