"""Families for a choice among several categories, ordered or not."""

from collections.abc import Callable
from dataclasses import replace
from typing import cast

import numpy as np
from scipy import special

from bayeslogit.families import tuned
from bayeslogit.families.conditional import Conditional
from bayeslogit.families.links import LOG, LOGIT, PROBIT, ProbabilityLink
from bayeslogit.families.record import ABOVE_ZERO, PROBABILITY, Family, FamilyParameter
from bayeslogit.families.responses import CATEGORY_COUNTS, NOMINAL, RATING, ResponseType

MU = FamilyParameter("mu", (LOGIT,), PROBABILITY)
DISC = FamilyParameter(
    "disc", (LOG,), ABOVE_ZERO, intercept_prior="normal(0, 1)", fixed=1.0, is_precision=True
)


def margins(at: Conditional) -> np.ndarray:
    assert at.thresholds is not None
    margins = at.eta[..., None] - at.thresholds[..., None, :]
    return margins * np.asarray(at.parameters["disc"])[..., None]


def _ordinal_log_probabilities(at: Conditional) -> np.ndarray:
    assert at.thresholds is not None
    ends = np.full((*at.thresholds.shape[:-1], 1), np.inf)
    cuts = np.concatenate([-ends, at.thresholds, ends], axis=-1)
    gaps = -margins(replace(at, thresholds=cuts))
    lower, upper = gaps[..., :-1], gaps[..., 1:]
    # Both links are symmetric, so take each difference in the lower tail, where it is accurate.
    log_cdf = cast(ProbabilityLink, at.link).log_cdf
    larger, smaller = log_cdf(np.minimum(upper, -lower)), log_cdf(np.minimum(lower, -upper))
    with np.errstate(divide="ignore"):
        return larger + np.log(-np.expm1(smaller - larger))


def _nominal_log_probabilities(at: Conditional) -> np.ndarray:
    reference = np.zeros((*at.eta.shape[:-1], 1))
    return special.log_softmax(np.concatenate([reference, at.eta], axis=-1), axis=-1)


def draw_categories(rng: np.random.Generator, log_probabilities: np.ndarray) -> np.ndarray:
    """Return the position of one category for each row."""
    below = np.exp(log_probabilities[..., :-1]).cumsum(axis=-1)
    return (rng.random((*below.shape[:-1], 1)) > below).sum(axis=-1)


def choice_family(
    name: str, response: ResponseType, log_probabilities: Callable[[Conditional], np.ndarray]
) -> Family:
    def log_density(y: np.ndarray, at: Conditional) -> np.ndarray:
        return log_probabilities(at)[..., np.arange(len(y)), y.astype(int)]

    return Family(
        name=name,
        response=response,
        parameters=(MU,),
        log_density=log_density,
        draw=lambda rng, at: draw_categories(rng, log_probabilities(at)),
        mean=lambda at: np.exp(log_probabilities(at)),
        log_probabilities=log_probabilities,
        stan="categorical_logit_lpmf({y} + 1 | {eta}')",
        tuned=tuned.categorical,
    )


def _multinomial_log_density(y: np.ndarray, at: Conditional) -> np.ndarray:
    if at.trials is None:
        return CATEGORICAL.log_density(y, at)
    ways = special.gammaln(y.sum(axis=-1) + 1) - special.gammaln(y + 1).sum(axis=-1)
    return ways + (y * _nominal_log_probabilities(at)).sum(axis=-1)


CUMULATIVE = replace(
    choice_family("cumulative", RATING, _ordinal_log_probabilities),
    parameters=(replace(MU, links=(LOGIT, PROBIT)), DISC),
    exceedance=margins,
    stan="cumulative_{link}_lpmf({y} | {disc} * {eta}, {disc} * thresholds)",
    tuned=tuned.cumulative,
)

CATEGORICAL = choice_family("categorical", NOMINAL, _nominal_log_probabilities)

MULTINOMIAL = replace(
    CATEGORICAL,
    name="multinomial",
    response=CATEGORY_COUNTS,
    counts_independent_events=True,
    log_density=_multinomial_log_density,
    draw=lambda rng, at: rng.multinomial(at.trial_counts, CATEGORICAL.mean(at)),
    mean=lambda at: at.trial_counts[:, None] * CATEGORICAL.mean(at),
)
