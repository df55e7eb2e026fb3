"""Marginal means and slopes."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from bayeslogit.posterior.cells import Cells, Prediction
from bayeslogit.posterior.derived import Derived
from bayeslogit.posterior.grid import Grid, Listener, lay_grid
from bayeslogit.posterior.named import At, By, require_number
from bayeslogit.posterior.options import known_options, one_of

if TYPE_CHECKING:
    from bayeslogit.posterior.fitted import Fitted

Quantity = Callable[[Prediction], np.ndarray]

_SCALES: dict[str, Quantity] = {"link": Prediction.linear, "response": Prediction.mean}


@known_options
def means(
    fit: Fitted,
    by: By = None,
    *,
    at: At = None,
    scale: str = "link",
    listener: Listener = "typical",
) -> Derived:
    """Return the prediction at each level of `by`, whatever the model's coding.

    A factor that is not in `by` is averaged over with equal weights on the link scale. A number
    that is not in `by` or `at` stands at its mean.

    Parameters
    ----------
    by : str or list of str, optional
        Factors, grouping factors, or numbers with few values. A listener keeps its own value of
        any column that is constant within listeners.
    at : dict, optional
        A value for a column, or a list of them for a row each.
    scale : {"link", "response"}
        The linear predictor, or the expected response in one trial.
    listener : {"typical", "average", "new"} or dict
        For the grouping factors that are not in `by`: effects of zero, the average of the
        population's responses, or a new level. A dict such as `{"L": "new"}` sets one factor.
    """
    one_of("scale", scale, _SCALES)
    grid = lay_grid(fit.layout, by, at, listener)
    return _labelled(
        fit, grid, tabulate(fit, grid, _SCALES[scale]), scale, fit.layout.response_name
    )


@known_options
def slopes(
    fit: Fitted,
    of: str,
    by: By = None,
    *,
    at: At = None,
    scale: str = "link",
    listener: Listener = "typical",
) -> Derived:
    """Return the change in the prediction for each of the data's own units of `of`.

    It is the derivative at the mean of `of`, or at its value in `at`. The other arguments are
    those of `means`.
    """
    one_of("scale", scale, _SCALES)
    require_number(fit.layout, of, "The slope's column")
    grid = lay_grid(fit.layout, by, at, listener)
    values = differentiate(fit, grid, _SCALES[scale], of)
    return _labelled(fit, grid, values, scale, f"change in {fit.layout.response_name} per {of}")


def tabulate(fit: Fitted, grid: Grid, quantity: Quantity) -> np.ndarray:
    """Return a quantity in every cell: (sets, cells), or (sets, cells, categories)."""
    return np.concatenate([quantity(cell.at({})) for cell in Cells(fit, grid)], axis=1)


def differentiate(fit: Fitted, grid: Grid, quantity: Quantity, of: str) -> np.ndarray:
    """Return the derivative of what `tabulate` gives."""
    steps = difference_steps(fit, of, np.array([cell[of] for cell in grid.cells], dtype=float))
    up, down = (tabulate(fit, grid.shifted(of, sign * steps), quantity) for sign in (1, -1))
    return (up - down) / (2 * steps).reshape(-1, *[1] * (up.ndim - 2))


def difference_steps(fit: Fitted, name: str, x: np.ndarray) -> np.ndarray:
    """Return steps for central differences at `x`, which stay clear of a logarithm's zero."""
    column = fit.layout.data[name]
    spread = np.full(x.shape, column.std())
    return 1e-4 * np.where((column.min() > 0) & (x > 0), np.minimum(x, spread), spread)


def _labelled(fit: Fitted, grid: Grid, values: np.ndarray, scale: str, name: str) -> Derived:
    layout = fit.layout
    categories = layout.response.categories
    transformed = scale == "link" and layout.link.name != "identity"
    unit = f"{layout.link.name} scale" if transformed else f"{scale} scale"
    notes = [f"On the {unit}.", *grid.notes]
    if layout.family.kind == "binary":
        notes[0] = f"On the {unit}, for {layout.response_name} = {categories[1]}."
    elif layout.family.kind == "nominal" and scale == "link":
        notes[0] = f"Log odds against {categories[0]}."
    return Derived(
        values,
        grid.labels(name)
        if values.ndim == 2
        else grid.times(categories[-values.shape[2] :], "category"),
        fit.summariser,
        notes=notes,
        name=f"{name} ({unit})" if transformed else name,
    )
