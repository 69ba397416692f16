"""An ordered map with a bounded look-ahead, so that memory stays flat."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from threading import Lock
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

T = TypeVar("T")
R = TypeVar("R")

# Each thread holds a block or two, and past this many the one that cuts blocks is the limit.
MAX_THREADS = 8


def cores() -> int:
    """How many threads a scan uses."""
    usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(usable or 1, MAX_THREADS)


def ordered_map(
    submit: Callable[..., Future[R]], function: Callable[[T], R], items: Iterable[T], ahead: int
) -> Iterator[R]:
    """Results, and errors too, in the order of the items."""
    pending: deque[Future[R]] = deque()
    remaining = iter(items)
    while True:
        try:
            pending.append(submit(function, next(remaining)))
        except StopIteration:
            break
        except Exception:
            for future in pending:
                future.result()
            raise
        if len(pending) > ahead:
            yield pending.popleft().result()
    while pending:
        yield pending.popleft().result()


@cache
def _blas() -> Any:
    return ThreadpoolController().select(user_api="blas")


class _OneBlasThread:
    """BLAS's thread count belongs to the whole process, so overlapping fits share one limit:
    the first to enter sets it, and the last to leave puts back what the first found."""

    def __init__(self) -> None:
        self._lock = Lock()
        self._users = 0
        self._limit: Any = None

    def __enter__(self) -> None:
        with self._lock:
            if self._users == 0:
                self._limit = _blas().limit(limits=1)
            self._users += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            if self._users == 0:
                self._limit.restore_original_limits()


one_blas_thread = _OneBlasThread()


@contextmanager
def pool(threads: int) -> Iterator[ThreadPoolExecutor]:
    """Threads that each run BLAS on one core: faster on blocks, and the same for any count."""
    executor = ThreadPoolExecutor(threads)
    with one_blas_thread:
        try:
            yield executor
        finally:
            executor.shutdown(cancel_futures=True)
