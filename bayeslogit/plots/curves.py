"""Curves with their intervals, over observed proportions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from bayeslogit.plots import style

_BINS = 10
# A cue with few values, each heard several times, is a designed continuum and is not binned.
_MOST_STEPS = 25
_FEWEST_REPEATS = 3
_MOST_NAMED = 7


@dataclass(frozen=True)
class Proportions:
    """Observed proportions, and the number of trials behind each."""

    x: np.ndarray
    share: np.ndarray
    trials: np.ndarray


@dataclass(frozen=True)
class Curve:
    """A probability along `x`."""

    x: np.ndarray
    band: np.ndarray  # (3, x): the centre and the two limits
    observed: Proportions

    def raised(self, height: float, stretch: float = 1) -> Curve:
        seen = replace(self.observed, share=self.observed.share * stretch + height)
        return Curve(self.x, self.band * stretch + height, seen)


def bin_proportions(
    x: np.ndarray, successes: np.ndarray, trials: np.ndarray, bins: int | None = None
) -> Proportions:
    """Pool trials in equal bins closed on the left; by default ten, or each value if x has few."""
    steps, places = np.unique(x, return_inverse=True)
    repeated = trials.sum() >= _FEWEST_REPEATS * len(steps)
    if len(steps) > (0 if bins else _MOST_STEPS if repeated else _BINS):
        places = np.digitize(x, np.linspace(steps[0], steps[-1], (bins or _BINS) + 1)[1:-1])
    counts = np.bincount(places, trials)
    sums = [np.bincount(places, values)[counts > 0] for values in (x * trials, successes)]
    counts = counts[counts > 0]
    return Proportions(sums[0] / counts, sums[1] / counts, counts)


def draw_curve(ax: Axes, curve: Curve, colour: str, marker: str, most_trials: float) -> tuple:
    """Draw a curve, its band and its data, whose areas grow with their trials."""
    centre, lower, upper = curve.band
    ax.fill_between(curve.x, lower, upper, color=colour, alpha=style.BAND_ALPHA, linewidth=0)
    (line,) = ax.plot(curve.x, centre, color=colour)
    seen = curve.observed
    areas = 4 + 20 * seen.trials / most_trials
    points = ax.scatter(
        seen.x, seen.share, areas, colour, marker=marker, edgecolors="w", linewidths=0.4, zorder=3
    )
    return line, points


@style.styled
def plot_curves(
    curves: Mapping[object, Curve],
    *,
    names: Sequence[object],
    xlabel: str,
    ylabel: str,
    ax: Any,
    ends: tuple[float, float] = (0, 1),
) -> Any:
    """Draw labelled curves together or, if `ax` is several axes, one on each.

    `ends` are what the curves' 0 and 1 stand for on the axis.
    """
    if np.size(ax) > 1:
        panels = style.panels(len(curves), ax)
        for panel, (label, curve) in zip(panels, curves.items(), strict=True):
            plot_curves({label: curve}, names=(), xlabel=xlabel, ylabel=ylabel, ax=panel, ends=ends)
            panel.set_title(style.plain(label))
        return panels
    ax, (low, high) = style.axes(ax), ends
    curves = {label: curve.raised(low, high - low) for label, curve in curves.items()}
    margin = 0.03 * (high - low)
    if len(curves) > _MOST_NAMED:  # Too many to tell apart, so only their spread is shown.
        opacity = max(0.2, min(0.7, 3 / np.sqrt(len(curves))))
        for curve in curves.values():
            ax.plot(curve.x, curve.band[0], color=style.colour(0), linewidth=0.6, alpha=opacity)
            seen = curve.observed
            ax.scatter(seen.x, seen.share, 3, style.INK, linewidths=0, alpha=opacity / 2, zorder=3)
    else:
        most = max(curve.observed.trials.max(initial=1) for curve in curves.values())
        handles = [
            draw_curve(ax, curve, style.colour(position), style.marker(position), most)
            for position, curve in enumerate(curves.values())
        ]
        if names:
            style.legend(ax, handles, list(curves), tuple(names))
    ax.set(
        xlabel=style.plain(xlabel), ylabel=style.plain(ylabel), ylim=(low - margin, high + margin)
    )
    return ax
