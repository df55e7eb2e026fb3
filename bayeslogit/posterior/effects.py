"""Conditional effects and interactions, as plots over the data."""

from typing import Any

import numpy as np
import pandas as pd

from bayeslogit.design import frames
from bayeslogit.design.labels import as_labels
from bayeslogit.errors import BayesLogitError
from bayeslogit.model import Layout
from bayeslogit.posterior.fitted import Fitted
from bayeslogit.posterior.grid import At
from bayeslogit.posterior.heading import success_label
from bayeslogit.posterior.labels import listed
from bayeslogit.posterior.means import means
from bayeslogit.posterior.options import known_options, one_of, whole_number

_STEPS = 60
_STATISTICS = ("mean", "median", "std", "var", "min", "max", "sum", "count")


def _column(layout: Layout, name: str) -> np.ndarray:
    """Return each fitted row's value of a column or a grouping factor."""
    for block, coded in zip(layout.blocks, layout.encoded.blocks, strict=True):
        if block.group == name and coded is not None:
            return np.array(block.levels, dtype=object)[coded.codes]
    return layout.data[name].to_numpy()


def _outcomes(layout: Layout) -> dict[str, np.ndarray]:
    """Return what each panel shows, by its axis's label."""
    name, y = layout.response_name, layout.response.y
    if layout.family.kind in ("real", "count"):
        return {name: y}
    if layout.family.kind == "binary":
        return {success_label(layout): y}
    return {
        f"P({label!r})": y[:, position] if y.ndim == 2 else y == position
        for position, label in enumerate(layout.response.categories)
    }


def plot_effects(
    fit: Fitted,
    x: str,
    by: str | None = None,
    *,
    at: At = None,
    bins: int | None = None,
    ax: Any = None,
) -> Any:
    """Draw the expected response against `x` over the data, with a line for each level of `by`.

    A number gives curves with 95% bands. A factor gives an interaction plot, with crosses at the
    observed means. Other columns are treated as by `means`, or set in `at`; the data are shown as
    they are, unadjusted, with choices pooled in `bins` equal bins. Returns the axes, or an array
    with one for each category.
    """
    from bayeslogit.plots import curves, effects, style

    layout, names = fit.layout, [x] if by is None else [x, by]
    known = [*layout.numbers, *layout.factors, *layout.groups]
    if x == by or not all(isinstance(name, str) and name in known for name in names):
        raise BayesLogitError(f"`x` and `by` must each be a different one of: {listed(known)}.")
    bins = None if bins is None else whole_number("bins", bins, 1, 1000)
    along, column = x in layout.numbers, _column(layout, x)
    steps = {x: np.linspace(column.min(), column.max(), _STEPS)} if along else {}
    result = means(fit, names, at=steps | dict(at or {}), scale="response")
    centre, _, lower, upper = fit.summariser.headings(result.prob)
    outcomes = _outcomes(layout)
    tables = [result.table.iloc[start :: len(outcomes)] for start in range(len(outcomes))]
    if tables[0].index.to_frame()[names].duplicated().any():
        raise BayesLogitError("In `at`, give one value for each column other than `x` and `by`.")

    response, raw = layout.response, layout.family.kind in ("real", "count")
    weights = np.ones(len(column)) if response.weights is None else response.weights
    trials = weights * (1 if response.trials is None else response.trials)
    # A number in `by` is drawn at chosen values, and each row goes with the nearest of them.
    conditions = np.zeros(len(column)) if by is None else _column(layout, by)
    if by in layout.numbers:
        values = tables[0].index.unique(by).to_numpy()
        conditions = values[np.abs(conditions[:, None] - values).argmin(axis=1)]
    members = pd.Series(conditions).groupby(conditions).indices

    panels = style.styled(style.panels)(len(outcomes), ax, columns=2 if len(outcomes) == 4 else 3)
    for panel, table, (ylabel, y) in zip(panels, tables, outcomes.items(), strict=True):
        lines: dict[object, Any] = {}
        for label, line in table.groupby(level=by, sort=False) if by else [(0, table)]:
            rows, places = members.get(label, np.arange(0)), line.index.get_level_values(x)
            band, totals = line[[centre, lower, upper]].to_numpy(), (y * weights)[rows]
            if not along:
                sums = pd.DataFrame({"y": totals, "n": trials[rows]}).groupby(column[rows]).sum()
                lines[label] = pd.DataFrame(band, places, ["centre", "lower", "upper"])
                lines[label]["observed"] = (sums["y"] / sums["n"]).reindex(places).to_numpy()
                continue
            seen = curves.Proportions(column[rows], y[rows], trials[rows])
            if not raw:
                seen = curves.bin_proportions(column[rows], totals, trials[rows], bins)
            lines[label] = curves.Curve(places.to_numpy(), band.T, seen)
        if along:
            effects.plot_along(lines, raw=raw, by=by, x=x, y=ylabel, ax=panel)
        else:
            levels = table.index.unique(x)
            lines = {label: line.reindex(levels) for label, line in lines.items()}
            effects.plot_across(list(levels), lines, by=by, x=x, y=ylabel, ax=panel)
    return panels[0] if len(panels) == 1 else panels


@known_options
def interaction_plot(
    data: Any, x: str, by: str, response: str, *, statistic: str = "mean", ax: Any = None
) -> Any:
    """Draw a statistic of the data in each cell of two factors, and return the axes.

    `x` runs along the axis, with a line for each level of `by`. `statistic` is one of pandas's,
    such as "mean", "median" or "std". For a model's interaction, see `Fit.plot_effects`.
    """
    from bayeslogit.plots.effects import plot_across

    one_of("statistic", statistic, _STATISTICS)
    frame = frames.as_frame(data)
    table = frames.read_columns(frame, [x, by, response])
    y = frames.to_frame(table, pd.RangeIndex(len(frame)))[response]
    if y.dtype.kind not in "bif":
        raise BayesLogitError(f"The response {response!r} holds labels. Give numbers or booleans.")
    factors = [pd.Series(as_labels(table[name]).to_pandas()) for name in (x, by)]
    cells = y.astype(float).groupby(factors, observed=True).agg(statistic).unstack()
    lines = {label: line.to_frame("centre") for label, line in cells.items()}
    return plot_across(list(cells.index), lines, by=by, x=x, y=f"{statistic} {response}", ax=ax)
