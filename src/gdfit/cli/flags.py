"""Turns the params' definitions into flags, and values back into flags."""

import argparse
import csv
import io
from collections.abc import Container, Iterator
from typing import Annotated, Any, get_args, get_origin

from pydantic.fields import FieldInfo

from gdfit.common.params import Data, Descent, Section, Split

_FIELDS = Data.model_fields | Split.model_fields | Descent.model_fields


def add_flags(
    parser: argparse.ArgumentParser, title: str, section: type[Section], skip: Container[str] = ()
) -> None:
    """A group with one flag for each of the section's keys. Values are validated later."""
    group = parser.add_argument_group(title)
    for name, field in section.model_fields.items():
        if name not in skip and name != "path":  # the path is the FILE argument
            group.add_argument(_flag(name), help=_help(field), **_behaviour(field))


def as_flag(name: str, value: object) -> list[str]:
    """The words that give an option this value."""
    if value is None:
        return []
    is_switch = name not in _FIELDS or _FIELDS[name].annotation is bool
    if isinstance(value, bool) and is_switch:
        return [_flag(name if value else f"no-{name}")]
    text = _joined(list(value)) if isinstance(value, list | tuple) else str(value)
    if text.startswith("-"):
        return [f"{_flag(name)}={text}"]
    return [_flag(name), text]


def _flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def _help(field: FieldInfo) -> str:
    text = (field.description or "").replace("%", "%%")  # argparse formats help with %
    if field.default in (None, []) or field.annotation is bool:
        return text
    return f"{text} (default: {field.default})"


def _members(annotation: Any) -> Iterator[Any]:
    """The types and literal values that a type is built from."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    yield origin or annotation
    for member in arguments[:1] if origin is Annotated else arguments:
        yield from _members(member)


def _behaviour(field: FieldInfo) -> dict[str, Any]:
    """How argparse reads a key of this type. Where text is allowed, `2024` stays text."""
    if field.annotation is bool:
        return {"action": argparse.BooleanOptionalAction}
    members = list(_members(field.annotation))
    read = str if str in members else _scalar
    if list in members:
        return {
            "action": "extend",
            "type": lambda text: [read(item) for item in _items(text)],
            "metavar": "A,B",
        }
    choices = [member for member in members if isinstance(member, str)]
    if float in members or int in members:
        choices.insert(0, "NUMBER")
    if choices and str not in members and bool not in members:
        return {"type": read, "metavar": "|".join(choices)}
    return {"type": read}


def _scalar(text: str) -> object:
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
