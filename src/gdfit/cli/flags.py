"""Turns the params' definitions into flags, and values back into flags."""

import argparse
import csv
import io
from collections.abc import Container
from typing import Any

from msgspec.inspect import BoolType, FloatType, IntType, ListType, LiteralType, StrType

from gdfit.common.options import Option, Section, alternatives, options_of
from gdfit.common.params import Data, Descent, Split


def add_flags(
    parser: argparse.ArgumentParser, title: str, section: type[Section], skip: Container[str] = ()
) -> None:
    """A group with one flag for each of the section's keys. Values are validated later."""
    group = parser.add_argument_group(title)
    for name, option in options_of(section).items():
        if name not in skip and name != "path":  # the path is the FILE argument
            group.add_argument(_flag(name), help=_help(option), **_behaviour(option))


def as_flag(name: str, value: object) -> list[str]:
    """The words that give an option this value."""
    if value is None:
        return []
    options = options_of(Data) | options_of(Split) | options_of(Descent)
    if isinstance(value, bool) and (name not in options or _is_switch(options[name])):
        return [_flag(name if value else f"no-{name}")]
    text = _joined(list(value)) if isinstance(value, list | tuple) else str(value)
    if text.startswith("-"):
        return [f"{_flag(name)}={text}"]
    return [_flag(name), text]


def _flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def _is_switch(option: Option) -> bool:
    return isinstance(option.default, bool)


def _help(option: Option) -> str:
    text = option.description.replace("%", "%%")  # argparse formats help with %
    if option.default is None or _is_switch(option):
        return text
    return f"{text} (default: {option.default})"


def _behaviour(option: Option) -> dict[str, Any]:
    """How argparse reads a key of this type. Where text is allowed, `2024` stays text."""
    if _is_switch(option):
        return {"action": argparse.BooleanOptionalAction}
    kinds = alternatives(option.kind)
    types = set(map(type, kinds))
    if ListType in types:
        return {"action": "extend", "type": _items, "metavar": "A,B"}
    if StrType in types:
        return {}
    choices = ["NUMBER"] if types & {IntType, FloatType} else []
    choices += [
        str(word) for kind in kinds if isinstance(kind, LiteralType) for word in kind.values
    ]
    choices += ["true", "false"] if BoolType in types else []
    return {"type": _scalar, "metavar": "|".join(choices)}


def _scalar(text: str) -> object:
    """A number or a truth value if the text is one, and else the text."""
    for number in (int, float):
        try:
            return number(text)
        except ValueError:
            continue
    return {"true": True, "false": False}.get(text.lower(), text)


def _items(text: str) -> list[str]:
    """A list is one line of CSV, so that a name with a comma can be quoted."""
    rows = csv.reader(text.splitlines(), skipinitialspace=True)
    return [item.strip() for row in rows for item in row if item.strip()]


def _joined(items: list[object]) -> str:
    line = io.StringIO()
    csv.writer(line, lineterminator="").writerow(items)
    return line.getvalue()
