import errno
import json
import os
import shlex
import signal
import subprocess
import sys
import time

import pytest
from support import ENVIRONMENT, EXAMPLE, contents, random_frame, run

import gdfit
from gdfit.common import files as artifacts


def suggested(message):
    return shlex.split("gdfit " + message.strip().rpartition(": gdfit ")[2])


def test_json_is_the_apis_result():
    printed = json.loads(run("gdfit", "fit", EXAMPLE, "--json", "--holdout", "0.2").stdout)
    assert printed == gdfit.fit(EXAMPLE, holdout=0.2).to_dict()


def test_table_says_what_was_read(table):
    frame = random_frame(0, levels=3).assign(k=1, when="2024-01-02").rename(columns={"c0": "面积"})
    printed = run(
        "gdfit", "fit", table(frame.to_csv()), "--target", "Y", env={"LC_ALL": "C"}
    ).stdout
    for words in ("300 rows", "column 1 (row numbers)", "when (dates)", "k (constant)", "面积"):
        assert words in printed


@pytest.mark.parametrize(("alpha", "fails"), [("0.025", True), ("1e-5", False)])
def test_divergence_and_a_large_gap_give_the_command_that_mends_them(table, alpha, fails):
    path = table(EXAMPLE.read_text(), "my 表's.txt")
    done = run(
        "gdfit",
        "fit",
        path,
        "--json",
        "--alpha",
        alpha,
        "--no-intercept",
        "--maxloop",
        "9",
        fails=fails,
    )
    mended = run(*suggested(done.stderr))
    assert (json.loads(mended.stdout)["gap"], mended.stderr) == (0, "")
    assert "intercept" not in json.loads(mended.stdout)["theta"]


def test_following_each_remedy_leads_to_a_fit(table):
    rows = "".join(f"${n},{n}%,{'Aa'[n % 2]},{n % 3},{n * n}\n" for n in range(9))
    command = ["gdfit", "fit", table(f"-a,b b,k,x,y\n{rows}$1,1%,a,,2\n")]
    for _ in range(4):
        done = run(*command, fails=True)
        assert len(done.stderr.splitlines()) == 1
        command = suggested(done.stderr)
    assert "Read 9 rows" in run(*command).stdout


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["fit", "absent.csv"], "absent.csv does not exist"),
        (["fit", EXAMPLE, "--alpha", "-1"], "alpha should be greater than 0"),
        (["fit", EXAMPLE, "--out", EXAMPLE], "cities.txt"),
        (["predict", EXAMPLE, EXAMPLE], "not valid JSON"),
        (["verify"], "no dvc.yaml"),
    ],
)
def test_mistakes_get_one_line(tmp_path, words, message):
    (line,) = run("gdfit", *words, cwd=tmp_path, fails=True).stderr.splitlines()
    assert message in line


def test_help_and_version():
    assert "gdfit fit houses.csv" in run("gdfit", "fit", "--help").stdout
    assert run("gdfit", "--version").stdout.startswith("gdfit 0.")


def test_a_fit_imports_no_heavy_library():
    code = f"import sys, gdfit; gdfit.fit({str(EXAMPLE)!r}); print(*sys.modules)"
    loaded = set(run("python", "-c", code).stdout.split())
    assert not loaded & {"sklearn", "pandas", "scipy", "matplotlib", "dvc", "distributed"}


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on file size")
def test_a_full_disk_leaves_the_old_outputs(tmp_path):
    import resource

    artifacts.write({"a": b"old", "b": b"old"}, tmp_path)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (2**22, limits[1]))
    try:
        with pytest.raises(OSError, match=os.strerror(errno.EFBIG)):
            artifacts.write({"a": b"new", "b": bytes(2**23)}, tmp_path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert contents(tmp_path) == {"a": b"old", "b": b"old"}


@pytest.mark.skipif(sys.platform == "win32", reason="needs signals")
def test_ctrl_c_leaves_no_half_written_output(table, tmp_path):
    gdfit.fit(EXAMPLE).save(tmp_path)
    out = table("old", "out/predicted.csv")
    command = [
        "gdfit",
        "predict",
        tmp_path / "models/model.json",
        table("population\n" + "7.5\n" * 10**7),
    ]
    with subprocess.Popen(
        [*command, "--out", out],
        env=ENVIRONMENT,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as child:
        while child.poll() is None and sum(f.stat().st_size for f in out.parent.iterdir()) < 10**4:
            time.sleep(0.01)
        child.send_signal(signal.SIGINT)
        assert (child.wait(), child.stderr.read()) == (130, b"")
    assert contents(out.parent) == {"predicted.csv": b"old"}


@pytest.mark.parametrize("terminal", [True, False])
def test_progress_shows_only_on_a_terminal(monkeypatch, capsys, terminal):
    monkeypatch.setattr("gdfit.reading.progress.DELAY_SECONDS", 0)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: terminal)
    gdfit.fit(EXAMPLE)
    assert ("%|" in capsys.readouterr().err) == terminal
