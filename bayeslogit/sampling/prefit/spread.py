"""The pre-fit's estimate of one component's covariance."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bayeslogit.families.links import LOG, Link, link_onto
from bayeslogit.program.unknowns import Component, Unknowns, well_within
from bayeslogit.sampling.prefit.prior import BoundedPriors, slope_and_stiffness
from bayeslogit.sampling.prefit.start import column_units

_NEGLIGIBLE = 1e-6  # of a large SD. It stands for one that is fixed at zero.


@dataclass(frozen=True, eq=False)
class Spread:
    """SDs and correlations, with how well the data determine them."""

    component: Component
    prior: BoundedPriors  # on the logs of the SDs before any rotation
    log_units: np.ndarray  # of a large SD
    log_sd: np.ndarray
    cor: np.ndarray
    determined: np.ndarray  # for each coefficient, the number of levels that the data fix
    # For each, how far the effects' sum of squares exceeds what an SD held by its prior explains.
    excess: np.ndarray

    @classmethod
    def starting(cls, unknowns: Unknowns, component: Component) -> Spread:
        units = np.log(column_units(unknowns, component))
        prior = BoundedPriors.of(component.covariance.sd_priors, [LOG] * component.size, units, 1)
        reach = np.where(component.is_rotated, np.inf, 4 * prior.scale)
        log_sd = np.clip(units - np.log(2), prior.centre - reach, prior.centre + reach / 4)
        size = component.size
        spread = cls(component, prior, units, log_sd, np.eye(size), *np.zeros((2, size)))
        return spread.moved_to(log_sd)

    def moved_to(self, log_sd: np.ndarray) -> Spread:
        """Return it without correlations, and with SDs as near to these as their ranges allow."""
        if self.component.has_bounded_sds:
            pairs = zip(np.exp(log_sd), self.component.sd_ranges, strict=True)
            sd = np.array([well_within(value, *ends) for value, ends in pairs])
            log_sd = np.log(np.where(sd > 0, sd, _NEGLIGIBLE * np.exp(self.log_units)))
        return replace(self, log_sd=log_sd, cor=np.eye(len(log_sd)))

    @cached_property
    def _links(self) -> dict[int, Link]:
        """Those of the SDs that are bounded but not constant."""
        ranges = enumerate(self.component.sd_ranges)
        return {
            m: link_onto(*ends) for m, ends in ranges if ends[0] < ends[1] and ends != (0, np.inf)
        }

    @cached_property
    def _is_free(self) -> np.ndarray:
        return np.array([low < high for low, high in self.component.sd_ranges])

    @cached_property
    def _free(self) -> np.ndarray:
        """The SDs on the unbounded scales that they step on. Without bounds, those are logs."""
        free = self.log_sd.copy()
        for m, link in self._links.items():
            free[m] = link.apply(np.exp(free[m]))
        return free

    def _log_sd_at(self, free: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the logs of the SDs, and those of their derivatives by the free values."""
        log_sd, log_rate = np.where(self._is_free, free, self.log_sd), np.zeros(free.shape)
        for m, link in self._links.items():
            log_sd[..., m] = np.log(link.inverse(free[..., m]))
            log_rate[..., m] = link.log_derivative(free[..., m]) - log_sd[..., m]
        return log_sd, log_rate

    @cached_property
    def _rate(self) -> np.ndarray:
        return np.exp(self._log_sd_at(self._free)[1]) * self._is_free

    @property
    def is_correlated(self) -> bool:
        return self.component.covariance.cor_prior is not None

    @cached_property
    def precision(self) -> np.ndarray:
        sd = np.exp(self.log_sd)
        return np.linalg.inv(self.cor) / np.outer(sd, sd)

    @property
    def free_error(self) -> np.ndarray:
        from_data = 2 * (self._rate * self.determined) ** 2 / self.component.n_levels
        return (from_data + self._from_prior[1]) ** -0.5

    @property
    def cor_error(self) -> np.ndarray:
        """The uncertainty of each partial correlation's inverse hyperbolic tangent."""
        from_data = np.outer(self.determined, self.determined) / self.component.n_levels
        from_data += np.add.outer(self.excess, self.excess)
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
        total = self._log_prior(self._free) + np.log(self.free_error).sum()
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

    def _log_prior(self, free: np.ndarray) -> np.ndarray:
        log_sd, log_rate = self._log_sd_at(free)
        stated = self.unrotated(log_sd)
        jacobian = self._lkj_weight * (log_sd - stated).sum(axis=-1) if stated is not log_sd else 0
        return self.prior.log_density(stated) + jacobian + log_rate.sum(axis=-1)

    @cached_property
    def _from_prior(self) -> tuple[np.ndarray, np.ndarray]:
        slope, stiffness = slope_and_stiffness(self._log_prior, self._free)
        least = self.prior.least_stiffness(self.log_sd) * self._rate**2
        least = np.where(self.component.is_rotated, 1, least)
        return slope, np.fmax(stiffness, np.maximum(least, 1))

    def updated(self, effects: np.ndarray, covariances: np.ndarray) -> Spread:
        """Step towards the peak of the marginal posterior, given each level's Gaussian."""
        seen, unseen = effects.T @ effects, covariances.sum(axis=0)
        determined = np.abs(len(effects) - np.diag(unseen @ self.precision))
        outwards = np.diag(seen @ self.precision)
        slope, stiffness = self._from_prior
        slope = slope + self._rate * (outwards - determined)
        # A correlation makes the ratio of two SDs stiffer than either, and it would swing.
        ties = np.maximum(-seen * self.precision, 0)
        from_data = np.diag(np.abs(outwards) + determined + ties.sum(axis=1)) - ties
        step = np.linalg.solve(
            np.outer(self._rate, self._rate) * from_data + np.diag(stiffness), slope
        )
        is_held = [ends != (0, np.inf) for ends in self.component.sd_ranges]
        cor, excess = self.cor, np.maximum(outwards - determined, 0) * is_held
        if self.is_correlated:
            scatter = seen + unseen
            sizes = np.sqrt(np.diag(scatter))
            trust = len(effects) / (len(effects) + self._lkj_weight)
            cor = trust * scatter / np.outer(sizes, sizes) + (1 - trust) * np.eye(len(cor))
            if excess.any():
                # Effects too large for their SDs would be even less likely if they were correlated.
                ratios = 1 + excess / len(effects)
                cor *= np.sqrt(np.outer(ratios, ratios)) / (np.add.outer(ratios, ratios) - 1)
                np.fill_diagonal(cor, 1)
        log_sd, _ = self._log_sd_at(self._free + step.clip(-1, 1))
        return replace(self, log_sd=log_sd, cor=cor, determined=determined, excess=excess)

    def distance(self, other: Spread) -> float:
        """Return the largest difference between SDs, in standard errors."""
        return np.max(np.abs(self._free - other._free) / np.maximum(self.free_error, 0.1))
