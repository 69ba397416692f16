"""The model's file: plain JSON at full precision, checked as it is read."""

import json
import os
from dataclasses import asdict, replace
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from msgspec import Meta, Struct, convert, field

from gdfit.common.errors import GdfitError
from gdfit.common.files import Files, read_json
from gdfit.common.params import Count, Missing
from gdfit.common.rows import Roles
from gdfit.model.design_file import OfVariable, StoredDesign, design_json
from gdfit.model.effects import EFFECTS, effects_bytes, parse_effects
from gdfit.model.format_1 import upgraded
from gdfit.model.model import Model, Penalty, Uncertainty
from gdfit.model.terms import variables_in
from gdfit.model.variables import columns_of, is_category, numbers_read

MODEL = "models/model.json"
BASELINE_MODEL = "models/baseline.json"
FORMAT = 2

# These are written an entry a line, so that a diff shows what changed. All else takes one line.
_SPREAD_OUT = ("theta", "design", "uncertainty", "root")


class _Uncertainty(Struct):
    coefficients: list[float]
    root: list[list[float]]  # each row without its leading zeros
    variance: Annotated[float, Meta(ge=0)]
    freedom: Count

    def uncertainty(self) -> Uncertainty:
        root = np.zeros((len(self.root), max(map(len, self.root))))
        for padded, row in zip(root, self.root, strict=True):
            padded[len(padded) - len(row) :] = row
        return Uncertainty(np.array(self.coefficients), root, self.variance, self.freedom)


class _Absorbed(OfVariable):
    levels: Count


class _Model(Struct):
    target: str
    theta: dict[str, float]
    status: str | None
    gap: float | None
    penalty: dict[Literal["ridge", "lasso"], float]
    missing: Missing
    ranges: dict[str, tuple[float, float]]
    roles: Roles
    design: StoredDesign
    coefficients: list[float]
    ties: list[dict[int, float]]
    uncertainty: _Uncertainty | str
    absorbed: list[_Absorbed] = field(default_factory=list)

    def __post_init__(self) -> None:
        count = len(self.design.terms)
        lengths = {len(self.coefficients)}
        if isinstance(self.uncertainty, _Uncertainty):
            lengths |= {len(self.uncertainty.coefficients), len(self.uncertainty.root)}
        if lengths != {count} or any(not 0 <= at < count for tie in self.ties for at in tie):
            raise ValueError("its coefficients do not match its terms")

    def model(self) -> Model:
        uncertainty = self.uncertainty
        model = Model(
            self.roles,
            self.design.design(),
            np.array(self.coefficients),
            self.theta,
            {column: list(ends) for column, ends in self.ranges.items()},
            uncertainty.uncertainty() if isinstance(uncertainty, _Uncertainty) else None,
            uncertainty if isinstance(uncertainty, str) else None,
            self.ties,
            self.missing,
            Penalty(self.penalty.get("ridge", 0.0), self.penalty.get("lasso", 0.0)),
            self.status,
            self.gap,
            {category.variable: category.levels for category in self.absorbed},
        )
        _check_columns(model)
        return model


def _check_columns(model: Model) -> None:
    design, roles = model.design, model.roles
    variables = [design.target, *variables_in(design.terms), *model.absorbed]
    numbers = {column for variable in variables for column in numbers_read(variable)}
    if (
        not set(model.theta) <= set(design.names)
        or not {c for variable in variables for c in columns_of(variable)} <= set(roles.columns)
        or not all(map(is_category, model.absorbed))
        or (numbers | set(model.ranges)) & set(roles.categories)
    ):
        raise ValueError("its terms do not match its columns")


def load(path: str | os.PathLike[str]) -> Model:
    """The model in a file that any release of gdfit wrote, such as models/model.json."""
    try:
        stored = read_json(Path(path))
    except OSError as error:
        raise GdfitError(f"{path}: {error.strerror}") from None
    model, beside = _parsed(stored, str(path)), Path(path).with_name(Path(EFFECTS).name)
    content = beside.read_bytes() if model.absorbed and beside.is_file() else None
    return _with_effects(model, content, str(beside))


def parse_model(stored: Any, name: str, effects: bytes | None = None) -> Model:
    """The model in a file's JSON, or one sentence on what is wrong with it.

    `effects` is the content of its effects' file, without which an absorbed model cannot predict.
    """
    return _with_effects(_parsed(stored, name), effects, f"{EFFECTS}, beside {name},")


def _with_effects(model: Model, content: bytes | None, name: str) -> Model:
    """The model with its level effects. If they cannot be had, only predicting is refused."""
    if not model.absorbed:
        return model
    fault = "is missing"
    if content is not None:
        try:
            texts = model.roles.categories
            return replace(
                model, effects=parse_effects(content, model.absorbed, model.coefficients, texts)
            )
        except ValueError:
            fault = "is damaged, or is another model's"
    return replace(
        model,
        why_no_effects=f"{name} {fault}, and the model needs its level effects to predict. "
        "Copy it along with the model, get it with `dvc pull`, or fit again",
    )


def _parsed(stored: Any, name: str) -> Model:
    version = stored.get("format") if isinstance(stored, dict) else None
    if not isinstance(version, int) or version < 1:
        raise GdfitError(f"{name} is not a gdfit model; give a models/model.json")
    if version > FORMAT:
        raise GdfitError(f"{name} has format {version}; upgrade gdfit to read it")
    try:
        _one_line(stored)  # refuses NaN and infinity, which Python's JSON reader lets in
        return convert(upgraded(stored) if version == 1 else stored, _Model, str_keys=True).model()
    except (ValueError, RecursionError) as error:
        raise GdfitError(f"{name} is damaged ({error}); restore it, or fit again") from None


def model_files(model: Model) -> Files:
    """The model's file, and that of its level effects if it has any."""
    files = {MODEL: model_bytes(model)}
    if model.effects:
        files[EFFECTS] = effects_bytes(model.effects, model.coefficients)
    return files


def model_bytes(model: Model) -> bytes:
    """The content of the model's file."""
    # Declared orders can hold the values of columns that the model does not use.
    roles = replace(model.roles, orders={}, never_reference={})
    stored = {
        "format": FORMAT,
        "target": model.target,
        "theta": model.theta,
        "status": model.status,
        "gap": model.gap,
        "penalty": model.penalty._asdict(),
        "missing": model.missing,
        "columns": roles.columns,
        "weight": roles.weight,
        "levels": model.levels,
        "ranges": model.ranges,
        "roles": asdict(roles),
        "design": design_json(model.design),
        "coefficients": model.coefficients.tolist(),
        "ties": model.ties,
        "uncertainty": _uncertainty_json(model.uncertainty) or model.why_no_intervals,
    }
    if model.absorbed:
        stored["absorbed"] = [{"variable": v, "levels": n} for v, n in model.absorbed.items()]
    return f"{_laid_out(stored, '')}\n".encode()


def _uncertainty_json(uncertainty: Uncertainty | None) -> dict[str, Any] | None:
    if uncertainty is None:
        return None
    return {
        "coefficients": uncertainty.coefficients.tolist(),
        "root": [np.trim_zeros(row, "f").tolist() for row in uncertainty.root],
        "variance": uncertainty.variance,
        "freedom": uncertainty.freedom,
    }


def _one_line(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, allow_nan=False)


def _laid_out(value: object, indent: str) -> str:
    """JSON with a line for each entry of this value, and of those in it that are _SPREAD_OUT."""
    inner = indent + "  "
    if isinstance(value, dict):
        brackets = "{}"
        lines = [
            f"{_one_line(key)}: {_laid_out(item, inner) if key in _SPREAD_OUT else _one_line(item)}"
            for key, item in value.items()
        ]
    elif isinstance(value, list):
        brackets, lines = "[]", list(map(_one_line, value))
    else:
        return _one_line(value)
    body = ",\n".join(inner + line for line in lines)
    return f"{brackets[0]}\n{body}\n{indent}{brackets[1]}"
