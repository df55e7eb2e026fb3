"""Expected log predictive density: leave-one-out, WAIC, and comparing models by them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from bayeslogit.errors import BayesLogitError
from bayeslogit.model import Layout
from bayeslogit.model.spec import Response
from bayeslogit.posterior import psis
from bayeslogit.posterior.chunks import map_chunks
from bayeslogit.posterior.fitted import Fitted
from bayeslogit.posterior.labels import axis, listed
from bayeslogit.posterior.prediction import Predictions

_LARGEST_P_WAIC = 0.4


@dataclass(frozen=True, eq=False, repr=False)
class Elpd:
    """How well a model is expected to predict new rows. A higher `elpd` is better.

    Attributes
    ----------
    method : str
        How it was estimated.
    pointwise : DataFrame
        `elpd`, `p` and, for leave-one-out, `pareto_k` by row.
    advice : str
        Why the estimate should not be trusted, and what to do. Empty if nothing is wrong.
    """

    method: str
    pointwise: pd.DataFrame
    advice: str
    response: Response
    kind: str  # The family's kind of response.

    @classmethod
    def of(
        cls, layout: Layout, method: str, columns: Mapping[str, Any], advice: str = ""
    ) -> "Elpd":
        pointwise = pd.DataFrame(columns, index=layout.index)
        return cls(method, pointwise, advice, layout.response, layout.family.kind)

    @property
    def elpd(self) -> float:
        """The expected log predictive density, summed over rows."""
        return float(self.pointwise["elpd"].to_numpy().sum())

    @property
    def se(self) -> float:
        """The standard error of `elpd`."""
        return _standard_error(self.pointwise["elpd"].to_numpy())

    @property
    def p(self) -> float:
        """The effective number of parameters."""
        return float(self.pointwise["p"].to_numpy().sum())

    def __repr__(self) -> str:
        figures = f"elpd {self.elpd:.1f} (se {self.se:.1f}), p {self.p:.1f}"
        lines = [f"{self.method} on {len(self.pointwise)} rows: {figures}"]
        if "pareto_k" in self.pointwise:
            lines.append(f"The largest Pareto k is {self.pointwise['pareto_k'].max():.2f}.")
        return "\n".join([*lines, self.advice]).strip()


def _standard_error(pointwise: np.ndarray) -> float:
    return float(np.sqrt(len(pointwise)) * pd.Series(pointwise).std(skipna=False))


def log_likelihood(predictions: Predictions, rows: np.ndarray) -> np.ndarray:
    """Return the fitted rows' log likelihoods, times any weights, as (rows, draws)."""
    layout = predictions.layout
    values = layout.family.log_density(layout.response.y[rows], predictions.at(rows)).T
    weights = layout.response.weights
    if weights is not None:
        values = np.where(weights[rows, None] > 0, values, 0) * weights[rows, None]
    return np.ascontiguousarray(values)


def by_row(
    predictions: Predictions, measure: Callable[[np.ndarray], Any], rows: np.ndarray | None = None
) -> np.ndarray:
    """Apply a measure to chunks of log likelihoods. Rows are the result's last axis."""
    response = predictions.layout.response
    alike = predictions.alike(response.y, response.weights)
    chosen, place = np.unique(alike if rows is None else alike[rows], return_inverse=True)

    def work(some: np.ndarray) -> np.ndarray:
        return np.asarray(measure(log_likelihood(predictions, chosen[some])))

    return np.concatenate(map_chunks(work, len(chosen), predictions.count), axis=-1)[..., place]


def _fitted_rows(fit: Fitted) -> Predictions:
    predictions = fit.predictions()
    if predictions.count < psis.FEWEST_DRAWS:
        raise BayesLogitError(f"This needs at least {psis.FEWEST_DRAWS} draws. Fit with more.")
    return predictions


def loo(fit: Fitted) -> Elpd:
    predictions = _fitted_rows(fit)
    elpd, k, fitted = by_row(
        predictions, lambda values: (*psis.leave_one_out(values), psis.log_mean_exp(values))
    )
    limit = min(0.7, 1 - 1 / np.log10(predictions.count))
    advice = ""
    if (high := k > limit).any():
        remedy = "Use `fit.kfold()`" if k.max() > 0.7 else "Fit with more `draws`"
        advice = (
            f"{high.sum()} of {len(k)} rows have a Pareto k above {limit:.2f} (rows "
            f"{listed(fit.layout.index[high], most=5)}), so this estimate may be too optimistic. "
            f"{remedy}, and look at those rows: they may be outliers, or alone in their group."
        )
    return Elpd.of(fit.layout, "LOO", {"elpd": elpd, "p": fitted - elpd, "pareto_k": k}, advice)


def waic(fit: Fitted) -> Elpd:
    fitted, p = by_row(
        _fitted_rows(fit), lambda values: (psis.log_mean_exp(values), values.var(axis=1, ddof=1))
    )
    advice = ""
    if high := (p > _LARGEST_P_WAIC).sum():
        advice = (
            f"{high} of {len(p)} rows have p above {_LARGEST_P_WAIC}, so WAIC may be too "
            "optimistic. Use `fit.loo()`."
        )
    return Elpd.of(fit.layout, "WAIC", {"elpd": fitted - p, "p": p}, advice)


def _observed(result: Elpd, order: np.ndarray) -> list[np.ndarray]:
    """What was predicted, in a form that does not depend on how the categories were coded."""
    response = result.response
    y = response.y[order]
    if response.categories and response.trials is None:
        y = pd.factorize(y)[0]
    ones = np.ones(len(y))
    return [
        y,
        *(ones if one is None else one[order] for one in (response.trials, response.weights)),
    ]


def _paired(first: Elpd, second: Elpd, both: str) -> np.ndarray:
    """Return the second's pointwise elpd in the order of the first's rows, if they compare."""
    rows, others = first.pointwise.index, second.pointwise.index
    order = np.arange(len(rows))
    if not rows.equals(others):
        if len(rows) != len(others) or not (rows.is_unique and rows.isin(others).all()):
            raise BayesLogitError(
                f"{both} were fitted to different rows ({len(rows)} and {len(others)}, told apart "
                "by the frame's index). Fit both to one frame, after dropping each row that has a "
                "missing value in either model."
            )
        order = others.get_indexer(rows)
    kinds = {first.kind, second.kind}
    if "real" in kinds and kinds - {"real", "count"}:
        raise BayesLogitError(
            f"Of {both}, one gives densities and the other probabilities of categories, which are "
            "not on one scale. Compare them by `fit.check()` instead."
        )
    observed = zip(_observed(first, np.arange(len(rows))), _observed(second, order), strict=True)
    if not all(np.array_equal(mine, theirs) for mine, theirs in observed):
        raise BayesLogitError(
            f"{both} predict different responses, trials or weights, so their elpds are not on one "
            'scale. Model the same column; for its logarithm use family="lognormal".'
        )
    if first.method != second.method:
        raise BayesLogitError(f"{both} were scored by {first.method} and {second.method}. Use one.")
    return second.pointwise["elpd"].to_numpy()[order]


def rank(results: Mapping[Any, Elpd]) -> pd.DataFrame:
    """Return the models best first, with each one's difference from the best."""
    names = sorted(results, key=lambda name: -np.nan_to_num(results[name].elpd, nan=-np.inf))
    best = results[names[0]]
    rows = []
    for name in names:
        result = results[name]
        paired = _paired(best, result, f"{names[0]!r} and {name!r}")
        gaps = paired - best.pointwise["elpd"].to_numpy()
        rows.append((result.elpd, result.se, result.p, gaps.sum(), _standard_error(gaps)))
    columns = ["elpd", "se", "p", "elpd_diff", "se_diff"]
    return pd.DataFrame(rows, index=axis(names, "model"), columns=columns)
