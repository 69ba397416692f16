"""What is left of the columns once the absorbed categories have explained what they can.

Each column is fitted by an effect for each level, on the training rows. Slopes that are fitted to
what is left equal those of a fit with all the indicators (Frisch, Waugh and Lovell). Each
category's effects average 0, so the columns keep their means and the model keeps its intercept.
"""

from collections.abc import Callable
from dataclasses import dataclass

from gdfit.common.rows import Flags, Floats, Indices
from gdfit.model.factor import Factor
from gdfit.model.level_index import LevelIndex
from gdfit.model.variables import Variable

Training = tuple[int, ...]  # some groups, none of them empty


@dataclass(frozen=True)
class Projection:
    """All the rows, less the effects that some training groups give. Factors are over monomials."""

    training: Factor
    others: dict[int, Factor]  # for each other group that has rows
    unseen: dict[
        int, list[int]
    ]  # for those groups, by category: the rows of a level not trained on
    levels: list[int]  # by category: how many the training rows have
    # By category, with a row for each column and a column for each level that the sample has.
    # Only the fits that are scored on the sample keep them.
    sampled: list[Floats]


@dataclass(frozen=True)
class AbsorbedCategory:
    """One category, as the fit to all the training rows has it."""

    variable: Variable
    index: LevelIndex
    seen: Flags  # the levels that the training rows have; the others' effects are 0
    effects: Floats  # with a row for each monomial and the target, and a column for each level
    sample_codes: Indices  # each sampled row's column in `Projection.sampled`


@dataclass(frozen=True)
class Absorption:
    """The absorbed categories of a table."""

    categories: list[AbsorbedCategory]
    projections: dict[Training, Projection]
    # Makes a further projection. A stored absorption has all that can be asked for.
    project: Callable[[Training], Projection] | None = None

    def projection(self, training: Training) -> Projection:
        if training not in self.projections and self.project:
            self.projections[training] = self.project(training)
        return self.projections[training]
