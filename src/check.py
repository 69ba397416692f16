"""Stage: refuses a mistake anywhere in params.yaml before DVC deletes any output."""

from pathlib import Path

from gdfit.common.errors import GdfitError, reported
from gdfit.common.stage import as_experiment, read_params

with reported(as_experiment):
    for table in read_params().tables:
        restorable = Path(f"{table.rstrip('/')}.dvc").exists()
        if not (table and (Path(table).exists() or restorable)):
            raise GdfitError(
                f"params.yaml names the table {table!r}, which does not exist; check the path"
            )
