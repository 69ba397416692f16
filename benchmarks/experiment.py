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
PEER = "pandas, scikit-learn and pyplot in four stages"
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
    """Three committed pipelines: a clone of gdfit, one from `gdfit init`, and the plain one."""
    clone, own, plain = (Path(scratch, name) for name in ("clone", "own", "plain"))
    run("git", "clone", "-q", ROOT, clone)
    for folder in (own, plain):
        run("git", "init", "-q", folder)
        shutil.copytree(clone / ".dvc", folder / ".dvc")
    run("gdfit", "init", folder=own)
    shutil.copy(EXAMPLE, plain)
    for name, text in PLAIN.items():
        (plain / name).write_text(text)
    for folder in (clone, own, plain):
        _start(folder)
    return clone, own, plain


def experiment():
    """Prints a row for each place that gdfit's pipeline can be in."""
    with TemporaryDirectory() as scratch:
        clone, own, plain = set_up(scratch)
        places = {"after `gdfit init`": own, "in a clone": clone}
        contestants = {name: _experiments(at) for name, at in (places | {PEER: plain}).items()}
        in_turns(contestants, 1)
        theirs = json.loads((plain / "theta.json").read_bytes())
        for folder in places.values():
            ours = json.loads((folder / "metrics/theta.json").read_bytes())
            agree(ours.values(), theirs.values(), PEER)
        results = in_turns(contestants, REPEATS)
    for place in places:
        pair = {name: results[name] for name in (place, PEER)}
        show(f"`dvc exp run -S alpha=…`, the example, {place}", pair)


if __name__ == "__main__":
    experiment()
