"""What people write without gdfit: python peers.py PEER FILE [ARGUMENT...]"""

import json
import sys


def pandas_sklearn(file):
    import pandas as pd
    from sklearn.linear_model import LinearRegression

    if file.endswith(".parquet"):
        table = pd.read_parquet(file)
    else:
        table = pd.read_csv(file, sep=r"\s+" if file.endswith(".txt") else ",")
    x = table.iloc[:, :-1]
    if "categories" in file:
        x = pd.get_dummies(x, drop_first=True)
    model = LinearRegression().fit(x, table.iloc[:, -1])
    print(json.dumps([model.intercept_, *model.coef_]))


def polars_glum(file):
    import polars as pl
    from glum import GeneralizedLinearRegressor

    table = pl.read_csv(file)
    model = GeneralizedLinearRegressor(alpha=0).fit(
        table.drop("y").to_numpy(), table["y"].to_numpy()
    )
    print(json.dumps([model.intercept_, *model.coef_]))


def polars_numpy(file):
    """The floor: no checks, no folds, no inference, and the whole table in memory."""
    import numpy as np
    import polars as pl

    rows = pl.read_csv(file).to_numpy()
    means = rows.mean(axis=0)
    rows -= means
    gram = rows.T @ rows
    slopes = np.linalg.solve(gram[:-1, :-1], gram[:-1, -1])
    print(json.dumps([means[-1] - slopes @ means[:-1], *slopes]))


def polars_lassocv(file):
    import polars as pl
    from sklearn.linear_model import LassoCV
    from sklearn.preprocessing import StandardScaler

    table = pl.read_csv(file)
    x, y = (
        StandardScaler(copy=False).fit_transform(table.drop("y").to_numpy()),
        table["y"].to_numpy(),
    )
    print(json.dumps(float(LassoCV(cv=5).fit(x, y).mse_path_.mean(axis=1).min())))


def pyfixest(file, formula, errors):
    import polars as pl
    from pyfixest import feols

    vcov = "HC1" if errors == "robust" else {"CRV1": errors}
    fit = feols(formula, pl.read_csv(file).to_pandas(), vcov=vcov, fixef_rm="none")
    numbers = [f"c{column}" for column in range(10)]
    print(json.dumps([*fit.coef()[numbers], *fit.se()[numbers]]))


def pandas_predict(file, model, out):
    from pathlib import Path

    import pandas as pd

    theta = pd.Series(json.loads(Path(model).read_text())["theta"])
    table = pd.read_csv(file)
    table["prediction"] = theta["intercept"] + table[theta.index[1:]] @ theta.iloc[1:]
    table.to_csv(out, index=False)


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
