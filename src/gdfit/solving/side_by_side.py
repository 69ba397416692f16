"""Runs several independent solves on threads, where that pays."""

from collections.abc import Callable, Iterable
from typing import TypeVar

from gdfit.common.threads import cores, one_blas_thread, pool

T = TypeVar("T")
R = TypeVar("R")

_MANY_TERMS = 500  # from here on, the time goes to BLAS; below, to Python, which threads only slow


def side_by_side(solve: Callable[[T], R], items: Iterable[T], terms: int) -> list[R]:
    """`solve` for each of the items, in their order, in a model of this many terms."""
    if terms < _MANY_TERMS:
        with one_blas_thread:  # on small matrices, BLAS's threads mostly wait for one another
            return list(map(solve, items))
    with pool(cores()) as executor:
        return list(executor.map(solve, items))
