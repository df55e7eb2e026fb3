"""Families for counts without an upper limit."""

from dataclasses import replace

import numpy as np
from scipy import special

from bayeslogit.families import tuned
from bayeslogit.families.conditional import Conditional
from bayeslogit.families.links import LOG
from bayeslogit.families.record import ABOVE_ZERO, Family, FamilyParameter, Likelihood
from bayeslogit.families.responses import COUNT
from bayeslogit.families.stan_rows import StanRows
from bayeslogit.families.tails import Tails, stan_sum

MU = FamilyParameter("mu", (LOG,), ABOVE_ZERO)
SHAPE = FamilyParameter(
    "shape",
    (LOG,),
    ABOVE_ZERO,
    typical=3.0,
    prior="inv_gamma(0.4, 0.3)",
    intercept_prior="student_t(3, 0, 2.5)",
    moves_mean=False,
    skew=-1,
)
# NumPy refuses larger rates, which the tails of a wide prior reach.
_LARGEST_RATE = 1e18


def _rate(at: Conditional) -> np.ndarray:
    return np.exp(np.minimum(at.eta, 700))


def _negbinomial_log_density(y: np.ndarray, at: Conditional) -> np.ndarray:
    shape = at.parameters["shape"]
    odds = at.eta - np.log(shape)
    ways = -special.betaln(y + 1, shape) - np.log(y + shape)
    return ways + y * special.log_expit(odds) + shape * special.log_expit(-odds)


def _negbinomial_draw(rng: np.random.Generator, at: Conditional) -> np.ndarray:
    shape = at.parameters["shape"]
    return rng.poisson(np.minimum(rng.gamma(shape, _rate(at) / shape), _LARGEST_RATE))


def _negbinomial_information(at: Conditional) -> tuple[np.ndarray, ...]:
    shape = at.parameters["shape"]
    excess_share = special.expit(at.eta - np.log(shape))
    # The second is the information in the variance alone: close enough to steer by.
    return shape * excess_share, excess_share**2 * (shape + 2) / (2 * shape + 2)


def _poisson_derivatives(y: np.ndarray, at: Conditional) -> tuple[np.ndarray, ...]:
    rate = _rate(at)
    return y - rate, rate, rate


def _negbinomial_derivatives(y: np.ndarray, at: Conditional) -> tuple[np.ndarray, ...]:
    rate, shape = _rate(at), at.parameters["shape"]
    share = shape / (shape + rate)
    return (y - rate) * share, (y + shape) * share * (1 - share), rate * share


def _largest_shape(y: np.ndarray) -> float:
    """Return the shape past which counts are as good as Poisson, and its score is mere rounding."""
    return max(1e5, 100 * float(y.mean()))


def _best_shape(y: np.ndarray, at: Conditional, weights: np.ndarray) -> dict:
    from scipy.optimize import brentq

    rate = _rate(at)

    def score(log_shape: float) -> float:
        shape = np.exp(log_shape)
        gain = special.digamma(y + shape) - special.digamma(shape)
        return weights @ (gain - np.log1p(rate / shape) + (rate - y) / (shape + rate))

    limit = np.log(_largest_shape(y))
    if score(limit) >= 0:
        return {"shape": _largest_shape(y)}
    return {"shape": np.exp(brentq(score, -2 * limit, limit, xtol=1e-10))}


def _unbounded_shape(y: np.ndarray, at: Conditional) -> str | None:
    if at.parameters["shape"] != _largest_shape(y):
        return None
    return (
        "varies no more than Poisson counts do, so the estimate of `shape` is infinite. Use "
        "family='poisson'"
    )


def _poisson_log_density(y: np.ndarray, at: Conditional) -> np.ndarray:
    return y * at.eta - _rate(at) - special.gammaln(y + 1)


def _negbinomial_tail(y: np.ndarray, at: Conditional, side: int) -> np.ndarray:
    shape = at.parameters["shape"]
    arguments = (y + 1, shape)[::side]
    return np.log(special.betainc(*arguments, special.expit(side * (at.eta - np.log(shape)))))


def _stan_negbinomial_below(rows: StanRows) -> str:
    # Stan's own takes 32 microseconds a row, and the embedded engine's main thread.
    return stan_sum(NEGBINOMIAL.stan_density, rows, np.zeros(len(rows.y)), rows.y)


def _stan_negbinomial_above(rows: StanRows) -> str:
    """One less the sum keeps its digits down to an edge. A continued fraction gives the rest."""
    a, shape = rows.y + 1, rows.vector(rows["shape"])
    top = rows.data("edge", np.log(a) - 2.5 / np.sqrt(a))
    edge = rows.let("edge_odds", f"{top} - log({shape} + 2.5 * sqrt({shape}) + 3)")
    gap = rows.let("gap", f"{edge} + {rows.log('shape')} - {rows.eta}")
    beyond = rows.let("beyond", f"(abs({gap}) + {gap}) / 2")
    near = replace(rows, linear={**rows.linear, "mu": (f"{rows.eta} + {beyond}", LOG)})
    fraction = f"beta_log_fraction({rows.data('next_count', a)}, {shape}, {edge}"
    return f"(log1m_exp({_stan_negbinomial_below(near)}) + {fraction} - {beyond}) - {fraction}))"


POISSON = Family(
    name="poisson",
    response=COUNT,
    parameters=(MU,),
    counts_independent_events=True,
    log_density=_poisson_log_density,
    draw=lambda rng, at: rng.poisson(np.minimum(_rate(at), _LARGEST_RATE)),
    mean=_rate,
    to_link_scale=lambda y: np.log(np.maximum(y, 0.1)),
    information=lambda at: (_rate(at),),
    classical=Likelihood(derivatives=_poisson_derivatives, saturated=lambda y, at: np.log(y)),
    stan="poisson_log_lpmf({y} | {eta})",
    tuned=tuned.poisson,
    tails=Tails(
        below=lambda y, at: np.log(special.gammaincc(y + 1, _rate(at))),
        above=lambda y, at: np.log(special.gammainc(y + 1, _rate(at))),
        excess=lambda y, at: np.exp(at.eta + _poisson_log_density(y, at)),
        stan_below=lambda rows: rows.each("poisson_lcdf({y} | {mu})", whole=True),
        stan_above=lambda rows: rows.each("poisson_lccdf({y} | {mu})", whole=True),
        least=0,
        is_discrete=True,
    ),
)

NEGBINOMIAL = replace(
    POISSON,
    name="negbinomial",
    parameters=(MU, SHAPE),
    counts_independent_events=False,
    log_density=_negbinomial_log_density,
    draw=_negbinomial_draw,
    information=_negbinomial_information,
    classical=Likelihood(
        derivatives=_negbinomial_derivatives,
        saturated=lambda y, at: np.log(y),
        parameters=_best_shape,
        unbounded=_unbounded_shape,
    ),
    stan="neg_binomial_2_log_lpmf({y} | {eta}, {shape})",
    tuned=tuned.negbinomial,
    tails=Tails(
        below=lambda y, at: _negbinomial_tail(y, at, -1),
        above=lambda y, at: _negbinomial_tail(y, at, 1),
        excess=lambda y, at: (
            (1 + y / at.parameters["shape"]) * np.exp(at.eta + _negbinomial_log_density(y, at))
        ),
        stan_below=_stan_negbinomial_below,
        stan_above=_stan_negbinomial_above,
        least=0,
        is_discrete=True,
    ),
)
