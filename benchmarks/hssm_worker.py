"""Fit the diffusion model of `studies.beside_hssm`: `hssm_worker.py FOLDER`, in HSSM's Python."""

import json
import sys
import time
from pathlib import Path

import hssm
import numpy as np
import nutpie
import pandas as pd

HALF = np.log(2)  # HSSM's `a` is half of brms's `bs`.
NAMES = {"v": "", "a": "bs_", "t": "ndt_"}


def model_of(file: Path) -> hssm.HSSM:
    def by_subject(name: str, link: str, centre: float, scale: float, spread: float) -> dict:
        group = {"name": "Normal", "mu": 0, "sigma": {"name": "HalfNormal", "sigma": spread}}
        prior = {"Intercept": {"name": "Normal", "mu": centre, "sigma": scale}, "1|subj": group}
        return {"name": name, "formula": f"{name} ~ 1 + (1|subj)", "link": link, "prior": prior}

    d = pd.read_csv(file)
    return hssm.HSSM(
        pd.DataFrame({"rt": d.rt, "response": 2 * d.acc - 1, "subj": d.subj}),
        model="ddm",
        loglik_kind="analytical",
        p_outlier=None,
        lapse=None,
        include=[
            by_subject("v", "identity", 1, 2, 1),
            by_subject("a", "log", 0.4 - HALF, 1, 0.5),
            by_subject("t", "log", -1.5, 1, 0.5),
        ],
    )


def seconds_a_gradient(model: hssm.HSSM) -> float:
    gradient, point = model.pymc_model.compile_dlogp(), model.pymc_model.initial_point()
    gradient(point)
    start = time.process_time()
    for _ in range(10):
        gradient(point)
    return (time.process_time() - start) / 10


def main(folder: Path) -> None:
    # Started anywhere else, a chain can stay where the non-decision time is after the responses.
    early = {"t_Intercept": np.array(-3.0), "t_1|subj_sigma": np.array(0.1)}
    compiled = nutpie.compile_pymc_model(
        model_of(folder / "some.csv").pymc_model, initial_points=early
    )
    start = time.process_time()
    trace = nutpie.sample(compiled, chains=4, draws=1000, seed=1, progress_bar=False)
    cpu, posterior = time.process_time() - start, trace.posterior
    draws = {"bias": posterior["z"].values}
    for theirs, ours in NAMES.items():
        draws[f"b_{ours}Intercept"] = posterior[f"{theirs}_Intercept"].values + HALF * (
            theirs == "a"
        )
        draws[f"sd_subj__{ours}Intercept"] = posterior[f"{theirs}_1|subj_sigma"].values
    steps = trace.sample_stats["n_steps"].sum() + trace.warmup_sample_stats["n_steps"].sum()
    found = {
        "cpu": cpu,
        "divergences": int(trace.sample_stats["diverging"].sum()),
        "gradients": int(steps),
        "gradient_on_all": seconds_a_gradient(model_of(folder / "all.csv")),
        "draws": {name: values.tolist() for name, values in draws.items()},
    }
    (folder / "found.json").write_text(json.dumps(found))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
