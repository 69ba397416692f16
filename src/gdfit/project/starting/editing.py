"""Edits to the user's YAML files, which keep their comments. Only this file needs ruamel.yaml."""

import io
import re
from collections.abc import Mapping
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.util import load_yaml_guess_indent


def with_params(content: bytes, changes: Mapping[str, Any]) -> bytes:
    """params.yaml with new values at these dotted keys, laid out as `dvc exp run -S` would."""
    yaml = YAML()
    params = yaml.load(content)
    for key, value in changes.items():
        outer, _, inner = key.rpartition(".")
        section = params.setdefault(outer, {}) if outer else params
        section[inner] = value
    return _dumped(yaml, params)


def with_entries(content: bytes, addition: bytes) -> bytes:
    """dvc.yaml with the entries of another added to each of its sections."""
    yaml = YAML()
    yaml.preserve_quotes, yaml.width = True, 4096  # the user's lines stay as they are
    _, of_lists, dash = load_yaml_guess_indent(content.decode())
    if dash is not None:
        yaml.indent(sequence=of_lists, offset=dash)
    if first_key := re.search(rb"^\w+:\s*\n(?:\s*#.*\n)*( +)\w", content, re.MULTILINE):
        yaml.indent(mapping=len(first_key[1]))
    definition = yaml.load(content)
    for section, entries in yaml.load(addition).items():
        if not definition.get(section):
            definition[section] = entries
        elif isinstance(entries, list):
            definition[section].extend(entries)
        else:
            definition[section].update(entries)
    return _dumped(yaml, definition)


def _dumped(yaml: YAML, document: object) -> bytes:
    content = io.BytesIO()
    yaml.dump(document, content)
    return content.getvalue()
