"""Encodes outputs, and writes them whole or not at all."""

import csv
import io
import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from gdfit.common.errors import GdfitError

Files = dict[str, bytes]

DIGITS = 10
# A spreadsheet runs a cell that starts like this, unless the cell is just a number.
FORMULA = r"^\s*[-=+@]|^[\t\r]"
SIGNED_NUMBER = r"^ *[-+][0-9.,]*[0-9][0-9.,]*([eE][-+]?[0-9]+)? *$"


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the path's place only once it is complete."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.getpid()}.tmp")
    try:
        with draft.open("wb") as file:
            yield file
        draft.replace(path)
    except OSError as error:
        if error.filename in (None, str(draft)):
            error.filename = str(path)
        raise
    finally:
        draft.unlink(missing_ok=True)


def write(files: Mapping[str, bytes], root: Path = Path()) -> None:
    """No file is replaced until all are written, so a full disk leaves the old set."""
    with ExitStack() as drafts:
        for name, content in files.items():
            file = drafts.enter_context(replacing(root / name))
            file.write(content)
            file.flush()


def as_json(value: object) -> bytes:
    return (json.dumps(value, indent=2, ensure_ascii=False, allow_nan=False) + "\n").encode()


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except ValueError:
        raise GdfitError(f"{path} is not valid JSON; restore it, or compute it again") from None


def _rounded(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _rounded(item) for key, item in value.items()}
    return float(f"{value:.{DIGITS}g}") + 0.0 if isinstance(value, float) else value


def as_metrics(value: Mapping[str, Any]) -> bytes:
    """JSON without the last digits, in which processors differ."""
    return as_json(_rounded(dict(value)))


def as_csv(header: Sequence[str], rows: Iterable[Sequence[object]]) -> bytes:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow("'" * bool(re.match(FORMULA, name)) + name for name in header)
    writer.writerows(map(_rounded, row) for row in rows)
    return text.getvalue().encode()
