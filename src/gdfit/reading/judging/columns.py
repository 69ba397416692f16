"""Names a table's columns and gives each its role: target, feature, weight, key or left out."""

from collections.abc import Sequence
from typing import NamedTuple

from gdfit.common.errors import GdfitError
from gdfit.common.names import find, listing
from gdfit.common.params import Column, Data, Reading
from gdfit.common.rows import MAX_LEVELS, Roles
from gdfit.reading.cells.forms import OTHER, marker_key
from gdfit.reading.evidence import Profile
from gdfit.reading.judging.kinds import (
    Kind,
    is_compact_dates,
    is_named_as_id,
    is_nearly_distinct,
    is_unnamed,
    is_whole,
    kind_of,
)
from gdfit.reading.opening import Opened

# Why a column is left out, as the output says it.
IGNORED, UNLISTED = "ignored", "not among the features"
_REASONS: dict[Kind, str] = {
    "dates": "dates",
    "empty": "no values",
    "other": "neither numbers nor text",
    "free text": "free text",
    "many": f"text with over {MAX_LEVELS} values",
    "codes": "codes with leading zeros, too many for levels",
}
_ROW_NUMBERS, _IDENTIFIER, _INDEX = "row numbers", "an identifier", "the stored index"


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
        raise _not_different(table)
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


def _not_different(table: Opened) -> GdfitError:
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


def may_be_id(table: Opened, at: int) -> bool:
    """Whether the column's name, or its lack of one, is that of an identifier."""
    if not table.header:
        return False
    return _above_row_numbers(table, at) or is_named_as_id(table.header[at])


def _above_row_numbers(table: Opened, at: int) -> bool:
    name = table.header[at] if table.header else None
    return is_unnamed(name) and (at == 0 or bool(name) or at in table.types.forms)


def kinds_of(table: Opened, choice: Choice, profiles: list[Profile]) -> list[Kind]:
    """Each column's kind: as its cells show it, unless the user or the format has said."""
    kinds: list[Kind] = []
    for at, profile in enumerate(profiles):
        kind = kind_of(profile, at in table.types.quoted)
        if table.types.forms.get(at) == OTHER:
            kind = "other"
        elif at in (choice.target, choice.weight, *choice.numbers) and holds_numbers(profile):
            kind = "number"
        elif at in table.types.categories and kind != "empty":
            kind = "many" if profile.levels is None else "category"
        elif at in choice.categories and kind == "number":
            # Other numbers stay so, and become levels by their values.
            if profile.bare_numbers < profile.filled or profile.is_long:
                kind = "category"
        elif at in choice.categories and is_compact_dates(profile):
            kind = "number"
        kinds.append(kind)
    return kinds


def holds_numbers(profile: Profile) -> bool:
    """Whether a column can be a target or a weight, as codes or true and false can."""
    numeric = profile.count("number") + profile.count("truth")
    return 2 * numeric > profile.filled or kind_of(profile, quoted=False) == "number"


def _unusable(table: Opened, at: int, kind: Kind, profile: Profile) -> str | None:
    """Why a column is no feature unless it is listed."""
    if at in table.types.stored_index:
        return _INDEX if table.header and table.header[at] else _ROW_NUMBERS
    if kind == "number" and is_whole(profile):
        if _above_row_numbers(table, at):
            return _ROW_NUMBERS
        if may_be_id(table, at) and is_nearly_distinct(profile):
            return _IDENTIFIER
    return _REASONS.get(kind)


def assign_roles(
    table: Opened, choice: Choice, kinds: list[Kind], profiles: list[Profile]
) -> tuple[Roles, int | None]:
    """The roles, and the last column if it was passed over as the target for lack of numbers."""
    names, wanted = choice.names, choice.wanted
    reasons = {
        at: reason
        for at, kind in enumerate(kinds)
        if at not in choice.numbers and (reason := _unusable(table, at, kind, profiles[at]))
    }
    target, passed_over = choice.target, None
    if target is None:
        target, passed_over = _default_target(table, choice, kinds, profiles, reasons)
    others = [at for at in range(len(names)) if at not in (target, choice.weight)]
    if choice.features is None:
        left_out = reasons | dict.fromkeys(choice.keys, "a key")
    else:
        left_out = dict.fromkeys(others, UNLISTED)
    left_out = {at: why for at, why in left_out.items() if at not in wanted}
    left_out |= dict.fromkeys(choice.ignored, IGNORED)
    features = [at for at in others if at not in left_out]
    read = sorted({*features, *choice.keys} - {target, choice.weight})
    roles = Roles(
        columns=names,
        target=names[target],
        features=[names[at] for at in features],
        categories=[names[at] for at in read if kinds[at] not in ("number", "dates", "empty")],
        weight=None if choice.weight is None else names[choice.weight],
        left_out={names[at]: left_out[at] for at in others if at in left_out and at not in read},
        keys=[names[at] for at in choice.keys],
        dates=[names[at] for at in read if kinds[at] == "dates"],
    )
    return roles, passed_over


def _default_target(
    table: Opened,
    choice: Choice,
    kinds: list[Kind],
    profiles: list[Profile],
    reasons: dict[int, str],
) -> tuple[int, int | None]:
    """The last column that has no other role. If that holds no numbers: the last that does, and
    then the one that was passed over."""
    taken = {choice.weight, *choice.ignored, *choice.keys}
    free = [at for at in range(table.width) if at not in taken]
    free = [at for at in free if reasons.get(at) not in (_ROW_NUMBERS, _IDENTIFIER, _INDEX)]
    last = free[-1] if free else table.width - 1
    if last in choice.wanted:
        raise _not_different(table)
    numeric = [at for at in free if kinds[at] == "number" and at not in choice.wanted]
    return (numeric[-1], last) if numeric and not holds_numbers(profiles[last]) else (last, None)
