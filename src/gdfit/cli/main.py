"""Runs a command."""

import io
import sys
from collections.abc import Sequence
from functools import partial

from gdfit import __version__
from gdfit.cli import commands
from gdfit.cli.parser import as_command, build_parser
from gdfit.common.errors import reported
from gdfit.common.process import prepare_process


def main(arguments: Sequence[str] | None = None) -> None:
    """The `gdfit` command."""
    arguments = sys.argv[1:] if arguments is None else arguments
    parser = build_parser(arguments)
    given = vars(parser.parse_args(arguments))
    # What is piped is data, in UTF-8. A stage's output goes to DVC's console.
    is_data = not sys.stdout.isatty() and given.get("command") != "stage"
    if is_data and isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    prepare_process()
    spell = partial(as_command, dict(given))
    if given.pop("version", False):
        print(f"gdfit {__version__}")
    elif command := given.pop("command", None):
        if command == "fit":
            given["spell"] = spell  # its notes suggest commands too
        with reported(spell):
            getattr(commands, command)(**given)
    else:
        parser.print_help()
