"""Put a component's Gaussian in the form that the program's transport uses."""

from dataclasses import replace

import numpy as np
from scipy import linalg, sparse

from bayeslogit.program.coordinates import Site
from bayeslogit.program.unknowns import flattened
from bayeslogit.sampling.prefit.curvature import Marginal, contract
from bayeslogit.sampling.prefit.laplace import Approximation

# A helper is kept if it carries at least this share of the precision in some direction.
LEAST_SHARE = 0.15
MOST_HELPERS = 48
# Each costs a pass over the effects of a term with several coefficients. Beyond this many passes'
# worth, and a dozen, only those with a large share are kept.
_AFFORDABLE, _USUAL_HELPERS, _LARGE_SHARE = 16_000, 12, 0.7
# Levels share one information matrix if no precision would be off by more than this factor.
SHARING_TOLERANCE = 3


def site(fit: Approximation, k: int) -> Site:
    """Return what the data say about component k's effects."""
    marginal, effects, places = fit.marginals[k], fit.effects[k], fit.unknowns.effects
    if is_shared := _can_share(marginal):
        marginal = _with_shared_information(marginal)
    to_helpers = _helpers(marginal)
    coupling = marginal.with_theta @ to_helpers

    nesting = sparse.csr_array((effects.size + to_helpers.shape[1], places[-1].stop))
    for outer, with_outer in marginal.with_outer.items():
        on_helpers = flattened(marginal.outer_with_theta[outer] @ to_helpers)
        level, m, outer_m = np.indices(with_outer.shape)
        place, helper = np.indices(on_helpers.shape)
        parent = fit.curvature.nesting.parents[k][outer][level]
        rows = np.append(m * len(effects) + level, effects.size + helper)
        columns = places[outer].start + np.append(outer_m * len(fit.effects[outer]) + parent, place)
        nesting += sparse.csr_array(
            (np.append(with_outer, on_helpers), (rows, columns)), nesting.shape
        )

    # The score that holds the effects at their estimates, and the helpers at zero.
    on_effects = np.einsum("jmn,jn->jm", marginal.own + marginal.prior, effects)
    score = np.append(flattened(on_effects), np.einsum("jmr,jm->r", coupling, effects))
    score += nesting @ np.concatenate([flattened(part) for part in fit.effects])
    information = (marginal.own + marginal.own.mT) / 2
    return Site(information[0] if is_shared else information, coupling, score, nesting)


def _can_share(marginal: Marginal) -> bool:
    # One coefficient costs no more level by level. A nested level must follow its parent closely.
    if len(marginal.prior) == 1 or marginal.with_outer:
        return False
    whitener = np.linalg.inv(np.linalg.cholesky(marginal.own.mean(axis=0) + marginal.prior / 4))
    ratios = np.linalg.eigvalsh(whitener @ (marginal.own + marginal.prior / 4) @ whitener.T)
    return bool(ratios.min() > 1 / SHARING_TOLERANCE and ratios.max() < SHARING_TOLERANCE)


def _with_shared_information(marginal: Marginal) -> Marginal:
    """Give each level the mean information, and keep what theta can make up for in each."""
    own = np.broadcast_to(marginal.own.mean(axis=0), marginal.own.shape)
    sizes = np.sqrt(np.diag(own[0] + marginal.prior))[:, None]
    inverse = np.linalg.pinv(marginal.own / sizes / sizes.T, 1e-10, hermitian=True)
    regression = inverse @ (marginal.with_theta / sizes) / sizes
    with_theta = own @ regression
    of_theta = marginal.of_theta + contract(regression, with_theta - marginal.with_theta)
    return replace(marginal, own=own, with_theta=with_theta, of_theta=(of_theta + of_theta.T) / 2)


def _helpers(marginal: Marginal) -> np.ndarray:
    """Return the directions of theta, in standard units, that can stand in for the effects."""
    # Judged with SDs twice their estimates, since the helpers matter more as those grow.
    wide = np.linalg.solve(marginal.own + marginal.prior / 4, marginal.with_theta)
    share, directions = linalg.eigh(contract(marginal.with_theta, wide), marginal.of_theta)
    count = np.sum(share > LEAST_SHARE)
    if len(marginal.prior) > 1:
        affordable = max(_AFFORDABLE // marginal.own[..., 0].size, _USUAL_HELPERS)
        count = min(count, max(affordable, np.sum(share > _LARGE_SHARE)))
    # A share below one, however large the SDs, keeps the helpers' precision positive.
    directions = directions[:, len(share) - min(count, MOST_HELPERS) :] * (1 - 1e-10)
    # Turned so that the helpers are independent at the estimate, as map_single.stan assumes.
    explained = directions.T @ (marginal.of_theta - marginal.theta_precision) @ directions
    return directions @ np.linalg.eigh(explained)[1]
