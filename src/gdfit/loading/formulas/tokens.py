"""Cuts a formula into words and signs, each in gdfit's own spelling."""
# ruff: noqa: RUF001

import re
from typing import NamedTuple

from gdfit.model.variables import DATE_PARTS, FUNCTIONS

ALLOWED = (*FUNCTIONS, "I", "C", *DATE_PARTS)
# The same functions, as people know them from NumPy, statsmodels and R. Letter case is free.
_SPELLINGS = (
    {name.lower(): name for name in ALLOWED}
    | {f"{module}.{name}": name for module in ("np", "numpy") for name in FUNCTIONS}
    | {"ln": "log", "factor": "C", "as.factor": "C", "treatment": "Treatment"}
)
# As word processors and East Asian keyboards write them.
_TYPESET = str.maketrans("～＋－−–＊×：／（），＾｜", "~+---**:/(),^|")
NUMBER = r"(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_TOKEN = re.compile(
    rf"""`(?P<quoted>[^`]+)`
    | (?P<text>'[^']*'|"[^"]*"|‘[^’]*’|“[^”]*”)
    | (?P<number>{NUMBER})(?![\w.])
    | (?P<function>[^\W\d][\w.]*)(?=\s*[(（])
    | (?P<name>\w[\w.]*)
    | (?P<sign>\*\*|\S)""",
    re.VERBOSE,
)


class Token(NamedTuple):
    """A word or a sign, and where it stands in the formula."""

    kind: str  # a group of _TOKEN
    text: str  # in gdfit's own spelling, and without its quotes
    start: int
    end: int


def tokens_of(formula: str) -> list[Token]:
    """The formula's words and signs."""
    tokens = []
    for match in _TOKEN.finditer(formula):
        kind = match.lastgroup or ""
        text = match[kind]
        if kind == "function":
            text = _SPELLINGS.get(text.lower(), text)
        elif kind == "text":
            text = text[1:-1]
        elif kind == "sign":
            text = "^" if text == "**" else text.translate(_TYPESET)
        tokens.append(Token(kind, text, *match.span()))
    return tokens
