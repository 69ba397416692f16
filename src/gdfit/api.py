"""`gdfit.fit`: the pipeline's calls, in one process."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gdfit.assess.inference import infer
from gdfit.assess.scores import all_scores
from gdfit.common.errors import Spelling, as_keywords, naming
from gdfit.common.files import write
from gdfit.common.overwriting import check_run_folder
from gdfit.common.params import Reading, sorted_options, validated
from gdfit.common.rows import Floats
from gdfit.outputs.evaluation import describe_exact, describe_scores, evaluation_files
from gdfit.outputs.fitting import cautions, describe_run, fit_files, run_facts
from gdfit.outputs.prepared import data_facts, data_files, describe_data, describe_left_out
from gdfit.reading.read import read_table
from gdfit.solve.descent import History, Run
from gdfit.solve.fit import Solved
from gdfit.solve.model import Model
from gdfit.summary.reduce import summarise


@dataclass(frozen=True, repr=False)
class Result:
    """A fit. Its attributes are the keys of `gdfit fit --json`; print it for the table."""

    rows: int
    dropped: int
    target: str
    weight: str | None
    features: list[str]
    left_out: dict[str, str]
    status: str
    iterations: int
    cost: float
    gap: float | None
    alpha_limit: float
    theta: dict[str, float]
    exact: dict[str, Any]
    scores: dict[str, Any]
    reading: str  # what was read, in words
    _solved: Solved
    _run: Run

    @property
    def history(self) -> History:
        """The `iterations`, `costs` and `thetas` of the descent."""
        return self._run.history

    def to_dict(self) -> dict[str, Any]:
        return {
            name: value
            for name, value in vars(self).items()
            if name[0] != "_" and name != "reading"
        }

    def predict(self, table: object, **reading: Any) -> dict[str, Floats]:
        """The columns that `gdfit predict` adds, for a path or a frame."""
        from gdfit.predicting.tables import predicted_columns

        model = Model.of(self._solved, self._run.end)
        return predicted_columns(model, table, validated(Reading, reading))

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Writes the pipeline's models/, metrics/ and plots/ into a folder."""
        from gdfit.figures.gallery import figure_files
        from gdfit.outputs.baseline import baseline

        solved, run = self._solved, self._run
        model = Model.of(solved, run.end)
        library, files = baseline(solved.summary, {})
        files |= data_files(solved.summary) | fit_files(model, run)
        files |= evaluation_files(self.target, self.scores, self.exact, {})
        files |= figure_files(solved, model, library, run.history, self.exact, {})
        check_run_folder(Path(folder), files)
        write(files, Path(folder))

    def cautions(self, spell: Spelling = as_keywords) -> list[str]:
        """What a reader of this fit must know, such as a large gap."""
        return cautions(self._run, spell)

    def table(self) -> str:
        parts = [
            self.reading,
            describe_run(self._run),
            describe_exact(self.exact, self.theta),
            describe_scores(self.scores),
        ]
        return "\n\n".join(parts)

    def __repr__(self) -> str:
        return "\n\n".join([self.table(), *self.cautions()])


def fit(
    table: object, target: str | int | None = None, *, scheduler: str | None = None, **options: Any
) -> Result:
    """Fits a file, a folder of shards or a data frame.

    The options are the keys of params.yaml and of its `data` and `split` sections, such as
    `features`, `weight`, `missing`, `degree`, `intercept`, `alpha`, `ridge` and `holdout`.
    A mistake in them or in the table raises `GdfitError`.
    """
    data, split, descent = sorted_options({"target": target, **options})
    opened, summary = read_table(
        table, data, lambda t: (t, summarise(t, data, split)), scheduler=scheduler
    )
    with naming(opened.name):
        solved = Solved.of(summary, descent.ridge)
    run = solved.descend(descent)
    reading = describe_data(summary, opened.name, opened.description)
    facts = data_facts(summary) | run_facts(run)
    facts["left_out"] = summary.roles.left_out | solved.unfitted
    return Result(
        **facts,
        theta=dict(zip(solved.problem.basis.names, run.end.theta.tolist(), strict=True)),
        exact=infer(solved),
        scores=all_scores(solved, run.end.coefficients, descent),
        reading=f"{reading}\n{describe_left_out(solved.unfitted)}".rstrip(),
        _solved=solved,
        _run=run,
    )
