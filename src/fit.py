"""Stage: descends, and writes the model, theta and the cost history."""

from gdfit.common.files import write
from gdfit.common.running import running
from gdfit.common.stage import SETTINGS, as_experiment, read_params
from gdfit.model.effects import EFFECTS
from gdfit.model.model_file import model_files
from gdfit.model.prepared import read_prepared
from gdfit.solving.descent import fit  # the update rules are in this file
from gdfit.solving.modelling import model_of, refuse_unfittable
from gdfit.solving.outputs import cautions, describe_run, describe_theta, fit_files

# DVC has no optional outputs, and warns of an empty one.
NO_EFFECTS = {EFFECTS: b"This model absorbs no category, so it has no level effects.\n"}

with running():
    folds, params = read_prepared(), read_params("alpha", *SETTINGS)
    refuse_unfittable(folds, params)
    result = fit(folds, params)
    write(NO_EFFECTS | model_files(model_of(result)) | fit_files(result))
    print(describe_theta(result), describe_run(result), *cautions(result, as_experiment), sep="\n")
