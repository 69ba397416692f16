"""A real Dask scheduler and two worker processes, on loopback."""

import os
import signal
import socket
import threading
import time

import pandas as pd
import pytest
from distributed import Client, LocalCluster
from support import EXAMPLE, assert_same_figures, contents, figures, random_frame, run

import gdfit


def small_parts():
    import gdfit.reading.text
    import gdfit.reading.typed

    gdfit.reading.text.BLOCK_BYTES, gdfit.reading.text.PART_BYTES = 2**13, 2**15
    gdfit.reading.typed.PART_CELLS = 2**14


@pytest.fixture
def client():
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with (
        LocalCluster(n_workers=2, worker_dashboard_address="127.0.0.1:0", **options) as cluster,
        Client(cluster, set_as_default=False) as connected,
    ):
        connected.run(small_parts)
        yield connected


@pytest.fixture(scope="module")
def frame():
    frame = random_frame(0, 60_000, levels=3)
    frame.loc[::101, "c0"] = None
    frame.loc[59_990:, "kind"] = "a late level"
    return frame


def metrics(path, **options):
    return figures(gdfit.fit(path, missing="drop", holdout=0.1, **options))


def tasks_run(client):
    return client.run(lambda dask_worker: dask_worker.state.executed_count)


def test_same_results_and_errors_as_threads(client, frame, tmp_path):
    address = client.scheduler.address
    (shards := tmp_path / "shards").mkdir()
    frame[:20_000].to_csv(shards / "a.csv", index=False)
    frame[20_000:30_000].to_csv(shards / "b.csv.gz", index=False)
    frame[30_000:].to_parquet(shards / "c.parquet", index=False, row_group_size=4000)
    assert_same_figures(metrics(shards, scheduler=address), metrics(shards))
    assert min(tasks_run(client).values()) > 5

    with (shards / "a.csv").open("a") as file:
        file.write("1,2,oops,level a,3\n")
    with pytest.raises(gdfit.GdfitError, match=r"a\.csv, line 20002, column 'c2'.*ignore="):
        metrics(shards, scheduler=address)


def test_a_worker_killed_mid_run_changes_nothing(client, frame, tmp_path):
    pd.concat([frame] * 3).to_csv(path := tmp_path / "t.csv", index=False)
    victim = min(client.run(os.getpid).values())
    killed = []

    def kill_once_at_work():
        for _ in range(3000):
            if sum(tasks_run(client).values()) > 60:
                os.kill(victim, signal.SIGKILL)
                return killed.append(victim)
            time.sleep(0.01)

    threading.Thread(target=kill_once_at_work, daemon=True).start()
    found = metrics(path, scheduler=client.scheduler.address)
    assert killed
    assert_same_figures(found, metrics(path))


def test_the_pipeline_takes_the_scheduler_from_the_environment(client, project):
    before = contents(project.path, "metrics")
    project.dvc("repro", "--force", "evaluate", env={"GDFIT_SCHEDULER": client.scheduler.address})
    assert sum(tasks_run(client).values()) > 0
    assert contents(project.path, "metrics") == before


@pytest.mark.skipif(not os.access("/proc/self/fd", os.R_OK), reason="needs /proc")
def test_a_path_that_workers_cannot_see(client):
    with EXAMPLE.open() as file, pytest.raises(gdfit.GdfitError, match="cannot see"):
        gdfit.fit(f"/proc/self/fd/{file.fileno()}", scheduler=client.scheduler.address)


def test_an_unreachable_scheduler(monkeypatch):
    monkeypatch.setattr("gdfit.reading.cluster.CONNECT_SECONDS", 0.5)
    with (
        socket.socket() as closed,
        pytest.raises(gdfit.GdfitError, match="no Dask scheduler answers"),
    ):
        closed.bind(("127.0.0.1", 0))
        gdfit.fit(EXAMPLE, scheduler=f"tcp://127.0.0.1:{closed.getsockname()[1]}")


def test_a_malformed_address():
    assert (
        "check the address"
        in run("gdfit", "fit", EXAMPLE, "--scheduler", "a://b", fails=True).stderr
    )
