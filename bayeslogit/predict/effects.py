"""Conditional effects and interactions, as plots over the data."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bayeslogit.design import frames
from bayeslogit.design.labels import as_labels
from bayeslogit.design.numerals import holds_numbers, text_error
from bayeslogit.errors import BayesLogitError
from bayeslogit.families.measurements import Decision
from bayeslogit.model import CheckedModel
from bayeslogit.predict.fitted import Fitted
from bayeslogit.predict.named import At
from bayeslogit.predict.observed import Observed
from bayeslogit.predict.quantities import Quantity, find_quantity
from bayeslogit.results.circular import near
from bayeslogit.util.messages import listing
from bayeslogit.util.options import known_options, one_of, whole_number

_STEPS = 60
_MOST_VALUES = 7
_MOST_BINS = 1000
_STATISTICS = ("mean", "median", "std", "var", "min", "max", "sum", "count")


def _outcomes(model: CheckedModel, dpar: str | None, quantity: Quantity) -> dict[str, np.ndarray]:
    """Return each panel's data by its axis's label: NaN where the value was not observed."""
    kind, response = model.family.response, model.response
    if isinstance(kind, Decision) and dpar == "upper":
        label = f"P({model.coding.known['dec']} = {response.categories[1]!r})"
        return {label: kind.is_upper(response.y)}
    if dpar is not None:
        labels = [quantity.name]
        if quantity.inner:
            labels = [f"{quantity.name}, {quantity.inner[1]} {one}" for one in quantity.inner[0]]
        return dict.fromkeys(labels, np.full(len(response.y), np.nan))
    labels = kind.mean_labels(model.response_name, response.categories)
    labels = [f"{label} (radians, unwrapped)" for label in labels] if quantity.period else labels
    values = np.where(response.is_censored, np.nan, np.atleast_2d(kind.observed(response).T))
    return dict(zip(labels, values, strict=True))


def _unwrapped(band: np.ndarray, middle: float, *, is_curve: bool) -> np.ndarray:
    """Move angles, (points, centre and limits), by whole turns so that a line does not jump."""
    centre = near(band[:, 0], middle)
    if is_curve:
        centre = np.unwrap(centre)
        centre += near(centre.mean(), middle) - centre.mean()
    return band + (centre - band[:, 0])[:, None]


def _grid_values(fit: Fitted, x: str, by: str | None, at: At) -> dict[str, Any]:
    model, observed = fit.checked, fit.observed
    known = [
        *model.numbers,
        *model.factors,
        *(one for one in model.groups if one in model.data),
    ]
    if x == by or x not in known or by not in (None, *known):
        raise BayesLogitError(
            f"`x` and `by` must be different columns that the model predicts from: "
            f"{listing(known, 20) or 'it has none'}."
        )
    if not isinstance(at, Mapping | None):
        raise BayesLogitError('`at` must be a dict of values by column, such as {"x": 0}.')
    values = {}
    if x in model.numbers:
        values[x] = np.linspace(*fit.covariates.span(x), _STEPS)
    if by is not None and by in model.numbers and observed.data[by].nunique() > _MOST_VALUES:
        values[by] = np.unique(observed.quantiles(by, [0.1, 0.5, 0.9]))
    return values | dict(at or {})


def _rows_by_line(observed: Observed, by: str | None, labels: pd.Index) -> dict[object, np.ndarray]:
    if by is None:
        return {None: observed.rows}
    conditions = observed.data[by].to_numpy()
    if by in observed.checked.numbers:
        # Lines are at chosen values, and each row goes with the nearest.
        values = labels.unique(by).to_numpy()
        conditions = values[np.abs(conditions[:, None] - values).argmin(axis=1)]
    lines = pd.Series(conditions).groupby(conditions).indices
    return {label: observed.rows[members] for label, members in lines.items()}


def plot_effects(
    fit: Any,
    x: str,
    by: str | None = None,
    *,
    at: At = None,
    bins: int | None = None,
    dpar: str | None = None,
    ax: Any = None,
) -> Any:
    """Draw the expected response against `x` over the data, as `Fit.plot_effects` describes."""
    from bayeslogit.plots import curves, effects, style

    model, names = fit.checked, [x] if by is None else [x, by]
    bins = None if bins is None else whole_number("bins", bins, 1, _MOST_BINS)
    result = fit.means(names, at=_grid_values(fit, x, by, at), scale="response", dpar=dpar)
    centre, _, lower, upper = fit.summariser.headings(result.prob)
    outcomes = _outcomes(model, dpar, find_quantity(model, dpar, on_link=False))
    tables = [result.table.iloc[start :: len(outcomes)] for start in range(len(outcomes))]
    if tables[0].index.to_frame()[names].duplicated().any():
        raise BayesLogitError("In `at`, give one value for each column other than `x` and `by`.")

    response, raw = model.response, dpar is None and not model.family.response.has_categories
    middle = float(np.angle(np.exp(1j * result.table[centre]).sum())) if result.period else 0
    column, members = model.data[x].to_numpy(), _rows_by_line(fit.observed, by, result.labels)
    weights = np.ones(len(column)) if response.weights is None else response.weights
    trials = response.frequencies

    def line_of(label: object, table: pd.DataFrame, y: np.ndarray) -> Any:
        rows, places = members.get(label, np.arange(0)), table.index.get_level_values(x)
        band, totals = table[[centre, lower, upper]].to_numpy(), y[rows] * weights[rows]
        if result.period:
            band = _unwrapped(band, middle, is_curve=x in model.numbers)
            totals = np.exp(1j * y[rows]) * weights[rows]
        if x not in model.numbers:
            sums = pd.DataFrame({"y": totals, "n": trials[rows]}).groupby(column[rows]).sum()
            # Without its censored rows, a cell's mean would be biased.
            is_partial = pd.Series(np.isnan(totals)).groupby(column[rows]).any()
            line = pd.DataFrame(band, places, ["centre", "lower", "upper"])
            line = line.assign(observed=(sums["y"] / sums["n"]).mask(is_partial))
            if result.period:
                line["observed"] = near(np.angle(line["observed"]), line["centre"])
            return line.reindex(result.labels.unique(x))
        seen = curves.Proportions(column[rows], y[rows], trials[rows])
        if result.period:
            order = np.argsort(places)
            beside = np.interp(seen.x, places[order], band[order, 0])
            seen = replace(seen, share=near(seen.share, beside))
        if not (raw or result.period) and len(rows):
            seen = curves.bin_proportions(column[rows], totals, trials[rows], bins)
        return curves.Curve(places.to_numpy(), band.T, seen)

    panels = style.styled(style.panels)(len(outcomes), ax, columns=2 if len(outcomes) == 4 else 3)
    for panel, table, (ylabel, y) in zip(panels, tables, outcomes.items(), strict=True):
        parts = table.groupby(level=by, sort=False) if by else [(None, table)]
        lines = {label: line_of(label, part, y) for label, part in parts}
        if x in model.numbers:
            effects.plot_along(lines, raw=raw, by=by, x=x, y=ylabel, ax=panel)
            if raw and (limited := response.is_censored & (trials > 0)).any():
                ways = response.known["cens"][limited]
                effects.mark_limits(column[limited], response.y[limited], ways, panel)
        else:
            effects.plot_across(
                list(result.labels.unique(x)), lines, by=by, x=x, y=ylabel, ax=panel
            )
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
        if holds_numbers(labels := as_labels(table[response])):
            raise text_error(response, labels, "")
        raise BayesLogitError(f"The response {response!r} holds labels. Give numbers or booleans.")
    factors = [pd.Series(as_labels(table[name]).to_pandas()) for name in (x, by)]
    cells = y.astype(float).groupby(factors, observed=True).agg(statistic).unstack()
    lines = {label: line.to_frame("centre") for label, line in cells.items()}
    return plot_across(list(cells.index), lines, by=by, x=x, y=f"{statistic} {response}", ax=ax)
