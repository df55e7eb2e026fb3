"""The region that bounds, constants and an order leave to the coefficients."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from bayeslogit.errors import PriorError

_ROUNDING = 1e-10


@dataclass(frozen=True, eq=False)
class Limit:
    """A row of a region, or its negative, and the range that the earlier limits leave to it."""

    source: int
    sign: int
    # Each is a bound: a number, and then a weight for each earlier limit's value.
    lows: np.ndarray
    highs: np.ndarray
    is_constant: bool = False

    def range(self, earlier: np.ndarray) -> tuple[float, float]:
        terms = np.r_[1, earlier]
        return (self.lows @ terms).max(initial=-np.inf), (self.highs @ terms).min(initial=np.inf)


@dataclass(frozen=True, eq=False)
class Region:
    """The first `constants` rows, times some values, equal their floors. The others exceed them."""

    rows: np.ndarray
    floors: np.ndarray
    constants: int

    def limits(self, order: Iterable[int] | None = None) -> list[Limit]:
        """Return it as ranges of independent rows, chosen in this order after the constants.

        Whatever values the earlier ones take within their ranges, the later ranges are not empty.
        """
        if not len(self.rows):
            return []
        sizes = np.abs(self.rows).max(axis=0)
        rows, fixed = self.rows / np.where(sizes > 0, sizes, 1), self.floors[: self.constants]
        order = range(self.constants, len(rows)) if order is None else order
        sources = _independent(rows, [*range(self.constants), *order])
        signs = np.where((rows[sources] <= 0).all(axis=1), -1, 1)
        weights = np.linalg.lstsq(rows[sources].T * signs, rows[self.constants :].T)[0].T
        whole = weights.round()
        weights = np.where(np.abs(weights - whole) < _ROUNDING, whole, weights)

        # Fourier and Motzkin's elimination. Each row, times 1 and the values, must be positive.
        numbers = weights[:, : self.constants] @ fixed - self.floors[self.constants :]
        weights[:, : self.constants] = 0
        left, limits = _tightest(np.column_stack([numbers, weights])), []
        for j in reversed(range(self.constants, len(sources))):
            own, rest = left[:, -1], left[:, :-1]
            lows, highs = (-rest[side] / own[side, None] for side in (own > 0, own < 0))
            limits.append(Limit(sources[j], signs[j], lows, highs))
            left = _tightest(np.vstack([rest[own == 0], *(highs - low for low in lows)]))
        for j in reversed(range(self.constants)):
            value = np.r_[fixed[j], np.zeros(j)][None]
            limits.append(Limit(j, 1, value, value, is_constant=True))
        return limits[::-1]


def _independent(rows: np.ndarray, order: list[int]) -> list[int]:
    chosen, basis = [], rows[:0]
    for place in order:
        new = rows[place] - basis @ rows[place] @ basis
        if np.linalg.norm(new) > _ROUNDING:
            chosen.append(place)
            basis = np.vstack([basis, new / np.linalg.norm(new)])
    return chosen


def _tightest(conditions: np.ndarray) -> np.ndarray:
    """Drop those that always hold, or that another with the same weights implies."""
    is_open = conditions[:, 1:].any(axis=1)
    if (conditions[~is_open, 0] <= 0).any():
        raise PriorError(
            "The intercepts must increase, but their priors' bounds or constants do not let them. "
            "Give the lower range to the earlier intercept."
        )
    ranked = conditions[is_open][np.argsort(conditions[is_open, 0])]
    return ranked[np.unique(ranked[:, 1:], axis=0, return_index=True)[1]]
