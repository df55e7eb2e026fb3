"""A rough Gaussian fit to the posterior: Newton steps on x and u, with covariance updates between.

Scores and information are averaged over each linear predictor's uncertainty, which keeps the fit
near the bulk of the posterior, not its peak, when groups have few rows.
"""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, cg

from bayeslogit.errors import SamplerError
from bayeslogit.sampler.prefit import beliefs
from bayeslogit.sampler.prefit.channels import Channels
from bayeslogit.sampler.prefit.curvature import Curvature, Marginal, Nesting, contract
from bayeslogit.sampler.prefit.spread import Spread
from bayeslogit.sampler.prefit.stretch import Stretch, find_stretch
from bayeslogit.sampler.rows import Rows
from bayeslogit.sampler.unknowns import Unknowns, by_level, flattened, spans

MOST_STEPS = 30
_LONGEST_LEAP = 2.0  # for a family parameter, on its link scale


@dataclass(frozen=True, eq=False)
class Approximation:
    """A centre, and the curvature there."""

    x: np.ndarray
    effects: list[np.ndarray]  # by block: (level, M)
    linear: np.ndarray  # (channel, observation)
    spreads: list[Spread]
    curvature: Curvature
    marginals: list[Marginal]
    stretch: Stretch | None


def approximate(unknowns: Unknowns, rows: Rows) -> Approximation:
    """Return the last step that could be computed. A poor one costs speed, never correctness."""
    problem, best = _Problem(unknowns, rows), None
    with np.errstate(all="ignore"), suppress(np.linalg.LinAlgError):
        for _ in range(MOST_STEPS):
            best, settled = problem.advance()
            if settled:
                break
    if best is None:
        raise SamplerError(
            "The model cannot be evaluated at typical values, because its numbers overflow. "
            "Bring the response, the predictors and any offset to moderate sizes."
        )
    return best


class _Problem:
    def __init__(self, unknowns: Unknowns, rows: Rows) -> None:
        spec, source = unknowns.spec, rows.source
        self.unknowns, self.blocks, self.P = unknowns, spec.blocks, unknowns.P
        self.channels = Channels(unknowns, rows, beliefs.response_unit(spec))
        self.nesting = Nesting.of(self.blocks)
        self.codes = [block.codes[source] for block in self.blocks]
        self.places = spans([part.stop - part.start for part in unknowns.effects], self.P)
        self.columns = spans([len(block.coefficients) for block in self.blocks], self.P)

        X, self.offset = self.channels.linear_map()
        padding = ((0, len(X) - len(spec.predictors)), (0, 0), (0, 0))
        parts = [np.pad(unknowns.block_design(block, source), padding) for block in self.blocks]
        self.dense = np.concatenate([X, *parts], axis=2)
        self.X = X.reshape(self.offset.size, self.P)
        groups = [unknowns.group_design(block, source, len(X)) for block in self.blocks]
        self.Z = sparse.hstack([sparse.csr_array((len(self.X), 0)), *groups], format="csr")
        self.Z_transposed = self.Z.T

        start = beliefs.starting_point(unknowns)
        self.prior = beliefs.about_x(unknowns, start)
        if not len(rows):
            start = self.prior.centre + np.zeros(self.P)
            cuts = start[unknowns.thresholds]
            cuts[:] = np.sort(cuts) + self.prior.scale[unknowns.thresholds].cumsum() / 2
        self.gaps = np.diff(np.eye(self.P)[unknowns.thresholds], axis=0)
        self.stretch = find_stretch(unknowns, rows, self.prior)
        self.point = np.r_[start, np.zeros(unknowns.Q)]
        self.spreads = [Spread.starting(unknowns, block) for block in self.blocks]
        self.doubt = np.zeros_like(self.offset)  # each channel's posterior SD, with a sign
        # With equal signs all channels would move together, and their differences not at all.
        self.signs = np.random.default_rng(0).choice([-1.0, 1.0], self.offset.shape)

    def advance(self) -> tuple[Approximation, bool]:
        """Describe the present point, move on, and say whether the move was negligible."""
        x, linear = self.point[: self.P], self._channels(self.point) + self.offset
        pairs = [self.channels.derivatives(values) for values in self._around(linear)]
        score, information = (np.mean(parts, axis=0) for parts in zip(*pairs, strict=True))
        gaps = self.gaps / (self.gaps @ x)[:, None]
        x_prior = np.diag(self.prior.precision(x)) + gaps.T @ gaps
        if self.stretch:
            held = gaps[self.stretch.at - self.unknowns.thresholds.start - 1]
            x_prior += 1e3 * self.channels.rows.weight.sum() * np.outer(held, held)
        curvature = self._curvature(information, x_prior)
        alone = [curvature.marginal(k, within=False) for k in range(len(self.blocks))]
        marginals = [
            curvature.marginal(k, within=True) if self.nesting.chain(k)[1:] else marginal
            for k, marginal in enumerate(alone)
        ]
        for precision in (curvature.top[:, : self.P], *(m.x_precision for m in marginals)):
            if not np.isfinite(np.linalg.cholesky(precision)).all():
                raise np.linalg.LinAlgError
        effects = self._split(self.point)
        here = Approximation(x, effects, linear, self.spreads, curvature, marginals, self.stretch)

        gradient = self._pulled_back(score) - self._penalty(self.point, 0 * x_prior)
        gradient[: self.P] += self.prior.precision(x) * (self.prior.centre - x) + gaps.sum(axis=0)
        step = self._newton_step(gradient, information, x_prior, curvature, alone)
        self._climb(step)
        covariances = [marginal.covariances() for marginal in marginals]
        self.spreads = [
            spread.updated(effects, covariance)
            for spread, effects, covariance in zip(
                self.spreads, self._split(self.point), covariances, strict=True
            )
        ]
        self.doubt = self._doubt(alone)
        moves = [new.distance(old) for new, old in zip(self.spreads, here.spreads, strict=True)]
        return here, gradient @ step < 0.05 + 1e-3 * len(step) and max(moves, default=0) < 0.1

    def _around(self, linear: np.ndarray) -> list[np.ndarray]:
        return [linear + self.doubt, linear - self.doubt] if self.doubt.any() else [linear]

    def _doubt(self, marginals: list[Marginal]) -> np.ndarray:
        variance = np.zeros_like(self.offset)
        for marginal, columns, codes in zip(marginals, self.columns, self.codes, strict=True):
            roots = np.linalg.cholesky(marginal.conditional)
            for m in range(roots.shape[2]):
                part = np.einsum("dnm,nm->dn", self.dense[..., columns], roots[codes, :, m])
                variance += part**2
        # Two points stand for a normal distribution only while it is fairly narrow.
        limit = np.ones((len(variance), 1))
        limit[: len(self.unknowns.main)] = 2 * self.channels.unit
        return self.signs * np.minimum(np.sqrt(variance), limit)

    def _split(self, point: np.ndarray) -> list[np.ndarray]:
        pairs = zip(self.places, self.blocks, strict=True)
        return [by_level(point[place], block) for place, block in pairs]

    def _channels(self, point: np.ndarray) -> np.ndarray:
        return (self.X @ point[: self.P] + self.Z @ point[self.P :]).reshape(self.offset.shape)

    def _pulled_back(self, by_channel: np.ndarray) -> np.ndarray:
        flat = by_channel.ravel()
        return np.concatenate([flat @ self.X, self.Z_transposed @ flat])

    def _penalty(self, point: np.ndarray, x_prior: np.ndarray) -> np.ndarray:
        pairs = zip(self._split(point), self.spreads, strict=True)
        on_effects = [flattened(effects @ spread.precision) for effects, spread in pairs]
        return np.concatenate([x_prior @ point[: self.P], *on_effects])

    def _curvature(self, information: np.ndarray, x_prior: np.ndarray) -> Curvature:
        weighted = np.einsum("den,enc->dnc", information, self.dense)
        top = contract(self.dense[..., : self.P], weighted)
        top[:, : self.P] += x_prior
        below = self.Z_transposed @ weighted.reshape(len(self.X), self.dense.shape[2])
        pairs = zip(self.unknowns.effects, self.blocks, strict=True)
        levels = [by_level(below[place], block) for place, block in pairs]
        priors = [spread.precision for spread in self.spreads]
        return Curvature(top, levels, priors, self.columns, self.nesting)

    def _newton_step(
        self,
        gradient: np.ndarray,
        information: np.ndarray,
        x_prior: np.ndarray,
        curvature: Curvature,
        marginals: list[Marginal],
    ) -> np.ndarray:
        def times_curvature(direction: np.ndarray) -> np.ndarray:
            weighted = np.einsum("den,en->dn", information, self._channels(direction))
            return self._pulled_back(weighted) + self._penalty(direction, x_prior)

        def solve_apart(residual: np.ndarray) -> np.ndarray:
            pairs = zip(marginals, self._split(residual), strict=True)
            xs, effects = zip(*(m.solve(residual[: self.P], r) for m, r in pairs), strict=True)
            return np.concatenate([sum(xs), *map(flattened, effects)])

        if not marginals:
            return np.linalg.solve(curvature.top, gradient)
        if len(marginals) == 1:
            return solve_apart(gradient)
        exact, rough = (
            LinearOperator((len(gradient),) * 2, product, dtype=float)
            for product in (times_curvature, solve_apart)
        )
        return cg(exact, gradient, M=rough, rtol=1e-2, maxiter=20)[0]

    def _climb(self, step: np.ndarray) -> None:
        # From a poor start, a leap to an absurd dispersion would improve the fit, and be a trap.
        others = slice(len(self.unknowns.main), len(self.channels.names))
        step = step / max(1, np.abs(self._channels(step)[others]).max(initial=0) / _LONGEST_LEAP)
        floor = self._height(self.point)
        for halvings in range(20):
            if self._height(candidate := self.point + step / 2**halvings) >= floor:
                self.point = candidate
                return

    def _height(self, point: np.ndarray) -> float:
        x, around = point[: self.P], self._around(self._channels(point) + self.offset)
        fit = sum(map(self.channels.log_density, around)) @ self.channels.rows.weight / len(around)
        penalty = point @ self._penalty(point, np.zeros((self.P, self.P))) / 2
        return fit - penalty + self.prior.log_density(x) + np.log(self.gaps @ x).sum()
