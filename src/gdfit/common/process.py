"""Settings for a process that is gdfit's alone: a command or a stage. The library makes none."""

import atexit
import codecs
import ctypes
import gc
import io
import os
import sys
import unicodedata
from functools import cache

_PLAINER = "gdfit.plainer"
_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3  # their numbers in glibc's malloc.h


def _plainer(error: UnicodeError) -> tuple[str, int]:
    """R² becomes R2, and what has no such stand-in becomes an escape such as \\u0e01."""
    assert isinstance(error, UnicodeEncodeError)
    plain = unicodedata.normalize("NFKC", error.object[error.start : error.end])
    return plain.encode("ascii", "backslashreplace").decode(), error.end


@cache
def reuse_freed_memory() -> None:
    """Stops glibc from handing each block's memory back to the system, only to ask for it again."""
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        mallopt(_TRIM_THRESHOLD, 2**28)
        mallopt(_MMAP_THRESHOLD, 2**25)  # the most that it takes


def prepare_process() -> None:
    """Makes printing safe on any console, and sets what only a whole process can, for speed."""
    codecs.register_error(_PLAINER, _plainer)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors=_PLAINER)
    # OpenBLAS's idle threads would spin for 2^28 cycles, on cores that have other work. It reads
    # this as NumPy is imported.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "20")
    reuse_freed_memory()
    # Python would search every imported module for garbage as it exits.
    atexit.register(gc.freeze)
