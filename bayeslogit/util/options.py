"""Checks on the options of public calls."""

import difflib
import inspect
from collections.abc import Callable, Collection, Iterable
from functools import wraps
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from bayeslogit.errors import BayesLogitError
from bayeslogit.util.messages import listing

# What readers of brms will type, and its name here.
_FROM_BRMS = {
    "iter": "draws",
    "sample_prior": "prior_only",
    "control": "adapt_delta",
    "backend": "engine",
    "refresh": "progress",
    "newdata": "data",
    "re_formula": "groups",
    "re_form": "groups",
    "allow_new_levels": "new_levels",
    "scale": "kind",
    "K": "k",
}


class OptionError(BayesLogitError, TypeError):
    """Arguments that do not fit the call."""


def refuse_unknown(call: str, given: Iterable[str], known: Collection[str]) -> None:
    for name in given:
        if name not in known:
            close = [_FROM_BRMS.get(name, ""), *difflib.get_close_matches(name, known, n=1)]
            hint = next((f"Did you mean {one!r}? " for one in close if one in known), "")
            choices = listing(known, len(known)) or "none"
            raise OptionError(f"`{call}` has no option {name!r}. {hint}It has: {choices}.")


def known_options[**Arguments, Result](
    call: Callable[Arguments, Result],
) -> Callable[Arguments, Result]:
    """Decorate a public call, so that a misspelt option is refused with the right ones."""
    signature, title = inspect.signature(call), call.__qualname__.removesuffix(".__init__")
    known = [name for name in signature.parameters if name != "self"]

    @wraps(call)
    def checked(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        try:
            signature.bind(*args, **kwargs)
        except TypeError as error:
            refuse_unknown(title, kwargs, known)
            raise OptionError(
                f"`{title}`: {error}. It takes: {listing(known, len(known))}."
            ) from None
        return call(*args, **kwargs)

    return checked


def one_of(name: str, value: object, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise BayesLogitError(
            f"`{name}` cannot be {value!r}. Choose one of: {listing(choices, len(choices))}."
        )


def as_list(value: Any) -> list:
    return list(value) if pd.api.types.is_list_like(value) else [value]


def switch(name: str, value: object) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise BayesLogitError(f"`{name}` must be True or False, not {value!r}.")
    return bool(value)


def whole_number(name: str, value: Any, least: int, most: int | None = None) -> int:
    """Return the option as an int. A float such as 1e3 is taken if it is whole."""
    whole = isinstance(value, Integral) or (isinstance(value, float) and value.is_integer())
    if isinstance(value, bool) or not whole or value < least or (most is not None and value > most):
        span = f"of at least {least}" if most is None else f"from {least} to {most:,}"
        raise BayesLogitError(f"`{name}` must be a whole number {span}, not {value!r}.")
    return int(value)
