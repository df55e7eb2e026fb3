"""The chance of a response beyond a value, which censoring and truncation need."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from bayeslogit.errors import DataError
from bayeslogit.families.conditional import Conditional
from bayeslogit.families.stan_rows import StanForm, StanRows

Function = Callable[[np.ndarray, Conditional], np.ndarray]
_HALVINGS = 45
_MOST_SUMMED = 5_000_000


@dataclass(frozen=True, kw_only=True)
class Tails:
    """Each function is asked only about values from `least` up to, but not at, `most`."""

    below: Function  # log P(Y <= y)
    above: Function  # log P(Y > y)
    excess: Function  # E[Y - mean; Y > y], which vanishes at both ends
    stan_below: StanForm
    stan_above: StanForm
    least: float = -np.inf
    most: float = np.inf
    is_discrete: bool = False

    def log_between(self, low: np.ndarray, high: np.ndarray, at: Conditional) -> np.ndarray:
        """Return log P(low < Y <= high), for any ends."""
        under_high = self._anywhere(self.below, high, at, -np.inf, 0)
        over_low = self._anywhere(self.above, low, at, 0, -np.inf)
        if not ((low >= self.least) & (high < self.most) & np.isfinite(low)).any():
            return under_high + over_low
        # F(b) - F(a) = F(b) S(a) - F(a) S(b), which keeps its digits in either tail.
        crossed = self._anywhere(self.below, low, at, -np.inf, 0)
        crossed = crossed + self._anywhere(self.above, high, at, 0, -np.inf)
        return log_difference(under_high + over_low, crossed)

    def excess_between(self, low: np.ndarray, high: np.ndarray, at: Conditional) -> np.ndarray:
        return np.subtract(*(self._anywhere(self.excess, end, at, 0, 0) for end in (low, high)))

    def quantile(
        self, p: np.ndarray, low: np.ndarray, high: np.ndarray, at: Conditional, near: np.ndarray
    ) -> np.ndarray:
        """Return the quantiles within a range, by bisection. `near` are draws from outside it."""
        wanted = np.log(p) + self.log_between(low, high, at)

        def is_short(y: np.ndarray) -> np.ndarray:
            return self.log_between(low, y, at) < wanted

        step = np.minimum(np.abs(near - low), np.abs(near - high))
        step = np.where(step > 0, step, 1)
        left = np.where(np.isfinite(low), low, high - step)
        right = np.where(np.isfinite(high), high, low + step)
        for _ in range(_HALVINGS):
            wider = np.isinf(low) & ~is_short(left), np.isinf(high) & is_short(right)
            if not np.any(wider):
                break
            left, right, step = left - step * wider[0], right + step * wider[1], 2 * step
        for _ in range(_HALVINGS):
            middle = (left + right) / 2
            short = is_short(middle)
            left, right = np.where(short, middle, left), np.where(short, right, middle)
        return np.maximum(right, low + self.is_discrete)

    def stan_between(self, rows: StanRows, low: np.ndarray, high: np.ndarray) -> str:
        low, high = np.broadcast_to(low, rows.y.shape), np.broadcast_to(high, rows.y.shape)
        has_low = np.isfinite(low) & (low >= self.least)
        has_high = high < rows.known.get("trials", self.most)
        rows = replace(rows, known={**rows.known, "from": low, "to": high})

        def tail(form: StanForm, end: str) -> StanForm:
            return lambda some: form(some.at(some.known[end]))

        over, under = tail(self.stan_above, "from"), tail(self.stan_below, "to")
        crossed = tail(self.stan_below, "from"), tail(self.stan_above, "to")

        def both(some: StanRows) -> str:
            less = " + ".join(form(some) for form in crossed)
            return f"log_diff_exp({over(some)} + {under(some)}, {less})"

        return rows.by_case(
            [
                (has_low & has_high, both),
                (has_low & ~has_high, over),
                (~has_low & has_high, under),
                (~has_low & ~has_high, lambda some: "0"),
            ]
        )

    def _anywhere(
        self, function: Function, y: np.ndarray, at: Conditional, under: float, over: float
    ) -> np.ndarray:
        is_under, is_over = (y < self.least) | (y == -np.inf), y >= self.most
        outside, y = np.where(is_under, under, over), np.floor(y) if self.is_discrete else y
        if (is_under | is_over).all():
            return outside
        with np.errstate(all="ignore"):
            inside = function(
                np.where(is_under | is_over, np.extract(~(is_under | is_over), y)[0], y), at
            )
        return np.where(is_under | is_over, outside, inside)


def log_difference(larger: np.ndarray, smaller: np.ndarray) -> np.ndarray:
    with np.errstate(divide="ignore", invalid="ignore"):
        gap = np.where(smaller == -np.inf, -np.inf, np.minimum(smaller - larger, 0))
        return larger + np.log(-np.expm1(gap))


def stan_sum(density: StanForm, rows: StanRows, first: np.ndarray, last: np.ndarray) -> str:
    """Return the log of a count's probabilities, summed from `first` to `last` in each row."""
    width = max(int((last - first).max()) + 1, 1)
    if width * len(rows) > _MOST_SUMMED:
        raise DataError(
            f"Censoring or truncation at these counts takes {width * len(rows):,} terms, and the "
            f"limit is {_MOST_SUMMED:,}. Model counts this large with family='lognormal'."
        )
    one = np.unique(rows.place, return_index=True)[1]
    counts = (first[one] + np.arange(width)[:, None]).ravel()
    ends = np.tile(last[one], width)
    every = rows.taken(np.tile(one, width), apart=True).at(np.minimum(counts, ends))
    chances = f"{every.data('is_summed', counts <= ends)} .* exp({density(every)})"
    return rows.let(
        "tail_sum", f"log(to_matrix({chances}, {len(rows)}, {width}) * ones_vector({width}))"
    )
