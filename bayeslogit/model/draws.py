"""Values of a model's parameters, in the shape of its `Spec`."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np


@dataclass(frozen=True, eq=False)
class BlockDraws:
    """Draws of one covariance block."""

    sd: np.ndarray  # (chain, draw, coefficient)
    cor: np.ndarray  # (chain, draw, coefficient, coefficient); the identity if not estimated
    effects: np.ndarray  # (chain, draw, level, coefficient)


@dataclass(frozen=True, eq=False)
class Draws:
    """Draws of every parameter. Coefficients and thresholds are for uncentred columns."""

    coefficients: Mapping[str, np.ndarray]  # by predictor: (chain, draw, column)
    thresholds: np.ndarray  # (chain, draw, threshold); the last axis is empty unless ordinal
    constants: Mapping[str, np.ndarray]  # by family parameter: (chain, draw)
    blocks: tuple[BlockDraws, ...]
    # The sampler's record, (chain, draw), under ArviZ's names: diverging, tree_depth, n_steps,
    # step_size, energy, acceptance_rate, lp.
    stats: Mapping[str, np.ndarray] = field(default_factory=dict)
