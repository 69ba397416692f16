"""Stage: fits the kept rows with scikit-learn, as an independent check."""

from gdfit.base.artifacts import write
from gdfit.base.errors import reported
from gdfit.base.stage import as_experiment, read_params
from gdfit.outputs.baseline import baseline
from gdfit.outputs.prepared import read_prepared

with reported(as_experiment):
    _, files = baseline(read_prepared(), read_params("predict.at").predict.at)
    write(files)
