"""The load stage's outputs: the summary under data/prepared, and what was read."""

import io
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from gdfit.common.files import Files, as_json, read_json
from gdfit.common.names import listing
from gdfit.common.params import Split
from gdfit.common.rows import Category, Roles, Rows
from gdfit.summary.factor import Factor
from gdfit.summary.summary import Summary
from gdfit.summary.terms import Term

PREPARED = "data/prepared"
_PLAIN = ("intercept", "levels", "ranges", "counts", "dropped", "log_weight")


def prepared_files(summary: Summary) -> Files:
    categories = summary.sample.categories
    facts = {name: getattr(summary, name) for name in _PLAIN} | {
        "roles": asdict(summary.roles),
        "split": summary.split.model_dump(),
        "terms": list(map(asdict, summary.terms)),
        "sample_levels": {column: category.levels for column, category in categories.items()},
    }
    arrays: dict[str, Any] = {
        "numbers": np.ascontiguousarray(summary.sample.numbers),
        "codes": np.array([category.codes for category in categories.values()], np.int32),
        "groups": summary.sample_groups,
    }
    for group, factor in enumerate(summary.streamed or []):
        arrays |= {f"factor{group}": factor.matrix, f"shift{group}": factor.shift}
    packed = io.BytesIO()
    np.savez(packed, **arrays)
    return {f"{PREPARED}/table.json": as_json(facts), f"{PREPARED}/arrays.npz": packed.getvalue()}


def read_prepared(root: Path = Path()) -> Summary:
    facts = read_json(root / PREPARED / "table.json")
    roles = Roles(**facts["roles"])
    with np.load(root / PREPARED / "arrays.npz") as arrays:
        coded = zip(facts["sample_levels"].items(), arrays["codes"], strict=True)
        categories = {column: Category(levels, codes) for (column, levels), codes in coded}
        groups = range(len(facts["counts"]) if "factor0" in arrays else 0)
        return Summary(
            roles=roles,
            split=Split(**facts["split"]),
            terms=[Term(**term) for term in facts["terms"]],
            sample=Rows(roles.numbers, arrays["numbers"], categories),
            sample_groups=arrays["groups"],
            streamed=[Factor(arrays[f"factor{g}"], arrays[f"shift{g}"]) for g in groups] or None,
            **{name: facts[name] for name in _PLAIN},
        )


def data_facts(summary: Summary) -> dict[str, Any]:
    return {
        "rows": sum(summary.counts),
        "dropped": summary.dropped,
        "target": summary.roles.target,
        "weight": summary.roles.weight,
        "features": summary.roles.features,
        "left_out": summary.roles.left_out,
    }


def data_files(summary: Summary) -> Files:
    return {"metrics/data.json": as_json(data_facts(summary))}


def describe_data(summary: Summary, name: str, how: str) -> str:
    roles, held_out = summary.roles, summary.counts[-1]
    features = [
        f"{column} ({len(summary.levels[column])} levels, against {summary.levels[column][0]})"
        if column in summary.levels
        else column
        for column in roles.features
    ]
    lines = [
        f"Read {sum(summary.counts):,} rows from {name}" + f" ({how})" * bool(how),
        f"  dropped:  {summary.dropped:,} with a missing value" * bool(summary.dropped)
        + " or a weight of 0" * bool(summary.dropped and roles.weight),
        f"  held out: {held_out:,}" * bool(held_out),
        f"  target:   {roles.target}",
        f"  weight:   {roles.weight}" * bool(roles.weight),
        f"  features: {listing(features)}",
        describe_left_out(roles.left_out),
    ]
    return "\n".join(filter(None, lines))


def describe_left_out(left_out: dict[str, str]) -> str:
    named = listing([f"{name} ({reason})" for name, reason in left_out.items()])
    return f"  left out: {named}" if left_out else ""
