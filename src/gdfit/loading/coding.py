"""From templates to terms: which levels get a term, and which powers can be centred."""

import math
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from itertools import combinations, product

from gdfit.common.errors import GdfitError
from gdfit.common.names import find, listing
from gdfit.common.rows import MAX_TERMS, MISSING_LEVEL, Roles
from gdfit.loading.specification import Specification
from gdfit.model.terms import INTERCEPT, Atom, Term, meaning_of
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

# The categories of one run of terms. True gives a category all its levels, False all but one.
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
    # The reference is the first level that is no word for a gap, unless another is asked for.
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
    """Where a level stands: one that is spelled so, or else the same number, as 2 is for 2.0."""
    at = find(levels, wanted)
    with suppress(ValueError):
        return find(levels, level_of(float(wanted))) if at is None else at
    return at


def coded_terms(
    specification: Specification, levels: dict[Variable, list[str]], gaps: Collection[Variable]
) -> list[Term]:
    """The model's terms. A variable with gaps is followed by their indicator."""
    codings = _codings(specification.templates, specification.intercept)
    terms = [INTERCEPT]
    indicated: set[str] = set()
    for template in specification.templates:
        for coding in codings[template]:
            atoms = [a for a in template if a.variable in coding or not is_category(a.variable)]
            choices = [_choices(atom, coding, levels) for atom in atoms]
            check_terms(len(terms) - 1 + math.prod(map(len, choices)))
            # The first atom varies fastest, as in R.
            terms += [term[::-1] for term in product(*choices[::-1])]
        for indicator in (gap_of(atom.variable) for atom in template if atom.variable in gaps):
            if name_of(indicator) not in indicated:  # x and log(x) have the same gaps
                indicated.add(name_of(indicator))
                terms.append((Atom(indicator),))
    check_terms(len(terms) - 1)
    return terms


def _choices(atom: Atom, coding: Coding, levels: dict[Variable, list[str]]) -> list[Atom]:
    """What stands for one atom of a template: a number itself, or a category's levels."""
    if not is_category(atom.variable):
        return [atom]
    chosen = levels[atom.variable] if coding[atom.variable] else levels[atom.variable][1:]
    return [Atom(atom.variable, level=level) for level in chosen]


def _codings(templates: Sequence[Term], intercept: bool) -> dict[Term, list[Coding]]:
    """Codes each template so that it adds just what the simpler ones lack, as statsmodels does.

    All the levels of a and b together span four spaces: the constant, a, b and a:b, the last
    three without their references. A template takes the spaces that no simpler one has taken.
    """
    taken: set[tuple[frozenset[Atom], frozenset[Variable]]] = set()
    if intercept:
        taken.add((frozenset(), frozenset()))
    codings = {}
    for template in sorted(templates, key=len):
        categories = [atom.variable for atom in template if is_category(atom.variable)]
        numbers = frozenset(atom for atom in template if not is_category(atom.variable))
        spaces = [s for s in _subsets(categories) if (numbers, frozenset(s)) not in taken]
        taken |= {(numbers, frozenset(space)) for space in spaces}
        codings[template] = _joined([dict.fromkeys(space, False) for space in spaces])
    return codings


def _subsets(variables: list[Variable]) -> Iterator[tuple[Variable, ...]]:
    for size in range(len(variables) + 1):
        yield from combinations(variables, size)


def _joined(spaces: list[Coding]) -> list[Coding]:
    """Joins two spaces that differ by one category into one, which has all its levels."""
    for shorter, longer in combinations(spaces, 2):
        if len(longer) == len(shorter) + 1 and shorter.items() <= longer.items():
            (extra,) = longer.keys() - shorter.keys()
            longer[extra] = True
            return _joined([space for space in spaces if space is not shorter])
    return spaces


def centred_terms(terms: list[Term], intercept: bool, centred: Collection[Variable]) -> list[Term]:
    """Each term, centred as far as the model has the lower terms that centring brings in."""
    if not centred:
        return terms
    present = set(map(meaning_of, terms if intercept else terms[1:]))

    def is_spanned(atoms: list[Atom]) -> bool:
        """Whether the model has every raw term that these atoms multiply out to."""
        lowered = [[a._replace(power=a.power - k) for k in range(a.centred + 1)] for a in atoms]
        return all(meaning_of(choice) in present for choice in product(*lowered))

    def of_term(term: Term) -> Term:
        atoms = list(term)
        for at, atom in enumerate(term):
            for count in range(1, atom.power + 1) if atom.variable in centred else ():
                further = [*atoms[:at], atom._replace(centred=count), *atoms[at + 1 :]]
                if not is_spanned(further):
                    break
                atoms = further
        return tuple(atoms)

    return list(map(of_term, terms))
