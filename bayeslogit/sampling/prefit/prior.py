"""The priors as the pre-fit sees them: on unbounded scales."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np

from bayeslogit.families import Link
from bayeslogit.priors.distribution import Distribution
from bayeslogit.program.unknowns import Unknowns
from bayeslogit.sampling.prefit.start import sizes
from bayeslogit.sampling.prefit.walls import Walls

_NORMAL_DF = 1e8
_STEP = 1e-3


@dataclass(frozen=True, eq=False)
class BoundedPriors:
    """Independent priors on bounded parameters, each on the scale of its link."""

    priors: Sequence[Distribution]
    links: Sequence[Link]
    centre: np.ndarray  # the median, or a typical value if the prior is flat
    scale: np.ndarray

    @classmethod
    def of(
        cls, priors: Sequence[Distribution], links: Sequence[Link], typical: np.ndarray, wide: float
    ) -> BoundedPriors:
        found = [
            _centre_and_scale(prior, link) or (value, wide)
            for prior, link, value in zip(priors, links, typical, strict=True)
        ]
        return cls(priors, links, *np.reshape(found, (-1, 2)).T)

    def log_density(self, free: np.ndarray) -> np.ndarray:
        """Return the joint log density of values on the last axis."""
        total = np.zeros(free.shape[:-1])
        for i, (prior, link) in enumerate(zip(self.priors, self.links, strict=True)):
            if prior.is_constant:
                continue
            if prior.is_flat:
                total += -2.5 * np.log1p(((free[..., i] - self.centre[i]) / self.scale[i]) ** 2 / 4)
                continue
            total += prior.log_density(link.inverse(free[..., i]))
            total += link.log_derivative(free[..., i])
        return total

    def least_stiffness(self, free: np.ndarray) -> np.ndarray:
        """Return a curvature that stays positive where the density is straight."""
        return 5 / (4 * self.scale**2 + (free - self.centre) ** 2)


def slope_and_stiffness(
    log_density: Callable[[np.ndarray], np.ndarray], at: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the gradient, and minus the second derivative along each axis."""
    steps = _STEP * np.eye(len(at))
    here, ahead, behind = np.split(
        log_density(np.vstack([at, at + steps, at - steps])), [1, 1 + len(at)]
    )
    return (ahead - behind) / (2 * _STEP), (2 * here - ahead - behind) / _STEP**2


@dataclass(frozen=True, eq=False)
class WorkingPrior:
    """The prior on theta. A flat one is a wide one around the start."""

    rows: np.ndarray  # times theta, less `centre`, gives values that have a scale of 1
    centre: np.ndarray
    df: np.ndarray
    batches: np.ndarray
    scalars: BoundedPriors
    laws: Mapping[int, Distribution]  # of the rows for which a t only stands in
    values: np.ndarray  # times theta, gives the values that those laws are of
    walls: Walls
    # By scalar: the link onto its range, and the family's.
    narrowed: Mapping[int, tuple[Link, Link]]
    # Whether a pin away from zero, or a bounded SD, keeps a latent scale from stretching.
    pins_the_unit: bool

    @classmethod
    def of(cls, unknowns: Unknowns, start: np.ndarray) -> WorkingPrior:
        spec, n = unknowns.spec, unknowns.thresholds.stop
        prior, reach = spec.coefficient_prior, np.full(n, 10.0)
        for name, X in unknowns.X.items():
            reach[unknowns.coefficients[name]] = 100 * unknowns.unit_of(name) / sizes(X)
        scale = unknowns.prior_scales
        values = np.pad(prior.matrix @ unknowns.to_model, ((0, 0), (0, unknowns.P - n)))
        rows, centre = values / scale[:, None], prior.centre / scale
        (flat,) = np.nonzero(np.isinf(scale))
        rows[flat, flat], centre[flat] = 1 / reach[flat], start[flat] / reach[flat]
        df = np.where(np.isinf(scale), 4, np.minimum(prior.df, _NORMAL_DF))
        links = [unknowns.parameters[name].link for name in unknowns.scalars]
        scalars = BoundedPriors.of(list(spec.scalars.values()), links, start[n:], 10)
        laws = {
            r: law for r, law in prior.laws.items() if not (law.law.as_student or law.is_constant)
        }
        usual = {one.name: one.link for one in spec.family.auxiliary}
        narrowed = {
            at: (link, usual[name])
            for (name, at), link in zip(unknowns.scalars.items(), links, strict=True)
            if spec.scalars[name].range(*(ends := _ends(usual[name]))) != ends
        }
        pins = centre[n:].any() or any(prior.constants.values())
        pins = pins or any(component.has_bounded_sds for component in unknowns.components)
        walls = Walls.of(unknowns, reach / 1e3)
        parts = scalars, laws, values[list(laws)], walls, narrowed, bool(pins)
        return cls(rows, centre, df, prior.batches, *parts)

    def widened(self, factor: float) -> WorkingPrior:
        """Return it with the coefficients' priors that many times as wide, within their bounds."""
        rows, centre = self.rows / factor, self.centre / factor
        return replace(self, rows=rows, centre=centre, laws={}, values=self.values[:0])

    @property
    def located(self) -> int:
        """How many of theta are coefficients and thresholds."""
        return self.rows.shape[1] - len(self.scalars.centre)

    @cached_property
    def peak(self) -> np.ndarray:
        n = self.located
        located = np.linalg.solve(self.rows[:n, :n], self.centre[:n])
        if len(pins := self.rows[n:, :n]):
            # The least move, in the prior's own scales, that meets the pins.
            moves = np.linalg.inv(self.rows[:n, :n])
            located += moves @ np.linalg.lstsq(pins @ moves, self.centre[n:] - pins @ located)[0]
        return np.r_[located, self.scalars.centre]

    def residuals(self, theta: np.ndarray) -> np.ndarray:
        return self.rows @ theta - self.centre

    def weights(self, theta: np.ndarray) -> np.ndarray:
        """Return the precisions of normal distributions with the same centres and slopes here."""
        return (self.df + self._batch_sizes) / (
            self.df + self._by_batch(self.residuals(theta) ** 2)
        )

    def log_density(self, theta: np.ndarray) -> float:
        squares = self._by_batch(self.residuals(theta) ** 2)
        each = (self.df / self._batch_sizes + 1) * np.log1p(squares / self.df)
        located = (
            np.log(self.walls.distances(theta)).sum() - np.delete(each, list(self.laws)).sum() / 2
        )
        located += sum(
            map(Distribution.log_density, self.laws.values(), self.values @ theta, strict=True)
        )
        return located + self.scalars.log_density(theta[self.located :])

    def slope_and_precision(self, theta: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        n, weights = self.located, self.weights(theta)
        weights[list(self.laws)] = 0
        weighted = self.rows.T * weights
        slope, precision = -weighted @ self.residuals(theta), weighted @ self.rows
        faces = self.walls.faces / self.walls.distances(theta)[:, None]
        slope, precision = slope + faces.sum(axis=0), precision + faces.T @ faces
        for law, row in zip(self.laws.values(), self.values, strict=True):
            own, firmness = _slope_and_firmness(law, row @ theta)
            slope, precision = slope + own * row, precision + firmness * np.outer(row, row)
        slope[n:], stiffness = slope_and_stiffness(self.scalars.log_density, theta[n:])
        precision[n:, n:] = np.diag(np.fmax(stiffness, self.scalars.least_stiffness(theta[n:])))
        for at, (link, usual) in self.narrowed.items():
            # Where data press a scalar against a bound, the link's own curve is what holds it.
            ends = theta[at] + np.array([-_STEP, _STEP])
            rates = link.log_derivative(ends) - usual.log_derivative(
                usual.apply(link.inverse(ends))
            )
            precision[at, at] = np.fmax(precision[at, at], (np.diff(rates)[0] / (2 * _STEP)) ** 2)
        return slope, precision

    @cached_property
    def _batch_sizes(self) -> np.ndarray:
        return self._by_batch(np.ones(len(self.batches)))

    def _by_batch(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self.batches, values)[self.batches]


def _slope_and_firmness(law: Distribution, value: float) -> tuple[float, float]:
    """Return the log density's slope, and a curvature that is never less than a wide t's."""
    (low, high), (centre, scale) = law.range(), law.location_and_scale
    unit = min(value - low, high - value, scale + abs(value - centre))
    (slope,), (stiffness,) = slope_and_stiffness(
        lambda steps: law.log_density(value + unit * steps[:, 0]), np.zeros(1)
    )
    return slope / unit, max(stiffness / unit**2, 1 / (4 * scale**2 + (value - centre) ** 2))


def _ends(link: Link) -> tuple[float, ...]:
    return tuple(np.sort(link.inverse(np.array([-np.inf, np.inf]))))


@lru_cache(maxsize=256)
def _centre_and_scale(prior: Distribution, link: Link) -> tuple[float, float] | None:
    if prior.is_flat or prior.is_constant:
        return None
    with np.errstate(all="ignore"):
        low, centre, high = link.apply(prior.quantile(np.array([0.16, 0.5, 0.84]), *_ends(link)))
    return (centre, (high - low) / 2) if 0 < high - low < np.inf else None
