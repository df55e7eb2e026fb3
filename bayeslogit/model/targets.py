"""Every parameter of a layout that takes a prior, with its default."""

import math
from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np

from bayeslogit.design.scales import column_scales
from bayeslogit.errors import PriorError
from bayeslogit.model.blocks import GroupBlock
from bayeslogit.model.layout import Layout
from bayeslogit.priors.defaults import DEFAULT_SETS, PredictorDefaults
from bayeslogit.priors.distribution import Distribution
from bayeslogit.priors.matching import Target


def cor_target_name(layout: Layout, block: GroupBlock) -> str:
    """A matrix has one prior, which is filed under its first correlation."""
    first, second = layout.effect_names(block)[:2]
    return f"cor_{block.group}__{first}__{second}"


def prior_targets(layout: Layout, default_priors: str) -> Iterator[Target]:
    """Yield the targets in the order of a summary."""
    if not (isinstance(default_priors, str) and default_priors in DEFAULT_SETS):
        raise PriorError(f"default_priors must be 'scaled' or 'brms', but is {default_priors!r}.")
    offset = layout.encoded.offset[layout.main[0]]
    defaults = DEFAULT_SETS[default_priors](layout.family, layout.response.y, offset)
    parameters = {parameter.name: parameter for parameter in layout.family.parameters}
    bases = {name: defaults.of(parameters.get(name)) for name in layout.predictors}
    scales = cache(lambda design, centred: column_scales(design, layout.training, centred=centred))

    def target(
        name: str, class_: str, default: Distribution, predictor: str, **rest: Any
    ) -> Target:
        dpar = None if predictor == "mu" else predictor
        return Target(name, class_, default, dpar=dpar, main=predictor in layout.main, **rest)

    for number, name in enumerate(layout.threshold_names, start=1):
        yield Target(name, "Intercept", _threshold_default(bases["mu"]), coef=str(number))
    for predictor, design in layout.predictors.items():
        found = scales(design, design.centred)
        centred = design.centred or (predictor == "mu" and bool(layout.threshold_names))
        priors = defaults.coefficients(
            bases[predictor], found.sizes, found.is_level, centred=centred
        )
        for position, name in enumerate(layout.coefficient_names(predictor)):
            if design.centred and position == 0:
                yield target(name, "Intercept", priors[0], predictor)
            else:
                yield target(name, "b", priors[position], predictor, coef=design.columns[position])
    for block in layout.blocks:
        sds = [
            default
            for predictor, design in block.parts
            for default in defaults.sds(bases[predictor], scales(design, False).sizes)
        ]
        names = layout.sd_names(block)
        for name, (predictor, column), default in zip(names, block.coefficients, sds, strict=True):
            yield target(
                name, "sd", default, predictor, coef=column, group=block.group, bounds=(0, math.inf)
            )
    for block in layout.blocks:
        if block.correlated:
            yield Target(cor_target_name(layout, block), "cor", defaults.cor, group=block.group)
    for name in layout.constants:
        low, high = parameters[name].link.inverse(np.array([-np.inf, np.inf])).tolist()
        yield Target(name, name, defaults.constant(parameters[name]), bounds=(low, high))


def _threshold_default(base: PredictorDefaults) -> Distribution:
    # Thresholds are compared with the offset, where an intercept is added to it.
    *shape, location, scale = base.level.arguments
    return Distribution(base.level.name, (*shape, 0.0 - location, scale))
