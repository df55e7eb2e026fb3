"""Seconds for every public call, and for the import, on a small and a large real data set.

Both are from one experiment on voice onset time: 4 listeners (888 rows), and all 138 (30,636).
A result is timed with its table or its drawn figure, since many are worked out on demand.
"""

import argparse
import io
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
import pandas as pd

import bayeslogit as bl
from benchmarks import measure
from benchmarks.cases import DATA

SIZES = {"small": 4, "large": 138}
FORMULA = "resp_p ~ scale(vot) + scale(trial) + word_pair + (scale(vot) | subject)"
CUES = ["vot", "trial"]
Calls = Iterator[tuple[str, Callable[[], Any]]]


def _of_a_fit(fit: bl.Fit, data: pd.DataFrame, file: Path) -> Calls:
    strangers = data.assign(subject=-data.subject)
    yield "Model", lambda: bl.Model(FORMULA, data, family="bernoulli")
    yield "model.priors", lambda: fit.model.priors
    yield "model.stancode", fit.model.stancode
    yield "repr(fit)", lambda: (repr(fit), fit._repr_html_())
    for name in ("summary", "draws", "to_idata", "fixef", "sds", "predict", "residuals", "r2"):
        yield f"fit.{name}", getattr(fit, name)
    for name in ("banova", "loo", "waic", "check", "plot", "plot_traces"):
        yield f"fit.{name}", getattr(fit, name)
    for name in ("ranef", "coef", "correlations"):
        yield f"fit.{name}", lambda name=name: getattr(fit, name)("subject")
    yield "fit.coef.plot", lambda: fit.coef("subject").plot()
    yield "fit.coef.for_paper", lambda: fit.coef("subject").for_paper()
    yield "fit.hypothesis", lambda: fit.hypothesis("Intercept > 0", group="subject")
    yield "fit.predict(response)", lambda: fit.predict(kind="response")
    yield "fit.predict(new levels)", lambda: fit.predict(strangers, new_levels="sample")
    yield "fit.plot_effects", lambda: fit.plot_effects("vot")
    yield "compare", lambda: bl.compare({"a": fit, "b": fit})
    yield "fit.save", lambda: fit.save(file)
    yield "load", lambda: bl.load(file)
    yield "Study.from_pilot.simulate", lambda: bl.Study.from_pilot(fit, data).simulate(seed=1)


def _perception(fit: Any, data: pd.DataFrame, name: str, by: str) -> Calls:
    calls = {
        "means": lambda: fit.means("word_pair").contrast(),
        "slopes": lambda: fit.slopes("vot", by),
        "boundary": lambda: bl.boundary(fit, "vot", by=by),
        "boundary.plot": lambda: bl.boundary(fit, "vot", by=by).plot(),
        "psychometric": lambda: bl.psychometric(fit, "vot", by=by),
        "psychometric.plot": lambda: bl.psychometric(fit, "vot", by="word_pair").plot(),
        "signal_detection": lambda: bl.signal_detection(fit, "vot", present=40, absent=0, by=by),
        "cue_weights": lambda: bl.cue_weights(fit, CUES, by=by),
        "cue_weights.plot": lambda: bl.cue_weights(fit, CUES, by=by).plot(),
        "territorial_map.plot": lambda: bl.territorial_map(fit, *CUES).plot(),
        "territorial_map.classify": lambda: bl.territorial_map(fit, *CUES).classify(data),
    }
    for label, call in calls.items():
        yield f"{label} ({name})", call


def _classical(data: pd.DataFrame) -> Calls:
    fit, smaller = bl.glm("resp_p ~ vot + trial + word_pair", data), bl.glm("resp_p ~ vot", data)
    counts = data.groupby("vot").resp_p.agg(["sum", "size"])
    yield "glm", lambda: repr(bl.glm("resp_p ~ vot + trial + word_pair", data))
    for name in ("summary", "anova", "odds_ratios", "predict", "residuals", "cooks_distance"):
        yield f"glm.{name}", getattr(fit, name)
    yield "glm.binned_residuals", fit.binned_residuals
    yield "lrt", lambda: bl.lrt(smaller, fit)
    yield "wilson_regression", lambda: bl.wilson_regression(counts.index, *counts.T.values).plot()
    yield "interaction_plot", lambda: bl.interaction_plot(data, "vot", "word_pair", "resp_p")
    grid = bl.simulate_cue_listeners(data.subject.nunique(), trials=5, seed=1)[0]
    cues, options = ["duration", "spectrum"], {"by": "listener", "trials": "trials"}
    yield "grid_cue_weights", lambda: bl.grid_cue_weights(grid, "successes", cues, **options)
    yield "simulate_cue_methods", lambda: bl.simulate_cue_methods(len(data), seed=1)
    yield from _perception(fit, data, "glm", "word_pair")


def _seconds(call: Callable[[], Any]) -> float:
    from matplotlib import pyplot as plt

    with measure.timed() as clock:
        getattr(call(), "table", None)
        for number in plt.get_fignums():
            plt.figure(number).savefig(io.BytesIO())
    plt.close("all")
    return clock.wall


def time_calls(data: pd.DataFrame) -> dict[str, float]:
    with measure.timed() as clock:
        fit = bl.brm(FORMULA, data, family="bernoulli", seed=1, progress=False)
    with tempfile.TemporaryDirectory() as folder:
        calls = [
            *_of_a_fit(fit, data, Path(folder, "fit.nc")),
            *_perception(fit, data, "brm", "subject"),
            *_classical(data),
        ]
        return {"brm": clock.wall} | {name: _seconds(call) for name, call in calls}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=list(SIZES))
    parser.add_argument("--csv", type=Path, help="also write the table here")
    options = parser.parse_args()
    matplotlib.use("Agg")
    warnings.simplefilter("ignore", bl.BayesLogitWarning)
    print(measure.machine())
    importing = [sys.executable, "-c", "import bayeslogit; bayeslogit.brm"]
    imports = [_seconds(lambda: subprocess.check_call(importing)) for _ in range(3)]
    print(f"import bayeslogit, with Python's own start: {np.median(imports):.2f} s")
    data = pd.read_csv(DATA / "perception/vot_categorization.csv")
    measure.warm_up(FORMULA, data[:500], family="bernoulli")
    times = {size: time_calls(data[data.subject <= SIZES[size]]) for size in options.sizes}
    table = pd.DataFrame(times).sort_values(options.sizes[-1], ascending=False)
    table = table.rename_axis("call").reset_index()
    measure.show(table)
    print("The first size's times include imports that are put off until a call needs them.")
    print("fit.kfold and Study.power take one fit's time for each fold or replication.")
    if options.csv:
        table.to_csv(options.csv, index=False)


if __name__ == "__main__":
    main()
