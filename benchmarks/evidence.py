"""Bayes factors: are they right, is their stated error true, and how long do they take?

n400:        the three known values, by each route, on ten seeds.
errors:      the spread over seeds against the stated error, on the timed models.
calibration: the mean posterior probability of a model, over data from it and from its rival.
brms:        CPU time beside brms with bridgesampling, and the time of a sweep over 11 priors.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import special, stats

import bayeslogit as bl
from bayeslogit.evidence.factors import Evidence
from bayeslogit.runner import run_jobs
from bayeslogit.sampling import Settings
from benchmarks import brms
from benchmarks.cases import CASES, DATA
from benchmarks.measure import machine, timed, warm_up

N400 = DATA / "studies" / "n400.csv"
KNOWN = {1: 33.9, 5: 50.9, 50: 5.81}  # by the scale of the slope's prior; each is good to 1.5%
SWEEP = [f"normal(0, {scale})" for scale in (1, 1.5, 2, 2.5, 5, 8, 10, 20, 40, 50, 100)]
FALSE_ALARM = 0.001


def n400_fit(scale: float | None, seed: int) -> bl.Fit:
    """Without a scale, the model has no population-level slope."""
    d = pd.read_csv(N400).eval("c = cloze - cloze.mean()")
    texts = {"Intercept": "normal(2, 5)", "sigma": "normal(10, 5)", "sd": "normal(0, 2)"}
    texts |= {"cor": "lkj(4)"} | ({"b": f"normal(0, {scale})"} if scale else {})
    priors = [bl.prior(text, class_) for class_, text in texts.items()]
    formula = f"n400 ~ {'c' if scale else 1} + (c|subj) + (c|item)"
    return bl.brm(formula, d, prior=priors, seed=seed, cores=1, progress=False)


def _jobs(work, jobs: list) -> list:
    outcome = run_jobs(work, jobs, seed=1)
    if outcome.failures:
        raise RuntimeError(outcome.failures)
    return [outcome.results[number] for number in range(len(jobs))]


def _routes(_: int, seed: int) -> list[tuple]:
    null, rows = n400_fit(None, seed), []
    for scale in KNOWN:
        fit = n400_fit(scale, seed)
        found = {"term": fit.bayes_factor("c"), "two fits": bl.bayes_factor(fit, null)}
        rows += [(route, scale, one.log, one.error) for route, one in found.items()]
    sweep = fit.bayes_factor("c", priors=[f"normal(0, {scale})" for scale in KNOWN]).table
    return [*rows, *zip(["sweep"] * 3, KNOWN, sweep["log"], sweep["error"], strict=True)]


def _spread(rows: pd.DataFrame) -> dict[str, float]:
    squares = np.sum(((rows["log"] - rows["log"].mean()) / rows["error"]) ** 2)
    below = stats.chi2.cdf(squares, len(rows) - 1)
    spread = {"stated": rows["error"].mean(), "spread": rows["log"].std()}
    return spread | {"p": 2 * min(below, 1 - below)}


def n400(seeds: int = 10) -> bool:
    rows = [row for part in _jobs(_routes, list(range(seeds))) for row in part]
    table = pd.DataFrame(rows, columns=["route", "scale", "log", "error"])
    table["bf"] = np.exp(table["log"])
    table["miss"] = (table.bf / table.scale.map(KNOWN) - 1).abs()
    summary = pd.DataFrame(
        {
            key: {"least": own.bf.min(), "most": own.bf.max(), "miss": own.miss.max()}
            | _spread(own)
            for key, own in table.groupby(["route", "scale"])
        }
    ).T
    print(summary.round(3))
    return bool(summary.miss.max() < 0.1 and summary.p.min() > FALSE_ALARM)


def _one_integral(name: str, seed: int) -> tuple:
    case = CASES[name]
    model = bl.Model(case.formula, case.frame(), **case.options | {"default_priors": "scaled"})
    evidence = Evidence(model.checked, Settings(seed=seed, cores=1, progress=False))
    with timed() as clock, warnings.catch_warnings(action="ignore", category=bl.BayesLogitWarning):
        found = evidence.marginal_likelihood()
    return name, found.log, found.error, clock.cpu, bool(found.advice)


def errors(seeds: int = 8) -> bool:
    names = [name for name, case in CASES.items() if case.part != "other"]
    columns = ["model", "log", "error", "cpu", "advised"]
    table = pd.DataFrame(_jobs(_one_integral, names * seeds), columns=columns)
    models = table.groupby("model", sort=False)
    summary = pd.DataFrame({name: _spread(own) for name, own in models}).T
    summary = summary.assign(cpu=models.cpu.median(), advised=models.advised.sum())
    ratio = np.sqrt(np.mean((summary.spread / summary.stated) ** 2))
    print(summary.round(3), f"\nSpread over stated error, in root mean square: {ratio:.2f}")
    return bool(summary.p.min() > FALSE_ALARM and table["error"].max() < 0.05 / np.sqrt(2))


def _design() -> pd.DataFrame:
    """Unbalanced, with crossed groups and an uncentred predictor."""
    rng = np.random.default_rng(0)
    subject = rng.choice(8, 120, p=np.arange(2, 10) / 44)
    columns = {"s": subject, "item": rng.choice(6, 120), "f": rng.choice(list("abc"), 120)}
    return pd.DataFrame(columns | {"x": rng.choice([2.0, 3, 5], 120)})


RIVALS = {  # the family, the larger model's right side, and a term or the smaller model's
    "gaussian, a slope": ("gaussian", "x + (x|s) + (1|item)", "x"),
    "bernoulli, a factor": ("bernoulli", "x + f + (1|s) + (1|item)", "f"),
    "cumulative, a slope": ("cumulative", "x + (1|s)", "x"),
    "poisson, a group slope": ("poisson", "x + (x|s)", "x + (1|s)"),
}


def _study(family: str, right: str) -> tuple[bl.Study, dict]:
    texts = {"Intercept": "normal(0, 1)", "b": "normal(0, 0.4)", "sd": "normal(0, 0.3)"}
    texts |= {"sigma": "lognormal(0, 0.3)"} if family == "gaussian" else {}
    texts |= {"cor": "lkj(2)"} if "(x|" in right else {}
    options = {"family": family, "contrasts": "sdif"}
    options["prior"] = [bl.prior(text, class_) for class_, text in texts.items()]
    ratings = [1, 2, 3] if family == "cumulative" else None
    return bl.Study(f"y ~ {right}", _design(), "prior", categories=ratings, **options), options


def _two_fits(name: str, seed: int) -> list[float]:
    """Return the log Bayes factor for data from the larger model, and from the smaller."""
    family, *sides = RIVALS[name]
    studies, logs = [_study(family, right) for right in sides], []
    for study, _ in studies:
        data = study.simulate(seed=seed)
        with warnings.catch_warnings(action="ignore", category=bl.BayesLogitWarning):
            fits = [
                bl.brm(f"y ~ {right}", data, **options, draws=10, seed=seed, progress=False)
                for right, (_, options) in zip(sides, studies, strict=True)
            ]
            logs.append(bl.bayes_factor(*fits).log)
    return logs


def calibration(replications: int = 200) -> bool:
    rows = {}
    for name, (family, right, rival) in RIVALS.items():
        if "|" in rival:
            logs = np.array(_jobs(_two_fits, [name] * replications))
        else:
            found = _study(family, right)[0].bayes_factor(rival, replications=replications, seed=1)
            logs = found.replications["log"].to_numpy().reshape(-1, 2)
        rows[name] = {"data sets": logs.size}
        # The control has a constant wrong by a factor of two, as an unnormalised half prior would.
        for label, shift in ("", 0), ("control ", np.log(2)):
            pairs = special.expit(logs + shift).mean(axis=1)
            rows[name] |= {f"{label}mean": pairs.mean()}
            rows[name] |= {f"{label}z": (pairs.mean() - 0.5) / stats.sem(pairs)}
    table, limit = pd.DataFrame(rows).T, stats.norm.isf(FALSE_ALARM / 2)
    print(table.round(3))
    return bool(table.z.abs().max() < limit < table["control z"].abs().min())


def beside_brms(draws: int = 18_000) -> bool:
    """`draws` is for each of brms's four chains. Its compiling is not counted."""
    programs = brms.r_programs()
    with tempfile.TemporaryDirectory() as folder:
        script = Path(__file__).with_name("bridgesampling.R")
        variables = os.environ | {"PATH": f"{programs}:{os.environ['PATH']}"}
        variables["R_MAKEVARS_USER"] = str(options := Path(folder, "Makevars"))
        options.write_text("CXX17FLAGS += -DTBB_INTERFACE_NEW -w\n")  # for conda-forge's TBB
        command = [programs / "Rscript", "--vanilla", script, N400, str(draws)]
        subprocess.run(command, cwd=folder, env=variables, check=True)
        theirs = pd.DataFrame(json.loads(Path(folder, "found.json").read_text()))
    warm_up("n400 ~ cloze", pd.read_csv(N400))
    runs = []
    for seed in 1, 2, 3:
        with timed() as clock:
            fit = n400_fit(5, seed)
            found = fit.bayes_factor("c")
        with timed() as sweep:
            fit.bayes_factor("c", priors=SWEEP)
        runs.append((found.bf, found.error, clock.cpu, sweep.wall))
    bf, error, cpu, seconds = np.median(runs, axis=0)
    their_error, their_cpu = np.hypot(*theirs["error"]), theirs.cpu.sum()
    # After the warm-up, the time for a given error goes as one over that error's square.
    warmup = theirs.warmup.sum()
    at_our_error = warmup + (their_cpu - warmup) * (their_error / error) ** 2
    print(
        f"{machine()}\n"
        f"brms: {np.exp(theirs['log'][0] - theirs['log'][1]):.1f}, error {their_error:.3f}, "
        f"{their_cpu:.0f} CPU s ({warmup:.0f} in warm-up); at our error, {at_our_error:.0f}\n"
        f"ours: {bf:.1f}, error {error:.3f}, {cpu:.1f} CPU s with the fit\n"
        f"At equal error: {at_our_error / cpu:.0f} times. The sweep of 11: {seconds:.1f} s"
    )
    return bool(at_our_error / cpu >= 50 and seconds < 60)


CHECKS = {"n400": n400, "errors": errors, "calibration": calibration, "brms": beside_brms}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("check", choices=CHECKS)
    parser.add_argument("size", type=int, nargs="?", help="seeds, replications or brms's draws")
    arguments = parser.parse_args()
    sizes = [] if arguments.size is None else [arguments.size]
    sys.exit(not CHECKS[arguments.check](*sizes))
