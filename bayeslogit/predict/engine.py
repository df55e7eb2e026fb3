"""From draws and coded points to the response's distribution there, for rows and grids alike."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cache, cached_property

import numpy as np

from bayeslogit.families import Conditional, Link
from bayeslogit.families.links import ProbabilityLink
from bayeslogit.families.measurements import wrapped
from bayeslogit.families.mixtures import own_link
from bayeslogit.model import CheckedModel
from bayeslogit.model.draws import Draws
from bayeslogit.terms import Encoded, GroupEffects, PooledDraws
from bayeslogit.terms.parameter import THRESHOLDS
from bayeslogit.terms.term import EVERY, Positions

_NODES = 256


def pool(model: CheckedModel, draws: Draws, seed: int | None) -> PooledDraws:
    """Return the draws for prediction. Their random streams depend on the fit and the seed."""
    names = [term.b.name for term in model.population.values()]
    names += [THRESHOLDS, *(block.sd.name for block in model.blocks)]
    first = (draws[name][0, 0].tobytes() for name in names if name in draws.values)
    return PooledDraws(draws.values, b"".join([repr(seed).encode(), *first]))


def main_links(model: CheckedModel) -> list[Link]:
    """Return the link of `mu`, or of each component's."""
    return [own_link(one, model.link) for one in model.family.components] or [model.link]


def stand_ins(model: CheckedModel) -> dict[str, np.ndarray]:
    """Return the medians of all that an expected response needs beside the predictors."""
    if not model.family.is_truncated:
        return model.usual_known
    # What truncation cuts off depends on a row's standard error, and on its number of trials.
    response, is_counted = model.response, model.response.frequencies > 0
    others = {"se": response.known.get("se"), "trials": response.trials}
    return model.usual_known | {
        name: np.quantile(values[is_counted], [0.5], method="lower")
        for name, values in others.items()
        if values is not None
    }


class LinearPredictors:
    """Every linear predictor at some coded points, as the sum of its terms."""

    def __init__(
        self,
        model: CheckedModel,
        draws: PooledDraws,
        encoded: Encoded,
        averaged: Collection[str] = (),
    ) -> None:
        """The population of each grouping factor in `averaged` is integrated over."""
        self._checked, self._draws = model, draws
        self._contributions, self._averaged = [], []
        # Known parts go first: a huge offset must cancel before anything small is added to it.
        for term, coded in sorted(encoded.terms, key=lambda pair: bool(pair[0].parameters)):
            if isinstance(term, GroupEffects) and term.group in averaged:
                self._averaged.append((term, coded))
            else:
                self._contributions.append(term.contribution(coded, draws))

    def at(self, rows: Positions = EVERY, chosen: Positions = EVERY) -> Prediction:
        """Predict for some of the points, under some of the draws."""
        eta: dict[str, np.ndarray] = {}
        with np.errstate(all="ignore"):
            for contribution in self._contributions:
                for name, addend in contribution(rows, chosen):
                    eta[name] = _added(eta[name], addend) if name in eta else addend
            return Prediction(self._checked, self._draws, chosen, eta, self._loadings(rows, chosen))

    def _loadings(self, rows: Positions, chosen: Positions) -> dict[str, np.ndarray]:
        by_term = [
            dict(term.products(coded.matrix[..., rows, :], term.root(self._draws)[chosen]))
            for term, coded in self._averaged
        ]
        return {
            name: np.concatenate(
                [one.get(name, 0 * next(iter(one.values()))) for one in by_term], -1
            )
            for name in self._checked.predictors
            if any(name in one for one in by_term)
        }


@dataclass(frozen=True, eq=False)
class Prediction:
    """The response at some points. Results are (draws, points), or (..., categories)."""

    checked: CheckedModel
    draws: PooledDraws
    chosen: Positions  # among the draws
    eta: Mapping[str, np.ndarray]  # by predictor: (draws, points)
    # For a population average, each varying predictor's change with a listener's standardised
    # effects: (draws, points, effects).
    loadings: Mapping[str, np.ndarray]
    trials: np.ndarray | None = None  # and `known`: as in `Conditional`, if the points have them
    known: Mapping[str, np.ndarray] = field(default_factory=dict)

    @property
    def shape(self) -> tuple[int, ...]:
        return np.broadcast_shapes(*(eta.shape for eta in self.eta.values()))

    def over(self, predictors: Collection[str]) -> Prediction:
        """Return it for a quantity of those predictors alone, whose average is then more exact."""
        return replace(self, loadings={k: v for k, v in self.loadings.items() if k in predictors})

    def expect(
        self, quantity: Callable[[Conditional], np.ndarray], count: int = _NODES
    ) -> np.ndarray:
        """Return a function of the distribution, averaged over listeners if that was asked for."""
        with np.errstate(all="ignore"):  # Far outside the data, or outside a transform's domain.
            if not self.loadings:
                return quantity(self.conditional())
            root = _root(np.stack(list(self.loadings.values()), axis=-2))
            total = np.zeros(())
            for node, weight in zip(*_normal_nodes(len(self.loadings), count), strict=True):
                moves = zip(self.loadings, np.einsum("spij,j->isp", root, node), strict=True)
                eta = {**self.eta, **{name: self.eta[name] + move for name, move in moves}}
                total = total + weight * quantity(self.conditional(eta))
            return total

    def average(self, location: Callable[[Conditional], np.ndarray]) -> np.ndarray:
        """Like `expect`, for a value of the response: directions are averaged around the circle."""
        response = self.checked.family.response
        if not (self.loadings and response.is_circular):
            # A mean without an upper bound owes more to the tails than a probability does.
            return self.expect(location, _NODES if response.has_categories else 4 * _NODES)
        typical = self.over(()).expect(location)
        arrow = self.expect(lambda at: np.exp(1j * location(at)))
        return typical + wrapped(np.angle(arrow) - typical)

    def mean(self) -> np.ndarray:
        """The expected response: in one trial, unless the points have their own."""
        mean = self.average(self.checked.family.mean)
        if self.trials is None and self.checked.family.is_truncated:
            return mean / stand_ins(self.checked).get("trials", 1)
        return mean

    def mu(self) -> np.ndarray:
        """The parameter `mu`. A mixture's has a last axis of components."""
        return self.over(self.checked.main).average(lambda at: self._linked("inverse", at.eta))

    def _linked(self, way: str, values: np.ndarray) -> np.ndarray:
        curves = [getattr(link, way) for link in main_links(self.checked)]
        if not self.checked.family.components:
            return curves[0](values)
        return np.stack([curve(values[..., k]) for k, curve in enumerate(curves)], axis=-1)

    def log_probabilities(self) -> np.ndarray:
        family = self.checked.family
        assert family.log_probabilities is not None
        of = family.log_probabilities
        with np.errstate(divide="ignore"):
            return (
                np.log(self.expect(lambda at: np.exp(of(at)))) if self.loadings else self.expect(of)
            )

    def asymptotes(self) -> tuple[np.ndarray, np.ndarray]:
        """The guess and lapse rates, which are zero in a family without them."""
        shape = self.shape
        if not self.checked.family.asymptotes:
            return np.zeros(shape), np.zeros(shape)

        def rate(name: str) -> np.ndarray:
            return np.broadcast_to(self.expect(lambda at: at.parameters[name]), shape)

        lower, upper = self.checked.family.asymptotes
        return rate(lower.name), rate(upper.name)

    def linear(self) -> np.ndarray:
        """The main linear predictor; for a population average, the one that gives its `mu`."""
        model, response = self.checked, self.checked.family.response
        if not self.loadings or response.has_thresholds:  # A latent mean is linear.
            return self.conditional().eta
        if response.eta_by_category:
            logs = self.log_probabilities()
            return logs[..., 1:] - logs[..., :1]
        with np.errstate(all="ignore"):
            if not model.family.asymptotes:
                return self._linked("apply", np.clip(self.mu(), *_range_of(model.link)))
            (guess, lapse), rate = self.asymptotes(), np.exp(self.log_probabilities()[..., 1])
            return model.link.apply(np.clip((rate - guess) / (1 - guess - lapse), 0, 1))

    def conditional(self, eta: Mapping[str, np.ndarray] | None = None) -> Conditional:
        """Return the distribution where the predictors are `eta`, by default their own values."""
        response = self.checked.response_model
        own = {one.name: self.draws[one.name][self.chosen] for one in response.parameters}
        known = {**self._stand_ins, **self.known}
        usual = known.pop("trials", None)
        trials = usual if self.trials is None else self.trials
        return response.conditional(eta or self.eta, own, trials, known)

    @cached_property
    def _stand_ins(self) -> dict[str, np.ndarray]:
        return stand_ins(self.checked)


def _range_of(link: Link) -> tuple[float, float]:
    """Return the ends that rounding must not carry an average past."""
    return (0, 1) if isinstance(link, ProbabilityLink) else (-np.inf, np.inf)


def _added(total: np.ndarray, addend: np.ndarray) -> np.ndarray:
    """Add in place, which keeps a chunk within the cache."""
    return np.add(total, addend, out=total if total.ndim >= addend.ndim else addend)


def _root(loadings: np.ndarray) -> np.ndarray:
    """Return a square root of the predictors' covariance, which has fewer columns to integrate."""
    covariance = np.nan_to_num(np.einsum("spik,spjk->spij", loadings, loadings), posinf=0, neginf=0)
    size = covariance.shape[-1]
    if size == 1:
        return np.sqrt(covariance)
    return np.linalg.cholesky(covariance * (1 + 1e-9 * np.eye(size)) + 1e-100 * np.eye(size))


@cache
def _normal_nodes(dimensions: int, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Return nodes and weights for an average over independent standard normal variables.

    There are `count` of them beyond two dimensions.
    """
    if dimensions <= 2:
        # Even steps beat Gauss-Hermite nodes on a sigmoid that is steep beside the spread.
        step, radius = [(0.35, 6.5), (0.7, 4.6)][dimensions - 1]
        ticks = step * np.arange(-20, 21)
        nodes = np.stack(np.meshgrid(*[ticks] * dimensions), axis=-1).reshape(-1, dimensions)
        nodes = nodes[np.linalg.norm(nodes, axis=1) <= radius]
        weights = np.exp(-0.5 * (nodes**2).sum(axis=1))
        return nodes, weights / weights.sum()
    from scipy import special, stats

    nodes = special.ndtri(stats.qmc.Sobol(dimensions, scramble=False).random(count) + 0.5 / count)
    whitened = np.linalg.solve(np.linalg.cholesky(nodes.T @ nodes / count), nodes.T).T
    return whitened, np.full(count, 1 / count)
