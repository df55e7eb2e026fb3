"""Cue weights, and how far a listener relies on one cue rather than another."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bayeslogit.errors import BayesLogitError
from bayeslogit.formula import Name, Node
from bayeslogit.model import CheckedModel
from bayeslogit.perception.choices import (
    SECOND,
    choices,
    curve_name,
    has_two_sides,
    is_sigmoid,
    is_slider,
    read_between,
    require_choices,
    require_cue,
)
from bayeslogit.predict.fitted import Fitted
from bayeslogit.predict.grid import Grid, Listener, lay_grid
from bayeslogit.predict.means import difference_steps, differentiate, slope_cautions
from bayeslogit.predict.named import At, By
from bayeslogit.predict.quantities import Quantity, behind_mean, find_quantity
from bayeslogit.results.estimates import Estimates, Pictured
from bayeslogit.results.labels import distinct
from bayeslogit.results.reliance import class_labels, reliance_class, reliance_ratio
from bayeslogit.results.summaries import band, has_draws, has_no_mean, without_moments
from bayeslogit.util.options import as_list, known_options, one_of

_UNITS = {"sd": "SD", "range": "range", "raw": "unit"}
_CLASSES = np.arange(1, 7)


class CueWeights(Pictured):
    """What `cue_weights` returns. `.plot()` draws one cue's weight against the other's."""

    def __init__(
        self, fit: Fitted, grid: Grid, weights: dict[str, np.ndarray], signs: np.ndarray, unit: str
    ) -> None:
        self._grid, self._weights, self._signs, self._unit = grid, weights, signs, unit
        first, second = weights.values()
        turned = signs[0] * first, signs[1] * second
        self._classes = reliance_class(*turned)
        # The circle is cut where both cues run the wrong way, as far as possible from real use.
        angle = (np.degrees(np.arctan2(*turned)) + 135) % 360 - 135
        columns = [first, second, reliance_ratio(first, second), angle]
        names = [*weights, "ratio", "angle"]
        if has_draws(fit.summariser):
            columns += [self._classes == number for number in _CLASSES]
            names += [f"P({label})" for label in class_labels(*weights)]
        values = np.stack(columns, axis=-1)
        sign_uncertain = np.outer(
            has_no_mean(fit.summariser, columns[2], second), np.arange(len(names)) == 2
        )
        notes = [
            "The ratio is {0} over {1}, signed. The angle runs from 0 degrees (only {1}) to 90 "
            "(only {0}). It and the classes take each cue in the direction in which the typical "
            "listener uses it.".format(*weights),
        ]
        if sign_uncertain.any():
            notes.append(
                "Where the second weight may be zero, the ratio has no mean: use the angle."
            )
        super().__init__(
            values,
            grid.times(distinct(names), "measure"),
            fit.summariser,
            other_columns=without_moments(fit.summariser, values, sign_uncertain),
            notes=notes,
            picture=self._plot,
        )

    @property
    def classes(self) -> pd.DataFrame:
        """The probability of each reliance class, and the likeliest `class`, from 1 to 6.

        A classical fit gives the estimate's class alone. Class 0 relies on neither cue.
        """
        index = self._grid.labels("reliance")
        if not has_draws(self.summariser):
            return pd.DataFrame({"class": self._classes[0]}, index)
        shares = (self._classes[..., None] == np.arange(7)).mean(axis=0)
        table = pd.DataFrame(shares[:, 1:], index, class_labels(*self._weights))
        return table.assign(**{"class": shares.argmax(axis=1)})

    def _plot(self, ax: Any) -> Any:
        from bayeslogit.plots.reliance import plot_weights

        bands = {
            f"{cue} weight (per {self._unit}{', sign turned' if sign < 0 else ''})": band(
                self.summariser, sign * weight, self.prob
            )
            for (cue, weight), sign in zip(self._weights.items(), self._signs, strict=True)
        }
        labels = self._grid.keys() if self._grid.by else []
        return plot_weights(bands, labels, class_labels(*self._weights), ax=ax)


@known_options
def cue_weights(
    fit: Fitted,
    cues: Sequence[str],
    *,
    by: By = None,
    unit: str = "sd",
    at: At = None,
    between: Any = None,
    listener: Listener = "typical",
) -> Any:
    """Return each cue's weight: the slope on the link scale, at the cues' means.

    With `by` naming the listeners, the weights are partially pooled.

    Parameters
    ----------
    fit : Fit or GlmFit
        With a binary, ordinal or categorical response, a diffusion model's choices, or a slider.
        Where the link scale does not settle the curve, as with diffusion, ordered beta, zero
        inflation and mixtures, the weights are slopes of the whole curve's log odds.
    cues : list of str
        Numeric columns.
    unit : {"sd", "range", "raw"}
        Weights are for one SD of the cue over the trials, or its whole range, both on the scale
        at which the formula uses it; or for one of its own units. The ratio, angle and classes
        depend on this choice.
    by, at, listener
        As for `fit.means`.
    between : pair, optional
        Two categories whose log odds are weighed. A categorical model needs it.

    Returns
    -------
    CueWeights
        By `measure`: each cue's signed weight. Exactly two cues add their `ratio` (first over
        second), the `angle` in degrees (90 is only the first) and the probability of each of
        Boersma and Escudero's six classes, which `.classes` has as a table.
    """
    model = require_choices(fit, "cue_weights")
    one_of("unit", unit, _UNITS)
    cues = [require_cue(fit, cue) for cue in as_list(cues)]
    if not cues or len(set(cues)) < len(cues):
        raise BayesLogitError(f"`cues` is a list of different numeric columns: not {cues!r}.")
    quantity = _weighed(model, between)
    sizes = {cue: _size(fit, cue, unit) for cue in cues}
    grid = lay_grid(fit, by, at, listener, sloped=cues)
    grid = replace(grid, notes=(*grid.notes, *slope_cautions(fit, grid, cues, "the weights")))
    weights = {
        cue: differentiate(fit, grid, quantity, cue) * size / _steepness(fit, grid, cue, node)
        for cue, (size, node) in sizes.items()
    }

    steps = ", ".join(f"{size:.4g} of {node}" for size, node in sizes.values())
    scale = model.link.name if quantity.is_linear else "log odds"
    notes = [f"Weights are changes on the {scale} scale per {_UNITS[unit]} ({steps})."]
    if between is None and not quantity.is_linear and has_two_sides(model.family):
        curve = f"{'the ' if is_slider(model.family) else ''}{curve_name(model)}"
        notes.append(f"Those are the log odds of {curve}. `fit.slopes` has the model's link scale.")
    if len(cues) != 2:
        values, labels = np.stack(list(weights.values()), axis=-1), grid.times(cues, "measure")
        return Estimates(values, labels, fit.summariser, notes=[*notes, *grid.notes], name="weight")
    everyone = lay_grid(fit, None, None, "typical", sloped=cues)
    usual = [np.median(differentiate(fit, everyone, quantity, cue)) for cue in cues]
    result = CueWeights(fit, grid, weights, np.where(np.less(usual, 0), -1, 1), _UNITS[unit])
    result.notes = (*notes, *result.notes, *grid.notes)
    return result


def _size(fit: Fitted, cue: str, unit: str) -> tuple[float, Node]:
    """Return the step that a weight is for, and the expression of the cue that takes it."""
    if unit == "raw":
        return 1.0, Name.of(cue)
    scale = fit.covariates.scale(cue)
    span = np.nanmax(scale.values) - np.nanmin(scale.values)
    return fit.observed.sd(scale.values) if unit == "sd" else float(span), scale.node


def _steepness(fit: Fitted, grid: Grid, cue: str, node: Node) -> np.ndarray:
    """Return how fast the expression changes with the cue in each cell, whichever way."""
    x = grid.column(cue)
    steps = difference_steps(fit, cue, x)
    up, down = (fit.covariates.on_scale(node, {cue: x + way * steps}) for way in (1, -1))
    if (up == down).any():
        raise BayesLogitError(
            f"{node} is flat where {cue} is held, so the cue has no slope to weigh. Refit with "
            "that expression as a column of its own."
        )
    return np.abs(up - down) / (2 * steps)


def _weighed(model: CheckedModel, between: Any) -> Quantity:
    family = model.family
    if between is None and (is_sigmoid(family) or family.response.has_thresholds):
        return find_quantity(model, None, on_link=True)
    if between is not None or len(choices(model)) == 2:
        opposition = SECOND if between is None else read_between(model, between)
        return Quantity(opposition.log_odds, "log odds", behind_mean(model))
    raise BayesLogitError(
        f"In the {model.family.name} family a cue has a weight for each pair of categories. "
        f"Choose one, as in between={tuple(model.response.categories[:2])!r}."
    )
