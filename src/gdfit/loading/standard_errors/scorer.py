"""The rows' scores: each row's weight, times its residual, times its columns of Z."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from gdfit.common.rows import Floats
from gdfit.loading.passes import CodedBlock
from gdfit.model.families import Families
from gdfit.model.variables import Variable, numbers_of

_RUN_CELLS = 2**19  # 4 MB
_ROWS_A_COLUMN = 4  # in a run at least, so that its factor is far smaller than it


class Scorer(NamedTuple):
    """The exact fit, as each thread or worker needs it."""

    families: Families  # of the design
    coefficients: Floats
    weight: str | None  # the column
    unit: float  # a typical weight times residual. Scores are divided by it, lest they overflow.
    effects: dict[Variable, Floats]  # to take off [Z, y], by absorbed category
    on_fit: dict[Variable, Floats]  # to take off the residual alone, by absorbed category

    def scores(self, block: CodedBlock) -> Floats:
        """The scores of the plain columns, with shape (columns, rows).

        The first is the constant's, and so is each row's weight times its residual.
        """
        rows, families = block.rows, self.families
        z = families.plain_design.matrix(rows).T
        residuals = numbers_of(families.design.target, rows).copy()
        for variable, effects in self.effects.items():
            codes = block.codes[variable].astype(np.intp)
            for column, by_level in zip([*z[1:], residuals], effects[1:], strict=True):
                column -= by_level.take(codes, mode="clip")
        for variable, by_level in self.on_fit.items():
            residuals -= by_level.take(block.codes[variable])
        residuals -= self.coefficients[families.plain] @ z
        residuals -= families.fitted_by_level(self.coefficients, rows)
        z *= residuals * rows.weights(self.weight) / self.unit
        return z

    def runs(self, block: CodedBlock) -> Iterator[CodedBlock]:
        """Runs of rows that stay small when spread over the plain columns."""
        width = len(self.families.plain)
        step = max(_RUN_CELLS // width, _ROWS_A_COLUMN * width)
        return (block.take(slice(at, at + step)) for at in range(0, len(block.groups), step))
