import json
import shlex
import sys

import pytest
from support import EXAMPLE, random_frame, run

import gdfit
from gdfit.model.model_file import model_bytes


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


def test_score_is_scikit_learns_on_a_new_table(cli, table, tmp_path):
    from sklearn.linear_model import LinearRegression
    from sklearn.metrics import mean_absolute_error, mean_squared_error, r2_score

    frame = random_frame(0)
    old, new = frame[:200], frame[200:]
    model = table(model_bytes(gdfit.fit(old).model), "model.json")
    expected = LinearRegression().fit(old.iloc[:, :3], old["y"]).predict(new.iloc[:, :3])
    mse, mae, r2 = (
        f(new["y"], expected) for f in (mean_squared_error, mean_absolute_error, r2_score)
    )
    path = table(new.to_csv(index=False) + "1,,3,4\n")
    mended = suggested(cli("score", model, path, "--json", fails=True).stderr)
    done = cli(*mended[1:])
    scores = {"rows": 100, "mse": mse, "rmse": mse**0.5, "mae": mae, "r2": r2}
    assert json.loads(done.stdout) == pytest.approx(scores) and done.stderr.endswith(": 1.\n")
    assert f"{mse**0.5:.7g}" in cli("score", model, path, "--missing", "drop").stdout


def test_help_and_version():
    assert "gdfit fit houses.csv" in run("gdfit", "fit", "--help").stdout
    assert run("gdfit", "--version").stdout.startswith("gdfit 0.")


def test_a_fit_imports_no_heavy_library():
    code = f"import sys, gdfit; gdfit.fit({str(EXAMPLE)!r}); print(*sys.modules)"
    loaded = set(run("python", "-c", code).stdout.split())
    assert not loaded & {"sklearn", "pandas", "scipy", "matplotlib", "dvc", "distributed"}


@pytest.mark.parametrize("terminal", [True, False])
def test_progress_shows_only_on_a_terminal(monkeypatch, capsys, terminal):
    monkeypatch.setattr("gdfit.reading.progress.DELAY_SECONDS", 0)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: terminal)
    gdfit.fit(EXAMPLE)
    assert ("%|" in capsys.readouterr().err) == terminal
