"""Turnbull's nonparametric estimate of a distribution from censored values. Plain arrays."""

from typing import NamedTuple

import numpy as np

_MOST_STEPS = 3000
_SETTLED = 1e-7  # The largest change of the distribution function in one step.


class Masses(NamedTuple):
    """Separate ranges in order, and their probabilities. The data do not say where in each."""

    low: np.ndarray
    high: np.ndarray
    mass: np.ndarray


def turnbull(low: np.ndarray, high: np.ndarray, weights: np.ndarray) -> Masses:
    """Each value lies from `low` to `high`, both included. Those of an exact value are equal.

    With only right censoring, this is Kaplan and Meier's estimate.
    """
    ends, is_high = np.r_[low, high], np.arange(2 * len(low)) >= len(low)
    order = np.lexsort([is_high, ends])
    ends, is_high = ends[order], is_high[order]
    # All the mass lies where a low end is followed at once by a high one.
    starts = np.flatnonzero(~is_high[:-1] & is_high[1:])
    left, right = ends[starts], ends[starts + 1]
    first, past = np.searchsorted(left, low), np.searchsorted(right, high, side="right")
    size = len(starts) + 1
    below, shares = np.linspace(0, 1, size), weights / weights.sum()
    for _ in range(_MOST_STEPS):
        # Each value shares itself among the ranges that it covers, as their masses stand.
        claims = shares / (below[past] - below[first])
        covered = np.cumsum(np.bincount(first, claims, size) - np.bincount(past, claims, size))
        before, below = below, np.r_[0, np.cumsum(np.diff(below) * covered[:-1])]
        if np.abs(below - before).max() < _SETTLED:
            break
    return Masses(left, right, np.diff(below))
