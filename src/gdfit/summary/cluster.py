"""Runs the same map and merge on a Dask cluster. Workers read the files; only tallies travel."""

from collections.abc import Iterator
from functools import partial
from importlib.util import find_spec
from itertools import accumulate
from pathlib import Path
from typing import Any

from gdfit.common.errors import GdfitError
from gdfit.common.threads import ordered_map
from gdfit.reading.progress import progress_bar
from gdfit.reading.shard import Shard
from gdfit.reading.table import Table
from gdfit.summary.job import Job, Shards, fold_in
from gdfit.summary.tally import Tally

CONNECT_SECONDS = 5


def tally_on_cluster(address: str, job: Job, table: Table) -> Tally | None:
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
            return _tally(client, job, table)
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


def _tally_part(job: Job, task: tuple[tuple[Shards, int], float]) -> Tally | None:
    (part, first_row), cutoff = task
    if tally := job.tally(part, first_row, cutoff):
        tally.compact()
    return tally


def _tally(client: Any, job: Job, table: Table) -> Tally | None:
    ahead = 2 * sum(client.nthreads().values())
    submit = partial(client.submit, pure=False)
    parts = [part for found in ordered_map(submit, _parts, table.shards, ahead) for part in found]
    # A row's fold depends on its position, so a part must know how many rows come before it.
    first_rows = accumulate(ordered_map(submit, job.count, parts[:-1], ahead), initial=0)
    with progress_bar(table.name, len(parts)) as advance:

        def tasks() -> Iterator[tuple[Shards, int]]:
            for task in zip(parts, first_rows, strict=True):
                yield task
                advance(1)

        return fold_in(submit, partial(_tally_part, job), tasks(), ahead)
