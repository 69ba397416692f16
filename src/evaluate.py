"""Stage: scores the model, infers on the exact fit, and predicts at the chosen points."""

from pathlib import Path

from gdfit.common.files import write
from gdfit.common.running import running
from gdfit.common.stage import DATA_FACTS, SETTINGS, as_experiment, read_params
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

with running():
    params, model = read_params("alpha", *SETTINGS, "predict.at"), load(MODEL)
    evaluation = Evaluation.of(fit(read_prepared(), params, chosen=model.penalty))
    predictions, skipped = at_points(model, params.predict.at)
    files = evaluation_files(model, evaluation, predictions, as_experiment)
    write(files | {"metrics/data.json": Path(DATA_FACTS).read_bytes()})
    tables = (
        describe_scores(evaluation.scores, model.design.target),
        describe_predictions(predictions),
    )
    print(
        *filter(None, tables), *skipped, *describe_notes(evaluation.notes, as_experiment), sep="\n"
    )
