"""The parameters of psychometric functions."""

from functools import partial
from typing import Any

import numpy as np

from bayeslogit.errors import BayesLogitWarning, warn
from bayeslogit.families.links import LOG
from bayeslogit.model import CheckedModel
from bayeslogit.perception.boundaries import (
    NOTABLE,
    Boundary,
    cautions,
    crossing_shares,
    gap_along,
    locate,
    must_be_positive,
    odds_gap,
)
from bayeslogit.perception.choices import (
    SECOND,
    category_counts,
    cue_range,
    curve_name,
    end_notes,
    ends,
    has_two_sides,
    is_sigmoid,
    is_slider,
    prior_cautions,
    require_choices,
    require_cue,
)
from bayeslogit.predict.cells import Cell, Cells
from bayeslogit.predict.engine import Prediction
from bayeslogit.predict.fitted import Fitted
from bayeslogit.predict.grid import Grid, Listener, lay_grid
from bayeslogit.predict.means import difference_steps
from bayeslogit.predict.named import At, By
from bayeslogit.results.estimates import Pictured
from bayeslogit.results.summaries import probability_band, without_moments
from bayeslogit.util import digits
from bayeslogit.util.messages import listing
from bayeslogit.util.options import known_options

_ASYMPTOTES = ("guess", "lapse")
_MEASURES = ("midpoint", "slope", "jnd")


@known_options
def psychometric(
    fit: Fitted, along: str, *, by: By = None, at: At = None, listener: Listener = "typical"
) -> Pictured:
    """Describe the curve P = guess + (1 - guess - lapse) F along a cue, in the cue's own units.

    Parameters
    ----------
    fit : Fit or GlmFit
        With a binary response, a diffusion model's choices, or a slider, whose P is its expected
        position as a share of the way between its ends. Outside `family="psychometric"`, guess
        and lapse are zero. Where the curve has another form, as with diffusion, ordered beta, zero
        inflation and mixtures, F is P itself and those two are left out.
    along : str
        A numeric column.
    by, at, listener
        As for `fit.means`.

    Returns
    -------
    Estimates
        By `measure`: `midpoint`, where F = 0.5; `slope`, the change in P for each unit of the cue
        there; `jnd`, half the distance from F = 0.25 to F = 0.75; `guess` and `lapse`.
        A slider's slope is in its own units. `.plot()` draws the curves over binned data.
    """
    model = require_choices(fit, "psychometric", has_two_sides)
    names = (*_MEASURES, *_ASYMPTOTES) if is_sigmoid(model.family) else _MEASURES
    along = require_cue(fit, along)
    grid = lay_grid(fit, by, at, listener, [along])
    cells = Cells(fit, grid)
    midpoints, measures = zip(*(_measure(cell, along) for cell in cells), strict=True)
    values = np.stack(measures, axis=1)
    ratios = np.outer(
        [one.sign_uncertain for one in midpoints], np.isin(names, ["midpoint", "jnd"])
    )
    other_columns = without_moments(fit.summariser, values, ratios)
    missing = crossing_shares(fit, along, values.reshape(len(values), -1))["no_crossing"]
    notes = [
        *_definitions(model, along),
        *end_notes(model),
        *grid.notes,
        *cautions(fit, along, grid.labels(along).tolist(), list(midpoints)),
        *prior_cautions(cells, [along]),
    ]
    shares = dict(zip(names, missing.reshape(-1, len(names)).T, strict=True))
    if (short := shares["jnd"] - shares["midpoint"] > NOTABLE).any():
        notes.append(
            "The curve may not reach F = 0.25 or F = 0.75, and then has no JND (`no_crossing`): "
            f"{listing(grid.labels(along)[short])}."
        )
        warn(notes[-1], BayesLogitWarning)
    positive = ["jnd", "midpoint"] if must_be_positive(next(iter(cells)), along) else ["jnd"]
    return Pictured(
        values,
        grid.times(names, "measure"),
        fit.summariser,
        other_columns=other_columns | ({"no_crossing": missing} if missing.any() else {}),
        notes=notes,
        picture=partial(_plot, fit, grid, along),
    ).linked(LOG, np.tile(np.isin(names, positive), len(grid.cells)))


def _definitions(model: CheckedModel, along: str) -> list[str]:
    (low, high), curve, height = ends(model), curve_name(model), "P"
    form = "guess + (1 - guess - lapse) F" if is_sigmoid(model.family) else "F"
    if is_slider(model.family):
        curve, height = f"The {curve}", f"({model.response_name})"
    if (low, high) != (0, 1):
        start = f"{digits.label(low)} + " if low else ""
        form = f"{start}{digits.label(high - low)} ({form})"
    text = (
        f"{curve} = {form}. The midpoint is the {along} at F = 0.5, the slope is "
        f"d{height}/d({along}) there, and the JND is half the distance from F = 0.25 to F = 0.75."
    )
    if is_sigmoid(model.family):
        return [text, *_assumed(model)]
    return [
        text,
        f"F is the {model.family.name} model's whole curve, with no guess or lapse taken out.",
    ]


def _assumed(model: CheckedModel) -> list[str]:
    values = [model.fixed.get(one.name) for one in model.family.asymptotes] or [0, 0]
    named = zip(_ASYMPTOTES, values, strict=True)
    rates = [f"{name} = {value:g}" for name, value in named if value is not None]
    return [f"Assumed, not estimated: {' and '.join(rates)}."] if rates else []


def _share(prediction: Prediction) -> np.ndarray:
    return np.exp(prediction.log_probabilities()[..., 1])


def _measure(cell: Cell, along: str) -> tuple[Boundary, np.ndarray]:
    fit, model = cell.fit, cell.fit.checked

    def reach(share: float) -> Boundary:
        if not is_sigmoid(model.family):
            return locate(fit, gap_along(cell, along, odds_gap(SECOND, share)), along)
        target = model.link.apply(np.array(share))
        gap = gap_along(cell, along, lambda prediction: prediction.linear() - target)
        return locate(fit, gap, along)

    midpoint = reach(0.5)
    jnd = np.abs(reach(0.75).x - reach(0.25).x) / 2
    crosses = ~np.isnan(midpoint.x)
    x = np.where(crosses, midpoint.x, np.mean(cue_range(fit, along)))
    step = difference_steps(fit, along, x)
    near = cell.at({along: np.column_stack([x - step, x + step])})
    rise = np.diff(_share(near))[:, 0] * np.ptp(ends(model))
    slope = np.where(crosses, rise / (2 * step), np.nan)
    rates = [rate.mean(axis=1) for rate in near.asymptotes()] if is_sigmoid(model.family) else []
    return midpoint, np.column_stack([midpoint.x, slope, jnd, *rates])


def _plot(fit: Fitted, grid: Grid, along: str, ax: Any) -> Any:
    from bayeslogit.plots.curves import Curve, bin_proportions, plot_curves

    model = fit.checked
    x = np.linspace(*cue_range(fit, along), 101)
    heard, counts = model.data[along].to_numpy(dtype=float), category_counts(model)
    curves: dict[object, Curve] = {
        key: Curve(
            x,
            probability_band(fit.summariser, _share(cell.at({along: x}))),
            bin_proportions(heard[rows], counts[rows, 1], counts[rows].sum(axis=1)),
        )
        for key, cell, rows in zip(grid.keys(), Cells(fit, grid), grid.rows(), strict=True)
    }
    ylabel = curve_name(model)
    return plot_curves(curves, names=grid.by, xlabel=along, ylabel=ylabel, ends=ends(model), ax=ax)
