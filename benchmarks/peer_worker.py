"""Fit one model with one peer: `peer_worker.py FOLDER`, in the peers' own Python.

The folder holds `request.json`. Each seed's draws, CPU seconds and divergences go to `SEED.npz`.
Compiling is left out of the time, as it is for us.
"""

import json
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import nutpie
import pandas as pd

Fitted = tuple[float, Any, dict[str, np.ndarray]]  # CPU seconds, the trace, draws by our names


def _timed(call: Callable[..., Any], *args: Any, **options: Any) -> tuple[float, Any]:
    start = time.process_time()  # Both samplers run their chains in threads.
    result = call(*args, **options)
    return time.process_time() - start, result


def brms_nutpie(request: dict[str, Any]) -> Iterator[Fitted]:
    folder = Path(request["brms_folder"])
    data = json.loads((folder / "data.json").read_text())
    model = nutpie.compile_stan_model(filename=str(folder / "model.stan"), cache=True)
    model = model.with_data(**data)
    for seed in request["seeds"]:
        options = {"chains": 4, "draws": 1000, "save_warmup": False, "progress_bar": False}
        cpu, trace = _timed(nutpie.sample, model, seed=seed, **options)
        draws = {}
        for column, name in request["brms_names"].items():
            variable, *position = column.split(".")
            if variable in trace.posterior:
                draws[name] = trace.posterior[variable].values[..., *(int(k) - 1 for k in position)]
        yield cpu, trace, draws


def _bambi_fitter(request: dict[str, Any], sampler: str) -> Callable[..., Any]:
    import bambi

    def prior(name: str, arguments: dict[str, Any]) -> bambi.Prior:
        nested = {key: prior(*value) for key, value in arguments.items() if isinstance(value, list)}
        return bambi.Prior(name, **(arguments | nested))

    frame = pd.read_csv(Path(request["brms_folder"]) / "frame.csv")
    frame = frame.astype(dict.fromkeys(request["factors"], "category"))
    priors = {term: prior(*value) for term, value in request["priors"].items()}
    model = bambi.Model(request["formula"], frame, family=request["family"], priors=priors)
    return lambda **options: model.fit(
        inference_method=sampler,
        chains=4,
        progressbar=False,
        compute_convergence_checks=False,
        **options,
    )


def _bambi_draws(trace: Any, renamed: dict[str, str]) -> dict[str, np.ndarray]:
    draws = {}
    for name, values in trace.posterior.data_vars.items():
        if name.startswith("1|"):
            if name.endswith("_sigma"):
                draws[f"sd_{name[2:].removesuffix('_sigma')}__Intercept"] = values.values
        elif values.ndim == 2:
            draws[renamed.get(name, f"b_{name}")] = values.values
        else:
            for k, level in enumerate(values[values.dims[2]].values):
                draws[f"b_{name}{level}"] = values.values[..., k]
    return draws


def bambi_nutpie(request: dict[str, Any]) -> Iterator[Fitted]:
    fit, sample, seconds = _bambi_fitter(request, "nutpie"), nutpie.sample, []

    def timed_sample(*args: Any, **options: Any) -> Any:
        cpu, trace = _timed(sample, *args, **options)
        seconds.append(cpu)
        return trace

    for seed in request["seeds"]:
        with mock.patch.object(nutpie, "sample", timed_sample):
            trace = fit(random_seed=seed)
        yield seconds.pop(), trace, _bambi_draws(trace, request["renamed"])


def bambi_numpyro(request: dict[str, Any]) -> Iterator[Fitted]:
    fit, seconds = _bambi_fitter(request, "numpyro"), []

    import jax
    from jax._src.interpreters.pxla import ExecuteReplicated

    # JAX compiles inside the call, so only the running of its compiled programs is timed.
    execute = ExecuteReplicated.__call__

    def timed_execute(*args: Any) -> Any:
        cpu, result = _timed(lambda: jax.block_until_ready(execute(*args)))
        seconds.append(cpu)
        return result

    for seed in request["seeds"]:
        jax.clear_caches()  # A cached program would run by a shortcut, untimed.
        seconds.clear()
        with mock.patch.object(ExecuteReplicated, "__call__", timed_execute):
            trace = fit(random_seed=seed)
        yield sum(seconds), trace, _bambi_draws(trace, request["renamed"])


if __name__ == "__main__":
    here = Path(sys.argv[1])
    asked = json.loads((here / "request.json").read_text())
    peer = {one.__name__: one for one in (brms_nutpie, bambi_nutpie, bambi_numpyro)}[asked["peer"]]
    for number, (seconds, result, named) in zip(asked["seeds"], peer(asked), strict=True):
        divergences = int(result.sample_stats["diverging"].sum())
        np.savez(here / f"{number}.npz", cpu=seconds, divergences=divergences, **named)
