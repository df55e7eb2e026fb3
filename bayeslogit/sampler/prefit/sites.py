"""Reduce a block's Gaussian to the form that transport.stan can afford at every step.

Each level's curvature becomes a multiple of one matrix, and its coupling to x gets a low rank.
Both are adjusted so that the conditional means stay right at the pre-fit's covariance.
"""

from dataclasses import dataclass

import numpy as np
from scipy import linalg, sparse

from bayeslogit.sampler.prefit.curvature import Marginal, contract
from bayeslogit.sampler.prefit.laplace import Approximation
from bayeslogit.sampler.unknowns import flattened

# A helper is kept if it carries at least this share of the precision in some direction.
LEAST_SHARE = 0.15
MOST_HELPERS = 48


@dataclass(frozen=True, eq=False)
class Site:
    """What the data say about one block's effects."""

    level_weight: np.ndarray  # (level,)
    curvature: np.ndarray  # (M, M)
    pull: np.ndarray  # (level, M)
    coupling: np.ndarray  # (level, M, helper)
    helper_pull: np.ndarray  # (helper,)
    nesting: sparse.csr_array  # how u lessens the pull on the effects, then on the helpers


def site(fit: Approximation, k: int, places: list[slice]) -> Site:
    """Return the site of block k. `places` says where each block's effects stand in u."""
    marginal, effects = fit.marginals[k], fit.effects[k]
    level_weight, curvature = _proportional(marginal)
    precision = level_weight[:, None, None] * curvature + marginal.prior
    with_x = precision @ marginal.response
    to_helpers = _helpers(marginal, with_x, level_weight, curvature)
    coupling = with_x @ to_helpers
    n_helpers = to_helpers.shape[1]

    nesting = sparse.csr_array((effects.size + n_helpers, places[-1].stop))
    for outer, with_outer in marginal.with_outer.items():
        response = marginal.conditional @ with_outer
        moved = fit.curvature.nesting.summed(response.mT @ (with_x - marginal.with_x), k, outer)
        on_helpers = flattened((marginal.outer_with_x[outer] + moved) @ to_helpers)
        level, m, outer_m = np.indices(response.shape)
        place, helper = np.indices(on_helpers.shape)
        parent = fit.curvature.nesting.parents[k][outer][level]
        rows = np.append(m * len(effects) + level, effects.size + helper)
        columns = np.append(outer_m * len(fit.effects[outer]) + parent, place)
        values = np.append(precision @ response, on_helpers)
        nesting += sparse.csr_array((values, (rows, places[outer].start + columns)), nesting.shape)

    explained = nesting @ np.concatenate([flattened(part) for part in fit.effects])
    pull = np.einsum("jmn,jn->jm", precision, effects)
    pull += explained[: effects.size].reshape(effects.shape[::-1]).T
    helper_pull = np.einsum("jmr,jm->r", coupling, effects) + explained[effects.size :]
    return Site(level_weight, curvature, pull, coupling, helper_pull, nesting)


def _proportional(marginal: Marginal) -> tuple[np.ndarray, np.ndarray]:
    mean = marginal.own.mean(axis=0)
    # Distinct eigenvalues keep the derivatives of the eigenvectors finite.
    curvature = (mean + mean.T) / 2 + 1e-6 * np.diag(np.diag(marginal.prior) + 1e-3 * np.diag(mean))
    metric = np.linalg.inv(curvature + marginal.prior)
    weight = np.einsum("jmn,mn->j", marginal.own, metric) / np.sum(curvature * metric)
    return np.maximum(weight, 1e-9), curvature


def _helpers(
    marginal: Marginal, with_x: np.ndarray, level_weight: np.ndarray, curvature: np.ndarray
) -> np.ndarray:
    """Return the directions of x, in standard units, that can stand in for the block's effects."""
    of_x = marginal.x_precision + contract(with_x, marginal.response)
    most = contract(with_x, np.linalg.inv(curvature) @ with_x / level_weight[:, None, None])
    ceiling, directions = linalg.eigh(most, of_x)
    # With an SD twice its estimate, since the helpers matter more as it grows.
    wide = np.linalg.inv(level_weight[:, None, None] * curvature + marginal.prior / 4)
    share = np.einsum("pr,pq,qr->r", directions, contract(with_x, wide @ with_x), directions)
    kept = [i for i in np.argsort(-share)[:MOST_HELPERS] if share[i] > LEAST_SHARE]
    # A share below one, however large the SD, keeps the helpers' precision positive.
    directions = directions[:, kept] / np.sqrt(np.maximum(ceiling[kept], 1) * (1 + 1e-9))
    # Turned so that the helpers are independent at the estimate, as single_block.stan assumes.
    explained = directions.T @ contract(with_x, marginal.response) @ directions
    return directions @ np.linalg.eigh(explained)[1]
