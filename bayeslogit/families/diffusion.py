"""The Wiener diffusion model of two-choice decisions and their times."""

from dataclasses import replace
from functools import partial

import numpy as np
from scipy import special

from bayeslogit.design.standard import median_and_sd
from bayeslogit.families import first_passage
from bayeslogit.families.conditional import Conditional
from bayeslogit.families.continuous import MU
from bayeslogit.families.links import LOG, Link
from bayeslogit.families.measurements import DECISION
from bayeslogit.families.record import ABOVE_ZERO, Family, FamilyParameter, probability
from bayeslogit.families.stan_rows import StanRows
from bayeslogit.families.times import NDT, stan_elapsed

SEPARATION = FamilyParameter(
    "bs",
    (LOG,),
    ABOVE_ZERO,
    typical=2.0,
    size=lambda y: np.sqrt(np.median(y)),
    prior="lognormal(log(2 * sqrt({median})), 1)",
    intercept_prior="normal(log(2 * sqrt({median})), 1)",
    brms_priors=("gamma(1, 1)", "normal(-0.6, 1.3)"),
)
BIAS = replace(probability("bias", 0.5), intercept_prior="normal(0, 1)", sd_prior=None)


def _process(at: Conditional) -> tuple[np.ndarray, ...]:
    return at.eta, at.parameters["bs"], at.parameters["bias"]


def _log_density(y: np.ndarray, at: Conditional) -> np.ndarray:
    return first_passage.log_density(np.abs(y) - at.parameters["ndt"], y > 0, *_process(at))


def _draw(rng: np.random.Generator, at: Conditional) -> np.ndarray:
    signed = first_passage.draw(rng, *_process(at))
    return signed + np.copysign(at.parameters["ndt"], signed)


def _log_probabilities(at: Conditional) -> np.ndarray:
    return special.log_expit(first_passage.upper_logit(*_process(at))[..., None] * [-1, 1])


def _stan(rows: StanRows) -> str:
    def to_bound(some: StanRows, *, is_upper: bool) -> str:
        # A path to the upper bound is the mirror image of one to the lower.
        drift, start = some.eta, some["bias"]
        form = "first_passage" if some.is_vector(start) else "first_passage_one_start"
        drift, start = (f"-{drift}", f"1 - {start}") if is_upper else (drift, start)
        elapsed = stan_elapsed(some, np.abs(some.y), may_be_early=some.is_mixed)
        return f"{form}_log_density({elapsed}, {drift}, {some.vector(some['bs'])}, {start})"

    upper, lower = (partial(to_bound, is_upper=side) for side in (True, False))
    return rows.by_case([(rows.y > 0, upper), (rows.y < 0, lower)])


def _drift_sizes(y: np.ndarray, weights: np.ndarray, link: Link) -> tuple[float, float]:
    # With the noise's SD at 1, a drift is in units of one over the root of a time.
    return 0.0, median_and_sd(np.abs(y), weights)[0] ** -0.5


WIENER = Family(
    name="wiener",
    response=DECISION,
    parameters=(MU, SEPARATION, NDT, BIAS),
    log_density=_log_density,
    draw=_draw,
    mean=lambda at: at.parameters["ndt"] + first_passage.mean_time(*_process(at)),
    log_probabilities=_log_probabilities,
    derived={"upper": lambda at: special.expit(first_passage.upper_logit(*_process(at)))},
    to_link_scale=lambda y: np.resize([-1, 1], len(y)) / np.sqrt(np.abs(y)),
    brms_scale=np.abs,
    location_and_spread=_drift_sizes,
    stan=_stan,
    linear_name="drift rate",
)
