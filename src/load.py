"""Stage: reads the table once, and keeps its factors and a sample."""

import os

from gdfit.common.files import as_json, write
from gdfit.common.running import running
from gdfit.common.stage import DATA_FACTS, read_params
from gdfit.loading.load import load_table
from gdfit.loading.outputs import data_facts, describe_data
from gdfit.model.prepared import prepared_files

with running():
    params = read_params("data", "split")
    scheduler = os.environ.get("GDFIT_SCHEDULER")  # not a param, since it changes no result
    loaded = load_table(params.data.path, params.data, params.split, scheduler)
    write(prepared_files(loaded.folds) | {DATA_FACTS: as_json(data_facts(loaded.folds))})
    print(describe_data(loaded))
