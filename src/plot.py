"""Stage: draws the figures."""

from pathlib import Path

from gdfit.common.errors import reported
from gdfit.common.files import read_json, write
from gdfit.common.stage import SETTINGS, as_experiment, read_params
from gdfit.figures.gallery import figure_files
from gdfit.outputs.fitting import BASELINE_MODEL, HISTORY, MODEL, parse_history, read_model
from gdfit.outputs.prepared import read_prepared
from gdfit.solve.fit import Solved

with reported(as_experiment):
    params = read_params(*SETTINGS, "plot")
    files = figure_files(
        Solved.unchecked(read_prepared(), params.ridge),
        read_model(Path(MODEL)),
        read_model(Path(BASELINE_MODEL)),
        parse_history(Path(HISTORY).read_bytes()),
        read_json(Path("metrics/exact.json")),
        params.plot.labels,
    )
    write(files)
