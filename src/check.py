"""Stage: refuses a mistake anywhere in params.yaml before DVC deletes any output."""

from pathlib import Path

from gdfit.common.errors import GdfitError, reported
from gdfit.common.files import as_json, write
from gdfit.common.stage import SETTINGS, SETTINGS_FILE, as_experiment, read_params

with reported(as_experiment):
    params = read_params()
    for table in params.tables:
        restorable = Path(f"{table.rstrip('/')}.dvc").exists()
        if not (table and (Path(table).exists() or restorable)):
            raise GdfitError(
                f"params.yaml names the table {table!r}, which does not exist; check the path"
            )
    write({SETTINGS_FILE: as_json({key: getattr(params, key) for key in SETTINGS})})
