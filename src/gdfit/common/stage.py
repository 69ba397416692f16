"""What the stage scripts share: params.yaml, and remedies spelled as DVC commands."""

import re
import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from gdfit.common.options import options_of, validated
from gdfit.common.params import Descent, Params, Reading, dotted_key
from gdfit.common.yaml12 import parse_yaml

PARAMS = Path("params.yaml")
# The keys that the check stage copies to SETTINGS_FILE. A stage that depends on that file may read
# them all. Alpha is left out so that a new one does not run the sweep again.
SETTINGS = tuple(key for key in options_of(Descent) if key != "alpha")
SETTINGS_FILE = "models/settings.json"
# Evaluate copies this to metrics/. If load itself wrote a file for git, DVC would not cache its
# runs, and going back to earlier params would read the table again.
DATA_FACTS = "data/prepared/data.json"
# Under a stage's `meta` in dvc.yaml: further keys of params.yaml that are not gdfit's.
OTHER_PARAMS = "other_params"
# What `-S` would take for something other than text.
_RESERVED_WORDS = ("true", "false", "null", "inf", "nan")


def _stored() -> dict[str, Any]:
    return parse_yaml(PARAMS.read_bytes(), str(PARAMS))


def read_params(*keys: str) -> Params:
    """The named keys; all others keep their defaults. With no names, the whole file.

    A stage names just the keys that dvc.yaml declares for it, so no other can change its result.
    """
    values = _stored()
    chosen = {} if keys else _without_other_stages_keys(values)
    for key, _, inner in (key.partition(".") for key in keys):
        if key in values and not inner:
            chosen[key] = values[key]
        elif isinstance(values.get(key), dict) and inner in values[key]:
            chosen.setdefault(key, {})[inner] = values[key][inner]
    return validated(Params, chosen, f"{PARAMS}: ")


def _without_other_stages_keys(values: dict[str, Any]) -> dict[str, Any]:
    """A repository's own stages may share params.yaml. Any other unknown key stays a mistake."""
    unknown = set(values) - set(options_of(Params))
    if not unknown or not Path("dvc.yaml").is_file():
        return values
    declared = []
    for entry in parse_yaml(Path("dvc.yaml").read_bytes(), "dvc.yaml")["stages"].values():
        stage = entry.get("do", entry)
        declared += [key for key in stage.get("params", []) if isinstance(key, str)]
        if isinstance(stage.get("meta"), dict):
            declared += stage["meta"].get(OTHER_PARAMS, [])
    theirs = unknown & {str(key).partition(".")[0] for key in declared}
    return {key: value for key, value in values.items() if key not in theirs}


def as_experiment(fix: Mapping[str, object], section: str = "data") -> str:
    """The experiment that sets these options. The options of reading go to `section`."""
    stored = _stored() if PARAMS.is_file() else {}
    words = ["dvc", "exp", "run"]
    for name, value in fix.items():
        key = f"{section}.{name}" if name in options_of(Reading) else dotted_key(name)
        outer, _, inner = key.rpartition(".")
        siblings = (stored.get(outer) or {}) if outer else stored
        if inner not in siblings:
            key = f"++{key}"
        words += ["-S", f"{key}={_override(value)}"]
    return shlex.join(words)


def _override(value: object) -> str:
    """A value in Hydra's grammar, which `-S` follows."""
    if value is None:
        return "null"
    if isinstance(value, list | tuple):
        return f"[{','.join(map(_override, value))}]"
    if not isinstance(value, str):
        return str(value).lower()
    if re.fullmatch(r"[A-Za-z_]\w*", value, re.ASCII) and value.lower() not in _RESERVED_WORDS:
        return value
    # Backslashes escape only before a quote, the closing one included.
    escaped = re.sub(r'(\\+)("|\Z)', r"\1\1\2", value).replace('"', r"\"").replace("${", r"\${")
    return f'"{escaped}"'
