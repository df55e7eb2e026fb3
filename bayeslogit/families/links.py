"""Link functions."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

Curve = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True)
class Link:
    """A map from a parameter to the scale of its linear predictor, and back."""

    name: str
    apply: Curve
    inverse: Curve

    def __reduce__(self) -> tuple[Any, ...]:
        return _named, (self.name,)


@dataclass(frozen=True)
class ProbabilityLink(Link):
    """A link for probabilities, with logarithms that stay accurate in both tails."""

    log_cdf: Curve
    log_survival: Curve


# On arrays of draws these two are several times quicker than SciPy's expit and log_expit.
def _logistic(eta: np.ndarray) -> np.ndarray:
    with np.errstate(over="ignore"):
        return 1 / (1 + np.exp(-eta))


def _log_logistic(eta: np.ndarray) -> np.ndarray:
    return np.minimum(eta, 0) - np.log1p(np.exp(-np.abs(eta)))


def _cloglog_log_survival(eta: np.ndarray) -> np.ndarray:
    return -np.exp(np.minimum(eta, 700))


IDENTITY = Link("identity", np.asarray, np.asarray)
LOG = Link("log", np.log, np.exp)
LOG_ABOVE_ONE = Link("logm1", lambda value: np.log(value - 1), lambda eta: 1 + np.exp(eta))
LOGIT = ProbabilityLink(
    "logit", special.logit, _logistic, _log_logistic, lambda eta: _log_logistic(-eta)
)
PROBIT = ProbabilityLink(
    "probit", special.ndtri, special.ndtr, special.log_ndtr, lambda eta: special.log_ndtr(-eta)
)
CLOGLOG = ProbabilityLink(
    "cloglog",
    lambda p: np.log(-np.log1p(-p)),
    lambda eta: -np.expm1(_cloglog_log_survival(eta)),
    lambda eta: np.log(-np.expm1(_cloglog_log_survival(np.maximum(eta, -700)))),
    _cloglog_log_survival,
)

LINKS = {link.name: link for link in (IDENTITY, LOG, LOG_ABOVE_ONE, LOGIT, PROBIT, CLOGLOG)}


def _named(name: str) -> Link:
    return LINKS[name]
