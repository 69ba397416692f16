"""The folds as files under data/prepared: what the load stage hands to all the others."""

import io
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
from msgspec import convert

from gdfit.common.files import Files, as_json, read_json
from gdfit.common.params import Data, Split
from gdfit.common.rows import Account, Category, Roles, Rows
from gdfit.model.absorption_file import read_absorption, stored_absorption
from gdfit.model.design_file import StoredDesign, as_variable, design_json
from gdfit.model.factor import Factor
from gdfit.model.folds import Folds, LevelCounts, Sandwich
from gdfit.model.problem import Measurement

PREPARED = "data/prepared"
_PLAIN = ("counts", "ranges", "log_weight")  # the fields of `Folds` that JSON holds as they are


def prepared_files(folds: Folds) -> Files:
    """The folds as JSON, and their arrays beside it."""
    categories = folds.sample.categories
    facts = {name: getattr(folds, name) for name in _PLAIN} | {
        "design": design_json(folds.design),
        "monomials": design_json(folds.monomials),
        "roles": asdict(folds.roles),
        "data": folds.data.as_dict(),
        "split": folds.split.as_dict(),
        "account": asdict(folds.account),
        "levels": [[variable, list(sums)] for variable, sums in folds.levels.items()],
        "sample_numbers": folds.sample.names,
        "sample_levels": {column: category.levels for column, category in categories.items()},
    }
    arrays: dict[str, Any] = {
        "numbers": np.ascontiguousarray(folds.sample.numbers),
        "codes": np.array([category.codes for category in categories.values()], np.int32),
        "groups": folds.sample_groups,
    }
    for group, factor in enumerate(folds.factors):
        arrays |= {f"factor{group}": factor.matrix, f"shift{group}": factor.shift}
    for at, sums in enumerate(folds.levels.values()):
        arrays[f"levels{at}"] = np.array(list(sums.values()))
    if folds.measurement:
        arrays |= folds.measurement._asdict()
    if folds.sandwich:
        arrays["scores"], *facts["sandwich"] = folds.sandwich
    if folds.absorption:
        facts["absorption"] = stored_absorption(folds.absorption, folds.trainings(), arrays)
    packed = io.BytesIO()
    np.savez(packed, **arrays)
    return {f"{PREPARED}/table.json": as_json(facts), f"{PREPARED}/arrays.npz": packed.getvalue()}


def read_prepared(root: Path = Path()) -> Folds:
    """The folds that the load stage wrote."""
    facts = read_json(root / PREPARED / "table.json")
    with np.load(root / PREPARED / "arrays.npz") as packed:
        arrays = dict(packed)
    coded = zip(facts["sample_levels"].items(), arrays["codes"], strict=True)
    categories = {column: Category(levels, codes) for (column, levels), codes in coded}
    groups = range(len(facts["counts"]))
    levels = {
        as_variable(variable): dict(
            zip(names, map(LevelCounts._make, arrays[f"levels{at}"]), strict=True)
        )
        for at, (variable, names) in enumerate(facts["levels"])
    }
    measurement = None
    if "gradient" in arrays:
        mean_square = float(arrays["mean_square"])
        measurement = Measurement(arrays["coefficients"], arrays["gradient"], mean_square)
    sandwich = Sandwich(arrays["scores"], *facts["sandwich"]) if "sandwich" in facts else None
    absorption = read_absorption(facts["absorption"], arrays) if "absorption" in facts else None
    return Folds(
        design=convert(facts["design"], StoredDesign).design(),
        monomials=convert(facts["monomials"], StoredDesign).design(),
        factors=[Factor(arrays[f"factor{group}"], arrays[f"shift{group}"]) for group in groups],
        roles=Roles(**facts["roles"]),
        data=Data(**facts["data"]),
        split=Split(**facts["split"]),
        sample=Rows(facts["sample_numbers"], arrays["numbers"], categories),
        sample_groups=arrays["groups"],
        levels=levels,
        account=Account(**facts["account"]),
        measurement=measurement,
        sandwich=sandwich,
        absorption=absorption,
        **{name: facts[name] for name in _PLAIN},
    )
