"""A model as plain values, from which any release builds the very same model."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bayeslogit.model import Description, rebuild
from bayeslogit.priors.distribution import Distribution

_PROBED_ROWS = 8


def full_recipe(description: Description) -> dict[str, Any]:
    """Return the recipe with its default priors written out, since defaults may change."""
    defaults = {
        target.name: [target.default.name, *map(float, target.default.arguments)]
        for target, stated in zip(description.targets, description.chosen, strict=True)
        if stated is None
    }
    return description.recipe | {"defaults": defaults}


def from_recipe(recipe: Mapping[str, Any], data: pd.DataFrame) -> Description:
    description = rebuild(recipe, data, screen=False)  # A later check must not lock a fit away.
    defaults = {
        name: Distribution(kind, tuple(arguments))
        for name, (kind, *arguments) in recipe["defaults"].items()
    }
    targets = tuple(
        target if stated else replace(target, default=defaults[target.name])
        for target, stated in zip(description.targets, description.chosen, strict=True)
    )
    return description if targets == description.targets else replace(description, targets=targets)


def coding_probe(description: Description) -> list[float]:
    """Return a few rows as they are coded, to tell if another release codes them differently."""
    spec = description.spec
    arrays = [spec.response.y]
    arrays += [part for predictor in spec.predictors for part in (predictor.X, predictor.offset)]
    arrays += [part for block in spec.blocks for part in (block.Z, block.codes)]
    rows = np.linspace(0, len(spec.response.y) - 1, _PROBED_ROWS).astype(int)
    return np.concatenate([array[rows].ravel() for array in arrays], dtype=float).tolist()
