"""`dvc exp run -S alpha=…` on the example, against the plain pipeline that a user would write.

The plain one writes theta, the costs, three scores and two figures. gdfit keeps all its outputs.
"""

import json
import shutil
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

from run import EXAMPLE, ROOT, agree, in_turns, run, show

REPEATS = 9
PLAIN = {
    "params.yaml": "alpha: 0.02\nmaxloop: 1500\n",
    "dvc.yaml": """
stages:
  load:
    cmd: python load.py
    deps: [load.py, cities.txt]
    outs: [table.csv]
  fit:
    cmd: python fit.py
    deps: [fit.py, table.csv]
    params: [alpha, maxloop]
    metrics: [theta.json: {cache: false}]
    plots: [history.csv: {cache: false}]
  evaluate:
    cmd: python evaluate.py
    deps: [evaluate.py, table.csv, theta.json]
    metrics: [scores.json: {cache: false}]
  plot:
    cmd: python plot.py
    deps: [plot.py, table.csv, theta.json, history.csv]
    plots: [fit.png: {cache: false}, cost.png: {cache: false}]
""",
    "load.py": """
import pandas as pd
pd.read_csv("cities.txt", sep=" ").to_csv("table.csv", index=False)
""",
    "fit.py": """
import json, numpy as np, pandas as pd, yaml
params, table = yaml.safe_load(open("params.yaml")), pd.read_csv("table.csv")
x, y = np.c_[np.ones(len(table)), table.population], table.profit.to_numpy()
theta, costs = np.zeros(2), []
for _ in range(params["maxloop"]):
    errors = x @ theta - y
    costs.append(errors @ errors / (2 * len(y)))
    theta -= params["alpha"] * x.T @ errors / len(y)
json.dump({"intercept": theta[0], "population": theta[1]}, open("theta.json", "w"))
pd.DataFrame({"cost": costs}).to_csv("history.csv", index_label="iteration")
""",
    "evaluate.py": """
import json, pandas as pd
from sklearn.metrics import mean_absolute_error, r2_score, root_mean_squared_error
table, theta = pd.read_csv("table.csv"), json.load(open("theta.json"))
fitted = theta["intercept"] + theta["population"] * table.population
scores = {"rmse": root_mean_squared_error, "mae": mean_absolute_error, "r2": r2_score}
json.dump({k: score(table.profit, fitted) for k, score in scores.items()}, open("scores.json", "w"))
""",
    "plot.py": """
import json, matplotlib.pyplot as plt, pandas as pd
table, theta = pd.read_csv("table.csv"), json.load(open("theta.json"))
plt.scatter(table.population, table.profit)
plt.plot(table.population, theta["intercept"] + theta["population"] * table.population)
plt.savefig("fit.png")
plt.figure()
plt.plot(pd.read_csv("history.csv").cost)
plt.savefig("cost.png")
""",
}


def _start(folder):
    for key, value in (("user.name", "benchmark"), ("user.email", "benchmark@example.org")):
        run("git", "config", key, value, folder=folder)
    run("dvc", "repro", folder=folder)
    run("git", "add", "-A", folder=folder)
    run("git", "commit", "-qm", "Start", "--allow-empty", folder=folder)


def _experiments(folder):
    """Each call tries a new alpha, so that the run cache never answers."""
    alphas = (f"alpha={0.01 + step / 1e4:.4f}" for step in count())
    return lambda: run("dvc", "exp", "run", "-S", next(alphas), folder=folder)


def set_up(scratch):
    """Two committed pipelines, in the folders gdfit and plain."""
    ours, plain = Path(scratch, "gdfit"), Path(scratch, "plain")
    run("git", "clone", "-q", ROOT, ours)
    run("git", "init", "-q", plain)
    shutil.copytree(ours / ".dvc", plain / ".dvc")
    shutil.copy(EXAMPLE, plain)
    for name, text in PLAIN.items():
        (plain / name).write_text(text)
    _start(ours)
    _start(plain)
    return ours, plain


def experiment():
    """Prints the row."""
    with TemporaryDirectory() as scratch:
        ours, plain = set_up(scratch)
        contestants = {
            "gdfit": _experiments(ours),
            "pandas, scikit-learn and pyplot in four stages": _experiments(plain),
        }
        in_turns(contestants, 1)
        thetas = (ours / "metrics/theta.json", plain / "theta.json")
        agree(*(json.loads(file.read_bytes()).values() for file in thetas), "the plain pipeline")
        show("`dvc exp run -S alpha=…`, the example", in_turns(contestants, REPEATS))


if __name__ == "__main__":
    experiment()
