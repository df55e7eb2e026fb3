"""A prior distribution, once read."""

from dataclasses import dataclass, replace

import numpy as np

from bayeslogit.errors import PriorError
from bayeslogit.priors.laws import LAWS, Law, Tail
from bayeslogit.util.stan_source import number


@dataclass(frozen=True)
class Distribution:
    """One of `LAWS`, with its arguments, and any bounds that it is truncated to."""

    name: str
    arguments: tuple[float, ...] = ()
    lb: float = -np.inf
    ub: float = np.inf

    def __post_init__(self) -> None:
        if self.name not in LAWS or not self.law.takes(len(self.arguments)):
            raise PriorError(f"There is no prior {self}. Choose one of: {', '.join(LAWS)}.")

    @property
    def law(self) -> Law:
        return LAWS[self.name]

    def __str__(self) -> str:
        return self.text(digits=15)

    def text(self, digits: int) -> str:
        arguments = ", ".join(f"{argument:.{digits}g}" for argument in self.arguments)
        bounds = {"lb": self.lb, "ub": self.ub}
        stated = "".join(f", {key}={x:.{digits}g}" for key, x in bounds.items() if np.isfinite(x))
        return (f"{self.name}({arguments})" if arguments else self.name) + stated

    @property
    def is_flat(self) -> bool:
        return self.name == "flat"

    @property
    def is_constant(self) -> bool:
        return self.name == "constant"

    def range(self, low: float = -np.inf, high: float = np.inf) -> tuple[float, float]:
        """Return the part of a range that its support and its bounds leave."""
        ends = self.law.ends(*self.arguments) if self.law.ends else self.law.support
        assert ends is not None
        return float(max(low, self.lb, ends[0])), float(min(high, self.ub, ends[1]))

    def truncated(self, lb: float | None, ub: float | None) -> Distribution:
        """Return it with these bounds. None is no bound."""
        return replace(self, lb=-np.inf if lb is None else lb, ub=np.inf if ub is None else ub)

    def on(self, low: float = -np.inf, high: float = np.inf) -> Distribution:
        """Return it for a parameter with this range. Flat between stated bounds is uniform."""
        ends = self.range(low, high) if self.is_flat and self.is_bounded else (low, np.inf)
        return Distribution("uniform", ends) if np.isfinite(ends).all() else self

    @property
    def is_bounded(self) -> bool:
        return bool(np.isfinite(self.range()).any())

    @property
    def location_and_scale(self) -> tuple[float, float]:
        """Its own, or else its median and half the width of its central 68%."""
        if self.law.as_student:
            return self.as_student[1:]
        low, median, high = self.quantile(np.array([0.16, 0.5, 0.84]))
        return float(median), float(high - low) / 2

    @property
    def stan(self) -> str | None:
        """The right side of a `~` statement, or None if level. LKJ's is of a Cholesky factor."""
        if self.law.stan is None:
            return None
        listed = ", ".join(map(_stan_number, self.arguments))
        return (
            f"{self.law.stan}([{listed}]')"
            if self.law.is_of_simplex
            else f"{self.law.stan}({listed})"
        )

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

    def moved(self, location: float, scale: float) -> Distribution:
        """Return an unbounded one with another location and scale."""
        return replace(self, arguments=(*self.arguments[:-2], float(location), float(scale)))

    def log_density(self, value: np.ndarray) -> np.ndarray:
        """Return it before it is scaled up for any bounds. LKJ's is of correlation matrices."""
        value = np.asarray(value, dtype=float)
        with np.errstate(divide="ignore", invalid="ignore"):
            inside = self.law.log_density(value, *self.arguments)
        if self.law.support is None:
            return inside
        low, high = self.range()
        # At an end of the support, a density that vanishes can come out as inf - inf.
        vanishes = ((value == low) | (value == high)) & np.isnan(inside)
        return np.where((value < low) | (value > high) | vanishes, -np.inf, inside)

    def quantile(self, p: np.ndarray, lower: float = -np.inf, upper: float = np.inf) -> np.ndarray:
        """Return quantiles, after truncating to the range from `lower` to `upper`."""
        if self.is_constant:
            return np.full(np.shape(p), self.arguments[0])
        ends, (below, above) = self._within_support(np.array([lower, upper]))
        with np.errstate(divide="ignore", over="ignore"):
            # Invert whichever tail the range lies in, where probabilities do not round to one.
            tail = below if below.probability(ends[0], *self.arguments) < 0.5 else above
            start, end = tail.probability(ends, *self.arguments)
            return np.clip(tail.quantile(start + p * (end - start), *self.arguments), *ends)

    def masses(self, points: np.ndarray) -> np.ndarray:
        """Return the probability between each of some ascending points and the next."""
        if self.is_constant:
            return np.diff((points >= self.arguments[0]).astype(float))
        ends, tails = self._within_support(points)
        with np.errstate(divide="ignore", over="ignore"):
            below, above = (tail.probability(ends, *self.arguments) for tail in tails)
        return np.where(below[:-1] < 0.5, np.diff(below), -np.diff(above))

    def log_mass(self, low: float = -np.inf, high: float = np.inf) -> float:
        """Return the log of the density's integral over a range. An endless flat one has 0."""
        low, high = self.range(low, high)
        if self.is_flat or self.is_constant:
            return float(np.log(high - low)) if 0 < high - low < np.inf else 0.0
        (mass,) = self.masses(np.array([low, high]))
        if not mass > 0:
            raise PriorError(
                f"The prior {self} has almost no mass from {low:g} to {high:g}, so its density "
                "cannot be worked out. Move the bounds, or choose another prior."
            )
        return float(np.log(mass))

    def _within_support(self, points: np.ndarray) -> tuple[np.ndarray, tuple[Tail, Tail]]:
        if self.law.tails is None or self.law.support is None:
            raise PriorError(f"Nothing can be drawn from a {self.name} prior. Give a proper one.")
        return np.clip(points, *self.range()), self.law.tails


def _stan_number(value: float) -> str:
    text = number(value)
    return text.removesuffix(".0") if abs(value) < 2**31 else text  # Stan's integers end there.


FLAT = Distribution("flat")
