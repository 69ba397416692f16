"""A connection to Dask that trusts no worker with other code, and never waits for ever."""

import hashlib
import logging
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any, TypeVar

from gdfit.common.errors import GdfitError
from gdfit.common.process import reuse_freed_memory
from gdfit.common.threads import ordered_map

T = TypeVar("T")

CONNECT_SECONDS = 5
SILENT_SECONDS = 15  # long enough for Dask to start a worker again
POLL_SECONDS = 1

_OTHER_CODE = "runs other gdfit code than this process; install the same, and start it again"


@cache
def fingerprint() -> str:
    """A hash of gdfit's source. Cached, so that a worker started before an edit is found out."""
    digest = hashlib.sha256()
    for file in sorted(Path(__file__).parents[1].rglob("*.py"), key=Path.as_posix):
        digest.update(file.read_bytes().replace(b"\r\n", b"\n") + b"\0")
    return digest.hexdigest()


def _checked(expected: str, task: Callable[..., T], arguments: tuple[Any, ...]) -> T:
    """Runs a task, if its worker has the expected code. A worker can join at any time."""
    if fingerprint() != expected:
        raise GdfitError(f"a worker {_OTHER_CODE}")
    reuse_freed_memory()  # Dask sets the opposite
    return task(*arguments)


def _sizes(files: list[Path]) -> list[int | None]:
    return [file.stat().st_size if file.is_file() else None for file in files]


class Connection:
    """A client whose workers have been checked, and that never waits on a dead cluster."""

    def __init__(self, address: str, files: list[Path]) -> None:
        try:
            import distributed
            from distributed.comm.addressing import get_address_host_port
        except ImportError:
            raise GdfitError(
                'a scheduler needs Dask; install it with: pip install ".[dask]"'
            ) from None
        try:
            get_address_host_port(address)  # a client would hang on a malformed one
            self._client: Any = distributed.Client(
                address, timeout=CONNECT_SECONDS, set_as_default=False
            )
        except (OSError, ValueError):
            raise GdfitError(
                f"no Dask scheduler answers at {address}; start one, or check the address"
            ) from None
        self._address, self._files = address, files
        self._heard: dict[str, float] = {}  # each worker's last heartbeat, by the scheduler's clock
        self._last_sign = time.monotonic()

    def __enter__(self) -> "Connection":
        try:
            self._check_workers()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        log = logging.getLogger("distributed.client")
        was_disabled, log.disabled = log.disabled, True  # a traceback, if it is still reconnecting
        with suppress(TimeoutError, OSError):
            self._client.close(timeout=POLL_SECONDS)
        log.disabled = was_disabled

    def map(self, task: Callable[..., T], calls: list[tuple[Any, ...]]) -> Iterator[T]:
        """The task's result for each set of arguments, in order."""

        def submit(function: Any, arguments: tuple[Any, ...]) -> Any:
            try:
                future = self._client.submit(function, arguments, pure=False)
            except Exception:  # Dask raises a bare one once its client has given up
                if self._client.status == "running":
                    raise
                raise self._lost("its scheduler") from None
            return SimpleNamespace(result=partial(self._result, future))

        return ordered_map(submit, partial(_checked, fingerprint(), task), calls, self._ahead)

    def _result(self, future: Any) -> Any:
        from distributed import CancelledError, KilledWorker
        from distributed.comm.core import CommClosedError

        while True:
            try:
                return future.result(timeout=POLL_SECONDS)
            except TimeoutError:
                self._check_alive()
            except KilledWorker:
                raise GdfitError(
                    f"the same task killed several workers at {self._address}; "
                    "give them more memory"
                ) from None
            except (CancelledError, CommClosedError):
                raise self._lost("its scheduler") from None

    def _workers(self) -> dict[str, Any]:
        client = self._client
        try:
            found = client.sync(
                client.scheduler.identity, n_workers=-1, callback_timeout=SILENT_SECONDS
            )
        except (TimeoutError, OSError, AttributeError):  # a closed client has no scheduler
            raise self._lost("its scheduler") from None
        workers: dict[str, Any] = found["workers"]
        return workers

    def _check_alive(self) -> None:
        """Refuses once all workers have long been silent, since Dask would wait for ever."""
        heard = {address: worker["last_seen"] for address, worker in self._workers().items()}
        if any(self._heard.get(address) != seen for address, seen in heard.items()):
            self._last_sign = time.monotonic()
        self._heard = heard
        if time.monotonic() - self._last_sign > SILENT_SECONDS:
            raise self._lost("its last worker")

    def _lost(self, what: str) -> GdfitError:
        return GdfitError(f"the cluster at {self._address} has lost {what}; start it again")

    def _check_workers(self) -> None:
        """Refuses unless there are workers, and each has this code and sees the same files."""
        client, files = self._client, self._files
        try:
            client.wait_for_workers(1, timeout=CONNECT_SECONDS)
        except TimeoutError:
            raise GdfitError(
                f"the scheduler at {self._address} has no workers; start some"
            ) from None
        workers = self._workers()
        self._ahead = 2 * sum(worker["nthreads"] for worker in workers.values())

        def look() -> tuple[str, list[int | None]]:
            """Travels as code, and so runs on a worker that has another gdfit, or none."""
            try:
                from gdfit.reading.connection import _sizes, fingerprint
            except Exception:
                return "", []
            return fingerprint(), _sizes(list(map(Path, names)))

        names = list(map(str, files))
        looks = {
            worker: client.submit(look, workers=[worker], allow_other_workers=True, pure=False)
            for worker in workers
        }
        for worker, future in looks.items():
            theirs, sizes = self._result(future)
            if theirs != fingerprint():
                raise GdfitError(f"the worker {worker} {_OTHER_CODE}")
            for file, seen, size in zip(files, sizes, _sizes(files), strict=True):
                if seen != size:
                    raise GdfitError(
                        f"the worker {worker} cannot see {file}, or sees another file there; "
                        "put the table on storage that all machines mount at the same path"
                    )
