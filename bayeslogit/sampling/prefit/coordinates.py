"""Turn the Gaussian approximation into the constants of the program's coordinates."""

import numpy as np
from scipy import linalg

from bayeslogit.program.coordinates import ComponentMap, Coordinates, Site, Stretch
from bayeslogit.program.unknowns import flattened
from bayeslogit.sampling.prefit.bends import bends
from bayeslogit.sampling.prefit.laplace import Approximation
from bayeslogit.sampling.prefit.sites import site
from bayeslogit.sampling.prefit.spread import Spread

# SDs are the slowest to mix, and too few to limit the step size, so they move a little faster.
_SD_STRIDE = 1.3
_ASYMPTOTE_STRIDE = 1.5  # So do asymptotes, whose tails are longer than their curvature says.
_UNUSED = 30.0


def coordinates(fit: Approximation) -> Coordinates:
    unknowns = fit.unknowns
    centre, basis, shear, slope = _population(fit)
    sites = [site(fit, k) for k in range(len(fit.spreads))]
    shift_by_rate = _following_rates(fit, basis, shear)
    scale, rates = unknowns.spec.family.scale, list(unknowns.asymptotes.values())
    stretch = None
    if fit.held_gap:
        stretch = Stretch(fit.held_gap.at, np.zeros(0), fit.held_gap.shift)
    elif fit.stretch_by_rate.any():
        stretch = Stretch(None, fit.stretch_by_rate[rates], np.zeros(unknowns.P))
    return Coordinates(
        origin=centre + shear @ fit.start.u,
        basis=basis,
        shear=shear,
        centre=centre,
        scale_at=unknowns.scalars.get(scale.name) if scale and fit.linear.size else None,
        shift_by_rate=shift_by_rate,
        stretch=stretch,
        components=list(map(_component, fit.spreads, sites, strict=True)),
        bends=bends(fit, sites, slope),
    )


def _population(fit: Approximation) -> tuple[np.ndarray, ...]:
    """Return theta's centre, the root of its covariance given u, and its regression on u.

    Also return the derivative of the program's theta by the pre-fit's.
    """
    P, cuts = fit.unknowns.P, fit.unknowns.increasing
    root = linalg.solve_triangular(
        np.linalg.cholesky(fit.curvature.top[:, :P]), np.eye(P), lower=True
    ).T
    with_theta = [flattened(rows[..., :P]) for rows in fit.curvature.levels]
    shear = root @ (root.T @ np.concatenate([np.zeros((0, P)), *with_theta]).T)

    # The program holds the logs of the gaps between thresholds.
    theta, slope = fit.theta.copy(), np.eye(P)
    gaps, later = np.diff(theta[cuts]), slice(cuts.start + 1, cuts.stop)
    theta[later] = np.log(gaps)
    slope[later] = np.diff(slope[cuts], axis=0) / gaps[:, None]
    root, shear = slope @ root, slope @ shear
    if gap := fit.held_gap:
        root[gap.at] *= gap.error / np.linalg.norm(root[gap.at])
    return theta, root, shear, slope


def _following_rates(fit: Approximation, root: np.ndarray, shear: np.ndarray) -> np.ndarray:
    """Move the coefficients' regression on the asymptotes from `root` and `shear` to the result."""
    rates, located = list(fit.unknowns.asymptotes.values()), slice(0, fit.unknowns.thresholds.stop)
    shift = np.zeros((fit.unknowns.P, len(rates)))
    if rates:
        slopes = root[located, rates] @ np.linalg.inv(root[np.ix_(rates, rates)])
        root[located, rates] = 0
        root[:, rates] *= _ASYMPTOTE_STRIDE
        shear[located] -= slopes @ shear[rates]
        shift[located] = slopes / fit.unknowns.asymptote_slopes(fit.theta)
    return shift


def _component(spread: Spread, site: Site) -> ComponentMap:
    size, sd = len(spread.cor), np.exp(spread.log_sd)
    # Undo the program's squeeze into the range.
    low, high = np.transpose(spread.component.sd_ranges)
    is_free = low < high
    share = np.where(is_free, sd - low, 0) / np.where(is_free, high - low, 1)
    sd = np.where(is_free, (sd - low) / np.sqrt(1 - share**2), 1)
    # Below this the data can barely tell an SD from zero, so it moves linearly and not in logs.
    information = np.diag(site.mean_information)
    unit = (information + 4 * np.exp(-2 * spread.prior.centre)) ** -0.5
    # A density that vanishes or explodes at zero is smooth in logs alone.
    is_regular = [law.is_regular_at_zero for law in spread.component.covariance.sd_priors]
    unit = np.where(is_regular & ~spread.component.is_rotated, unit, 1e-12 * sd)
    origin = np.arcsinh(sd / unit)
    scale = _SD_STRIDE * np.tanh(origin) * spread.free_error / (1 + share)
    # A constant's coordinate is unused, and stays far from changing its sign.
    origin[~is_free], scale[~is_free], unit[~is_free] = _UNUSED, 1, 1
    if spread.is_correlated:
        origin = np.append(origin, np.arctanh(spread.partial_correlations))
        scale = np.append(scale, spread.cor_error[np.tril_indices(size, -1)])
    return ComponentMap(origin, scale, unit, site)
