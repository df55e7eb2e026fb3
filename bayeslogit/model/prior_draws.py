"""Exact, independent draws from a model's prior, without Stan."""

from collections.abc import Iterator, Sequence

import numpy as np

from bayeslogit.errors import PriorError
from bayeslogit.families.mixtures import SHARES, stick_names, to_shares
from bayeslogit.model.coefficient_prior import CoefficientPrior
from bayeslogit.model.draws import Draws
from bayeslogit.model.spec import Covariance, Spec
from bayeslogit.priors.distribution import Distribution
from bayeslogit.terms import GroupEffects
from bayeslogit.terms.parameter import THRESHOLDS
from bayeslogit.terms.population import coefficients_name

_MOST_TRIES = 2_000_000
_VALUES_AT_ONCE = 2**22
# An SD that is fixed at zero is drawn as this, so that its correlations keep their prior.
LEAST_SD = 1e-100


def draw_prior(
    spec: Spec, rng: np.random.Generator, draws: int = 1, *, effects: bool = True
) -> Draws:
    """Return one chain of draws of every parameter. Without `effects`, groups have no levels.

    A prior is truncated to its parameter's range, and thresholds and intercepts to any order. Their
    priors hold for centred columns; the draws are for uncentred ones.
    """
    shape, prior = (1, draws), spec.coefficient_prior
    values = _ordered_values(prior, rng, draws)
    *ends, n_coefficients = np.cumsum([len(predictor.columns) for predictor in spec.predictors])
    if spec.family.is_cumulative:
        values[:, n_coefficients:] = _thresholds(spec.threshold_priors, rng, draws)
    located = prior.without_rounding(np.linalg.solve(prior.matrix, values.T).T[None])
    *coefficients, thresholds = np.split(located, [*ends, n_coefficients], axis=-1)
    pairs = zip(spec.predictors, coefficients, strict=True)
    named = {coefficients_name(predictor.name): b for predictor, b in pairs}
    if spec.threshold_priors:
        named[THRESHOLDS] = thresholds
    for parameter in spec.family.auxiliary:
        if law := spec.scalars.get(parameter.name):
            named[parameter.name] = law.quantile(rng.random(shape), *parameter.bounds)
    for block, covariances in spec.covariances.items():
        root = np.concatenate([_root(one, rng, shape) for one in covariances], axis=-1)
        noise = rng.standard_normal((*shape, len(block.levels) if effects else 0, root.shape[-1]))
        named |= group_values(spec, block, root, noise @ root.mT)
    return Draws(with_shares(named, spec))


def with_shares(values: dict[str, np.ndarray], spec: Spec) -> dict[str, np.ndarray]:
    """Add a mixture's constant shares, given the sticks that they are drawn as."""
    count = len(spec.family.components)
    if not count or stick_names(count)[0] not in spec.scalars:
        return values
    return values | {SHARES: to_shares(values, count)}


def group_values(
    spec: Spec, block: GroupEffects, root: np.ndarray, effects: np.ndarray
) -> dict[str, np.ndarray]:
    """Return a block's parameters by name, with constant SDs exact and none past a bound."""
    values = block.from_root(root, effects)
    # Only a stated prior has bounds, and then the covariance is that of the block's own effects.
    for place, law in enumerate(spec.covariances[block][0].sd_priors):
        if (ends := law.range(0)) != (0, np.inf):
            values[block.sd.name][..., place] = values[block.sd.name][..., place].clip(*ends)
            if ends[1] == 0:
                effects[..., place] = 0
    return values


def tries_at_order(
    prior: CoefficientPrior, rng: np.random.Generator, wanted: int
) -> Iterator[tuple[np.ndarray, int]]:
    """Yield the draws of the prior's values that fell in order, and the tries so far, endlessly."""
    tries = 0
    while True:
        count = min(max(wanted, tries), _VALUES_AT_ONCE // len(prior.matrix))
        values, tries = _standard_values(prior, rng, count), tries + count
        ordered = values[:, : prior.matrix.shape[1]] @ prior.ordered_weights.T
        yield values[(np.diff(ordered) > 0).all(axis=1)], tries


def _ordered_values(prior: CoefficientPrior, rng: np.random.Generator, draws: int) -> np.ndarray:
    if not len(prior.ordered):
        return _standard_values(prior, rng, draws)
    kept = np.empty((0, len(prior.matrix)))
    for values, tries in tries_at_order(prior, rng, draws):
        if len(kept := np.concatenate([kept, values])) >= draws:
            break
        if tries > _MOST_TRIES and len(kept) < 1e-4 * tries:
            raise PriorError("The intercepts' priors almost never fall in order. Reorder them.")
    return kept[:draws]


def _draw_each(
    priors: Sequence[Distribution],
    rng: np.random.Generator,
    shape: tuple[int, ...],
    lower: float = -np.inf,
) -> np.ndarray:
    values = np.empty((*shape, len(priors)))
    for column, prior in enumerate(priors):
        values[..., column] = prior.quantile(rng.random(shape), lower)
    return values


def _standard_values(prior: CoefficientPrior, rng: np.random.Generator, draws: int) -> np.ndarray:
    if np.isinf(prior.scale[prior.is_student]).any():
        raise PriorError("Nothing can be drawn from a flat prior. Give a proper one.")
    df = np.where(np.isinf(prior.df), 1, prior.df)
    precision = np.where(np.isinf(prior.df), 1, rng.chisquare(df, (draws, len(df))) / df)
    noise = rng.standard_normal(precision.shape) / np.sqrt(precision[:, prior.batches])
    values = prior.centre + prior.scale * noise
    values[:, list(prior.laws)] = _draw_each(list(prior.laws.values()), rng, (draws,))
    return values


def _thresholds(priors: Sequence[Distribution], rng: np.random.Generator, draws: int) -> np.ndarray:
    # Sorting is exact among thresholds that share a prior. Between the others, reject.
    kept, tries = np.empty((0, len(priors))), 0
    while len(kept) < draws:
        if tries > _MOST_TRIES and not len(kept):
            raise PriorError("The thresholds' priors almost never fall in order. Reorder them.")
        batch = _draw_each(priors, rng, (min(max(draws, tries), _MOST_TRIES),))
        tries += len(batch)
        for prior in set(priors):
            alike = [other == prior for other in priors]
            batch[:, alike] = np.sort(batch[:, alike], axis=1)
        kept = np.concatenate([kept, batch[(np.diff(batch) > 0).all(axis=1)]])
    return kept[:draws]


def _root(covariance: Covariance, rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
    size = len(covariance.sd_priors)
    sd = _draw_each(covariance.sd_priors, rng, shape, lower=0).clip(min=LEAST_SD)
    factor = np.tile(np.eye(size), (*shape, 1, 1))
    if covariance.cor_prior is not None:
        # Under LKJ(eta), the partial correlations of a C-vine are independent betas.
        (eta,) = covariance.cor_prior.arguments
        for row, column in zip(*np.tril_indices(size, -1), strict=True):
            concentration = eta + (size - 2 - column) / 2
            partial = 2 * rng.beta(concentration, concentration, shape) - 1
            factor[..., row, column] = partial * factor[..., row, row]
            factor[..., row, row] *= np.sqrt(1 - partial**2)
    return covariance.loadings @ (sd[..., None] * factor)
