"""A distribution close to the posterior of q, as a map from standard normal noise.

It is fitted to the gradients at some draws as well as to the draws. So where the posterior is
normal, a few draws give it exactly, in however many dimensions.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product

import numpy as np
from scipy import linalg, special

# For rows of points: the log density at each, and its gradient.
Density = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]

_HEIGHTS = np.linspace(-1.5, 8, 200)  # of a truncated normal's centre above its floor, in scales
_LEAST_GAIN = 8  # in the draws' log likelihood, to take a tail for a long one
_MOST_CURVATURES = 20_000_000  # between effects; they take 160 MB
_STEP = 0.01  # in q, for a curvature
_LEAST_PRECISION = 0.05  # where the largest term's unit precision is a poor guess


def _log_normal(x: np.ndarray) -> np.ndarray:
    return -(x**2 + np.log(2 * np.pi)) / 2


@dataclass(frozen=True, eq=False)
class Truncation:
    """Takes normal scores to truncated normals, for the elements of q that are SDs."""

    places: np.ndarray
    centre: np.ndarray
    scale: np.ndarray
    log_mass: np.ndarray  # above the floor

    @classmethod
    def fitted(cls, q: np.ndarray, floors: np.ndarray) -> Truncation:
        """Match each mean and SD."""
        (places,) = np.nonzero(np.isfinite(floors))
        mean, sd, floor = q[:, places].mean(axis=0), q[:, places].std(axis=0), floors[places]
        lifts = np.exp(_log_normal(_HEIGHTS) - special.log_ndtr(_HEIGHTS))
        spreads = np.sqrt(1 - lifts * (_HEIGHTS + lifts))
        lift, spread = (
            np.interp((mean - floor) / sd, (_HEIGHTS + lifts) / spreads, table)
            for table in (lifts, spreads)
        )
        scale = sd / spread
        centre = mean - scale * lift
        return cls(places, centre, scale, special.log_ndtr((centre - floor) / scale))

    def scores(self, q: np.ndarray) -> np.ndarray:
        y = q.copy()
        above = special.log_ndtr((self.centre - q[:, self.places]) / self.scale) - self.log_mass
        y[:, self.places] = -special.ndtri_exp(above.clip(max=-1e-15))
        return y

    def pulled_back(self, density: Density, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the log density of the scores, and its gradient."""
        q, own = y.copy(), y[:, self.places]
        standard = -special.ndtri_exp(special.log_ndtr(-own) + self.log_mass)
        q[:, self.places] = self.centre + self.scale * standard
        log_slope = (standard**2 - own**2) / 2 + np.log(self.scale) + self.log_mass
        value, gradient = density(q)
        slope = gradient[:, self.places] + standard / self.scale
        gradient[:, self.places] = slope * np.exp(log_slope) - own
        return value + log_slope.sum(axis=1), gradient


@dataclass(frozen=True, eq=False)
class LongTails:
    """Takes an element to `centre + scale * sinh(.)`, if its tails are longer than a normal's."""

    places: np.ndarray
    centre: np.ndarray
    scale: np.ndarray

    @classmethod
    def fitted(cls, y: np.ndarray, among: np.ndarray) -> LongTails:
        """Choose from a grid whatever makes each element most nearly normal."""
        y = y[:, among]
        width = np.ptp(np.quantile(y, [0.05, 0.95], axis=0), axis=0)
        centres = np.quantile(y, [0, 0.1, 0.5, 0.9, 1], axis=0)
        grid = np.array(list(product(centres, np.outer([0.01, 0.03, 0.1, 0.3, 1], width))))
        gains = []
        for centre, scale in grid:
            shortened = np.arcsinh((y - centre) / scale)
            log_slopes = np.log(np.hypot(y - centre, scale)).sum(axis=0)
            gains.append(len(y) * np.log(y.std(axis=0) / shortened.std(axis=0)) - log_slopes)
        (long,) = np.nonzero(np.max(gains, axis=0) > _LEAST_GAIN)
        return cls(among[long], *grid[np.argmax(gains, axis=0)[long], :, long].T)

    def scores(self, y: np.ndarray) -> np.ndarray:
        y = y.copy()
        y[:, self.places] = np.arcsinh((y[:, self.places] - self.centre) / self.scale)
        return y

    def pulled_back(self, density: Density, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        long, own = y.copy(), y[:, self.places]
        long[:, self.places] = self.centre + self.scale * np.sinh(own)
        value, gradient = density(long)
        slope = self.scale * np.cosh(own)
        gradient[:, self.places] = gradient[:, self.places] * slope + np.tanh(own)
        return value + np.log(slope).sum(axis=1), gradient


@dataclass(frozen=True, eq=False)
class Crossing:
    """Gives the effects of different terms the correlations that the curvature implies.

    Each is slight, but crossed subjects and items have one for every row.
    """

    largest: slice  # the effects of the term that has the most
    others: np.ndarray
    regression: np.ndarray  # of the first on the second
    root: np.ndarray  # of the others' covariance, with a determinant of one

    @classmethod
    def fitted(
        cls, density: Density, centre: np.ndarray, largest: slice, others: np.ndarray
    ) -> Crossing:
        """Given the others, the largest term's effects are nearly standard normal already."""
        at_centre, curvature = density(centre[None])[1], np.empty((len(others), len(centre)))
        for row, place in zip(curvature, others, strict=True):
            moved = centre.copy()
            moved[place] += _STEP
            row[:] = np.nan_to_num(density(moved[None])[1] - at_centre)[0] / _STEP
        regression = curvature[:, largest]
        sizes, directions = np.linalg.eigh(-curvature[:, others] - regression @ regression.T)
        logs = -np.log(sizes.clip(min=_LEAST_PRECISION)) / 2
        root = directions * np.exp(logs - logs.mean()) @ directions.T
        return cls(largest, others, regression, root)

    def scores(self, q: np.ndarray) -> np.ndarray:
        y, own = q.copy(), q[:, self.others]
        y[:, self.largest] -= own @ self.regression
        y[:, self.others] = np.linalg.solve(self.root, own.T).T
        return y

    def pulled_back(self, density: Density, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        q, own = y.copy(), y[:, self.others] @ self.root
        q[:, self.others] = own
        q[:, self.largest] += own @ self.regression
        value, gradient = density(q)
        slope = gradient[:, self.others] + gradient[:, self.largest] @ self.regression.T
        gradient[:, self.others] = slope @ self.root
        return value, gradient


Map = Truncation | LongTails | Crossing


def best_proposal(
    density: Density, q: np.ndarray, floors: np.ndarray, effects: Sequence[slice]
) -> Proposal:
    """`floors` are the least values of q, and `effects` where each term's effects stand in it."""
    shared = np.ones(len(floors), dtype=bool)
    for place in effects:
        shared[place] = False
    truncation = Truncation.fitted(q, floors)
    maps: list[Map] = [truncation, LongTails.fitted(truncation.scores(q), np.flatnonzero(shared))]
    plain = Proposal(density, q, maps, shared)
    largest = max(effects, key=lambda place: place.stop - place.start, default=slice(0))
    others = np.setdiff1d(np.flatnonzero(~shared), np.r_[largest])
    if not 0 < len(others) * len(floors) <= _MOST_CURVATURES:
        return plain
    crossing = Crossing.fitted(density, q.mean(axis=0), largest, others)
    # The curvature at one point can mislead, as among the components of a categorical term.
    proposals = plain, Proposal(density, q, [*maps, crossing], shared)
    return min(proposals, key=lambda proposal: proposal.misfit)


class Proposal:
    """Normal scores, of which the effects' are independent given the population's.

    `maps` lead from the scores to q, the last first. `shared` masks the population's parameters.
    """

    def __init__(
        self, density: Density, q: np.ndarray, maps: Sequence[Map], shared: np.ndarray
    ) -> None:
        (self._shared,), self._maps = np.nonzero(shared), maps
        for one in maps:
            density = partial(one.pulled_back, density)
        self._density = density
        y = self._scores(q)
        value, gradient = density(y)
        self._centre, mean_gradient = y.mean(axis=0), gradient.mean(axis=0)
        y, gradient = y - self._centre, gradient - mean_gradient
        self._scale = np.sqrt(y.std(axis=0) / gradient.std(axis=0))
        y, gradient = y / self._scale, gradient * self._scale

        # `_loadings` is what each shared noise adds to every element, beside that element's own.
        ridge, identity = len(self._shared) / len(y), np.eye(len(self._shared))
        spread = y[:, shared].T @ y[:, shared] / len(y) + ridge * identity
        unexplained = y[:, shared].T @ (y + gradient) / len(y)
        regression = linalg.solve(spread, unexplained, assume_a="pos")
        regression[:, shared] = identity
        along = gradient @ regression.T
        factor = np.linalg.cholesky(along.T @ along / len(y) + ridge * identity)
        sizes, directions = np.linalg.eigh(factor.T @ spread @ factor)
        root = np.linalg.solve(factor.T, directions * sizes**0.25)
        self._loadings = root.T @ regression
        self._loadings[:, shared] -= identity
        self._regression, self._whitener = regression, np.linalg.inv(root.T)
        self._log_volume = np.log(self._scale).sum() + np.linalg.slogdet(root)[1]
        self._centre += self._pushed(self._pulled(mean_gradient[None]))[0]
        # The spread of the draws' log ratios, on which the bridge's cost depends.
        self.misfit = np.std(value - _log_normal(self.noise(q)).sum(axis=1))

    def noise(self, q: np.ndarray) -> np.ndarray:
        """Return the noise that gives these points."""
        y = (self._scores(q) - self._centre) / self._scale
        noise = y - y[:, self._shared] @ self._regression
        noise[:, self._shared] = y[:, self._shared] @ self._whitener
        return noise

    def log_ratio(self, noise: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the log of the density over the proposal's, and its gradient in the noise."""
        value, gradient = self._density(self._centre + self._pushed(noise))
        value += self._log_volume - _log_normal(noise).sum(axis=1)
        gradient = self._pulled(gradient) + noise
        # A point that cannot be evaluated has no density, as in sampling.
        failed = ~np.isfinite(value + gradient.sum(axis=1))
        value[failed], gradient[failed] = -np.inf, 0
        return value, gradient

    def _scores(self, q: np.ndarray) -> np.ndarray:
        for one in self._maps:
            q = one.scores(q)
        return q

    def _pushed(self, noise: np.ndarray) -> np.ndarray:
        return self._scale * (noise + noise[:, self._shared] @ self._loadings)

    def _pulled(self, gradient: np.ndarray) -> np.ndarray:
        gradient = gradient * self._scale
        gradient[:, self._shared] += gradient @ self._loadings.T
        return gradient
