"""Stage: refuses a mistake anywhere in params.yaml before DVC deletes any output."""

import os
import shlex
import subprocess
from pathlib import Path

from gdfit.common.errors import GdfitError
from gdfit.common.files import as_json, write
from gdfit.common.running import running
from gdfit.common.stage import SETTINGS, SETTINGS_FILE, read_params


def would_enter_git(table: str) -> bool:
    """An experiment commits each file that a stage reads, unless git ignores it."""
    if "DVC_EXP_NAME" not in os.environ:
        return False
    untracked = ["git", "--literal-pathspecs", "ls-files", "--others", "--exclude-standard", "--"]
    return bool(subprocess.run([*untracked, table], capture_output=True, check=False).stdout)


with running():
    params = read_params()
    for table in params.tables:
        restorable = Path(f"{table.rstrip('/')}.dvc").exists()
        if not (table and (Path(table).exists() or restorable)):
            raise GdfitError(
                f"params.yaml names the table {table!r}, which does not exist; check the path"
            )
        if would_enter_git(table):
            raise GdfitError(
                f"this experiment would commit the rows of {table} to git. "
                f"Put it under DVC first: dvc add {shlex.quote(table)}"
            )
    write({SETTINGS_FILE: as_json({key: getattr(params, key) for key in SETTINGS})})
