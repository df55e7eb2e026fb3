"""Where the pre-fit starts, and the sizes that it measures steps by."""

import numpy as np
from scipy import special

from bayeslogit.families import Family, FamilyParameter
from bayeslogit.families.angles import FARTHEST
from bayeslogit.families.mixtures import own_link
from bayeslogit.model.spec import Spec
from bayeslogit.program.unknowns import Component, Unknowns


def column_units(unknowns: Unknowns, component: Component) -> np.ndarray:
    """Return the size of a large effect for each of a component's coefficients."""
    owners = list(unknowns.coefficients)
    units = [unknowns.unit_of(owners[first]) for first in component.adds_to.argmax(axis=0)]
    return units / sizes(component.columns[~unknowns.spec.catch_trials])


def starting_point(unknowns: Unknowns) -> np.ndarray:
    """Return a theta that gives the response its average, and the family typical values."""
    spec, response = unknowns.spec, unknowns.spec.response
    family, weights = spec.family, response.frequencies + 1e-300
    theta = np.zeros(unknowns.P)
    if family.components:
        theta = components_at(
            unknowns, theta, np.arange(1, len(unknowns.main) + 1) / (len(unknowns.main) + 1)
        )
    else:
        for name in unknowns.main:
            theta = at_level(unknowns, theta, name, _average(family, spec))
    for name, parameter in unknowns.parameters.items():
        theta = at_level(unknowns, theta, name, parameter.link.apply(typical(unknowns, parameter)))
    if family.is_cumulative:
        counts = 0.5 + np.bincount(response.y.astype(int), weights, len(spec.threshold_priors) + 1)
        theta[unknowns.thresholds] = spec.link.apply(np.cumsum(counts)[:-1] / counts.sum())
    return theta


def typical(unknowns: Unknowns, parameter: FamilyParameter) -> np.ndarray:
    """Return a usual value of one of the family's other parameters, for these responses."""
    family, response = unknowns.spec.family, unknowns.spec.response
    size = unknowns.unit**parameter.is_scale
    if parameter.size:
        size = parameter.size(family.response.observed(response)[response.frequencies > 0]) or 1.0
    if parameter.is_delay:
        size = min(size, response.earliest)
    (low, high), value = parameter.bounds, parameter.typical * size
    return np.array(value) if low < value < high else parameter.link.inverse(np.zeros(()))


def _average(family: Family, spec: Spec) -> float:
    y, weights = spec.response.y, spec.response.frequencies + 1e-300
    if family.location_and_spread:
        return family.location_and_spread(y, weights, own_link(family, spec.link))[0]
    return (
        float(np.average(family.to_link_scale(y), weights=weights)) if family.to_link_scale else 0
    )


def components_at(unknowns: Unknowns, theta: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Return theta with each of a mixture's components at a quantile of the responses."""
    spec, response = unknowns.spec, unknowns.spec.response
    y, weights = response.y, response.frequencies + 1e-300
    for name, one, share in zip(unknowns.main, spec.family.components, shares, strict=True):
        link = own_link(one, spec.link)
        if one.to_link_scale:
            values = one.to_link_scale(y)
        elif one.response.is_labelled:
            values, weights = special.ndtri(np.linspace(0.01, 0.99, 99)) * 2, np.ones(99)
        elif one.response.is_circular:
            values = link.apply(y.clip(-FARTHEST, FARTHEST))
        else:
            values = link.apply(
                (y if response.trials is None else y / np.maximum(response.trials, 1)).clip(
                    0.01, 0.99
                )
            )
        level = np.quantile(values, share, weights=weights, method="inverted_cdf")
        theta = at_level(unknowns, theta, name, level + 1e-3 * share * unknowns.unit_of(name))
    return theta


def at_level(
    unknowns: Unknowns, theta: np.ndarray, name: str, level: float | np.ndarray
) -> np.ndarray:
    """Return theta with a scalar or a predictor as near to one value as it can be in every row."""
    theta = theta.copy()
    if name in unknowns.scalars:
        theta[unknowns.scalars[name]] = level
    for predictor in unknowns.spec.predictors:
        if predictor.name == name:
            X = unknowns.X[name]
            fitted = np.linalg.lstsq(X / sizes(X), level - predictor.offset, rcond=1e-6)[0]
            theta[unknowns.coefficients[name]] = fitted / sizes(X)
    return theta


def sizes(columns: np.ndarray) -> np.ndarray:
    root_mean_squares = np.sqrt(np.mean(columns**2, axis=0))
    return np.where(root_mean_squares > 0, root_mean_squares, 1)
