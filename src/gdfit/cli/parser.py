"""The commands and their options."""

import argparse
import re
import shlex
from collections.abc import Callable, Container, Mapping
from pathlib import Path
from typing import Any

from gdfit.cli.flags import add_flags, as_flag
from gdfit.common.options import options_of
from gdfit.common.params import Data, Descent, Reading, Split

_EXAMPLES = """examples:
  gdfit fit houses.csv --target price
  gdfit fit houses.csv --features area,rooms --degree 2 --holdout 0.2 --out run
  gdfit fit data/cities.txt --alpha 0.02 --maxloop 1500
  gdfit predict run/models/model.json new.csv --out priced.csv
  gdfit score run/models/model.json july.csv
  gdfit init
  gdfit init houses.csv --target price --workflow
  gdfit use houses.csv --target price
  gdfit report main --fail-if-worse 1%
  gdfit verify"""


def _percent(text: str) -> float:
    if not re.fullmatch(r"\d+(\.\d+)?%|0", text):
        raise argparse.ArgumentTypeError("give a percentage, such as 1%")
    return float(text.rstrip("%")) / 100


def _add_file(parser: argparse.ArgumentParser, optional: bool = False) -> None:
    parser.add_argument(
        "file",
        # argparse hands its marker for "not given" to this too.
        type=lambda text: text if text == argparse.SUPPRESS else Path(text),
        nargs="?" if optional else None,
        metavar="FILE",
        help="text, Parquet, a workbook, or a folder of them",
    )
    add_flags(parser, "reading (found from the file unless given)", Reading)


def _add_table(parser: argparse.ArgumentParser, optional: bool = False) -> None:
    _add_file(parser, optional)
    add_flags(parser, "columns (by name, or by position from 1)", Data, options_of(Reading))
    add_flags(parser, "validation", Split)
    add_flags(parser, "descent", Descent)


def _add_fit(parser: argparse.ArgumentParser) -> None:
    _add_table(parser)
    parser.add_argument(
        "--out", type=Path, metavar="DIR", help="write models/, metrics/ and plots/ here"
    )
    parser.add_argument("--json", action="store_true", help="print the result as JSON")
    parser.add_argument("--scheduler", metavar="ADDRESS", help="read the table on a Dask cluster")


def _add_model(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", type=Path, metavar="MODEL", help="a models/model.json")
    _add_file(parser)


def _add_predict(parser: argparse.ArgumentParser) -> None:
    _add_model(parser)
    parser.add_argument("--out", type=Path, metavar="CSV", help="default: standard output")


def _add_score(parser: argparse.ArgumentParser) -> None:
    _add_model(parser)
    parser.add_argument("--json", action="store_true", help="print the scores as JSON")


def _add_init(parser: argparse.ArgumentParser) -> None:
    _add_table(parser, optional=True)
    parser.add_argument(
        "--workflow", action="store_true", help="also review pull requests in GitHub Actions"
    )


def _add_report(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "base",
        nargs="?",
        default="HEAD",
        metavar="BASE",
        help="a branch, commit or experiment (default: HEAD)",
    )
    parser.add_argument(
        "--html", type=Path, metavar="FILE", help="also write one self-contained page"
    )
    parser.add_argument(
        "--fail-if-worse",
        type=_percent,
        metavar="PERCENT",
        help="exit with 1 if RMSE rose by more, the data shifted or the change cannot be judged",
    )
    parser.add_argument(
        "--accept", action="store_true", help="pass a data shift or a change that cannot be judged"
    )
    parser.add_argument(
        "--github", action="store_true", help="in GitHub Actions, write the summary and a comment"
    )


def _add_stage(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME", help="such as fit")
    parser.add_argument("arguments", nargs="*", default=[], metavar="ARGUMENT")


# Each command's purpose, and what adds its options. commands.py has a function of the same name.
_COMMANDS: dict[str, tuple[str, Callable[[argparse.ArgumentParser], None] | None]] = {
    "fit": ("fit a table and print its coefficients", _add_fit),
    "predict": ("add a model's predictions to a table", _add_predict),
    "score": ("score a model on a table that has the target", _add_score),
    "init": ("set up the DVC pipeline here, on a table or on the example", _add_init),
    "use": ("move the DVC pipeline to a table", _add_table),
    "report": ("compare the workspace's results with a base, in Markdown", _add_report),
    "verify": ("recompute the pipeline in a scratch copy, and compare the results", None),
    "stage": ("run one stage, as the dvc.yaml of `gdfit init` does", _add_stage),
}


def build_parser(words: Container[str] = _COMMANDS) -> argparse.ArgumentParser:
    """A parser whose result holds only the options that were given.

    Adding options takes time, so only the commands that are among `words` get theirs.
    """
    shared: dict[str, Any] = {
        "formatter_class": argparse.RawDescriptionHelpFormatter,
        "argument_default": argparse.SUPPRESS,
    }
    summary = "Linear regression by gradient descent, checked against the exact answer."
    parser = argparse.ArgumentParser("gdfit", description=summary, epilog=_EXAMPLES, **shared)
    parser.add_argument("--version", action="store_true", help="print the version")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND")
    for name, (purpose, add_options) in _COMMANDS.items():
        examples = [line for line in _EXAMPLES.splitlines() if line.startswith(f"  gdfit {name}")]
        epilog = "\n".join(["examples:", *examples]) if examples else None
        own = commands.add_parser(name, help=purpose, description=purpose, epilog=epilog, **shared)
        if add_options and name in words:
            add_options(own)
    return parser


def as_command(given: Mapping[str, Any], fix: Mapping[str, object]) -> str:
    """The command that was run, with the options that mend it."""
    options = {**given, **fix}
    if fix.get("method") == "auto":
        options.pop("alpha", None)
    positional = [key for key in ("command", "model", "file", "base") if key in options]
    words = ["gdfit", *(str(options.pop(key)) for key in positional)]
    for name, value in options.items():
        words += as_flag(name, value)
    return shlex.join(words)
