"""Saying that a model's population-level terms predict some responses perfectly."""

import numpy as np

from bayeslogit.design.labels import listing
from bayeslogit.design.separation import find_separation
from bayeslogit.model import Description, Layout

_BOUNDED = ("binary", "count")
_MOST_COLUMNS = 60  # With more, the search could take longer than sampling.


def term_columns(layout: Layout) -> dict[str, range]:
    """Return the positions of each term's columns."""
    terms = layout.predictors["mu"].terms
    return {term: range(columns.start, columns.stop) for term, columns in terms.items()}


def separation(layout: Layout) -> tuple[str, list[str]] | None:
    """Describe any separation in a design of full rank, and name the coefficients at fault."""
    response, kind = layout.response, layout.family.kind
    if kind not in _BOUNDED:
        return None
    most = np.inf if kind == "count" else 1 if response.trials is None else response.trials
    ends = (response.y == most).astype(int) - (response.y == 0)
    counted, terms = response.frequencies > 0, term_columns(layout)
    found = find_separation(layout.encoded.X["mu"][counted], ends[counted], terms)
    if found is None:
        return None
    names = layout.coefficient_names("mu")
    return (
        f"{'Complete' if found.rows.all() else 'Quasi-complete'} separation: "
        f"{layout.response_name!r} is predicted perfectly by "
        f"{listing(found.terms) or 'the intercept'} in {found.rows.sum():,} of {counted.sum():,} "
        f"rows (labelled {listing(layout.index[counted][found.rows].tolist(), 5)})",
        [names[column] for term in found.terms for column in terms[term]] or [names[0]],
    )


def cautions(model: Description) -> list[str]:
    """Return a caution if separation leaves a default prior to settle an effect's size."""
    if model.family.kind not in _BOUNDED or model.predictors["mu"].width > _MOST_COLUMNS:
        return []
    if model.collinearity("mu"):  # It has its own warning.
        return []
    found = separation(model)
    if found is None or not model.priors.loc[found[1], "default"].any():
        return []
    return [
        f"{found[0]}. The data bound {listing(found[1])} on one side only, so the estimate and "
        "the interval's far end come from the default prior. Report the near end or the predicted "
        "responses, or state a prior that you can defend."
    ]
