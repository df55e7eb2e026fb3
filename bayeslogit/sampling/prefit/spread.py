"""The pre-fit's estimate of one component's covariance."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bayeslogit.families.links import LOG
from bayeslogit.program.unknowns import Component, Unknowns
from bayeslogit.sampling.prefit.prior import BoundedPriors, slope_and_stiffness
from bayeslogit.sampling.prefit.start import column_units


@dataclass(frozen=True, eq=False)
class Spread:
    """SDs and correlations, with how well the data determine them."""

    component: Component
    prior: BoundedPriors  # on the logs of the SDs before any rotation
    log_units: np.ndarray  # of a large SD
    log_sd: np.ndarray
    cor: np.ndarray
    determined: np.ndarray  # for each coefficient, the number of levels that the data fix

    @classmethod
    def starting(cls, unknowns: Unknowns, component: Component) -> "Spread":
        units = np.log(column_units(unknowns, component))
        prior = BoundedPriors.of(component.covariance.sd_priors, [LOG] * component.size, units, 1)
        reach = np.where(component.is_rotated, np.inf, 4 * prior.scale)
        log_sd = np.clip(units - np.log(2), prior.centre - reach, prior.centre + reach / 4)
        return cls(
            component, prior, units, log_sd, np.eye(component.size), np.zeros(component.size)
        )

    def moved_to(self, log_sd: np.ndarray) -> "Spread":
        return replace(self, log_sd=log_sd, cor=np.eye(len(log_sd)))

    @property
    def is_correlated(self) -> bool:
        return self.component.covariance.cor_prior is not None

    @cached_property
    def precision(self) -> np.ndarray:
        sd = np.exp(self.log_sd)
        return np.linalg.inv(self.cor) / np.outer(sd, sd)

    @property
    def log_sd_error(self) -> np.ndarray:
        from_data = 2 * self.determined**2 / self.component.n_levels
        return (from_data + self._from_prior[1]) ** -0.5

    @property
    def cor_error(self) -> np.ndarray:
        """The uncertainty of each partial correlation's inverse hyperbolic tangent."""
        from_data = np.outer(self.determined, self.determined) / self.component.n_levels
        return (from_data + self._lkj_weight - np.arange(len(self.cor))) ** -0.5

    @property
    def partial_correlations(self) -> np.ndarray:
        """Those below the diagonal, row by row, as Stan's unconstraining takes them."""
        factor = np.linalg.cholesky(self.cor)
        left = np.sqrt(1 - (np.cumsum(factor**2, axis=1) - factor**2).clip(max=1 - 1e-12))
        return (factor / left)[np.tril_indices(len(factor), -1)]

    def unrotated(self, log_sd: np.ndarray) -> np.ndarray:
        """Return the logs of the SDs that the priors are about. `log_sd` may have leading axes."""
        if not self.component.is_rotated.any():
            return log_sd
        scaled = self.component.rotation * np.exp(log_sd)[..., None, :]
        return np.log(np.sum(scaled @ self.cor * scaled, axis=-1)) / 2

    @property
    def log_mass(self) -> float:
        """The log of the prior's density here times the volume that the posterior leaves."""
        total = self._log_prior(self.log_sd) + np.log(self.log_sd_error).sum()
        if self.is_correlated:
            below = np.tril_indices(len(self.cor), -1)
            total += (
                (self._lkj_weight - 1 - below[1]) / 2 @ np.log1p(-(self.partial_correlations**2))
            )
            total += np.log(self.cor_error[below]).sum()
        return float(total)

    @property
    def _lkj_weight(self) -> float:
        assert self.component.covariance.cor_prior is not None
        return 2 * self.component.covariance.cor_prior.arguments[0] + len(self.cor) - 1

    def _log_prior(self, log_sd: np.ndarray) -> np.ndarray:
        stated = self.unrotated(log_sd)
        jacobian = self._lkj_weight * (log_sd - stated).sum(axis=-1) if stated is not log_sd else 0
        return self.prior.log_density(stated) + jacobian

    @cached_property
    def _from_prior(self) -> tuple[np.ndarray, np.ndarray]:
        slope, stiffness = slope_and_stiffness(self._log_prior, self.log_sd)
        least = np.where(self.component.is_rotated, 1, self.prior.least_stiffness(self.log_sd))
        return slope, np.fmax(stiffness, np.maximum(least, 1))

    def updated(self, effects: np.ndarray, covariances: np.ndarray) -> "Spread":
        """Step towards the peak of the marginal posterior, given each level's Gaussian."""
        seen, unseen = effects.T @ effects, covariances.sum(axis=0)
        determined = np.abs(len(effects) - np.diag(unseen @ self.precision))
        outwards = np.diag(seen @ self.precision)
        slope, stiffness = self._from_prior
        step = (outwards - determined + slope) / (np.abs(outwards) + determined + stiffness)
        cor = self.cor
        if self.is_correlated:
            scatter = seen + unseen
            sizes = np.sqrt(np.diag(scatter))
            trust = len(effects) / (len(effects) + self._lkj_weight)
            cor = trust * scatter / np.outer(sizes, sizes) + (1 - trust) * np.eye(len(cor))
        return replace(self, log_sd=self.log_sd + step.clip(-1, 1), cor=cor, determined=determined)

    def distance(self, other: "Spread") -> float:
        """Return the largest difference between SDs, in standard errors."""
        return np.max(np.abs(self.log_sd - other.log_sd) / np.maximum(self.log_sd_error, 0.1))
