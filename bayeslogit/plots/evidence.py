"""Bayes factors under several priors."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import FuncFormatter, MaxNLocator

from bayeslogit.plots import style

_USUAL_TICKS = np.log10([1, 3, 10, 30, 100, 300, 1000])


@style.styled
def plot_sweep(
    table: pd.DataFrame, scales: np.ndarray | None, models: tuple[str, str], ax: Axes | None
) -> Axes:
    """The axis is in powers of ten, since a Bayes factor can be more than a float holds."""
    powers, errors = (table[name].to_numpy() / np.log(10) for name in ("log", "error"))
    label = f"Bayes factor for\n{style.plain(models[0])}"
    low, high = min(powers.min(), -_USUAL_TICKS[1]), max(powers.max(), _USUAL_TICKS[1])
    margin = 0.07 * (high - low)
    limits = low - margin, high + margin
    if scales is None:
        ax = style.axes(ax, size=(style.COLUMN[0], 1 + 0.2 * len(table)))
        ax.errorbar(powers, range(len(table)), xerr=2 * errors, fmt="o")
        ax.set_yticks(range(len(table)), list(map(style.plain, table.index)))
        ax.axvline(0, c=style.GREY, lw=0.8, zorder=0)
        ax.set(xlabel=label, xlim=limits, ylim=(len(table) - 0.5, -0.5))
        along: Axis = ax.xaxis
    else:
        ax, order = style.axes(ax), np.argsort(scales)
        ax.errorbar(scales[order], powers[order], 2 * errors[order], fmt="o-")
        ax.axhline(0, c=style.GREY, lw=0.8, zorder=0)
        ax.set(xlabel="Scale of the prior", ylabel=label, ylim=limits)
        if scales.max() > 10 * scales.min():
            ax.set_xscale("log")
            ax.xaxis.set_major_formatter("{x:g}")
        along = ax.yaxis
    if max(-low, high) <= 3:
        ticks = np.r_[-_USUAL_TICKS[:0:-1], _USUAL_TICKS]
        along.set_ticks(ticks[(limits[0] <= ticks) & (ticks <= limits[1])])
    else:
        along.set_major_locator(MaxNLocator(6, integer=True))
    along.set_major_formatter(FuncFormatter(_as_odds))
    return ax


def _as_odds(power: float, _: object) -> str:
    if abs(power) > 3:
        return f"$10^{{{power:.0f}}}$"
    return f"{'1/' if power < 0 else ''}{10 ** abs(power):.0f}"
