"""Boersma and Escudero's simulated listeners, and their contest of cue-weighting methods."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special

from bayeslogit.classical import cue_methods
from bayeslogit.results.reliance import reliance_class, reliance_ratio
from bayeslogit.util.options import whole_number

# (duration, spectrum) of the 49 stimuli, duration running fastest.
GRID = np.array([(duration, spectrum) for spectrum in range(1, 8) for duration in range(1, 8)])
_METHODS = (
    "logistic_grid_10",
    "logistic_edge_10",
    "difference_edge_10",
    "logistic_grid_5",
    "linear_grid_10",
    "linear_edge_10",
    "linear_grid_5",
    "difference_edge_10_nearlogit",
    "difference_edge_10_arcsine",
    "linear_edge_10_nearlogit",
    "linear_edge_10_arcsine",
)
_BATCH = 4000  # Listeners at a time: memory stays constant, and the arrays fit the CPU's cache.


@dataclass(frozen=True)
class Listeners:
    """Listeners whose log-odds of /i/ are `weights @ (cues - midpoints)`."""

    weights: np.ndarray  # (listeners, 2)
    midpoints: np.ndarray  # (listeners, 2)

    @classmethod
    def draw(cls, count: int, rng: np.random.Generator) -> Listeners:
        """Draw listeners who each tell two Gaussian categories apart as well as can be done."""
        slope = 16 ** rng.uniform(-1, 1, count)
        midpoints = rng.uniform(2.5, 5.5, (count, 2))
        distance = rng.uniform(2.4, 4.8, count)
        spreads = rng.uniform(0.6, 2.4, (count, 2))
        along_duration = distance / np.hypot(1, slope)
        separation = np.column_stack([along_duration, along_duration * slope])
        return cls(separation / spreads**2, midpoints)

    def probabilities(self) -> np.ndarray:
        """Return (listeners, cells): the probability of /i/ for each stimulus of `GRID`."""
        at_midpoint = (self.weights * self.midpoints).sum(axis=1, keepdims=True)
        return special.expit(self.weights @ GRID.T - at_midpoint)


def simulate_cue_listeners(
    listeners: int, *, trials: int = 10, seed: int | None = None
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Simulate a vowel experiment on a 7 by 7 grid, with the listeners of `simulate_cue_methods`.

    Parameters
    ----------
    listeners : int
        How many listeners.
    trials : int, default 10
        Presentations of each stimulus to each listener.
    seed : int, optional

    Returns
    -------
    responses : DataFrame
        A row for each `listener` and stimulus (`duration` and `spectrum`, steps 1 to 7), with the
        `successes` (/i/ responses) among its `trials`.
    truth : DataFrame
        By listener: the true `duration` and `spectrum` weights in log-odds a step, their `ratio`
        and its `class`.
    """
    listeners = whole_number("listeners", listeners, 1)
    trials = whole_number("trials", trials, 1)
    rng = _generator(seed)
    drawn = Listeners.draw(listeners, rng)
    ids = pd.RangeIndex(1, listeners + 1, name="listener")
    responses = pd.DataFrame(np.tile(GRID, (listeners, 1)), columns=["duration", "spectrum"])
    responses.insert(0, "listener", ids.repeat(len(GRID)))
    responses["successes"] = rng.binomial(trials, drawn.probabilities()).ravel()
    responses["trials"] = trials
    truth = pd.DataFrame(drawn.weights, index=ids, columns=["duration", "spectrum"])
    truth["ratio"] = reliance_ratio(*drawn.weights.T)
    truth["class"] = reliance_class(*drawn.weights.T)
    return responses, truth


def simulate_cue_methods(listeners: int, *, seed: int | None = None) -> pd.Series:
    """Score each cue-weighting method on simulated listeners, as Boersma and Escudero (2005) did.

    Parameters
    ----------
    listeners : int
        How many listeners. The published table has 500,000.
    seed : int, optional

    Returns
    -------
    Series
        The percentage of listeners put in their true class. A key such as
        ``linear_edge_10_arcsine`` names the method, the stimuli (all 49 of the grid, or the 24 on
        its edge), the trials for each stimulus and any transform of the response shares.
    """
    listeners = whole_number("listeners", listeners, 1)
    rng = _generator(seed)
    correct: Counter[str] = Counter()
    for start in range(0, listeners, _BATCH):
        drawn = Listeners.draw(min(_BATCH, listeners - start), rng)
        truth = reliance_class(*drawn.weights.T)
        for key, reliances, _ in estimate_by_every_method(drawn, rng):
            correct[key] += int((reliance_class(*reliances.T) == truth).sum())
    return (100 * pd.Series(correct, name="percent_correct") / listeners).rename_axis("method")


def estimate_by_every_method(
    listeners: Listeners, rng: np.random.Generator
) -> Iterator[tuple[str, np.ndarray, np.ndarray | None]]:
    """Run the experiment once. Yield each method's key, reliances and any separated listeners."""
    probabilities = listeners.probabilities()
    of_five = rng.binomial(5, probabilities)
    counts = {5: of_five, 10: of_five + rng.binomial(5, probabilities)}
    chosen = {"grid": np.ones(len(GRID), dtype=bool), "edge": cue_methods.on_edge(GRID)}
    for key in _METHODS:
        method, stimuli, number, *transform = key.split("_")
        trials = int(number)
        cells, successes = GRID[chosen[stimuli]], counts[trials][:, chosen[stimuli]]
        if method == "logistic":
            fits = cue_methods.logistic_fits(cells, successes, np.full(len(cells), trials))
            yield key, fits.coefficients[:, 1:], fits.separated
            continue
        shares = cue_methods.TRANSFORMS[transform[0] if transform else None](successes / trials)
        if method == "linear":
            yield key, cue_methods.linear_fits(cells, shares)[:, 1:], None
        else:
            yield key, cue_methods.edge_differences(cells, shares, full_corners=False), None


def _generator(seed: int | None) -> np.random.Generator:
    return np.random.default_rng(None if seed is None else whole_number("seed", seed, 0))
