"""The two ways in: a table to fit, and a table to be read as a fitted one was."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeVar

from gdfit.common.errors import GdfitError
from gdfit.common.names import find, listing
from gdfit.common.params import Column, Data, Reading
from gdfit.common.rows import Roles
from gdfit.reading.blocks import BlockReader
from gdfit.reading.columns import assign_roles
from gdfit.reading.opening import Opened, open_table
from gdfit.reading.table import Table

T = TypeVar("T")


def read_table(
    origin: object,
    data: Data,
    use: Callable[[Table], T],
    *,
    listed: Sequence[Column] = (),
    keys: Sequence[Column] = (),
    scheduler: str | None = None,
) -> T:
    """Opens a table, gives its columns their roles, and returns `use(table)`.

    `listed` are features beside the default ones. `keys` are read, but are no features.
    """
    opened = open_table(origin, data)
    roles = assign_roles(opened, data, listed, keys)
    reader = BlockReader(
        roles.columns,
        roles.numbers,
        roles.categories,
        data.missing,
        roles.weight,
        roles,
        merge_case=data.case == "merge",
    )
    return use(Table(opened, roles, reader, scheduler))


def read_like(
    origin: object,
    reading: Reading,
    roles: Roles,
    needed: Sequence[str],
    optional: Sequence[str] = (),
) -> Table:
    """A table whose columns are read as those of a fit were. It keeps every row."""
    opened = open_table(origin, reading)
    names = opened.names or _unheaded_names(roles, needed, opened)
    spelled = names.copy()
    for column in [*needed, *optional]:
        if (at := find(names, column)) is not None and spelled[at] not in roles.columns:
            spelled[at] = column
    if absent := [column for column in needed if column not in spelled]:
        raise GdfitError(
            f"{opened.name} lacks {listing(absent)}, which the model needs. "
            f"Its columns are {listing(names)}"
        )
    read = [column for column in dict.fromkeys([*needed, *optional]) if column in spelled]
    reader = BlockReader(
        spelled,
        [column for column in read if column not in roles.categories],
        [column for column in read if column in roles.categories],
        "keep",
        roles.weight if roles.weight in read else None,
    )
    return Table(opened, replace(roles, columns=spelled), reader)


def _unheaded_names(roles: Roles, needed: Sequence[str], table: Opened) -> list[str]:
    """With no header, only a model that was itself fitted without one knows the order."""
    others = [column for column in roles.columns if column != roles.target]
    generated = others == [f"x{number}" for number in range(1, len(roles.columns))]
    choices = [roles.columns, others, list(needed)] if generated else [list(needed[:2])]
    for names in choices:
        if len(names) == len(table.head) and (generated or len(names) == 1):
            return names
    raise GdfitError(f"{table.name} has no header; add one that names {listing(needed)}")
