"""A distribution close to the posterior of q, as a map from standard normal noise.

It is fitted to the gradients at some draws as well as to the draws. So where the posterior is
normal, a few draws give it exactly, in however many dimensions.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import product

import numpy as np
from scipy import linalg, special

# For rows of points: the log density at each, and its gradient.
Density = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]

_HEIGHTS = np.linspace(-1.5, 8, 200)  # of a truncated normal's centre above its floor, in scales
_LEAST_GAIN = 8  # in the draws' log likelihood, to take a tail for a long one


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
    def fitted(cls, q: np.ndarray, floors: np.ndarray) -> "Truncation":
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
    def fitted(cls, y: np.ndarray, among: np.ndarray) -> "LongTails":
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


class Proposal:
    """Normal scores of the population's parameters, given which the effects are independent.

    `floors` are the least values of q, and `shared` masks the population's parameters.
    """

    def __init__(
        self, density: Density, q: np.ndarray, floors: np.ndarray, shared: np.ndarray
    ) -> None:
        (self._shared,) = np.nonzero(shared)
        self._truncation = Truncation.fitted(q, floors)
        self._tails = LongTails.fitted(self._truncation.scores(q), self._shared)
        self._density = partial(
            self._tails.pulled_back, partial(self._truncation.pulled_back, density)
        )
        y = self._scores(q)
        gradient = self._density(y)[1]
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
        return self._tails.scores(self._truncation.scores(q))

    def _pushed(self, noise: np.ndarray) -> np.ndarray:
        return self._scale * (noise + noise[:, self._shared] @ self._loadings)

    def _pulled(self, gradient: np.ndarray) -> np.ndarray:
        gradient = gradient * self._scale
        gradient[:, self._shared] += gradient @ self._loadings.T
        return gradient
