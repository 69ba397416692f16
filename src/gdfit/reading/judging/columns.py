"""Names a table's columns and gives each its role: target, feature, weight, key or left out."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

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

IGNORED, UNLISTED = "ignored", "not among the features"
_REASONS: dict[Kind, str] = {
    "dates": "dates",
    "empty": "no values",
    "other": "neither numbers nor text",
    "free text": "free text",
    "many": f"text with over {MAX_LEVELS} values",
    "codes": "codes with leading zeros, too many for levels",
}
_NO_MEASUREMENTS = _ROW_NUMBERS, _IDENTIFIER, _INDEX = (
    "row numbers",
    "an identifier",
    "the stored index",
)


@dataclass(frozen=True)
class Choice:
    """The columns that the user has named, by position."""

    names: list[str]
    target: int | None
    weight: int | None
    features: list[int] | None
    listed: list[int]  # features whatever they hold, beside the default ones
    keys: list[int]
    ignored: list[int]
    numbers: list[int]
    categories: list[int]  # whose numbers are only names, a cluster's too
    is_fixed: bool  # by a formula, so that no feature can be left out

    @classmethod
    def of(
        cls, table: Opened, data: Data, listed: Sequence[Column], keys: Sequence[Column]
    ) -> Self:
        """Refuses a name that the table lacks."""
        if not table.width:
            raise GdfitError(f"{table.name} has no columns")
        names = _names(table, data.target)
        if len(names) == 1:
            raise GdfitError(
                f"{table.name} has one column, but a fit needs a feature and a target. "
                "If it has more, give the separator",
                separator="CHARACTER",
            )

        def one(wanted: Column | None) -> int | None:
            return None if wanted is None else _position(table, names, wanted)

        def some(wanted: Sequence[Column] | None) -> list[int]:
            return list(dict.fromkeys(_position(table, names, name) for name in wanted or []))

        choice = cls(
            names,
            one(data.target),
            one(data.weight),
            None if data.features is None else some(data.features),
            some(listed),
            some(keys),
            some(data.ignore),
            some(data.numbers),
            some(data.categories),
            bool(data.formula) and data.features is not None,
        )
        single = [at for at in (choice.target, choice.weight) if at is not None]
        if len({*single, *choice.wanted}) < len(single) + len(choice.wanted):
            raise GdfitError(f"{table.name}: target, weight and features must be different columns")
        cluster = one(data.cluster)
        if cluster is None or cluster in choice.wanted:
            return choice
        return replace(choice, categories=[*choice.categories, cluster])

    @cached_property
    def wanted(self) -> set[int]:
        """The features that were asked for."""
        return {*(self.features or []), *self.listed}


def _names(table: Opened, target: Column | None) -> list[str]:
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
        bare = sum(count for form, count in profile.numbers.items() if not form.text)
        if table.types.forms.get(at) == OTHER:
            kind = "other"
        elif at in (choice.target, choice.weight, *choice.numbers) and holds_numbers(profile):
            kind = "number"
        elif at in table.types.categories and kind != "empty":
            kind = "many" if profile.levels is None else "category"
        elif at in choice.categories and kind == "number":
            if bare < profile.filled or profile.is_long:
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
    if at in table.types.index:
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
        taken = {choice.weight, *choice.ignored, *choice.keys}
        free = [at for at in range(len(names)) if at not in taken]
        free = [at for at in free if reasons.get(at) not in _NO_MEASUREMENTS] or [len(names) - 1]
        target = free[-1]
        if target in wanted:
            raise GdfitError(f"{table.name}: target, weight and features must be different columns")
        others = [at for at in free if kinds[at] == "number" and at not in wanted]
        if not holds_numbers(profiles[target]) and others:
            target, passed_over = others[-1], target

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
