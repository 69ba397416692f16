"""Settings for a process that is gdfit's alone: a command or a stage. The library makes none."""

import atexit
import codecs
import gc
import io
import os
import sys
import unicodedata

_PLAINER = "gdfit.plainer"


def _plainer(error: UnicodeError) -> tuple[str, int]:
    """R² becomes R2, and what has no such stand-in becomes an escape such as \\u0e01."""
    assert isinstance(error, UnicodeEncodeError)
    plain = unicodedata.normalize("NFKC", error.object[error.start : error.end])
    return plain.encode("ascii", "backslashreplace").decode(), error.end


def prepare_process() -> None:
    """Makes printing safe on any console, and takes a tenth off a short run."""
    codecs.register_error(_PLAINER, _plainer)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors=_PLAINER)
    # OpenBLAS's idle threads would spin for 2^28 cycles, on cores that have other work. It reads
    # this as NumPy is imported.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "20")
    # Python would search every imported module for garbage as it exits.
    atexit.register(gc.freeze)
