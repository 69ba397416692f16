# Stages run scripts, not `python -m`, so that a queued experiment runs its own copy of the code.
# Outputs with `cache: false` live in git, so that diffs need no remote.
metrics: [metrics/scores.json, metrics/theta.json, metrics/fit.json]
artifacts:
  gdfit-model: {path: models/model.json, type: model, desc: "Open it with gdfit.load"}
stages:
  check:
    cmd: python src/check.py
    deps: [src/check.py, src/gdfit/__init__.py, src/gdfit/common]
    params: [params.yaml: null] # all of it
    outs:
      # The top-level keys but alpha, defaults included. DVC has no optional params, so stages
      # depend on this file for the keys that params.yaml may leave out.
      - models/settings.json: {cache: false, persist: true}
  load:
    cmd: python src/load.py
    deps: ["${data.path}",
           src/load.py, src/gdfit/common, src/gdfit/model, src/gdfit/reading, src/gdfit/loading]
    params: [data, split]
    outs: [data/prepared]
  fit:
    cmd: python src/fit.py
    deps: [data/prepared, models/settings.json,
           src/fit.py, src/gdfit/common, src/gdfit/model, src/gdfit/solving]
    params: [alpha, maxloop, epsilon, method, scale, ridge]
    outs:
      - models/model.json: {cache: false}
      - models/effects.parquet # of absorbed levels, which may be people
      - metrics/theta.json: {cache: false}
      - metrics/fit.json: {cache: false}
    plots:
      - plots/history.csv: {cache: false, x: iteration, y: cost, title: Cost by iteration}
  evaluate:
    cmd: python src/evaluate.py
    deps: [data/prepared, models/settings.json, models/model.json,
           src/evaluate.py, src/gdfit/common, src/gdfit/model, src/gdfit/solving, src/gdfit/scoring]
    params: [alpha, predict.at]
    outs:
      - metrics/scores.json: {cache: false}
      - metrics/data.json: {cache: false}
      - metrics/exact.json: {cache: false}
      - metrics/predictions.json: {cache: false}
      - metrics/notes.json: {cache: false}
      - metrics/summary.txt: {cache: false}
  baseline:
    cmd: python src/baseline.py
    deps: [data/prepared, models/settings.json,
           src/baseline.py, src/gdfit/common, src/gdfit/model, src/gdfit/solving, src/gdfit/scoring]
    params: [predict.at]
    outs:
      - models/baseline.json: {cache: false}
      - metrics/baseline.json: {cache: false}
  plot:
    cmd: python src/plot.py
    deps: [data/prepared, models/settings.json, models/model.json, models/baseline.json,
           metrics/exact.json, plots/history.csv,
           src/plot.py, src/gdfit/common, src/gdfit/model, src/gdfit/solving, src/gdfit/figures]
    params: [plot]
    plots:
      - plots/fit.png: {cache: false}
      - plots/cost.png: {cache: false}
      - plots/path.png: {cache: false}
      - plots/residuals.png: {cache: false}
      - plots/coefficients.png: {cache: false}
  sweep:
    cmd: python src/sweep.py
    deps: [data/prepared, models/settings.json,
           src/sweep.py, src/gdfit/common, src/gdfit/model, src/gdfit/solving, src/gdfit/figures]
    params: [sweep]
    plots:
      - plots/sweep.png: {cache: false}
      - plots/sweep.csv: {cache: false, x: alpha, y: cost, template: scatter}
  predict:
    foreach: ${predict.files}
    do:
      cmd: python src/predict.py ${key}
      deps: ["${item}", models/model.json, models/effects.parquet,
             src/predict.py, src/gdfit/common, src/gdfit/model, src/gdfit/reading, src/gdfit/predicting]
      params: [predict]
      outs: ["predictions/${key}.csv"]
