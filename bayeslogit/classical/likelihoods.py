"""What maximum likelihood needs to know of a family, beyond its record."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from bayeslogit.families import Conditional
from bayeslogit.families.binary import BERNOULLI, BINOMIAL
from bayeslogit.families.continuous import GAUSSIAN, LOGNORMAL
from bayeslogit.families.counts import NEGBINOMIAL, POISSON
from bayeslogit.families.links import CLOGLOG, LOGIT, PROBIT

Arrays = tuple[np.ndarray, ...]


def largest_shape(y: np.ndarray) -> float:
    """Return the shape past which counts are as good as Poisson, and its score is mere rounding."""
    return max(1e5, 100 * float(y.mean()))


@dataclass(frozen=True, kw_only=True)
class Likelihood:
    """The arguments are the response `y` and its distribution, or the rows' weights too."""

    # By row, in eta: the log density's slope, its observed information and its expected one.
    derivatives: Callable[[np.ndarray, Conditional], Arrays]
    # The eta that fits each row perfectly; infinite at the end of a bounded response's range.
    saturated: Callable[[np.ndarray, Conditional], np.ndarray]
    # The best values of the family's other parameters, given eta.
    parameters: Callable[[np.ndarray, Conditional, np.ndarray], dict] = lambda y, at, weights: {}
    # Least squares: `sigma` scales the covariance, and tests follow Student's t.
    least_squares: bool = False


def _logit_hazards(eta: np.ndarray) -> Arrays:
    yes, no = special.expit(eta), special.expit(-eta)
    return no, yes, no - yes


def _probit_hazards(eta: np.ndarray) -> Arrays:
    scaled, constant = eta / np.sqrt(2), np.sqrt(2 / np.pi)
    return constant / special.erfcx(-scaled), constant / special.erfcx(scaled), -eta


def _cloglog_hazards(eta: np.ndarray) -> Arrays:
    rate = np.exp(np.minimum(eta, 300))
    return 1 / special.exprel(rate), rate, 1 - rate


# For the inverse link F: F'/F, F'/(1 - F) and F''/F', in forms that hold in both tails.
_HAZARDS = {LOGIT: _logit_hazards, PROBIT: _probit_hazards, CLOGLOG: _cloglog_hazards}


def _trials(at: Conditional) -> np.ndarray | int:
    return 1 if at.trials is None else at.trials


def _binary_derivatives(y: np.ndarray, at: Conditional) -> Arrays:
    up, down, bend = _HAZARDS[at.link](at.eta)  # type: ignore[index]
    hits, misses = y * up, (_trials(at) - y) * down
    return hits - misses, hits * (up - bend) + misses * (down + bend), _trials(at) * up * down


def _poisson_derivatives(y: np.ndarray, at: Conditional) -> Arrays:
    rate = POISSON.mean(at)
    return y - rate, rate, rate


def _negbinomial_derivatives(y: np.ndarray, at: Conditional) -> Arrays:
    rate, shape = NEGBINOMIAL.mean(at), at.parameters["shape"]
    share = shape / (shape + rate)
    return (y - rate) * share, (y + shape) * share * (1 - share), rate * share


def _best_shape(y: np.ndarray, at: Conditional, weights: np.ndarray) -> dict:
    from scipy.optimize import brentq

    rate = NEGBINOMIAL.mean(at)

    def score(log_shape: float) -> float:
        shape = np.exp(log_shape)
        gain = special.digamma(y + shape) - special.digamma(shape)
        return weights @ (gain - np.log1p(rate / shape) + (rate - y) / (shape + rate))

    limit = np.log(largest_shape(y))
    if score(limit) >= 0:
        return {"shape": largest_shape(y)}
    return {"shape": np.exp(brentq(score, -2 * limit, limit, xtol=1e-10))}


def _least_squares(scale: Callable[[np.ndarray], np.ndarray]) -> Likelihood:
    def derivatives(y: np.ndarray, at: Conditional) -> Arrays:
        return scale(y) - at.eta, np.ones(len(y)), np.ones(len(y))

    def parameters(y: np.ndarray, at: Conditional, weights: np.ndarray) -> dict:
        return {"sigma": np.sqrt(np.average((scale(y) - at.eta) ** 2, weights=weights))}

    return Likelihood(
        derivatives=derivatives,
        saturated=lambda y, at: scale(y),
        parameters=parameters,
        least_squares=True,
    )


_BINARY = Likelihood(
    derivatives=_binary_derivatives,
    saturated=lambda y, at: at.link.apply(y / np.maximum(_trials(at), 1)),
)
_COUNT = Likelihood(derivatives=_poisson_derivatives, saturated=lambda y, at: np.log(y))
LIKELIHOODS = {
    BERNOULLI: _BINARY,
    BINOMIAL: _BINARY,
    POISSON: _COUNT,
    NEGBINOMIAL: replace(_COUNT, derivatives=_negbinomial_derivatives, parameters=_best_shape),
    GAUSSIAN: _least_squares(np.asarray),
    LOGNORMAL: _least_squares(np.log),
}
