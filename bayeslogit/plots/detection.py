"""Receiver operating characteristics."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from bayeslogit.plots import style
from bayeslogit.plots.curves import Curve, plot_curves


@style.styled
def plot_roc(curves: Mapping[object, Curve], *, names: Sequence[object], ax: Any) -> Any:
    """Draw hit rates against false-alarm rates, over the line of chance."""
    ax = style.axes(size=(style.COLUMN[0], style.COLUMN[0])) if ax is None else ax
    ax = plot_curves(curves, names=names, xlabel="false-alarm rate", ylabel="hit rate", ax=ax)
    for panel in np.ravel(ax):
        panel.plot([0, 1], [0, 1], color=style.GREY, linewidth=0.8, linestyle=":", zorder=0)
        panel.set(xlim=panel.get_ylim(), aspect="equal")
    return ax
