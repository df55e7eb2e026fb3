"""Summaries and arithmetic of angles. `period` is one whole turn, in the values' own unit."""

from numbers import Real
from typing import Any

import numpy as np

from bayeslogit.errors import BayesLogitError
from bayeslogit.families.measurements import TURN, wrapped
from bayeslogit.results.summaries import Summariser

NOTE = (
    "These are angles: `mean` and `sd` are circular, and the quantiles are taken around the mean, "
    "so they can pass half a turn."
)
COMPARISONS = (np.greater, np.greater_equal, np.less, np.less_equal)
_RESCALINGS = (np.negative, np.positive, np.degrees, np.rad2deg, np.radians, np.deg2rad)


def near(angles: np.ndarray, centre: np.ndarray | float, period: float = TURN) -> np.ndarray:
    """Return the same directions, within half a turn of `centre`."""
    return centre + wrapped(angles - centre, period)


def columns(
    summariser: Summariser, values: np.ndarray, prob: float, period: float
) -> dict[str, np.ndarray]:
    """Return a table's columns from draws of angles, (quantities, draws)."""
    unit = period / TURN
    resultant = np.exp(1j * values / unit).mean(axis=1)
    mean = unit * np.angle(resultant)
    around = near(values, mean[:, None], period)
    # One less the resultant's length, in a form that keeps its digits for a narrow posterior.
    variance = (2 * np.sin((around - mean[:, None]) / (2 * unit)) ** 2).mean(axis=1)
    with np.errstate(divide="ignore"):
        sd = unit * np.sqrt(-2 * np.log1p(-np.minimum(variance, 1)))
    return summariser.columns(around, prob) | {"mean": mean, "sd": sd}


def weighted_sum(angles: np.ndarray, weights: np.ndarray, period: float) -> np.ndarray:
    """Sum over the first axis, with each side of a contrast taken around its own mean direction."""
    total = weights.sum(axis=0)
    if not np.allclose(total, np.round(total)):
        raise BayesLogitError(
            "A weighted sum of angles depends on where the circle is cut, unless its weights add "
            "up to a whole number. Make them add up to 0 for a contrast, or 1 for an average."
        )
    arrows = weights * np.exp(1j * angles * TURN / period)
    plus, minus = (
        np.angle(sign * (arrows * (sign * weights > 0)).sum(axis=0)) * period / TURN
        for sign in (1, -1)
    )
    centres = np.where(weights > 0, plus, near(minus, plus, period))
    return (weights * near(angles, centres, period)).sum(axis=0)


def period_after(ufunc: np.ufunc, inputs: tuple[Any, ...]) -> float | None:
    """Return the period of a function's result, if that is an angle too."""
    periods = [getattr(one, "period", None) for one in inputs]
    turns = [period for period in periods if period]
    if not turns:
        return None
    if len(turns) == 2 and ufunc is np.add:
        raise BayesLogitError(
            "The sum of two angles depends on where the circle is cut. For their average, give "
            "`.contrast` weights, as in {'a': 0.5, 'b': 0.5}."
        )
    if ufunc in (np.add, np.subtract, *COMPARISONS):
        if not np.isclose(turns[0], turns[-1]):
            raise BayesLogitError("These angles are in different units. Convert one of them first.")
        return turns[0]
    operands = [period or one for period, one in zip(periods, inputs, strict=True)]
    is_scaled = len(turns) == 1 and (ufunc is np.multiply or (ufunc is np.divide and periods[0]))
    if (is_scaled or ufunc in _RESCALINGS) and all(isinstance(one, Real) for one in operands):
        period = abs(float(ufunc(*operands)))
        return period if 0 < period < np.inf else None
    return None
