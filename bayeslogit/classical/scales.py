"""Probabilities, odds and log-odds; each takes a number, an array or a pandas object."""

from typing import Any

import numpy as np
from scipy import special

from bayeslogit.errors import BayesLogitError


def logit(p: Any) -> Any:
    """Return the log-odds ``ln(p / (1 - p))``, which is infinite at 0 and 1."""
    return special.logit(_probabilities(p))


def inv_logit(log_odds: Any) -> Any:
    """Return the probability ``1 / (1 + exp(-log_odds))``."""
    return special.expit(log_odds)


def odds(p: Any) -> Any:
    """Return the odds ``p / (1 - p)``, which are infinite at 1."""
    with np.errstate(divide="ignore"):
        return np.divide(_probabilities(p), np.subtract(1, p))


def _probabilities(p: Any) -> Any:
    values = np.asarray(p, dtype=float)
    outside = values[(values < 0) | (values > 1)]
    if outside.size:
        raise BayesLogitError(
            f"A probability lies between 0 and 1, and {outside[0]:g} does not. "
            "Divide percentages by 100."
        )
    return p
