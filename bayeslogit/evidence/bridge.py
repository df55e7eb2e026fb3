"""The integral of a density, by bridge sampling along annealed paths. docs/method.md derives it.

Paths run from the proposal to the posterior, and from the posterior's draws back. Paths of one
step are plain bridge sampling, and the error falls as they lengthen.
"""

from dataclasses import dataclass
from math import ceil

import numpy as np
from scipy import optimize, special

from bayeslogit.assess.diagnostics import error_of_mean
from bayeslogit.evidence.proposal import Density
from bayeslogit.util.chunks import CHUNK_VALUES
from bayeslogit.util.progress import Bar
from bayeslogit.util.stopping import should_stop

AIM = 0.018  # for the error of the log, where that is cheap
NEEDED = 0.035  # so that a ratio of two has an error under 0.05
_CHEAP_STEPS = 40  # They take about as many gradients as a fit.
_MOST_STEPS = 2000
_PILOT_PATHS, _PILOT_STEPS = 24, 12
_ACCEPTANCE = 0.7
_MOMENTUM_KEPT = 0.5
_LAG = 4  # Measured: the error's square falls as 1 / (steps + this).


@dataclass(frozen=True)
class Estimate:
    """The log of a quantity, with its Monte Carlo standard error."""

    log: float
    error: float


@dataclass(frozen=True)
class Bridged(Estimate):
    is_sticky: bool  # Neighbouring draws' paths are alike, so better draws would help most.


class Walkers:
    """Points in the proposal's noise, each of which follows N(0, I) * exp(heat * ratio)."""

    def __init__(self, log_ratio: Density, noise: np.ndarray, rng: np.random.Generator) -> None:
        self._log_ratio, self._rng = log_ratio, rng
        self.noise, self.momentum = noise.copy(), rng.standard_normal(noise.shape)
        self.ratio, self.gradient = log_ratio(noise)

    def move(self, heat: float, stride: float) -> float:
        """Take a Metropolis step that is exact for the normal part. Return the share accepted."""
        here, rng = self.noise, self._rng
        angle = np.minimum(stride * rng.uniform(0.5, 1.5, (len(here), 1)), np.pi / 2)
        cos, sin, kick = np.cos(angle), np.sin(angle), heat * np.tan(angle / 2)
        fresh = np.sqrt(1 - _MOMENTUM_KEPT**2) * rng.standard_normal(here.shape)
        start = _MOMENTUM_KEPT * self.momentum + fresh
        speed = start + kick * self.gradient
        there = cos * here + sin * speed
        ratio, gradient = self._log_ratio(there)
        end = cos * speed - sin * here + kick * gradient
        energy = np.sum(there**2 + end**2 - here**2 - start**2, axis=1) / 2
        taken = heat * (ratio - self.ratio) - energy > -rng.exponential(size=len(here))
        for own, new in (here, there), (self.ratio, ratio), (self.gradient, gradient):
            own[taken] = new[taken]
        self.momentum = np.where(taken[:, None], end, -start)
        return float(taken.mean())


def integrate(
    log_ratio: Density,
    draws: np.ndarray,
    rng: np.random.Generator,
    *,
    patient: bool,
    progress: bool,
) -> Bridged:
    """`draws` are the posterior's, in the proposal's noise, as (chain, draw, element)."""
    starts, steps, stride = draws.reshape(-1, draws.shape[-1]), 1, 1.0
    while True:
        heats, total = np.linspace(0, 1, steps + 1), 2 * len(starts) * steps
        with Bar(desc="Bridging", total=total, delay=1, leave=False, disable=not progress) as bar:
            fresh = rng.standard_normal(starts.shape)
            forward = _log_weights(log_ratio, fresh, heats, stride, rng, bar)
            backward = -_log_weights(log_ratio, starts, heats[::-1], stride, rng, bar)
        found = _bridged(forward, backward.reshape(draws.shape[:2]))
        longer = _steps_needed(found.error, steps, np.median(backward) - np.median(forward))
        if not patient:
            longer = steps if found.error <= NEEDED else max(steps, min(longer, _CHEAP_STEPS))
        if longer == steps or (found.is_sticky and steps > 1):
            return found
        if steps == 1:
            stride = _tuned_stride(log_ratio, starts, rng)
        steps = longer


def _log_weights(
    log_ratio: Density,
    starts: np.ndarray,
    heats: np.ndarray,
    stride: float,
    rng: np.random.Generator,
    bar: Bar,
) -> np.ndarray:
    """Return the log importance weight of a path from each start, through these heats."""
    weights = []
    for some in np.array_split(starts, min(ceil(starts.size / CHUNK_VALUES), len(starts))):
        walkers, total = Walkers(log_ratio, some, rng), np.zeros(len(some))
        for heat, rise in zip(heats, np.diff(heats), strict=False):
            if should_stop():
                raise KeyboardInterrupt
            if heat != heats[0]:
                walkers.move(heat, stride)
            total += rise * walkers.ratio
            bar.update(len(some))
        weights.append(total)
    return np.concatenate(weights)


def _tuned_stride(log_ratio: Density, starts: np.ndarray, rng: np.random.Generator) -> float:
    walkers, stride = Walkers(log_ratio, rng.choice(starts, _PILOT_PATHS), rng), 1.0
    for _ in range(_PILOT_STEPS):
        stride *= np.exp(walkers.move(0.7, stride) - _ACCEPTANCE)
        stride = min(stride, np.pi / 2)
    return stride


def _bridged(forward: np.ndarray, backward: np.ndarray) -> Bridged:
    """Return the optimal bridge of Meng and Wong (1996) between equally many log weights."""

    def imbalance(log: float) -> float:
        ahead, behind = special.log_expit(forward - log), special.log_expit(log - backward)
        return special.logsumexp(ahead) - special.logsumexp(behind)

    every = np.append(forward, backward)
    every = every[np.isfinite(every)]
    log = optimize.brentq(imbalance, every.min() - 20, every.max() + 20, maxiter=2000)
    ahead, behind = (
        special.softmax(special.log_expit(gap)) * gap.size
        for gap in (forward - log, log - backward)
    )
    independent = np.std([ahead, behind.ravel()], axis=1) / np.sqrt(ahead.size)
    chained = error_of_mean(behind)
    return Bridged(log, float(np.hypot(independent[0], chained)), chained > 2 * independent[1])


def _steps_needed(error: float, steps: int, gap: float) -> int:
    """Return the next length of the paths, or the present one to stop."""
    if error <= AIM or (error <= NEEDED and steps >= _CHEAP_STEPS / 2):
        return steps
    # Paths that barely overlap have an error that says little, and their gap says more.
    at_present = min(error, 0.03 * np.sqrt(max(gap, 1)))
    for_aim, for_need = (
        ceil((steps + _LAG) * (at_present / (0.9 * end)) ** 2 - _LAG) for end in (AIM, NEEDED)
    )
    wanted = max(min(for_aim, _CHEAP_STEPS), for_need, steps + steps // 2 + 1)
    if steps == 1:  # A short trial tells whether very long paths are worth their time.
        return wanted if wanted < _MOST_STEPS / 5 else 2 * _CHEAP_STEPS
    return steps if for_need > _MOST_STEPS else min(wanted, _MOST_STEPS)
