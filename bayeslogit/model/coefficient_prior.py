"""The joint prior on all coefficients and thresholds, as numbers."""

from dataclasses import dataclass

import numpy as np
from scipy import special

_BINS = 100  # of a variance, for each unit of its log
_TINY = 1e-200  # Keeps a product of chances from rounding to zero.


@dataclass(frozen=True, eq=False)
class CoefficientPrior:
    """The prior on every predictor's coefficients and then the thresholds, for uncentred columns.

    `matrix` turns those into as many values, each with its Student's t. Infinite degrees of freedom
    make that normal, and an infinite scale flat. Values in one batch are multivariate t, and
    batches are independent. A threshold's row, and a flat one, stands at its parameter's place.
    Any rows beyond the square are pins: they multiply the prior by their own densities.
    """

    matrix: np.ndarray
    df: np.ndarray
    centre: np.ndarray
    scale: np.ndarray
    batches: np.ndarray

    def log_density(self, coefficients: np.ndarray) -> np.ndarray:
        """Return it up to a constant, for values on the last axis."""
        squares = ((coefficients @ self.matrix.T - self.centre) / self.scale) ** 2
        total = np.zeros(squares.shape[:-1])
        for batch in np.unique(self.batches):
            own = self.batches == batch
            df, distance = self.df[own][0], squares[..., own].sum(axis=-1)
            total -= distance if np.isinf(df) else (df + own.sum()) * np.log1p(distance / df)
        return total / 2

    @property
    def log_constant(self) -> float:
        """What `log_density` leaves out. A flat row has a density of 1."""
        first, size = np.unique(self.batches, return_index=True, return_counts=True)[1:]
        df, is_proper = self.df[first], np.isfinite(self.scale[first])
        with np.errstate(invalid="ignore"):
            student = special.gammaln(size / 2) - special.betaln(df / 2, size / 2)
            each = np.where(np.isinf(df), 0, student - size / 2 * np.log(df / 2))
        each -= size * np.log(self.scale[first] * np.sqrt(2 * np.pi))
        square = self.matrix[: self.matrix.shape[1]]
        return float(each[is_proper].sum() + np.linalg.slogdet(square)[1])

    def log_density_of_sum(self, weights: np.ndarray, at: float) -> float:
        """Return that of a weighted sum of values which are each alone in their batch."""
        # Student's t is a mixture of normals, so the sum is one too. Follow its variance.
        variances, chances = np.array([0.0]), np.array([1.0])
        (used,) = np.nonzero(weights)
        for df, scale in zip(self.df[used], weights[used] * self.scale[used], strict=True):
            own, shares = _mixing_variances(df)
            variances = np.add.outer(variances, scale**2 * own).ravel()
            chances = np.outer(chances, shares).ravel()
            _, bins = np.unique(np.round(_BINS * np.log(variances)), return_inverse=True)
            variances = np.bincount(bins, chances * variances) / np.bincount(bins, chances)
            chances = np.bincount(bins, chances) + _TINY
        squares = (at - weights @ self.centre) ** 2 / variances
        return float(special.logsumexp(-(squares + np.log(2 * np.pi * variances)) / 2, b=chances))

    def pinned(self, rows: np.ndarray, at: np.ndarray, width: np.ndarray) -> "CoefficientPrior":
        """Return it times narrow normal densities, which hold combinations at these values."""
        return CoefficientPrior(
            np.vstack([self.matrix, rows]),
            np.append(self.df, np.full(len(rows), np.inf)),
            np.append(self.centre, at),
            np.append(self.scale, width),
            np.append(self.batches, len(self.batches) + np.arange(len(rows))),
        )


def _mixing_variances(df: float) -> tuple[np.ndarray, np.ndarray]:
    """Return variances, and their weights, whose normal densities add up to Student's t."""
    if np.isinf(df):
        return np.ones(1), np.ones(1)
    scores = np.linspace(-12, 7, 800)
    precisions = special.gammaincinv(df / 2, special.ndtr(scores)) * 2 / df
    return 1 / precisions.clip(min=1e-100), special.softmax(-(scores**2) / 2)
