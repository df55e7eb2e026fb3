"""Pooled cue weights against a logistic fit for each of Boersma and Escudero's listeners."""

import argparse
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

import bayeslogit as bl
from bayeslogit.runner import Checkpoint, run_jobs

CUES = ["duration", "spectrum"]
TERMS = "center(duration) + center(spectrum)"
LISTENERS = 30


def compare(trials: int, seed: int) -> dict[str, float]:
    """Score both methods on one experiment: percent classed rightly, and degrees of error."""
    responses, truth = bl.simulate_cue_listeners(LISTENERS, trials=trials, seed=seed)
    formula = f"successes | trials(trials) ~ {TERMS} + ({TERMS} | listener)"
    sampling = {"seed": seed, "chains": 2, "cores": 1, "progress": False}
    fit = bl.brm(formula, responses, family="binomial", **sampling)
    pooled = bl.cue_weights(fit, CUES, by="listener", unit="raw")
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Separation")  # Such listeners keep their ratio.
        separate = bl.grid_cue_weights(responses, "successes", CUES, by="listener", trials="trials")

    angles = {
        "pooled": pooled.sel(measure="angle").table["median"],
        "separate": np.degrees(np.arctan(separate["ratio"])),
    }
    scores = {"trials": trials, "converged": 100.0 * fit.diagnostics.ok}
    for method, classes in [("pooled", pooled.classes), ("separate", separate)]:
        scores[f"{method}: % right"] = 100 * (classes["class"] == truth["class"]).mean()
        # A ratio gives its angle only to within half a turn.
        error = (angles[method] - np.degrees(np.arctan(truth["ratio"])) + 90) % 180 - 90
        scores[f"{method}: angle error"] = error.abs().mean()
    for score in ("% right", "angle error"):
        scores[f"difference: {score}"] = scores[f"pooled: {score}"] - scores[f"separate: {score}"]
    return {name: float(value) for name, value in scores.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--experiments", type=int, default=8, help="at each number of trials")
    parser.add_argument("--resume", type=Path, help="a folder that keeps finished experiments")
    options = parser.parse_args()
    checkpoint = Checkpoint(options.resume, "cue pooling") if options.resume else None
    outcome = run_jobs(compare, [2, 5, 10] * options.experiments, seed=1, checkpoint=checkpoint)
    scores = pd.DataFrame(outcome.results.values()).groupby("trials")
    print(f"{len(outcome.results)} experiments; failures: {outcome.failures or 'none'}")
    print(scores.agg(["mean", "sem"]).T.unstack().round(2).to_string())


if __name__ == "__main__":
    main()
