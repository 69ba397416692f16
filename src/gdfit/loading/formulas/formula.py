"""Reads `data.formula`. formulaic expands its operators; it is imported only here."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from typing import Any, NamedTuple

from gdfit.common.errors import GdfitError
from gdfit.common.params import Column, Data
from gdfit.common.rows import Roles
from gdfit.loading.formulas.placeholders import Placeholders, mistake
from gdfit.loading.specification import Request, Specification, categories_in, column_named
from gdfit.model.terms import Atom, Term, columns_in, meaning_of, unique_names, variables_in
from gdfit.model.variables import (
    DATE_PARTS,
    Variable,
    columns_of,
    is_category,
    name_of,
    numbers_read,
    operation_of,
)

# formulaic tries each combination, some 100,000 a second, before it drops those that repeat.
_MAX_COMBINATIONS = 200_000
_ANY_COLUMN = "\0"  # stands for the columns of `.`, while they are not yet known
_PLAIN_SUM = re.compile(r"p\d+( \+ p\d+)*")  # of placeholders, which leaves nothing to expand


class _Parsed(NamedTuple):
    """What a formula says."""

    target: Variable | None
    templates: list[Term]
    intercept: bool
    references: dict[Variable, str]
    mentioned: list[str]  # the columns named anywhere, also those taken away with -
    absorbed: list[Variable]  # the categories after |

    @property
    def terms(self) -> list[Term]:
        """The templates, and the absorbed categories as if they were among them."""
        return [*self.templates, *((Atom(category),) for category in self.absorbed)]


def formula_request(data: Data) -> Request:
    """The columns that the formula needs, known before the table is opened."""
    if data.features:
        raise mistake("it clashes with `features`, since both choose the columns", features=None)
    if data.degree != 1:
        raise mistake("it clashes with `degree`. Write its powers as x + x^2", degree=1)
    parsed = _parse(data.formula or "", str, [_ANY_COLUMN])
    target, *others = columns_of(parsed.target) if parsed.target else [data.target]
    used = columns_in(parsed.terms)
    named: list[Column] = [column for column in used if column != _ANY_COLUMN]
    if target in named:
        raise mistake(f"{target} is the target, so it cannot also be a feature")
    variables = variables_in(parsed.terms)
    codes = [name for name in used if ("C", name) in variables]
    update = {"target": target, "categories": [*(data.categories or []), *codes]}
    keys: list[Column] = [column for column in others if column is not None]
    if _ANY_COLUMN not in used:
        return Request(data.replaced(**update, features=named), [], keys)
    # With `.`, a column that is only named to be taken away need not be read.
    widest = _parse(data.formula or "", str, [_ANY_COLUMN, *parsed.mentioned])
    kept = {*columns_in(widest.terms), target, *keys}
    ignore = [*(data.ignore or []), *(name for name in parsed.mentioned if name not in kept)]
    listed = [name for name in data.categories or [] if name not in ignore]
    return Request(data.replaced(**update, ignore=ignore), [*named, *listed], keys)


def formula_specification(data: Data, roles: Roles) -> Specification:
    """The formula, over the columns of the open table."""
    parsed = _parse(data.formula or "", lambda name: column_named(name, roles), roles.features)
    if data.target is not None and column_named(data.target, roles) != roles.target:
        raise mistake(f"it fits {roles.target}, but `target` is {data.target}", target=None)
    categories = categories_in(data, roles)
    target = parsed.target or roles.target
    _check_kinds(target, roles)
    templates: dict[frozenset[Atom], Term] = {}
    for template in parsed.templates:
        atoms = tuple(_typed(atom, categories) for atom in template)
        templates.setdefault(meaning_of(atoms), tuple(dict.fromkeys(atoms)))
    for variable in [*variables_in(templates.values()), *parsed.absorbed]:
        _check_kinds(variable, roles)
    intercept = parsed.intercept and data.intercept
    wanted = Specification(target, list(templates.values()), intercept, parsed.references, [])
    return reduce(Specification.absorbing, parsed.absorbed, wanted)


def _typed(atom: Atom, categories: set[str]) -> Atom:
    """The atom, as a category if its column is one."""
    if atom.variable not in categories:
        return atom
    if atom.power > 1:
        raise mistake(f"{atom.variable} is a category, so it has no powers")
    return Atom(("C", atom.variable))


def _check_kinds(variable: Variable, roles: Roles) -> None:
    """Refuses a function of text, and a date's function of what is no date."""
    name, operation = name_of(variable), operation_of(variable)
    for column in numbers_read(variable):
        if operation in DATE_PARTS and column not in roles.dates:
            raise mistake(f"{name} needs a date, and {column!r} holds none")
        if column in roles.categories:
            raise mistake(f"{name} needs numbers, but {column!r} holds text")


def _parse(formula: str, resolve: Callable[[str], str], dot: Sequence[str]) -> _Parsed:
    """Reads a formula. `resolve` finds a column by its name, and `.` stands for `dot`."""
    placeholders = Placeholders(resolve)
    try:
        text = placeholders.replaced(formula)
        mentioned = columns_in([tuple(placeholders.atoms.values())])
        left, _, right = text.rpartition("~")
        right, bar, after = right.partition("|")
        absorbed = _absorbed(placeholders, after) if bar else []
        free = [column for column in dot if ("C", column) not in absorbed]
        terms = _expanded(right, [placeholders.of(Atom(column)) for column in free])
    except SyntaxError as error:
        problem = re.sub(r"\bp\d+\b", lambda p: _name(placeholders, p[0]), str(error))
        raise mistake(f"cannot read {formula!r}: {problem}") from None
    except RecursionError:
        raise mistake("it is too long or too deeply nested. Use . for many columns") from None
    templates = [_product(placeholders, term) for term in terms if term != ["1"]]
    if not templates and not absorbed:
        raise mistake("it names no feature. Write it as y ~ x + z, or y ~ . for all columns")
    target = _target(placeholders, left.strip()) if left.strip() else None
    return _Parsed(target, templates, ["1"] in terms, placeholders.references, mentioned, absorbed)


def _absorbed(placeholders: Placeholders, after: str) -> list[Variable]:
    """The categories after |. Whatever a column holds, it is a category there."""
    found = [placeholders.atoms.get(word.strip()) for word in after.split("+")]
    variables = [atom.variable for atom in found if atom and atom.power == 1]
    if len(variables) < len(found):
        raise mistake("after | belong categories joined by +, as in y ~ x | shop + year")
    return [v if is_category(v) else ("C", v) for v in variables]


def _name(placeholders: Placeholders, placeholder: str) -> str:
    return unique_names([(placeholders.atoms[placeholder],)])[0]


def _expanded(right: str, dot: list[str]) -> list[list[str]]:
    """The terms of a right-hand side, each as its placeholders, the simplest first."""
    if _PLAIN_SUM.fullmatch(right.strip()):  # spares the half second that formulaic takes to import
        return [["1"], *([name] for name in dict.fromkeys(right.strip().split(" + ")))]
    from formulaic.errors import FormulaicError
    from formulaic.parser import DefaultFormulaParser

    parser = DefaultFormulaParser()
    try:
        if _combinations(parser.get_ast(right), len(dot)) > _MAX_COMBINATIONS:
            raise mistake("it crosses too many columns with each other. Choose fewer products")
        expanded = parser.get_terms(right, context={"__formulaic_variables_available__": dot})
    except FormulaicError as error:
        raise SyntaxError(str(error).partition("\n")[0]) from None
    return sorted(([factor.expr for factor in term.factors] for term in expanded.root), key=len)


def _combinations(node: Any, dot: int) -> float:
    """At most how many terms formulaic will try for this node of its syntax tree."""
    if not hasattr(node, "operator"):
        return 1
    symbol, counts = node.operator.symbol, [_combinations(inner, dot) for inner in node.args]
    if symbol == ".":
        return dot
    if symbol == "^":
        exponent = str(node.args[1])
        if not exponent.isdecimal():
            raise mistake("a power of several terms must be a whole number, as in (a + b + c)^2")
        return float(min(max(counts[0], 2), _MAX_COMBINATIONS) ** min(int(exponent), 30))
    if symbol in ("*", ":"):
        return counts[0] * counts[1] + (sum(counts) if symbol == "*" else 0)
    return sum(counts)


def _product(placeholders: Placeholders, names: Iterable[str]) -> Term:
    """The template that these placeholders multiply to."""
    powers: Counter[Variable] = Counter()
    for name in names:
        if name not in placeholders.atoms:
            raise mistake(f"{name} is no term. Put arithmetic inside I(), as in I({name} * x)")
        atom = placeholders.atoms[name]
        powers[atom.variable] += atom.power
    return tuple(Atom(variable, power) for variable, power in powers.items())


def _target(placeholders: Placeholders, left: str) -> Variable:
    atom = placeholders.atoms.get(left)
    if atom is None or is_category(atom.variable):
        raise GdfitError("formula: before ~ belongs one number, such as y, log(y) or I(y / n)")
    return atom.variable if atom.power == 1 else ("^", atom.variable, float(atom.power))
