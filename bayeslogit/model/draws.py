"""Values of a model's parameters."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np


@dataclass(frozen=True, eq=False)
class Rival:
    """A mode of the posterior besides the one that the chains started in."""

    is_missed: bool  # by the chains
    share: float  # of the posterior's mass, roughly
    centres: tuple[Draws, Draws]  # one draw for the chains' mode, and one for this
    level: tuple[int, int] | None = None  # the block and level, if only their effects differ


@dataclass(frozen=True, eq=False)
class Draws:
    """Draws of every parameter, by its name, as (chain, draw, *its shape)."""

    values: Mapping[str, np.ndarray]
    # The sampler's record, (chain, draw), under ArviZ's names: diverging, tree_depth, n_steps,
    # step_size, energy, acceptance_rate, lp.
    stats: Mapping[str, np.ndarray] = field(default_factory=dict)
    rivals: tuple[Rival, ...] = ()

    def __getitem__(self, name: str) -> np.ndarray:
        return self.values[name]

    @property
    def shape(self) -> tuple[int, int]:
        """The chains, and the draws in each."""
        chains, count = next(iter(self.values.values())).shape[:2]
        return chains, count

    def taken(self, chains: Any, draws: Any) -> Draws:
        """Return those at a NumPy index that keeps both axes, without the sampler's record."""
        return Draws({name: values[chains, draws] for name, values in self.values.items()})

    def changed(self, values: Mapping[str, np.ndarray]) -> Draws:
        return replace(self, values={**self.values, **values})
