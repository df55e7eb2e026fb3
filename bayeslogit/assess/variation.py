"""How much of the response a model accounts for: residuals, R² and the Bayesian ANOVA."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from bayeslogit.coefficients import parameters
from bayeslogit.design.labels import rows_text
from bayeslogit.errors import BayesLogitError
from bayeslogit.families.measurements import Decision
from bayeslogit.predict.fitted import Fitted
from bayeslogit.predict.observed import Units
from bayeslogit.predict.quantities import find_quantity
from bayeslogit.results.estimates import Estimates
from bayeslogit.results.labels import axis
from bayeslogit.util.chunks import sum_chunks


def residuals(fit: Fitted, data: Any, groups: Any, new_levels: str) -> Estimates:
    model = fit.checked
    predictions = fit.predictions(data, groups=groups, new_levels=new_levels)
    response = model.response if data is None else model.encode_response(data)
    outcome = model.family.response
    expected, is_limit = find_quantity(model, None, on_link=False), response.is_censored

    def values(rows: np.ndarray) -> np.ndarray:
        found = outcome.observed(response, rows) - expected.of(predictions.prediction(rows))
        found[:, is_limit[rows]] = np.nan
        return found

    notes = []
    if is_limit.any():
        notes.append(
            f"A censored response has no residual, so NaN stands in {rows_text(is_limit.sum())}. "
            "The others are a selection, and need not centre on zero."
        )
    alike = predictions.alike(response.y, is_limit)
    options = {"name": "residual", "notes": notes, "period": expected.period}
    return fit.by_row(predictions, values, expected.inner, alike, **options)


def _moments(fit: Fitted, values: Callable[[Units], np.ndarray]) -> np.ndarray:
    """Return the mean and the mean square, over single trials, of values with those last."""
    trials = Units.single_trials(fit.checked.response)

    def sums(some: np.ndarray) -> np.ndarray:
        chunk, weights = values(trials[some]), trials[some].weight
        return np.stack([chunk @ weights, chunk**2 @ weights])

    return sum_chunks(sums, len(trials), math.prod(fit.summariser.shape)) / trials.weight.sum()


def _limited(fit: Fitted) -> int:
    return int(fit.checked.response.is_censored[fit.observed.rows].sum())


def r2(fit: Fitted, groups: Any) -> Estimates:
    family, response = fit.checked.family, fit.checked.response
    if not family.response.is_ordered:
        raise BayesLogitError(
            "R² is not defined for unordered categories. Compare models with `fit.loo()`."
        )
    if family.response.is_circular:
        raise BayesLogitError(
            f"R² is not defined for the angles of a {family.name} model, whose variance does not "
            "split into parts. Look at `fit.residuals()`, or compare models with `fit.loo()`."
        )
    if limited := _limited(fit):
        raise BayesLogitError(
            f"R² needs every response's value, and censoring hides it in {rows_text(limited)}. "
            "Compare models with `fit.loo()`."
        )
    scores = None
    if family.response.mean_by_category:
        positions = np.arange(len(response.categories))
        scores = family.response.as_numbers(positions, response.categories)

    def scored(trials: Units) -> np.ndarray:
        if scores is None:
            return family.response.as_numbers(trials.y, response.categories)
        return scores[trials.y.astype(int)]

    centre = scored(Units.single_trials(response)).mean()  # So a large mean costs no precision.
    predictions = fit.predictions(groups=groups)

    def explained_and_not(trials: Units) -> np.ndarray:
        at = predictions.at(trials.row)
        mean = family.mean(at) / at.trial_counts if family.has_trials else family.mean(at)
        mean = mean if scores is None else mean @ scores
        return np.stack([mean - centre, scored(trials) - mean])

    mean, square = _moments(fit, explained_and_not)
    explained, unexplained = np.maximum(square - mean**2, 0)
    notes = [] if scores is None else ["The categories are treated as numbers."]
    if family.has_trials:
        notes.append("This is the variance of single trials, not of their counts.")
    if isinstance(family.response, Decision):
        notes.append("This is the variance of the times. The choices play no part.")
    values = explained / (explained + unexplained)
    return fit.summarise(values, axis(["r2"], "measure"), name="R²", notes=notes)


class Banova(Estimates):
    """The size of each source of variation. Its plot is coloured by `cluster`."""

    def plot(self, ax: Any = None, *, colour_by: str | None = "cluster", **options: Any) -> Any:
        return super().plot(ax, colour_by=colour_by, **options)


def banova(fit: Fitted, superpopulation: bool) -> Banova:
    model, scale = fit.checked, fit.checked.family.scale
    rows: list[tuple[str, str, np.ndarray]] = []
    # Residuals that were censored or truncated understate the variation on the link scale.
    is_cut = model.family.is_truncated or _limited(fit) > 0
    is_modelled = superpopulation or is_cut
    if scale and is_modelled and scale.name in model.scalars:
        rows.append((scale.name, scale.name, fit.parameter_draws[scale.name]))
    elif scale and not is_modelled:
        assert model.family.to_link_scale is not None
        linked, predictions = model.family.to_link_scale, fit.predictions()
        _, square = _moments(fit, lambda some: linked(some.y) - predictions.at(some.row).eta)
        rows.append((scale.name, scale.name, np.sqrt(square)))
    rows += [(name, "fixefs", np.abs(b)) for name, b in parameters.coefficients(fit).items()]
    for (group, name), size in parameters.group_sds(fit).items():
        if not superpopulation:
            effects = parameters.deviations(fit, group)[name]
            codes, _ = model.groups[group].encode(fit.observed.evaluator.table)
            heard = np.bincount(codes, minlength=effects.shape[-1]) > 0
            size = np.sqrt(np.einsum("...i,...i,i->...", effects, effects, heard) / heard.sum())
        rows.append((f"{name}:{group}", group, size))
    if not rows:
        raise BayesLogitError("This model has no effects to size. Add a term to its formula.")
    terms, clusters, sizes = zip(*rows, strict=True)
    values = np.stack([size.ravel() for size in sizes], axis=-1)
    other_columns = {"cluster": np.array(clusters, dtype=object)}
    notes = [*(parameters.sigma_notes(fit) if is_modelled else []), *fit.caveats]
    if scale and is_cut and not superpopulation:
        shown = "is the model's own" if scale.name in model.scalars else "is left out"
        notes.insert(0, f"Censoring or truncation hides some residuals, so {scale.name} {shown}.")
    labels = axis(terms, "term")
    return Banova(
        values, labels, fit.summariser, other_columns=other_columns, name="size", notes=notes
    )
