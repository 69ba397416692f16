"""Stage: fits the kept rows with scikit-learn, as an independent check."""

from gdfit.common.errors import reported
from gdfit.common.files import write
from gdfit.common.stage import as_experiment, read_params
from gdfit.outputs.baseline import baseline
from gdfit.outputs.prepared import read_prepared

with reported(as_experiment):
    _, files = baseline(read_prepared(), read_params("predict.at").predict.at)
    write(files)
