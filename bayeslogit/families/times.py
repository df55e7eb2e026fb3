"""Families for durations and reaction times."""

from dataclasses import replace

import numpy as np
from scipy import special

from bayeslogit.design.standard import median_and_sd
from bayeslogit.families.conditional import Conditional
from bayeslogit.families.continuous import LOGNORMAL, MU, SIGMA, normal_density
from bayeslogit.families.counts import MU as POSITIVE_MU
from bayeslogit.families.links import LOG, Link
from bayeslogit.families.record import (
    ABOVE_ZERO,
    Family,
    FamilyParameter,
    least_time,
    pool_all,
)
from bayeslogit.families.responses import POSITIVE, REAL
from bayeslogit.families.stan_rows import StanRows
from bayeslogit.families.tails import Tails, log_difference

SHAPE = FamilyParameter(
    "shape",
    (LOG,),
    ABOVE_ZERO,
    typical=3.0,
    prior="lognormal(1.5, 2)",
    intercept_prior="student_t(3, 1.5, 2)",
    brms_priors=("gamma(0.01, 0.01)", "student_t(3, 0, 2.5)"),
    moves_mean=False,
)
NDT = FamilyParameter(
    "ndt",
    (LOG,),
    ABOVE_ZERO,
    includes_lower_bound=True,
    typical=0.6,
    size=least_time,
    prior="uniform(0, {least})",
    intercept_prior="normal(log({median} / 2), 1)",
    brms_priors=("uniform(0, {least})", "flat"),
    is_delay=True,
)
TAIL = FamilyParameter(
    "beta",
    (LOG,),
    ABOVE_ZERO,
    typical=0.7,
    size=np.std,
    brms_priors=("gamma(1, 0.1)", "normal(1.7, 1.3)"),
    moves_mean=False,
)


def stan_elapsed(rows: StanRows, y: np.ndarray, *, may_be_early: bool) -> str:
    """Return the time after the delay. One that may be early is held just above zero."""
    elapsed = rows.let("elapsed", f"{rows.data('y', y)} - {rows['ndt']}")
    if not may_be_early:
        return elapsed
    return rows.let("elapsed", f"({elapsed} + abs({elapsed})) / 2 + {1e-30 * np.median(y):.1e}")


# The shifted lognormal.


def _log_elapsed(y: np.ndarray, at: Conditional) -> np.ndarray:
    with np.errstate(divide="ignore"):
        return np.log(np.maximum(y - at.parameters["ndt"], 0))


def _shifted_log_density(y: np.ndarray, at: Conditional) -> np.ndarray:
    logs, sigma = _log_elapsed(y, at), at.parameters["sigma"]
    z = (logs - at.eta) / sigma
    return -z * (z / 2 + sigma) - at.eta - np.log(sigma * np.sqrt(2 * np.pi))


def _stan_shifted_score(rows: StanRows, *, may_be_early: bool) -> str:
    elapsed = stan_elapsed(rows, rows.y, may_be_early=may_be_early)
    return rows.let("standard", f"(log({elapsed}) - {rows.eta}) .* inv({rows['sigma']})")


def _stan_shifted(rows: StanRows) -> str:
    z = _stan_shifted_score(rows, may_be_early=rows.is_mixed)
    constant = f"{rows.log('sigma')} + log(2 * pi()) / 2"
    return f"{z} .* (-0.5 * {z} - {rows['sigma']}) - {rows.eta} - ({constant})"


def _shifted_tails() -> Tails:
    plain = LOGNORMAL.tails
    assert plain is not None
    below, above, excess = (
        lambda y, at, of=of: of(np.maximum(y - at.parameters["ndt"], 0), at)
        for of in (plain.below, plain.above, plain.excess)
    )
    return Tails(
        below=below,
        above=above,
        excess=excess,
        stan_below=lambda rows: f"log_Phis({_stan_shifted_score(rows, may_be_early=True)})",
        stan_above=lambda rows: f"log_Phis(-{_stan_shifted_score(rows, may_be_early=True)})",
        least=0,
    )


def _after_a_usual_delay(y: np.ndarray, weights: np.ndarray, link: Link) -> tuple[float, float]:
    # Half of a typical time is delay, and what is left then varies twice as much in its log.
    location, spread = median_and_sd(np.log(y), weights)
    return location - np.log(2), 2 * spread


SHIFTED_LOGNORMAL = Family(
    name="shifted_lognormal",
    response=POSITIVE,
    parameters=(MU, replace(SIGMA, moves_mean=True, is_scale=False, typical=0.5), NDT),
    log_density=_shifted_log_density,
    draw=lambda rng, at: at.parameters["ndt"] + LOGNORMAL.draw(rng, at),
    mean=lambda at: at.parameters["ndt"] + LOGNORMAL.mean(at),
    to_link_scale=np.log,
    location_and_spread=_after_a_usual_delay,
    transform=LOG,
    stan=_stan_shifted,
    tails=_shifted_tails(),
)


# The ex-Gaussian: a normal plus an exponential with the mean `beta`. Together they average `mu`.
_LEAST_TAIL = 1e-5  # of sigma. Below it the density would lose its digits, and is normal anyway.


def _tail(at: Conditional) -> np.ndarray:
    return np.hypot(at.parameters["beta"], _LEAST_TAIL * at.parameters["sigma"])


def _stan_tail(rows: StanRows) -> str:
    return rows.let(
        "slow", f"sqrt(square({rows['beta']}) + square({_LEAST_TAIL} * {rows['sigma']}))"
    )


def _normal_part(y: np.ndarray, at: Conditional) -> np.ndarray:
    return (y - at.eta + _tail(at)) / at.parameters["sigma"]


def _delayed(y: np.ndarray, at: Conditional) -> np.ndarray:
    """Return the log chance that the exponential carries a response past y."""
    z, ratio = _normal_part(y, at), at.parameters["sigma"] / _tail(at)
    return ratio * (ratio / 2 - z) + special.log_ndtr(z - ratio)


def _stan_normal_part(rows: StanRows) -> str:
    distance = f"{rows.data('y', rows.y)} - {rows.eta} + {_stan_tail(rows)}"
    return rows.let("standard", f"({distance}) .* inv({rows['sigma']})")


def _stan_delayed(rows: StanRows) -> str:
    z, ratio = _stan_normal_part(rows), rows.let("ratio", f"{rows['sigma']} ./ {_stan_tail(rows)}")
    return rows.let("delayed", f"{ratio} .* ({ratio} / 2 - {z}) + log_Phis({z} - {ratio})")


def _exgaussian_excess(y: np.ndarray, at: Conditional) -> np.ndarray:
    z = _normal_part(y, at)
    return at.parameters["sigma"] * (z * np.exp(_delayed(y, at)) + normal_density(z))


EXGAUSSIAN = Family(
    name="exgaussian",
    response=REAL,
    # As sigma nears zero, every early response becomes a wall.
    parameters=(
        MU,
        replace(SIGMA, is_scale=False, typical=0.7, size=np.std, shuns_zero=True),
        TAIL,
    ),
    log_density=lambda y, at: _delayed(y, at) - np.log(_tail(at)),
    draw=lambda rng, at: (
        rng.normal(at.eta, at.parameters["sigma"])
        + at.parameters["beta"] * (rng.standard_exponential(at.eta.shape) - 1)
    ),
    mean=lambda at: at.eta,
    to_link_scale=np.asarray,
    stan=lambda rows: f"{_stan_delayed(rows)} - log({_stan_tail(rows)})",
    tails=Tails(
        below=lambda y, at: log_difference(special.log_ndtr(_normal_part(y, at)), _delayed(y, at)),
        above=lambda y, at: np.logaddexp(special.log_ndtr(-_normal_part(y, at)), _delayed(y, at)),
        excess=_exgaussian_excess,
        stan_below=lambda r: f"log_diff_exp(log_Phis({_stan_normal_part(r)}), {_stan_delayed(r)})",
        stan_above=lambda r: f"log_sum_exp(log_Phis(-{_stan_normal_part(r)}), {_stan_delayed(r)})",
    ),
)


# The gamma, Weibull and exponential, each by its mean.


def _mean(at: Conditional) -> np.ndarray:
    return np.exp(at.eta)


def _in_rates(y: np.ndarray, at: Conditional) -> np.ndarray:
    return at.parameters["shape"] * y * np.exp(-at.eta)


def _gamma_log_kernel(y: np.ndarray, at: Conditional) -> np.ndarray:
    """Return the log of y times its density."""
    shape, scaled = at.parameters["shape"], _in_rates(y, at)
    return shape * np.log(scaled) - scaled - special.gammaln(shape)


def _stan_waited(rows: StanRows) -> str:
    return f"{rows.data('y', rows.y)} .* exp(-{rows.eta})"


def _stan_gamma(rows: StanRows) -> str:
    shape, eta, log_y = rows["shape"], rows.eta, rows.data("log_y", np.log(rows.y))
    constant = f"{shape} .* {rows.log('shape')} - lgamma({shape})"
    return f"{shape} .* ({log_y} - {eta} - {_stan_waited(rows)}) - {log_y} + ({constant})"


def _stan_gamma_tail(rows: StanRows, function: str) -> str:
    shape = rows["shape"]
    return f"{function}({rows.vector(shape)}, {shape} .* {_stan_waited(rows)})"


GAMMA = Family(
    name="gamma",
    response=POSITIVE,
    parameters=(POSITIVE_MU, SHAPE),
    log_density=lambda y, at: _gamma_log_kernel(y, at) - np.log(y),
    draw=lambda rng, at: np.maximum(
        rng.gamma(at.parameters["shape"], _mean(at) / at.parameters["shape"]), 1e-300
    ),
    mean=_mean,
    to_link_scale=np.log,
    stan=_stan_gamma,
    pooled_by=pool_all,
    tails=Tails(
        below=lambda y, at: np.log(special.gammainc(at.parameters["shape"], _in_rates(y, at))),
        above=lambda y, at: np.log(special.gammaincc(at.parameters["shape"], _in_rates(y, at))),
        excess=lambda y, at: np.exp(at.eta + _gamma_log_kernel(y, at)) / at.parameters["shape"],
        stan_below=lambda rows: _stan_gamma_tail(rows, "gamma_log_chance"),
        stan_above=lambda rows: _stan_gamma_tail(rows, "gamma_log_survival"),
        least=0,
    ),
)


def _shape(at: Conditional) -> np.ndarray:
    return at.parameters.get("shape", np.ones(()))


def _log_hazard(y: np.ndarray, at: Conditional) -> np.ndarray:
    """Return the log of the hazard accumulated by y."""
    return _shape(at) * (np.log(y) - at.eta + special.gammaln(1 + 1 / _shape(at)))


def _hazard(y: np.ndarray, at: Conditional) -> np.ndarray:
    return np.exp(np.minimum(_log_hazard(y, at), 700))


def _stan_log_hazard(rows: StanRows) -> str:
    shape, log_y = rows["shape"], rows.data("log_y", np.log(rows.y))
    return rows.let("log_hazard", f"{shape} .* ({log_y} - {rows.eta} + lgamma(1 + inv({shape})))")


def _stan_weibull(rows: StanRows) -> str:
    hazard, log_y = _stan_log_hazard(rows), rows.data("log_y", np.log(rows.y))
    return f"{hazard} - exp({hazard}) - {log_y} + {rows.log('shape')}"


def _weibull_draw(rng: np.random.Generator, at: Conditional) -> np.ndarray:
    logs = np.log(rng.standard_exponential(at.eta.shape)) / _shape(at)
    return np.exp(np.maximum(at.eta + logs - special.gammaln(1 + 1 / _shape(at)), -690))


def _weibull_excess(y: np.ndarray, at: Conditional) -> np.ndarray:
    hazard, power = _hazard(y, at), 1 + 1 / _shape(at)
    early = -np.expm1(-hazard) - special.gammainc(power, hazard)
    late = special.gammaincc(power, hazard) - np.exp(-hazard)
    return _mean(at) * np.where(hazard < 1, early, late)


_WEIBULL_TAILS = Tails(
    below=lambda y, at: np.log(-np.expm1(-_hazard(y, at))),
    above=lambda y, at: -_hazard(y, at),
    excess=_weibull_excess,
    stan_below=lambda rows: f"log1m_exp(-exp({_stan_log_hazard(rows)}))",
    stan_above=lambda rows: f"(-exp({_stan_log_hazard(rows)}))",
    least=0,
)

WEIBULL = Family(
    name="weibull",
    response=POSITIVE,
    parameters=(
        POSITIVE_MU,
        replace(
            SHAPE,
            typical=1.0,
            prior="lognormal(0.7, 1.5)",
            intercept_prior="student_t(3, 0.7, 1.5)",
        ),
    ),
    log_density=lambda y, at: _log_hazard(y, at) - _hazard(y, at) + np.log(_shape(at) / y),
    draw=_weibull_draw,
    mean=_mean,
    to_link_scale=np.log,
    stan=_stan_weibull,
    tails=_WEIBULL_TAILS,
)


EXPONENTIAL = replace(
    WEIBULL,
    name="exponential",
    parameters=(POSITIVE_MU,),
    stan=lambda rows: f"-{rows.eta} - {_stan_waited(rows)}",
    pooled_by=pool_all,
    tails=replace(
        _WEIBULL_TAILS,
        stan_below=lambda rows: f"log1m_exp(-{_stan_waited(rows)})",
        stan_above=lambda rows: f"(-{_stan_waited(rows)})",
    ),
)
