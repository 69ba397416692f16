"""Draws on several cores. Matplotlib holds Python's lock, so threads would not help."""

import os
import pickle
import sys
from collections.abc import Callable, Mapping
from typing import BinaryIO

from gdfit.common.threads import cores

Drawings = Mapping[str, Callable[[], bytes]]  # by file: what makes its content


def in_turn(drawings: Drawings) -> dict[str, bytes]:
    """Each drawing's file."""
    return {name: draw() for name, draw in drawings.items()}


def side_by_side(drawings: Drawings) -> dict[str, bytes]:
    """The same, sooner. For a program with no other threads, which a fork would leave behind.

    Only a fork starts with Matplotlib imported, and only on Linux is one safe.
    """
    count = min(cores(), len(drawings)) if sys.platform == "linux" else 1
    own, *others = (dict([*drawings.items()][first::count]) for first in range(count))
    children = [_forked(share) for share in others]
    files = in_turn(own)
    for (child, pipe), share in zip(children, others, strict=True):
        with pipe:
            answer = pipe.read()
        _, failed = os.waitpid(child, 0)
        files |= in_turn(share) if failed else pickle.loads(answer)  # to raise its error here
    return files


def _forked(share: Drawings) -> tuple[int, BinaryIO]:
    """A child process that draws these, and the pipe that they come through."""
    reading, writing = os.pipe()
    if child := os.fork():
        os.close(writing)
        return child, os.fdopen(reading, "rb")
    try:
        os.close(reading)
        with os.fdopen(writing, "wb") as pipe:
            pickle.dump(in_turn(share), pipe)
        os._exit(0)
    finally:
        os._exit(1)
