"""How much of the response a model accounts for: residuals, R² and the Bayesian ANOVA."""

from collections.abc import Callable
from typing import Any

import numpy as np

from bayeslogit.errors import BayesLogitError
from bayeslogit.posterior import parameters
from bayeslogit.posterior.chunks import sum_chunks
from bayeslogit.posterior.estimates import Estimates
from bayeslogit.posterior.fitted import Fitted, category_scores
from bayeslogit.posterior.labels import axis
from bayeslogit.posterior.prediction import Predictions


def residuals(fit: Fitted, data: Any, groups: Any, new_levels: str) -> Estimates:
    layout = fit.layout
    predictions = fit.predictions(data, groups=groups, new_levels=new_levels)
    response = layout.response if data is None else layout.encode_response(data)
    categories = response.categories if layout.family.kind in ("ordinal", "nominal") else None

    def values(rows: np.ndarray) -> np.ndarray:
        y = response.y[rows]
        if categories is not None and y.ndim == 1:
            y = y[:, None] == np.arange(len(categories))
        return y - layout.family.mean(predictions.at(rows))

    return fit.by_row(
        predictions, values, categories, predictions.alike(response.y), name="residual"
    )


def _moments(predictions: Predictions, values: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    """Return the mean and the mean square, over rows, of values whose last axis is the rows."""

    def sums(rows: np.ndarray) -> np.ndarray:
        chunk = values(rows)
        return np.stack([chunk.sum(axis=-1), np.einsum("...i,...i->...", chunk, chunk)])

    return sum_chunks(sums, len(predictions), predictions.count) / len(predictions)


def r2(fit: Fitted, groups: Any) -> Estimates:
    family, response = fit.layout.family, fit.layout.response
    if family.kind == "nominal":
        raise BayesLogitError(
            "R² is not defined for unordered categories. Compare models with `fit.loo()`."
        )
    scores = category_scores(response.categories) if family.kind == "ordinal" else None
    y = response.y if scores is None else scores[response.y.astype(int)]
    centre = y.mean()  # Taken off first, so that a large mean costs no precision.
    predictions = fit.predictions(groups=groups)

    def explained_and_not(rows: np.ndarray) -> np.ndarray:
        mean = family.mean(predictions.at(rows))
        mean = (mean if scores is None else mean @ scores).T
        return np.stack([mean - centre, y[rows, None] - mean]).transpose(0, 2, 1)

    mean, square = _moments(predictions, explained_and_not)
    explained, unexplained = np.maximum(square - mean**2, 0)
    notes = [] if scores is None else ["The categories are treated as numbers."]
    values = explained / (explained + unexplained)
    return fit.summarise(values, axis(["r2"], "measure"), name="R²", notes=notes)


class Banova(Estimates):
    """The size of each source of variation. Its plot is coloured by `cluster`."""

    def plot(self, ax: Any = None, *, colour_by: str | None = "cluster", **options: Any) -> Any:
        return super().plot(ax, colour_by=colour_by, **options)


def banova(fit: Fitted, superpopulation: bool) -> Banova:
    layout = fit.layout
    rows: list[tuple[str, str, np.ndarray]] = []
    if superpopulation and "sigma" in fit.sets.constants:
        rows.append(("sigma", "sigma", fit.sets.constants["sigma"]))
    elif not superpopulation and layout.family.kind == "real":
        assert layout.family.to_link_scale is not None
        y, predictions = layout.family.to_link_scale(layout.response.y), fit.predictions()
        _, square = _moments(predictions, lambda some: y[some] - predictions.at(some).eta)
        rows.append(("sigma", "sigma", np.sqrt(square)))
    rows += [(name, "fixefs", np.abs(b)) for name, b in parameters.coefficients(fit).items()]
    for (group, name), size in parameters.group_sds(fit).items():
        if not superpopulation:
            effects = parameters.deviations(fit, group)[name]
            size = np.sqrt(np.einsum("...i,...i->...", effects, effects) / effects.shape[-1])
        rows.append((f"{name}:{group}", group, size))
    terms, clusters, sizes = zip(*rows, strict=True)
    values = np.stack([size.ravel() for size in sizes], axis=-1)
    extra = {"cluster": np.array(clusters, dtype=object)}
    return Banova(values, axis(terms, "term"), fit.summariser, extra=extra, name="size")
