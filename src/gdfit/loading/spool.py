"""A private copy of checked rows on disk, so that a later pass need not parse them again."""

import pickle
from collections.abc import Callable
from contextlib import suppress
from functools import reduce
from tempfile import SpooledTemporaryFile
from threading import Lock
from typing import Any, Self, TypeVar

from gdfit.common.threads import cores, ordered_map, pool

T = TypeVar("T")

_IN_MEMORY = 2**24  # bytes; a smaller copy never touches the disk


class Spool:
    """Blocks that are set aside, to be scanned again.

    The file has no name, so no other user can open it, and it is gone however the process ends.
    """

    def __init__(self) -> None:
        self._file = SpooledTemporaryFile(_IN_MEMORY)  # noqa: SIM115
        self._starts: dict[int, int] = {}  # in the file, by each block's place in the table
        self._lock = Lock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._close()

    def _close(self) -> None:
        with suppress(OSError):  # of writing what nobody will read
            self._file.close()
        self._starts = {}

    @property
    def is_whole(self) -> bool:
        """Whether it was given any blocks, and holds them all."""
        return bool(self._starts)

    def keep(self, block: object, place: int | None = None) -> None:
        """Sets a block aside. Blocks that may come out of order need their place in the table.

        On a full disk the copy is given up, and later passes read the table again.
        """
        with self._lock:
            if self._file.closed:
                return
            try:
                self._starts[len(self._starts) if place is None else place] = self._file.tell()
                pickle.dump(block, self._file, pickle.HIGHEST_PROTOCOL)
                self._file.flush()
            except OSError:
                self._close()

    def scan(self, map: Callable[[Any], T], merge: Callable[[T, T], T]) -> T:
        """Maps each block on threads, and merges the results in table order."""

        def mapped(place: int) -> T:
            with self._lock:
                self._file.seek(self._starts[place])
                block = pickle.load(self._file)
            return map(block)

        with pool(cores()) as executor:
            places, ahead = sorted(self._starts), 2 * cores()
            return reduce(merge, ordered_map(executor.submit, mapped, places, ahead))
