"""What `--out` may replace: only files that gdfit wrote, and never an input."""

import json
import os
import re
from collections.abc import Iterable
from pathlib import Path

from gdfit.common.errors import GdfitError
from gdfit.common.files import is_stream

_MODEL = "models/model.json"
_HEADER_BYTES = 2**20  # the reader's limit on a line
_PREDICTED = re.compile(rb"prediction.*outside_data")  # two columns that `gdfit predict` adds


def _has_content(path: Path) -> bool:
    return not is_stream(path) and path.exists() and path.stat().st_size > 0


def _is_model(path: Path) -> bool:
    try:
        return {"format", "theta"} <= set(json.loads(path.read_bytes()))
    except (OSError, ValueError, TypeError):
        return False


def check_run_folder(folder: Path, names: Iterable[str]) -> None:
    """Refuses to replace any of these files unless the folder holds an earlier run."""
    taken = [folder / name for name in names if _has_content(folder / name)]
    if taken and not _is_model(folder / _MODEL):
        raise GdfitError(f"{taken[0]} is not gdfit's file; move it, or choose another folder")


def check_not_input(out: Path, inputs: Iterable[Path]) -> None:
    """Refuses an output that is one of the inputs under any name, or lies among their shards."""
    for source in filter(Path.exists, inputs):
        inside = source.is_dir() and Path(os.path.realpath(out)).is_relative_to(source.resolve())
        files = source.rglob("*") if source.is_dir() else [source]
        if inside or (out.is_file() and any(f.is_file() and out.samefile(f) for f in files)):
            raise GdfitError(f"the output would overwrite the input {source}; choose another place")


def check_predictions_file(out: Path) -> None:
    """Refuses to replace a file that holds anything but earlier predictions."""
    if _has_content(out):
        with out.open("rb") as file:
            if not _PREDICTED.search(file.readline(_HEADER_BYTES)):
                raise GdfitError(f"{out} is not gdfit's file; remove it, or choose another name")
