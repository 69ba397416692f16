"""Stage: adds predictions to the one of predict.files that is named on the command line."""

import sys
from functools import partial
from pathlib import Path

from gdfit.common.errors import reported
from gdfit.common.files import replacing
from gdfit.common.stage import as_experiment, read_params
from gdfit.outputs.fitting import MODEL, read_model
from gdfit.predicting.tables import write_predictions

with reported(partial(as_experiment, section="predict")):
    name, params = sys.argv[1], read_params("predict").predict
    with replacing(Path("predictions", f"{name}.csv")) as file:
        write_predictions(read_model(Path(MODEL)), params.files[name], params, file)
