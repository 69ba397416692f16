"""Stage: scores the model, infers on the exact fit, and predicts at the chosen points."""

from pathlib import Path

from gdfit.assess.inference import infer
from gdfit.assess.predictions import at_points
from gdfit.assess.scores import all_scores
from gdfit.common.errors import reported
from gdfit.common.files import write
from gdfit.common.stage import SETTINGS, as_experiment, read_params
from gdfit.outputs.evaluation import describe_predictions, describe_scores, evaluation_files
from gdfit.outputs.fitting import MODEL, read_model
from gdfit.outputs.prepared import read_prepared
from gdfit.solve.fit import Solved

with reported(as_experiment):
    params = read_params("alpha", *SETTINGS, "predict.at")
    solved = Solved.of(read_prepared(), params.ridge)
    model = read_model(Path(MODEL))
    scores = all_scores(solved, model.coefficients, params)
    predictions, notes = at_points(model, params.predict.at)
    write(evaluation_files(model.target, scores, infer(solved), predictions))
    print(
        *filter(None, [describe_scores(scores), describe_predictions(predictions), *notes]),
        sep="\n",
    )
