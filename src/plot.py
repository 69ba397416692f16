"""Stage: draws the figures."""

from pathlib import Path

from gdfit.common.files import read_json, write
from gdfit.common.running import running
from gdfit.common.stage import SETTINGS, read_params
from gdfit.figures.forking import side_by_side
from gdfit.figures.gallery import figure_files
from gdfit.model.model_file import BASELINE_MODEL, MODEL, load
from gdfit.model.prepared import read_prepared
from gdfit.solving.descent import exact_fit
from gdfit.solving.modelling import with_effects
from gdfit.solving.outputs import HISTORY, parse_history

with running():
    params = read_params(*SETTINGS, "plot")
    folds = read_prepared()
    files = figure_files(
        exact_fit(folds, params),
        load(MODEL),
        with_effects(load(BASELINE_MODEL), folds),
        parse_history(Path(HISTORY).read_bytes()),
        read_json(Path("metrics/exact.json")),
        params.plot.labels,
        side_by_side,
    )
    write(files)
