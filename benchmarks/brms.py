"""The baseline: brms's own program, at brms's defaults, built by CmdStan's own makefile.

brms is GPL, so its programs are generated here and kept in the cache, never in the repository.
Only CmdStan's time is counted. R's is left out, which favours brms.
"""

import hashlib
import json
import os
import re
import shutil
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pandas as pd
import stanli

from benchmarks.cases import Case
from benchmarks.measure import CHAINS, DRAWS, Run, summarise, timed
from checks import conda

SCRIPT = Path(__file__).with_name("brms_program.R")


def r_programs() -> Path:
    """Return the folder with Rscript. It has a prefix of its own, as rstan needs its own TBB."""
    specs = ["r-base=4.4", "r-brms=2.23", "r-jsonlite", "r-bh", "r-rcppeigen"]
    specs += ["r-rstan ==2.32.7 *_1", "tbb=2022.3"]  # Other builds of the two do not load together.
    return conda.environment("brms-2.23-rstan", specs) / "bin"


def _digest(*texts: str) -> str:
    return hashlib.sha256(repr(texts).encode()).hexdigest()[:16]


def _request(case: Case, frame: pd.DataFrame) -> dict[str, object]:
    labelled = frame.select_dtypes(exclude="number").astype("category")
    formulas = [case.formula] if isinstance(case.formula, str) else case.formula
    request = {
        "formulas": formulas,
        "family": case.family,
        "priors": [{"prior": text, "class": class_} for class_, text in case.priors.items()],
        "contrasts": case.contrasts,
        "levels": {name: list(map(str, x.cat.categories)) for name, x in labelled.items()},
        "nonlinear": case.nonlinear is not None,
    }
    if case.custom:  # Its ends are in its Stan.
        request |= {
            "custom": asdict(case.custom),
            "formulas": [re.sub(r"\| *ends\(.*?\)", "", one) for one in formulas],
        }
    return request | (asdict(case.nonlinear) if case.nonlinear else {})


def generate(case: Case) -> Path:
    """Return a folder with brms's `model.stan`, `data.json` and `names.json` for a case."""
    frame = case.frame()
    request, rows = json.dumps(_request(case, frame)), frame.to_csv(index=False)
    folder = conda.FOLDER / "benchmarks" / f"{case.name}-{_digest(request, rows)}"
    if not (folder / "names.json").exists():
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "request.json").write_text(request)
        (folder / "frame.csv").write_text(rows)
        subprocess.run([r_programs() / "Rscript", "--vanilla", SCRIPT], cwd=folder, check=True)
    return folder


def executable(case: Case) -> Path:
    program = generate(case) / "model.stan"
    built = program.parent.with_name(f"program-{_digest(program.read_text())}")
    if not built.exists():
        # conda-forge's CmdStan as it comes, with its own compiler and options.
        tools = conda.environment("untouched", ["cmdstan=2.39"]) / "bin"
        (compiler,) = tools.glob("*-conda-*-c++")
        variables = os.environ | {"PATH": f"{tools}:{os.environ['PATH']}", "CXX": compiler.name}
        with tempfile.TemporaryDirectory() as scratch:
            shutil.copy(program, scratch)
            target = Path(scratch, program.stem)
            make = ["make", "--silent", target]
            subprocess.run(
                make, cwd=tools / "cmdstan", env=variables, check=True, stdout=subprocess.PIPE
            )
            os.replace(shutil.move(target, f"{built}.part"), built)
    return built


def names(case: Case) -> dict[str, str]:
    """Map CmdStan's column names to the names in our summary."""
    renamed = case.nonlinear.names if case.nonlinear else {}
    labels = json.loads((generate(case) / "names.json").read_text())
    return {column: renamed.get(name, name) for column, name in labels.items()}


def baseline(case: Case, seed: int, *, reuse: bool = False) -> Run:
    """Run brms's program. With `reuse`, an earlier run on this machine stands in for it."""
    folder = generate(case)
    stored = folder / f"run-{seed}.json"
    if reuse and stored.exists():
        return Run(**json.loads(stored.read_text()))
    program, labels = executable(case), names(case)

    def run_chain(output: Path) -> None:
        arguments = [f"id={output.stem}", "random", f"seed={seed}", "method=sample"]
        files = ["data", "file=data.json", "output", f"file={output}"]
        subprocess.run([program, *arguments, *files], cwd=folder, check=True, capture_output=True)

    with tempfile.TemporaryDirectory() as scratch:
        outputs = [Path(scratch, f"{chain}.csv") for chain in range(1, CHAINS + 1)]
        with timed() as clock, ThreadPoolExecutor(os.cpu_count()) as pool:
            list(pool.map(run_chain, outputs))
        wanted = {*labels, "divergent__"}
        table = pd.concat(pd.read_csv(o, comment="#", usecols=wanted.__contains__) for o in outputs)
    divergences = int(table.pop("divergent__").sum())
    draws = {labels[column]: np.reshape(x.values, (CHAINS, DRAWS)) for column, x in table.items()}
    run = Run(clock.cpu, divergences, 0, summarise(draws))
    stored.write_text(json.dumps(asdict(run)))
    return run


def embedded_baseline(case: Case, seed: int) -> Run:
    """Run brms's program on stanli, which is the fastest way to run it. Nothing is compiled."""
    folder, labels = generate(case), names(case)
    code, data = (folder / "model.stan").read_text(), (folder / "data.json").read_text()
    with timed() as clock:
        model = stanli.Model(stan_code=code, data=data)
        fit = model.sample(chains=CHAINS, warmup=DRAWS, samples=DRAWS, seed=seed, refresh=0)
    draws = {}
    for column, name in labels.items():
        variable, _, index = column.partition(".")
        if variable in fit.variables:
            values = fit.draws(variable).reshape(CHAINS, DRAWS, -1)
            draws[name] = values[..., int(index or 1) - 1]
    return Run(clock.cpu, int(fit["divergent__"].sum()), 0, summarise(draws))
