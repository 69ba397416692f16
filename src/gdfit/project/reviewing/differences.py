"""Compares a stored output with its recomputed twin, value by value, within a tolerance."""

import csv
import json
import math
from collections.abc import Callable, Iterator
from itertools import zip_longest
from pathlib import PurePath
from typing import Any

TOLERANCE = 1e-8  # relative; leaves two of a metric's ten digits to another processor
_LIST_ROUNDING = 1e-11  # of a list's largest entry
_GAP_STEP = 2e-12  # `gap` is rounded to 12 decimals


def differences(path: str, stored: bytes | None, fresh: bytes | None) -> list[str]:
    """A line for each value that differs. Figures are not compared, since their pixels vary."""
    if stored is None or fresh is None:
        return [f"{path}: is missing"]
    readers: dict[str, Callable[[bytes], Any]] = {
        ".json": json.loads,
        ".csv": _columns,
        ".txt": _lines,
    }
    read = readers.get(PurePath(path).suffix)
    if read is None or stored == fresh:
        return []
    try:
        return [f"{path}: {found}" for found in _compare(read(stored), read(fresh), "", 0)]
    except ValueError:
        return [f"{path}: cannot be read"]


def _lines(content: bytes) -> dict[str, str]:
    return {f"line {at}": line for at, line in enumerate(content.decode().splitlines(), 1)}


def _columns(content: bytes) -> dict[str, list[Any]]:
    def value(cell: str | None) -> Any:
        try:
            return float(cell or "")
        except ValueError:
            return cell

    columns = zip_longest(*csv.reader(content.decode().splitlines()))
    return {name: list(map(value, cells)) for name, *cells in columns}


def _is_number(value: Any) -> bool:
    return type(value) in (int, float) and math.isfinite(value)


def _compare(stored: Any, fresh: Any, key: str, floor: float) -> Iterator[str]:
    """Where two values under this key differ. Numbers within `floor` of each other are equal."""
    if isinstance(stored, dict) and isinstance(fresh, dict):
        for name in {**fresh, **stored}:
            pair = (stored.get(name, "absent"), fresh.get(name, "absent"))
            step = _GAP_STEP if name == "gap" else 0
            yield from _compare(*pair, f"{key}.{name}" if key else name, step)
    elif isinstance(stored, list) and isinstance(fresh, list):
        if len(stored) != len(fresh):
            yield f"{key} has {len(stored)} entries, recomputed {len(fresh)}"
            return
        # Rounding is relative to a list's largest entry, not to each one.
        floor = max(floor, _LIST_ROUNDING * max(map(abs, filter(_is_number, fresh)), default=0))
        pairs = enumerate(zip(stored, fresh, strict=True))
        found = [line for at, pair in pairs for line in _compare(*pair, f"{key}[{at}]", floor)]
        more = f" (and {len(found) - 1:,} more in {key})" if len(found) > 1 else ""
        yield from (line + more for line in found[:1])
    elif not (
        math.isclose(stored, fresh, rel_tol=TOLERANCE, abs_tol=floor)
        if _is_number(stored) and _is_number(fresh)
        else stored == fresh
    ):
        yield f"{key} is {stored!r}, recomputed {fresh!r}"
