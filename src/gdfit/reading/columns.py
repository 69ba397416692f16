"""Names a table's columns and gives each its role: target, feature, weight or left out."""

import re
from collections.abc import Sequence

from gdfit.common.errors import GdfitError
from gdfit.common.names import find, listing
from gdfit.common.params import Column, Data
from gdfit.common.rows import Roles
from gdfit.reading.cells import Kind, kind_of
from gdfit.reading.opening import Opened

_UNNAMED = re.compile(r"(Unnamed: \d+)?")  # pandas names an unnamed column when it saves again


def _position(table: Opened, names: list[str], wanted: Column) -> int:
    """A number is a 1-based position if there is such a column. Text is a name first."""
    text = str(wanted).strip()
    counted = int(text) - 1 if text.isdecimal() and 0 < int(text) <= len(names) else None
    named = find(names, text)
    for position in (counted, named) if isinstance(wanted, int) else (named, counted):
        if position is not None:
            return position
    message = f"{table.name} has no column {text!r}. Its columns are {listing(names)}"
    if not text.isascii() and not "".join(names).isascii():
        raise GdfitError(f"{message}. If those are garbled, name the encoding", encoding="NAME")
    raise GdfitError(message)


def _default_names(width: int, target: int) -> list[str]:
    names = [f"x{number}" for number in range(1, width)]
    names.insert(target, "y")
    return names


def _names(table: Opened, target: Column | None) -> list[str]:
    width = len(table.head)
    if (names := table.names) is not None:
        return names
    by_position = str(target).isdecimal() and 0 < int(str(target)) <= width
    return _default_names(width, int(str(target)) - 1 if by_position else width - 1)


def _unusable(table: Opened, column: int, kind: Kind) -> str | None:
    cells = [cell.strip() for cell in table.head[column]]
    if table.header and _UNNAMED.fullmatch(table.header[column]):
        index_like = column == 0 or column in table.declared or table.header[column]
        if index_like and all(re.fullmatch(r"\d+(\.0)?", cell) for cell in cells):
            return "row numbers"
    if kind == "empty":
        return f"no values in the first {len(cells):,} rows"
    return None if kind in ("number", "category") else kind


def assign_roles(
    table: Opened, data: Data, listed: Sequence[Column], keys: Sequence[Column]
) -> Roles:
    if not table.head or not table.head[0]:
        raise GdfitError(f"{table.name} has a header but no rows of data; save the table again")
    names = _names(table, data.target)
    kinds = [table.declared.get(at) or kind_of(cells) for at, cells in enumerate(table.head)]
    unusable = {at: why for at, kind in enumerate(kinds) if (why := _unusable(table, at, kind))}
    if len(names) == 1:
        raise GdfitError(
            f"{table.name} has one column, but a fit needs a feature and a target. "
            "If it has more, give the separator",
            separator="CHARACTER",
        )

    def positions(wanted: Sequence[Column | None] | None) -> list[int]:
        return sorted({_position(table, names, one) for one in wanted or [] if one is not None})

    weight = positions([data.weight])
    ignored = positions(data.ignore)
    numbered = [at for at, why in unusable.items() if why == "row numbers"]
    keyed = [_position(table, names, key) for key in keys]
    free = [at for at in range(len(names)) if at not in weight + ignored + numbered + keyed]
    target = positions([data.target]) or free[-1:] or [len(names) - 1]
    for role, chosen in (("target", target), ("weight", weight)):
        if chosen and kinds[chosen[0]] != "number":
            raise GdfitError(
                f"{table.name}: the {role}, {names[chosen[0]]!r}, does not hold numbers "
                f"(it starts with {table.head[chosen[0]][0]!r}). The columns are "
                f"{listing(names)}. Choose one with numbers",
                **{role: "NAME"},
            )
    features = positions([*(data.features or []), *listed])
    if len({*target, *weight, *features}) < len(target + weight + features):
        raise GdfitError(f"{table.name}: target, weight and features must be different columns")
    left_out = dict.fromkeys(ignored, "ignored")
    others = [at for at in range(len(names)) if at not in target + weight]
    if data.features is None:
        unused = unusable | dict.fromkeys(keyed, "a key")
        left_out = {at: why for at, why in unused.items() if at not in features} | left_out
    else:
        left_out = {at: "not among the features" for at in others if at not in features} | left_out
    features = [at for at in others if at not in left_out]
    for at in features:
        if kinds[at] in ("dates", "neither numbers nor text"):
            raise GdfitError(
                f"{table.name}: {names[at]!r} holds {kinds[at]}; convert it to numbers"
            )
    reasons = {names[at]: left_out[at] for at in others if at in left_out and at not in keyed}
    if not features:
        why = listing([f"{name} ({reason})" for name, reason in reasons.items()])
        raise GdfitError(f"{table.name} has no column to use as a feature. Left out: {why}")
    categories = [at for at in sorted({*features, *keyed}) if kinds[at] not in ("number", "empty")]
    return Roles(
        names,
        names[target[0]],
        [names[at] for at in features],
        [names[at] for at in categories],
        names[weight[0]] if weight else None,
        reasons,
        [names[at] for at in keyed],
    )
