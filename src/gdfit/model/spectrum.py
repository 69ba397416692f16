"""The greatest eigenvalue of a symmetric matrix, from its products with vectors."""

from collections.abc import Callable

import numpy as np

from gdfit.common.rows import Floats

Product = Callable[[Floats], Floats]

_FEW = 100  # up to this size, finding all the eigenvalues is as fast
_MOST_STEPS = 300  # the crowded edge of a random matrix takes about 100
_STEPS_A_CHECK = 4


def greatest_eigenvalue(times: Product, size: int, tolerance: float = 1e-13) -> float:
    """By Lanczos's method. `times` multiplies the matrix by a vector, or by each row it gets."""
    if size <= _FEW:
        return float(np.linalg.eigvalsh(times(np.eye(size)))[-1])
    steps = min(size, _MOST_STEPS)
    basis, projected = np.empty((steps, size)), np.zeros((steps, steps))
    vector, estimate = np.random.default_rng(0).normal(size=size), 0.0
    for count in range(1, steps + 1):
        basis[count - 1] = vector / np.linalg.norm(vector)
        vector = times(basis[count - 1])
        length = np.linalg.norm(vector)
        for _ in range(2):  # twice is enough for Gram-Schmidt
            along = basis[:count] @ vector
            projected[count - 1, :count] += along
            vector = vector - along @ basis[:count]
        is_spent = count == steps or np.linalg.norm(vector) <= tolerance * length
        if is_spent or count % _STEPS_A_CHECK == 0:
            before, estimate = estimate, float(np.linalg.eigvalsh(projected[:count, :count])[-1])
            if is_spent or estimate - before <= tolerance * estimate:
                break
    return estimate


def spectral_norm(matrix: Floats) -> float:
    """The most by which the matrix stretches a vector."""
    largest = np.abs(matrix).max()
    scaled = matrix / largest  # so that its squares stay finite
    square = greatest_eigenvalue(lambda v: v @ scaled.T @ scaled, matrix.shape[1])
    return float(largest * np.sqrt(square))
