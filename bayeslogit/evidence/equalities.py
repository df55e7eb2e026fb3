"""The evidence that any function of the parameters is zero, from draws of posterior and prior.

The ratio of their densities at zero is the Bayes factor (Savage and Dickey). It is fitted as a
parabola within a window, which needs neither density and holds at the end of a range.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from bayeslogit.assess.diagnostics import error_of_mean
from bayeslogit.coefficients.hypotheses import PointEvidence
from bayeslogit.model import CheckedModel
from bayeslogit.model.draws import Draws
from bayeslogit.model.prior_draws import draw_prior
from bayeslogit.priors.distribution import Distribution
from bayeslogit.sampling import Sampler, Settings
from bayeslogit.sampling.attempts import best_attempt

Quantity = Callable[[Draws], np.ndarray]

PROMISED = 0.05  # the error of a log Bayes factor
_WINDOW = 0.45  # times the posterior's interquartile range, on either side
_FEWEST_DRAWS, _MOST_DRAWS = 2000, 100_000
_ROUND = 2500  # draws in each chain
_MOST_PRIOR_DRAWS = 5_000_000
_PRIOR_VALUES_AT_ONCE = 2**21
_WANTED_NEAR = 40_000  # of the prior's draws, within the window
_FEWEST_NEAR = 30
_USELESS = 0.5  # an error
_REMEDY = "Fit the model in which the equality holds, and use `bl.bayes_factor`."


def density_ratio(
    model: CheckedModel, draws: Draws, settings: Settings, quantity: Quantity, *, is_even: bool
) -> PointEvidence:
    """`is_even` says that the ratio has no slope at zero, which saves three draws in four."""
    rng = np.random.default_rng([settings.seed, 1])
    further = map(quantity, _further_draws(model, settings, rng))
    posterior = quantity(draws) if math.prod(draws.shape) >= _FEWEST_DRAWS else next(further)
    width = _WINDOW * float(np.ptp(np.quantile(posterior, [0.25, 0.75])))
    # The error is at least 1.5 over the root of the number of draws within the window.
    if np.mean(np.abs(posterior) < width) * _MOST_DRAWS < (1.5 / PROMISED) ** 2:
        return PointEvidence(note=f"it lies too far out in the posterior's tail. {_REMEDY}")
    prior, count = _near_zero(model, quantity, width, rng)
    if np.sum(np.abs(prior) < width / 8) < _FEWEST_NEAR:
        return PointEvidence(note=f"its prior has almost no draws that near. {_REMEDY}")

    powers = np.array([0, 2] if is_even else [0, 1, 2])
    samples = _Samples([posterior], prior, count, powers)
    while True:
        ratio, error, prior_error = samples.ratio(width)
        total, drawn = np.hypot(error, prior_error), samples.drawn
        if total < 0.8 * PROMISED or prior_error > error or drawn >= _MOST_DRAWS:
            break
        samples.rounds.append(next(further))
    few = f"too few of {drawn:,} draws of the posterior, or {count:,} of the prior, lie near it."
    if not total < _USELESS:
        return PointEvidence(note=f"{few} {_REMEDY}")
    return PointEvidence(np.log(ratio), total, "" if total < PROMISED else f"{few} {_REMEDY}")


def _further_draws(
    model: CheckedModel, settings: Settings, rng: np.random.Generator
) -> Iterator[Draws]:
    sampler = Sampler(model, model.spec, settings)
    while True:
        run = replace(settings, draws=_ROUND, seed=int(rng.integers(2**31)))
        yield best_attempt(model, sampler, run).draws


def _near_zero(
    model: CheckedModel, quantity: Quantity, width: float, rng: np.random.Generator
) -> tuple[np.ndarray, int]:
    """Return the prior's draws within the window, and how many were drawn."""
    # The quantity does not depend on the parameters with flat priors, so any other will do.
    proper = dict.fromkeys(model.prior.flat, Distribution("normal", (0, 1)))
    spec = model.with_prior(model.prior.with_given(proper)).spec
    batch = max(_PRIOR_VALUES_AT_ONCE // len(model.priors) // 8, 100)
    near, count = np.zeros(0), 0
    while len(near) < _WANTED_NEAR and count < _MOST_PRIOR_DRAWS:
        values = quantity(draw_prior(spec, rng, batch, effects=False))
        near, count = np.append(near, values[np.abs(values) < width]), count + batch
    return near, count


@dataclass(frozen=True, eq=False)
class _Samples:
    rounds: list[np.ndarray]  # of the posterior's draws, each (chain, draw)
    prior: np.ndarray  # its draws near zero
    count: int  # of all the prior's draws
    powers: np.ndarray  # of the parabola's terms

    @property
    def drawn(self) -> int:
        return sum(one.size for one in self.rounds)

    def ratio(self, width: float) -> tuple[float, float, float]:
        """Return the fit within the widest window that a narrower one does not contradict."""
        wide = self._fitted(width)
        while np.sum(np.abs(self.prior) < (width := width / 2)) >= _FEWEST_NEAR:
            narrow = self._fitted(width)
            if not abs(1 - wide[0] / narrow[0]) > 3 * np.hypot(*narrow[1:]):
                break
            wide = narrow
        return wide

    def _fitted(self, width: float) -> tuple[float, float, float]:
        """Return the ratio at zero, and its relative errors from the posterior and the prior."""

        def terms(values: np.ndarray) -> np.ndarray:
            scaled = values[..., None] / width
            return np.where(np.abs(scaled) < 1, scaled.clip(-1, 1) ** self.powers, 0)

        # Least squares: under the prior, the parabola gives each term its posterior mean.
        prior, rounds = terms(self.prior), list(map(terms, self.rounds))
        inverse = np.linalg.inv(prior.T @ prior / self.count)
        parabola = inverse @ sum(one.sum(axis=(0, 1)) for one in rounds) / self.drawn
        if (ratio := parabola[0]) <= 0:
            return np.nan, np.inf, 0
        errors = [error_of_mean(one @ inverse[0]) * one[..., 0].size for one in rounds]
        squares = np.sum((prior @ inverse[0] * (prior @ parabola)) ** 2) / self.count
        prior_error = np.sqrt((squares - ratio**2) / self.count)
        return ratio, float(np.linalg.norm(errors) / self.drawn / ratio), prior_error / ratio
