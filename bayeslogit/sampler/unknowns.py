"""Where each of a model's unknowns stands in the vectors x and u, and what it multiplies."""

from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise

import numpy as np
from scipy import sparse

from bayeslogit.families import Parameter
from bayeslogit.model.spec import Block, Spec
from bayeslogit.priors.distribution import Distribution


def spans(sizes: list[int], start: int = 0) -> list[slice]:
    """Return consecutive slices of these sizes."""
    return [slice(*ends) for ends in pairwise(accumulate(sizes, initial=start))]


@dataclass(frozen=True, eq=False)
class Unknowns:
    """x is the coefficients of centred columns, the thresholds, then the family's constants.

    u is each block's effects, one coefficient after another. Constants are on their link's scale.
    """

    spec: Spec

    @cached_property
    def coefficients(self) -> dict[str, slice]:
        predictors = self.spec.predictors
        sizes = [len(predictor.columns) for predictor in predictors]
        return dict(zip([predictor.name for predictor in predictors], spans(sizes), strict=True))

    @cached_property
    def thresholds(self) -> slice:
        start = sum(len(predictor.columns) for predictor in self.spec.predictors)
        return slice(start, start + len(self.spec.threshold_priors))

    @cached_property
    def constants(self) -> dict[str, int]:
        return {name: self.thresholds.stop + i for i, name in enumerate(self.spec.constants)}

    @property
    def located_priors(self) -> list[Distribution]:
        """The priors on the coefficients and thresholds."""
        coefficients = [prior for predictor in self.spec.predictors for prior in predictor.priors]
        return [*coefficients, *self.spec.threshold_priors]

    @cached_property
    def parameters(self) -> dict[str, Parameter]:
        return {parameter.name: parameter for parameter in self.spec.family.parameters}

    @cached_property
    def main(self) -> list[str]:
        """The predictors of the response's location: one, or one for each category but one."""
        return [name for name in self.coefficients if name not in self.parameters]

    @cached_property
    def effects(self) -> list[slice]:
        return spans([len(block.levels) * len(block.coefficients) for block in self.spec.blocks])

    @property
    def P(self) -> int:
        return self.thresholds.stop + len(self.constants)

    @property
    def Q(self) -> int:
        return self.effects[-1].stop if self.effects else 0

    @cached_property
    def column_means(self) -> dict[str, np.ndarray]:
        """What is taken from each column: its mean if an intercept or thresholds make up for it."""
        means = {}
        for predictor in self.spec.predictors:
            has_thresholds = bool(self.spec.threshold_priors) and predictor.name in self.main
            mean = predictor.X.mean(axis=0) * (predictor.centred or has_thresholds)
            mean[: int(predictor.centred)] = 0
            means[predictor.name] = mean
        return means

    def centred_design(self, source: np.ndarray) -> np.ndarray:
        """Return each predictor's derivative by x at these rows: (predictor, row, x)."""
        design = np.zeros((len(self.spec.predictors), len(source), self.P))
        for part, predictor in zip(design, self.spec.predictors, strict=True):
            name = predictor.name
            part[:, self.coefficients[name]] = predictor.X[source] - self.column_means[name]
        return design

    def owners(self, block: Block) -> np.ndarray:
        """Return the position of the predictor that each of a block's coefficients adds to."""
        names = list(self.coefficients)
        return np.array([names.index(predictor) for predictor, _ in block.coefficients])

    def block_design(self, block: Block, source: np.ndarray) -> np.ndarray:
        """Return each predictor's derivative by a level's effects: (predictor, row, effect)."""
        is_owner = np.arange(len(self.spec.predictors))[:, None] == self.owners(block)
        return is_owner[:, None, :] * block.Z[source]

    def group_design(self, block: Block, source: np.ndarray, n_channels: int) -> sparse.csr_array:
        """Return the stacked predictors' derivative by all of a block's effects."""
        row, coefficient = np.nonzero(block.Z[source])
        n, n_levels = len(source), len(block.levels)
        place = (
            self.owners(block)[coefficient] * n + row,
            coefficient * n_levels + block.codes[source[row]],
        )
        shape = (n_channels * n, n_levels * len(block.coefficients))
        return sparse.csr_array((block.Z[source[row], coefficient], place), shape=shape)


def by_level(effects: np.ndarray, block: Block) -> np.ndarray:
    """Reshape a block's part of u, on the first axis, to (level, coefficient, ...)."""
    shape = (len(block.coefficients), len(block.levels), *effects.shape[1:])
    return effects.reshape(shape).swapaxes(0, 1)


def flattened(effects: np.ndarray) -> np.ndarray:
    """Undo `by_level`."""
    return effects.swapaxes(0, 1).reshape(effects.shape[0] * effects.shape[1], *effects.shape[2:])
