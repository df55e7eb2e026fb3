"""Analyse each real perception data set from start to finish, and time every call."""

import argparse
import io
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import pyplot as plt

import bayeslogit as bl
from bayeslogit import chapter10
from benchmarks.cases import DATA

SAMPLING = {"seed": 1, "progress": False}
Steps = dict[str, Callable[[], Any]]  # Each gives a result to print, or the axes of a plot.


def vot() -> tuple[bl.Fit, Steps]:
    d = pd.read_csv(DATA / "perception/vot_categorization.csv")
    formula = "resp_p ~ center(vot) + factor(b_mean_vot) + (center(vot) | subject)"
    fit = bl.brm(formula, d, family="psychometric", **SAMPLING)
    return fit, {
        "boundaries": lambda: bl.boundary(fit, "vot", by="b_mean_vot"),
        "listeners": lambda: bl.boundary(fit, "vot", by=["b_mean_vot", "subject"]),
        "curve": lambda: bl.psychometric(fit, "vot"),
        "curves": lambda: bl.psychometric(fit, "vot", by="b_mean_vot").plot(),
    }


def voices() -> tuple[bl.Fit, Steps]:
    d = pd.read_csv(DATA / "perception/voice_gender.csv")
    cues = "(scale(f0) + scale(vtl))"
    formula = f"resp_female ~ {cues} * factor(resp_adult) + ({cues} | subject) + (1 | speaker)"
    fit = bl.brm(formula, d, family="bernoulli", **SAMPLING)
    return fit, {
        "weights": lambda: bl.cue_weights(fit, ["f0", "vtl"]),
        "listeners": lambda: bl.cue_weights(fit, ["f0", "vtl"], by="subject").plot(),
        "map": lambda: bl.territorial_map(fit, "vtl", "f0").plot(),
        "map by age": lambda: bl.territorial_map(fit, "vtl", "f0", by="resp_adult").plot(),
        "map by listener": lambda: bl.territorial_map(fit, "vtl", "f0", by="subject").plot(),
    }


def ratings() -> tuple[bl.Fit, Steps]:
    d = pd.read_csv(DATA / "perception/recognition_ratings.csv")
    formulas = ["rating ~ is_old + (is_old | subject)", "disc ~ 0 + is_old"]
    fit = bl.brm(formulas, d, family="cumulative", link="probit", **SAMPLING)
    return fit, {
        "typical": lambda: bl.signal_detection(fit, "is_old", present=1),
        "average": lambda: bl.signal_detection(fit, "is_old", present=1, listener="average"),
        "roc": lambda: bl.signal_detection(fit, "is_old", present=1, listener="average").plot(),
    }


def asynchrony() -> tuple[bl.Fit, Steps]:
    d = pd.read_csv(DATA / "perception/color_motion_asynchrony.csv")
    # Three observers are too few to estimate a population from.
    formula = "resp ~ (center(phase) + condition) * factor(subject)"
    fit = bl.brm(formula, d, family="psychometric", **SAMPLING)
    return fit, {
        "parameters": lambda: bl.psychometric(fit, "phase", by="subject"),
        "conditions": lambda: bl.boundary(fit, "phase", by="condition").contrast(),
        "curves": lambda: bl.psychometric(fit, "phase", by=["subject", "condition"]).plot(),
    }


def chapter_12() -> tuple[bl.Fit, Steps]:
    d = pd.read_csv(DATA / "book/exp_data.csv")
    cues = "scale(vtl) + scale(f0)"
    formula = f"C ~ {cues} + ({cues} | x | L) + (1 | y | S)"
    fit = bl.brm(formula, d, family="categorical", **SAMPLING)
    return fit, {
        "map": lambda: bl.territorial_map(fit, "vtl", "f0").plot(),
        "agreement": lambda: (
            bl.territorial_map(fit, "vtl", "f0").classify().category == d.C
        ).mean(),
        "boundary": lambda: bl.boundary(fit, "vtl", between=("w", "m")),
    }


def chapter_10() -> tuple[bl.Fit, Steps]:
    d = pd.read_csv(DATA / "book/exp_data.csv")
    fit = chapter10.model(chapter10.VTL_FORMULA, d).fit(**SAMPLING)
    return fit, {
        "means": lambda: fit.means("L"),
        "slopes": lambda: fit.slopes("vtl", "L"),
        "boundary": lambda: bl.boundary(fit, "vtl", by="L"),
        "average boundary": lambda: bl.boundary(fit, "vtl", listener="average"),
        "signal_detection": lambda: bl.signal_detection(fit, "A", present="adult", by="L"),
        "psychometric": lambda: bl.psychometric(fit, "vtl", by="L"),
        "cue_weights": lambda: bl.cue_weights(fit, ["vtl"], by="L"),
        "classify": lambda: bl.territorial_map(fit, "vtl", by="L").classify(),
        "map": lambda: bl.territorial_map(fit, "vtl", by="A").plot(),
        "map by listener": lambda: bl.territorial_map(fit, "vtl", by="L").plot(),
    }


ANALYSES = {one.__name__: one for one in (vot, voices, ratings, asynchrony, chapter_12, chapter_10)}


def analyse(name: str, figures: Path | None) -> None:
    start = time.perf_counter()
    fit, steps = ANALYSES[name]()
    seconds = {"read and fit": time.perf_counter() - start}
    print(f"\n== {name}: {len(fit.model.data):,} rows\n{fit.diagnostics}")
    for label, step in steps.items():
        start = time.perf_counter()
        result = step()
        if isinstance(result, plt.Axes | np.ndarray):
            plt.savefig(figures / f"{name} {label}.png" if figures else io.BytesIO())
            plt.close()
        else:
            print(f"\n{label}:\n{result}")
        seconds[label] = time.perf_counter() - start
    seconds["in all"] = sum(seconds.values())
    print(f"\nSeconds for {name}:\n{pd.Series(seconds).round(2).to_string()}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("analyses", nargs="+", choices=ANALYSES)
    parser.add_argument("--figures", type=Path, help="an existing folder to save the plots in")
    options = parser.parse_args()
    for name in options.analyses:
        analyse(name, options.figures)


if __name__ == "__main__":
    main()
