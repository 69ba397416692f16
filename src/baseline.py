"""Stage: fits the kept rows with scikit-learn, as an independent check."""

from gdfit.common.files import write
from gdfit.common.running import running
from gdfit.common.stage import SETTINGS, read_params
from gdfit.model.prepared import read_prepared
from gdfit.scoring.baseline import baseline_files, library_model
from gdfit.solving.search import penalty_for

with running():
    folds, params = read_prepared(), read_params(*SETTINGS, "predict.at")
    penalty, _ = penalty_for(folds, params, folds.training)
    write(baseline_files(folds, library_model(folds, penalty), params.predict.at))
