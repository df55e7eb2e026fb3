"""The modes that come from treating one set of rows, or another, as outliers.

That choice arises with heavy tails, and wherever the residual SD has a formula. It can arise for
the whole fit, or for the rows of one level.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from bayeslogit.program.unknowns import flattened
from bayeslogit.sampling.prefit.laplace import Approximation, Problem, Start
from bayeslogit.sampling.prefit.start import at_level, sizes

_SUBSETS = 40
_MOST_ROWS = 1500  # Enough to rank the subsets by.
_MOST_WORK = 2e7  # for one step of all subsets: rows times columns squared, times subsets
_MOST_STARTS = 3
_ROUNDS = 8
_LOW_NU = 2.0
_OUTLYING = 2.0  # residual SDs
_LEAST_LEVEL_SHARE = 0.025
_FEW_LEVELS = 20
_WORTH_A_CLIMB = 15.0  # in log mass
_LEAST_VALLEY = 1.0  # in log density


@dataclass(frozen=True, eq=False)
class LevelMode:
    """Another mode of one level's effects, with all else as it is."""

    component: int
    level: int
    effects: np.ndarray
    share: float
    row: np.ndarray  # holds the row of the data whose fitted value it moves most
    fitted: float  # that value, less any offset


def subset_starts(problem: Problem, first: Approximation) -> Iterator[Start]:
    """Yield fits of the main coefficients that suit one part of the rows very well."""
    unknowns, rows = problem.unknowns, problem.likelihood.rows
    family, place = unknowns.spec.family, unknowns.coefficients[unknowns.main[0]]
    scale, tails = family.scale.name if family.scale else "", family.degrees_of_freedom
    if not (tails or scale in unknowns.coefficients) or place.stop == place.start:
        return
    assert family.to_link_scale is not None
    residuals = family.to_link_scale(rows.y) - first.linear[0]
    some = slice(0, _MOST_ROWS)  # The rows are in random order.
    X = problem.dense[0, some, place]
    X, residuals, weight, units = X / sizes(X), residuals[some], rows.weight[some], sizes(X)
    count = int(np.clip(_MOST_WORK / X.size / X.shape[1], 4, _SUBSETS))
    if tails:
        steps, log_sigma = _robust_fits(X, residuals, weight, count)
    else:
        of_scale = problem.dense[problem.likelihood.names.index(scale), some]
        steps, log_sigma = _fits_to_one_end(
            X, residuals, weight, of_scale[:, unknowns.coefficients[scale]]
        )
    tried = [np.zeros(len(X))]
    for step, level in zip(steps, log_sigma, strict=True):
        moved = X @ step
        if min(np.abs(moved - other).max() for other in tried) < _OUTLYING * np.exp(level):
            continue
        tried.append(moved)
        theta = first.theta.copy()
        theta[place] += step / units
        if tails:
            theta = at_level(unknowns, theta, scale, level)
            theta = at_level(unknowns, theta, tails.name, tails.link.apply(np.array(_LOW_NU)))
        yield replace(first.start, theta=theta, held=place)
        if len(tried) > _MOST_STARTS:
            return


def _weighted_fits(X: np.ndarray, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return a least-squares fit for each row of weights. What they leave open stays at zero."""
    weighted = weights[:, None, :] * X.T
    ridge = 1e-8 * weights.sum(axis=1)[:, None, None] * np.eye(X.shape[1]) + 1e-300
    return np.linalg.solve(weighted @ X + ridge, (weighted @ y)[..., None])[..., 0]


def _robust_fits(
    X: np.ndarray, y: np.ndarray, weight: np.ndarray, count: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return heavy-tailed fits from a few random rows each, best first, with their log scales."""
    keys = np.random.default_rng(0).exponential(size=(count, len(y))) / weight
    last = min(X.shape[1], len(y) - 1)
    weights = 1.0 * (keys <= np.partition(keys, last, axis=1)[:, last, None])
    weights[0] = weight / np.sum(X**2, axis=1).clip(min=X.shape[1]) ** 2  # without the levers
    least = 1e-6 * np.mean(y**2) + 1e-300
    for turn in range(_ROUNDS):
        steps = _weighted_fits(X, y, weights)
        squares = (y - steps @ X.T) ** 2
        if turn == 0:  # Narrow, so that a fit keeps to the rows that it began with.
            variance = np.quantile(squares, 0.3, axis=1, keepdims=True)
        else:
            variance = np.sum(weights * squares, axis=1, keepdims=True) / weight.sum()
        variance = np.maximum(variance, least)
        weights = weight * (_LOW_NU + 1) / (_LOW_NU + squares / variance)
    log_sigma = np.log(variance[:, 0]) / 2
    misfit = (_LOW_NU + 1) / 2 * np.log1p(squares / variance / _LOW_NU) @ weight
    order = np.argsort(misfit + weight.sum() * log_sigma)
    return steps[order], log_sigma[order]


def _fits_to_one_end(
    X: np.ndarray, y: np.ndarray, weight: np.ndarray, of_scale: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return fits to the rows at either end of each column that the residual SD depends on."""
    ends = [
        of_scale <= np.quantile(of_scale, 0.25, axis=0),
        of_scale >= np.quantile(of_scale, 0.75, axis=0),
    ]
    weights = np.hstack([*ends, ends[0].all(axis=1, keepdims=True)]).T * weight
    weights = weights[weights.any(axis=1)]
    steps = _weighted_fits(X, y, weights)
    variance = np.sum(weights * (y - steps @ X.T) ** 2, axis=1) / weights.sum(axis=1)
    order = np.argsort(variance)
    return steps[order], np.log(variance[order] + 1e-300) / 2


def level_modes(problem: Problem, fit: Approximation) -> tuple[Start | None, list[LevelMode]]:
    """Return a start with any level moved to a mode with more mass, and the modes that remain."""
    if not (problem.unknowns.spec.family.degrees_of_freedom and len(problem.likelihood.rows)):
        return None, []
    found = []
    for k in (k for k, component in enumerate(problem.components) if component.adds_to[0].any()):
        with np.errstate(all="ignore"):
            levels = _Levels(problem, fit, k)
            steps, gains = levels.best_other()
            if len(steps) <= _FEW_LEVELS:
                for level in np.argsort(-gains)[
                    : min(_MOST_STARTS, np.sum(gains > -_WORTH_A_CLIMB))
                ]:
                    gains[level] = _with_all_else_free(problem, fit, levels, steps, int(level))
        found += levels.modes(steps, gains)
        if (better := gains > 0.5).any():
            return levels.start(steps * better[:, None]), found
    return None, found


def _with_all_else_free(
    problem: Problem, fit: Approximation, levels: _Levels, steps: np.ndarray, level: int
) -> float:
    """Return a level's gain again. Among few levels, the intercept and the SD give way to it."""
    own = steps * (np.arange(len(steps)) == level)[:, None]
    other, wanted = problem.climb(levels.start(own)), levels.shift(own)
    if other is None or (other.linear[0] - fit.linear[0]) @ wanted < wanted @ wanted / 2:
        return -np.inf
    return problem.log_mass(other) - problem.log_mass(fit)


class _Levels:
    """Every level's density for a step in its main effects, with all else as it is."""

    def __init__(self, problem: Problem, fit: Approximation, k: int) -> None:
        self.k, self.rows, self.codes = k, problem.likelihood.rows, problem.codes[k]
        self.fit, self.effects, self.own = fit, fit.effects[k], problem.components[k].adds_to[0]
        self.Z = problem.dense[0, :, problem.columns[k]][:, self.own]
        self.fitted = fit.linear[0] - problem.offset[0]
        at, family = problem.likelihood.conditional(fit.linear), problem.unknowns.spec.family
        assert family.degrees_of_freedom is not None
        self.sigma = family.noise(at) if family.noise else at.parameters["sigma"]
        self.nu = at.parameters[family.degrees_of_freedom.name]
        self.residuals = self.rows.y - fit.linear[0]
        precision = fit.spreads[k].precision
        self.precision = precision[np.ix_(self.own, self.own)]
        self.score = -(self.effects @ precision)[:, self.own]

    def best_other(self) -> tuple[np.ndarray, np.ndarray]:
        """Return each level's step to its largest other mode, and the log ratio of their masses."""
        z, rng = self.residuals / self.sigma, np.random.default_rng(0)
        subsets = [z > _OUTLYING, z < -_OUTLYING]
        if self.Z.shape[1] > 1:
            subsets += [np.abs(z) > _OUTLYING, *(rng.random(len(z)) ** 12 for _ in range(3))]
        here, mass = self._climb(self._weights(0 * self.score))
        steps, gains = np.zeros_like(here), np.full(len(here), -np.inf)
        for subset in subsets:
            weights = self.rows.weight * subset
            share = self._summed(weights) / self._summed(self.rows.weight)
            there, other = self._climb(weights / (share[self.codes] + 1e-300) / self.sigma**2)
            apart = self._summed(np.abs(self.shift(there - here)) > self.sigma) > 0
            if apart.any():
                path = [self._log_density(here + t * (there - here)) for t in np.linspace(0, 1, 7)]
                # The pre-fit can come to rest midway between two modes, with no valley to cross.
                apart &= path[-1] - np.min(path, axis=0) > _LEAST_VALLEY
            better = apart & (other - mass > gains)
            steps[better], gains[better] = there[better], (other - mass)[better]
        return steps, gains

    def moved(self, steps: np.ndarray) -> np.ndarray:
        effects = self.effects.copy()
        effects[:, self.own] += steps
        return effects

    def start(self, steps: np.ndarray) -> Start:
        effects = [*self.fit.effects[: self.k], self.moved(steps), *self.fit.effects[self.k + 1 :]]
        return replace(self.fit.start, u=np.concatenate([*map(flattened, effects)]))

    def modes(self, steps: np.ndarray, gains: np.ndarray) -> list[LevelMode]:
        shares, shifts, effects = special.expit(gains), self.shift(steps), self.moved(steps)
        order = np.lexsort([np.abs(shifts), self.codes])
        ends = np.searchsorted(self.codes[order], np.arange(len(steps)), side="right")
        return [
            LevelMode(
                self.k,
                int(level),
                effects[level],
                shares[level],
                self.rows.source[[row := order[ends[level] - 1]]],
                self.fitted[row] + shifts[row],
            )
            for level in np.flatnonzero(shares > _LEAST_LEVEL_SHARE)
        ]

    def _summed(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self.codes, values, len(self.effects))

    def shift(self, steps: np.ndarray) -> np.ndarray:
        return np.einsum("nm,nm->n", self.Z, steps[self.codes])

    def _squares(self, steps: np.ndarray) -> np.ndarray:
        return ((self.residuals - self.shift(steps)) / self.sigma) ** 2

    def _weights(self, steps: np.ndarray) -> np.ndarray:
        return self.rows.weight * (self.nu + 1) / (self.nu + self._squares(steps)) / self.sigma**2

    def _log_density(self, steps: np.ndarray) -> np.ndarray:
        misfit = self.rows.weight * (self.nu + 1) / 2 * np.log1p(self._squares(steps) / self.nu)
        return np.sum(steps * (self.score - steps @ self.precision / 2), axis=1) - self._summed(
            misfit
        )

    def _climb(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Reweight from these weights, and return the steps with the log mass around each."""
        size = self.Z.shape[1]
        for _ in range(_ROUNDS):
            weighted = self.Z.T * weights
            curvature = np.empty((len(self.effects), size, size))
            for i, j in zip(*np.triu_indices(size), strict=True):
                curvature[:, i, j] = curvature[:, j, i] = self._summed(weighted[i] * self.Z[:, j])
            curvature += self.precision
            score = self.score + np.transpose(
                [self._summed(one * self.residuals) for one in weighted]
            )
            steps = np.linalg.solve(curvature, score[..., None])[..., 0]
            weights = self._weights(steps)
        return steps, self._log_density(steps) - np.linalg.slogdet(curvature)[1] / 2
