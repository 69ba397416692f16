"""Stage: reads the table once, and keeps its factors and a sample."""

import os

from gdfit.common.errors import reported
from gdfit.common.files import write
from gdfit.common.stage import as_experiment, read_params
from gdfit.loading.load import load_table
from gdfit.loading.outputs import data_files, describe_data
from gdfit.model.prepared import prepared_files

with reported(as_experiment):
    params = read_params("data", "split")
    scheduler = os.environ.get("GDFIT_SCHEDULER")  # not a param, since it changes no result
    loaded = load_table(params.data.path, params.data, params.split, scheduler)
    write(prepared_files(loaded.folds) | data_files(loaded.folds))
    print(describe_data(loaded))
