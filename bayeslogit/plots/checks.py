"""Predictive checks: what a model simulates, beside what was observed."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes
from scipy import ndimage

from bayeslogit.plots import style
from bayeslogit.util.digits import percent

_LINES = 40
_GRID = 400
_SIMULATED: dict[str, Any] = {"color": style.COLOURS[5], "linewidth": 0.6, "alpha": 0.6}
# How many times further above their median than below it the data, or else simulations, must reach.
_LONG_TAILS = (2, 10)
_TALLEST = 4  # times the data's peak, beyond which a few simulated spikes are cut off
_MOST_DECADES = 3  # by which a log axis passes the data

Limits = tuple[float, float]
_ANYWHERE = (-np.inf, np.inf)


def _grid(ax: Axes, limits: Limits, count: int) -> np.ndarray:
    """Return even steps along the x axis, after its transform."""
    low, high = ax.xaxis.get_transform().transform(np.array(limits))
    return np.linspace(low, high, count)


def _bandwidth(values: np.ndarray) -> float:
    """Return Silverman's, from the SD that the densest quarter implies, so as to keep two modes."""
    eighths = np.quantile(values, np.linspace(0, 1, 9), method="nearest")
    with np.errstate(invalid="ignore"):
        usual, densest = (eighths[6] - eighths[2]) / 1.34, (eighths[2:] - eighths[:-2]).min() / 0.64
    return 0.9 * np.clip(densest, usual / 4, usual) * len(values) ** -0.2


def _densities(
    ax: Axes,
    samples: np.ndarray,
    weights: np.ndarray,
    limits: Limits,
    *,
    edge: str = "reflect",
    sign: int = 1,
    **look: Any,
) -> Any:
    """Draw a kernel density for each row, and return one of the lines.

    Values that are NaN are left out of its area. On a log axis it is that of the logarithm.
    """
    scale = ax.xaxis.get_transform()
    edges = _grid(ax, limits, _GRID + 1)
    step = edges[1] - edges[0]
    for sample in samples:
        kept = ~np.isnan(sample)
        values = scale.transform(sample[kept])
        counts, _ = np.histogram(values, edges, weights=weights[kept])
        # Kept wide enough that one spike cannot flatten the other curves.
        bandwidth = np.nan_to_num(_bandwidth(values) / step) if kept.any() else 0
        smooth = ndimage.gaussian_filter1d(
            counts / weights.sum() / step, np.clip(bandwidth, 4, 40), mode=edge
        )
        (line,) = ax.plot(scale.inverted().transform(edges[:-1] + step / 2), sign * smooth, **look)
    ylabel = "density, along a log axis" if ax.get_xscale() == "log" else "density"
    ax.set(xlim=limits, ylabel=ylabel, yticks=[])
    return line


def _compare_densities(
    ax: Axes,
    observed: np.ndarray,
    simulated: np.ndarray,
    weights: np.ndarray,
    limits: Limits,
    **options: Any,
) -> None:
    """`observed` has a row for each draw if it depends on the parameters, as residuals do."""
    model = _densities(ax, simulated[:_LINES], weights, limits, **options | _SIMULATED)
    look: dict[str, Any] = (
        options | (_SIMULATED if observed.ndim > 1 else {}) | {"color": style.INK}
    )
    data = _densities(ax, np.atleast_2d(observed)[:_LINES], weights, limits, **look)
    style.legend(ax, [data, model], ["observed", "simulated"])


def _bulk(values: np.ndarray, tail: float) -> np.ndarray:
    finite = values[np.isfinite(values)]
    low, high = np.quantile(finite if len(finite) else 0, [tail, 1 - tail])
    return np.array([low, high]) + np.array([-1, 1]) * (0.08 * (high - low) or 1)


def _has_long_tail(values: np.ndarray, ratio: float) -> bool:
    low, middle, high = np.nanquantile(values, [0.01, 0.5, 0.99], method="nearest")
    return bool(low > 0 and high - middle > ratio * (middle - low))


def _lay_axis(
    ax: Axes, observed: np.ndarray, simulated: np.ndarray, name: str, support: Limits = _ANYWHERE
) -> Limits:
    """Label the x axis and return its limits. A long tail makes it logarithmic."""
    observed, simulated = (one[~np.isnan(one)] for one in (observed, simulated[:_LINES]))
    simulated = simulated if len(simulated) else observed
    if not len(observed := observed if len(observed) else simulated):
        observed = simulated = np.array([0.0, 1.0])
    is_positive = observed.min() > 0 and np.mean(simulated > 0) > 0.99
    is_log = (
        is_positive
        and support[1] > 1
        and any(map(_has_long_tail, (observed, simulated), _LONG_TAILS, strict=True))
    )
    ax.set_xlabel(style.plain(name))
    if is_log:
        seen = _bulk(np.log10(observed), 0.001)
        others = _bulk(np.log10(simulated[simulated > 0]), 0.005)
        ends = 10 ** np.r_[seen, others.clip(seen[0] - _MOST_DECADES, seen[1] + _MOST_DECADES)]
    else:  # Heavy tails would otherwise leave nothing to see.
        ends = np.r_[_bulk(observed, 0.001), _bulk(simulated, 0.02)]
    floor = 0 if min(observed.min(), simulated.min()) > 0 else -np.inf
    limits = max(ends.min(), floor, support[0]), min(ends.max(), support[1])
    if is_log:
        ax.set_xscale("log")
        if (decades := np.log10(limits[1] / limits[0])) < 4:
            steps = (1, 3) if decades > 2 else (1, 2, 5) if decades > 1 else (1, 2, 3, 5, 7)
            ax.xaxis.set_major_locator(ticker.LogLocator(subs=steps))
            ax.xaxis.set_major_formatter(ticker.StrMethodFormatter("{x:g}"))
        ax.xaxis.set_minor_formatter(ticker.NullFormatter())
    return limits


def _with_shares(
    ax: Any, labels: Sequence[object], members: np.ndarray, weights: np.ndarray, name: str
) -> np.ndarray:
    """Return two axes. The second has shares, from masks of (label, data set, response)."""
    panels = style.panels(2, ax, size=(2.6, 2.7), width_ratios=(3, 1))
    shares = (members @ weights / weights.sum()).T
    plot_shares(labels, shares[0], shares[1:], name=name, title="", ax=panels[1])
    panels[1].get_legend().remove()
    panels[1].set_xlim(-0.7, len(labels) - 0.3)
    return panels


@style.styled
def plot_densities(
    observed: np.ndarray,
    simulated: np.ndarray,
    weights: np.ndarray,
    *,
    name: str,
    title: str,
    ax: Any,
    support: Limits = _ANYWHERE,
    atoms: Sequence[float] = (),
    marks: Sequence[float] = (),
) -> Any:
    """Draw the density of the data, and of each simulated data set (a row of `simulated`).

    The values in `atoms` have their shares in a second panel. `marks` get a line each.
    """
    panels = None
    if atoms:
        both = np.vstack([observed, simulated])
        members = both == np.reshape(atoms, (-1, 1, 1))
        panels = _with_shares(ax, [f"{atom:g}" for atom in atoms], members, weights, "exactly")
        both = np.where(members.any(axis=0), np.nan, both)
        ax, observed, simulated = panels[0], both[0], both[1:]
    ax = style.axes(ax)
    limits = _lay_axis(ax, observed, simulated, name, support)
    earlier = len(ax.lines)
    _compare_densities(ax, observed, simulated, weights, limits)
    peaks = [np.max(line.get_ydata()) for line in ax.lines[earlier:]]
    top = min(max(peaks), max(_TALLEST * peaks[-1], np.median(peaks)))
    for mark in marks:
        ax.axvline(mark, color=style.GREY, linewidth=0.8, zorder=0)
    ax.set(title=title, ylim=(0, 1.05 * top or None))
    return ax if panels is None else panels


@style.styled
def plot_directions(
    observed: np.ndarray,
    simulated: np.ndarray,
    weights: np.ndarray,
    *,
    name: str,
    title: str,
    ax: Axes | None,
) -> Axes:
    """Draw densities once around the circle, which is cut opposite the data's mean direction."""
    ax, quarter = style.axes(ax), np.pi / 2
    middle = round(np.angle(weights @ np.exp(1j * observed)) / quarter)
    low, high = (middle - 2) * quarter, (middle + 2) * quarter
    observed, simulated = (low + (one - low) % (2 * np.pi) for one in (observed, simulated))
    _compare_densities(ax, observed, simulated, weights, (low, high), edge="wrap")
    places, texts = range(middle - 2, middle + 3), ("0", "π/2", "±π", "-π/2")
    ax.set_xticks([k * quarter for k in places], [texts[k % 4] for k in places])
    ax.set(xlabel=f"{style.plain(name)} (radians)", title=title, ylim=(0, None))
    return ax


@style.styled
def plot_decisions(
    observed: np.ndarray,
    simulated: np.ndarray,
    weights: np.ndarray,
    *,
    sides: Sequence[object],
    choice: str,
    name: str,
    title: str,
    ax: Any,
) -> np.ndarray:
    """Mirror two choices' times, of which the first's are negated. Each area is its share."""
    both = np.vstack([observed, simulated])
    panels = _with_shares(ax, sides, np.stack([both < 0, both > 0]), weights, choice)
    ax = panels[0]
    limits = _lay_axis(ax, np.abs(observed), np.abs(simulated), name)
    for sign, side in zip((-1, 1), sides, strict=True):
        times = np.where(sign * both[: _LINES + 1] > 0, np.abs(both[: _LINES + 1]), np.nan)
        _compare_densities(ax, times[0], times[1:], weights, limits, sign=sign)
        text = style.plain(f"{choice} = {side}")
        ax.text(0.98, 0.5 + sign * 0.47, text, transform=ax.transAxes, ha="right", va="center")
    reach = 1.1 * np.abs(ax.get_ylim()).max()
    ax.axhline(0, color=style.GREY, linewidth=0.8)
    ax.set(title=title, ylim=(-reach, reach))
    ax.get_legend().set_loc("upper right")
    ax.get_legend().set_bbox_to_anchor((1, 0.94))
    return panels


@style.styled
def plot_distributions(
    low: np.ndarray,
    high: np.ndarray,
    mass: np.ndarray,
    simulated: np.ndarray,
    weights: np.ndarray,
    *,
    name: str,
    title: str,
    ax: Axes | None,
) -> Axes:
    """Draw distribution functions: the data's has each `mass` somewhere from `low` to `high`."""
    ax, ends = style.axes(ax), np.column_stack([low, high]).ravel()
    is_count = simulated.dtype.kind == "i"
    limits = _lay_axis(ax, ends[np.isfinite(ends)], simulated.astype(float), name)
    x = ax.xaxis.get_transform().inverted().transform(_grid(ax, limits, _GRID))
    for sample in simulated[:_LINES]:
        below = np.bincount(np.searchsorted(x, sample), weights, _GRID + 1).cumsum()[:-1]
        (model,) = ax.plot(x, below / weights.sum(), **_SIMULATED)
    # The function is known between the ranges, and within each only to lie in a box.
    after, low, high = mass.cumsum(), low.clip(*limits), high.clip(*limits)
    flats = np.column_stack([np.r_[limits[0], high], np.r_[low, limits[1]], np.r_[low, limits[1]]])
    is_open = (high - low > 1e-9 * np.abs(high)) & (mass > 1e-6)
    heights = np.repeat(np.r_[0, after][:, None], 3, axis=1)
    heights[:-1, 2][is_open] = np.nan
    (data,) = ax.plot(flats.ravel(), heights.ravel(), color=style.INK)
    handles: list[Any] = [data, model]
    labels = ["observed", "simulated"]
    if is_open.any():
        box = low[is_open], mass[is_open], (high - low)[is_open], (after - mass)[is_open]
        handles.append(ax.bar(*box, align="edge", color="#E4E4E4", zorder=0))
        inner = is_open & (high < limits[1])
        ax.plot(high[inner], after[inner], "o", color=style.INK, markersize=2)
        labels.append("hidden by censoring")
    if is_count and ax.get_xscale() == "linear":
        ax.xaxis.set_major_locator(ticker.MaxNLocator(integer=True))
    ax.set(xlim=limits, ylim=(-0.02, 1.02), ylabel="share at or below", title=title)
    style.legend(ax, handles, labels)
    return ax


@style.styled
def plot_two_scales(
    eta: np.ndarray, rate: np.ndarray, *, link: str, name: str, title: str, ax: Any
) -> np.ndarray:
    """Show the rows' predictions in all draws, on the link scale and as probabilities."""
    panels = style.panels(2, ax)
    spans = [tuple(_bulk(eta, 0.01)), (0, 1)]
    for panel, values, span in zip(panels, (eta, rate), spans, strict=True):
        counts, edges = np.histogram(values, 40, span)
        panel.stairs(counts / values.size, edges, fill=True, color=style.COLOURS[0], alpha=0.8)
        panel.set(xlim=span, ylabel="share of predictions")
    extreme = percent(float(np.mean((rate < 0.01) | (rate > 0.99))), 0)
    panels[0].set(xlabel=f"{link} scale", title=title)
    panels[1].set(xlabel=style.plain(name), title=f"{extreme} lie below 0.01 or above 0.99")
    return panels


def _intervals(ax: Axes, places: np.ndarray, simulated: np.ndarray) -> Any:
    low, middle, high = np.quantile(simulated, [0.025, 0.5, 0.975], axis=0)
    spans = [middle - low, high - middle]
    return ax.errorbar(places, middle, spans, fmt="o", markersize=2.5, color=style.COLOURS[0])


@style.styled
def plot_shares(
    labels: Sequence[object],
    observed: np.ndarray,
    simulated: np.ndarray,
    *,
    name: str,
    title: str,
    ax: Axes | None,
) -> Axes:
    """Draw each outcome's observed share as a bar, and its simulated shares as an interval."""
    ax = style.axes(ax)
    places = np.arange(len(labels))
    bars = ax.bar(places, observed, color="#D9D9D9")
    intervals = _intervals(ax, places, simulated)
    texts = [style.plain(label) for label in labels]
    ax.set_xticks(places, texts, rotation=90 if sum(map(len, texts)) > 32 else 0)
    ax.set(xlabel=style.plain(name), ylabel="share of responses", title=title)
    ax.set_ylim(0, 1.25 * ax.get_ylim()[1])
    style.legend(ax, [bars, intervals], ["observed", "simulated, 95%"], ncols=2, loc="upper right")
    return ax


@style.styled
def plot_calibration(
    expected: np.ndarray,
    observed: np.ndarray,
    simulated: np.ndarray,
    *,
    name: str,
    title: str,
    ax: Axes | None,
) -> Axes:
    """Draw the share of successes in bins of rows against the bins' predicted probabilities."""
    ax = style.axes(ax)
    ax.plot([0, 1], [0, 1], color=style.GREY, linewidth=0.8)
    intervals = _intervals(ax, expected, simulated)
    (data,) = ax.plot(expected, observed, "x", color=style.INK, zorder=3)
    ax.set(xlabel=f"predicted {style.plain(name)}", ylabel="share of responses", title=title)
    style.legend(ax, [data, intervals], ["observed", "simulated, 95%"], ncols=2, loc="upper left")
    ax.set(ylim=(-0.03, 1.2), yticks=np.linspace(0, 1, 6))
    return ax
