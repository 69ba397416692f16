"""A real Dask scheduler and two worker processes, on loopback."""

import os
import signal
import socket
import subprocess
import sys
import threading
import time

import pandas as pd
import pytest
from distributed import Client, LocalCluster
from panels import panel
from support import EXAMPLE, assert_same_figures, contents, figures, random_frame, run

import gdfit
from gdfit.common.params import Data
from gdfit.reading.read import read_table

LOOPBACK = {
    "host": "127.0.0.1",
    "dashboard_address": "127.0.0.1:0",
    "worker_dashboard_address": "127.0.0.1:0",
    "threads_per_worker": 1,
}


@pytest.fixture(autouse=True)
def small_parts(monkeypatch):
    monkeypatch.setattr("gdfit.reading.formats.stream.PART_BYTES", 2**13)
    monkeypatch.setattr("gdfit.reading.formats.batches.PART_CELLS", 2**14)


@pytest.fixture(scope="module")
def client():
    with (
        LocalCluster(n_workers=2, **LOOPBACK) as cluster,
        Client(cluster, set_as_default=False) as connected,
    ):
        yield connected


@pytest.fixture(scope="module")
def frame():
    frame = random_frame(0, 30_000, levels=3)
    frame.loc[::101, "c0"] = None
    frame.loc[29_990:, "kind"] = "a late level"
    return frame


def metrics(path, **options):
    return figures(gdfit.fit(path, missing="drop", holdout=0.1, **options))


def tasks_run(client):
    return sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())


def test_same_results_and_errors_as_threads(client, frame, tmp_path):
    address = client.scheduler.address
    (shards := tmp_path / "shards").mkdir()
    frame[:10_000].to_csv(shards / "a.csv", index=False)
    frame[10_000:15_000].to_csv(shards / "b.csv.gz", index=False)
    frame[15_000:17_000].to_json(shards / "b.jsonl", orient="records", lines=True)
    frame[17_000:].to_parquet(shards / "c.parquet", index=False, row_group_size=4000)
    before = tasks_run(client)
    assert_same_figures(metrics(shards, scheduler=address), metrics(shards))
    assert tasks_run(client) - before > 20
    options = {"formula": "y ~ c0 * kind + c0^2 + abs(c1)", "missing": "fill"}
    on_workers = gdfit.fit(shards, scheduler=address, **options)
    assert_same_figures(figures(on_workers), figures(gdfit.fit(shards, **options)))

    with (shards / "a.csv").open("a") as file:
        file.write("1,2,oops,level a,3\n")
    with pytest.raises(gdfit.GdfitError, match=r"a\.csv, line 10002, column 'c2'.*'oops'"):
        metrics(shards, scheduler=address)


@pytest.mark.parametrize(
    "options",
    [
        {"formula": "y ~ x * shift + z", "errors": "robust", "weight": "w"},
        {"formula": "y ~ x + firm | person + year + shift", "cluster": "firm", "holdout": 0.1},
        {"formula": "y ~ z + z^2 + z^3 + z^4 + z^5 + z^6", "cluster": "person"},
    ],
    ids=["robust", "absorbed", "refined"],
)
def test_further_passes_give_what_they_give_on_threads(client, table, monkeypatch, options):
    monkeypatch.setattr("gdfit.reading.formats.stream.PART_BYTES", 2**19)
    path = table(panel(0, rows=24_000, people=900).to_csv(index=False))
    found = gdfit.fit(path, scheduler=client.scheduler.address, **options)
    assert_same_figures(figures(found), figures(gdfit.fit(path, **options)))


# What stands after each row, and how often the parts are then parsed.
AFTER_ROWS = {
    "nothing": ("plain", "", True),
    "blank lines, comments and bare separators": ("plain", "\n# a, remark\n,,\n", True),
    "quoted line breaks": ('"one\n\n1,2,3\ntwo"', "", True),
    "lines of spaces": ("plain", "     \n", False),
}


@pytest.mark.parametrize("case", AFTER_ROWS)
def test_rows_get_their_positions_without_a_second_parse(client, table, tmp_path, case):
    note, filler, parsed_once = AFTER_ROWS[case]
    rows = "".join(f"{note},{n},{n % 7}\n{filler}" for n in range(9000))
    log = tmp_path / "mapped"

    def offsets(block):
        with log.open("a") as file:
            file.write("x" * len(block.rows))
        return set((block.rows.column("x") - block.positions).tolist())

    found = read_table(
        table("note,x,y\n" + rows),
        Data(),
        lambda opened: opened.scan(offsets, set.union),
        scheduler=client.scheduler.address,
    )
    assert found == {0}
    assert (log.stat().st_size == 9000) == parsed_once


def test_a_late_contradiction_and_a_closing_row(client, table):
    values = [(n % 9, "" if n < 5000 else n % 5, 2 * (n % 9) + n % 5) for n in range(9000)]
    rows = "".join(f"{x},{z},{y}\n" for x, z, y in values)
    sums = [sum(filter(None, column)) for column in zip(*values, strict=True)]
    path = table(f"x,z,y\n{rows}{','.join(map(str, sums))}\n")
    result = gdfit.fit(path, missing="drop", scheduler=client.scheduler.address)
    assert (result.rows, result.theta["z"]) == (4000, pytest.approx(1))


def test_a_worker_with_other_code_is_refused(client, tmp_path):
    def alter(copy):
        import shutil

        import gdfit.reading.connection as connection

        shutil.copytree(gdfit.__path__[0], copy)
        with (copy / "reading/read.py").open("a") as file:
            file.write("MAX_PASSES = 1\n")
        connection.__file__ = str(copy / "reading/connection.py")
        connection.fingerprint.cache_clear()

    worker = min(client.nthreads())
    client.run(alter, tmp_path / "gdfit", workers=[worker])
    try:
        with pytest.raises(gdfit.GdfitError, match=f"{worker} runs other gdfit code"):
            gdfit.fit(EXAMPLE, scheduler=client.scheduler.address)
    finally:
        client.restart_workers([worker])


def test_the_pipeline_takes_the_scheduler_from_the_environment(client, project):
    before, tasks = contents(project.path, "metrics"), tasks_run(client)
    project.dvc("repro", "--force", "evaluate", env={"GDFIT_SCHEDULER": client.scheduler.address})
    assert tasks_run(client) > tasks
    assert contents(project.path, "metrics") == before


@pytest.mark.skipif(not os.access("/proc/self/fd", os.R_OK), reason="needs /proc")
def test_a_path_that_workers_cannot_see(client):
    with EXAMPLE.open() as file, pytest.raises(gdfit.GdfitError, match="cannot see"):
        gdfit.fit(f"/proc/self/fd/{file.fileno()}", scheduler=client.scheduler.address)


def test_a_worker_killed_mid_run_changes_nothing(client, frame, tmp_path):
    pd.concat([frame] * 2).to_csv(path := tmp_path / "t.csv", index=False)
    victim, before = min(client.run(os.getpid).values()), tasks_run(client)
    killed = []

    def kill_once_at_work():
        for _ in range(3000):
            if tasks_run(client) - before > 90:
                os.kill(victim, signal.SIGKILL)
                return killed.append(victim)
            time.sleep(0.01)

    threading.Thread(target=kill_once_at_work, daemon=True).start()
    found = metrics(path, scheduler=client.scheduler.address)
    assert killed
    assert_same_figures(found, metrics(path))


@pytest.fixture
def processes(tmp_path):
    """A scheduler and one worker as the documented commands start them, and their address."""
    options = ["--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0"]
    options += ["--scheduler-file", file := tmp_path / "scheduler.json"]
    commands = {"scheduler": ["scheduler", "--port", "0"], "last worker": ["worker", "--no-nanny"]}
    started = {
        name: subprocess.Popen([sys.executable, "-m", "dask", *words, *options], cwd=tmp_path)
        for name, words in commands.items()
    }
    with Client(scheduler_file=file, set_as_default=False) as connected:
        connected.wait_for_workers(1, timeout=60)
        address = connected.scheduler.address
    yield started, address
    for process in started.values():
        process.kill()
        process.wait()


@pytest.mark.parametrize("lost", ["last worker", "scheduler"])
def test_losing_the_cluster_gives_a_sentence(monkeypatch, processes, lost):
    monkeypatch.setattr("gdfit.reading.connection.SILENT_SECONDS", 2)
    started, address = processes
    victim = started[lost].pid

    def fatal(block):
        os.kill(victim, signal.SIGKILL)

    with pytest.raises(gdfit.GdfitError, match=f"has lost its {lost}"):
        read_table(EXAMPLE, Data(), lambda opened: opened.scan(fatal, max), scheduler=address)


def test_an_unreachable_scheduler(monkeypatch):
    monkeypatch.setattr("gdfit.reading.connection.CONNECT_SECONDS", 0.5)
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
