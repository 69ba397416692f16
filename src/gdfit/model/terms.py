"""Terms, such as `area^2` or `city=Leeds:area`. A term is a product of atoms."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from gdfit.model.variables import Variable, columns_of, name_of


class Atom(NamedTuple):
    """A power of a number variable, or one level of a category."""

    variable: Variable
    power: int = 1
    centred: int = 0  # how many of the x's have the centre c taken off: 2 in (x - c)² · x
    level: str | None = None


Term = tuple[Atom, ...]
INTERCEPT: Term = ()  # the empty product, 1


def degree_of(term: Term) -> int:
    """The sum of the term's powers; 0 for a term of levels alone."""
    return sum(atom.power for atom in term if atom.level is None)


def simplest_first(terms: Sequence[Term]) -> list[int]:
    """The terms' positions: the constant, then levels, then numbers by their degree."""
    return sorted(range(len(terms)), key=lambda at: degree_of(terms[at]))


def meaning_of(atoms: Iterable[Atom]) -> frozenset[Atom]:
    """What makes two terms the same, whatever their order of atoms and their centring."""
    return frozenset(Atom(a.variable, a.power, 0, a.level) for a in atoms if a.power)


def positions_of(terms: Sequence[Term]) -> dict[frozenset[Atom], int]:
    """Each term's position, by its meaning."""
    return {meaning_of(term): at for at, term in enumerate(terms)}


def variables_in(terms: Iterable[Term]) -> list[Variable]:
    """The variables that the terms use, each once."""
    return list(dict.fromkeys(atom.variable for term in terms for atom in term))


def columns_in(terms: Iterable[Term]) -> list[str]:
    """The table's columns that the terms read, each once."""
    return list(dict.fromkeys(name for v in variables_in(terms) for name in columns_of(v)))


def _atom_name(atom: Atom) -> str:
    name = name_of(atom.variable)
    if atom.level is not None:
        return f"{name}={atom.level}"
    return name if atom.power == 1 else f"{name}^{atom.power}"


def unique_names(terms: Sequence[Term]) -> list[str]:
    """The terms' names, told apart where a column is itself called `intercept` or `x^2`."""
    names: dict[str, None] = {}
    for term in terms:
        name = ":".join(map(_atom_name, term)) if term else "intercept"
        while name in names:
            name += "'"
        names[name] = None
    return list(names)
