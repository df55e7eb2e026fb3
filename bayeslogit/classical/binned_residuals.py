"""Residuals averaged in bins of equal size, after Gelman and Hill."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from bayeslogit.posterior import display

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, repr=False)
class BinnedResiduals:
    """`.table` has each bin's mean `x`, its range, the mean `residual`, `n` and `two_se`."""

    table: pd.DataFrame
    xlabel: str
    ylabel: str

    @property
    def outside(self) -> int:
        """How many bins' means are over two standard errors from zero. About 5% should be."""
        return int((self.table["residual"].abs() > self.table["two_se"]).sum())

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the bins' means inside the band of two standard errors, and return the axes."""
        from bayeslogit.plots.classical import plot_binned_residuals

        x, residual, band = self.table[["x", "residual", "two_se"]].to_numpy().T
        return plot_binned_residuals(x, residual, band, self.xlabel, self.ylabel, ax)

    def __repr__(self) -> str:
        outside = f"{self.outside} of {len(self.table)} bins lie outside the band."
        return display.as_text(self.table, outside)


def bin_residuals(
    x: np.ndarray, residuals: np.ndarray, counts: np.ndarray, bins: int | None
) -> pd.DataFrame:
    """Return `BinnedResiduals.table`, each entry standing for `counts` trials.

    Equal values of `x` always share a bin.
    """
    trials = int(counts.sum())
    if bins is None:
        bins = math.isqrt(trials) if trials >= 100 else 10 if trials > 10 else trials // 2
    order = np.argsort(x)
    x, residuals, counts = x[order], residuals[order], counts[order]
    # Fitted values that ought to be equal differ by rounding error.
    apart = np.diff(x, prepend=x[0]) > 1e-13 * np.maximum(np.abs(x), np.median(np.abs(x)))
    runs = apart.cumsum()
    # A bin starts with the run of equal values that a cut falls in.
    cuts = np.searchsorted(counts.cumsum(), trials * np.arange(1, bins) // bins, side="right")
    _, first, place = np.unique(
        np.searchsorted(np.unique(runs[cuts]), runs, side="right"),
        return_index=True,
        return_inverse=True,
    )
    n = np.bincount(place, counts)
    means = np.bincount(place, counts * residuals) / n
    variances = np.bincount(place, counts * (residuals - means[place]) ** 2) / np.maximum(n - 1, 1)
    columns = {
        "x": np.bincount(place, counts * x) / n,
        "x_min": x[first],
        "x_max": np.maximum.reduceat(x, first),
        "residual": means,
        "n": n.astype(int),
        "two_se": 2 * np.sqrt(variances / n),
    }
    return pd.DataFrame(columns, pd.RangeIndex(1, len(n) + 1, name="bin"))
