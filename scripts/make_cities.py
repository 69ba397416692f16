"""Prints the synthetic example: python scripts/make_cities.py > data/cities.txt

Descent depends only on the means, variances and covariance. These are the classic exercise's,
so the example gives its published thetas without holding any of its rows.
"""

import numpy as np

ROWS = 97
MEAN_X, MEAN_Y = 8.1598, 5.83913505154639
VARIANCE_X, VARIANCE_Y, COVARIANCE = 14.821606782061854, 30.049969604713656, 17.68267555194846


def standardised(values):
    return (values - values.mean()) / values.std()


random = np.random.RandomState(1525)  # the legacy generator, whose stream NumPy never changes
x = standardised(random.gamma(0.9, size=ROWS))
noise = random.normal(size=ROWS)
noise = standardised(noise - x * (x @ noise) / ROWS)
explained = COVARIANCE / VARIANCE_X**0.5
population = MEAN_X + VARIANCE_X**0.5 * x
profit = MEAN_Y + explained * x + (VARIANCE_Y - explained**2) ** 0.5 * noise

print("population profit")
for row in zip(population, profit, strict=True):
    print("{:.6f} {:.6f}".format(*row))
