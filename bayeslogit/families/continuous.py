"""Families for real numbers."""

from dataclasses import replace

import numpy as np
from scipy import special

from bayeslogit.families import tuned
from bayeslogit.families.conditional import Conditional
from bayeslogit.families.links import IDENTITY, LOG, LOG_ABOVE_ONE, Link
from bayeslogit.families.record import ABOVE_ZERO, Family, FamilyParameter, Likelihood
from bayeslogit.families.responses import POSITIVE, REAL
from bayeslogit.families.stan_rows import StanRows
from bayeslogit.families.tails import Function, Tails

MU = FamilyParameter("mu", (IDENTITY,))
SIGMA = FamilyParameter("sigma", (LOG,), ABOVE_ZERO, moves_mean=False, is_scale=True)
NU = FamilyParameter(
    "nu",
    (LOG_ABOVE_ONE,),
    (1.0, np.inf),
    includes_lower_bound=True,
    typical=10.0,
    prior="gamma(2, 0.1)",
    intercept_prior="normal(2.7, 0.8)",
    moves_mean=False,
    is_degrees_of_freedom=True,
)


def _normal_log_density(y: np.ndarray, at: Conditional) -> np.ndarray:
    sigma = at.parameters["sigma"]
    return -0.5 * ((y - at.eta) / sigma) ** 2 - np.log(sigma * np.sqrt(2 * np.pi))


def _normal_draw(rng: np.random.Generator, at: Conditional) -> np.ndarray:
    return rng.normal(at.eta, at.parameters["sigma"])


def normal_density(z: np.ndarray) -> np.ndarray:
    return np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi)


def _normal_tails(transform: Link, excess: Function) -> Tails:
    def score(y: np.ndarray, at: Conditional) -> np.ndarray:
        return _standard(transform.apply(y), at)

    def stan_score(rows: StanRows) -> str:
        y = rows.data("y", transform.apply(rows.y))
        return rows.let("standard", f"({y} - {rows.eta}) .* inv({rows['sigma']})")

    return Tails(
        below=lambda y, at: special.log_ndtr(score(y, at)),
        above=lambda y, at: special.log_ndtr(-score(y, at)),
        excess=lambda y, at: excess(score(y, at), at),
        stan_below=lambda rows: f"log_Phis({stan_score(rows)})",
        stan_above=lambda rows: f"log_Phis(-{stan_score(rows)})",
        least=float(transform.inverse(np.array(-np.inf))),
    )


def _standard(y: np.ndarray, at: Conditional) -> np.ndarray:
    return (y - at.eta) / at.parameters["sigma"]


def _lognormal_excess(z: np.ndarray, at: Conditional) -> np.ndarray:
    sigma = at.parameters["sigma"]
    distance = np.abs(z - sigma / 2)  # Taken in the lower tail, where it keeps its digits.
    chance = special.ndtr(sigma / 2 - distance) - special.ndtr(-sigma / 2 - distance)
    return np.exp(at.eta + sigma**2 / 2) * chance


def _student_excess(y: np.ndarray, at: Conditional) -> np.ndarray:
    sigma, nu = at.parameters["sigma"], at.parameters["nu"]
    return (nu * sigma**2 + (y - at.eta) ** 2) / (nu - 1) * np.exp(_student_log_density(y, at))


def _student_log_density(y: np.ndarray, at: Conditional) -> np.ndarray:
    sigma, nu = at.parameters["sigma"], at.parameters["nu"]
    constant = special.betaln(nu / 2, 0.5) + np.log(sigma * np.sqrt(nu))
    return -(nu + 1) / 2 * np.log1p(((y - at.eta) / sigma) ** 2 / nu) - constant


def _student_information(at: Conditional) -> tuple[np.ndarray, ...]:
    sigma, nu = at.parameters["sigma"], at.parameters["nu"]
    # The last is a rational approximation that is right as nu grows.
    about_nu = 3.5 * (nu - 1) ** 2 / (nu**2 * (nu + 1) * (nu + 1.5))
    return (nu + 1) / ((nu + 3) * sigma**2), 2 * nu / (nu + 3), about_nu


def _least_squares(transform: Link) -> Likelihood:
    def derivatives(y: np.ndarray, at: Conditional) -> tuple[np.ndarray, ...]:
        return transform.apply(y) - at.eta, np.ones(len(y)), np.ones(len(y))

    def parameters(y: np.ndarray, at: Conditional, weights: np.ndarray) -> dict:
        return {"sigma": np.sqrt(np.average((transform.apply(y) - at.eta) ** 2, weights=weights))}

    return Likelihood(
        derivatives=derivatives,
        saturated=lambda y, at: transform.apply(y),
        parameters=parameters,
        least_squares=True,
    )


GAUSSIAN = Family(
    name="gaussian",
    response=REAL,
    parameters=(MU, SIGMA),
    log_density=_normal_log_density,
    draw=_normal_draw,
    mean=lambda at: at.eta,
    to_link_scale=np.asarray,
    information=lambda at: (at.parameters["sigma"] ** -2.0, 2.0),
    classical=_least_squares(IDENTITY),
    stan="normal_lpdf({y} | {mu}, {sigma})",
    tuned=tuned.normal,
    tails=_normal_tails(IDENTITY, lambda z, at: at.parameters["sigma"] * normal_density(z)),
    takes_se=True,
)

LOGNORMAL = replace(
    GAUSSIAN,
    name="lognormal",
    response=POSITIVE,
    parameters=(MU, replace(SIGMA, moves_mean=True)),
    log_density=lambda y, at: _normal_log_density(np.log(y), at) - np.log(y),
    draw=lambda rng, at: np.exp(_normal_draw(rng, at)),
    mean=lambda at: np.exp(at.eta + at.parameters["sigma"] ** 2 / 2),
    to_link_scale=np.log,
    transform=LOG,
    classical=_least_squares(LOG),
    stan="lognormal_lpdf({y} | {mu}, {sigma})",
    tuned=tuned.lognormal,
    tails=_normal_tails(LOG, _lognormal_excess),
    takes_se=False,
)

STUDENT = replace(
    GAUSSIAN,
    name="student",
    parameters=(MU, SIGMA, NU),
    log_density=_student_log_density,
    draw=lambda rng, at: (
        at.eta + at.parameters["sigma"] * rng.standard_t(at.parameters["nu"], at.eta.shape)
    ),
    information=_student_information,
    classical=None,
    stan="student_t_lpdf({y} | {nu}, {mu}, {sigma})",
    tuned=tuned.student,
    tails=Tails(
        below=lambda y, at: np.log(special.stdtr(at.parameters["nu"], _standard(y, at))),
        above=lambda y, at: np.log(special.stdtr(at.parameters["nu"], -_standard(y, at))),
        excess=_student_excess,
        stan_below=lambda rows: rows.each("student_t_lcdf({y} | {nu}, {mu}, {sigma})"),
        # Stan's upper tail is one less the lower, and so loses its digits.
        stan_above=lambda rows: rows.at(-rows.y).each("student_t_lcdf({y} | {nu}, -{mu}, {sigma})"),
    ),
)


# The skew normal, by its mean and SD.

ALPHA = FamilyParameter(
    "alpha",
    (IDENTITY,),
    prior="normal(0, 4)",
    intercept_prior="normal(0, 4)",
    other_starts=(-2.0, 2.0),
    moves_mean=False,
)


def _lean(at: Conditional) -> np.ndarray:
    """Return the mean of the skew normal whose location is 0 and whose scale is 1."""
    return np.sqrt(2 / np.pi) * at.parameters["alpha"] / np.hypot(1, at.parameters["alpha"])


def _omega(at: Conditional) -> np.ndarray:
    return at.parameters["sigma"] / np.sqrt(1 - _lean(at) ** 2)


def _skew_score(y: np.ndarray, at: Conditional) -> np.ndarray:
    return (y - at.eta) / _omega(at) + _lean(at)


def _skew_log_density(y: np.ndarray, at: Conditional) -> np.ndarray:
    z, constant = _skew_score(y, at), np.log(_omega(at) * np.sqrt(np.pi / 2))
    return special.log_ndtr(at.parameters["alpha"] * z) - z**2 / 2 - constant


def _skew_draw(rng: np.random.Generator, at: Conditional) -> np.ndarray:
    (folded, plain), alpha = rng.standard_normal((2, *at.eta.shape)), at.parameters["alpha"]
    z = (alpha * np.abs(folded) + plain) / np.hypot(1, alpha)
    return at.eta + _omega(at) * (z - _lean(at))


def _skew_tail(y: np.ndarray, at: Conditional, side: int) -> np.ndarray:
    """Return the log chance below y, or above it with a side of -1: see the Stan function."""
    z, alpha = side * _skew_score(y, at), side * at.parameters["alpha"]
    beyond = np.maximum(np.maximum(alpha, 0) * z / -3, 1)
    near = z / beyond
    far = np.maximum(near / -30, 1)
    ratio = special.owens_t(near / far, alpha * far) / special.ndtr(near / far)
    at_edge = special.log_ndtr(near) + np.log1p(-2 * ratio)
    if (beyond == 1).all():
        return at_edge

    def integral(depth: np.ndarray | int) -> np.ndarray:
        nodes, weights = special.roots_laguerre(12)
        widenings = (1 + 2 * u / depth**2 for u in nodes)
        terms = (1 / (np.sqrt(one) * (1 + alpha**2 * one)) for one in widenings)
        return np.asarray(sum(map(np.multiply, weights, terms, strict=True)) / depth**2)

    fall = (z**2 - near**2) * (1 + alpha**2) / 2
    return at_edge - fall + np.log(integral(3 * beyond) / integral(3))


def _skew_excess(y: np.ndarray, at: Conditional) -> np.ndarray:
    z, alpha = _skew_score(y, at), at.parameters["alpha"]
    beyond = special.ndtr(-np.hypot(1, alpha) * z) - np.exp(_skew_tail(y, at, -1))
    return _omega(at) * (2 * normal_density(z) * special.ndtr(alpha * z) + _lean(at) * beyond)


def _stan_skew_score(rows: StanRows) -> tuple[str, str]:
    alpha = rows["alpha"]
    lean = rows.let("slant", f"sqrt(2 / pi()) * {alpha} ./ sqrt(1 + square({alpha}))")
    omega = rows.let("omega", f"{rows['sigma']} ./ sqrt(1 - square({lean}))")
    distance = f"({rows.data('y', rows.y)} - {rows.eta}) .* inv({omega})"
    return rows.let("standard", f"{distance} + {lean}"), omega


def _stan_skew(rows: StanRows) -> str:
    z, omega = _stan_skew_score(rows)
    return f"log_Phis({rows['alpha']} .* {z}) - square({z}) / 2 - log({omega} * sqrt(pi() / 2))"


def _stan_skew_tail(rows: StanRows, sign: str) -> str:
    z, alpha = _stan_skew_score(rows)[0], rows.vector(rows["alpha"])
    return f"skew_normal_log_chance({sign}{z}, {sign}{alpha})"


SKEW_NORMAL = Family(
    name="skew_normal",
    response=REAL,
    parameters=(MU, SIGMA, ALPHA),
    log_density=_skew_log_density,
    draw=_skew_draw,
    mean=lambda at: at.eta,
    to_link_scale=np.asarray,
    stan=_stan_skew,
    tails=Tails(
        below=lambda y, at: _skew_tail(y, at, 1),
        above=lambda y, at: _skew_tail(y, at, -1),
        excess=_skew_excess,
        stan_below=lambda rows: _stan_skew_tail(rows, ""),
        stan_above=lambda rows: _stan_skew_tail(rows, "-"),
    ),
    takes_se=True,
)
