"""Exact, independent draws from a model's prior, without Stan."""

from collections.abc import Sequence

import numpy as np

from bayeslogit.errors import PriorError
from bayeslogit.model.draws import BlockDraws, Draws
from bayeslogit.model.spec import Block, Predictor, Spec
from bayeslogit.posterior.prediction import covariance_root
from bayeslogit.priors.distribution import Distribution
from bayeslogit.priors.quantiles import quantile

_MOST_THRESHOLD_TRIES = 2_000_000


def draw_prior(spec: Spec, rng: np.random.Generator, draws: int = 1) -> Draws:
    """Return one chain of draws of every parameter, group effects included.

    A prior is truncated to its parameter's range, and thresholds to their order. The priors of
    intercepts and thresholds hold for centred columns; the draws are for uncentred ones.
    """
    shape = (1, draws)
    coefficients = {one.name: _coefficients(one, rng, shape) for one in spec.predictors}
    main = spec.predictors[0]
    shift = coefficients[main.name] @ main.X.mean(axis=0)
    constants = {}
    for parameter in spec.family.parameters:
        if prior := spec.constants.get(parameter.name):
            lower, upper = parameter.link.inverse(np.array([-np.inf, np.inf]))
            constants[parameter.name] = quantile(prior, rng.random(shape), lower, upper)
    return Draws(
        coefficients=coefficients,
        thresholds=_thresholds(spec.threshold_priors, rng, draws)[None] + shift[..., None],
        constants=constants,
        blocks=tuple(_block(block, rng, shape) for block in spec.blocks),
    )


def without_effects(sd: np.ndarray, cor: np.ndarray) -> BlockDraws:
    return BlockDraws(sd, cor, np.empty((*sd.shape[:2], 0, sd.shape[2])))


def draw_effects(
    sd: np.ndarray, cor: np.ndarray, levels: int, rng: np.random.Generator
) -> BlockDraws:
    """Return a block of one chain, with fresh effects for each level."""
    noise = rng.standard_normal((*sd.shape[:2], levels, sd.shape[2]))
    return BlockDraws(sd, cor, noise @ covariance_root(without_effects(sd, cor)).mT)


def _draw_each(
    priors: Sequence[Distribution],
    rng: np.random.Generator,
    shape: tuple[int, ...],
    lower: float = -np.inf,
) -> np.ndarray:
    values = np.empty((*shape, len(priors)))
    for column, prior in enumerate(priors):
        values[..., column] = quantile(prior, rng.random(shape), lower)
    return values


def _coefficients(
    predictor: Predictor, rng: np.random.Generator, shape: tuple[int, ...]
) -> np.ndarray:
    values = _draw_each(predictor.priors, rng, shape)
    if predictor.centred:
        values[..., 0] -= values[..., 1:] @ predictor.X[:, 1:].mean(axis=0)
    return values


def _thresholds(priors: Sequence[Distribution], rng: np.random.Generator, draws: int) -> np.ndarray:
    # Sorting is exact among thresholds that share a prior. Between the others, reject.
    kept, tries = np.empty((0, len(priors))), 0
    while len(kept) < draws:
        if tries > _MOST_THRESHOLD_TRIES and not len(kept):
            raise PriorError("The thresholds' priors almost never fall in order. Reorder them.")
        batch = _draw_each(priors, rng, (min(max(draws, tries), _MOST_THRESHOLD_TRIES),))
        tries += len(batch)
        for prior in set(priors):
            alike = [other == prior for other in priors]
            batch[:, alike] = np.sort(batch[:, alike], axis=1)
        kept = np.concatenate([kept, batch[(np.diff(batch) > 0).all(axis=1)]])
    return kept[:draws]


def _block(block: Block, rng: np.random.Generator, shape: tuple[int, ...]) -> BlockDraws:
    size = len(block.coefficients)
    sd = _draw_each(block.sd_priors, rng, shape, lower=0)
    factor = np.tile(np.eye(size), (*shape, 1, 1))
    if block.cor_prior is not None:
        # Under LKJ(eta), the partial correlations of a C-vine are independent betas.
        (eta,) = block.cor_prior.arguments
        for row, column in zip(*np.tril_indices(size, -1), strict=True):
            concentration = eta + (size - 2 - column) / 2
            partial = 2 * rng.beta(concentration, concentration, shape) - 1
            factor[..., row, column] = partial * factor[..., row, row]
            factor[..., row, row] *= np.sqrt(1 - partial**2)
    return draw_effects(sd, factor @ factor.mT, len(block.levels), rng)
