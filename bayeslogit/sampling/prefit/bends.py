"""Shape the bends that keep coefficients within their ranges, from the Gaussian approximation."""

import numpy as np

from bayeslogit.program.bends import Bend, Bends
from bayeslogit.program.coordinates import Site
from bayeslogit.program.unknowns import by_level, flattened
from bayeslogit.sampling.prefit.laplace import Approximation

_WIDEST = 50  # SDs. So wide a softplus is an exponential.


def bends(fit: Approximation, sites: list[Site], slope: np.ndarray) -> Bends | None:
    """`slope` is the derivative of the program's theta by the pre-fit's."""
    walls, P = fit.prior.walls, fit.unknowns.P
    if not len(walls.rows):
        return None
    # The nearest bounds come first, so that the values with room can follow those without.
    first, sds = walls.region.constants, np.sqrt(np.diag(walls.rows @ fit.responses[:P]))
    limits = walls.region.limits(first + np.argsort(walls.distances(fit.theta) / sds[first:]))
    picks = np.array([limit.sign * np.eye(len(sds))[limit.source] for limit in limits])
    rows, left = picks @ walls.rows, fit.responses @ picks.T
    centres, each = rows @ fit.theta, []

    prior_slope, prior_precision = fit.prior.slope_and_precision(fit.theta)
    for place, limit in enumerate(limits):
        covariances = rows[place] @ left[:P]
        left[:, place] /= covariances[place]
        left[:, place + 1 :] -= np.outer(left[:, place], covariances[place + 1 :])
        width = np.sqrt(covariances[place])
        if not np.isfinite(width):
            raise np.linalg.LinAlgError
        if not limit.is_constant:
            # Data cut a tail short. Where the prior alone sets it, it may need a logarithm.
            move = width * left[:P, place]
            by_data = 1 - move @ prior_precision @ move + abs(prior_slope @ move)
            width /= np.clip(by_data, 1 / _WIDEST, 1)
        each.append(Bend(limit, centres[place], limit.range(centres[:place]), width))

    pulls = []
    for own, site, spread in zip(fit.unknowns.effects, sites, fit.spreads, strict=True):
        moves = by_level(left[P:][own], spread.component)
        pulls.append(flattened((site.mean_information + spread.precision) @ moves))
    prior = fit.unknowns.spec.coefficient_prior
    of_b = picks @ prior.region.rows @ prior.matrix[: prior.matrix.shape[1]]
    return Bends(each, rows, of_b, slope @ left[:P], pulls)
