"""A response along a number or across a factor's levels, with a line for each condition."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from bayeslogit.plots import style
from bayeslogit.plots.curves import Curve, Proportions, draw_curve

_MOST_NAMED = 7
_MOST_POINTS = 3000


def _finish(ax: Axes, handles: Mapping[object, Any], by: str | None, x: str, y: str) -> None:
    ax.set(xlabel=style.plain(x), ylabel=style.plain(y))
    if by is not None and len(handles) <= _MOST_NAMED:
        style.legend(ax, list(handles.values()), list(handles), by, **style.BESIDE)


@style.styled
def plot_along(
    curves: Mapping[object, Curve], *, raw: bool, by: str | None, x: str, y: str, ax: Axes
) -> None:
    """Draw curves over their data, which are single rows if `raw` and otherwise binned."""
    handles: dict[object, Any] = {}
    most = max(curve.observed.trials.max(initial=1) for curve in curves.values())
    stride = 1 + sum(len(curve.observed.x) for curve in curves.values()) // _MOST_POINTS
    crowded = len(curves) > _MOST_NAMED
    for position, (label, curve) in enumerate(curves.items()):
        colour, seen = style.colour(0 if crowded else position), curve.observed
        if raw:
            ax.scatter(seen.x[::stride], seen.share[::stride], 6, colour, alpha=0.35, linewidths=0)
        if crowded:
            handles[label] = ax.plot(curve.x, curve.band[0], color=colour, linewidth=0.6)
        else:
            shown = replace(curve, observed=Proportions(*np.empty((3, 0)))) if raw else curve
            handles[label] = draw_curve(ax, shown, colour, style.marker(position), most)[0]
    _finish(ax, handles, by, x, y)


@style.styled
def mark_limits(x: np.ndarray, limits: np.ndarray, ways: np.ndarray, ax: Axes) -> None:
    """Draw censored rows as triangles that point to their values: down where `ways` is negative."""
    stride = 1 + len(x) // _MOST_POINTS
    for marker, rows in {"v": ways < 0, "^": ways > 0}.items():
        look: dict[str, Any] = {"marker": marker, "edgecolors": style.GREY, "linewidths": 0.5}
        ax.scatter(x[rows][::stride], limits[rows][::stride], 9, "none", **look)


@style.styled
def plot_across(
    levels: Sequence[object],
    lines: Mapping[object, pd.DataFrame],
    *,
    by: str | None,
    x: str,
    y: str,
    ax: Axes | None,
) -> Axes:
    """Join each line's `centre` across levels, with any `lower`, `upper` and `observed` values."""
    ax = style.axes(ax)
    handles = {}
    for position, (label, line) in enumerate(lines.items()):
        colour, places = style.colour(position), np.arange(len(levels), dtype=float)
        if "lower" in line:
            places += 0.2 * (position - (len(lines) - 1) / 2) / len(lines)
            ax.vlines(places, line["lower"], line["upper"], color=colour)
            ax.plot(places, line["observed"], "x", color=colour, zorder=3)
        (handles[label],) = ax.plot(
            places, line["centre"], color=colour, marker=style.marker(position), linewidth=0.9
        )
    texts = [style.plain(level) for level in levels]
    ax.set_xticks(range(len(levels)), texts, rotation=90 if sum(map(len, texts)) > 32 else 0)
    ax.set_xlim(-0.4, len(levels) - 0.6)
    _finish(ax, handles, by, x, y)
    return ax
