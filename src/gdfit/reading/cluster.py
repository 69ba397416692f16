"""Runs the same map and merge on a Dask cluster. Workers read the files; only tallies travel."""

from collections.abc import Callable, Iterator
from functools import partial
from importlib.util import find_spec
from itertools import accumulate
from pathlib import Path
from typing import Any, TypeVar

from gdfit.common.errors import GdfitError
from gdfit.common.threads import ordered_map
from gdfit.reading.blocks import BlockReader
from gdfit.reading.opening import Opened
from gdfit.reading.progress import progress_bar
from gdfit.reading.shard import Shard

T = TypeVar("T")
Shards = list[tuple[Shard, list[int]]]

CONNECT_SECONDS = 5


def on_cluster(
    address: str, table: Opened, reader: BlockReader, task: Callable[[tuple[Shards, int]], T]
) -> Iterator[T]:
    if not table.files:
        raise GdfitError("a cluster reads files; save the frame as Parquet, or drop the scheduler")
    try:
        import distributed
        from distributed.comm.addressing import get_address_host_port
    except ImportError:
        raise GdfitError('a scheduler needs Dask; install it with: pip install ".[dask]"') from None
    try:
        get_address_host_port(address)  # a client would hang on a malformed one
        client = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError):
        raise GdfitError(
            f"no Dask scheduler answers at {address}; start one, or check the address"
        ) from None
    with client:
        _check_workers(client, address, table.files)
        try:
            yield from _results(client, table, reader, task)
        except (distributed.KilledWorker, distributed.CancelledError) as error:
            raise GdfitError(f"the cluster at {address} failed: {error}") from None


def _check_workers(client: Any, address: str, files: list[Path]) -> None:
    try:
        client.wait_for_workers(1, timeout=CONNECT_SECONDS)
    except TimeoutError:
        raise GdfitError(f"the scheduler at {address} has no workers; start some") from None
    if not all(client.run(find_spec, "gdfit").values()):
        raise GdfitError("a worker lacks gdfit; install the same version on every worker")
    for worker, sizes in client.run(_sizes, files).items():
        for file, theirs, ours in zip(files, sizes, _sizes(files), strict=True):
            if theirs != ours:
                raise GdfitError(
                    f"the worker {worker} cannot see {file}, or sees another file there; "
                    "put the table on storage that all machines mount at the same path"
                )


def _sizes(files: list[Path]) -> list[int | None]:
    return [file.stat().st_size if file.is_file() else None for file in files]


def _parts(shard: tuple[Shard, list[int]]) -> list[Shards]:
    return [[(part, shard[1])] for part in shard[0].parts()]


def _count(reader: BlockReader, part: Shards) -> int:
    return sum(reader.read(job).count for job in reader.jobs(part))


def _results(
    client: Any, table: Opened, reader: BlockReader, task: Callable[[tuple[Shards, int]], T]
) -> Iterator[T]:
    ahead = 2 * sum(client.nthreads().values())
    submit = partial(client.submit, pure=False)
    parts = [part for found in ordered_map(submit, _parts, table.shards, ahead) for part in found]
    # A row's fold depends on its position, so a part must know how many rows come before it.
    first_rows = accumulate(
        ordered_map(submit, partial(_count, reader), parts[:-1], ahead), initial=0
    )
    with progress_bar(table.name, len(parts)) as advance:
        for result in ordered_map(submit, task, zip(parts, first_rows, strict=True), ahead):
            advance(1)
            yield result
