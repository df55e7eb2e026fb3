"""A prior distribution, once read."""

from dataclasses import dataclass

import numpy as np

from bayeslogit.errors import PriorError
from bayeslogit.priors.laws import LAWS, Law, Tail
from bayeslogit.util.stan_source import number


@dataclass(frozen=True)
class Distribution:
    """One of `LAWS`, with its arguments."""

    name: str
    arguments: tuple[float, ...] = ()

    def __post_init__(self) -> None:
        if self.name not in LAWS or len(self.arguments) != len(self.law.arguments):
            raise PriorError(f"There is no prior {self}. Choose one of: {', '.join(LAWS)}.")

    @property
    def law(self) -> Law:
        return LAWS[self.name]

    def __str__(self) -> str:
        return self.text(digits=15)

    def text(self, digits: int) -> str:
        arguments = ", ".join(f"{argument:.{digits}g}" for argument in self.arguments)
        return f"{self.name}({arguments})" if arguments else self.name

    @property
    def stan(self) -> str | None:
        """The right side of a `~` statement, or None if flat. LKJ's is of a Cholesky factor."""
        if self.law.stan is None:
            return None
        return f"{self.law.stan}({', '.join(map(_stan_number, self.arguments))})"

    @property
    def as_student(self) -> tuple[float, float, float]:
        """An unbounded one's degrees of freedom, location and scale. A flat one's is infinite."""
        if self.law.as_student is None:
            raise PriorError(f"{self} is not a Student's t. Choose an unbounded prior.")
        return self.law.as_student(*self.arguments)

    @property
    def is_regular_at_zero(self) -> bool:
        """Whether the density of a single value is finite and above zero at 0."""
        return bool(np.isfinite(self.log_density(np.zeros(()))))

    def moved(self, location: float, scale: float) -> "Distribution":
        """Return an unbounded one with another location and scale."""
        return Distribution(self.name, (*self.arguments[:-2], float(location), float(scale)))

    def log_density(self, value: np.ndarray) -> np.ndarray:
        """Return the normalised log density, untruncated. LKJ's is of correlation matrices."""
        value = np.asarray(value, dtype=float)
        with np.errstate(divide="ignore", invalid="ignore"):
            inside = self.law.log_density(value, *self.arguments)
        if self.law.support is None:
            return inside
        low, high = self.law.support
        # At an end of the support, a density that vanishes can come out as inf - inf.
        vanishes = ((value == low) | (value == high)) & np.isnan(inside)
        return np.where((value < low) | (value > high) | vanishes, -np.inf, inside)

    def quantile(self, p: np.ndarray, lower: float = -np.inf, upper: float = np.inf) -> np.ndarray:
        """Return quantiles, after truncating to the range from `lower` to `upper`."""
        ends, (below, above) = self._within_support(np.array([lower, upper]))
        with np.errstate(divide="ignore", over="ignore"):
            # Invert whichever tail the range lies in, where probabilities do not round to one.
            tail = below if below.probability(ends[0], *self.arguments) < 0.5 else above
            start, end = tail.probability(ends, *self.arguments)
            return tail.quantile(start + p * (end - start), *self.arguments)

    def masses(self, points: np.ndarray) -> np.ndarray:
        """Return the probability between each of some ascending points and the next."""
        ends, tails = self._within_support(points)
        with np.errstate(divide="ignore", over="ignore"):
            below, above = (tail.probability(ends, *self.arguments) for tail in tails)
        return np.where(below[:-1] < 0.5, np.diff(below), -np.diff(above))

    def _within_support(self, points: np.ndarray) -> tuple[np.ndarray, tuple[Tail, Tail]]:
        if self.law.tails is None or self.law.support is None:
            raise PriorError(f"Nothing can be drawn from a {self.name} prior. Give a proper one.")
        return np.clip(points, *self.law.support), self.law.tails


def _stan_number(value: float) -> str:
    text = number(value)
    return text.removesuffix(".0") if abs(value) < 2**31 else text  # Stan's integers end there.


FLAT = Distribution("flat")
