"""Expected log predictive density: leave-one-out, WAIC, and comparing models by them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from bayeslogit.assess import psis
from bayeslogit.assess.pairing import Scores, differences
from bayeslogit.errors import BayesLogitError
from bayeslogit.families import Family
from bayeslogit.predict.fitted import Fitted
from bayeslogit.predict.named import predicting_columns
from bayeslogit.predict.observed import Units
from bayeslogit.predict.rows import RowPredictions
from bayeslogit.results.labels import axis
from bayeslogit.util.chunks import map_chunks
from bayeslogit.util.distinct import first_alike
from bayeslogit.util.messages import listing
from bayeslogit.util.options import one_of

_LARGEST_P_WAIC = 0.4


@dataclass(frozen=True, eq=False, repr=False)
class Elpd:
    """How well a model is expected to predict new observations. A higher `elpd` is better.

    Attributes
    ----------
    method : str
        How it was estimated.
    unit : {"trial", "row"}
        What was left out at a time.
    pointwise : DataFrame
        For each row, the `elpd` and `p` of all its trials and, for leave-one-out, their largest
        `pareto_k`. K-fold has the row's `fold`, or NaN if its trials are in several.
    advice : str
        Why the estimate should not be trusted, and what to do. Empty if nothing is wrong.
    """

    method: str
    unit: str
    pointwise: pd.DataFrame
    advice: str
    scores: Scores
    family: Family

    @classmethod
    def of(
        cls,
        fit: Fitted,
        method: str,
        unit: str,
        units: Units,
        columns: Mapping[str, np.ndarray],
        advice: str = "",
    ) -> Elpd:
        """Gather by row the `columns`, which have a value for one observation of each entry."""
        model, size = fit.checked, len(fit.checked.index)
        table: dict[str, Any] = {
            name: np.bincount(units.row, units.count * columns[name], size)
            for name in ("elpd", "p")
        }
        rows = pd.DataFrame(columns).groupby(units.row)
        if "pareto_k" in columns:
            table["pareto_k"] = rows["pareto_k"].max().reindex(range(size), fill_value=0).values
        if "fold" in columns:
            whole = rows["fold"].nunique() == 1
            table["fold"] = rows["fold"].first()[whole].reindex(range(size)).values
        scores = replace(scores_of(fit, units), elpd=columns["elpd"])
        scores = replace(scores, folds=columns.get("fold", scores.folds))
        pointwise = pd.DataFrame(table, index=model.index)
        return cls(method, unit_for(fit, unit), pointwise, advice, scores, model.family)

    @property
    def elpd(self) -> float:
        """The expected log predictive density, summed over the observations."""
        return float(self.pointwise["elpd"].to_numpy().sum())

    @property
    def se(self) -> float:
        """The standard error of `elpd`."""
        return _standard_error(self.scores.elpd, self.scores.units.count)

    @property
    def p(self) -> float:
        """The effective number of parameters."""
        return float(self.pointwise["p"].to_numpy().sum())

    def __repr__(self) -> str:
        figures = f"elpd {self.elpd:.1f} (se {self.se:.1f}), p {self.p:.1f}"
        lines = [f"{self.method} on {self.scores.units.count.sum():.0f} {self.unit}s: {figures}"]
        if "pareto_k" in self.pointwise:
            lines.append(f"The largest Pareto k is {self.pointwise['pareto_k'].max():.2f}.")
        return "\n".join([*lines, self.advice]).strip()


def _standard_error(values: np.ndarray, counts: np.ndarray) -> float:
    """Of a sum in which each value stands `counts` times."""
    total = counts.sum()
    with np.errstate(invalid="ignore", divide="ignore"):
        return float(
            np.sqrt(counts @ (values - counts @ values / total) ** 2 * total / (total - 1))
        )


def unit_for(fit: Fitted, unit: str) -> str:
    """Trials that are not independent cannot be left out one by one."""
    one_of("unit", unit, ("trial", "row"))
    return "row" if fit.checked.family.has_whole_rows else unit


def units_of(fit: Fitted, unit: str) -> Units:
    """Return what is left out at a time."""
    if unit_for(fit, unit) == "trial":
        return fit.observed.trials
    return Units.whole_rows(fit.checked.response)[fit.observed.rows]


def scores_of(fit: Fitted, units: Units) -> Scores:
    """Return all that identifies the observations, with scores of zero in a single fold."""
    model, zeros = fit.checked, np.zeros(len(units), dtype=int)
    predictors = model.data[predicting_columns(model)]
    family, response = model.family, model.response
    is_atom = np.isin(units.y, family.atoms) if family.atoms else False
    is_chance = response.is_censored[units.row] | is_atom
    categories = response.categories if family.response.has_categories else ()
    return Scores(units, zeros, zeros, predictors, categories, float(units.weight @ is_chance))


def log_likelihood(predictions: RowPredictions, units: Units) -> np.ndarray:
    """Return the log likelihood of one observation of each entry, as (entries, draws)."""
    at = replace(predictions.at(units.row), trials=units.trials)
    values, power = predictions.checked.family.log_density(units.y, at).T, units.power[:, None]
    if (power != 1).any():
        values = np.where(power > 0, values, 0) * power
    return np.ascontiguousarray(values)


def by_unit(
    predictions: RowPredictions, units: Units, measure: Callable[[np.ndarray], Any]
) -> np.ndarray:
    """Apply a measure to chunks of log likelihoods. The entries are the result's last axis."""
    alike = first_alike([predictions.alike()[units.row], units.y, units.power])
    chosen, place = np.unique(alike, return_inverse=True)

    def work(some: np.ndarray) -> np.ndarray:
        return np.asarray(measure(log_likelihood(predictions, units[chosen[some]])))

    return np.concatenate(map_chunks(work, len(chosen), predictions.count), axis=-1)[..., place]


def by_row(predictions: RowPredictions, measure: Callable[[np.ndarray], Any]) -> np.ndarray:
    """Return `by_unit` for every fitted row, whole."""
    return by_unit(predictions, Units.whole_rows(predictions.checked.response), measure)


def _fitted_rows(fit: Fitted) -> RowPredictions:
    predictions = fit.predictions()
    if predictions.count < psis.FEWEST_DRAWS:
        raise BayesLogitError(f"This needs at least {psis.FEWEST_DRAWS} draws. Fit with more.")
    return predictions


def loo(fit: Fitted, unit: str) -> Elpd:
    predictions, units = _fitted_rows(fit), units_of(fit, unit)
    elpd, k, fitted = by_unit(
        predictions, units, lambda values: (*psis.leave_one_out(values), psis.log_mean_exp(values))
    )
    limit = min(0.7, 1 - 1 / np.log10(predictions.count))
    advice = ""
    if len(high := np.unique(units.row[k > limit])):
        remedy = "Use `fit.kfold()`" if k.max() > 0.7 else "Fit with more `draws`"
        advice = (
            f"{len(high)} of {len(fit.observed.rows)} rows have a Pareto k above {limit:.2f} (rows "
            f"{listing(fit.checked.index[high], most=5)}), so this estimate may be too optimistic. "
            f"{remedy}, and look at those rows: they may be outliers, or alone in their group."
        )
    columns = {"elpd": elpd, "p": fitted - elpd, "pareto_k": k}
    return Elpd.of(fit, "LOO", unit, units, columns, advice)


def waic(fit: Fitted, unit: str) -> Elpd:
    predictions, units = _fitted_rows(fit), units_of(fit, unit)
    fitted, p = by_unit(
        predictions, units, lambda values: (psis.log_mean_exp(values), values.var(axis=1, ddof=1))
    )
    advice = ""
    if high := units.count[p > _LARGEST_P_WAIC].sum():
        advice = (
            f"{high:.0f} of {units.count.sum():.0f} {unit_for(fit, unit)}s have p above "
            f"{_LARGEST_P_WAIC}, so WAIC may be too optimistic. Use `fit.loo()`."
        )
    return Elpd.of(fit, "WAIC", unit, units, {"elpd": fitted - p, "p": p}, advice)


def _require_one_scale(first: Elpd, second: Elpd, both: str) -> None:
    types = first.family.response, second.family.response
    if any(one.is_continuous for one in types) and any(one.has_categories for one in types):
        raise BayesLogitError(
            f"Of {both}, one gives densities and the other probabilities of categories, which are "
            "not on one scale. Compare them by `fit.check()` instead."
        )
    if first.method != second.method:
        raise BayesLogitError(f"{both} were scored by {first.method} and {second.method}. Use one.")
    if first.unit != second.unit:
        raise BayesLogitError(
            f"{both} were scored by {first.unit} and by {second.unit}. Give both the same `unit`."
        )


def rank(results: Mapping[Any, Elpd]) -> pd.DataFrame:
    """Return the models best first, with each one's difference from the best."""
    names = sorted(results, key=lambda name: -np.nan_to_num(results[name].elpd, nan=-np.inf))
    best = results[names[0]]
    rows = [(best.elpd, best.se, best.p, 0.0, 0.0)]
    for name in names[1:]:
        result, both = results[name], f"{names[0]!r} and {name!r}"
        _require_one_scale(best, result, both)
        gaps, counts = differences(best.scores, result.scores, both)
        rows.append(
            (result.elpd, result.se, result.p, float(gaps @ counts), _standard_error(gaps, counts))
        )
    columns = ["elpd", "se", "p", "elpd_diff", "se_diff"]
    return pd.DataFrame(rows, index=axis(names, "model"), columns=columns)
