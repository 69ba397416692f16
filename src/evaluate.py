"""Stage: scores the model, infers on the exact fit, and predicts at the chosen points."""

from gdfit.common.errors import reported
from gdfit.common.files import write
from gdfit.common.stage import SETTINGS, as_experiment, read_params
from gdfit.model.model_file import MODEL, load
from gdfit.model.prepared import read_prepared
from gdfit.scoring.outputs import (
    Evaluation,
    describe_notes,
    describe_predictions,
    describe_scores,
    evaluation_files,
)
from gdfit.scoring.points import at_points
from gdfit.solving.descent import fit

with reported(as_experiment):
    params, model = read_params("alpha", *SETTINGS, "predict.at"), load(MODEL)
    evaluation = Evaluation.of(fit(read_prepared(), params))
    predictions, skipped = at_points(model, params.predict.at)
    write(evaluation_files(model, evaluation, predictions, as_experiment))
    tables = (
        describe_scores(evaluation.scores, model.design.target),
        describe_predictions(predictions),
    )
    print(
        *filter(None, tables), *skipped, *describe_notes(evaluation.notes, as_experiment), sep="\n"
    )
