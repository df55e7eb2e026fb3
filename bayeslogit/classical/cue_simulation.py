"""Boersma and Escudero's simulated listeners, and their contest of cue-weighting methods."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special

from bayeslogit.classical import cue_methods
from bayeslogit.errors import BayesLogitError
from bayeslogit.posterior.reliance import reliance_class, reliance_ratio

# (duration, spectrum) of the 49 stimuli, duration running fastest.
GRID = np.array([(duration, spectrum) for spectrum in range(1, 8) for duration in range(1, 8)])
_BATCH = 4000  # Listeners at a time: memory stays constant, and the arrays fit the CPU's cache.


@dataclass(frozen=True)
class Listeners:
    """Listeners whose log-odds of /i/ are `weights @ (cues - midpoints)`."""

    weights: np.ndarray  # (listeners, 2)
    midpoints: np.ndarray  # (listeners, 2)

    @classmethod
    def draw(cls, count: int, rng: np.random.Generator) -> "Listeners":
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
    _require_count(listeners, "listeners")
    _require_count(trials, "trials")
    rng = np.random.default_rng(seed)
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
    _require_count(listeners, "listeners")
    rng = np.random.default_rng(seed)
    correct: Counter[str] = Counter()
    for start in range(0, listeners, _BATCH):
        drawn = Listeners.draw(min(_BATCH, listeners - start), rng)
        truth = reliance_class(*drawn.weights.T)
        for key, reliances in estimate_by_every_method(drawn, rng):
            correct[key] += int((reliance_class(*reliances.T) == truth).sum())
    return (100 * pd.Series(correct, name="percent_correct") / listeners).rename_axis("method")


def estimate_by_every_method(
    listeners: Listeners, rng: np.random.Generator
) -> Iterator[tuple[str, np.ndarray]]:
    """Run the experiment once, and yield each method's key and (listeners, 2) reliances."""
    probabilities = listeners.probabilities()
    of_five = rng.binomial(5, probabilities)
    of_ten = of_five + rng.binomial(5, probabilities)
    edge = cue_methods.on_edge(GRID)
    experiments = {
        "grid_10": (GRID, of_ten, 10),
        "edge_10": (GRID[edge], of_ten[:, edge], 10),
        "grid_5": (GRID, of_five, 5),
    }
    for name, (cells, successes, trials) in experiments.items():
        fits = cue_methods.logistic_fits(cells, successes, np.full(len(cells), trials))
        yield f"logistic_{name}", fits.coefficients[:, 1:]
        if name != "edge_10":
            yield f"linear_{name}", cue_methods.linear_fits(cells, successes / trials)[:, 1:]
    for transform, apply in cue_methods.TRANSFORMS.items():
        name = f"edge_10_{transform}" if transform else "edge_10"
        shares = apply(of_ten[:, edge] / 10)
        yield (
            f"difference_{name}",
            cue_methods.edge_differences(GRID[edge], shares, full_corners=False),
        )
        yield f"linear_{name}", cue_methods.linear_fits(GRID[edge], shares)[:, 1:]


def _require_count(value: object, name: str) -> None:
    if not isinstance(value, int | np.integer) or isinstance(value, bool) or value < 1:
        raise BayesLogitError(f"`{name}` must be a whole number, 1 or more, not {value!r}.")
