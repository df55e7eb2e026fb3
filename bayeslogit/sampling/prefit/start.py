"""Where the pre-fit starts, and the sizes that it measures steps by."""

import numpy as np

from bayeslogit.program.unknowns import Component, Unknowns


def column_units(unknowns: Unknowns, component: Component) -> np.ndarray:
    """Return the size of a large effect for each of a component's coefficients."""
    is_main = component.adds_to[: len(unknowns.main)].any(axis=0)
    return np.where(is_main, unknowns.unit, 1) / sizes(
        component.columns[~unknowns.spec.catch_trials]
    )


def starting_point(unknowns: Unknowns) -> np.ndarray:
    """Return a theta that gives the response its average, and the family typical values."""
    spec, response = unknowns.spec, unknowns.spec.response
    typical = {
        name: parameter.link.apply(np.array(parameter.typical * unknowns.unit**parameter.is_scale))
        for name, parameter in unknowns.parameters.items()
    }
    to_link_scale, weights = spec.family.to_link_scale, response.frequencies + 1e-300
    average = np.average(to_link_scale(response.y), weights=weights) if to_link_scale else 0
    theta = np.zeros(unknowns.P)
    for predictor in spec.predictors:
        if predictor.name not in unknowns.parameters:
            theta = at_level(unknowns, theta, predictor.name, average)
    for name, value in typical.items():
        theta = at_level(unknowns, theta, name, value)
    if spec.threshold_priors:
        counts = 0.5 + np.bincount(response.y.astype(int), weights, len(spec.threshold_priors) + 1)
        theta[unknowns.thresholds] = spec.link.apply(np.cumsum(counts)[:-1] / counts.sum())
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
