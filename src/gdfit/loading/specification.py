"""Which model the options ask for: its target, its templates, and the columns to read for them."""

from typing import NamedTuple, Self

from gdfit.common.errors import GdfitError
from gdfit.common.names import find, listing
from gdfit.common.params import Column, Data
from gdfit.common.rows import Roles
from gdfit.model.terms import Atom, Term, variables_in
from gdfit.model.variables import Variable, is_category


class Request(NamedTuple):
    """What to ask of the reader."""

    data: Data
    listed: list[Column]  # features beside the default ones
    keys: list[Column]  # columns to read that are no features


class Specification(NamedTuple):
    """The model, before any row is seen.

    A template is a term whose levels are still open: `city:area` stands for `city=Leeds:area`,
    `city=York:area` and so on.
    """

    target: Variable
    templates: list[Term]
    intercept: bool
    references: dict[Variable, str]  # chosen reference levels
    absorbed: list[Variable]  # categories whose levels get no terms

    def can_absorb(self, category: Variable) -> bool:
        """Whether the category is in no product."""
        return all(len(term) == 1 for term in self.templates if category in variables_in([term]))

    def absorbing(self, category: Variable) -> Self:
        """With the category absorbed. Its effects average 0, so the model needs an intercept."""
        templates = [template for template in self.templates if template != (Atom(category),)]
        absorbed = list(dict.fromkeys([*self.absorbed, category]))
        return self._replace(templates=templates, absorbed=absorbed, intercept=True)

    @property
    def numbers(self) -> list[Variable]:
        """The number variables of the templates."""
        return [variable for variable in variables_in(self.templates) if not is_category(variable)]

    @property
    def multiplied(self) -> list[Variable]:
        """Those of them that are in a power or a product."""
        compound = [term for term in self.templates if len(term) > 1 or term[0].power > 1]
        return [variable for variable in variables_in(compound) if not is_category(variable)]

    @property
    def categories(self) -> list[Variable]:
        """The categories of the templates."""
        return list(filter(is_category, variables_in(self.templates)))


def column_named(wanted: Column, roles: Roles) -> str:
    """The column with this name, or else at this position."""
    columns = roles.columns
    if (at := find(columns, str(wanted))) is not None:
        return columns[at]
    if str(wanted).isdecimal() and 1 <= int(wanted) <= len(columns):
        return columns[int(wanted) - 1]
    raise GdfitError(f"there is no column {wanted!r}; the columns are {listing(columns)}")


def categories_in(data: Data, roles: Roles) -> set[str]:
    """The columns that enter as levels: those of text, and those that `categories` names."""
    return {*roles.categories, *(column_named(name, roles) for name in data.categories or [])}


def plain_request(data: Data) -> Request:
    """What to read without a formula. A named category is read whatever it looks like."""
    codes = [name for name in data.categories or [] if name not in (data.ignore or [])]
    return Request(data, [] if data.features else codes, [])


def plain_specification(data: Data, roles: Roles) -> Specification:
    """The model without a formula: each feature as a category, or with powers up to `degree`."""
    categories = categories_in(data, roles)
    templates: list[Term] = []
    for column in roles.features:
        if column in categories:
            templates.append((Atom(("C", column)),))
        else:
            templates += [(Atom(column, power),) for power in range(1, data.degree + 1)]
    return Specification(roles.target, templates, data.intercept, {}, [])
