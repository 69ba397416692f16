"""Stage: fits the kept rows with scikit-learn, as an independent check."""

from gdfit.common.files import write
from gdfit.common.stage import read_params, running
from gdfit.model.prepared import read_prepared
from gdfit.scoring.baseline import baseline_files, library_model

with running():
    folds = read_prepared()
    write(baseline_files(folds, library_model(folds), read_params("predict.at").predict.at))
