"""Territorial maps in one cue or two."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib import colors, patheffects
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from scipy import ndimage

from bayeslogit.plots import style
from bayeslogit.plots.curves import Curve, draw_curve

_SURE, _UNSURE = 0.3, 0.09  # How much of its colour a territory takes.
_STRIP_GAP = 0.3
_LEGEND_CHARACTERS = 50  # What fits across a journal's column.
MOST_DETAILED = 4  # With more strips or panels than this, each is drawn small.
_SMALLEST_NAMED = 0.02  # A territory's share of its panel.


@dataclass(frozen=True)
class Territories:
    """Where each category wins. Arrays are (category, y, x); one cue has a single y."""

    lead: np.ndarray  # The log ratio of its probability to its best rival's.
    least_lead: np.ndarray  # The lower end of that quantity's interval.


@dataclass(frozen=True)
class Stimuli:
    """Points in two cues, and the position of the category that each was most often given."""

    x: np.ndarray
    y: np.ndarray
    category: np.ndarray


@style.styled
def plot_strips(
    x: np.ndarray,
    strips: Mapping[object, tuple[Territories, Mapping[int, Curve]]],
    *,
    categories: Sequence[object],
    names: Sequence[object],
    xlabel: str,
    ylabel: str,
    ax: Axes | None,
    ends: tuple[float, float] = (0, 1),
) -> Axes:
    """Draw one cue's territories, a strip for each label, under curves keyed by category."""
    count = len(strips)
    detailed = count <= MOST_DETAILED
    ax = style.axes(ax, size=(style.COLUMN[0], 1.2 + count * (0.85 if detailed else 0.24)))
    floors = (1 + _STRIP_GAP) * np.arange(count)[::-1]
    most = max(c.observed.trials.max(initial=1) for _, cs in strips.values() for c in cs.values())
    for floor, (territories, curves) in zip(floors, strips.values(), strict=True):
        edges = np.array([floor - 0.07, floor + 1.07])
        twice = Territories(territories.lead.repeat(2, 1), territories.least_lead.repeat(2, 1))
        _draw_territories(ax, x, edges, twice)
        for position, curve in curves.items():
            colour = style.INK if len(curves) == 1 else style.colour(position)
            if detailed:
                draw_curve(ax, curve.raised(floor), colour, style.marker(position), most)
            else:
                ax.plot(x, curve.band[0] + floor, color=colour, linewidth=0.7)

    ax.set(xlabel=style.plain(xlabel), xlim=(x[0], x[-1]), ylim=(-0.07, floors[0] + 1.07))
    ax.spines["left"].set_visible(False)
    if detailed:
        scale: Any = ax.secondary_yaxis("right") if names else ax
        texts = [f"{value:g}" for value in np.linspace(*ends, 3)]
        scale.set_yticks(np.add.outer(floors, [0, 0.5, 1]).ravel(), texts * count)
        scale.set_ylabel(style.plain(ylabel))
        scale.spines["right"].set_visible(False)
    if names:
        ax.set_yticks(floors + 0.5, [style.plain(label) for label in strips])
        ax.tick_params(axis="y", length=0)
        ax.set_ylabel(style.plain(tuple(names)))
    _add_legend(ax, categories, markers=False, loc="lower center", bbox_to_anchor=(0.5, 1))
    return ax


@style.styled
def plot_planes(
    x: np.ndarray,
    y: np.ndarray,
    planes: Sequence[tuple[Mapping[str, object], Territories, Stimuli]],
    *,
    categories: Sequence[object],
    xlabel: str,
    ylabel: str,
    ax: Any,
) -> np.ndarray:
    """Draw two cues' territories and stimuli, a panel for each set of levels."""
    detailed = len(planes) <= MOST_DETAILED
    columns = (2 if len(planes) == 4 else 3) if detailed else 5
    size = (style.COLUMN[0], 3.4) if len(planes) == 1 else (2.6, 2.9) if detailed else (1.45, 1.55)
    panels = style.panels(len(planes), ax, columns=columns, size=size, sharex=True, sharey=True)
    for panel, (levels, territories, stimuli) in zip(panels, planes, strict=True):
        _draw_territories(panel, x, y, territories)
        for position in range(len(categories)):
            chosen = stimuli.category == position
            panel.scatter(
                stimuli.x[chosen],
                stimuli.y[chosen],
                13 if detailed else 4,
                style.colour(position),
                marker=style.marker(position),
                edgecolors="w",
                linewidths=0.3 if detailed else 0,
                zorder=3,
            )
        if detailed:
            _name_territories(panel, x, y, territories, stimuli, categories)
        title = ", ".join(f"{style.plain(name)} = {style.plain(levels[name])}" for name in levels)
        panel.set(title=title, xlim=(x[0], x[-1]), ylim=(y[0], y[-1]))
        panel.spines[:].set_visible(True)

    if ax is None and len(planes) > 1:
        figure = panels[0].figure
        for panel in panels[-columns:]:
            panel.tick_params(labelbottom=True)
        figure.supxlabel(style.plain(xlabel), fontsize="large")
        figure.supylabel(style.plain(ylabel), fontsize="large")
        _add_legend(figure, categories, markers=True, loc="outside upper center")
    else:
        for panel in panels:
            panel.set(xlabel=style.plain(xlabel), ylabel=style.plain(ylabel))
        above = (0.5, 1.08 if panels[0].get_title() else 1)
        _add_legend(panels[0], categories, markers=True, loc="lower center", bbox_to_anchor=above)
    return panels


def _tint(colour: str, strength: float) -> str:
    """Mix with white. Transparent fills would darken where they overlap, and print badly."""
    return colors.to_hex(tuple(1 - strength * (1 - np.array(colors.to_rgb(colour)))))


def _draw_territories(ax: Axes, x: np.ndarray, y: np.ndarray, territories: Territories) -> None:
    for leads, strength in [(territories.lead, _UNSURE), (territories.least_lead, _SURE)]:
        for position, lead in enumerate(leads):
            if (lead > 0).any():
                fill = [_tint(style.colour(position), strength)]
                ax.contourf(x, y, lead, [0, np.nanmax(lead) + 1], colors=fill, zorder=0)
    for lead in territories.lead[:-1]:  # The last category's borders are all another's too.
        if (lead > 0).any() and (lead < 0).any():
            ax.contour(x, y, lead, [0], colors=style.INK, linewidths=0.8, zorder=1)


def _name_territories(
    ax: Axes,
    x: np.ndarray,
    y: np.ndarray,
    territories: Territories,
    stimuli: Stimuli,
    categories: Sequence[object],
) -> None:
    """Write each name at the point farthest from its borders, the frame and the stimuli."""
    crowded = np.zeros((len(y), len(x)), dtype=bool)
    crowded[np.searchsorted(y[:-1], stimuli.y), np.searchsorted(x[:-1], stimuli.x)] = True
    halo = [patheffects.withStroke(linewidth=2, foreground="w")]
    for category, lead in zip(categories, territories.lead, strict=True):
        if (lead > 0).mean() > _SMALLEST_NAMED:
            free = np.pad((lead > 0) & ~crowded, 1)
            room = ndimage.distance_transform_edt(free, sampling=(2, 1))[
                1:-1, 1:-1
            ]  # Text is wide.
            row, column = np.unravel_index(room.argmax(), room.shape)
            look = {"ha": "center", "va": "center", "weight": "bold", "path_effects": halo}
            ax.text(x[column], y[row], style.plain(category), look, zorder=4, clip_on=True)


def _add_legend(owner: Any, categories: Sequence[object], *, markers: bool, **place: Any) -> None:
    handles: list[Any] = []
    for position in range(len(categories)):
        colour = style.colour(position)
        patch = Patch(facecolor=_tint(colour, _SURE))
        point = Line2D([], [], color=colour, marker=style.marker(position), linestyle="")
        handles.append((patch, point) if markers else patch)
    handles.append(Patch(facecolor=_tint(style.INK, _UNSURE)))
    labels = [*categories, "pale: 95% interval"]
    width = sum(len(str(label)) + 4 for label in labels)
    columns = math.ceil(len(labels) / math.ceil(width / _LEGEND_CHARACTERS))
    spacing = {"handlelength": 1.3, "handletextpad": 0.4, "columnspacing": 1.0}
    style.legend(owner, handles, labels, ncols=columns, borderaxespad=0.2, **spacing, **place)
