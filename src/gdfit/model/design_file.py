"""A design as plain JSON, and back. Reading checks all that later code relies on."""

import math
from typing import Annotated, Any

import numpy as np
from msgspec import Meta, Struct

from gdfit.common.params import Positive
from gdfit.model.centring import Centring
from gdfit.model.design import Design
from gdfit.model.terms import Atom, variables_in
from gdfit.model.variables import (
    DATE_PARTS,
    FUNCTIONS,
    OPERATORS,
    Variable,
    is_category,
    operation_of,
)

MAX_POWER = 20


def as_variable(stored: object) -> Variable:
    """A variable from its JSON, if it names only the operations that gdfit knows."""
    if isinstance(stored, str):
        return stored
    if isinstance(stored, int | float) and math.isfinite(stored):
        return float(stored)
    if isinstance(stored, list | tuple) and stored and isinstance(stored[0], str):
        operation, inputs = stored[0], list(map(as_variable, stored[1:]))
        known = operation in (*OPERATORS, *FUNCTIONS, *DATE_PARTS, "C", "missing")
        count = 2 if operation in OPERATORS else 1
        if known and len(inputs) == count and not any(map(is_category, inputs)):
            return (operation, *inputs)
    raise ValueError("it is no column, number or known function")


class OfVariable(Struct):
    """An entry of a file that says something of one variable."""

    variable: Any

    def __post_init__(self) -> None:
        self.variable = as_variable(self.variable)


class _Atom(OfVariable):
    power: Annotated[int, Meta(ge=1, le=MAX_POWER)] = 1
    centred: Annotated[int, Meta(ge=0)] = 0
    level: str | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if is_category(self.variable) == (self.level is None) or self.centred > self.power:
            raise ValueError("it is neither a level of a category nor a power of a number")


class _Learned(OfVariable):
    centre: float | None = None
    scale: Positive = 1.0
    fill: float | None = None
    shares: dict[str, float] | None = None


class StoredDesign(Struct):
    """The JSON of a design."""

    target: Any
    intercept: bool
    terms: list[list[_Atom]]
    shift: list[float]
    spread: list[Positive]
    variables: list[_Learned]

    def __post_init__(self) -> None:
        self.target = as_variable(self.target)
        if not len(self.terms) == len(self.shift) == len(self.spread):
            raise ValueError("terms, shift and spread differ in length")
        if not self.terms or self.terms[0] or not all(self.terms[1:]):
            raise ValueError("the first term, and no other, should be the constant")
        used = {atom.variable for term in self.terms for atom in term if atom.level is not None}
        if not used <= {learned.variable for learned in self.variables if learned.shares}:
            raise ValueError("a category has no levels")
        if is_category(self.target) or operation_of(self.target) == "missing":
            raise ValueError("the target is no number")

    def design(self) -> Design:
        """The design that it describes."""
        learned = self.variables
        return Design(
            self.target,
            [tuple(Atom(a.variable, a.power, a.centred, a.level) for a in t) for t in self.terms],
            self.intercept,
            np.array(self.shift),
            np.array(self.spread),
            {v.variable: Centring(v.centre, v.scale) for v in learned if v.centre is not None},
            {v.variable: v.fill for v in learned if v.fill is not None},
            {v.variable: v.shares for v in learned if v.shares is not None},
        )


def design_json(design: Design) -> dict[str, Any]:
    """The design as `StoredDesign` reads it."""
    variables = dict.fromkeys([*variables_in(design.terms), *design.shares])
    return {
        "target": design.target,
        "intercept": design.intercept,
        "terms": [[_atom_json(atom) for atom in term] for term in design.terms],
        "shift": design.shift.tolist(),
        "spread": design.spread.tolist(),
        "variables": [_learned_json(design, variable) for variable in variables],
    }


def _atom_json(atom: Atom) -> dict[str, Any]:
    defaults = Atom._field_defaults
    return {k: v for k, v in atom._asdict().items() if k not in defaults or v != defaults[k]}


def _learned_json(design: Design, variable: Variable) -> dict[str, Any]:
    learned: dict[str, Any] = {"variable": variable}
    if variable in design.centrings:
        learned |= design.centrings[variable]._asdict()
    if variable in design.fills:
        learned["fill"] = design.fills[variable]
    if variable in design.shares:
        learned["shares"] = design.shares[variable]
    return learned
