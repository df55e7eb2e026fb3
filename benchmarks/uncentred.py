"""The CPU time of models in raw units, over that of their centred twins."""

import os
import warnings

import numpy as np
import pandas as pd
from scipy.special import expit

import bayeslogit as bl

SEEDS = range(5)


def cases():
    rng = np.random.default_rng(0)
    g, t, f = np.arange(640) // 32, np.arange(640) % 8 - 3.5, np.arange(640) // 8 % 2
    u = rng.normal(size=(3, 20))[:, g]
    eta = u[0] + (0.5 + 0.3 * u[1]) * t + (0.5 + 0.5 * u[2]) * f
    d = pd.DataFrame({"g": g, "x": 2014.5 + t, "f": np.array(["a", "b"])[f]})
    real = d.assign(y=eta + rng.normal(0, 0.5, 640))
    yield "years", "y ~ {x} + ({x}|g)", real, {}
    yield "years, brms's priors", "y ~ {x} + ({x}|g)", real, {"default_priors": "brms"}
    # Priors at year 0 then force the slopes' SD to nothing: another posterior, and a harder one.
    alike = d.assign(y=u[0] + 0.5 * t + rng.normal(0, 0.5, 640))
    yield "the same, equal slopes", "y ~ {x} + ({x}|g)", alike, {"default_priors": "brms"}
    yield "years by condition", "y ~ {x}*f + ({x}*f|g)", real, {}
    yield "a cubic in years", "y ~ {x} + I({x}^2) + I({x}^3) + (1|g)", real, {}
    yield "years, student", "y ~ {x} + ({x}|g)", real, {"family": "student"}
    hertz = d.assign(x=1550 + 50 * t, y=rng.binomial(10, expit(eta)), n=10)
    counted = "y | trials(n) ~ {x} + ({x}|g)"
    yield "hertz", counted, hertz, {"family": "binomial"}
    yield "hertz, brms's priors", counted, hertz, {"family": "binomial", "default_priors": "brms"}
    rated = hertz.assign(y=np.digitize(eta + rng.logistic(size=640), [-1, 0.5, 2]))
    yield "hertz, ratings", "y ~ {x} + ({x}|g)", rated, {"family": "cumulative"}


def cpu_seconds(formula: str, data: pd.DataFrame, seed: int, options: dict) -> float:
    before = sum(os.times()[:4])
    bl.brm(formula, data, seed=seed, progress=False, **options)
    return sum(os.times()[:4]) - before


def main() -> None:
    warnings.simplefilter("ignore", bl.DataWarning)
    for name, formula, data, options in cases():
        twins = [formula.format(x=x) for x in ("x", "center(x)")]
        times = [[cpu_seconds(one, data, seed, options) for one in twins] for seed in SEEDS]
        raw, centred = np.median(times, axis=0)
        print(f"{name:24}{raw:6.2f} s against {centred:5.2f} s: {raw / centred:.2f}", flush=True)


if __name__ == "__main__":
    main()
