"""Marginal means and slopes."""

from collections.abc import Sequence

import numpy as np

from bayeslogit.families.measurements import wrapped
from bayeslogit.predict.cells import Cells
from bayeslogit.predict.engine import Prediction
from bayeslogit.predict.fitted import Fitted
from bayeslogit.predict.grid import Grid, Listener, lay_grid
from bayeslogit.predict.named import At, By, require_number
from bayeslogit.predict.quantities import Quantity, behind_mean, find_quantity, stand_in_notes
from bayeslogit.results.estimates import Estimates
from bayeslogit.terms.parameter import THRESHOLDS
from bayeslogit.terms.term import pooled
from bayeslogit.util.options import one_of

_SCALES = ("link", "response")


def means(
    fit: Fitted,
    by: By = None,
    *,
    at: At = None,
    scale: str = "link",
    listener: Listener = "typical",
    dpar: str | None = None,
) -> Estimates:
    """Return the prediction at each level of `by`. `Fit.means` describes the arguments."""
    one_of("scale", scale, _SCALES)
    quantity = find_quantity(fit.checked, dpar, on_link=scale == "link")
    grid, label = (
        lay_grid(fit, by, at, listener),
        dpar or quantity.subject or fit.checked.response_name,
    )
    values = tabulate(fit, grid, quantity)
    notes = Cells(fit, grid).cautions(label, {}, quantity.predictors if dpar else None)
    if quantity.of is Prediction.linear and fit.checked.threshold_names:
        # Its own zero depends on the coding.
        values = values - pooled(fit.parameter_draws[THRESHOLDS]).mean(axis=1, keepdims=True)
        notes.insert(0, "Zero is the mean of the thresholds.")
    if dpar and (idle := _without_effect(grid, quantity)):
        notes.append(f"The model does not let {dpar} vary with {', '.join(idle)}.")
    return _labelled(fit, grid, values, quantity, label, quantity.name, notes, quantity.period)


def slopes(
    fit: Fitted,
    of: str,
    by: By = None,
    *,
    at: At = None,
    scale: str = "link",
    listener: Listener = "typical",
    dpar: str | None = None,
) -> Estimates:
    """Return the change in the prediction for each unit of `of`, as `Fit.slopes` describes."""
    one_of("scale", scale, _SCALES)
    quantity = find_quantity(fit.checked, dpar, on_link=scale == "link")
    require_number(fit.observed, of, "The slope's column")
    grid = lay_grid(fit, by, at, listener, sloped=[of])
    what = dpar or quantity.subject or fit.checked.response_name
    label = f"change in {what} per {of}"
    values = differentiate(fit, grid, quantity, of)
    level_too, used = scale == "response", quantity.predictors if dpar else None
    notes = slope_cautions(
        fit, grid, [of], label, level_too=level_too and not quantity.is_linear, used=used
    )
    if not values.any():
        notes.append(
            f"The slope is zero by the model's form: {of} acts only in steps or elsewhere."
        )
    name = f"change in {quantity.name} per {of}"
    if quantity.name.startswith(f"{what} ("):  # The scale is that of the change too.
        name = label + quantity.name.removeprefix(what)
    return _labelled(fit, grid, values, quantity, label, name, notes)


def tabulate(fit: Fitted, grid: Grid, quantity: Quantity) -> np.ndarray:
    """Return a quantity in every cell: (draws, cells), or with its inner labels last."""
    return np.concatenate([quantity.of(cell.at({})) for cell in Cells(fit, grid)], axis=1)


def differentiate(fit: Fitted, grid: Grid, quantity: Quantity, of: str) -> np.ndarray:
    """Return the derivative of what `tabulate` gives."""
    steps = difference_steps(fit, of, grid.column(of))
    ends = grid.column(of)[:, None] + np.outer(steps, [-1, 1])
    cells = zip(Cells(fit, grid), ends, strict=True)
    if quantity.is_linear and "average" not in grid.groups.values():
        rises = [cell.rise(of, two) for cell, two in cells]
    else:
        rises = [np.diff(quantity.of(cell.at({of: two})), axis=1) for cell, two in cells]
    if quantity.period:
        rises = [wrapped(rise, quantity.period) for rise in rises]
    return np.concatenate([rise / run for rise, run in zip(rises, np.diff(ends), strict=True)], 1)


def difference_steps(fit: Fitted, name: str, x: np.ndarray) -> np.ndarray:
    """Return steps for central differences at `x`, which stay clear of a logarithm's zero."""
    values = np.unique(fit.observed.numbers(name))
    # A wild value must not lengthen the steps among the others.
    spread = np.maximum(np.median(np.abs(values - np.median(values))), 1e-9 * np.abs(x))
    positive = fit.covariates.span(name)[0] > 0
    # A classical fit's own step is longer where raw units make for more rounding error.
    share = max(1e-4, getattr(fit.summariser, "step", 0) / 20)
    return share * np.where(positive & (x > 0), np.minimum(x, spread), spread)


def slope_cautions(
    fit: Fitted,
    grid: Grid,
    names: Sequence[str],
    unlabelled: str,
    *,
    level_too: bool = False,
    used: tuple[str, ...] | None = None,
) -> list[str]:
    """Warn of the cells whose slopes rest on the prior alone. Past a link, so may the level."""
    estimable, cells = fit.estimable, Cells(fit, grid)
    if not estimable.unseen:
        return []
    used = behind_mean(fit.checked) if used is None else used
    if not used:
        return []
    lacking = np.zeros(len(grid.cells), dtype=bool)
    for name in names:
        x, span = grid.column(name), np.ptp(fit.covariates.span(name))
        for place, step in enumerate(difference_steps(fit, name, x)):
            X = cells.shared_design(grid.cells[place], {name: x[place] + np.array([-step, step])}).X
            changes = {one: np.diff(X[one], axis=0) * span / (2 * step) for one in used}
            lacking[place] |= estimable.lacking(changes, used, level=0).any()
            lacking[place] |= level_too and estimable.lacking(X, used).any()
    return estimable.cautions(grid.labels(unlabelled), lacking)


def _without_effect(grid: Grid, quantity: Quantity) -> list[str]:
    """Return the columns in `by` whose rows are alike by assumption, and not as a finding."""
    model = grid.checked
    used = {name for predictor in quantity.predictors for name in model.inputs_of(predictor)}
    for block in model.blocks:
        if any(name in quantity.predictors for name, _ in block.parts):
            used.update(block.grouping.columns)
    # A level keeps its own value of a column that is constant within levels.
    has_levels = "own" in grid.groups.values()
    return [] if has_levels and used - set(grid.by) else [n for n in grid.by if n not in used]


def _labelled(
    fit: Fitted,
    grid: Grid,
    values: np.ndarray,
    quantity: Quantity,
    label: str,
    name: str,
    notes: list[str],
    period: float | None = None,
) -> Estimates:
    if quantity.of is Prediction.mean:
        notes = [*stand_in_notes(fit.checked, grid.cells[0]), *notes]
    return Estimates(
        values,
        grid.times(*quantity.inner) if quantity.inner else grid.labels(label),
        fit.summariser,
        notes=[*quantity.notes, *grid.notes, *notes],
        name=name,
        period=period,
    )
