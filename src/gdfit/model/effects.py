"""The effects of a model's absorbed levels, and the file beside the model that holds them.

Levels may be people, so this file is for DVC's cache and never for git.
"""

import io
import json
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from gdfit.common.files import Files
from gdfit.common.rows import Floats, Indices, Rows
from gdfit.model.level_index import GAP, LevelIndex, keys_of
from gdfit.model.variables import Variable, name_of

EFFECTS = "models/effects.parquet"
_OWNER = b"gdfit coefficients"  # in the file's metadata, to tell which model it belongs to
_SAME_FIT = 1e-7  # of the largest coefficient; processors differ by far less


@dataclass(frozen=True)
class LevelEffects:
    """What each level of one category adds to a prediction. They average 0 over the rows."""

    index: LevelIndex
    values: Floats

    def of(self, variable: Variable, rows: Rows) -> Floats:
        """Each row's effect. An unseen level gets the average."""
        codes = self.codes(variable, rows)
        return np.where(codes < 0, 0.0, self.values[codes])

    def codes(self, variable: Variable, rows: Rows) -> Indices:
        """Each row's place among the values; -1 for an unseen level."""
        return self.index.codes(keys_of(variable, rows))

    @cached_property
    def spellings(self) -> dict[str, str]:
        """The levels by their lower case, where that leaves no doubt."""
        levels = self.index.levels
        return unambiguous_spellings(levels if isinstance(levels, list) else [])


Effects = dict[Variable, LevelEffects]


def unambiguous_spellings(levels: list[str]) -> dict[str, str]:
    """Each level under its case-folded form, unless two levels share that."""
    folded = list(map(str.casefold, levels))
    counts = Counter(folded)
    return {key: level for key, level in zip(folded, levels, strict=True) if counts[key] == 1}


def effects_bytes(effects: Effects, coefficients: Floats) -> bytes:
    """Parquet, with a row for each level: `category`, `level` or `number`, and `effect`."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    tables = []
    for variable, found in effects.items():
        levels, count = found.index.levels, len(found.index)
        columns = {
            "category": pa.repeat(name_of(variable), count),
            "level": pa.nulls(count, pa.string()),
            "number": pa.nulls(count, pa.float64()),
            "effect": pa.array(found.values),
        }
        if isinstance(levels, list):
            columns["level"] = pa.array(levels, pa.string())
        else:
            columns["number"] = pa.array(levels, mask=levels == GAP)
        tables.append(pa.table(columns).sort_by([("number", "ascending"), ("level", "ascending")]))
    table = pa.concat_tables(tables).replace_schema_metadata(
        {_OWNER: json.dumps(coefficients.tolist())}
    )
    content = io.BytesIO()
    pq.write_table(table, content)
    return content.getvalue()


def ignoring_effects(files: Files, folder: Path) -> Files:
    """The .gitignore to write into a folder with these files, if the effects need one."""
    if EFFECTS not in files:
        return {}
    name, line = Path(EFFECTS).with_name(".gitignore"), f"/{Path(EFFECTS).name}".encode()
    lines = (folder / name).read_bytes().splitlines() if (folder / name).is_file() else []
    return {} if line in lines else {name.as_posix(): b"\n".join([*lines, line, b""])}


def parse_effects(
    content: bytes, absorbed: Mapping[Variable, int], coefficients: Floats, texts: list[str]
) -> Effects:
    """The effects in a file, for the model with these categories, coefficients and text columns.

    Raises a ValueError if the file is damaged, or is another model's.
    """
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        table = pq.ParquetFile(io.BytesIO(content)).read()
        owner = np.array(json.loads(table.schema.metadata[_OWNER]), float)
        allowed = _SAME_FIT * np.abs(coefficients).max()
        if len(table) != sum(absorbed.values()) or np.abs(owner - coefficients).max() > allowed:
            raise ValueError
        effects, start = {}, 0
        for variable, count in absorbed.items():
            own, start = table.slice(start, count), start + count
            if _is_text(variable, texts):
                index = LevelIndex(own["level"].to_pylist())
            else:
                index = LevelIndex(np.fmin(own["number"].to_numpy(), GAP))
            effects[variable] = LevelEffects(index, own["effect"].to_numpy().astype(float))
    except (pa.ArrowException, OSError, KeyError, TypeError) as error:
        raise ValueError from error
    return effects


def _is_text(variable: Variable, texts: list[str]) -> bool:
    """Whether a category's levels are texts: those of a text column, or of a date."""
    return isinstance(variable, tuple) and (variable[0] != "C" or variable[1] in texts)
