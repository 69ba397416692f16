"""Seeded panels, and what statsmodels makes of them with a column for each level."""

import numpy as np
import pandas as pd
import statsmodels.formula.api as smf


def panel(seed, rows=600, people=40):
    """People in firms over years. Errors are unequal, and alike within a firm."""
    random = np.random.default_rng(seed)
    person, year = random.integers(people, size=rows), random.integers(7, size=rows)
    firm, shift = person % 9, random.integers(6, size=rows)
    talent = random.normal(size=people)[person]
    x = talent + random.normal(size=rows) + 0.2 * year
    z = 100 + 10 * random.normal(size=rows) + 3 * x
    noise = random.normal(size=rows) * (1 + np.abs(x)) + random.normal(size=(9, 7))[firm, year]
    return pd.DataFrame(
        {
            "x": x,
            "z": z,
            "person": [f"person {code:03}" for code in person],
            "firm": 1000 + 7 * firm,
            "year": 2001 + year,
            "shift": [f"shift {code}" for code in shift],
            "w": random.uniform(0.2, 3, rows),
            "y": 5 + 2 * x - 0.1 * z + 3 * talent + np.sin(year) + 0.3 * shift + noise,
        }
    )


def reference(frame, formula, weight=None, errors=None, cluster=None):
    """statsmodels' fit, with t tests."""
    model = smf.wls(formula, frame, weights=frame[weight] if weight else 1.0)
    if cluster:
        groups = pd.factorize(frame[cluster])[0]
        return model.fit(cov_type="cluster", cov_kwds={"groups": groups}, use_t=True)
    return model.fit(cov_type="HC1" if errors == "robust" else "nonrobust", use_t=True)
