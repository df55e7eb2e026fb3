"""Signal detection, for yes/no responses and for ratings."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import special

from bayeslogit.errors import BayesLogitError
from bayeslogit.families import Family
from bayeslogit.families.links import LOGIT, ProbabilityLink
from bayeslogit.model import CheckedModel
from bayeslogit.perception.choices import (
    category_counts,
    category_names,
    has_two_sides,
    is_slider,
    require_choices,
)
from bayeslogit.perception.roc import Roc, yes_no_measures
from bayeslogit.predict.cells import Cells
from bayeslogit.predict.engine import Prediction
from bayeslogit.predict.fitted import Fitted
from bayeslogit.predict.grid import Grid, Listener, lay_grid
from bayeslogit.predict.named import At, By, match_labels, require_column
from bayeslogit.results.estimates import Estimates, Pictured
from bayeslogit.results.summaries import probability_band
from bayeslogit.util.messages import listing
from bayeslogit.util.options import as_list, known_options


class SignalDetection(Pictured):
    """What `signal_detection` returns. `.plot()` draws the ROC curves over the observed rates."""

    def __init__(
        self,
        fit: Fitted,
        grid: Grid,
        measures: dict[str, np.ndarray],
        roc: Roc,
        trials: tuple[np.ndarray, np.ndarray],
        notes: list[str],
    ) -> None:
        values, labels = (
            np.stack(list(measures.values()), -1),
            grid.times(list(measures), "measure"),
        )
        super().__init__(values, labels, fit.summariser, notes=notes, picture=self._plot)
        self._grid, self._roc, self._trials = grid, roc, trials

    @cached_property
    def auc(self) -> Estimates:
        """The area under each ROC curve."""
        labels = self._grid.labels("auc")
        area = self.derive(self._roc.area(), labels, notes=self._grid.notes, name="area under ROC")
        return area.linked(self._roc.link)

    def roc(self, false_alarm_rates: Any = (0.05, 0.1, 0.25, 0.5, 0.75)) -> Estimates:
        """Return the hit rate that goes with each false-alarm rate."""
        rates = np.array(as_list(false_alarm_rates))
        if rates.dtype.kind not in "iuf" or not ((rates >= 0) & (rates <= 1)).all():
            raise BayesLogitError(f"False-alarm rates lie from 0 to 1: not {false_alarm_rates!r}.")
        labels = self._grid.times(rates.tolist(), "false_alarm_rate")
        with np.errstate(divide="ignore"):
            hits = self._roc.hit_rates(rates)
        result = self.derive(hits, labels, notes=self._grid.notes, name="hit rate")
        return result.linked(self._roc.link)

    def _plot(self, ax: Any) -> Any:
        from bayeslogit.plots.curves import Curve, Proportions
        from bayeslogit.plots.detection import plot_roc

        grid, roc = self._grid, self._roc
        rates = special.ndtr(np.linspace(-4.5, 4.5, 61))
        counts = category_counts(grid.checked)
        curves: dict[object, Curve] = {}
        for cell, (key, rows) in enumerate(zip(grid.keys(), grid.rows(), strict=True)):
            # Responses in each category or a higher one; the first is every trial.
            chosen = [rows[kind[rows]] for kind in self._trials]
            totals = np.array([counts[some].sum(axis=0) for some in chosen])
            from_the_top = totals[:, ::-1].cumsum(axis=1)
            hits, alarms = from_the_top[:, ::-1]
            with np.errstate(invalid="ignore"):
                seen = Proportions(alarms[1:] / alarms[0], hits[1:] / hits[0], hits[:1] + alarms[0])
            curve = Roc(roc.link, roc.intercept[:, cell], roc.slope[:, cell]).hit_rates(rates)
            curves[key] = Curve(rates, probability_band(self.summariser, curve, self.prob), seen)
        return plot_roc(curves, names=grid.by, ax=ax)


@known_options
def signal_detection(
    fit: Fitted,
    signal: str,
    *,
    present: Any,
    by: By = None,
    at: At = None,
    absent: Any = None,
    yes: Any = None,
    listener: Listener = "typical",
) -> SignalDetection:
    """Compare the rate of "yes" when the signal is present with the rate when it is absent.

    Parameters
    ----------
    fit : Fit or GlmFit
        With a binary response, whose modelled level is "yes", or with ratings that rise towards
        "yes". For unequal variances, let the signal predict `disc` too. A diffusion model's
        "yes" is its upper bound, and its link scale here is the log odds.
    signal : str
        A factor or a number.
    present, absent
        Its values. `absent` is needed only if it has more than two.
    by, at, listener
        As for `fit.means`.
    yes : optional
        The lowest rating that counts as "yes". By default the upper half of the scale does.

    Returns
    -------
    SignalDetection
        By `measure`: `bias` and `sensitivity`, the mean and the difference of the two rates on the
        link scale; `hit_rate` (H) and `false_alarm_rate` (F); `d_prime` = z(H) - z(F) and
        `criterion` = -(z(H) + z(F)) / 2 under any link. Ratings add `separation` (the distance
        between the means in noise SDs), `sd_ratio` (signal over noise), `d_a` and `auc`.
    """
    model = require_choices(fit, "signal_detection", _has_rates)
    signal = require_column(model, signal, "The signal", grouping=False)
    present, absent = _signal_values(fit.observed.levels(signal), signal, present, absent)
    cut = _lowest_yes(model, yes)
    grid = lay_grid(fit, by, at, listener, [signal])
    both = {signal: np.array([present, absent], dtype=object)}
    cells = Cells(fit, grid)
    rates = np.stack([_link_rates(cell.at(both)) for cell in cells], axis=1)
    hits, alarms = rates[:, :, 0], rates[:, :, 1]

    link = _rate_link(model)
    roc = Roc.through(link, hits, alarms)
    measures = yes_no_measures(link, hits[..., cut - 1], alarms[..., cut - 1])
    notes = [
        f'"Yes" is {", ".join(category_names(model)[cut:])}. The signal is {signal} = {present}, '
        f"against {absent}.",
        f"Bias and sensitivity are the mean and the difference of the rates on the {link.name} "
        "scale. d' = z(H) - z(F) and criterion = -(z(H) + z(F)) / 2. A positive bias, and a "
        'negative criterion, lean towards "yes".',
    ]
    if hits.shape[-1] > 1:
        measures |= roc.rating_measures()
        notes.append(
            "Separation (in noise SDs), sd_ratio (signal over noise), d_a and auc describe the "
            "whole ROC, and do not depend on which ratings count as yes."
        )
    spreads = (one.name for one in model.family.auxiliary if one.is_precision)
    if not any(name in model.predictors and signal in model.inputs_of(name) for name in spreads):
        notes.append(
            "The ROC assumes that signal and noise vary equally: the model has one spread."
        )
    trials = (model.data[signal] == present).to_numpy(), (model.data[signal] == absent).to_numpy()
    grid = replace(grid, notes=(*grid.notes, *cells.cautions("the rates", both)))
    result = SignalDetection(fit, grid, measures, roc, trials, [*notes, *grid.notes])
    is_rate = [name.endswith("_rate") for name in measures]
    return result.linked(link, np.tile(is_rate, len(grid.cells)))


def _has_rates(family: Family) -> bool:
    """Whether trials say yes or no, or give a rating that criteria on one variable divide."""
    return family.exceedance is not None or (has_two_sides(family) and not is_slider(family))


def _rate_link(model: CheckedModel) -> ProbabilityLink:
    return model.link if isinstance(model.link, ProbabilityLink) else LOGIT


def _signal_values(levels: tuple, signal: str, present: Any, absent: Any) -> tuple[Any, Any]:
    positions = match_labels([present] if absent is None else [present, absent], levels, signal)
    if absent is None and len(levels) == 2:
        positions.append(1 - positions[0])
    if len(set(positions)) < 2:
        raise BayesLogitError(
            f"The signal {signal!r} has the values {listing(levels)}. Pass absent=, a value "
            f"other than {present!r}, to say which trials hold no signal."
        )
    return levels[positions[0]], levels[positions[1]]


def _lowest_yes(model: CheckedModel, yes: Any) -> int:
    categories = model.response.categories
    if yes is None:
        return (len(categories) + 1) // 2
    (position,) = match_labels([yes], categories, model.response_name)
    if position == 0:
        raise BayesLogitError(
            f"yes={yes!r} would make every response a yes. Choose among {listing(categories[1:])}; "
            "a binary response is turned round by refitting with `success=`."
        )
    return position


def _link_rates(prediction: Prediction) -> np.ndarray:
    """The rate of "yes" at each criterion, on the link scale: (draws, points, criteria)."""
    model = prediction.checked
    above = model.family.exceedance
    if above is None:
        logs, link = prediction.log_probabilities(), _rate_link(model)
        return np.diff(logs) if link is LOGIT else link.apply(np.exp(logs[..., 1:]))
    if prediction.loadings:
        return model.link.apply(prediction.expect(lambda at: at.link.inverse(above(at))))
    return prediction.expect(above)
