"""The pre-fit's estimate of one block's covariance."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bayeslogit.model.spec import Block
from bayeslogit.sampler.prefit.beliefs import Beliefs, about_log_sd, column_units
from bayeslogit.sampler.unknowns import Unknowns


@dataclass(frozen=True, eq=False)
class Spread:
    """SDs and correlations, with how well the data determine them."""

    block: Block
    prior: Beliefs
    log_sd: np.ndarray
    cor: np.ndarray
    determined: np.ndarray  # for each coefficient, the number of levels that the data fix

    @classmethod
    def starting(cls, unknowns: Unknowns, block: Block) -> "Spread":
        prior, units = about_log_sd(unknowns, block), column_units(unknowns, block)
        reach = 4 * prior.scale
        log_sd = np.clip(np.log(units / 2), prior.centre - reach, prior.centre + reach / 4)
        return cls(block, prior, log_sd, np.eye(len(units)), np.zeros(len(units)))

    @cached_property
    def precision(self) -> np.ndarray:
        sd = np.exp(self.log_sd)
        return np.linalg.inv(self.cor) / np.outer(sd, sd)

    @property
    def log_sd_error(self) -> np.ndarray:
        from_data = 2 * self.determined**2 / len(self.block.levels)
        return (from_data + np.maximum(self.prior.precision(self.log_sd), 1)) ** -0.5

    @property
    def cor_error(self) -> np.ndarray:
        """The uncertainty of each partial correlation's inverse hyperbolic tangent."""
        from_data = np.outer(self.determined, self.determined) / len(self.block.levels)
        return (from_data + self._lkj_weight - np.arange(len(self.cor))) ** -0.5

    @property
    def _lkj_weight(self) -> float:
        assert self.block.cor_prior is not None
        return 2 * self.block.cor_prior.arguments[0] + len(self.cor) - 1

    def updated(self, effects: np.ndarray, covariances: np.ndarray) -> "Spread":
        """Step towards the peak of the marginal posterior, given each level's Gaussian."""
        seen, unseen = effects.T @ effects, covariances.sum(axis=0)
        determined = np.abs(len(effects) - np.diag(unseen @ self.precision))
        outwards = np.diag(seen @ self.precision)
        stiffness = self.prior.precision(self.log_sd)
        slope = outwards - determined + stiffness * (self.prior.centre - self.log_sd)
        log_sd = self.log_sd + slope / (np.abs(outwards) + determined + np.maximum(stiffness, 1))
        cor = self.cor
        if self.block.cor_prior is not None:
            scatter = seen + unseen
            sizes = np.sqrt(np.diag(scatter))
            trust = len(effects) / (len(effects) + self._lkj_weight)
            cor = trust * scatter / np.outer(sizes, sizes) + (1 - trust) * np.eye(len(cor))
        return replace(self, log_sd=log_sd, cor=cor, determined=determined)

    def distance(self, other: "Spread") -> float:
        """Return the largest difference between SDs, in standard errors."""
        return np.max(np.abs(self.log_sd - other.log_sd) / np.maximum(self.log_sd_error, 0.1))
