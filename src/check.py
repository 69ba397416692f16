"""Stage: refuses a mistake anywhere in params.yaml before DVC deletes any output."""

from gdfit.base.errors import reported
from gdfit.base.stage import as_experiment, read_params

with reported(as_experiment):
    read_params()
