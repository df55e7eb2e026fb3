"""What a model estimates: named arrays, each with a constraint and a place for its priors."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from bayeslogit.priors.matching import Target

Index = tuple[int, ...]

SECTIONS = ("b", "sd", "cor", "family", "r")  # of a summary, in order
THRESHOLDS = "thresholds"  # the name of an ordinal response's, for uncentred columns


@dataclass(frozen=True)
class Interval:
    """An open range for each number."""

    low: float = -math.inf
    high: float = math.inf

    @property
    def rule(self) -> str:
        return f"must lie strictly between {self.low:g} and {self.high:g}"

    def holds(self, values: np.ndarray) -> np.ndarray:
        return (self.low < values) & (values < self.high)


class NonNegative:
    rule = "must not be negative"

    def holds(self, values: np.ndarray) -> np.ndarray:
        return values >= 0


class Ordered:
    rule = "must increase"

    def holds(self, values: np.ndarray) -> np.ndarray:
        return np.diff(values) > 0


class Simplex:
    rule = "must be above zero, and sum to 1"

    def holds(self, values: np.ndarray) -> np.ndarray:
        return (values > 0).all(axis=-1) & np.isclose(values.sum(axis=-1), 1)


class Correlations:
    rule = "cannot be the correlations of one block"

    def holds(self, values: np.ndarray) -> np.ndarray:
        return np.linalg.eigvalsh(values) > -1e-9


# `holds` takes values with any leading axes, and `rule` follows the names of those that break it.
Constraint = Interval | NonNegative | Ordered | Simplex | Correlations


@dataclass(frozen=True, eq=False)
class Parameter:
    """An array of unknowns. Its draws are found by its name, as (chain, draw, *shape)."""

    name: str  # as in brms's Stan code: b, b_sigma, sd_1, cor_1, r_1, sigma
    section: str  # one of `SECTIONS`
    shape: tuple[int, ...]
    constraint: Constraint
    # Where each number stands that has a name of its own, such as b_x or sd_L__Intercept.
    elements: Mapping[str, Index] = field(default_factory=dict)
    # The parts of it that take one prior each. Without any, other parameters give its prior.
    targets: tuple[Target, ...] = ()
    unlisted: frozenset[str] = frozenset()  # elements that are saved, but left out of summaries

    @property
    def listed(self) -> tuple[str, ...]:
        """The names of its rows in a summary."""
        return tuple(name for name in self.elements if name not in self.unlisted)

    def split(self, values: np.ndarray) -> dict[str, np.ndarray]:
        """Return a view of each element's draws, by name."""
        return {name: values[_at(index)] for name, index in self.elements.items()}

    def join(self, named: Mapping[str, np.ndarray], leading: tuple[int, ...]) -> np.ndarray:
        """Undo `split`. `leading` is the shape of an element's draws."""
        values = np.zeros((*leading, *self.shape))
        for name, index in self.elements.items():
            values[_at(index)] = named[name]
        if isinstance(self.constraint, Correlations):  # Its elements lie above the diagonal.
            return values + values.mT + np.eye(self.shape[0])
        return values


def in_order(names: tuple[str, ...]) -> dict[str, Index]:
    """Return the elements of a vector."""
    return {name: (place,) for place, name in enumerate(names)}


def _at(index: Index) -> tuple[Any, ...]:
    return ..., *index
