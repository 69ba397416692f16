"""Finds the atoms of a formula, such as `area`, `log(x + 1)` and `x^2`, and never evaluates one."""

import ast
import math
import re
from collections.abc import Callable

from gdfit.common.errors import GdfitError
from gdfit.common.names import listing, shortened
from gdfit.loading.formulas.tokens import ALLOWED, NUMBER, Token, tokens_of
from gdfit.model.design_file import MAX_POWER
from gdfit.model.terms import Atom
from gdfit.model.variables import Variable, columns_of, is_category, name_of

# What to do in place of functions that R and statsmodels have.
_INSTEAD = {
    "poly": "write the powers, as in x + x^2",
    "q": "put the name in `backticks`",
    "log2": "use log, which gives the same fit",
    "log10": "use log, which gives the same fit",
}
_MOST_QUOTED = 80  # characters of a formula in a message
_OPERATORS = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.Pow: "^"}
_SIGNS = ("~", "+", "-", "*", ":", "/", "(", ")", ".", "|", "^")
_BRACKETED_ATOM = re.compile(r"\( (p\d+) \)")
# x ^ 2, x ^ - 1, or x ^ ( 1 / 3 )
_POWER_OF_ATOM = re.compile(
    rf"""(?P<base>p\d+) [ ]\^[ ] (?P<bracket>\([ ])? (?P<over>-?[ ]?{NUMBER})
    (?(bracket) (?:[ ]/[ ](?P<under>{NUMBER}))? [ ]\) ) (?!\S|[ ]\^)""",
    re.VERBOSE,
)
# A number that is no exponent, and no 0 or 1 for the intercept.
_LOOSE_NUMBER = re.compile(rf"(?<!\S)(?<!\^ )(?:[01](?= [*/:])|(?![01](?!\S)){NUMBER})(?!\S)")


class _NotUnderstoodError(Exception):
    """Python's syntax, but none of a formula's."""


def mistake(problem: str, **fix: object) -> GdfitError:
    """An error in the formula."""
    return GdfitError(f"formula: {problem}", **fix)


class Placeholders:
    """Replaces each atom by a placeholder, p0, p1, ..., so that formulaic sees only operators.

    `resolve` turns a column's name, as typed, into the table's.
    """

    def __init__(self, resolve: Callable[[str], str]) -> None:
        self._resolve = resolve
        self._names: dict[Atom, str] = {}
        self.atoms: dict[str, Atom] = {}  # by placeholder
        self.references: dict[Variable, str] = {}  # as in C(city, 'Leeds')

    def of(self, atom: Atom) -> str:
        """The atom's placeholder, which is the same for each mention of it."""
        name = self._names.setdefault(atom, f"p{len(self._names)}")
        self.atoms[name] = atom
        return name

    def replaced(self, formula: str) -> str:
        """The formula, with placeholders for its atoms."""
        tokens = tokens_of(formula)
        for token in tokens:
            _check(token, formula)
        words: list[str] = []
        while tokens:
            token = tokens[0]
            length = _call_length(tokens) if token.kind == "function" else 1
            if token.kind == "number" or (token.kind == "sign" and token.text in _SIGNS):
                words.append(token.text)
            else:
                atom = self._atom(tokens[:length], formula)
                if words and words[-1] in self.atoms:
                    raise _misplaced(token, formula, "needs a + before it")
                words.append(self.of(atom))
            del tokens[:length]
        if words.count("(") != words.count(")"):
            raise mistake(f"the brackets of {formula!r} do not pair up")
        text = self._with_powers(" ".join(words))
        if number := _LOOSE_NUMBER.search(text):
            raise mistake(
                f"the number {number[0]} is no term. Put arithmetic inside I(), as in I(x / 2), "
                "and a column that is named by a number in `backticks`"
            )
        return text

    def _with_powers(self, text: str) -> str:
        """Makes each power of one atom an atom of its own, since formulaic would read x^2 as x."""

        def raised(match: re.Match[str]) -> str:
            over, under = float(match["over"].replace(" ", "")), float(match["under"] or 1)
            exponent = over / under if under else math.inf
            return self.of(_power(self.atoms[match["base"]], exponent))

        before = None
        while text != before:
            before, text = text, _POWER_OF_ATOM.sub(raised, _BRACKETED_ATOM.sub(r"\1", text))
        return text

    def _atom(self, tokens: list[Token], formula: str) -> Atom:
        """The atom that these tokens spell: a column, or a call with all its arguments."""
        written = shortened(formula[tokens[0].start : tokens[-1].end], _MOST_QUOTED)
        if tokens[0].kind in ("sign", "text"):
            raise _misplaced(tokens[0], formula, "has no meaning here")
        # Python's parser gets no word of the user's but the functions' names: it would take a
        # column called `class` for a keyword.
        words: dict[str, Token] = {}
        code = []
        for token in tokens:
            if token.kind in ("function", "sign"):
                code.append("**" if token.text == "^" else token.text)
            else:
                code.append(f"w{len(words)}")
                words[code[-1]] = token
        try:
            variable = self._variable(ast.parse(" ".join(code), mode="eval").body, words)
        except (SyntaxError, MemoryError, _NotUnderstoodError):  # the parser's stack is small
            raise mistake(
                f"cannot read {written}. A function takes one argument, made of columns, numbers "
                "and + - * / ^; C may take a reference level too, as in C(city, 'Leeds')"
            ) from None
        if not columns_of(variable):
            raise mistake(f"{written} uses no column")
        if isinstance(variable, tuple) and variable[0] == "^" and isinstance(variable[2], float):
            return _power(Atom(variable[1]), variable[2])
        return Atom(variable)

    def _variable(self, node: ast.expr, words: dict[str, Token]) -> Variable:
        """The variable in a node of Python's syntax tree. Only the cases here are understood."""

        def number(inner: ast.expr) -> Variable:
            if is_category(found := self._variable(inner, words)):
                raise _NotUnderstoodError
            return found

        match node:
            case ast.Name(word) if words[word].kind in ("name", "quoted"):
                return self._resolve(words[word].text)
            case ast.Name(word) if words[word].kind == "number":
                if math.isfinite(value := float(words[word].text)):
                    return value
            case ast.UnaryOp(ast.USub(), operand):
                inner = number(operand)
                return -inner if isinstance(inner, float) else ("*", -1.0, inner)
            case ast.BinOp(left, operator, right) if type(operator) in _OPERATORS:
                return (_OPERATORS[type(operator)], number(left), number(right))
            case ast.Call(ast.Name("I"), [argument], []):
                return number(argument)
            case ast.Call(ast.Name("C"), [argument, *others], keywords):
                inner = self._variable(argument, words)
                category = inner if is_category(inner) else ("C", inner)
                if others or keywords:
                    self.references[category] = _reference(others, keywords, words)
                return category
            case ast.Call(ast.Name(function), [argument], []) if function in ALLOWED:
                return (function, number(argument))
        raise _NotUnderstoodError


def _reference(
    arguments: list[ast.expr], keywords: list[ast.keyword], words: dict[str, Token]
) -> str:
    """The level in C(city, 'Leeds'), C(city, Leeds) or C(city, Treatment(reference='Leeds'))."""
    named = [k.value for k in keywords if k.arg and words[k.arg].text in ("ref", "reference")]
    if len(named) < len(keywords):
        raise _NotUnderstoodError
    match [*arguments, *named]:
        case [ast.Call(ast.Name("Treatment"), inner, inner_keywords)]:
            return _reference(inner, inner_keywords, words)
        case [ast.UnaryOp(ast.USub(), ast.Name(word))] if words[word].kind == "number":
            return f"-{words[word].text}"
        case [ast.Name(word)]:
            return words[word].text
    raise _NotUnderstoodError


def _check(token: Token, formula: str) -> None:
    """Refuses a function or a sign that formulas do not have."""
    if token.kind == "function" and token.text not in (*ALLOWED, "Treatment"):
        usual = f"use {listing(ALLOWED)}, or put a column's name that has brackets in `backticks`"
        instead = _INSTEAD.get(token.text.lower().removeprefix("np."), usual)
        raise mistake(f"there is no function {token.text}; {instead}")
    if token.kind == "sign" and token.text not in (*_SIGNS, ",", "="):
        raise _misplaced(token, formula, "has no meaning here")


def _misplaced(token: Token, formula: str, problem: str) -> GdfitError:
    return mistake(
        f"{formula[token.start : token.end]} at character {token.start + 1} {problem}. "
        "Put a name that has spaces or signs in `backticks`"
    )


def _call_length(tokens: list[Token]) -> int:
    """How many tokens the call at the start takes, up to its closing bracket."""
    depth = 0
    for count, token in enumerate(tokens[1:], 2):
        if token.kind == "sign":
            depth += {"(": 1, ")": -1}.get(token.text, 0)
        if not depth:
            return count
    raise mistake(f"the bracket after {tokens[0].text} is never closed")


def _power(base: Atom, exponent: float) -> Atom:
    """A small whole power stays a power, which can be centred. Any other is a variable."""
    if is_category(base.variable):
        raise mistake(f"{name_of(base.variable)} is a category, so it has no powers")
    power = base.power * exponent
    if not math.isfinite(power):
        raise mistake(f"the power of {name_of(base.variable)} is too large")
    if power.is_integer() and 1 <= power <= MAX_POWER:
        return Atom(base.variable, int(power))
    return Atom(("^", base.variable, power))
