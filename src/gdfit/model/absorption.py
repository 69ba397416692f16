"""What is left of the columns once the absorbed categories have explained what they can.

Each column is fitted by an effect for each level, on the training rows. Slopes that are fitted to
what is left equal those of a fit with all the indicators (Frisch, Waugh and Lovell). Each
category's effects average 0, so the columns keep their means and the model keeps its intercept.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from gdfit.common.rows import Flags, Floats, Indices
from gdfit.model.factor import Factor
from gdfit.model.level_index import LevelIndex
from gdfit.model.variables import Variable

Training = tuple[int, ...]  # the groups that one fit is trained on, none of them empty


class Projection(NamedTuple):
    """All the rows, less the effects that were fitted to some of the groups.

    Its factors are over the monomials. Its lists have an entry for each absorbed category.
    """

    training: Factor  # of those groups together
    others: dict[int, Factor]  # of each other group that has rows
    unseen: dict[int, list[int]]  # each other group's rows with a level that was not trained on
    levels: list[int]  # how many levels were trained on
    # The effects of the sample's levels, with shape (monomials and target, levels). Only the fits
    # that are scored on the sample keep them.
    sampled: list[Floats]


@dataclass(frozen=True)
class AbsorbedCategory:
    """One category, as the fit to all the training rows has it."""

    variable: Variable
    index: LevelIndex
    seen: Flags  # the levels that the training rows have; the others' effects are 0
    effects: Floats  # with shape (monomials and target, levels)
    sample_codes: Indices  # each sampled row's column in `Projection.sampled`


class Absorption(NamedTuple):
    """The absorbed categories of a table."""

    categories: list[AbsorbedCategory]
    projections: dict[Training, Projection]  # those made so far
    # Makes a further projection. A stored absorption has all that can be asked for.
    project: Callable[[Training], Projection] | None = None

    def projection(self, training: Training) -> Projection:
        """The rows less the effects that these groups give."""
        if training not in self.projections and self.project:
            self.projections[training] = self.project(training)
        return self.projections[training]
