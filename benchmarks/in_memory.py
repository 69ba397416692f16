"""Fits to arrays, timed in turns in one process: python in_memory.py WORK ROWS COLUMNS"""

import json
import statistics
import sys
import time
import tracemalloc
import warnings

import numpy as np
from glum import GeneralizedLinearRegressor
from sklearn.linear_model import LinearRegression, Ridge
from tables import arrays

from gdfit import GradientDescentRegressor

STEPS, TIMED_STEPS = 1500, 50


def theta_of(model, x, y):
    model.fit(x, y)
    return np.append(model.intercept_, model.coef_)


def measure(fits, repeats):
    """Median seconds, and the peak MB that each allocates, once their answers agree."""
    answers = [fit() for fit in fits.values()]
    for answer in answers[1:]:
        np.testing.assert_allclose(answer, answers[0], rtol=1e-5, atol=1e-7)
    times = {name: [] for name in fits}
    for _ in range(repeats):
        for name, fit in fits.items():
            time.sleep(0.3)  # BLAS threads spin for a while after their work, and slow the next fit
            fit()  # so each is timed back to back with itself, on memory that is already mapped
            start = time.perf_counter()
            fit()
            times[name].append(time.perf_counter() - start)
    results = {}
    for name, fit in fits.items():
        tracemalloc.start()
        fit()
        results[name] = [statistics.median(times[name]), tracemalloc.get_traced_memory()[1] / 1e6]
        tracemalloc.stop()
    return results


def estimator(x, y):
    models = {
        "gdfit": GradientDescentRegressor(),
        "Ridge (Cholesky)": Ridge(alpha=0, solver="cholesky"),
        "LinearRegression": LinearRegression(),
        "glum": GeneralizedLinearRegressor(alpha=0),
    }
    return measure({name: lambda m=m: theta_of(m, x, y) for name, m in models.items()}, 9)


def descent(x, y):
    warnings.simplefilter("ignore")  # these few steps fall short of the optimum
    ones = np.column_stack([np.ones(len(x)), x])
    alpha = len(x) / np.linalg.eigvalsh(ones.T @ ones)[-1]

    def by_rows():
        theta, costs = np.zeros(ones.shape[1]), []
        for _ in range(TIMED_STEPS):
            residual = ones @ theta - y
            costs.append(residual @ residual / (2 * len(y)))
            theta -= alpha / len(y) * (residual @ ones)
        return theta

    def by_factor(steps):
        return theta_of(GradientDescentRegressor(alpha=alpha, maxloop=steps), x, y)

    loop = measure({"gdfit": lambda: by_factor(TIMED_STEPS), "loop": by_rows}, 5)["loop"]
    ours = measure({"gdfit": lambda: by_factor(STEPS)}, 9)
    return ours | {"row-by-row loop": [loop[0] * STEPS / TIMED_STEPS, loop[1]]}


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]](*arrays(*map(int, sys.argv[2:])))))
