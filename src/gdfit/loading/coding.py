"""From effects to terms: which levels get a term, and which powers can be centred."""

import math
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from itertools import combinations, product

from gdfit.common.errors import GdfitError
from gdfit.common.names import find, listing
from gdfit.common.rows import MAX_TERMS, MISSING_LEVEL, Roles
from gdfit.loading.specification import Specification
from gdfit.model.terms import INTERCEPT, Part, Term, meaning_of
from gdfit.model.variables import (
    WEEKDAYS,
    Variable,
    columns_of,
    gap_of,
    is_category,
    level_of,
    name_of,
    numbers_read,
    operation_of,
)

MAX_WIDE_TERMS = 5 * MAX_TERMS  # as many as a table may have columns

# The categories of one block of terms. True gives a category all its levels, False all but one.
Coding = dict[Variable, bool]


def check_terms(count: int, rows: int = 0) -> None:
    """Refuses a model past the limits. A factor's cost grows with the fewer of rows and terms."""
    limit = MAX_TERMS if rows > MAX_TERMS else MAX_WIDE_TERMS
    if count > limit:
        when = f" for more than {MAX_TERMS:,} rows" if limit == MAX_TERMS else ""
        raise GdfitError(
            f"the model has {count:,} terms or more, past the limit of {limit:,}{when}. "
            "Lower the degree, or choose fewer columns or products",
            features=["NAME", "NAME"],
        )


def ordered_levels(
    variable: Variable, found: Collection[str], roles: Roles, reference: str | None
) -> list[str]:
    """A category's levels in their natural order, but with the reference first."""
    column = columns_of(variable)[0]
    named = [level for level in found if level != MISSING_LEVEL]
    if operation_of(variable) == "weekday":
        levels = sorted(named, key=WEEKDAYS.index)
    elif numbers_read(variable) or column not in roles.categories:
        levels = sorted(named, key=float)
    else:
        declared = {level: at for at, level in enumerate(roles.orders.get(column, []))}
        levels = sorted(named, key=lambda level: (declared.get(level, len(declared)), level))
    doubtful = roles.never_reference.get(column, [])
    first = next((at for at, level in enumerate(levels) if level not in doubtful), 0)
    if MISSING_LEVEL in found:
        levels.append(MISSING_LEVEL)
    if reference is not None:
        if (chosen := _position(levels, reference)) is None:
            raise GdfitError(
                f"formula: {name_of(variable)} has no level {reference!r} to be the reference. "
                f"Choose among {listing(levels)}"
            )
        first = chosen
    return [levels[first], *levels[:first], *levels[first + 1 :]]


def _position(levels: list[str], wanted: str) -> int | None:
    """Of a level as typed; failing that, of the same number, as 2 is for 2.0."""
    at = find(levels, wanted)
    with suppress(ValueError):
        return find(levels, level_of(float(wanted))) if at is None else at
    return at


def coded_terms(
    specification: Specification, levels: dict[Variable, list[str]], gaps: Collection[Variable]
) -> list[Term]:
    """The model's terms. A variable with gaps is followed by their indicator."""
    codings = _codings(specification.effects, specification.intercept)
    terms = [INTERCEPT]
    indicated: set[str] = set()
    for effect in specification.effects:
        for coding in codings[effect]:
            parts = [p for p in effect if p.variable in coding or not is_category(p.variable)]
            choices = [_choices(part, coding, levels) for part in parts]
            check_terms(len(terms) - 1 + math.prod(map(len, choices)))
            # The first part varies fastest, as in R.
            terms += [term[::-1] for term in product(*choices[::-1])]
        for indicator in (gap_of(part.variable) for part in effect if part.variable in gaps):
            if name_of(indicator) not in indicated:  # x and log(x) have the same gaps
                indicated.add(name_of(indicator))
                terms.append((Part(indicator),))
    check_terms(len(terms) - 1)
    return terms


def _choices(part: Part, coding: Coding, levels: dict[Variable, list[str]]) -> list[Part]:
    """What stands for one part of an effect: a number itself, or a category's levels."""
    if not is_category(part.variable):
        return [part]
    chosen = levels[part.variable] if coding[part.variable] else levels[part.variable][1:]
    return [Part(part.variable, level=level) for level in chosen]


def _codings(effects: Sequence[Term], intercept: bool) -> dict[Term, list[Coding]]:
    """Codes each effect so that it adds just what the simpler ones lack, as statsmodels does.

    All the levels of a and b together span four pieces: the constant, a, b and a:b, the last
    three without their references. An effect takes the pieces that no other has taken yet.
    """
    taken: set[tuple[frozenset[Part], frozenset[Variable]]] = set()
    if intercept:
        taken.add((frozenset(), frozenset()))
    codings = {}
    for effect in sorted(effects, key=len):
        categories = [part.variable for part in effect if is_category(part.variable)]
        numbers = frozenset(part for part in effect if not is_category(part.variable))
        pieces = [p for p in _subsets(categories) if (numbers, frozenset(p)) not in taken]
        taken |= {(numbers, frozenset(piece)) for piece in pieces}
        codings[effect] = _joined([dict.fromkeys(piece, False) for piece in pieces])
    return codings


def _subsets(variables: list[Variable]) -> Iterator[tuple[Variable, ...]]:
    for size in range(len(variables) + 1):
        yield from combinations(variables, size)


def _joined(pieces: list[Coding]) -> list[Coding]:
    """A piece, with the one that lacks one of its categories, is that category in full."""
    for shorter, longer in combinations(pieces, 2):
        if len(longer) == len(shorter) + 1 and shorter.items() <= longer.items():
            (extra,) = longer.keys() - shorter.keys()
            longer[extra] = True
            return _joined([piece for piece in pieces if piece is not shorter])
    return pieces


def centred_terms(terms: list[Term], intercept: bool, centred: Collection[Variable]) -> list[Term]:
    """Each term, centred as far as the model has the lower terms that centring brings in."""
    if not centred:
        return terms
    present = set(map(meaning_of, terms if intercept else terms[1:]))

    def is_spanned(parts: list[Part]) -> bool:
        lowered = [[p._replace(power=p.power - k) for k in range(p.centred + 1)] for p in parts]
        return all(meaning_of(choice) in present for choice in product(*lowered))

    def of_term(term: Term) -> Term:
        parts = list(term)
        for at, part in enumerate(term):
            for count in range(1, part.power + 1) if part.variable in centred else ():
                further = [*parts[:at], part._replace(centred=count), *parts[at + 1 :]]
                if not is_spanned(further):
                    break
                parts = further
        return tuple(parts)

    return list(map(of_term, terms))
