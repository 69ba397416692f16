"""Finds the columns that the user's options name."""

from collections.abc import Sequence
from typing import NamedTuple

from gdfit.common.errors import GdfitError
from gdfit.common.names import find, listing
from gdfit.common.params import Column, Data, Reading
from gdfit.reading.cells.forms import marker_key
from gdfit.reading.opening import Opened


class Choice(NamedTuple):
    """The columns that the user has named, by position."""

    names: list[str]  # of all columns
    target: int | None
    weight: int | None
    features: list[int] | None
    listed: list[int]  # features whatever they hold, beside the default ones
    wanted: set[int]  # both of those
    keys: list[int]
    ignored: list[int]
    numbers: list[int]
    categories: list[int]  # whose numbers are only names, as a cluster's are too
    is_fixed: bool  # by a formula, so that no feature can be left out


def choice_of(
    table: Opened, data: Data, listed: Sequence[Column], keys: Sequence[Column]
) -> Choice:
    """Finds the columns that the options name, and refuses a name that the table lacks."""
    if not table.width:
        raise GdfitError(f"{table.name} has no columns")
    names = _names(table, data.target)
    if len(names) == 1:
        raise GdfitError(
            f"{table.name} has one column, but a fit needs a feature and a target. "
            "If it has more, give the separator",
            separator="CHARACTER",
        )

    def one(named: Column | None) -> int | None:
        return None if named is None else _position(table, names, named)

    def some(named: Sequence[Column] | None) -> list[int]:
        return list(dict.fromkeys(_position(table, names, name) for name in named or []))

    target, weight = one(data.target), one(data.weight)
    wanted = {*some(data.features), *some(listed)}
    single = [at for at in (target, weight) if at is not None]
    if len({*single, *wanted}) < len(single) + len(wanted):
        raise not_different(table)
    cluster = one(data.cluster)
    return Choice(
        names,
        target,
        weight,
        features=None if data.features is None else some(data.features),
        listed=some(listed),
        wanted=wanted,
        keys=some(keys),
        ignored=some(data.ignore),
        numbers=some(data.numbers),
        categories=some(data.categories)
        + ([] if cluster is None or cluster in wanted else [cluster]),
        is_fixed=bool(data.formula) and data.features is not None,
    )


def not_different(table: Opened) -> GdfitError:
    """The error for a column with two roles."""
    return GdfitError(f"{table.name}: target, weight and features must be different columns")


def _names(table: Opened, target: Column | None) -> list[str]:
    """The header, or for a table without one x1, x2, … and y for the target."""
    if (names := table.names) is not None:
        return names
    names = [f"x{number}" for number in range(1, table.width)]
    by_position = str(target).isdecimal() and 0 < int(str(target)) <= table.width
    names.insert(int(str(target)) - 1 if by_position else len(names), "y")
    return names


def _position(table: Opened, names: list[str], wanted: Column) -> int:
    """A number is a column's name before it is a position, counted from 1."""
    text = str(wanted).strip()
    if (named := find(names, text)) is not None:
        return named
    if text.isdecimal() and 0 < int(text) <= len(names):
        return int(text) - 1
    message = f"{table.name} has no column {text!r}. Its columns are {listing(names)}"
    if table.files and not text.isascii() and not "".join(names).isascii():
        raise GdfitError(f"{message}. If those are garbled, name the encoding", encoding="NAME")
    raise GdfitError(message)


def missing_words(names: list[str], reading: Reading) -> list[frozenset[str]]:
    """For each column, the user's own words for a missing value."""
    everywhere: set[str] = set()
    own: dict[int, set[str]] = {}
    for item in map(str, reading.missing_values or []):
        name, equals, word = item.rpartition("=")
        if equals and (at := find(names, name)) is not None:
            own.setdefault(at, set()).add(marker_key(word))
        else:
            everywhere.add(marker_key(item))
    common = frozenset(everywhere)
    return [common | own[at] if at in own else common for at in range(len(names))]
