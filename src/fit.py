"""Stage: descends, and writes the model, theta and the cost history."""

from gdfit.common.errors import reported
from gdfit.common.files import write
from gdfit.common.printing import aligned, figure
from gdfit.common.stage import SETTINGS, as_experiment, read_params
from gdfit.outputs.fitting import cautions, describe_run, fit_files
from gdfit.outputs.prepared import describe_left_out, read_prepared
from gdfit.solve.fit import Solved
from gdfit.solve.model import Model

with reported(as_experiment):
    params = read_params("alpha", *SETTINGS)
    solved = Solved.of(read_prepared(), params.ridge)
    run = solved.descend(params)
    model = Model.of(solved, run.end)
    write(fit_files(model, run))
    theta = aligned([("term", "theta"), *((term, figure(v, 8)) for term, v in model.theta.items())])
    report = [theta, describe_left_out(solved.unfitted), describe_run(run)]
    print(*filter(None, report), *cautions(run, as_experiment), sep="\n")
