"""The other modes that the pre-fit found, and whether the chains reached them."""

from collections.abc import Sequence

import numpy as np

from bayeslogit.model.draws import Rival
from bayeslogit.sampling.prefit.laplace import Approximation
from bayeslogit.sampling.prefit.modes import Modes
from bayeslogit.sampling.values import ComponentDraws, as_draws

_MOST_LEVELS = 3


def rivals_of(
    modes: Modes, theta: np.ndarray, components: Sequence[ComponentDraws]
) -> tuple[Rival, ...]:
    unknowns, rivals = modes.best.unknowns, []
    here = as_draws(unknowns, modes.best.theta[None, None], _centre(modes.best))
    # A constant differs from the pre-fit's value for it, and that is no sign of another mode.
    moves = np.ones(unknowns.P, dtype=bool)
    if unknowns.spec.coefficient_prior.constants:
        moves = theta.var(axis=(0, 1)) > 1e-12 * np.diag(modes.best.theta_covariance)
    for other, share in modes.others:
        centre = _centre(other)
        pairs = [(theta[..., moves], other.theta[moves])]
        for own, drawn, theirs, at in zip(
            unknowns.components, components, other.unknowns.components, centre, strict=True
        ):
            # The SDs that the priors are about, and those that were sampled.
            root = theirs.rotation @ at.root
            roots = [(own.rotation @ drawn.root, root)]
            roots.append((drawn.root, np.linalg.solve(own.rotation, root)))
            free = [not law.is_constant for law in own.covariance.sd_priors]
            sds = np.linalg.norm
            pairs += [(sds(a, axis=-1)[..., free], sds(b, axis=-1)[..., free]) for a, b in roots]
        there = as_draws(other.unknowns, other.theta[None, None], centre)
        is_missed = any(_is_beyond(values, point, _least_tail(share)) for values, point in pairs)
        rivals.append(Rival(is_missed, share, (here, there)))
    levels = []
    for mode in modes.levels:
        # Judged by a fitted value, since the effects themselves trade off with the intercept.
        fitted = theta @ unknowns.design(mode.row)[0, 0]
        for component, drawn in zip(unknowns.components, components, strict=True):
            level, columns = component.codes[mode.row].item(0), component.design(mode.row)[0, 0]
            fitted += drawn.effects[:, :, level] @ columns
        levels.append((_is_beyond(fitted[..., None], mode.fitted, _least_tail(mode.share)), mode))
    for is_missed, mode in sorted(levels, key=lambda one: (one[0], one[1].share))[-_MOST_LEVELS:]:
        centre = _centre(modes.best)
        centre[mode.component].effects[0, 0, mode.level] = mode.effects
        block = unknowns.spec.blocks.index(unknowns.components[mode.component].block)
        there = as_draws(unknowns, modes.best.theta[None, None], centre)
        rivals.append(Rival(is_missed, mode.share, (here, there), (block, mode.level)))
    return tuple(rivals)


def _centre(fit: Approximation) -> list[ComponentDraws]:
    return [
        ComponentDraws(
            (np.exp(spread.log_sd)[:, None] * np.linalg.cholesky(spread.cor))[None, None],
            effects[None, None].copy(),
        )
        for spread, effects in zip(fit.spreads, fit.effects, strict=True)
    ]


def _least_tail(share: float) -> float:
    """Half of a mode lies beyond its centre. The chains must have a small part of that."""
    return min(share, 0.1) / 20


def _is_beyond(draws: np.ndarray, centre: np.ndarray | float, tail: float) -> bool:
    below = np.mean(draws < centre, axis=(0, 1))
    return bool(np.any(np.minimum(below, 1 - below) < tail))
