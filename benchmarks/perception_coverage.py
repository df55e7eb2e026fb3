"""How often the perception calls' 95% intervals hold the truth, over simulated experiments.

The truths are worked out by hand here, and the models have the default priors.
"""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

import bayeslogit as bl
from bayeslogit.runner import Checkpoint, run_jobs

Claims = dict[str, tuple[Any, Any]]  # By name: a result, and its true value in each row.
LISTENERS = 16


def _design(**columns: Any) -> pd.DataFrame:
    levels = {"L": range(LISTENERS), **columns}
    return pd.MultiIndex.from_product(levels.values(), names=levels).to_frame(index=False)


def categorisation(rng: np.random.Generator, **sampling: Any) -> tuple[bl.Fit, Claims]:
    """Two cues and a context, with listeners who differ in their boundary and both weights."""
    d = _design(vot=[0, 10, 20, 30, 40], f0=[100, 150, 200], context=["fast", "slow"]).assign(n=4)
    typical, spread, shift = np.array([0.4, 0.14, 0.016]), np.array([0.6, 0.03, 0.005]), -1.2
    start, vot, f0 = rng.normal(typical, spread, (LISTENERS + 1, 3)).T  # The last is never heard.
    eta = start[d.L] + vot[d.L] * (d.vot - 20) + f0[d.L] * (d.f0 - 150)
    d["k"] = rng.binomial(d.n, special.expit(eta + shift * (d.context == "slow")))
    cues = "center(vot) + center(f0)"
    fit = bl.brm(
        f"k | trials(n) ~ {cues} + context + ({cues} | L)", d, family="binomial", **sampling
    )

    logits = typical[0] + np.array([0, shift])
    own = 20 - (start + shift / 2) / vot
    boundaries = bl.boundary(fit, "vot", by="context")
    weights = bl.cue_weights(fit, ["vot", "f0"], unit="range")
    angles = bl.cue_weights(fit, ["vot", "f0"], unit="range", by="L").sel(measure="angle")
    detection = bl.signal_detection(fit, "context", present="fast")
    z = special.ndtri(special.expit(logits))
    return fit, {
        "means": (fit.means("context"), logits),
        "slopes": (fit.slopes("vot"), typical[1]),
        "boundary": (boundaries, 20 - logits / typical[1]),
        "boundary contrast": (boundaries.contrast(), shift / typical[1]),
        "boundary by listener": (bl.boundary(fit, "vot", by="L"), own[:-1]),
        "boundary of a new listener": (bl.boundary(fit, "vot", listener="new"), own[-1]),
        "cue weights": (weights[["vot", "f0"]], typical[1:] * [40, 100]),
        "cue ratio": (weights["ratio"], 40 * typical[1] / (100 * typical[2])),
        "cue angle by listener": (angles, np.degrees(np.arctan2(40 * vot, 100 * f0))[:-1]),
        "d' (logit model)": (detection["d_prime"], z[0] - z[1]),
        "criterion (logit model)": (detection["criterion"], -z.mean()),
    }


def ratings(rng: np.random.Generator, **sampling: Any) -> tuple[bl.Fit, Claims]:
    """Four ratings, and a signal that is more variable than the noise."""
    d = _design(old=[0, 1], trial=range(40))
    separation, sd_ratio, criteria = 1.3, 1.3, np.array([-0.2, 0.6, 1.4])
    bias = rng.normal(0, 0.3, LISTENERS)[d.L]
    strength = rng.normal(bias + separation * d.old, sd_ratio**d.old)
    d["rating"] = 1 + np.searchsorted(criteria, strength)
    formulas = ["rating ~ old + (1 | L)", "disc ~ 0 + old"]
    fit = bl.brm(formulas, d, family="cumulative", link="probit", **sampling)
    found = bl.signal_detection(fit, "old", present=1)
    return fit, {
        "d'": (found["d_prime"], (separation - criteria[1]) / sd_ratio + criteria[1]),
        "separation": (found["separation"], separation),
        "sd_ratio": (found["sd_ratio"], sd_ratio),
        "auc": (found.auc, special.ndtr(separation / np.hypot(1, sd_ratio))),
    }


def lapses(rng: np.random.Generator, **sampling: Any) -> tuple[bl.Fit, Claims]:
    """Two alternatives, a lapse rate, and listeners who differ in their threshold."""
    d = _design(level=range(9)).assign(n=30)
    midpoint, width, lapse = 3.5, 1.2, 0.04
    own = rng.normal(midpoint, 0.5, LISTENERS)[d.L]
    d["k"] = rng.binomial(d.n, 0.5 + (0.5 - lapse) * special.ndtr((d.level - own) / width))
    formulas = ["k | trials(n) ~ level + (1 | L)", "guess = 0.5"]
    fit = bl.brm(formulas, d, family="psychometric", link="probit", **sampling)
    found = bl.psychometric(fit, "level")
    threshold = midpoint + width * special.ndtri(0.3 / (0.5 - lapse))
    return fit, {
        "midpoint": (found["midpoint"], midpoint),
        "slope": (found["slope"], (0.5 - lapse) / (width * np.sqrt(2 * np.pi))),
        "jnd": (found["jnd"], width * special.ndtri(0.75)),
        "lapse": (found["lapse"], lapse),
        "80% threshold": (bl.boundary(fit, "level", p=0.8), threshold),
    }


EXPERIMENTS: dict[str, Callable] = {one.__name__: one for one in (categorisation, ratings, lapses)}


def replicate(name: str, seed: int) -> dict[str, float]:
    """Return the share of each result's rows whose interval holds the truth."""
    sampling = {"seed": seed, "chains": 2, "cores": 1, "progress": False}
    fit, claims = EXPERIMENTS[name](np.random.default_rng(seed), **sampling)
    covered = {
        label: float(((result.table["q2.5"] < truth) & (truth < result.table["q97.5"])).mean())
        for label, (result, truth) in claims.items()
    }
    covered["all"] = float(np.mean(list(covered.values())))
    retried = float(fit.diagnostics.retries > 0)
    return covered | {"fits that converged": float(fit.diagnostics.ok), "fits retried": retried}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("experiment", choices=EXPERIMENTS)
    parser.add_argument("--replications", type=int, default=100)
    parser.add_argument("--resume", type=Path, help="a folder that keeps finished replications")
    options = parser.parse_args()
    checkpoint = Checkpoint(options.resume, options.experiment) if options.resume else None
    jobs = [options.experiment] * options.replications
    outcome = run_jobs(replicate, jobs, seed=1, checkpoint=checkpoint)
    shares = 100 * pd.DataFrame(outcome.results.values())
    print(f"{len(shares)} experiments; failures: {outcome.failures or 'none'}")
    print(pd.DataFrame({"percent": shares.mean(), "mc_error": shares.sem()}).round(1))


if __name__ == "__main__":
    main()
