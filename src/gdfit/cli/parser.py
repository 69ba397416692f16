"""The commands and their options."""

import argparse
import re
import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Any

_EXAMPLES = """examples:
  gdfit fit houses.csv --target price
  gdfit fit houses.csv --features area,rooms --degree 2 --holdout 0.2 --out run
  gdfit fit data/cities.txt --alpha 0.02 --maxloop 1500
  gdfit predict run/models/model.json new.csv --out priced.csv
  gdfit use houses.csv --target price
  gdfit report main --fail-if-worse 1%
  gdfit verify"""


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]


def _alpha(text: str) -> float | str:
    try:
        return float(text)
    except ValueError:
        return text


def _header(text: str) -> bool | int | str:
    return int(text) if text.isdecimal() else {"true": True, "false": False}.get(text.lower(), text)


def _percent(text: str) -> float:
    if not re.fullmatch(r"\d+(\.\d+)?%|0", text):
        raise argparse.ArgumentTypeError("give a percentage, such as 1%")
    return float(text.rstrip("%")) / 100


def _add_reading(parser: argparse.ArgumentParser, dropping: str) -> None:
    parser.add_argument(
        "file", type=Path, metavar="FILE", help="text, gzip, Parquet, xlsx, or a folder of them"
    )
    add = parser.add_argument_group("reading (found from the file unless given)").add_argument
    add("--missing", choices=["error", "drop"], help=f"drop: {dropping} (default: error)")
    add(
        "--separator",
        type=lambda text: text.replace(r"\t", "tab"),
        help="one character, tab or space",
    )
    add("--decimal", metavar="MARK", help="the decimal mark: . or ,")
    add("--header", type=_header, metavar="LINE", help="true, false, or the header's line number")
    add("--encoding", help="such as utf-8, gbk or cp1252")
    add("--sheet", help="a workbook's sheet, by name or position")


def _add_table(parser: argparse.ArgumentParser) -> None:
    _add_reading(parser, "leave out rows with a missing value")
    add = parser.add_argument_group("columns (by name, or by position from 1)").add_argument
    add("--target", help="the column to predict (default: the last)")
    add("--features", type=_names, metavar="A,B", help="default: every other usable column")
    add("--ignore", type=_names, metavar="A,B", help="columns to leave out")
    add("--weight", help="a column of row weights")
    add("--case", choices=["keep", "merge"], help="for levels that differ only in letter case")
    add("--degree", type=int, help="also fit powers of each number column, up to this")
    add("--no-intercept", dest="intercept", action="store_false", help="fit through the origin")


def _add_fit(parser: argparse.ArgumentParser) -> None:
    _add_table(parser)
    add = parser.add_argument_group("descent").add_argument
    add(
        "--method",
        choices=["auto", "batch", "momentum"],
        help="default: auto; batch if given an alpha",
    )
    add("--alpha", type=_alpha, help="the learning rate, or auto")
    add("--maxloop", type=float, help="most updates of theta (default: 1500)")
    add("--epsilon", type=float, help="stop under this cost (default: 0)")
    add("--scale", action="store_true", help="descend on standardised columns")
    add("--ridge", type=float, help="penalty on the standardised coefficients (default: 0)")
    add = parser.add_argument_group("validation").add_argument
    add("--folds", type=int, help="for cross-validation (default: 5)")
    add("--holdout", type=float, help="share of the rows to keep out of the fit (default: 0)")
    add("--seed", type=int, help="for folds, hold-out and sample (default: 0)")
    parser.add_argument(
        "--out", type=Path, metavar="DIR", help="write models/, metrics/ and plots/ here"
    )
    parser.add_argument("--json", action="store_true", help="print the result as JSON")
    parser.add_argument("--scheduler", metavar="ADDRESS", help="read the table on a Dask cluster")


def build_parser() -> argparse.ArgumentParser:
    shared: dict[str, Any] = {
        "formatter_class": argparse.RawDescriptionHelpFormatter,
        "argument_default": argparse.SUPPRESS,
    }
    summary = "Linear regression by gradient descent, checked against the exact answer."
    parser = argparse.ArgumentParser("gdfit", description=summary, epilog=_EXAMPLES, **shared)
    parser.add_argument("--version", action="store_true", help="print the version")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND")

    def command(name: str, purpose: str) -> argparse.ArgumentParser:
        examples = [line for line in _EXAMPLES.splitlines() if line.startswith(f"  gdfit {name}")]
        epilog = "\n".join(["examples:", *examples])
        return commands.add_parser(name, help=purpose, description=purpose, epilog=epilog, **shared)

    _add_fit(command("fit", "fit a table and print its coefficients"))

    predict = command("predict", "add a model's predictions to a table")
    predict.add_argument("model", type=Path, metavar="MODEL", help="a models/model.json")
    _add_reading(predict, "leave the prediction empty where a value is missing")
    predict.add_argument("--out", type=Path, metavar="CSV", help="default: standard output")

    _add_table(command("use", "move the DVC pipeline to a table"))

    add = command("report", "compare the workspace's results with a base, in Markdown").add_argument
    add(
        "base",
        nargs="?",
        default="HEAD",
        metavar="BASE",
        help="a branch, commit or experiment (default: HEAD)",
    )
    add("--html", type=Path, metavar="FILE", help="also write one self-contained page")
    add(
        "--fail-if-worse", type=_percent, metavar="PERCENT", help="exit with 1 if RMSE rose by more"
    )
    add(
        "--github",
        action="store_true",
        help="in GitHub Actions, write the job summary and a comment",
    )

    command("verify", "recompute the pipeline in a scratch copy, and compare the results")
    return parser


def as_command(given: Mapping[str, Any], fix: Mapping[str, object]) -> str:
    """The command that was run, with the options that mend it."""
    options = {**given, **fix}
    if fix.get("method") == "auto":
        options.pop("alpha", None)
    words = [
        "gdfit",
        *(str(options.pop(key)) for key in ("command", "model", "file", "base") if key in options),
    ]
    for name, value in options.items():
        flag = "--no-intercept" if name == "intercept" else f"--{name}"
        if isinstance(value, bool) and name != "header":
            words.append(flag)
            continue
        text = ",".join(value) if isinstance(value, list) else str(value)
        words += [f"{flag}={text}"] if text.startswith("-") else [flag, text]
    return shlex.join(words)
