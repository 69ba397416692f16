"""Linear regression by gradient descent, checked against the exact answer."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from gdfit.api import Result, fit
    from gdfit.common.errors import GdfitError
    from gdfit.estimator import GradientDescentRegressor
    from gdfit.model.model import Model
    from gdfit.model.model_file import load

__version__ = "0.2.1"
__all__ = ["GdfitError", "GradientDescentRegressor", "Model", "Result", "fit", "load"]

# Imported on first use, so that a stage pays only for what it needs.
_HOMES = {
    "GdfitError": "common.errors",
    "GradientDescentRegressor": "estimator",
    "Model": "model.model",
    "Result": "api",
    "fit": "api",
    "load": "model.model_file",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'gdfit' has no attribute {name!r}")
    return getattr(import_module(f"gdfit.{_HOMES[name]}"), name)
