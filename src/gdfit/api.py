"""`gdfit.fit` and its result: what the pipeline's stages do, in one process."""

import os
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gdfit.common.errors import Spelling, as_keywords, naming
from gdfit.common.files import write
from gdfit.common.overwriting import check_run_folder
from gdfit.common.params import Descent, sorted_options
from gdfit.common.printing import left_out_lines
from gdfit.common.rows import Floats
from gdfit.loading.load import Loaded, load_table
from gdfit.loading.outputs import data_facts, data_files, describe_data
from gdfit.model.effects import ignoring_effects
from gdfit.model.model import Model
from gdfit.scoring.outputs import (
    Evaluation,
    describe_exact,
    describe_notes,
    describe_scores,
    evaluation_files,
)
from gdfit.solving import descent
from gdfit.solving.history import History
from gdfit.solving.modelling import model_of, refuse_unfittable
from gdfit.solving.outputs import cautions, describe_run, fit_facts, fit_files
from gdfit.solving.result import Fit

if TYPE_CHECKING:
    import pandas as pd

_BY_TERM = ("stderr", "t", "p", "low", "high")


@dataclass(frozen=True, repr=False)
class Result:
    """A fit. Its attributes are the keys of `gdfit fit --json`; print it for the table."""

    rows: int
    dropped: int
    missing: dict[str, int]
    target: str
    response: str
    weight: str | None
    features: list[str]
    left_out: dict[str, str]
    status: str
    iterations: int
    cost: float
    gap: float | None
    alpha_limit: float
    penalty: dict[str, float]
    theta: dict[str, float]
    exact: dict[str, Any]
    scores: dict[str, Any]
    notes: list[str]
    # What the methods need
    _loaded: Loaded
    _fit: Fit
    _evaluation: Evaluation

    @property
    def history(self) -> History:
        """The `iterations`, `costs` and `thetas` of the descent."""
        return self._fit.run.history

    @property
    def reading(self) -> str:
        """What was read, in words."""
        return "\n".join([describe_data(self._loaded), *left_out_lines(self._fit.left_out)])

    @cached_property
    def model(self) -> Model:
        """What `gdfit.load` gives for the saved fit."""
        return model_of(self._fit)

    @property
    def coefficients(self) -> "pd.DataFrame":
        """A row for each term: `theta`, then the exact fit's `exact` and its inference."""
        import pandas as pd

        inference = {key: self.exact[key] for key in _BY_TERM if self.exact[key]}
        columns = {"theta": self.theta, "exact": self.exact["theta"]} | inference
        return pd.DataFrame(columns).rename_axis("term")

    def to_dict(self, spell: Spelling = as_keywords) -> dict[str, Any]:
        """The keys of `gdfit fit --json`. `spell` words the commands in the notes."""
        names = [key.name for key in fields(self) if not key.name.startswith("_")]
        notes = [note.spelled(spell) for note in self._evaluation.notes]
        return {name: getattr(self, name) for name in names} | {"notes": notes}

    def predict(self, table: object, **reading: Any) -> dict[str, Floats]:
        """The columns that `gdfit predict` adds, for a path or a frame."""
        return self.model.predict(table, **reading)

    def score(self, table: object, **reading: Any) -> dict[str, Any]:
        """What `gdfit score` prints, for a path or a frame."""
        return self.model.score(table, **reading)

    def save(self, folder: str | os.PathLike[str], spell: Spelling = as_keywords) -> None:
        """Writes the pipeline's models/, metrics/ and plots/ into a folder."""
        from gdfit.figures.gallery import figure_files
        from gdfit.model.model_file import model_files
        from gdfit.scoring.baseline import baseline_files, library_model

        folds = self._fit.folds
        library = library_model(folds, self._fit.penalty)
        files = data_files(folds) | model_files(self.model) | fit_files(self._fit)
        files |= evaluation_files(self.model, self._evaluation, {}, spell)
        files |= baseline_files(folds, library, {})
        files |= figure_files(self._fit, self.model, library, self.history, self.exact, {})
        check_run_folder(Path(folder), files)
        write(files | ignoring_effects(files, Path(folder)), Path(folder))

    def cautions(self, spell: Spelling = as_keywords) -> list[str]:
        """What a reader of this fit must know, such as a large gap."""
        return cautions(self._fit, spell)

    def table(self, spell: Spelling = as_keywords) -> str:
        """What `gdfit fit` prints."""
        evaluation = self._evaluation
        parts = [
            self.reading,
            describe_run(self._fit),
            describe_exact(evaluation.exact, self._fit.penalty, self.theta),
            describe_scores(evaluation.scores, self._fit.folds.design.target),
        ]
        return "\n\n".join([*parts, *describe_notes(evaluation.notes, spell)])

    def __repr__(self) -> str:
        return "\n\n".join([self.table(), *self.cautions()])


def fit(
    table: object, target: str | int | None = None, *, scheduler: str | None = None, **options: Any
) -> Result:
    """Fits a file, a folder of shards or a data frame.

    The options are the keys of params.yaml and of its `data` and `split` sections, such as
    `formula`, `features`, `weight`, `missing`, `alpha`, `ridge`, `lasso` and `holdout`.
    A mistake in them or in the table raises `GdfitError`.
    """
    data, split, settings = sorted_options({"target": target, **options})
    return fit_loaded(load_table(table, data, split, scheduler), settings)


def fit_loaded(loaded: Loaded, settings: Descent) -> Result:
    """Fits and evaluates a table that has been read."""
    with naming(loaded.name):
        refuse_unfittable(loaded.folds, settings)
    found = descent.fit(loaded.folds, settings)
    evaluation = Evaluation.of(found)
    facts = data_facts(loaded.folds) | fit_facts(found)
    facts["left_out"] = loaded.folds.roles.left_out | found.left_out
    return Result(
        **facts,
        theta=found.theta,
        exact=dict(vars(evaluation.exact)),
        scores=evaluation.scores.to_json(),
        notes=[note.spelled(as_keywords) for note in evaluation.notes],
        _loaded=loaded,
        _fit=found,
        _evaluation=evaluation,
    )
