"""Link functions."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np
from scipy import special

from bayeslogit.util.stan_source import number

Curve = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True, kw_only=True)
class Link:
    """A map from a parameter to the scale of its linear predictor, and back."""

    name: str
    apply: Curve
    inverse: Curve
    log_derivative: Curve  # Of the inverse: the Jacobian of a prior on the parameter itself.
    stan: str  # The inverse. `format` puts in its argument.
    stan_log_derivative: str  # Likewise, for one real number.

    def __reduce__(self) -> tuple[Any, ...]:
        return _named, (self.name,)


@dataclass(frozen=True, kw_only=True)
class ProbabilityLink(Link):
    """A link for probabilities, with logarithms that stay accurate in both tails."""

    log_cdf: Curve
    log_survival: Curve
    # For the inverse F: F'/F, F'/(1 - F) and F''/F', in forms that hold in both tails.
    hazards: Callable[[np.ndarray], tuple[np.ndarray, ...]]


# On arrays of draws these two are several times quicker than SciPy's expit and log_expit.
def _logistic(eta: np.ndarray) -> np.ndarray:
    with np.errstate(over="ignore"):
        return 1 / (1 + np.exp(-eta))


def _log_logistic(eta: np.ndarray) -> np.ndarray:
    return np.minimum(eta, 0) - np.log1p(np.exp(-np.abs(eta)))


def _cloglog_log_survival(eta: np.ndarray) -> np.ndarray:
    return -np.exp(np.minimum(eta, 700))


def _logit_hazards(eta: np.ndarray) -> tuple[np.ndarray, ...]:
    yes, no = special.expit(eta), special.expit(-eta)
    return no, yes, no - yes


def _probit_hazards(eta: np.ndarray) -> tuple[np.ndarray, ...]:
    scaled, constant = eta / np.sqrt(2), np.sqrt(2 / np.pi)
    return constant / special.erfcx(-scaled), constant / special.erfcx(scaled), -eta


def _cloglog_hazards(eta: np.ndarray) -> tuple[np.ndarray, ...]:
    rate = np.exp(np.minimum(eta, 300))
    return 1 / special.exprel(rate), rate, 1 - rate


IDENTITY = Link(
    name="identity",
    apply=np.asarray,
    inverse=np.asarray,
    log_derivative=np.zeros_like,
    stan="{}",
    stan_log_derivative="0",
)
LOG = Link(
    name="log",
    apply=np.log,
    inverse=np.exp,
    log_derivative=np.asarray,
    stan="exp({})",
    stan_log_derivative="{}",
)
LOG_ABOVE_ONE = replace(
    LOG,
    name="logm1",
    apply=lambda value: np.log(value - 1),
    inverse=lambda eta: 1 + np.exp(eta),
    stan="(1 + exp({}))",
)
TAN_HALF = Link(
    name="tan_half",
    apply=lambda angle: np.tan(angle / 2),
    inverse=lambda eta: 2 * np.arctan(eta),
    log_derivative=lambda eta: np.log(2) - np.log1p(eta**2),
    stan="(2 * atan({}))",
    stan_log_derivative="(log(2) - log1p(square({})))",
)
LOGIT = ProbabilityLink(
    name="logit",
    apply=special.logit,
    inverse=_logistic,
    log_derivative=lambda eta: _log_logistic(eta) + _log_logistic(-eta),
    stan="inv_logit({})",
    stan_log_derivative="(log_inv_logit({0}) + log1m_inv_logit({0}))",
    log_cdf=_log_logistic,
    log_survival=lambda eta: _log_logistic(-eta),
    hazards=_logit_hazards,
)
PROBIT = ProbabilityLink(
    name="probit",
    apply=special.ndtri,
    inverse=special.ndtr,
    log_derivative=lambda eta: -(eta**2 + np.log(2 * np.pi)) / 2,
    stan="Phi({})",
    stan_log_derivative="normal_lpdf({} | 0, 1)",
    log_cdf=special.log_ndtr,
    log_survival=lambda eta: special.log_ndtr(-eta),
    hazards=_probit_hazards,
)
CLOGLOG = ProbabilityLink(
    name="cloglog",
    apply=lambda p: np.log(-np.log1p(-p)),
    inverse=lambda eta: -np.expm1(_cloglog_log_survival(eta)),
    log_derivative=lambda eta: eta + _cloglog_log_survival(eta),
    stan="inv_cloglog({})",
    stan_log_derivative="({0} - exp({0}))",
    log_cdf=lambda eta: np.log(-np.expm1(_cloglog_log_survival(np.maximum(eta, -700)))),
    log_survival=_cloglog_log_survival,
    hazards=_cloglog_hazards,
)

LINKS = {
    link.name: link for link in (IDENTITY, LOG, LOG_ABOVE_ONE, TAN_HALF, LOGIT, PROBIT, CLOGLOG)
}


@lru_cache(maxsize=256)
def link_onto(low: float, high: float) -> Link:
    """Return a link whose inverse covers just that range."""
    if np.isinf(low) and np.isinf(high):
        return IDENTITY
    base: Link = LOGIT
    start, width = low, high - low
    if np.isinf(width):
        base, start, width = (LOG, low, 1.0) if np.isinf(high) else (LOG, high, -1.0)
    if (start, width) == (0, 1):
        return base
    log_width = np.log(abs(width))
    return Link(
        name=f"onto ({low:g}, {high:g})",
        apply=lambda value: base.apply((value - start) / width),
        inverse=lambda eta: start + width * base.inverse(eta),
        log_derivative=lambda eta: base.log_derivative(eta) + log_width,
        stan=f"({number(start)} + ({number(width)}) * {base.stan})",
        stan_log_derivative=f"({base.stan_log_derivative} + ({number(log_width)}))",
    )


def _named(name: str) -> Link:
    return LINKS[name]
