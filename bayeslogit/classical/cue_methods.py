"""Three estimators of two cues' reliances, each for many listeners at once.

`cells` is (cells, 2), each stimulus's two cues. Responses are (listeners, cells).
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import special

from bayeslogit.classical.newton import Problem, maximise
from bayeslogit.design.separation import find_separation
from bayeslogit.families.binary import BINOMIAL
from bayeslogit.families.links import LOGIT

TRANSFORMS: dict[str | None, Callable[[np.ndarray], np.ndarray]] = {
    None: np.asarray,
    "nearlogit": lambda share: np.log((0.01 + share) / (1.01 - share)),
    "arcsine": lambda share: np.arcsin(np.sqrt(share)),
}
_NEWTON_STEPS = 25


class LogisticFits(NamedTuple):
    coefficients: np.ndarray  # (listeners, 3): the intercept, then the two reliances
    covariance: np.ndarray  # (listeners, 2, 2), of the reliances
    separated: np.ndarray  # (listeners,); these keep the last iterate, whose ratio is usable


def on_edge(cells: np.ndarray) -> np.ndarray:
    """Return which cells have either cue at its lowest or highest."""
    return np.count_nonzero(_sides(cells), axis=1) > 0


def edge_differences(cells: np.ndarray, shares: np.ndarray, *, full_corners: bool) -> np.ndarray:
    """Return (listeners, 2): each cue's mean share on its high edge less that on its low edge."""
    sides = _sides(cells)
    weights = sides * np.where(sides.all(axis=1, keepdims=True) & (not full_corners), 0.5, 1)
    return _without_rounding_error(shares @ (2 * weights / np.abs(weights).sum(axis=0)))


def linear_fits(cells: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Return (listeners, 3): the intercept and slopes, by unweighted least squares."""
    design, to_cues = _centred_design(cells)
    return _without_rounding_error(shares @ np.linalg.pinv(design).T) @ to_cues.T


def logistic_fits(cells: np.ndarray, successes: np.ndarray, trials: np.ndarray) -> LogisticFits:
    """Fit each listener by Newton's method; `trials` is by cell."""
    design, to_cues = _centred_design(cells)
    products = (design[:, :, None] * design[:, None, :]).reshape(-1, 9) * trials[:, None]
    # Keeps a separated listener's Hessian invertible, so it must outgrow the rounding error.
    ridge = 1e-12 * max(1, trials.sum() / 490) * np.eye(3)
    coefficients = np.zeros((len(successes), 3))
    hessians = np.empty((len(successes), 3, 3))
    moving = np.arange(len(successes))
    for _ in range(_NEWTON_STEPS):
        rate = special.expit(coefficients[moving] @ design.T)
        hessians[moving] = hessian = ((rate * (1 - rate)) @ products).reshape(-1, 3, 3) + ridge
        score = (successes[moving] - rate * trials) @ design
        step = np.linalg.solve(hessian, score[..., None])[..., 0]
        coefficients[moving] += step
        moving = moving[np.abs(step).max(axis=1) > 1e-8]
        if not moving.size:
            break
    separated = np.zeros(len(successes), dtype=bool)
    separated[moving] = True
    covariance = to_cues[1:] @ np.linalg.inv(hessians) @ to_cues[1:].T
    return LogisticFits(_without_rounding_error(coefficients) @ to_cues.T, covariance, separated)


def careful_fit(
    cells: np.ndarray, successes: np.ndarray, trials: np.ndarray
) -> LogisticFits | None:
    """Fit one listener on whom `logistic_fits` did not settle; None if they are separated."""
    X = np.column_stack([np.ones(len(cells)), cells])
    if find_separation(X, (successes == trials).astype(int) - (successes == 0), {}):
        return None
    maximum = maximise(Problem(BINOMIAL, LOGIT, X, successes, 0 * trials, X[:, 0], trials))
    covariance = maximum.root[1:] @ maximum.root[1:].T
    return LogisticFits(maximum.coefficients[None], covariance[None], np.zeros(1, dtype=bool))


def _sides(cells: np.ndarray) -> np.ndarray:
    """Return 1 where a cue is at its highest, -1 at its lowest, and 0 between."""
    return (cells == cells.max(axis=0)).astype(int) - (cells == cells.min(axis=0))


def _centred_design(cells: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return a design with each cue from -3 to 3, and the map back to the cues' coefficients."""
    middle, step = (cells.max(axis=0) + cells.min(axis=0)) / 2, np.ptp(cells, axis=0) / 6
    to_cues = np.diag([1, *(1 / step)])
    to_cues[0, 1:] = -middle / step
    return np.column_stack([np.ones(len(cells)), (cells - middle) / step]), to_cues


def _without_rounding_error(reliances: np.ndarray) -> np.ndarray:
    # An ignored cue must come out as exactly zero, for the ratio to be 0, infinite or undefined.
    return np.where(np.abs(reliances) < 1e-12, 0.0, reliances)
