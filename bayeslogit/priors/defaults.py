"""The two sets of default priors, before any column is taken into account."""

from dataclasses import dataclass

import numpy as np

from bayeslogit.families import Family, FamilyParameter
from bayeslogit.priors.distribution import FLAT, Distribution
from bayeslogit.priors.text import read_distribution

_WIDE = 2.5  # A large effect: in logits or log counts, or in SDs of a real response.
_MAD_TO_SD = 1.4826


def _student(location: float, scale: float) -> Distribution:
    return Distribution("student_t", (3.0, float(location), float(scale)))


@dataclass(frozen=True)
class PredictorDefaults:
    """One linear predictor's defaults."""

    level: Distribution  # for the intercept
    effect: Distribution  # for a coefficient
    variation: Distribution  # for its SD over groups


@dataclass(frozen=True)
class Defaults:
    """A model's defaults."""

    predictors: dict[str, PredictorDefaults]
    scalars: dict[str, Distribution]
    cor: Distribution
    standardised: bool  # They hold for standardised effects, and not for the columns as they stand.


def scaled_main(family: Family, location: float, spread: float) -> PredictorDefaults:
    """Return the main formula's, from the response's median and SD on the link scale."""
    if not family.response.is_continuous:
        return PredictorDefaults(_student(location, _WIDE), _student(0, _WIDE), _student(0, _WIDE))
    effect = _WIDE * spread
    return PredictorDefaults(_student(location, effect), _student(0, effect), _student(0, spread))


def scaled_other(parameter: FamilyParameter, spread: float) -> PredictorDefaults:
    """Return those of a family parameter's formula."""
    if parameter.intercept_prior is None:
        level = _student(float(parameter.link.apply(np.array(spread))), _WIDE)
    else:
        level = read_distribution(parameter.intercept_prior)
    variation = read_distribution(parameter.sd_prior) if parameter.sd_prior else level.moved(0, 1)
    return PredictorDefaults(level, level.moved(0, 1), variation)


def brms_main(
    linear: np.ndarray | None, offset: np.ndarray, intercept: str | None
) -> PredictorDefaults:
    """Return brms's for the main formula, from any response on the link scale."""
    location, scale = 0.0, _WIDE
    if linear is not None:
        median = float(np.median(linear))
        location = round(median, 1) - float(offset.mean())
        scale = max(_WIDE, round(_MAD_TO_SD * float(np.median(np.abs(linear - median))), 1))
    level = read_distribution(intercept) if intercept else _student(location, scale)
    return PredictorDefaults(level, FLAT, _student(0, scale))


def brms_other(parameter: FamilyParameter, main: PredictorDefaults) -> PredictorDefaults:
    """Return brms's for a family parameter's formula. Its SDs keep the response's scale."""
    text = parameter.intercept_prior
    level = _student(0, _WIDE) if text is None else read_distribution(text)
    return PredictorDefaults(level, FLAT, main.variation)


def constant_default(parameter: FamilyParameter, main: PredictorDefaults) -> Distribution:
    return main.variation if parameter.prior is None else read_distribution(parameter.prior)
