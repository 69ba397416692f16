"""Finds the columns that add nothing to those before them."""

from collections.abc import Sequence

import numpy as np

from gdfit.common.rows import Floats


def independent(r: Floats, noise: Floats, powers: Sequence[int]) -> list[int]:
    """The columns of the triangular r to keep, given each one's rounding noise.

    A column goes if what is new in it could be noise: its own, or that of the earlier columns
    that explain the rest of it. Its higher powers go with it.
    """
    if np.all(np.abs(r.diagonal()) > noise) and np.all(noise @ np.abs(np.linalg.inv(r)) < 1):
        return list(range(len(noise)))
    kept: list[int] = []
    orthonormal = np.zeros((len(noise), len(r)))
    inverse = np.zeros((len(noise), len(noise)))
    for at, column in enumerate(np.ascontiguousarray(r.T)):
        if powers[at] > 1 and at - 1 not in kept[-1:]:
            continue
        count = len(kept)
        along, new = np.zeros(count), column
        for _ in range(2):  # twice is enough for Gram-Schmidt
            part = orthonormal[:count] @ new
            along, new = along + part, new - part @ orthonormal[:count]
        explained_by = inverse[:count, :count] @ along
        size = np.linalg.norm(new)
        if size > noise[at] + np.abs(explained_by) @ noise[kept]:
            orthonormal[count] = new / size
            inverse[:count, count], inverse[count, count] = -explained_by / size, 1 / size
            kept.append(at)
    return kept
