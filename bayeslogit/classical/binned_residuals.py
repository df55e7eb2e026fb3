"""Residuals averaged in bins of equal size, after Gelman and Hill."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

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
        return f"{self.table}\n{self.outside} of {len(self.table)} bins lie outside the band."


def bin_residuals(x: np.ndarray, residuals: np.ndarray, bins: int | None) -> pd.DataFrame:
    """Return `BinnedResiduals.table`. Equal values of `x` always share a bin."""
    rows = len(x)
    if bins is None:
        bins = math.isqrt(rows) if rows >= 100 else 10 if rows > 10 else rows // 2
    x = np.round(x, 12)
    # A bin starts at the first row of each run of equal values that a cut falls in, or before.
    starts = np.unique(np.sort(x)[rows * np.arange(1, bins) // bins])
    frame = pd.DataFrame({"x": x, "residual": residuals})
    table = frame.groupby(np.searchsorted(starts, x, side="right")).agg(
        x=("x", "mean"),
        x_min=("x", "min"),
        x_max=("x", "max"),
        residual=("residual", "mean"),
        n=("residual", "size"),
        two_se=("residual", "sem"),
    )
    table["two_se"] = 2 * table["two_se"].fillna(0)
    return table.set_axis(pd.RangeIndex(1, len(table) + 1, name="bin"))
