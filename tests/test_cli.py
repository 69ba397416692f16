import json
import shlex
import sys

import pytest
from support import EXAMPLE, random_frame, run

import gdfit
from gdfit.model.model_file import model_bytes


def suggested(message):
    """The arguments of the command that ends a message."""
    return shlex.split(message.strip().rpartition(": gdfit ")[2])


def test_json_is_the_apis_result(cli):
    printed = json.loads(cli("fit", EXAMPLE, "--json", "--holdout", "0.2").stdout)
    assert printed == gdfit.fit(EXAMPLE, holdout=0.2).to_dict()


def test_table_says_what_was_read_in_utf8_under_any_locale(table):
    frame = random_frame(0, levels=3).assign(k=1, when="2024-01-02").rename(columns={"c0": "面积"})
    env = {"PYTHONIOENCODING": "cp1252"}
    printed = run("gdfit", "fit", table(frame.to_csv()), "--target", "Y", env=env).stdout
    for words in ("300 rows", "column 1 (row numbers)", "when (dates)", "k (constant)", "面积"):
        assert words in printed


@pytest.mark.parametrize(("alpha", "fails"), [("0.025", True), ("1e-5", False)])
def test_divergence_and_a_large_gap_give_the_command_that_mends_them(cli, table, alpha, fails):
    path = table(EXAMPLE.read_text(), "my 表's.txt")
    options = ("--json", "--alpha", alpha, "--no-intercept", "--maxloop", "9")
    mended = cli(*suggested(cli("fit", path, *options, fails=fails).stderr))
    assert (json.loads(mended.stdout)["gap"], mended.stderr) == (0, "")
    assert "intercept" not in json.loads(mended.stdout)["theta"]


def test_a_remedy_keeps_the_options_that_were_given(cli, table):
    rows = "".join(f"{n % 2},{n % 5},{n % 3},{n * n}\n" for n in range(9))
    refused = cli("fit", table(f"-a,b b,x,y\n{rows}1,1,,2\n"), "--ignore=-a,b b", fails=True)
    mended = json.loads(cli(*suggested(refused.stderr), "--json").stdout)
    assert mended["features"] == ["x"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["fit", "absent.csv"], "absent.csv does not exist"),
        (["fit", EXAMPLE, "--alpha", "-1"], "alpha should be a number (above 0)"),
        (["fit", EXAMPLE, "--out", EXAMPLE], "cities.txt"),
        (["predict", EXAMPLE, EXAMPLE], "not valid JSON"),
        (["verify"], "no dvc.yaml"),
    ],
)
def test_mistakes_get_one_line(cli, tmp_path, monkeypatch, words, message):
    monkeypatch.chdir(tmp_path)
    (line,) = cli(*words, fails=True).stderr.splitlines()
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
    done = cli(*mended)
    scores = {"rows": 100, "mse": mse, "rmse": mse**0.5, "mae": mae, "r2": r2}
    assert json.loads(done.stdout) == pytest.approx(scores) and done.stderr.endswith(": 1.\n")
    assert f"{mse**0.5:.7g}" in cli("score", model, path, "--missing", "drop").stdout


def test_help_and_version(cli):
    assert "gdfit fit houses.csv" in cli("fit", "--help").stdout
    assert cli("--version").stdout.startswith("gdfit 0.")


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
