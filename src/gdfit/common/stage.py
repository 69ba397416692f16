"""What the stage scripts share: params.yaml, and remedies spelled as DVC commands."""

import re
import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from gdfit.common.errors import GdfitError
from gdfit.common.params import Data, Params, validated

PARAMS = Path("params.yaml")


def parse_yaml(content: bytes, name: str) -> dict[str, Any]:
    """YAML 1.2, as DVC writes it. PyYAML would read 1e-09 as text, and a column `no` as false."""
    try:
        values = YAML(typ="safe", pure=True).load(content)
    except YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        place = f"{name}, line {mark.line + 1}" if mark else name
        raise GdfitError(f"{place}: {getattr(error, 'problem', 'not valid YAML')}") from None
    if not isinstance(values, dict):
        raise GdfitError(f"{name} should hold lines of the form `key: value`")
    return values


def read_params(*keys: str) -> Params:
    """The named keys; all others keep their defaults. With no names, the whole file.

    A stage names just the keys that dvc.yaml declares for it, so no other can change its result.
    """
    values = parse_yaml(PARAMS.read_bytes(), str(PARAMS))
    chosen = {} if keys else values
    for key, _, inner in (key.partition(".") for key in keys):
        if key in values:
            chosen[key] = {inner: values[key][inner]} if inner else values[key]
    return validated(Params, chosen, f"{PARAMS}: ")


def _override(value: object) -> str:
    if isinstance(value, list):
        return f"[{','.join(map(_override, value))}]"
    if isinstance(value, str) and not re.fullmatch(r"[A-Za-z_]\w*", value, re.ASCII):
        return '"{}"'.format(value.replace('"', r"\"").replace("${", r"\${"))
    return str(value)


def as_experiment(fix: Mapping[str, object], section: str = "data.") -> str:
    words = ["dvc", "exp", "run"]
    for name, value in fix.items():
        words += ["-S", f"{section * (name in Data.model_fields)}{name}={_override(value)}"]
    return shlex.join(words)
