"""Families for proportions and sliders."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy import special

from bayeslogit.families.binary import GUESS, LAPSE, MU, PHI, beta_shapes, lapsing_rate, stan_shapes
from bayeslogit.families.conditional import Conditional
from bayeslogit.families.links import IDENTITY, LOG, LOGIT
from bayeslogit.families.measurements import OPEN_PROPORTION, PROPORTION, SLIDER
from bayeslogit.families.record import (
    ABOVE_ZERO,
    Family,
    FamilyParameter,
    pool_all,
    probability,
)
from bayeslogit.families.stan_rows import StanRows
from bayeslogit.families.tails import Tails

_INSIDE = 1e-300, 1 - 2**-53  # Draws that would round to an end stay within these.
# The least SD of a slider, as a share of its range. Repeats of one value would allow none at all.
_RESOLUTION = 0.003


def as_two_shares(share: Callable[[Conditional], np.ndarray]) -> Callable:
    """Treat the mean position as the probability of choosing the high end."""

    def log_probabilities(at: Conditional) -> np.ndarray:
        high = share(at)
        with np.errstate(divide="ignore"):
            return np.stack([np.log1p(-high), np.log(high)], axis=-1)

    return log_probabilities


def _beta_log_density(y: np.ndarray, at: Conditional) -> np.ndarray:
    a, b = beta_shapes(at)
    constant = special.gammaln(at.parameters["phi"]) - special.gammaln(a) - special.gammaln(b)
    return (a - 1) * np.log(y) + (b - 1) * np.log1p(-y) + constant


def _stan_beta(rows: StanRows) -> str:
    (a, b), y = stan_shapes(rows), rows.y
    logs = rows.data("log_y", np.log(y)), rows.data("log1m_y", np.log1p(-y))
    constant = f"lgamma({rows['phi']}) - lgamma({a}) - lgamma({b})"
    return f"({a} - 1) .* {logs[0]} + ({b} - 1) .* {logs[1]} + {constant}"


def _mu(at: Conditional) -> np.ndarray:
    return at.link.inverse(at.eta)


BETA = Family(
    name="beta",
    response=OPEN_PROPORTION,
    parameters=(MU, PHI),
    log_density=_beta_log_density,
    draw=lambda rng, at: np.clip(rng.beta(*np.maximum(beta_shapes(at), 1e-300)), *_INSIDE),
    mean=_mu,
    log_probabilities=as_two_shares(_mu),
    stan=_stan_beta,
    pooled_by=pool_all,
    tails=Tails(
        below=lambda y, at: np.log(special.betainc(*beta_shapes(at), y)),
        above=lambda y, at: np.log(special.betainc(*beta_shapes(at)[::-1], 1 - y)),
        excess=lambda y, at: np.nan_to_num(
            y * (1 - y) * np.exp(_beta_log_density(y, at)) / at.parameters["phi"]
        ),
        stan_below=lambda rows: rows.each("beta_lcdf({y} | {mu} * {phi}, (1 - {mu}) * {phi})"),
        stan_above=lambda rows: rows.at(1 - rows.y).each(
            "beta_lcdf({y} | (1 - {mu}) * {phi}, {mu} * {phi})"
        ),
        least=0,
        most=1,
    ),
)


def _with_ends(
    name: str,
    parameters: tuple[FamilyParameter, ...],
    log_chances: Callable[[Conditional], tuple[np.ndarray, ...]],
    stan_chances: tuple[Callable[[StanRows], str], ...],
) -> Family:
    """Return a beta that can also be 0 or 1. The chances are those of 0, of between, and of 1."""

    def log_density(y: np.ndarray, at: Conditional) -> np.ndarray:
        zero, between, one = log_chances(at)
        inside = between + _beta_log_density(np.where((y > 0) & (y < 1), y, 0.5), at)
        return np.where(y == 0, zero, np.where(y == 1, one, inside))

    def draw(rng: np.random.Generator, at: Conditional) -> np.ndarray:
        (zero, _, one), y = map(np.exp, log_chances(at)), BETA.draw(rng, at)
        turn = rng.random(y.shape)
        return np.where(turn < zero, 0.0, np.where(turn >= 1 - one, 1.0, y))

    def mean(at: Conditional) -> np.ndarray:
        _, between, one = log_chances(at)
        return np.minimum(np.exp(between) * _mu(at) + np.exp(one), 1)

    def stan(rows: StanRows) -> str:
        (zero, between, one), y = stan_chances, rows.y
        inside = (y > 0) & (y < 1), lambda some: f"{between(some)} + {_stan_beta(some)}"
        return rows.by_case([(y == 0, zero), inside, (y == 1, one)])

    return Family(
        name=name,
        response=PROPORTION,
        parameters=parameters,
        log_density=log_density,
        draw=draw,
        mean=mean,
        log_probabilities=as_two_shares(mean),
        stan=stan,
        pooled_by=lambda y, known: np.where((y > 0) & (y < 1), 0.5, y),
        atoms=(0.0, 1.0),
    )


def _inflated_chances(at: Conditional) -> tuple[np.ndarray, ...]:
    zoi, coi = at.parameters["zoi"], at.parameters["coi"]
    with np.errstate(divide="ignore"):
        return np.log(zoi * (1 - coi)), np.log1p(-zoi), np.log(zoi * coi)


ZERO_ONE_INFLATED_BETA = _with_ends(
    "zero_one_inflated_beta",
    (MU, PHI, probability("zoi", 0.2), probability("coi", 0.5)),
    _inflated_chances,
    (
        lambda rows: f"{rows.log('zoi')} + {rows.log1m('coi')}",
        lambda rows: rows.log1m("zoi"),
        lambda rows: f"{rows.log('zoi')} + {rows.log('coi')}",
    ),
)


def _ordered_chances(at: Conditional) -> tuple[np.ndarray, ...]:
    past_zero, gap = at.eta - at.parameters["cutzero"], np.exp(at.parameters["cutone"])
    over, under = LOGIT.log_cdf(past_zero), LOGIT.log_cdf(gap - past_zero)
    return over - past_zero, over + under + np.log(-np.expm1(-gap)), under + past_zero - gap


def _stan_over(rows: StanRows, cut: str) -> str:
    over = rows.let("past_zero", f"{rows.eta} - {rows['cutzero']}")
    return over if cut == "cutzero" else f"({over} - exp({rows['cutone']}))"


def _stan_between_cuts(rows: StanRows) -> str:
    chances = (
        f"inv_logit({_stan_over(rows, 'cutzero')}) .* inv_logit(-{_stan_over(rows, 'cutone')})"
    )
    return f"log({chances}) + log1m_exp(-exp({rows['cutone']}))"


def _cut(name: str, typical: float, prior: str) -> FamilyParameter:
    return FamilyParameter(name, (IDENTITY,), typical=typical, prior=prior, intercept_prior=prior)


ORDERED_BETA = _with_ends(
    "ordered_beta",
    (
        replace(MU, links=(LOGIT,)),
        PHI,
        _cut("cutzero", -2.0, "student_t(3, -2, 2.5)"),
        _cut("cutone", 1.4, "normal(1.4, 1)"),  # the log of how far the upper cut lies above it
    ),
    _ordered_chances,
    (
        lambda rows: f"log_inv_logit(-{_stan_over(rows, 'cutzero')})",
        _stan_between_cuts,
        lambda rows: f"log_inv_logit({_stan_over(rows, 'cutone')})",
    ),
)


# The psychometric curve of a rating or slider, with normal noise that is `peak` times as large at
# the curve's middle as at its asymptotes.


def _position(at: Conditional) -> np.ndarray:
    return at.known["low"] + (at.known["high"] - at.known["low"]) * lapsing_rate(at)


def _noise(at: Conditional) -> np.ndarray:
    rise, sigma, peak = _mu(at), at.parameters["sigma"], at.parameters["peak"]
    least = _RESOLUTION * (at.known["high"] - at.known["low"])
    return np.sqrt(sigma**2 * (1 + (peak**2 - 1) * 4 * rise * (1 - rise)) + least**2)


def _slider_log_density(y: np.ndarray, at: Conditional) -> np.ndarray:
    noise = _noise(at)
    return -(((y - _position(at)) / noise) ** 2) / 2 - np.log(noise * np.sqrt(2 * np.pi))


def _stan_slider(rows: StanRows) -> str:
    low, width = rows.known["low"], rows.known["high"] - rows.known["low"]
    shares, rise, guess = (rows.y - low) / width, rows["mu"], rows["guess"]
    scatter = rows.data("scatter", (shares - rows.by_row(shares)[rows.place]) ** 2)
    miss = f"{rows.data('share', shares)} - {guess} - (1 - {guess} - {rows['lapse']}) .* {rise}"
    swell = f"1 + 4 * (square({rows['peak']}) - 1) .* {rise} .* (1 - {rise})"
    variance = f"square({rows['sigma']}) .* {rows.data('per_width', width**-2.0)} .* ({swell})"
    variance = rows.let("noise", f"{variance} + {_RESOLUTION**2:.6g}")
    constant = rows.data("log_width", np.log(width * np.sqrt(2 * np.pi)))
    return f"-0.5 * ((square({miss}) + {scatter}) ./ {variance} + log({variance})) - {constant}"


_FREE = {"typical": 0.08, "prior": "beta(1, 3)", "intercept_prior": "normal(-2, 1.5)"}

SLIDER_PSYCHOMETRIC = Family(
    name="psychometric",
    response=SLIDER,
    parameters=(
        MU,
        *(replace(one, **_FREE) for one in (GUESS, LAPSE)),  # type: ignore[arg-type]
        FamilyParameter(
            "sigma",
            (LOG,),
            ABOVE_ZERO,
            typical=0.6,
            size=np.std,
            prior="student_t(3, 0, {spread})",
            intercept_prior="student_t(3, log({spread} / 2), 2.5)",
            moves_mean=False,
        ),
        FamilyParameter(
            "peak",
            (LOG,),
            ABOVE_ZERO,
            prior="lognormal(0.3, 1)",
            intercept_prior="normal(0.3, 1)",
            moves_mean=False,
        ),
    ),
    log_density=_slider_log_density,
    draw=lambda rng, at: rng.normal(_position(at), _noise(at)),
    mean=_position,
    log_probabilities=as_two_shares(lapsing_rate),
    stan=_stan_slider,
    pooled_by=pool_all,
)
