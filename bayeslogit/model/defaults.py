"""The default priors that a model's data call for."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from bayeslogit.design.standard import median_and_sd, moments
from bayeslogit.errors import PriorError
from bayeslogit.families import Family, FamilyParameter
from bayeslogit.families.mixtures import own_link
from bayeslogit.families.record import least_time
from bayeslogit.model.asymptotes import suited_parameters
from bayeslogit.model.checked import CheckedModel
from bayeslogit.priors import defaults
from bayeslogit.priors.distribution import Distribution


def choose_defaults(model: CheckedModel, default_priors: str) -> defaults.Defaults:
    if not (isinstance(default_priors, str) and default_priors in ("scaled", "brms")):
        raise PriorError(f"default_priors must be 'scaled' or 'brms', but is {default_priors!r}.")
    is_scaled, components = default_priors == "scaled", model.family.components
    # Categories share the first one's. A mixture's components each have their own family's.
    owners = zip(model.main, components or [model.family], strict=False)
    mains = [_main(model, name, family, is_scaled=is_scaled) for name, family in owners]
    predictors = {name: mains[k if components else 0][0] for k, name in enumerate(model.main)}
    scalars, written = {}, _writer(model, is_scaled=is_scaled)
    for one in map(written, suited_parameters(model)):
        main, spread = mains[one.component or 0]
        scalars[one.name] = defaults.constant_default(one, main)
        if is_scaled and one.shuns_zero:
            scalars[one.name] = Distribution("lognormal", (float(np.log(spread / 2)), 1.0))
        if one.name in model.predictors:
            predictors[one.name] = (
                defaults.scaled_other(one, spread) if is_scaled else defaults.brms_other(one, main)
            )
    cor = Distribution("lkj", (2.0 if is_scaled else 1.0,))
    return defaults.Defaults(predictors, scalars, cor, standardised=is_scaled)


def _main(
    model: CheckedModel, name: str, family: Family, *, is_scaled: bool
) -> tuple[defaults.PredictorDefaults, float]:
    """Return a main predictor's defaults, and the response's spread on its scale."""
    y, offset, weights = model.response.y, model.encoded.offset[name], model.design_weights
    link = own_link(family, model.link)
    if not is_scaled:
        transform = family.brms_scale or family.to_link_scale
        return defaults.brms_main(
            transform(y) if transform else None, offset, family.brms_intercept
        ), 1.0
    if family.location_and_spread:
        location, spread = family.location_and_spread(y, weights, link)
        location -= moments(offset, weights)[0]
    elif family.to_link_scale:
        location, spread = median_and_sd(family.to_link_scale(y) - offset, weights)
    else:
        location, spread = 0.0 - moments(offset, weights)[0], 1.0
    if "se" in model.response.known:  # Studies that happen to agree are still this uncertain.
        spread = max(spread, median_and_sd(model.response.known["se"], weights)[0])
    return defaults.scaled_main(family, location, spread), spread


def _writer(
    model: CheckedModel, *, is_scaled: bool
) -> Callable[[FamilyParameter], FamilyParameter]:
    """Return what gives a parameter the chosen set of priors, with the response's sizes in them."""
    outcome, weights, sizes = model.family.response, model.design_weights, {}
    if outcome.is_continuous:
        y = outcome.observed(model.response)
        counted = weights * (y > 0) if model.family.atoms and y.any() else weights
        median, spread = median_and_sd(y, counted)
        least = model.response.earliest
        least = least if np.isfinite(least) else least_time(y[weights > 0])
        sizes = {"least": least, "median": median or 1.0, "spread": spread}

    def written(one: FamilyParameter) -> FamilyParameter:
        texts = (
            one.brms_priors
            if one.brms_priors and not is_scaled
            else (one.prior, one.intercept_prior)
        )
        prior, intercept_prior = (text and text.format(**sizes) for text in texts)
        return replace(one, prior=prior, intercept_prior=intercept_prior)

    return written
