"""Stage: reads the table once, and keeps its factors and a sample."""

import os

from gdfit.common.errors import reported
from gdfit.common.files import write
from gdfit.common.stage import as_experiment, read_params
from gdfit.outputs.prepared import data_files, describe_data, prepared_files
from gdfit.reading.table import open_table
from gdfit.summary.reduce import summarise

with reported(as_experiment):
    params = read_params("data", "split")
    table = open_table(params.data.path, params.data)
    # Not a param, since it changes no result.
    summary = summarise(table, params.data, params.split, os.environ.get("GDFIT_SCHEDULER"))
    write(prepared_files(summary) | data_files(summary))
    print(describe_data(summary, table.name, table.description))
