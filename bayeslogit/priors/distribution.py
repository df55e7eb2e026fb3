"""A prior distribution, once read."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Distribution:
    """One of Stan's distributions, with its arguments in Stan's order; or `flat`, or `lkj`."""

    name: str
    arguments: tuple[float, ...] = ()

    def __str__(self) -> str:
        return self.text(digits=15)

    def text(self, digits: int) -> str:
        arguments = ", ".join(f"{argument:.{digits}g}" for argument in self.arguments)
        return f"{self.name}({arguments})" if arguments else self.name

    @property
    def as_student(self) -> tuple[float, ...]:
        """An unbounded one's degrees of freedom, location and scale. A flat one's is infinite."""
        first = {
            "student_t": (),
            "normal": (np.inf,),
            "cauchy": (1.0,),
            "flat": (np.inf, 0, np.inf),
        }
        return (*first[self.name], *self.arguments)

    def moved(self, location: float, scale: float) -> "Distribution":
        """Return an unbounded one with another location and scale."""
        return Distribution(self.name, (*self.arguments[:-2], float(location), float(scale)))

    def log_kernel(self, value: np.ndarray) -> np.ndarray:
        """Return the log density up to a constant, as stan/priors.stan has it."""
        match self.name, self.arguments:
            case "exponential", (rate,):
                return -rate * value
            case "gamma", (shape, rate):
                return (shape - 1) * np.log(value) - rate * value
            case "inv_gamma", (shape, scale):
                return -(shape + 1) * np.log(value) - scale / value
            case "lognormal", (centre, scale):
                return -(((np.log(value) - centre) / scale) ** 2) / 2 - np.log(value)
            case "beta", (first, second):
                return (first - 1) * np.log(value) + (second - 1) * np.log1p(-value)
        df, centre, scale = self.as_student
        squares = ((value - centre) / scale) ** 2
        return -squares / 2 if df == np.inf else -(df + 1) / 2 * np.log1p(squares / df)


FLAT = Distribution("flat")
