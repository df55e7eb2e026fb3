"""The one look of every plot. The user's own matplotlib settings are never changed."""

import math
from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib import pyplot as plt
from matplotlib.axes import Axes

from bayeslogit.errors import BayesLogitError
from bayeslogit.util import digits

# Okabe and Ito's palette, which stays distinct under the common kinds of colour blindness.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#F0E442")
MARKERS = ("o", "s", "^", "D", "v", "P", "X")
INK = "#222222"  # Observed data.
GREY = "#999999"  # Reference lines.
BAND_ALPHA = 0.22
COLUMN = (3.5, 2.7)  # Inches: a journal's column.

BESIDE: dict[str, Any] = {"loc": "upper left", "bbox_to_anchor": (1, 1)}  # For a legend.

_FONT_SIZE = 8
_SETTINGS: dict[Any, Any] = {
    "font.size": _FONT_SIZE,
    "axes.titlesize": _FONT_SIZE + 1,
    "axes.labelsize": _FONT_SIZE + 1,
    "legend.fontsize": _FONT_SIZE,
    "legend.title_fontsize": _FONT_SIZE,
    "legend.frameon": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.prop_cycle": mpl.rcsetup.cycler(color=COLOURS),
    "lines.linewidth": 1.4,
    "lines.markersize": 4,
    "figure.dpi": 150,
}


def styled[**Arguments, Result](draw: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Decorate a function that draws, so that the look holds only while it runs."""

    @wraps(draw)
    def in_style(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        # Not `rc_context`, which would also undo what a notebook's backend sets as it starts.
        before = {key: mpl.rcParams[key] for key in _SETTINGS}
        mpl.rcParams.update(_SETTINGS)
        try:
            return draw(*args, **kwargs)
        finally:
            mpl.rcParams.update(before)

    return in_style


def colour(position: int) -> str:
    return COLOURS[position % len(COLOURS)]


def marker(position: int) -> str:
    return MARKERS[position % len(MARKERS)]


def plain(label: object) -> str:
    """Return a user's label, or a tuple of them, as text that is never read as mathematics."""
    parts = label if isinstance(label, tuple) else (label,)
    texts = (digits.label(part) if isinstance(part, float) else str(part) for part in parts)
    return ", ".join(texts).replace("$", r"\$")


def panels(
    count: int,
    ax: Any = None,
    *,
    columns: int = 3,
    size: tuple[float, float] = COLUMN,
    **options: Any,
) -> np.ndarray:
    """Return a flat array of `count` axes: the user's, or a new figure's with panels of `size`."""
    if ax is not None:
        given = np.asarray(ax, dtype=object).ravel()
        if len(given) < count or not all(isinstance(one, Axes) for one in given):
            raise BayesLogitError(
                f"This plot has {count} panel(s), so `ax` must be that many matplotlib axes. "
                "Pass those of `plt.subplots`, or leave `ax` out."
            )
        return given[:count]
    columns = min(columns, count)
    rows = math.ceil(count / columns)
    figsize = (size[0] * columns, size[1] * rows)
    _, grid = plt.subplots(
        rows, columns, figsize=figsize, layout="constrained", squeeze=False, **options
    )
    for one in grid.flat:
        one.tick_params(labelsize=_FONT_SIZE)  # Ticks are made later, outside `styled`.
    for unused in grid.flat[count:]:
        unused.remove()
    return grid.ravel()[:count]


def axes(ax: Axes | None = None, *, size: tuple[float, float] = COLUMN) -> Axes:
    """Return the user's axes, or those of a new figure."""
    return panels(1, ax, size=size)[0]


def legend(
    ax: Axes, handles: Sequence[Any], labels: Sequence[object], title: object = None, **options: Any
) -> None:
    """Add a legend of the user's labels."""
    heading = None if title is None else plain(title)
    # Some matplotlib versions skip a label that starts with "_", so the texts are set afterwards.
    box = ax.legend(handles, [" "] * len(handles), title=heading, **options)
    for text, label in zip(box.get_texts(), labels, strict=True):
        text.set_text(plain(label))
