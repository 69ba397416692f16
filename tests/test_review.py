"""`gdfit report` and `gdfit verify`, with real git and DVC."""

import pytest

from gdfit.project.reviewing.differences import differences


def test_a_sweep_alone_a_forged_metric_and_a_forgotten_repro(project):
    project.edit("params.yaml", "[0.001, ", "[0.002, ")
    project.dvc("repro", "sweep")
    assert project.gdfit("report", "--fail-if-worse", "0").stdout.startswith("## Unchanged")

    rmse = project.json("metrics/scores.json")["cv"]["rmse"]
    project.edit("metrics/scores.json", str(rmse), f"{rmse - 1e-6:.9f}")
    project.dvc("commit", "--force", "evaluate")
    project.dvc("status", "--quiet", "evaluate")  # DVC accepts the forgery
    project.edit("params.yaml", "[3.5, ", "[4.5, ")
    report = project.gdfit("report", "--fail-if-worse", "5%", fails=True).stdout
    assert report.startswith("## Out of date")
    faults = project.gdfit("verify", fails=True).stderr
    assert f"metrics/scores.json: cv.rmse is {rmse - 1e-6:.10g}, recomputed {rmse}\n" in faults
    assert "population was [3.5, 7, 500], but params.yaml has [4.5, 7, 500]" in faults


def test_bases_that_are_absent_or_cut_off(project, cli, tmp_path, monkeypatch):
    project.git("commit", "-q", "--allow-empty", "-m", "Later")
    monkeypatch.chdir(project.path)
    assert "no branch" in cli("report", "nowhere", fails=True).stderr
    monkeypatch.chdir(project.clone(tmp_path / "shallow", "--depth", "1").path)
    assert "--unshallow" in cli("report", "HEAD~", fails=True).stderr


@pytest.mark.parametrize(
    ("name", "stored", "fresh", "found"),
    [
        ("a.json", '{"x": 1.000000001}', '{"x": 1.0}', []),
        ("a.json", '{"x": 1.2e-9}', '{"x": 3.4e-9}', ["x is 1.2e-09, recomputed 3.4e-09"]),
        (
            "a.json",
            '{"x": NaN, "y": 1}',
            '{"x": 1}',
            ["x is nan, recomputed 1", "y is 1, recomputed 'absent'"],
        ),
        ("a.json", "<<<<<<<", "{}", ["cannot be read"]),
        ("a.csv", "c\n1\n2\n3", "c\n1\n5\n4", ["c[1] is 2.0, recomputed 5.0 (and 1 more in c)"]),
    ],
)
def test_differences(name, stored, fresh, found):
    assert differences(name, stored.encode(), fresh.encode()) == [f"{name}: {f}" for f in found]
