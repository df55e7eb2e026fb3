"""Receiver operating characteristics."""

from collections.abc import Mapping, Sequence

from matplotlib.axes import Axes

from bayeslogit.plots import style
from bayeslogit.plots.curves import Curve, plot_curves


@style.styled
def plot_roc(curves: Mapping[object, Curve], *, names: Sequence[object], ax: Axes | None) -> Axes:
    """Draw hit rates against false-alarm rates, over the line of chance."""
    ax = style.axes(ax, size=(style.COLUMN[0], style.COLUMN[0]))
    ax.plot([0, 1], [0, 1], color=style.GREY, linewidth=0.8, linestyle=":")
    plot_curves(curves, names=names, xlabel="false-alarm rate", ylabel="hit rate", ax=ax)
    ax.set(xlim=ax.get_ylim(), aspect="equal")
    return ax
