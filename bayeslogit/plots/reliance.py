"""Two cues' weights, over the six classes of reliance."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes

from bayeslogit.plots import style

_RATIOS = (np.inf, 4, 2, 1, 1 / 2, 1 / 4, 0)  # The classes' edges.
_MOST_NAMED = 20


@style.styled
def plot_weights(
    bands: Mapping[str, np.ndarray],
    labels: Sequence[object],
    classes: Sequence[str],
    *,
    ax: Axes | None,
) -> Axes:
    """Draw the first cue's weight upwards and the second's rightwards, each (3, listeners)."""
    (ylabel, y), (xlabel, x) = bands.items()
    ax = style.axes(ax, size=(style.COLUMN[0], style.COLUMN[0]))
    top = max(1.5 * np.abs([x[0], y[0]]).max(), 1.05 * np.abs([x, y]).max())
    edges = np.arctan(_RATIOS)
    for position, name in enumerate(classes):
        angles = edges[position : position + 2]
        corners = np.stack([np.cos(angles), np.sin(angles)])
        corners *= top / corners.max(axis=0)
        shade = "0.94" if position % 2 else "w"
        ax.fill(*np.column_stack([[0, 0], corners]), facecolor=shade, edgecolor="0.8", lw=0.5)
        look = {"ha": "right", "va": "center", "rotation_mode": "anchor", "color": "0.35"}
        place, turn = 0.98 * corners.mean(axis=1), np.degrees(angles.mean())
        ax.text(place[0], place[1], style.plain(name), look, rotation=turn, size="small")

    faint = {"color": style.colour(0), "linewidth": 0.7, "alpha": 1 if x.shape[1] < 5 else 0.35}
    ax.hlines(y[0], x[1], x[2], **faint)  # type: ignore[arg-type]
    ax.vlines(x[0], y[1], y[2], **faint)  # type: ignore[arg-type]
    ax.plot(x[0], y[0], "o", color=style.colour(0), markeredgecolor="w", markeredgewidth=0.4)
    for label, point in zip(labels, zip(x[0], y[0], strict=True), strict=False):
        if len(labels) <= _MOST_NAMED:
            ax.annotate(
                style.plain(label), point, (2, 2), textcoords="offset points", size="x-small"
            )
    ax.set(xlabel=style.plain(xlabel), ylabel=style.plain(ylabel), aspect="equal")
    ax.set(xlim=(min(0, 1.05 * x[1].min()), top), ylim=(min(0, 1.05 * y[1].min()), top))
    return ax
