"""Encodes outputs, and writes them whole or not at all."""

import csv
import io
import json
import os
import re
import signal
import stat
import sys
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from gdfit.common.errors import GdfitError

Files = dict[str, bytes]

DIGITS = 10  # of a metric; processors differ in the later ones
_KILLED_BY = 128  # shells report a signal as this plus its number
# A spreadsheet runs a cell that starts like this, unless the cell is just a number.
FORMULA = r"^\s*[-=+@]|^[\t\r]"
SIGNED_NUMBER = r"^ *[-+][0-9.,]*[0-9][0-9.,]*([eE][-+]?[0-9]+)? *$"


@contextmanager
def tidy_exit() -> Iterator[None]:
    """Turns SIGTERM into SystemExit, so that `finally` blocks remove their drafts."""
    on_main_thread = threading.current_thread() is threading.main_thread()
    if not on_main_thread or signal.getsignal(signal.SIGTERM) != signal.SIG_DFL:
        yield  # signals are the caller's business
        return
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(_KILLED_BY + number))
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)


def is_stream(path: Path) -> bool:
    """Whether the path is a pipe, a device or an open file's alias, and so cannot be replaced."""
    alias = path == Path("/dev/stdout") or path.is_relative_to("/dev/fd")
    return alias or (path.exists() and not path.is_file())


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the path's place, and its mode, only once it is complete."""
    if is_stream(path):
        with path.open("ab") as stream:
            yield stream
        return
    place = Path(os.path.realpath(path))  # a symlink stays, and what it points to is replaced
    place.parent.mkdir(parents=True, exist_ok=True)
    draft = place.with_name(f".gdfit-{os.urandom(8).hex()}.tmp")
    with tidy_exit():
        try:
            with draft.open("xb") as file:
                if place.exists():
                    draft.chmod(stat.S_IMODE(place.stat().st_mode))
                yield file
            draft.replace(place)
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
    """Indented, so that a diff shows one value on a line."""
    return (json.dumps(value, indent=2, ensure_ascii=False, allow_nan=False) + "\n").encode()


def read_json(path: Path) -> Any:
    """The file's value, or one sentence if it is damaged."""
    try:
        return json.loads(path.read_bytes())
    except (ValueError, RecursionError):
        raise GdfitError(f"{path} is not valid JSON; restore it, or compute it again") from None


def _rounded(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _rounded(item) for key, item in value.items()}
    if isinstance(value, float):
        return float(f"{value:.{DIGITS}g}") + 0.0  # adding zero turns -0.0 into 0.0
    return value


def as_metrics(value: Mapping[str, Any]) -> bytes:
    """JSON without the last digits, in which processors differ."""
    return as_json(_rounded(dict(value)))


def as_csv(header: Sequence[str], rows: Iterable[Sequence[object]]) -> bytes:
    """CSV with rounded numbers, and names that no spreadsheet runs."""
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(f"'{name}" if re.match(FORMULA, name) else name for name in header)
    writer.writerows(map(_rounded, row) for row in rows)
    return text.getvalue().encode()
