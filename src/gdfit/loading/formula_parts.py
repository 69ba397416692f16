"""Finds the parts of a formula, such as `area`, `log(x + 1)` and `x^2`, and never evaluates one."""

import ast
import math
import re
from collections.abc import Callable

from gdfit.common.errors import GdfitError
from gdfit.common.names import listing
from gdfit.model.design_file import MAX_POWER
from gdfit.model.terms import Part
from gdfit.model.variables import (
    DATE_PARTS,
    FUNCTIONS,
    Variable,
    columns_of,
    is_category,
    level_of,
    name_of,
)

_ALLOWED = (*FUNCTIONS, "I", "C", *DATE_PARTS)
_OPERATORS = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.Pow: "^"}
_NUMBER = r"(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_TOKEN = re.compile(
    rf"""`(?P<quoted>[^`]+)`
    | (?P<text>'[^']*'|"[^"]*")
    | (?P<number>{_NUMBER})(?![\w.])
    | (?P<function>[^\W\d][\w.]*)(?=\s*\()
    | (?P<name>\w[\w.]*)
    | (?P<sign>\*\*|\S)""",
    re.VERBOSE,
)
_SIGNS = ("~", "+", "-", "*", ":", "/", "(", ")", ".", "|", "^", "**")
_BRACKETED_PART = re.compile(r"\( (p\d+) \)")
_POWER_OF_PART = re.compile(rf"(p\d+) \^ (-? ?{_NUMBER})")


def mistake(problem: str, **fix: object) -> GdfitError:
    """An error in the formula."""
    return GdfitError(f"formula: {problem}", **fix)


class Parts:
    """Replaces each part by a placeholder, p0, p1, ..., so that formulaic sees only operators.

    `resolve` turns a column's name, as typed, into the table's.
    """

    def __init__(self, resolve: Callable[[str], str]) -> None:
        self._resolve = resolve
        self._placeholders: dict[Part, str] = {}
        self.by_placeholder: dict[str, Part] = {}
        self.references: dict[Variable, str] = {}

    def placeholder(self, part: Part) -> str:
        """The same one for each mention of a part."""
        name = self._placeholders.setdefault(part, f"p{len(self._placeholders)}")
        self.by_placeholder[name] = part
        return name

    def replaced(self, formula: str) -> str:
        """The formula, with placeholders for its parts."""
        tokens = list(_TOKEN.finditer(formula))
        for name in (token["function"] for token in tokens if token["function"]):
            if name not in _ALLOWED:
                raise mistake(f"there is no function {name}; use {listing(_ALLOWED)}")
        words = []
        while tokens:
            token = tokens[0]
            length = _call_length(tokens) if token["function"] else 1
            if token["number"] or token["sign"] in _SIGNS:
                words.append("^" if token[0] == "**" else token[0])
            else:
                words.append(self.placeholder(self._part(tokens[:length])))
            del tokens[:length]
        return self._with_powers(" ".join(words))

    def _with_powers(self, text: str) -> str:
        """A power of one part is that power. formulaic would read it as the part itself."""

        def raised(match: re.Match[str]) -> str:
            base, exponent = self.by_placeholder[match[1]], float(match[2].replace(" ", ""))
            return self.placeholder(_power(base, exponent))

        before = None
        while text != before:
            before, text = text, _POWER_OF_PART.sub(raised, _BRACKETED_PART.sub(r"\1", text))
        return text

    def _part(self, tokens: list[re.Match[str]]) -> Part:
        written = tokens[0].string[tokens[0].start() : tokens[-1].end()]
        if tokens[0]["sign"] or tokens[0]["text"]:
            raise mistake(
                f"{written} at character {tokens[0].start() + 1} has no meaning here. "
                "Put a name that has spaces or signs in `backticks`"
            )
        columns: dict[str, str] = {}
        code = []
        for token in tokens:
            if name := token["quoted"] or token["name"]:
                code.append(f"c{len(columns)}")
                columns[code[-1]] = self._resolve(name)
            else:
                code.append("**" if token[0] == "^" else token[0])
        try:
            variable = self._variable(ast.parse(" ".join(code), mode="eval").body, columns)
        except (SyntaxError, ValueError, OverflowError):
            raise mistake(
                f"cannot read {written}. A function takes one argument, made of columns, numbers "
                "and + - * / ^; C may take a reference level too, as in C(city, 'Leeds')"
            ) from None
        if not columns_of(variable):
            raise mistake(f"{written} uses no column")
        if isinstance(variable, tuple) and variable[0] == "^" and isinstance(variable[2], float):
            return _power(Part(variable[1]), variable[2])
        return Part(variable)

    def _variable(self, node: ast.expr, columns: dict[str, str]) -> Variable:
        """Only what is listed here is understood; all else is a ValueError."""

        def number(inner: ast.expr) -> Variable:
            if is_category(found := self._variable(inner, columns)):
                raise ValueError
            return found

        match node:
            case ast.Name(name) if name in columns:
                return columns[name]
            case ast.Constant(int() | float() as value) if math.isfinite(value):
                return float(value)
            case ast.UnaryOp(ast.USub(), operand):
                inner = number(operand)
                return -inner if isinstance(inner, float) else ("*", -1.0, inner)
            case ast.BinOp(left, operator, right) if type(operator) in _OPERATORS:
                return (_OPERATORS[type(operator)], number(left), number(right))
            case ast.Call(ast.Name("I"), [argument], []):
                return number(argument)
            case ast.Call(ast.Name("C"), [argument, *reference], []) if len(reference) < 2:
                inner = self._variable(argument, columns)
                category = inner if is_category(inner) else ("C", inner)
                for level in map(ast.literal_eval, reference):
                    is_number = isinstance(level, int | float)
                    self.references[category] = level_of(level) if is_number else str(level)
                return category
            case ast.Call(ast.Name(function), [argument], []) if function in _ALLOWED:
                return (function, number(argument))
        raise ValueError


def _call_length(tokens: list[re.Match[str]]) -> int:
    """How many tokens the call at the start takes, up to its closing bracket."""
    depth = 0
    for count, token in enumerate(tokens[1:], 2):
        depth += {"(": 1, ")": -1}.get(token[0], 0)
        if not depth:
            return count
    raise mistake(f"the bracket after {tokens[0][0]} is never closed")


def _power(base: Part, exponent: float) -> Part:
    if is_category(base.variable):
        raise mistake(f"{name_of(base.variable)} is a category, so it has no powers")
    power = base.power * exponent
    if power.is_integer() and 1 <= power <= MAX_POWER:
        return Part(base.variable, int(power))
    return Part(("^", base.variable, power))
