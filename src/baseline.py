"""Stage: fits the kept rows with scikit-learn, as an independent check."""

from gdfit.common.errors import reported
from gdfit.common.files import write
from gdfit.common.stage import as_experiment, read_params
from gdfit.model.prepared import read_prepared
from gdfit.scoring.baseline import baseline_files, library_model

with reported(as_experiment):
    folds = read_prepared()
    write(baseline_files(folds, library_model(folds), read_params("predict.at").predict.at))
