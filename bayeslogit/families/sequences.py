"""Ordinal families whose thresholds each settle one step, and so need not increase."""

from collections.abc import Callable
from dataclasses import replace
from typing import cast

import numpy as np
from scipy import special

from bayeslogit.families import tuned
from bayeslogit.families.categories import DISC, MU, choice_family, margins
from bayeslogit.families.conditional import Conditional
from bayeslogit.families.links import CLOGLOG, LOGIT, PROBIT, ProbabilityLink
from bayeslogit.families.record import Family
from bayeslogit.families.responses import RATING

MOST_CATEGORIES = 30  # The pre-fit's memory grows with their square.


def _sequential(sign: int) -> Callable[[Conditional], np.ndarray]:
    """The link gives the chance of going past a category if `sign` is 1, or else of stopping."""

    def log_probabilities(at: Conditional) -> np.ndarray:
        link, gaps = cast(ProbabilityLink, at.link), sign * margins(at)
        goes_on, stops = (link.log_cdf(gaps), link.log_survival(gaps))[::sign]
        certain = np.zeros((*gaps.shape[:-1], 1))
        reached = np.concatenate([certain, goes_on.cumsum(axis=-1)], axis=-1)
        return reached + np.concatenate([stops, certain], axis=-1)

    return log_probabilities


def _adjacent(at: Conditional) -> np.ndarray:
    steps = margins(at).cumsum(axis=-1)
    first = np.zeros((*steps.shape[:-1], 1))
    return special.log_softmax(np.concatenate([first, steps], axis=-1), axis=-1)


def _family(
    name: str, log_probabilities: Callable, form: tuned.Tuned, *links: ProbabilityLink
) -> Family:
    return replace(
        choice_family(name, RATING, log_probabilities),
        parameters=(replace(MU, links=links), DISC),
        stan=None,
        tuned=form,
    )


SRATIO = _family("sratio", _sequential(-1), tuned.sequential(-1), LOGIT, PROBIT, CLOGLOG)
CRATIO = _family("cratio", _sequential(1), tuned.sequential(1), LOGIT, PROBIT, CLOGLOG)
ACAT = _family("acat", _adjacent, tuned.adjacent, LOGIT)
