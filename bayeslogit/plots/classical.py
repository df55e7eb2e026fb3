"""Plots of binned residuals and of a Wilson regression."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from bayeslogit.plots import style


@style.styled
def plot_binned_residuals(
    x: np.ndarray, means: np.ndarray, band: np.ndarray, xlabel: str, ylabel: str, ax: Axes | None
) -> Axes:
    """Draw the bins' mean residuals, marking those outside the band around zero."""
    ax = style.axes(ax)
    ax.fill_between(x, -band, band, color=style.GREY, alpha=style.BAND_ALPHA, linewidth=0)
    ax.axhline(0, color=style.GREY, linewidth=0.8)
    outside = np.abs(means) > band
    for position, chosen in enumerate((~outside, outside)):
        ax.plot(x[chosen], means[chosen], style.marker(position), color=style.colour(position))
    ax.set(xlabel=style.plain(xlabel), ylabel=style.plain(ylabel))
    return ax


@style.styled
def plot_wilson(points: pd.DataFrame, curves: pd.DataFrame, xlabel: str, ax: Axes | None) -> Axes:
    """Draw proportions with their intervals, hollow if not `used`, under each column's curve."""
    ax = style.axes(ax)
    handles = [
        ax.plot(curves.index, curves[name], dashes, color=style.colour(position))[0]
        for position, (name, dashes) in enumerate(zip(curves, ("-", "--"), strict=True))
    ]
    labels = list(curves)
    ax.vlines(points["x"], points["lower"], points["upper"], color=style.GREY, linewidth=0.8)
    used, dropped = points[points["used"]], points[~points["used"]]
    ax.plot(used["x"], used["p"], "o", color=style.INK, markersize=3)
    if len(dropped):
        handles += ax.plot(dropped["x"], dropped["p"], "o", color=style.INK, markerfacecolor="w")
        labels.append("dropped")
    style.legend(ax, handles, labels)
    ax.set(xlabel=style.plain(xlabel), ylabel="proportion", ylim=(-0.03, 1.03))
    return ax
