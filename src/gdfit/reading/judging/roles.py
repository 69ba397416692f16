"""Gives each column its role: target, feature, weight, key or left out."""

from gdfit.common.rows import MAX_LEVELS, Roles
from gdfit.reading.cells.forms import OTHER
from gdfit.reading.evidence import Profile
from gdfit.reading.judging.choice import Choice, not_different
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


def may_be_id(table: Opened, at: int) -> bool:
    """Whether the column's name, or its lack of one, is that of an identifier."""
    if not table.header:
        return False
    return _above_row_numbers(table, at) or is_named_as_id(table.header[at])


def _above_row_numbers(table: Opened, at: int) -> bool:
    """Whether a column lacks a name, and is the first, is pandas' "Unnamed: 0", or has a type."""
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
        raise not_different(table)
    numeric = [at for at in free if kinds[at] == "number" and at not in choice.wanted]
    return (numeric[-1], last) if numeric and not holds_numbers(profiles[last]) else (last, None)
