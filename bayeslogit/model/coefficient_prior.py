"""The joint prior on all coefficients and thresholds, as numbers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from scipy import special

from bayeslogit.priors.distribution import FLAT, Distribution
from bayeslogit.priors.limits import Region

_BINS = 100  # of a variance, for each unit of its log
_STAND_IN_DF = 7.0  # near to a logistic distribution
_TINY = 1e-200  # Keeps a product of chances from rounding to zero.


@dataclass(frozen=True, eq=False)
class CoefficientPrior:
    """The prior on every predictor's coefficients and then the thresholds, for uncentred columns.

    `matrix` turns those into as many values, each with its Student's t. Infinite degrees of freedom
    make that normal, and an infinite scale flat. Values in one batch are multivariate t, and
    batches are independent. A threshold's row, and a flat one, stands at its parameter's place.
    So does a row with a law of its own, for which the t only says roughly where it lies.
    Any rows beyond the square are pins: they multiply the prior by their own densities.
    """

    matrix: np.ndarray
    df: np.ndarray
    centre: np.ndarray
    scale: np.ndarray
    batches: np.ndarray
    laws: Mapping[int, Distribution] = field(default_factory=dict)  # those that are not a whole t
    # Combinations of the coefficients that must increase. `log_constant` does not allow for that.
    ordered: np.ndarray = field(default_factory=lambda: np.zeros((0, 0)))

    @classmethod
    def of(
        cls, matrix: np.ndarray, laws: Sequence[Distribution], batches: np.ndarray
    ) -> CoefficientPrior:
        df, centre, scale = np.reshape(list(map(_nearest_student, laws)), (len(laws), 3)).T
        own = {row: law for row, law in enumerate(laws) if law.is_bounded or not law.law.as_student}
        return cls(matrix, df, centre, scale, batches, own)

    def law(self, row: int) -> Distribution:
        """Return the distribution of one value."""
        df, *rest = map(float, (self.df[row], self.centre[row], self.scale[row]))
        if row in self.laws or np.isinf(self.scale[row]):
            return self.laws.get(row, FLAT)
        if np.isinf(df):
            return Distribution("normal", tuple(rest))
        return Distribution("student_t", (df, *rest))

    @cached_property
    def is_student(self) -> np.ndarray:
        """A mask of the rows that have no law of their own."""
        return ~np.isin(np.arange(len(self.matrix)), list(self.laws))

    @cached_property
    def constants(self) -> dict[int, float]:
        return {row: law.arguments[0] for row, law in self.laws.items() if law.is_constant}

    @cached_property
    def region(self) -> Region:
        """Where the values that have priors can lie."""
        units = np.eye(self.matrix.shape[1])
        pairs = [(units[row], value) for row, value in self.constants.items()]
        for row, law in self.laws.items():
            for sign, end in zip((1, -1), law.range(), strict=True):
                if np.isfinite(end) and not law.is_constant:
                    pairs.append((sign * units[row], sign * end))
        pairs += [(gap, 0.0) for gap in np.diff(self.ordered_weights, axis=0)]
        rows = np.reshape([row for row, _ in pairs], (len(pairs), len(units)))
        return Region(rows, np.array([floor for _, floor in pairs]), len(self.constants))

    @cached_property
    def ordered_weights(self) -> np.ndarray:
        """`ordered` as combinations of the values that have priors."""
        size = self.matrix.shape[1]
        if not len(self.ordered):
            return np.zeros((0, size))
        weights = np.linalg.solve(self.matrix[:size].T, self.ordered.T).T
        sizes = np.abs(weights) * np.abs(self.matrix[:size]).max(axis=1)
        return np.where(sizes > 1e-12 * sizes.max(axis=1, keepdims=True), weights, 0)

    def fixing(self, values: Mapping[int, float]) -> CoefficientPrior:
        """Return it with some of its values made constants."""
        laws = {row: Distribution("constant", (float(at),)) for row, at in values.items()}
        every = [laws.get(row) or self.law(row) for row in range(len(self.matrix))]
        return replace(self.of(self.matrix, every, self.batches), ordered=self.ordered)

    def without_rounding(self, coefficients: np.ndarray) -> np.ndarray:
        """Return them, on the last axis, with constants exact and no value past a bound."""
        coefficients = coefficients.copy()
        # An intercept's row also holds the slopes, which follow it.
        for row in sorted(self.laws, reverse=True):
            law, others = self.laws[row], self.matrix[row].copy()
            if law.is_bounded:
                others[row] = 0
                rest, (low, high) = coefficients @ others, law.range()
                coefficients[..., row] = np.clip(coefficients[..., row], low - rest, high - rest)
        return coefficients

    @property
    def key(self) -> bytes:
        """It differs between any two priors."""
        arrays = self.matrix, self.df, self.centre, self.scale, self.batches, self.ordered
        return b"".join(values.tobytes() for values in arrays) + repr(self.laws).encode()

    def log_density(self, coefficients: np.ndarray) -> np.ndarray:
        """Return it up to a constant, for values on the last axis."""
        values = coefficients @ self.matrix.T
        squares = ((values - self.centre) / self.scale) ** 2
        total = np.zeros(squares.shape[:-1])
        for row, law in self.laws.items():
            # Rounding can carry a value past its bound.
            total += 2 * law.log_density(np.clip(values[..., row], *law.range()))
        for batch in np.unique(self.batches[self.is_student]):
            own = self.batches == batch
            df, distance = self.df[own][0], squares[..., own].sum(axis=-1)
            total -= distance if np.isinf(df) else (df + own.sum()) * np.log1p(distance / df)
        return total / 2

    @property
    def log_constant(self) -> float:
        """What `log_density` leaves out. A flat row has a density of 1."""
        first, size = np.unique(self.batches, return_index=True, return_counts=True)[1:]
        df, is_proper = self.df[first], np.isfinite(self.scale[first]) & self.is_student[first]
        with np.errstate(invalid="ignore"):
            student = special.gammaln(size / 2) - special.betaln(df / 2, size / 2)
            each = np.where(np.isinf(df), 0, student - size / 2 * np.log(df / 2))
        each -= size * np.log(self.scale[first] * np.sqrt(2 * np.pi))
        square = self.matrix[: self.matrix.shape[1]]
        masses = sum(law.log_mass() for law in self.laws.values())
        return float(each[is_proper].sum() + np.linalg.slogdet(square)[1] - masses)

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

    def pinned(self, rows: np.ndarray, at: np.ndarray, width: np.ndarray) -> CoefficientPrior:
        """Return it times narrow normal densities, which hold combinations at these values."""
        return replace(
            self,
            matrix=np.vstack([self.matrix, rows]),
            df=np.append(self.df, np.full(len(rows), np.inf)),
            centre=np.append(self.centre, at),
            scale=np.append(self.scale, width),
            batches=np.append(self.batches, len(self.batches) + np.arange(len(rows))),
        )


def _nearest_student(law: Distribution) -> tuple[float, float, float]:
    if law.is_constant:
        return np.inf, law.arguments[0], np.inf
    return law.as_student if law.law.as_student else (_STAND_IN_DF, *law.location_and_scale)


def _mixing_variances(df: float) -> tuple[np.ndarray, np.ndarray]:
    """Return variances, and their weights, whose normal densities add up to Student's t."""
    if np.isinf(df):
        return np.ones(1), np.ones(1)
    scores = np.linspace(-12, 7, 800)
    precisions = special.gammaincinv(df / 2, special.ndtr(scores)) * 2 / df
    return 1 / precisions.clip(min=1e-100), special.softmax(-(scores**2) / 2)
