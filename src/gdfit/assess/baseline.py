"""An independent check: scikit-learn's least squares on the kept rows."""

import numpy as np
from sklearn.linear_model import LinearRegression

from gdfit.solve.exact import Solution
from gdfit.solve.fit import Solved


def library_fit(solved: Solved) -> Solution:
    problem, roles = solved.problem, solved.summary.roles
    basis, rows = problem.basis, solved.summary.training_sample
    # On raw columns of unlike scale, or with its default tol, it drops columns without a word.
    library = LinearRegression(fit_intercept=basis.intercept, tol=1e-14).fit(
        basis.matrix(rows)[:, basis.intercept :],
        rows.column(roles.target) - basis.offset,
        sample_weight=rows.weights(roles.weight),
    )
    coefficients = np.concatenate([[library.intercept_] * basis.intercept, library.coef_])
    theta = problem.denoised(basis.theta(coefficients))
    return Solution(coefficients, theta, problem.cost(coefficients))
