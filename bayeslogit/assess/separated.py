"""Saying that a model's population-level terms predict some responses perfectly."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from bayeslogit.design.separation import find_separation
from bayeslogit.model import CheckedModel
from bayeslogit.util.messages import listing

# With more, the search could take longer than sampling.
_MOST_COLUMNS = 60
_MOST_CATEGORIES = 20


def term_columns(model: CheckedModel) -> dict[str, range]:
    """Return the positions of each term's columns."""
    terms = model.predictors[model.main[0]].terms
    return {term: range(columns.start, columns.stop) for term, columns in terms.items()}


def separation(model: CheckedModel) -> tuple[str, list[str]] | None:
    """Describe any separation in a design of full rank, and name the coefficients at fault."""
    counted, terms = model.response.frequencies > 0, term_columns(model)
    for outcome, predictor, ends in _ends(model):
        X = model.encoded.X[predictor][counted]
        if model.threshold_names and X.size:  # They can all move together, as an intercept does.
            X = np.column_stack([X, np.ones(len(X))])
        if found := find_separation(X, ends[counted], terms):
            names = model.coefficient_names(predictor)
            return (
                f"{'Complete' if found.rows.all() else 'Quasi-complete'} separation: {outcome} is "
                f"predicted perfectly by {listing(found.terms) or 'the intercept'} in "
                f"{found.rows.sum():,} of {counted.sum():,} rows (labelled "
                f"{listing(model.index[counted][found.rows].tolist(), 5)})",
                [names[column] for term in found.terms for column in terms[term]] or [names[0]],
            )
    return None


def _ends(model: CheckedModel) -> Iterator[tuple[str, str, np.ndarray]]:
    """Yield an outcome, a predictor of it, and 1 or -1 in rows where it is at its most or least."""
    if len({model.predictors[one] for one in model.main}) == 1 and not model.family.components:
        extremes = model.family.response.extremes(repr(model.response_name), model.response)
        for outcome, position, ends in islice(extremes, _MOST_CATEGORIES):
            yield outcome, model.main[position], ends


def cautions(model: CheckedModel) -> list[str]:
    """Return a caution if separation leaves a default prior to settle an effect's size."""
    if not any(_ends(model)) or model.predictors[model.main[0]].width > _MOST_COLUMNS:
        return []
    if model.collinearity(model.main[0]):  # It has its own warning.
        return []
    found = separation(model)
    if found is None or not model.priors.loc[found[1], "default"].any():
        return []
    return [
        f"{found[0]}. The data bound {listing(found[1])} on one side only, so the estimate and "
        "the interval's far end come from the default prior. Report the near end or the predicted "
        "responses, or state a prior that you can defend."
    ]
