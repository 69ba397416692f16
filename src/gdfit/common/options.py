"""Checks options against their declared types, and says in one line what is wrong with one."""

import reprlib
from collections.abc import Mapping
from datetime import date
from functools import cache
from typing import Any, NamedTuple, Self, TypeVar

import msgspec
from msgspec import inspect as kinds

from gdfit.common.errors import GdfitError

_BOUNDS = {"gt": "above", "ge": "at least", "lt": "below", "le": "at most"}


class Section(msgspec.Struct, frozen=True):
    """A group of options. `validated` makes one from a user's values."""

    def as_dict(self) -> dict[str, Any]:
        """Each option's value, with inner sections as dicts too."""
        return dict(msgspec.to_builtins(self))

    def replaced(self, **changes: Any) -> Self:
        """A copy with other values, which are not checked."""
        return msgspec.structs.replace(self, **changes)

    @classmethod
    def implied_by(cls, given: Mapping[str, Any]) -> dict[str, Any]:
        """The defaults that depend on which other options are given."""
        return {}


class Option(NamedTuple):
    """One key of a section, as it is declared."""

    annotation: Any
    kind: kinds.Type  # the annotation, taken apart
    default: Any
    description: str


@cache
def options_of(section: type[Section]) -> dict[str, Option]:
    """A section's options by name, in their order."""
    options = {}
    for field in msgspec.structs.fields(section):
        kind = kinds.type_info(field.type)
        options[field.name] = Option(field.type, kind, field.default, _note(kind, "description"))
    return options


def alternatives(kind: kinds.Type) -> list[kinds.Type]:
    """The members of a union; of any other kind, that kind alone."""
    if isinstance(kind, kinds.Metadata):
        return alternatives(kind.type)
    if isinstance(kind, kinds.UnionType):
        return [inner for member in kind.types for inner in alternatives(member)]
    return [kind]


S = TypeVar("S", bound=Section)


def validated(section: type[S], given: Mapping[str, Any], prefix: str = "") -> S:
    """The values as a section, or one line that names the wrong key, after `prefix`."""
    options, values = options_of(section), section.implied_by(given)
    for name, value in given.items():
        if name not in options:
            raise GdfitError(f"{prefix}{name} is not a known key; check its spelling")
        values[name] = _checked(f"{prefix}{name}", value, options[name])
    return section(**values)


def _checked(key: str, value: Any, option: Option) -> Any:
    """The value in its option's type, or an error that says what `key` takes."""
    if type(value) is type(option.default) and value == option.default:
        return value  # the estimator passes every option on every fit, mostly unchanged
    if isinstance(option.kind, kinds.StructType):
        if not isinstance(value, dict):
            raise GdfitError(f"{key} should hold lines of the form `key: value`, not {value!r}")
        return validated(option.annotation, value, f"{key}.")
    try:
        return msgspec.convert(_as_meant(value, option.kind), option.annotation)
    except msgspec.ValidationError:
        wanted = _in_words(option.kind)
        raise GdfitError(f"{key} should be {wanted}, not {reprlib.repr(value)}") from None


def _as_meant(value: Any, kind: kinds.Type) -> Any:
    """The value in the type that is wanted, where there is no doubt what the user meant."""
    value = _plain(value)
    wanted: dict[type, Any] = {type(member): member for member in alternatives(kind)}
    if value is None:
        return None
    if kinds.ListType in wanted:
        items = value if isinstance(value, list | tuple | range) else [value]
        return [_as_meant(item, wanted[kinds.ListType].item_type) for item in items]
    if kinds.DictType in wanted and isinstance(value, dict):
        of_values = wanted[kinds.DictType].value_type
        return {str(name): _as_meant(inner, of_values) for name, inner in value.items()}
    if kinds.FloatType in wanted:
        return value
    if kinds.StrType in wanted and isinstance(value, float | tuple | date):
        return str(value)  # a frame's column may have such a label, and goes by its text
    if kinds.IntType in wanted and isinstance(value, float) and value.is_integer():
        return int(value)  # DVC writes `-S maxloop=1e3` as 1000.0
    return value


def _plain(value: Any) -> Any:
    """NumPy's scalars and arrays, and pandas' indexes, as Python's own values."""
    if isinstance(value, tuple):
        return tuple(map(_plain, value))
    return value.tolist() if hasattr(value, "tolist") else value


def _in_words(kind: kinds.Type) -> str:
    """What an option takes, as in "a number (above 0), or 'auto'"."""
    match kind:
        case kinds.Metadata():
            return _note(kind, "title") or _in_words(kind.type)
        case kinds.UnionType():
            return ", or ".join(filter(None, map(_in_words, kind.types)))
        case kinds.IntType() | kinds.FloatType():
            number = "a whole number" if isinstance(kind, kinds.IntType) else "a number"
            bounds = ((words, getattr(kind, name)) for name, words in _BOUNDS.items())
            limits = ", ".join(f"{words} {at}" for words, at in bounds if at is not None)
            return f"{number} ({limits})" if limits else number
        case kinds.LiteralType():
            return " or ".join(map(repr, kind.values))
        case kinds.ListType():
            most = f" of up to {kind.max_length:,}" if kind.max_length else ""
            return f"a list{most}, each {_in_words(kind.item_type)}"
        case kinds.DictType():
            return f"pairs of {_in_words(kind.key_type)} and {_in_words(kind.value_type)}"
        case kinds.BoolType():
            return "true or false"
        case kinds.StrType() | kinds.AnyType():
            return "text"
    return ""  # null, which only means the default


def _note(kind: kinds.Type, name: str) -> str:
    """The title or the description of an annotation's `Meta`."""
    notes = kind.extra_json_schema if isinstance(kind, kinds.Metadata) else None
    return str((notes or {}).get(name, ""))
