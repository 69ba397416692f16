"""Runs a command."""

import gc
import io
import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from gdfit import __version__
from gdfit.cli.parser import as_command, build_parser
from gdfit.common.errors import Spelling, reported
from gdfit.common.process import prepare_process


def _fit(
    spell: Spelling, file: Path, out: Path | None = None, json: bool = False, **options: Any
) -> None:
    gc.disable()  # imports make many objects and no garbage; not scanning them saves a tenth
    from gdfit.api import fit
    from gdfit.common.files import as_json

    gc.freeze()
    gc.enable()
    result = fit(file, **options)
    if out:
        result.save(out, spell)
    if json:
        sys.stdout.buffer.write(as_json(result.to_dict(spell)))
    else:
        print(result.table(spell), flush=True)
    for caution in result.cautions(spell):
        print(caution, file=sys.stderr)


def _predict(model: Path, file: Path, out: Path | None = None, **options: Any) -> None:
    from contextlib import nullcontext

    from gdfit.common.files import replacing
    from gdfit.common.options import validated
    from gdfit.common.overwriting import check_not_input, check_predictions_file
    from gdfit.common.params import Reading
    from gdfit.model.model_file import load
    from gdfit.predicting.tables import preamble, write_predictions

    check_not_input(out or Path("/dev/stdout"), [model, file])
    if out:
        check_predictions_file(out)
    loaded = load(model)
    for line in preamble(loaded):
        print(line, file=sys.stderr)
    with replacing(out) if out else nullcontext(sys.stdout.buffer) as stream:
        write_predictions(loaded, file, validated(Reading, options), stream)


def _score(model: Path, file: Path, json: bool = False, **options: Any) -> None:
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


def _init(file: Path | None = None, workflow: bool = False, **options: Any) -> None:
    from gdfit.project.starting.init import init

    print(init(file, options, workflow))


def _use(file: Path, **options: Any) -> None:
    from gdfit.project.starting.use import use

    print(use(file, options))


def _report(
    base: str,
    html: Path | None = None,
    fail_if_worse: float | None = None,
    accept: bool = False,
    github: bool = False,
) -> None:
    from gdfit.project.reviewing.report import report

    report(base, html, fail_if_worse, accept, github)


def _stage(name: str, arguments: list[str]) -> None:
    from gdfit.project.installed import run_stage

    run_stage(name, arguments)


def _verify() -> None:
    from gdfit.project.reviewing.verify import verify

    print(verify())


def main(arguments: Sequence[str] | None = None) -> None:
    """The `gdfit` command."""
    parser = build_parser()
    given = vars(parser.parse_args(arguments))
    # What is piped is data, in UTF-8. A stage's output goes to DVC's console.
    is_data = not sys.stdout.isatty() and given.get("command") != "stage"
    if is_data and isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    prepare_process()
    spell = partial(as_command, dict(given))
    commands: dict[str, Any] = {
        "fit": partial(_fit, spell),
        "predict": _predict,
        "score": _score,
        "init": _init,
        "use": _use,
        "report": _report,
        "verify": _verify,
        "stage": _stage,
    }
    if given.pop("version", False):
        print(f"gdfit {__version__}")
    elif command := given.pop("command", None):
        with reported(spell):
            commands[command](**given)
    else:
        parser.print_help()
