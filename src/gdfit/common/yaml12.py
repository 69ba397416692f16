"""Reads YAML as DVC does: with the scalars of YAML 1.2.

PyYAML alone follows YAML 1.1, where 1e-09 is text, a column `no` is false and 010 is eight.
"""

import re
from typing import Any

import yaml

from gdfit.common.errors import GdfitError

_TAG = "tag:yaml.org,2002:"
# The core schema of YAML 1.2, and the underscores and binary numbers that DVC's reader also takes.
_SCALARS = {
    "null": r"~|null|Null|NULL|",
    "bool": r"true|True|TRUE|false|False|FALSE",
    "int": r"[-+]?([0-9][0-9_]*|0b[01_]+|0o[0-7_]+|0x[0-9a-fA-F_]+)",
    "float": r"[-+]?([0-9][0-9_]*(\.[0-9_]*)?([eE][-+]?[0-9]+)?|\.[0-9_]+([eE][-+][0-9]+)?"
    r"|\.(inf|Inf|INF))|\.(nan|NaN|NAN)",
    "merge": "<<",
}


class _Loader(yaml.SafeLoader):  # type: ignore[misc]  # PyYAML ships no types
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        """Refuses a repeated key, where PyYAML would keep the last."""
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                problem = f"the key {key.value} is there twice"
                raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
            seen.add(str(key.value))
        return dict(super().construct_mapping(node, deep))


def _integer(_: _Loader, node: yaml.ScalarNode) -> int:
    digits = node.value.replace("_", "")
    return int(digits) if digits.lstrip("+-").isdecimal() else int(digits, base=0)


_Loader.add_constructor(f"{_TAG}int", _integer)
_Loader.yaml_implicit_resolvers = {
    None: [(_TAG + kind, re.compile(rf"({pattern})\Z")) for kind, pattern in _SCALARS.items()]
}


def parse_yaml(content: bytes, name: str, may_be_empty: bool = False) -> dict[str, Any]:
    """The file's keys and values, or one line that says where it is wrong."""
    try:
        values = yaml.load(content, _Loader)
    except (yaml.YAMLError, ValueError) as error:
        mark = getattr(error, "problem_mark", None)
        place = f"{name}, line {mark.line + 1}" if mark else name
        raise GdfitError(f"{place}: {getattr(error, 'problem', 'not YAML in UTF-8')}") from None
    if values is None and may_be_empty:
        return {}
    if not isinstance(values, dict):
        raise GdfitError(f"{name} should hold lines of the form `key: value`")
    return values
