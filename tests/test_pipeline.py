"""A clone of this repository: one journey through real DVC and git, and its stages in-process."""

import json
import platform
import shlex
from contextlib import chdir

import pandas as pd
import pytest
from dvc.repo import Repo
from dvc.utils.hydra import apply_overrides
from support import EXAMPLE, ROOT, contents, random_frame, run, run_stages, stages_in, values

import gdfit
from gdfit.project.installed import run_stage

OUTPUTS = ("metrics", "models", "plots")
CLASSIC = pytest.approx([-3.8781377, 1.1912612], abs=5e-8)


def test_from_a_fresh_clone_to_an_experiment_that_a_reviewer_can_read(origin, tmp_path):
    project = origin.clone(tmp_path / "clone", "--config", "core.autocrlf=true")
    (project.path / "src/gdfit/common/.DS_Store").touch()
    first = project.dvc("repro")
    assert stages_in(first) == ["load", "fit"]  # their outputs are in DVC's cache
    assert "WARNING" not in first.stderr
    assert list(project.path.glob("src/gdfit/*/__pycache__"))
    assert project.git("status", "--porcelain") == ""
    assert values(project.json("metrics/theta.json")) == CLASSIC

    before = contents(project.path, *OUTPUTS)
    assert "alhpa" in project.dvc("exp", "run", "-S", "+alhpa=1", fails=True).stderr
    assert contents(project.path, *OUTPUTS) == before
    project.git("checkout", ".")

    ran = project.stages_run("exp", "run", "-S", "alpha=0.01")
    assert ran == ["check", "fit", "evaluate", "plot"]
    counts = (line.split("\t") for line in project.git("diff", "HEAD", "--numstat").splitlines())
    added = {name: int(count) for count, _, name in counts if count != "-"}
    assert added["params.yaml"] == 1 and sum(added.values()) < 80
    metrics = json.loads(project.dvc("metrics", "diff", "--json").stdout)
    assert metrics["metrics/theta.json"]["intercept"]["new"] == pytest.approx(-3.6302914)
    shown = project.dvc("metrics", "show").stdout.splitlines()
    assert max(map(len, shown)) < 300 and shown[1].startswith("metrics/scores.json")
    project.dvc("plots", "diff", "-o", "dvc_plots")
    page = (project.path / "dvc_plots/index.html").read_text(encoding="utf-8")
    assert all(word in page for word in ("4.4833882", "4.4769997", "Cost by iteration"))


def test_a_temp_experiment_runs_its_own_code_and_commits_no_table(project):
    with (project.path / "src/gdfit/common/files.py").open("a") as code:
        code.write("\nDIGITS = 3\n")
    project.dvc("exp", "run", "--temp", "--name", "rounded", "fit")
    stored = project.git("for-each-ref", "--format=%(objectname)", "refs/exps/*/*/rounded").strip()
    assert values(json.loads(project.git("show", f"{stored}:metrics/theta.json"))) == [-3.88, 1.19]

    random_frame(0).to_csv(project.path / "mine.csv", index=False)
    project.dvc("exp", "run", "load", "-S", "data.path=mine.csv")
    (project.path / "mine.csv").rename(project.path / "mine.table")
    refused = project.dvc("exp", "run", "-S", "data.path=mine.table", fails=True)
    assert "dvc add mine.table" in refused.stderr
    assert "mine." not in project.git("log", "--all", "--name-only", "--format=")


def test_the_baseline_and_the_predictions_are_the_published_ones(origin):
    baseline = origin.json("metrics/baseline.json")
    assert baseline["predictions"]["population=500"] == pytest.approx(592.62104, abs=5e-6)
    assert origin.json("metrics/predictions.json")["population=500"]["range"] == "outside the data"


def test_the_model_is_an_artifact(origin):
    with Repo(origin.path) as repo:
        assert repo.artifacts.read()["dvc.yaml"]["gdfit-model"].path == "models/model.json"


def test_the_real_exercise(tmp_path, shared, capsys):
    table = (shared / "data/public/ex1.txt").read_text()
    points = {"predict.at": {"population": [7], "x1": [500]}}
    results = run_stages(tmp_path, table, points, ("load", "fit", "evaluate", "baseline"))
    assert "skipped 'population'" in capsys.readouterr().out
    assert values(results.json("metrics/theta.json")) == CLASSIC
    predicted = results.json("metrics/baseline.json")["predictions"]
    assert predicted == {"x1=500": pytest.approx(592.62104)}


def test_divergence_fails_with_a_command_that_mends_it(tmp_path):
    with pytest.raises(SystemExit, match=r"limit 0\.02432") as failure:
        run_stages(tmp_path, None, {"alpha": 0.025})
    assert not (tmp_path / "metrics/theta.json").exists()
    with chdir(tmp_path):
        apply_overrides("params.yaml", shlex.split(str(failure.value).rpartition(": ")[2])[4::2])
        run_stage("fit", [])
    theta = json.loads((tmp_path / "metrics/theta.json").read_bytes())
    assert values(theta) == pytest.approx([-3.8957809, 1.1930336], abs=5e-8)


@pytest.mark.parametrize(
    ("change", "words"), [({"alpha": -1}, "alpha should"), ({"data.path": "a"}, "check the path")]
)
def test_the_check_stage_refuses_a_bad_param(tmp_path, change, words):
    with pytest.raises(SystemExit, match=words):
        run_stages(tmp_path, None, change, ["check"])


def test_predict_files_make_one_stage_each(project):
    (project.path / "data/new cities.csv").write_text("name,population\nA,7\n")
    project.edit("params.yaml", "files: {}", "files: {new: data/new cities.csv}")
    assert project.stages_run("repro", "predict")[-1] == "predict@new"
    result = pd.read_csv(project.path / "predictions/new.csv")
    assert result["prediction"].tolist() == pytest.approx([-3.8781377 + 7 * 1.1912612])
    assert "new" not in project.git("status", "--porcelain", "--untracked-files=all")


@pytest.mark.parametrize(
    ("alphas", "words"),
    [
        ([0.01, 0.02, 0.03], "dvc exp run -S alpha=0.02\n"),
        ([5], "Every alpha diverges"),
        ([], "is empty"),
    ],
)
def test_the_sweep_ends_with_what_to_do(tmp_path, capsys, alphas, words):
    run_stages(tmp_path, None, {"sweep.alpha": alphas}, ("load", "sweep"))
    assert words in capsys.readouterr().out


def test_the_sweep_lists_each_alpha(origin):
    table = pd.read_csv(origin.path / "plots/sweep.csv", index_col="alpha")
    assert table["status"][0.03] == "diverges"
    assert table["cost"][0.01] == pytest.approx(4.4833883)


def test_out_writes_the_pipelines_files(origin, tmp_path):
    gdfit.fit(EXAMPLE, alpha=0.02).save(tmp_path)
    ours, theirs = contents(tmp_path), contents(origin.path, *OUTPUTS)
    assert set(theirs) - set(ours) == {
        "plots/sweep.csv",
        "plots/sweep.png",
        "models/settings.json",
        "models/effects.parquet",
    }
    for name in ("models/model.json", "metrics/scores.json", "plots/history.csv"):
        assert ours[name] == theirs[name]


@pytest.mark.skipif(platform.machine() != "x86_64", reason="names x86 kernels")
@pytest.mark.parametrize("rows", [0, 30_000])
def test_metrics_are_the_same_under_other_blas_kernels_and_threads(tmp_path, rows):
    if rows:
        run_stages(
            tmp_path, random_frame(0, rows, 8, levels=4), {"method": "auto", "alpha": "auto"}
        )
    else:
        run_stages(tmp_path)
    expected = contents(tmp_path, "metrics")
    scripts = [ROOT / f"src/{stage}.py" for stage in ("load", "fit", "evaluate")]
    in_turn = "import runpy, sys; [runpy.run_path(script) for script in sys.argv[1:]]"
    for kernel, threads in (("Nehalem", "1"), ("Sandybridge", "2")):
        env = {"OPENBLAS_NUM_THREADS": threads, "OPENBLAS_CORETYPE": kernel}
        run("python", "-c", in_turn, *scripts, cwd=tmp_path, env=env)
        assert contents(tmp_path, "metrics") == expected
