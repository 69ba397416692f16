"""Correct digits on NIST's linear reference sets: python accuracy.py FOLDER

The folder holds NAME.csv for each set, with the target last, and certified.json, which gives
each name's `degree`, `intercept`, `theta` and `stderr`.
"""

import json
import sys
import warnings
from pathlib import Path

import numpy as np
import statsmodels.api as sm
from glum import GeneralizedLinearRegressor
from sklearn.linear_model import LinearRegression

import gdfit


def digits(found, certified):
    """NIST's log relative error, for the worst of the values."""
    certified = np.array(certified, float)
    error = np.abs(np.array(found) - certified) / np.where(certified, np.abs(certified), 1)
    return f"{np.clip(-np.log10(max(np.nan_to_num(error, nan=1).max(), 1e-15)), 0, 15) + 0:.1f}"


def by_estimator(model, x, y):
    try:
        model.fit(x, y)
    except np.linalg.LinAlgError:
        return np.zeros(x.shape[1] + model.fit_intercept)
    return [*[model.intercept_] * model.fit_intercept, *model.coef_]


warnings.simplefilter("ignore")
folder = Path(sys.argv[1])
print("| set | gdfit | its std. errors | statsmodels (QR) | its std. errors", end=" ")
print("| scikit-learn | numpy.lstsq | glum |\n|---|" + "--:|" * 7)
for name, certified in json.loads((folder / "certified.json").read_text()).items():
    file, degree, intercept = folder / f"{name}.csv", certified["degree"], certified["intercept"]
    *columns, y = np.loadtxt(file, delimiter=",", skiprows=1).T
    x = np.column_stack([column**power for column in columns for power in range(1, degree + 1)])
    design = sm.add_constant(x) if intercept else x
    ours = gdfit.fit(file, degree=degree, intercept=intercept).exact
    theirs = sm.OLS(y, design).fit(method="qr")
    answers = [
        ("theta", list(ours["theta"].values())),
        ("stderr", list(ours["stderr"].values())),
        ("theta", theirs.params),
        ("stderr", theirs.bse),
        ("theta", by_estimator(LinearRegression(fit_intercept=intercept), x, y)),
        ("theta", np.linalg.lstsq(design, y)[0]),
        ("theta", by_estimator(GeneralizedLinearRegressor(alpha=0, fit_intercept=intercept), x, y)),
    ]
    print(f"| {name} | {' | '.join(digits(found, certified[key]) for key, found in answers)} |")
