"""Turning a quantity's values into an estimate and an interval.

A Bayesian fit has a value in each draw. In place of draws, a classical fit has the few points at
which the delta method takes its differences.
"""

from dataclasses import dataclass
from numbers import Real
from typing import Protocol

import numpy as np
from scipy import special

from bayeslogit.errors import BayesLogitError


class Summariser(Protocol):
    """How one kind of fit summarises. Results combine only if their summarisers are equal."""

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of chains, and of draws in each."""

    def headings(self, prob: float) -> tuple[str, str, str, str]:
        """The names of the columns for the centre, the spread and the interval's two ends."""

    def columns(self, values: np.ndarray, prob: float) -> dict[str, np.ndarray]:
        """The table's columns, from values of shape (quantities, draws), left unchanged."""


def check_prob(prob: float) -> float:
    if not isinstance(prob, Real) or not 0 < prob < 1:
        raise BayesLogitError(
            f"An interval's probability lies between 0 and 1, as 0.95: not {prob!r}."
        )
    return float(prob)


def critical_value(prob: float, df: float = np.inf) -> float:
    """Return how many standard errors a two-sided interval reaches: 1.96 for 0.95."""
    return float(special.stdtrit(df, (1 + check_prob(prob)) / 2))


@dataclass(frozen=True, eq=False)
class DeltaSummariser:
    """Standard errors and symmetric intervals, by the delta method.

    The points are the estimate, then a step up, then down, each column of the covariance's root.
    """

    parameters: int
    step: float  # In standard errors.
    df: float  # Of Student's t; infinite for the normal distribution.

    @property
    def shape(self) -> tuple[int, int]:
        return 1, 1 + 2 * self.parameters

    def headings(self, prob: float) -> tuple[str, str, str, str]:
        return "estimate", "se", "lower", "upper"

    def columns(self, values: np.ndarray, prob: float) -> dict[str, np.ndarray]:
        values = np.asarray(values, dtype=float)
        estimate, (up, down) = values[:, 0], np.split(values[:, 1:], 2, axis=1)
        with np.errstate(invalid="ignore"):  # An infinite value has no standard error.
            se = np.linalg.norm(up - down, axis=1) / (2 * self.step)
        reach = critical_value(prob, self.df) * se
        columns = (estimate, se, estimate - reach, estimate + reach)
        return dict(zip(self.headings(prob), columns, strict=True))


@dataclass(frozen=True)
class DrawSummariser:
    """Moments and equal-tailed intervals of draws. Draws that are NaN are left out."""

    shape: tuple[int, int]

    def headings(self, prob: float) -> tuple[str, str, str, str]:
        return "mean", "sd", f"q{50 * (1 - prob):.6g}", f"q{50 * (1 + prob):.6g}"

    def columns(self, values: np.ndarray, prob: float) -> dict[str, np.ndarray]:
        # One vectorised sort is several times quicker than `np.quantile`'s partitions.
        ordered = np.array(values, dtype=float, order="C")
        ordered.sort(axis=1)
        counts = np.full(len(ordered), ordered.shape[1])
        missing = np.isnan(ordered) if np.isnan(ordered[:, -1]).any() else None
        if missing is not None:
            counts -= missing.sum(axis=1)
        with np.errstate(invalid="ignore", divide="ignore", over="ignore"):
            lower, median, upper = _quantiles(
                ordered, counts, [(1 - prob) / 2, 0.5, (1 + prob) / 2]
            )
            if missing is not None:
                ordered[missing] = 0
            mean = ordered.sum(axis=1) / counts
            ordered -= mean[:, None]
            if missing is not None:
                ordered[missing] = 0
            sd = np.sqrt(np.einsum("ij,ij->i", ordered, ordered) / np.maximum(counts - 1, 0))
        is_constant = (lower == upper) & (sd <= 1e-12 * np.abs(median))  # but for rounding
        mean, sd = np.where(is_constant, median, mean), np.where(is_constant, 0, sd)
        *_, low, high = self.headings(prob)
        return {"mean": mean, "sd": sd, "median": median, low: lower, high: upper}


def _quantiles(ordered: np.ndarray, counts: np.ndarray, probs: list[float]) -> np.ndarray:
    """Interpolate linearly among the first `counts` values of each sorted row."""
    places = np.multiply.outer(probs, np.maximum(counts - 1, 0))
    rows = np.arange(len(ordered))
    below = ordered[rows, np.floor(places).astype(int)]
    above = ordered[rows, np.ceil(places).astype(int)]
    share = places % 1
    return np.where(below == above, below, (1 - share) * below + share * above)


def has_draws(summariser: Summariser) -> bool:
    return isinstance(summariser, DrawSummariser)


def band(summariser: Summariser, values: np.ndarray, prob: float = 0.95) -> np.ndarray:
    """Return the centre and the interval's two ends, (3, ...), of values shaped (draws, ...).

    The centre of draws is their median, which a change of scale does not move.
    """
    columns = summariser.columns(values.reshape(len(values), -1).T, prob)
    centre, _, lower, upper = summariser.headings(prob)
    rows = [columns.get("median", columns[centre]), columns[lower], columns[upper]]
    return np.reshape(rows, (3, *values.shape[1:]))


def probability_band(summariser: Summariser, values: np.ndarray, prob: float = 0.95) -> np.ndarray:
    """Return `band` by way of log odds, so that a classical fit's limits stay between 0 and 1."""
    if has_draws(summariser):
        return band(summariser, values, prob)
    return special.expit(band(summariser, special.logit(np.clip(values, 1e-9, 1 - 1e-9)), prob))


def has_no_mean(summariser: Summariser, ratio: np.ndarray, denominator: np.ndarray) -> np.ndarray:
    """Whether a ratio's denominator may be zero, which leaves its mean to a few extreme draws.

    It may if its 95% interval holds zero, or if the ratio's SD is wider than its whole interval.
    """
    _, lower, upper = band(summariser, denominator)
    _, low, high = band(summariser, ratio)
    spread = summariser.columns(ratio.reshape(len(ratio), -1).T, 0.95).get("sd", np.zeros(low.size))
    wild = spread.reshape(low.shape) > high - low + 1e-9 * np.abs(high)
    return ((lower <= 0) & (upper >= 0)) | wild


def without_moments(summariser: Summariser, values: np.ndarray, rows: np.ndarray) -> dict:
    """Return table columns that blank the mean and SD of draws, (draws, quantities), in `rows`."""
    if not has_draws(summariser) or not rows.any():
        return {}
    columns = summariser.columns(values.reshape(len(values), -1).T, 0.95)
    return {name: np.where(rows.ravel(), np.nan, columns[name]) for name in ("mean", "sd")}
