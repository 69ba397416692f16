"""The baseline stage's outputs: scikit-learn's fit, as metrics and as a model."""

from gdfit.assess.baseline import library_fit
from gdfit.assess.predictions import at_points
from gdfit.assess.scores import training_score
from gdfit.common.files import Files, as_json, as_metrics
from gdfit.common.params import Points
from gdfit.outputs.fitting import BASELINE_MODEL
from gdfit.solve.fit import Solved
from gdfit.solve.model import Model
from gdfit.summary.summary import Summary


def baseline(summary: Summary, points: Points) -> tuple[Model, Files]:
    solved = Solved.unchecked(summary, ridge=0)
    solution = library_fit(solved)
    model = Model.of(solved, solution, "the baseline has no intervals")
    predictions, _ = at_points(model, points)
    metrics = {
        "theta": model.theta,
        "fitted_rows": len(summary.training_sample),
        "train": training_score(solved, solution.coefficients),
        "predictions": {point: found["prediction"] for point, found in predictions.items()},
    }
    files = {"metrics/baseline.json": as_metrics(metrics), BASELINE_MODEL: as_json(model.to_json())}
    return model, files
