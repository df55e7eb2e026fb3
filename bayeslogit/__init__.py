"""Bayesian multilevel models with brms-style formulas, on Stan."""

from importlib import import_module
from typing import Any

_HOMES = ("errors", "priors", "datasets", "fit", "classical", "perception", "planning")


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return import_module(f"bayeslogit.{name}")
    for home in _HOMES:
        try:
            module = import_module(f"bayeslogit.{home}")
        except ModuleNotFoundError:
            continue
        if name in getattr(module, "__all__", vars(module)):
            return getattr(module, name)
    raise AttributeError(name)
