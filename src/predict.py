"""Stage: adds predictions to the one of predict.files that is named on the command line."""

import sys
from pathlib import Path

from gdfit.common.files import replacing
from gdfit.common.running import running
from gdfit.common.stage import read_params
from gdfit.model.model_file import MODEL, load
from gdfit.predicting.tables import preamble, write_predictions

with running(section="predict"):
    name, params = sys.argv[1], read_params("predict").predict
    model = load(MODEL)
    for line in preamble(model):
        print(line)
    with replacing(Path("predictions", f"{name}.csv")) as file:
        write_predictions(model, params.files[name], params, file)
