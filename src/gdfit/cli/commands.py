"""What each command does. It gets the options that were given, and imports only what it needs."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

from gdfit.common.errors import Spelling


@contextmanager
def _importing() -> Iterator[None]:
    """Imports make many objects and no garbage. Not searching them saves a tenth of a short run."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def fit(
    spell: Spelling, file: Path, out: Path | None = None, json: bool = False, **options: Any
) -> None:
    """Fits a table, and prints the result."""
    with _importing():
        from gdfit import api
        from gdfit.common.files import as_json

    result = api.fit(file, **options)
    if out:
        result.save(out, spell)
    if json:
        sys.stdout.buffer.write(as_json(result.to_dict(spell)))
    else:
        print(result.table(spell), flush=True)
    for caution in result.cautions(spell):
        print(caution, file=sys.stderr)


def predict(model: Path, file: Path, out: Path | None = None, **options: Any) -> None:
    """Writes a table with a model's predictions added."""
    with _importing():
        from gdfit.common.files import replacing
        from gdfit.common.overwriting import check_not_input, check_predictions_file
        from gdfit.model.model_file import load
        from gdfit.predicting.tables import preamble, reading_of, write_predictions

    check_not_input(out or Path("/dev/stdout"), [model, file])
    if out:
        check_predictions_file(out)
    loaded = load(model)
    for line in preamble(loaded):
        print(line, file=sys.stderr)
    with replacing(out) if out else nullcontext(sys.stdout.buffer) as stream:
        write_predictions(loaded, file, reading_of(options), stream)


def score(model: Path, file: Path, json: bool = False, **options: Any) -> None:
    """Prints a model's scores on a table."""
    with _importing():
        from gdfit.common.files import as_json
        from gdfit.common.printing import aligned
        from gdfit.model.model_file import load
        from gdfit.model.variables import name_of
        from gdfit.predicting.scoring import score_table
        from gdfit.predicting.tables import preamble, reading_of

    loaded = load(model)
    found = score_table(loaded, file, reading_of(options))
    scores, cautions = found.score.to_json(), preamble(loaded)
    if found.score.rmse_in_units is not None:
        cautions.append(f"All scores but rmse_in_units are of {name_of(loaded.design.target)}.")
    if found.skipped:
        cautions.append(
            f"Rows left out for a gap, a new level or a weight of 0: {found.skipped:,}."
        )
    if json:
        sys.stdout.buffer.write(as_json(scores))
    else:
        print(aligned(list(scores.items())), flush=True)
    for caution in cautions:
        print(caution, file=sys.stderr)


def init(file: Path | None = None, workflow: bool = False, **options: Any) -> None:
    """Sets up the pipeline in the current folder."""
    from gdfit.project.starting import init

    print(init.init(file, options, workflow))


def use(file: Path, **options: Any) -> None:
    """Moves the pipeline to a table."""
    from gdfit.project.starting import use

    print(use.use(file, options))


def report(
    base: str,
    html: Path | None = None,
    fail_if_worse: float | None = None,
    accept: bool = False,
    github: bool = False,
) -> None:
    """Compares the workspace's results with a base."""
    from gdfit.project.reviewing import report

    report.report(base, html, fail_if_worse, accept, github)


def stage(name: str, arguments: list[str]) -> None:
    """Runs one stage of the installed pipeline."""
    from gdfit.project.installed import run_stage

    run_stage(name, arguments)


def verify() -> None:
    """Recomputes the pipeline, and compares the results."""
    from gdfit.project.reviewing import verify

    print(verify.verify())
