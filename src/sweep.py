"""Stage: tries each of sweep.alpha and sweep.method, in one process."""

from gdfit.common.files import write
from gdfit.common.running import running
from gdfit.common.stage import SETTINGS, as_experiment, read_params
from gdfit.figures.descent import draw_sweep
from gdfit.figures.style import png
from gdfit.model.prepared import read_prepared
from gdfit.solving.modelling import refuse_unfittable
from gdfit.solving.sweep import sweep
from gdfit.solving.sweep_outputs import describe_sweep, sweep_files

with running():
    folds, params = read_prepared(), read_params(*SETTINGS, "sweep")
    refuse_unfittable(folds, params)
    result = sweep(folds, params, params.sweep)
    write(sweep_files(result) | {"plots/sweep.png": png(lambda figure: draw_sweep(figure, result))})
    print(describe_sweep(result, params.method, as_experiment))
