"""Saying that the data do not tell a mixture's components apart."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from bayeslogit.families.mixtures import share_names, stick_names
from bayeslogit.predict.fitted import Fitted
from bayeslogit.predict.rows import RowPredictions
from bayeslogit.terms.term import pooled

_APART = 2.5  # posterior SDs. A gap that is piled against zero has a mean of 1.3.
_FEWEST = 2  # observations in a component
_UNKNOWN = 0.75  # the width of a share's 95% interval
_MOST_ROWS = 500
_FEWER = "Compare a model with fewer components, by `bl.compare`."


def cautions(fit: Fitted, predictions: RowPredictions) -> list[str]:
    if not fit.checked.family.components:
        return []
    return [*_merged(fit), *_empty(predictions)][:1]


def _merged(fit: Fitted) -> Iterator[str]:
    model, levels = fit.checked, {}
    for name in model.response_model.ordered:
        b = pooled(fit.parameter_draws[model.population[name].b.name])
        levels[name] = b @ model.column_means(name)
    for (first, lower), (second, upper) in pairwise(levels.items()):
        if np.mean(upper - lower) < _APART * np.std(upper - lower):
            yield (
                f"The components {first} and {second} merge or swap: the data do not separate "
                "their intercepts, so ordering by those does not say which is which, and their own "
                f"parameters mean little. {_FEWER} If they differ in another way, such as spread, "
                "give bl.mixture order='none', and tell them apart by priors or fixed values."
            )


def _empty(predictions: RowPredictions) -> Iterator[str]:
    model = predictions.checked
    family, weights = model.family, model.response.weights
    if any(name in model.fixed for name in stick_names(len(family.components))):
        return
    rows = np.unique(np.linspace(0, len(predictions) - 1, _MOST_ROWS).astype(int))
    at, count = predictions.at(rows), len(predictions) if weights is None else weights.sum()
    for number, name in enumerate(share_names(len(family.components)), start=1):
        shares = np.broadcast_to(family.derived[name](at), at.eta.shape[:2]).mean(axis=1)
        low, high = np.quantile(shares, [0.025, 0.975])
        has_own = model.predictors[f"mu{number}"].width or any(
            one.component == number - 1 and one.name not in model.fixed for one in family.auxiliary
        )
        if high - low > _UNKNOWN or (has_own and low * count < _FEWEST):
            yield (
                f"Component {number} may be empty, or merge with another: its share {name} lies "
                f"anywhere from {low:.2g} to {high:.2g}. Its own parameters then come largely from "
                f"their priors. {_FEWER}"
            )
