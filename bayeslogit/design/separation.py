"""Whether some terms predict responses perfectly, so that the likelihood has no maximum."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from bayeslogit.design.bases import balanced, orthonormal

_TOLERANCE = 1e-8
_ROWS_A_ROUND = 200


class Separation(NamedTuple):
    terms: list[str]  # None of them can be left out.
    rows: np.ndarray  # Which rows they predict perfectly.


def find_separation(
    X: np.ndarray, ends: np.ndarray, terms: Mapping[str, Sequence[int]]
) -> Separation | None:
    """Return the terms that separate the data, if any do. `terms` gives each one's columns.

    `ends` is 1 for a response at the top of its range, -1 at the bottom, and otherwise 0.
    """
    columns = set(range(X.shape[1]))
    everywhere = np.ones(len(X), dtype=bool)
    rows = _separated_rows(X, ends, everywhere)
    if not rows.any():
        return None
    needed: list[str] = []
    for term in reversed(list(terms)):
        without = _separated_rows(X[:, sorted(columns - set(terms[term]))], ends, everywhere)
        if without.any():
            columns, rows = columns - set(terms[term]), without
        else:
            needed.insert(0, term)
    # One direction need not reveal every such row, but those of several directions add up.
    while (more := _separated_rows(X[:, sorted(columns)], ends, ~rows)).any():
        rows = rows | more
    return Separation(needed, rows)


def _separated_rows(X: np.ndarray, ends: np.ndarray, counted: np.ndarray) -> np.ndarray:
    """Find a change of coefficients that improves some rows' fit for ever and harms none.

    A row whose response is at the end of its range may move towards that end; any other must
    stay. That is a linear program. Few rows bind, so it is given only those that turn out to.
    """
    from scipy.optimize import linprog

    found = np.zeros(len(counted), dtype=bool)
    if not X.shape[1] or not ends[counted].any():
        return found
    basis = orthonormal(balanced(X))[0][counted] * np.sqrt(len(counted))
    at_end = ends[counted] != 0
    gains = np.where(ends[counted] < 0, -1, 1)[:, None] * basis
    limits = np.vstack([gains, -gains[~at_end]])
    total_gain = gains[at_end].sum(axis=0)
    binding = np.zeros(len(limits), dtype=bool)
    while True:
        direction = linprog(
            -total_gain, -limits[binding], np.zeros(binding.sum()), bounds=(-1, 1)
        ).x
        slack = limits @ direction
        broken = np.flatnonzero((slack < -_TOLERANCE) & ~binding)
        if not broken.size:
            found[counted] = at_end & (gains @ direction > 100 * _TOLERANCE)
            return found
        # Repeated rows are one constraint, and would otherwise crowd out the others.
        _, distinct = np.unique(slack[broken], return_index=True)
        binding[broken[distinct[:_ROWS_A_ROUND]]] = True
