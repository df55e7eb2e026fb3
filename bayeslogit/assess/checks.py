"""Looking at a fit: predictive checks and traces."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bayeslogit.assess.turnbull import turnbull
from bayeslogit.coefficients.parameters import summary_parameters
from bayeslogit.errors import BayesLogitError
from bayeslogit.families import Conditional
from bayeslogit.families.additions import EXACT, censored_range
from bayeslogit.families.categories import draw_categories
from bayeslogit.families.measurements import Decision, Graded, steps_of
from bayeslogit.model import CheckedModel
from bayeslogit.model.draws import Draws
from bayeslogit.predict.fitted import Fitted
from bayeslogit.predict.named import predicting_columns
from bayeslogit.predict.observed import Units
from bayeslogit.predict.rows import RowPredictions
from bayeslogit.results.heading import success_label
from bayeslogit.util.messages import listing

# More than these would change no picture.
_MOST_DRAWS = 400
_MOST_TRIALS = 10_000
_MOST_BARS = 14
_MOST_STEPS = 21  # of a rating, or of a count out of trials, that get a bar each
_BINS = 10
_USUAL_TRACES = 12


def _thinned(draws: Draws, rng: np.random.Generator) -> Draws:
    chains, count = draws.shape
    return draws.taken(*np.divmod(rng.permutation(chains * count)[None, :_MOST_DRAWS], count))


def _some_trials(fit: Fitted, rng: np.random.Generator) -> Units:
    """Choose single trials, the same ones in whatever order or form the data were written.

    Rows whose trials are not independent stay whole.
    """
    model, response = fit.checked, fit.checked.response
    if model.family.has_whole_rows:
        trials = Units.single_trials(replace(response, trials=None))
        trials = trials[response.frequencies[trials.row] > 0]
    else:
        trials = Units.single_trials(response)
    columns = (model.data[name] for name in sorted(predicting_columns(model)))
    keys = [pd.factorize(column, sort=True)[0][trials.row] for column in columns]
    known = [values[trials.row] for values in response.known.values()]
    trials = trials[np.lexsort([*known, trials.power, trials.y, *keys])]
    total = int(trials.count.sum())
    return trials[trials.holding(rng.choice(total, min(total, _MOST_TRIALS), replace=False))]


def _shares(responses: np.ndarray, weights: np.ndarray, outcomes: int) -> np.ndarray:
    """Return each outcome's share in each data set."""
    totals = np.stack([np.bincount(one, weights, outcomes) for one in responses.astype(int)])
    return totals / totals.sum(axis=1, keepdims=True)


def _count_bins(counts: np.ndarray) -> tuple[np.ndarray, list[str]]:
    """Return the least count of each bar, and its label. Zero always has a bar of its own."""
    low, high = np.quantile(counts, [0, 0.98], method="higher")
    edges = np.linspace(np.sqrt(low), np.sqrt(high + 1), _MOST_BARS) ** 2
    if high - low < _MOST_BARS:
        edges = np.arange(low, high + 2)
    starts = np.unique([0, 1, *np.round(edges).astype(int)])
    spans = zip(starts[:-1], starts[1:] - 1, strict=True)
    labels = [f"{first}" if first == last else f"{first}-{last}" for first, last in spans]
    return starts, [*labels, f"{starts[-1]}+"]


def _log_probabilities(model: CheckedModel, at: Conditional) -> np.ndarray:
    assert model.family.log_probabilities is not None
    return model.family.log_probabilities(at)


def _rates(model: CheckedModel, at: Conditional) -> np.ndarray:
    return np.exp(_log_probabilities(model, at)[..., 1])


def check(fit: Any, ax: Any = None) -> Any:
    """Draw the predictive check that suits the family, and return the axes."""
    from bayeslogit.plots import checks as plots

    model, rng = fit.checked, np.random.default_rng(0)
    family, outcome = model.family, model.family.response
    trials = _some_trials(fit, rng)
    y, weights = trials.y, trials.power
    at = RowPredictions(model, _thinned(fit.parameter_draws, rng), model.encoded).at(trials.row)
    at = at if family.has_whole_rows else replace(at, trials=None)
    is_binary = outcome.has_success and not family.has_whole_rows
    look: dict[str, Any] = {
        "name": success_label(model) if is_binary else model.response_name,
        "title": f"{'Prior' if fit.prior_only else 'Posterior'} predictive check",
        "ax": ax,
    }
    if is_binary and fit.prior_only:
        rates = _rates(model, at)
        eta = model.link.apply(rates) if family.components else at.eta
        return plots.plot_two_scales(eta, rates, link=model.link.name, **look)
    with np.errstate(over="ignore"):
        if outcome.mean_by_category:  # As positions, even if the family draws rows of counts.
            simulated = draw_categories(rng, _log_probabilities(model, at))
        else:
            simulated = family.draw(rng, at)
    if model.response.is_censored[trials.row].any():
        masses = turnbull(*_ranges(model, y, at), weights)
        return plots.plot_distributions(*masses, simulated, weights, **look)
    both = np.concatenate([y[None], simulated])
    if outcome.is_continuous and not len(steps := _rating_steps(model, y)):
        return _check_numbers(fit, both, weights, at, look)
    if is_binary:
        rate = _rates(model, at).mean(axis=0)
        bins = np.minimum(rate * _BINS, _BINS - 1).astype(int)
        members = bins[:, None] == np.unique(bins)
        shares = np.vstack([rate, both]) * weights @ members / (weights @ members)
        return plots.plot_calibration(shares[0], shares[1], shares[2:], **look)
    labels: Sequence[object] = model.response.categories
    if outcome.is_continuous:  # A rating is the step that lies nearest.
        labels = labels or [f"{step:g}" for step in steps]
        order = np.argsort(steps)
        both = order[np.searchsorted((steps[order][1:] + steps[order][:-1]) / 2, both)]
    elif family.has_whole_rows:
        both, labels, unit = _success_bins(both, at.trial_counts)
        look["name"] += unit
    elif not outcome.has_categories:
        starts, labels = _count_bins(y)
        both = np.searchsorted(starts, both, side="right") - 1
    shares = _shares(both, weights, len(labels))
    return plots.plot_shares(labels, shares[0], shares[1:], **look)


def _ranges(model: CheckedModel, y: np.ndarray, at: Conditional) -> tuple[np.ndarray, np.ndarray]:
    """Return the least and the greatest that each response may have been."""
    low, high = censored_range(model.family, y, at.known)
    low = np.nextafter(low, np.inf) if model.family.response.is_continuous else low + 1
    is_exact = at.known["cens"] == EXACT
    return np.where(is_exact, y, np.where(low < -1e300, -np.inf, low)), np.where(is_exact, y, high)


def _rating_steps(model: CheckedModel, y: np.ndarray) -> np.ndarray:
    """Return the values that a slider can take, if it is a rating with only a few."""
    known, categories = model.response.known, model.response.categories
    if "low" not in known:
        return np.empty(0)
    if categories:
        return steps_of(categories)
    low, high = min(known["low"].min(), y.min()), max(known["high"].max(), y.max())
    is_rating = high - low < _MOST_STEPS and not (np.r_[y, low, high] % 1).any()
    return np.arange(low, high + 1) if is_rating else np.empty(0)


def _success_bins(counts: np.ndarray, trials: np.ndarray) -> tuple[np.ndarray, list[str], str]:
    """Return each count's bar, the bars' labels and their unit. None and all have their own."""
    if trials.max() < _MOST_STEPS:
        unit = f", out of {trials[0]}" if np.ptp(trials) == 0 else ""
        return counts, list(map(str, range(trials.max() + 1))), unit
    bars = np.where(counts == trials, _BINS + 1, np.ceil(counts * _BINS / trials))
    spans = [f"{100 * k // _BINS}-{100 * (k + 1) // _BINS}" for k in range(_BINS)]
    return bars, ["none", *spans, "all"], ", as % of a row's trials"


def _check_numbers(
    fit: Fitted, both: np.ndarray, weights: np.ndarray, at: Conditional, look: dict[str, Any]
) -> Any:
    """`both` has the observed responses, and then a row for each simulated data set."""
    from bayeslogit.plots import checks as plots

    model, family = fit.checked, fit.checked.family
    outcome, known, y = family.response, model.response.known, both[0]
    if outcome.is_circular:
        return plots.plot_directions(y, both[1:], weights, **look)
    if isinstance(outcome, Decision):
        sides = model.response.categories
        choice = str(model.coding.known["dec"])
        return plots.plot_decisions(y, both[1:], weights, sides=sides, choice=choice, **look)
    if family.noise and not fit.prior_only:
        # Pooled as they are, the least precise rows would hide any misfit in the others.
        observed, simulated = ((one - family.mean(at)) / family.noise(at) for one in (y, both[1:]))
        look["name"] = f"standardised residual of {look['name']}"
        return plots.plot_densities(observed, simulated, weights, **look)
    is_share = isinstance(outcome, Graded) and "low" not in known
    low = max(np.min(known.get("lb", -np.inf)), 0 if is_share or family.atoms else -np.inf)
    high = min(np.max(known.get("ub", np.inf)), 1 if is_share else np.inf)
    ends = (known["low"].min(), known["high"].max()) if "low" in known else ()
    return plots.plot_densities(
        y, both[1:], weights, support=(low, high), atoms=family.atoms, marks=ends, **look
    )


def plot_traces(fit: Fitted, parameters: str | Sequence[str] | None = None, ax: Any = None) -> Any:
    """Draw each chain's path, with divergences marked, and return an array of axes."""
    from bayeslogit.plots import traces

    named = summary_parameters(fit.checked, fit.parameter_draws)
    if parameters is None:
        parameters = list(named)[:_USUAL_TRACES]
    wanted = list(np.ravel(parameters))
    if not wanted or not all(name in named for name in wanted):
        raise BayesLogitError(
            f"Cannot draw {parameters!r}. Choose among: {listing(named, most=40)}."
        )
    diverging = np.asarray(fit.parameter_draws.stats.get("diverging", False), dtype=bool)
    return traces.plot_traces({name: named[name] for name in wanted}, diverging, ax)
