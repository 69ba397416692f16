"""Outputs are written whole or not at all, and never over something else."""

import errno
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import ENVIRONMENT, EXAMPLE, ROOT, contents

from gdfit.common.files import write

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX files and signals")
MODEL = ROOT / "tests/stored/format-1/model.json"
NEW = "x,kind\n7,a\n"


def test_a_full_disk_leaves_the_old_outputs(tmp_path):
    import resource

    write({"a": b"old", "b": b"old"}, tmp_path)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (2**22, limits[1]))
    try:
        with pytest.raises(OSError, match=os.strerror(errno.EFBIG)):
            write({"a": b"new", "b": bytes(2**23)}, tmp_path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert contents(tmp_path) == {"a": b"old", "b": b"old"}


def test_writing_keeps_the_mode_and_goes_through_a_symlink(table, tmp_path):
    private = table("old", "private/real")
    private.chmod(0o600)
    (tmp_path / "link").symlink_to(private)
    write({"link": b"new"}, tmp_path)
    assert (tmp_path / "link").is_symlink()
    assert (private.read_bytes(), private.stat().st_mode & 0o777) == (b"new", 0o600)


def test_writing_goes_into_a_pipe(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with ThreadPoolExecutor() as pool:
        received = pool.submit((tmp_path / "pipe").read_bytes)
        write({"pipe": b"rows"}, tmp_path)
        assert received.result() == b"rows"
    assert (tmp_path / "pipe").is_fifo()


@pytest.mark.parametrize(("sent", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 143)])
def test_a_signal_leaves_the_old_output_and_nothing_else(table, sent, status):
    out = table("prediction,outside_data\n", "out/predicted.csv")
    before = contents(out.parent)
    with subprocess.Popen(
        ["gdfit", "predict", MODEL, table("x,kind\n" + "7.5,a\n" * 10**7), "--out", out],
        env=ENVIRONMENT,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as child:
        while child.poll() is None and sum(f.stat().st_size for f in out.parent.iterdir()) < 10**4:
            time.sleep(0.01)
        child.send_signal(sent)
        assert (child.wait(), child.stderr.read()) == (status, b"")
    assert contents(out.parent) == before


@pytest.mark.parametrize("out", ["shards/a.csv", "shards/new.csv", "soft", "hard", "model.json"])
def test_predict_never_writes_onto_an_input(cli, table, tmp_path, out):
    shard, model = table(NEW, "shards/a.csv"), table(MODEL.read_bytes(), "model.json")
    (tmp_path / "soft").symlink_to(shard)
    (tmp_path / "hard").hardlink_to(shard)
    before = contents(tmp_path)
    refused = cli("predict", model, shard.parent, "--out", tmp_path / out, fails=True)
    assert "would overwrite the input" in refused.stderr
    assert contents(tmp_path) == before


def test_predict_never_appends_to_its_input(table):
    new = table(NEW)
    with new.open("ab") as appended:
        done = subprocess.run(["gdfit", "predict", MODEL, new], stdout=appended, env=ENVIRONMENT)
    assert (done.returncode, new.read_text()) == (1, NEW)


def test_predict_replaces_only_predictions_or_an_empty_file(cli, table):
    new, theirs, empty = table(NEW), table("x,y\n1,2\n", "train.csv"), table("", "out.csv")
    assert "not gdfit's file" in cli("predict", MODEL, new, "--out", theirs, fails=True).stderr
    assert theirs.read_text() == "x,y\n1,2\n"
    cli("predict", MODEL, new, "--out", empty)
    cli("predict", MODEL, table("x,kind\n3,b\n"), "--out", empty)
    assert empty.read_text().splitlines()[1].startswith("3,b,")


def test_fit_replaces_only_an_earlier_run(cli, table, tmp_path):
    theirs = table('{"layers": []}', "models/model.json")
    assert "not gdfit's file" in cli("fit", EXAMPLE, "--out", tmp_path, fails=True).stderr
    assert contents(tmp_path) == {"models/model.json": b'{"layers": []}'}
    theirs.write_bytes(MODEL.read_bytes())
    cli("fit", EXAMPLE, "--out", tmp_path)
    assert "population" in theirs.read_text()
