"""Time the classical methods beside statsmodels: `python -m benchmarks.classical [table|glm]`."""

import argparse
import resource
import sys
import time
import timeit
import warnings
from functools import partial

import numpy as np
import pandas as pd

import bayeslogit as bl
from bayeslogit.classical import cue_methods
from bayeslogit.classical.cue_simulation import GRID, Listeners

LISTENERS, SAMPLE = 500_000, 500
FORMULA = "y ~ x * condition + order + vowel"


def cue_weighting_table() -> None:
    start = time.perf_counter()
    table = bl.simulate_cue_methods(LISTENERS, seed=1)
    seconds = time.perf_counter() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    megabytes = peak / (1e6 if sys.platform == "darwin" else 1e6 / 1024)
    print(table.round(2).to_string())
    print(f"{LISTENERS:,} listeners, all methods: {seconds:.1f} s, peak {megabytes:.0f} MB")
    looped = _logistic_loop() / SAMPLE * LISTENERS
    print(
        f"statsmodels, the three logistic methods only, scaled from {SAMPLE} listeners: "
        f"{looped:.0f} s, {looped / seconds:.0f} times as long"
    )


def _logistic_loop() -> float:
    import statsmodels.api as sm

    rng = np.random.default_rng(1)
    probabilities = Listeners.draw(SAMPLE, rng).probabilities()
    X, edge = sm.add_constant(GRID), cue_methods.on_edge(GRID)
    start = time.perf_counter()
    with warnings.catch_warnings(action="ignore"):  # It warns of each separated listener.
        for cells, trials in ((slice(None), 10), (edge, 10), (slice(None), 5)):
            for successes in rng.binomial(trials, probabilities[:, cells]):
                counts = np.column_stack([successes, trials - successes])
                sm.GLM(counts, X[cells], sm.families.Binomial()).fit(maxiter=25)
    return time.perf_counter() - start


def glm_times() -> None:
    import statsmodels.api as sm
    import statsmodels.formula.api as smf

    def ours(data: pd.DataFrame) -> pd.Series:
        return bl.glm(FORMULA, data).summary()["se"]

    def theirs(data: pd.DataFrame) -> pd.Series:
        return smf.glm(FORMULA, data, family=sm.families.Binomial()).fit().bse

    for rows, repeats in ((400, 50), (1_000_000, 3)):
        data = _trials(rows)
        mine, other = (
            min(timeit.repeat(partial(fit, data), number=1, repeat=repeats))
            for fit in (ours, theirs)
        )
        print(
            f"{rows:>9,} rows: bl.glm {1000 * mine:.1f} ms, statsmodels {1000 * other:.1f} ms, "
            f"{other / mine:.1f} times as long (best of {repeats})"
        )


def _trials(rows: int) -> pd.DataFrame:
    rng = np.random.default_rng(1)
    data = pd.DataFrame({"x": rng.normal(size=rows), "order": rng.integers(1, 17, rows)})
    data["condition"], data["vowel"] = rng.choice(["a", "b"], rows), rng.choice(list("aeiu"), rows)
    log_odds = 1.5 * data["x"] + (data["condition"] == "b") - 0.05 * data["order"]
    return data.assign(y=rng.binomial(1, bl.inv_logit(log_odds)))


if __name__ == "__main__":
    parts = {"table": cue_weighting_table, "glm": glm_times}
    parser = argparse.ArgumentParser(prog="python -m benchmarks.classical")
    parser.add_argument("part", nargs="?", choices=parts, help="both by default")
    chosen = parser.parse_args().part
    for name in [chosen] if chosen else parts:
        parts[name]()
