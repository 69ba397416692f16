"""Finds the columns that add nothing to the others."""

from collections.abc import Sequence

import numpy as np

from gdfit.common.rows import Floats
from gdfit.model.triangles import inverted


def has_full_rank(r: Floats, noise: Floats) -> bool:
    """Whether `independent` would surely keep every column of the square, triangular r."""
    if not np.all(np.abs(r.diagonal()) > noise):
        return False
    with np.errstate(all="ignore"):
        return bool(np.all(noise @ np.abs(inverted(r)) < 1))


def independent(matrix: Floats, noise: Floats, order: Sequence[int]) -> list[int]:
    """The columns to keep, taken in the given order, given each one's rounding noise.

    A column goes if what is new in it could be noise: its own, or that of the earlier columns
    that explain the rest of it.
    """
    kept: list[int] = []
    most = min(len(matrix), len(order))
    # The kept columns are QR. These hold Qᵀ and R⁻¹, which grow with each.
    orthonormal, inverse = np.zeros((most, len(matrix))), np.zeros((most, most))
    columns = np.ascontiguousarray(matrix.T)
    for at in order:
        count = len(kept)
        along, new = np.zeros(count), columns[at]
        for _ in range(2):  # twice is enough for Gram-Schmidt
            projection = orthonormal[:count] @ new
            along, new = along + projection, new - projection @ orthonormal[:count]
        explained_by = inverse[:count, :count] @ along
        size = np.linalg.norm(new)
        if count < most and size > noise[at] + np.abs(explained_by) @ noise[kept]:
            orthonormal[count] = new / size
            inverse[:count, count], inverse[count, count] = -explained_by / size, 1 / size
            kept.append(at)
    return kept
