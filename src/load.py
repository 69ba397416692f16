"""Stage: reads the table once, and keeps its factors and a sample."""

import os

from gdfit.common.errors import reported
from gdfit.common.files import write
from gdfit.common.stage import as_experiment, read_params
from gdfit.outputs.prepared import data_files, describe_data, prepared_files
from gdfit.reading.read import read_table
from gdfit.summary.reduce import summarise

with reported(as_experiment):
    params = read_params("data", "split")
    # Not a param, since it changes no result.
    scheduler = os.environ.get("GDFIT_SCHEDULER")
    table, summary = read_table(
        params.data.path,
        params.data,
        lambda t: (t, summarise(t, params.data, params.split)),
        scheduler=scheduler,
    )
    write(prepared_files(summary) | data_files(summary))
    print(describe_data(summary, table.name, table.description))
