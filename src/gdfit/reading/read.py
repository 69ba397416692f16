"""The two ways in: a table to fit, and a table to be read as a fitted one was."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TypeVar

from gdfit.common.errors import GdfitError, as_keywords
from gdfit.common.names import find, listing
from gdfit.common.params import Column, Data, Reading
from gdfit.common.rows import Roles
from gdfit.reading.formats.shard import Misjudged
from gdfit.reading.judging.doubts import unusable_roles
from gdfit.reading.judging.fit_planner import FitPlanner
from gdfit.reading.judging.like_planner import LikePlanner
from gdfit.reading.judging.planning import Findings, Planner
from gdfit.reading.opening import Opened, open_table
from gdfit.reading.table import CommentedOut, Restart, Table, unsteady

T = TypeVar("T")

# A pass settles the kinds, then one the notations, then one the closing rows; few tables need two.
MAX_PASSES = 8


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

    The roles are guessed from the first rows. If the first scan contradicts them, an exception
    passes through `use`, which is then called again. `listed` are features beside the default
    ones, whatever they hold. `keys` are read, but are no features.
    """
    thoroughly = False
    for _ in range(MAX_PASSES):
        try:
            opened = open_table(origin, data, thoroughly)
        except GdfitError as error:
            raise _with_later_doubts(error, origin, data, listed, keys) from None
        planner = FitPlanner(opened, data, listed, keys)
        try:
            return _until_confirmed(planner, planner.guess(), use, scheduler)
        except Misjudged:
            thoroughly = True
        except CommentedOut:
            data = data.replaced(comments=True)
    raise unsteady(str(origin))


def _until_confirmed(
    planner: Planner, findings: Findings, use: Callable[[Table], T], scheduler: str | None = None
) -> T:
    """`use(table)`, again and again while its scan ends in a better plan."""
    for _ in range(MAX_PASSES):
        table = Table(planner, findings, scheduler)
        try:
            if any(unusable_roles(findings)):  # only the whole table can tell if that is so
                table.survey()
            return _used(table, use)
        except Restart as restart:
            findings = restart.findings
    raise unsteady(findings.table.name)


def _used(table: Table, use: Callable[[Table], T]) -> T:
    """If `use` refuses before any scan, the guess may be to blame, and a survey will restart it."""
    try:
        return use(table)
    except GdfitError:
        if table.is_small and not table.scanned:
            with suppress(GdfitError):
                table.survey()
        raise


def _with_later_doubts(
    error: GdfitError, origin: object, data: Data, listed: Sequence[Column], keys: Sequence[Column]
) -> GdfitError:
    """Adds to a question about the header or the sheet all that its likely answer leaves open."""
    answer = error.fix.get("header", error.fix.get("sheet"))
    if answer in (None, "LINE") or any(getattr(data, key) == answer for key in error.fix):
        return error
    try:
        read_table(origin, data.replaced(**error.fix), _survey_if_small, listed=listed, keys=keys)
    except GdfitError as later:
        if later.fix or later.choices:
            choices = {when: error.fix | dict(fix) for when, fix in later.choices.items()}
            message = f"{error.message}. With {as_keywords(error.fix)}:\n{later.message}"
            return GdfitError(message, choices, **({} if choices else error.fix | later.fix))
    return error


def _survey_if_small(table: Table) -> None:
    if table.is_small:
        table.survey()


def read_like(
    origin: object,
    reading: Reading,
    roles: Roles,
    needed: Sequence[str],
    optional: Sequence[str] = (),
) -> Table:
    """A table whose columns are read as those of a fit were. It keeps every row.

    Its plan is settled before it is handed over, since predictions cannot be taken back.
    """
    opened = open_table(origin, reading, thoroughly=True)
    names = opened.names or _unheaded_names(roles, needed, opened)
    wanted = list(dict.fromkeys([*needed, *optional]))
    spelled = names.copy()  # as the fitted table spelled them
    present = set(names)
    for column in wanted:
        if (
            column not in present
            and (at := find(names, column)) is not None
            and spelled[at] not in roles.columns
        ):
            spelled[at] = column
    present = set(spelled)
    if absent := [column for column in needed if column not in present]:
        raise GdfitError(
            f"{opened.name} lacks {listing(absent)}, which the model needs. "
            f"Its columns are {listing(names)}"
        )
    used = [column for column in wanted if column in present]
    planner = LikePlanner(opened, reading, replace(roles, columns=spelled), used)
    findings = planner.guess()
    if planner.is_sure(findings):
        return Table(planner, findings, sure=True)
    return _until_confirmed(planner, findings, _surveyed)


def _surveyed(table: Table) -> Table:
    table.survey()
    return table


def _unheaded_names(roles: Roles, needed: Sequence[str], table: Opened) -> list[str]:
    """With no header, only a model that was itself fitted without one knows the order."""
    others = [column for column in roles.columns if column != roles.target]
    generated = others == [f"x{number}" for number in range(1, len(roles.columns))]
    choices = [roles.columns, others, list(needed)] if generated else [list(needed[:2])]
    for names in choices:
        if len(names) == table.width and (generated or len(names) == 1):
            return names
    raise GdfitError(f"{table.name} has no header; add one that names {listing(needed)}")
