"""dvc.yaml tells the truth about the code that each stage runs."""

import json
from pathlib import Path

import pytest
from support import ROOT, random_frame, run, run_stages

from gdfit.project.pipelines import bodies, read_definition

STAGES = bodies(read_definition(ROOT))
# Runs each stage on a fresh import of gdfit, and gives the files of gdfit that it imported.
RECORDER = """
import json, runpy, sys
scripts, found = sys.argv[1:], {}
for script in scripts:
    sys.argv[1:] = ["new"]
    runpy.run_path(script)
    modules = [sys.modules.pop(name) for name in list(sys.modules) if name.startswith("gdfit")]
    found[script] = [script, *(module.__file__ for module in modules)]
print(json.dumps(found))
"""


@pytest.fixture(scope="module")
def ran(tmp_path_factory):
    """All the stages, with most features in use, on a console that knows only ASCII."""
    folder = tmp_path_factory.mktemp("stages")
    table = random_frame(0, levels=3).rename(columns={"c0": "面积"})
    changes = {
        "method": "auto",
        "alpha": "auto",
        "data.formula": "y ~ 面积 * kind + c1^2 + c2",
        "predict.files": {"new": "data/table.csv"},
    }
    run_stages(folder, table, changes, stages=())
    scripts = [ROOT / f"src/{name}.py" for name in STAGES]
    done = run("python", "-c", RECORDER, *scripts, cwd=folder, env={"PYTHONIOENCODING": "ascii"})
    printed, _, found = done.stdout.rstrip().rpartition("\n")
    return printed, {Path(s).stem: list(map(Path, files)) for s, files in json.loads(found).items()}


@pytest.mark.parametrize("name", STAGES)
def test_code_deps_are_the_real_imports(ran, name):
    deps = [ROOT / dep for dep in STAGES[name]["deps"] if dep.startswith("src/")]
    files = ran[1][name]
    if name != "check":
        files.remove(ROOT / "src/gdfit/__init__.py")  # it only names the API, so one stage lists it
    assert [file for file in files if not any(map(file.is_relative_to, deps))] == []
    assert [dep for dep in deps if not any(file.is_relative_to(dep) for file in files)] == []


@pytest.mark.parametrize(
    ("folder", "users"), [("figures", {"plot", "sweep"}), ("reading", {"load", "predict"})]
)
def test_a_figure_never_refits_and_an_experiment_never_reads_the_table(ran, folder, users):
    assert {
        name for name, files in ran[1].items() if any(folder in f.parts[-2:] for f in files)
    } == users


def test_stages_print_on_any_console(ran):
    assert "R2" in ran[0] and r"\u9762\u79ef" in ran[0]
