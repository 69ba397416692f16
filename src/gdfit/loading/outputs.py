"""What the load stage writes and prints."""

from typing import Any

from gdfit.common.files import Files, as_json
from gdfit.common.names import listing
from gdfit.common.printing import left_out_lines
from gdfit.loading.load import Loaded
from gdfit.model.folds import Folds
from gdfit.model.variables import name_of, untransformed

_MOST_FEATURES = 12  # that are named on the line of features; the table of terms has them all


def data_facts(folds: Folds) -> dict[str, Any]:
    """What was read. `missing` counts the rows that have a gap, by column."""
    return {
        "rows": sum(folds.counts),
        "dropped": folds.account.dropped,
        "missing": folds.account.missing,
        "target": name_of(untransformed(folds.design.target)),
        "response": name_of(folds.design.target),
        "weight": folds.roles.weight,
        "features": folds.roles.features,
        "left_out": folds.roles.left_out,
    }


def data_files(folds: Folds) -> Files:
    """The file that says what was read."""
    return {"metrics/data.json": as_json(data_facts(folds))}


def describe_data(loaded: Loaded) -> str:
    """What was read, in words."""
    folds, account, roles = loaded.folds, loaded.folds.account, loaded.folds.roles
    how = f" ({loaded.description})" if loaded.description else ""
    cause = "a missing value or a weight of 0" if roles.weight else "a missing value"
    by_count = sorted(account.missing.items(), key=lambda item: -item[1])
    lines = {
        "dropped": f"{account.dropped:,} with {cause}" if account.dropped else "",
        "missing": listing([f"{column} ({rows:,})" for column, rows in by_count if rows]),
        "held out": f"{folds.counts[-1]:,}" if folds.counts[-1] else "",
        "target": name_of(folds.design.target),
        "weight": roles.weight or "",
        "features": listing(_features(folds), _MOST_FEATURES),
    }
    return "\n".join(
        [
            f"Read {sum(folds.counts):,} rows from {loaded.name}{how}",
            *(f"  {note}" for note in account.notes),
            *(f"  {label + ':':<10}{text}" for label, text in lines.items() if text),
            *left_out_lines(roles.left_out),
        ]
    )


def _features(folds: Folds) -> list[str]:
    """The features' names; a category's with its count of levels."""
    design = folds.design
    described = []
    for column in folds.roles.features:
        levels = list(design.shares.get(("C", column), ()))
        if count := folds.absorbed_levels.get(("C", column)):
            described.append(f"{column} ({count:,} level{'' if count == 1 else 's'}, absorbed)")
        elif len(levels) < 2:
            described.append(column)
        elif f"{column}={levels[0]}" in design.names:  # then it has no reference
            described.append(f"{column} ({len(levels)} levels)")
        else:
            described.append(f"{column} ({len(levels)} levels, against {levels[0]})")
    return described
