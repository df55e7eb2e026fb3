"""The log posterior in NumPy, to check an engine by and to find the constants that Stan drops.

The likelihood is that of the prediction engine, on the rows as they were given, and is complete.
The priors lack only `log_prior_constant`.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import special

from bayeslogit.errors import PriorError
from bayeslogit.model import CheckedModel
from bayeslogit.model.coefficient_prior import CoefficientPrior
from bayeslogit.model.draws import Draws
from bayeslogit.model.prior_draws import tries_at_order
from bayeslogit.model.spec import Spec
from bayeslogit.predict.rows import RowPredictions
from bayeslogit.priors.distribution import Distribution
from bayeslogit.program.unknowns import Unknowns
from bayeslogit.sampling.engines.engine import Arrays, Engine
from bayeslogit.sampling.values import as_draws, read_values, variables
from bayeslogit.util.chunks import map_chunks

_SCORES = np.linspace(-30, 0, 3001)  # of each threshold's quantiles in either tail
_WANTED_IN_ORDER = 400_000  # draws, for an error under 0.002 in the log of their share
_MOST_TRIES = 10_000_000


def both_densities(
    engine: Engine, model: CheckedModel, unknowns: Unknowns, points: np.ndarray
) -> np.ndarray:
    """Return the log density of q as Stan samples it, and as NumPy has it: (2, points)."""
    values = engine.values(points, [*variables(unknowns), "log_jacobian"])
    ours = _log_posterior(model, unknowns, {name: one[None] for name, one in values.items()})
    return np.array([values["lp__"], ours + values["log_jacobian"]])


def log_prior_constant(spec: Spec) -> float:
    """Return what makes the prior integrate to one. An endless flat prior has a density of 1."""
    total = spec.coefficient_prior.log_constant - _log_chance_of_ordered(spec.coefficient_prior)
    if spec.family.is_cumulative:
        total -= _log_chance_of_order(spec.threshold_priors, "thresholds")
    for parameter in spec.family.auxiliary:
        if parameter.name in spec.scalars:
            total -= spec.scalars[parameter.name].log_mass(*parameter.bounds)
    for block, covariances in spec.covariances.items():
        for covariance in covariances:
            size = len(covariance.sd_priors)
            total -= len(block.levels) * size * np.log(2 * np.pi) / 2
            total -= sum(law.log_mass(0) for law in covariance.sd_priors)
            if covariance.cor_prior:
                total += float(covariance.cor_prior.log_density(np.eye(size)))
    return total


def _log_chance_of_ordered(prior: CoefficientPrior) -> float:
    """Return that of the intercepts that must increase, were they not made to."""
    if not len(prior.ordered):
        return 0.0
    weights = prior.ordered_weights
    rows = np.nonzero(weights)[1].tolist()
    laws = [prior.law(row) for row in rows]
    is_each_one_value = np.allclose(weights[:, rows], np.eye(len(weights), len(rows)), atol=1e-12)
    if (len(rows) == len(weights) and is_each_one_value) or any(law.is_flat for law in laws):
        return _log_chance_of_order(laws, "intercepts")
    # Each is a sum of several values, among which no flat one plays a part.
    flat = [row for row in range(len(prior.matrix)) if prior.law(row).is_flat]
    used, hits = prior.fixing(dict.fromkeys(flat, 0)), 0
    for values, tries in tries_at_order(used, np.random.default_rng(0), _WANTED_IN_ORDER):
        if (hits := hits + len(values)) >= _WANTED_IN_ORDER or tries > _MOST_TRIES:
            break
    chance = hits / tries if hits > _WANTED_IN_ORDER / 10 else 0
    return _log_of(chance, "The intercepts' priors seldom fall in order")


def _log_chance_of_order(laws: Sequence[Distribution], what: str) -> float:
    if any(law.is_flat for law in laws):
        return 0.0
    if len(set(laws)) <= 1:
        return -float(special.gammaln(len(laws) + 1))
    grid = np.unique(np.concatenate([_spanning(law) for law in set(laws)]))
    below = np.ones(len(grid))  # the chance that those so far are in order, and below each point
    for law in laws:
        masses = law.masses(grid) / np.exp(law.log_mass())
        below = np.cumsum(np.r_[0, masses * (below[:-1] + below[1:]) / 2])
    return _log_of(below[-1], f"The {what}' priors almost never fall in order")


def _spanning(law: Distribution) -> np.ndarray:
    """Return points that resolve all of a distribution, far into its tails."""
    if law.is_constant:
        return np.array([np.nextafter(law.arguments[0], -np.inf), law.arguments[0]])
    chances = special.ndtr(_SCORES)
    with np.errstate(divide="ignore", over="ignore"):
        tails = [tail.quantile(chances, *law.arguments) for tail in law.law.tails or ()]
    within = law.quantile(np.r_[chances, 1 - chances]) if law.is_bounded else chances[:0]
    return np.concatenate([*tails, within])


def _log_of(chance: float, fault: str) -> float:
    if not chance > 0:
        raise PriorError(f"{fault}, so the density cannot be worked out. Choose another prior.")
    return float(np.log(chance))


def _log_posterior(model: CheckedModel, unknowns: Unknowns, values: Arrays) -> np.ndarray:
    """Return the log density of the coefficients, the scalars, and each component's sd, L and z."""
    spec, total = unknowns.spec, np.zeros(values["q"].shape[1])
    for n in range(1, len(unknowns.components) + 1):
        total -= np.sum(values[f"z_{n}"][0] ** 2, axis=(1, 2)) / 2
    theta, components = read_values(unknowns, values)
    draws = as_draws(unknowns, theta, components)
    total += spec.coefficient_prior.log_density(
        theta[0, :, : unknowns.thresholds.stop] @ unknowns.to_model.T
    )
    for name, law in spec.scalars.items():
        total += law.log_density(draws[name][0])
    for component, drawn in zip(unknowns.components, components, strict=True):
        root, covariance = drawn.root[0], component.covariance
        sds = np.linalg.norm(component.rotation @ root, axis=-1)
        for law, sd in zip(covariance.sd_priors, sds.T, strict=True):
            total += law.log_density(sd.clip(*law.range()))
        if covariance.cor_prior:
            diagonal = np.abs(np.diagonal(root, axis1=1, axis2=2)) / np.linalg.norm(root, axis=-1)
            powers = 2 * (covariance.cor_prior.arguments[0] - 1) + np.arange(component.size)[::-1]
            total += np.log(diagonal) @ powers
    return total if unknowns.prior_only else total + _log_likelihood(model, spec, draws)


def _log_likelihood(model: CheckedModel, spec: Spec, draws: Draws) -> np.ndarray:
    response, predictions = spec.response, RowPredictions(model, draws, model.encoded)
    (used,) = np.nonzero(response.frequencies)

    def total(some: np.ndarray) -> np.ndarray:
        rows = used[some]
        trials = None if response.trials is None else response.trials[rows]
        weights = 1 if response.weights is None else response.weights[rows]
        at = replace(predictions.at(rows), trials=trials)
        return np.sum(weights * spec.family.log_density(response.y[rows], at), axis=1)

    return np.sum(map_chunks(total, len(used), predictions.count), axis=0)
