"""Stage: tries each of sweep.alpha, in one process."""

from gdfit.assess.sweep import sweep
from gdfit.common.errors import reported
from gdfit.common.files import write
from gdfit.common.stage import SETTINGS, as_experiment, read_params
from gdfit.figures.descent import draw_sweep
from gdfit.figures.style import png
from gdfit.outputs.prepared import read_prepared
from gdfit.outputs.sweeping import describe_sweep, sweep_files
from gdfit.solve.fit import Solved

with reported(as_experiment):
    params = read_params(*SETTINGS, "sweep")
    result = sweep(Solved.of(read_prepared(), params.ridge), params, params.sweep.alpha)
    write(sweep_files(result) | {"plots/sweep.png": png(lambda figure: draw_sweep(figure, result))})
    print(describe_sweep(result, params.method, as_experiment))
