"""Linear regression by gradient descent, checked against the exact answer."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from gdfit.api import Result, fit
    from gdfit.common.errors import GdfitError
    from gdfit.estimator import GradientDescentRegressor

__all__ = ["GdfitError", "GradientDescentRegressor", "Result", "fit"]

# Imported on first use, so that a stage pays only for what it needs.
_HOMES = {
    "GdfitError": "common.errors",
    "GradientDescentRegressor": "estimator",
    "Result": "api",
    "fit": "api",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'gdfit' has no attribute {name!r}")
    return getattr(import_module(f"gdfit.{_HOMES[name]}"), name)
