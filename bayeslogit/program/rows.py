"""Collapse the data to distinct observations, each with a weight."""

import numpy as np

from bayeslogit.families.tuned import Rows
from bayeslogit.model.spec import Spec
from bayeslogit.util.distinct import distinct_rows


def collapse(spec: Spec, *, prior_only: bool) -> Rows:
    """Return observations whose weighted log likelihood is the model's, up to a constant."""
    response = spec.response
    source, y = np.arange(len(response.y)), response.y
    weight = np.ones(len(y)) if response.weights is None else response.weights
    if response.trials is not None and not spec.family.has_whole_rows:
        counts = y if y.ndim == 2 else np.column_stack([response.trials - y, y])
        source, y = np.nonzero(counts)
        weight = weight[source] * counts[source, y]
    informative = (response.frequencies[source] > 0) & (not prior_only)
    source, y, weight = source[informative], y[informative], weight[informative]

    design = [array for _, coded in spec.encoded.terms for array in coded.arrays]
    cell = distinct_rows([*design, *known_by_row(spec).values()])[1][source]
    first, position = distinct_rows([cell, y])
    weight = np.bincount(position, weight, minlength=len(first)).astype(float)
    rows = Rows(source[first], cell[first], y[first].astype(float), weight)
    # Neighbours that add to one effect's gradient make the processor wait for each other.
    return rows.taken(np.random.default_rng(0).permutation(len(rows)))


def known_by_row(spec: Spec) -> dict[str, np.ndarray]:
    """Return what the density takes from each row besides its predictors and its response."""
    response = spec.response
    if response.trials is None or not spec.family.has_whole_rows:
        return dict(response.known)
    return {**response.known, "trials": response.trials}
