"""A rough Gaussian fit to the posterior: Newton steps on theta and u, and covariance updates.

Scores and information are averaged over each linear predictor's uncertainty, which keeps the fit
near the bulk of the posterior, not its peak, when groups have few rows.
"""

from contextlib import suppress
from copy import copy
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, cg

from bayeslogit.families.tuned import Rows
from bayeslogit.program.unknowns import Unknowns, by_level, flattened, spans
from bayeslogit.sampling.prefit.curvature import Curvature, Marginal, Nesting, contract
from bayeslogit.sampling.prefit.likelihood import Likelihood
from bayeslogit.sampling.prefit.prior import WorkingPrior
from bayeslogit.sampling.prefit.spread import Spread
from bayeslogit.sampling.prefit.start import starting_point
from bayeslogit.sampling.prefit.stretch import HeldGap, find_held_gap

MOST_STEPS = 30
_WALLED = 5  # times as many with a delay, since each level's first response can cut a step short
_LAGGING = 0.3
_HELD_STEPS = 4
_MOST_STRETCH = 5.0  # About 2 is usual, and a level curve could ask for anything.
_LONGEST_LEAP = 2.0  # for a family parameter, on its link scale


@dataclass(frozen=True, eq=False)
class Start:
    """Where to climb from. What is held stays put for the first steps, while the rest adapts."""

    theta: np.ndarray
    u: np.ndarray
    spreads: list[Spread]
    held: slice | list[int] | None = None  # places in theta
    holds_spreads: bool = False


@dataclass(frozen=True, eq=False)
class Approximation:
    """A centre, and the curvature there."""

    unknowns: Unknowns
    theta: np.ndarray
    effects: list[np.ndarray]  # by component: (level, M)
    linear: np.ndarray  # (argument, observation)
    spreads: list[Spread]
    curvature: Curvature
    marginals: list[Marginal]
    held_gap: HeldGap | None
    stretch_by_rate: np.ndarray  # how the log of the latent unit rises with each asymptote in theta
    linear_sd: np.ndarray  # as the problem had it
    prior: WorkingPrior
    responses: np.ndarray  # the covariance of theta and u with each row of the prior's walls

    @property
    def start(self) -> Start:
        return Start(self.theta, np.concatenate([[], *map(flattened, self.effects)]), self.spreads)

    @cached_property
    def theta_covariance(self) -> np.ndarray:
        """Roughly that with every component's effects integrated out."""
        given = np.linalg.inv(self.curvature.top[:, : len(self.theta)])
        return given + sum(marginal.theta_covariance - given for marginal in self.marginals)

    def is_near(self, other: Approximation) -> bool:
        """Whether the other's theta and SDs lie within a standard error of these."""
        pairs = zip(self.spreads, other.spreads, strict=True)
        return (
            other.unknowns is self.unknowns
            and bool(np.all((other.theta - self.theta) ** 2 < np.diag(self.theta_covariance)))
            and all(own.distance(theirs) < 1 for own, theirs in pairs)
        )


class Problem:
    """One model's posterior, to be climbed from any number of starts."""

    def __init__(self, unknowns: Unknowns, rows: Rows) -> None:
        spec, source = unknowns.spec, rows.source
        self.unknowns, self.components, self.P = unknowns, unknowns.components, unknowns.P
        self.likelihood = Likelihood(unknowns, rows)
        delays = {name for name, one in unknowns.parameters.items() if one.is_delay}
        self._delays = [i for i, name in enumerate(self.likelihood.names) if name in delays]
        self.nesting = Nesting.of(self.components)
        self.codes = [component.codes[source] for component in self.components]
        self.places = spans([part.stop - part.start for part in unknowns.effects], self.P)
        self.columns = spans([component.size for component in self.components], self.P)

        X, self.offset = self.likelihood.linear_map()
        padding = ((0, len(X) - len(spec.predictors)), (0, 0), (0, 0))
        parts = [np.pad(component.design(source), padding) for component in self.components]
        self.dense = np.concatenate([X, *parts], axis=2)
        self.X = X.reshape(self.offset.size, self.P)
        groups = [
            t.level_design(part, source) for t, part in zip(self.components, parts, strict=True)
        ]
        self.Z = sparse.hstack([sparse.csr_array((len(self.X), 0)), *groups], format="csr")
        self.Z_transposed = self.Z.T

        theta = starting_point(unknowns)
        self.prior = WorkingPrior.of(unknowns, theta)
        spreads = [Spread.starting(unknowns, component) for component in self.components]
        self.usual_start = Start(
            theta if len(rows) else self.prior_peak, np.zeros(unknowns.Q), spreads
        )
        self.gaps = np.diff(np.eye(self.P)[unknowns.increasing], axis=0)
        self.held_gap, self.by_rate = find_held_gap(unknowns, rows, self.prior), np.zeros(self.P)
        # With equal signs all arguments would move together, and their differences not at all.
        self.signs = np.random.default_rng(0).choice([-1.0, 1.0], self.offset.shape)

    @property
    def prior_peak(self) -> np.ndarray:
        """The theta that the prior favours, with any thresholds spread out in order."""
        theta, cuts = self.prior.peak.copy(), self.unknowns.increasing
        theta[cuts] = np.sort(theta[cuts]) + (0.5 / np.diag(self.prior.rows)[cuts]).cumsum()
        return theta

    def without_coefficient_priors(self) -> Problem:
        """Return the same problem with those priors a thousand times as wide."""
        other = copy(self)
        other.prior = self.prior.widened(1e3)
        return other

    def climb(self, start: Start, known: Approximation | None = None) -> Approximation | None:
        """Return the last step that could be computed, or None once it nears a known mode."""
        self.point = np.r_[self.prior.walls.within(start.theta), start.u]
        self.spreads = start.spreads
        self.linear_sd = np.zeros_like(self.offset)  # each argument's posterior SD, with a sign
        best = None
        with np.errstate(all="ignore"), suppress(np.linalg.LinAlgError):
            for _ in range(_HELD_STEPS * (start.held is not None or start.holds_spreads)):
                self.advance(start.held)
                self.spreads = start.spreads if start.holds_spreads else self.spreads
            for _ in range(MOST_STEPS * (_WALLED if self._delays else 1)):
                best, settled = self.advance(None)
                if known is not None and known.is_near(best):
                    return None
                if settled:
                    break
        return best

    def following_asymptotes(self, fit: Approximation) -> Approximation:
        """Return the same centre, with the curvature left once the latent unit follows them."""
        unknowns, names = self.unknowns, self.likelihood.names
        rates = unknowns.asymptotes
        if self.prior.pins_the_unit or not (rates and len(self.likelihood.rows)):
            return fit
        if self.prior.walls.resist_stretching(fit.theta, fit.theta_covariance):
            return fit
        other = copy(self)
        other.dense, other.by_rate = self.dense.copy(), np.zeros(self.P)
        other.point, other.spreads, other.linear_sd = (
            np.r_[fit.theta, fit.start.u],
            fit.spreads,
            fit.linear_sd,
        )
        with np.errstate(all="ignore"), suppress(np.linalg.LinAlgError):
            information, eta = other._derivatives(fit.linear)[1], fit.linear[0] - self.offset[0]
            if self.likelihood.is_observed:
                information = self.likelihood.made_positive(information)
            information = information[0]
            ways = np.array([eta, np.ones(len(eta))])  # The curve can also shift.
            slopes = unknowns.asymptote_slopes(fit.theta)
            for (name, place), slope in zip(rates.items(), slopes, strict=True):
                coupling = ways @ information[names.index(name)]
                change = -np.linalg.lstsq(ways * information[0] @ ways.T, coupling, 1e-8)[0][0]
                other.by_rate[place] = np.clip(change / slope, 0, _MOST_STRETCH)
                other.dense[0, :, place] = other.by_rate[place] * slope * eta
            fit = other.advance(None)[0]
        return fit

    def log_mass(self, fit: Approximation) -> float:
        """Return Laplace's estimate of the posterior mass around a mode, up to a constant."""
        total = self.likelihood.log_density(fit.linear) @ self.likelihood.rows.weight
        total += self.prior.log_density(fit.theta)
        total -= np.linalg.slogdet(fit.curvature.top[:, : self.P])[1] / 2
        for effects, spread, marginal in zip(fit.effects, fit.spreads, fit.marginals, strict=True):
            total += len(effects) * np.linalg.slogdet(spread.precision)[1] / 2 + spread.log_mass
            total -= (np.sum(effects @ spread.precision * effects) + marginal.log_determinant) / 2
        return float(np.nan_to_num(total, nan=-np.inf))

    def advance(self, held: slice | list[int] | None) -> tuple[Approximation, bool]:
        """Describe the present point, move on, and say whether the move was negligible."""
        theta, linear = self.point[: self.P], self._arguments(self.point) + self.offset
        score, information = self._derivatives(linear)
        gaps = self.gaps / (self.gaps @ theta)[:, None]
        prior_slope, theta_prior = self.prior.slope_and_precision(theta)
        theta_prior += gaps.T @ gaps
        if held is not None:
            firm = np.einsum("ddn,dnp->p", information, self.dense[..., : self.P] ** 2)
            places = np.arange(self.P)[held]
            theta_prior[places, places] = 1e6 * (firm[places] + theta_prior[places, places])
        if self.held_gap:
            still = gaps[self.held_gap.at - self.unknowns.thresholds.start - 1]
            theta_prior += 1e3 * self.likelihood.rows.weight.sum() * np.outer(still, still)
        curvature = self._curvature(information, theta_prior)
        if self.likelihood.is_observed and not curvature.is_positive():
            information = self.likelihood.made_positive(information)
            curvature = self._curvature(information, theta_prior)
        alone = [curvature.marginal(k, within=False) for k in range(len(self.components))]
        marginals = [
            curvature.marginal(k, within=True) if self.nesting.chain(k)[1:] else marginal
            for k, marginal in enumerate(alone)
        ]
        for precision in (curvature.top[:, : self.P], *(m.theta_precision for m in marginals)):
            if not np.isfinite(np.linalg.cholesky(precision)).all():
                raise np.linalg.LinAlgError

        def newton_step(gradient: np.ndarray) -> np.ndarray:
            return self._newton_step(gradient, information, theta_prior, curvature, alone)

        pushes = np.pad(self.prior.walls.rows, ((0, 0), (0, len(self.point) - self.P)))
        responses = np.reshape(list(map(newton_step, pushes)), pushes.shape).T
        effects = self._split(self.point)
        here = Approximation(
            self.unknowns,
            theta,
            effects,
            linear,
            self.spreads,
            curvature,
            marginals,
            self.held_gap,
            self.by_rate,
            self.linear_sd,
            self.prior,
            responses,
        )

        gradient = self._pulled_back(score) - self._penalty(self.point, 0 * theta_prior)
        gradient[: self.P] += prior_slope + gaps.sum(axis=0)
        step = newton_step(gradient)
        taken = self._take(self.prior.walls.turned(step, theta, responses))
        covariances = [marginal.covariances() for marginal in marginals]
        self.spreads = [
            # Effects that lag far behind their optimum would make the SDs swing ever wider.
            spread
            if taken < _LAGGING and self.likelihood.is_observed
            else spread.updated(effects, covariance)
            for spread, effects, covariance in zip(
                self.spreads, self._split(self.point), covariances, strict=True
            )
        ]
        self.linear_sd = self._linear_sd(alone)
        moves = [new.distance(old) for new, old in zip(self.spreads, here.spreads, strict=True)]
        return here, gradient @ step < 0.05 + 1e-3 * len(step) and max(moves, default=0) < 0.1

    def _derivatives(self, linear: np.ndarray) -> list[np.ndarray]:
        pairs = [self.likelihood.derivatives(values) for values in self._around(linear)]
        return [np.mean(parts, axis=0) for parts in zip(*pairs, strict=True)]

    def _around(self, linear: np.ndarray) -> list[np.ndarray]:
        return (
            [linear + self.linear_sd, linear - self.linear_sd] if self.linear_sd.any() else [linear]
        )

    def _linear_sd(self, marginals: list[Marginal]) -> np.ndarray:
        variance = np.zeros_like(self.offset)
        for marginal, columns, codes in zip(marginals, self.columns, self.codes, strict=True):
            roots = np.linalg.cholesky(marginal.conditional)
            for m in range(roots.shape[2]):
                part = np.einsum("dnm,nm->dn", self.dense[..., columns], roots[codes, :, m])
                variance += part**2
        # Two points stand for a normal distribution only while it is fairly narrow.
        limit = np.ones((len(variance), 1))
        limit[: len(self.unknowns.main), 0] = 2 * self.unknowns.units
        limit[self._delays] = 0  # One of the two could be later than a response.
        return self.signs * np.minimum(np.sqrt(variance), limit)

    def _split(self, point: np.ndarray) -> list[np.ndarray]:
        pairs = zip(self.places, self.components, strict=True)
        return [by_level(point[place], component) for place, component in pairs]

    def _arguments(self, point: np.ndarray) -> np.ndarray:
        return (self.X @ point[: self.P] + self.Z @ point[self.P :]).reshape(self.offset.shape)

    def _pulled_back(self, by_argument: np.ndarray) -> np.ndarray:
        flat = by_argument.ravel()
        return np.concatenate([flat @ self.X, self.Z_transposed @ flat])

    def _penalty(self, point: np.ndarray, theta_prior: np.ndarray) -> np.ndarray:
        pairs = zip(self._split(point), self.spreads, strict=True)
        on_effects = [flattened(effects @ spread.precision) for effects, spread in pairs]
        return np.concatenate([theta_prior @ point[: self.P], *on_effects])

    def _curvature(self, information: np.ndarray, theta_prior: np.ndarray) -> Curvature:
        weighted = np.einsum("den,enc->dnc", information, self.dense)
        top = contract(self.dense[..., : self.P], weighted)
        top[:, : self.P] += theta_prior
        below = self.Z_transposed @ weighted.reshape(len(self.X), self.dense.shape[2])
        pairs = zip(self.unknowns.effects, self.components, strict=True)
        levels = [by_level(below[place], component) for place, component in pairs]
        priors = [spread.precision for spread in self.spreads]
        return Curvature(top, levels, priors, self.columns, self.nesting)

    def _newton_step(
        self,
        gradient: np.ndarray,
        information: np.ndarray,
        theta_prior: np.ndarray,
        curvature: Curvature,
        marginals: list[Marginal],
    ) -> np.ndarray:
        def times_curvature(direction: np.ndarray) -> np.ndarray:
            weighted = np.einsum("den,en->dn", information, self._arguments(direction))
            return self._pulled_back(weighted) + self._penalty(direction, theta_prior)

        def solve_apart(residual: np.ndarray) -> np.ndarray:
            pairs = zip(marginals, self._split(residual), strict=True)
            thetas, effects = zip(*(m.solve(residual[: self.P], r) for m, r in pairs), strict=True)
            return np.concatenate([sum(thetas), *map(flattened, effects)])

        if not marginals:
            return np.linalg.solve(curvature.top, gradient)
        if len(marginals) == 1:
            return solve_apart(gradient)
        exact, rough = (
            LinearOperator((len(gradient),) * 2, product, dtype=float)
            for product in (times_curvature, solve_apart)
        )
        return cg(exact, gradient, M=rough, rtol=1e-2, maxiter=20)[0]

    def _take(self, step: np.ndarray) -> float:
        """Move along the step as far as climbs, and return the share of it that was taken."""
        # From a poor start, a leap to an absurd dispersion would improve the fit, and be a trap.
        others = slice(len(self.unknowns.main), len(self.likelihood.names))
        leap = max(1, np.abs(self._arguments(step)[others]).max(initial=0) / _LONGEST_LEAP)
        floor = self._height(self.point)
        for halvings in range(20):
            if self._height(candidate := self.point + step / leap / 2**halvings) >= floor:
                self.point = candidate
                return 1 / leap / 2**halvings
        return 1.0  # No step climbs, so none is left.

    def _height(self, point: np.ndarray) -> float:
        theta, around = point[: self.P], self._around(self._arguments(point) + self.offset)
        by_row = sum(map(self.likelihood.log_density, around))
        fit = np.dot(by_row, self.likelihood.rows.weight) / len(around)
        penalty = point @ self._penalty(point, np.zeros((self.P, self.P))) / 2
        return fit - penalty + self.prior.log_density(theta) + np.log(self.gaps @ theta).sum()
