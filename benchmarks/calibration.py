"""Simulation-based calibration: does the truth fall anywhere among the draws with equal chance?

Each replication draws parameters from the prior, simulates a response, and ranks the true values
among the thinned draws of one chain. If the sampler is exact, every rank is uniform.
"""

import argparse
import itertools
from dataclasses import replace
from functools import cache, partial

import numpy as np
import pandas as pd
from scipy import stats

import bayeslogit as bl
from bayeslogit.model import Description
from bayeslogit.model.draws import Draws
from bayeslogit.planning.prior_draws import draw_prior
from bayeslogit.planning.responses import draw_response
from bayeslogit.posterior.parameters import summary_parameters
from bayeslogit.posterior.prediction import Predictions
from bayeslogit.runner import run_jobs
from bayeslogit.sampler import Settings, compiler, sample_with, stancode

RANKS = 100
THINNING = 4
FALSE_ALARM = 0.05
JACOBIAN_TERM = "sum(log(shrink))"

# Correlated, nested and crossed groups, all in each model.
TERMS = " ~ x + (x | s) + (1 | s:half) + (1 | item)"
SIGMA = bl.prior("lognormal(0, 0.3)", "sigma")
MODELS = {
    "gaussian": (["real" + TERMS], {"prior": [SIGMA]}),
    "student": (["real" + TERMS], {"prior": [SIGMA]}),
    "lognormal": (["real" + TERMS], {"prior": [SIGMA]}),
    "bernoulli": (["bit" + TERMS], {}),
    "binomial": (["bit | trials(n)" + TERMS], {"link": "probit"}),
    "psychometric": (["bit | trials(n)" + TERMS], {}),
    "poisson": (["bit" + TERMS], {}),
    "negbinomial": (["bit" + TERMS], {"prior": [bl.prior("gamma(4, 1)", "shape")]}),
    "cumulative": (["rating" + TERMS], {}),
    "categorical": (["choice" + TERMS], {}),
    "multinomial": (["cbind(bit, other, rest) | trials(n)" + TERMS], {}),
    "gaussian with sigma ~": (["real" + TERMS, "sigma ~ x + (1 | s)"], {}),
    "cumulative with disc ~": (["rating" + TERMS, "disc ~ 1 + (1 | s)"], {}),
}
SUBJECTS_ITEMS_REPEATS = {"weak": (5, 4, 1), "strong": (8, 6, 8)}


def description(name: str, strength: str) -> Description:
    subjects, items, repeats = SUBJECTS_ITEMS_REPEATS[strength]
    cells = itertools.product(range(subjects), range(items), (-1.0, 1.0), range(repeats))
    d = pd.DataFrame(cells, columns=["s", "item", "x", "repeat"])
    # The responses only stand in for the simulated ones.
    turn = np.arange(len(d))
    d = d.assign(half=d.item % 2, real=1.0 + turn % 3, bit=turn % 2, rating=1 + turn % 4, n=3)
    d = d.assign(choice=np.array(["a", "b", "c"])[turn % 3], other=1, rest=2 - d.bit)
    formulas, options = MODELS[name]
    priors = [*options.get("prior", ()), bl.prior("lkj(2)", "cor")]
    for dpar in (None, *(formula.split()[0] for formula in formulas[1:])):
        scale = 0.3 if dpar else 1.0
        classes = ("Intercept", "sd") if dpar == "disc" else ("Intercept", "sd", "b")
        priors += [bl.prior(f"student_t(10, 0, {scale})", class_, dpar=dpar) for class_ in classes]
    family = name.split()[0]
    return bl.Model(formulas, d, family=family, **options | {"prior": priors}).description


def quantities(layout: Description, draws: Draws, y: np.ndarray) -> dict[str, np.ndarray]:
    named = dict(summary_parameters(layout, draws))
    for k, block in enumerate(draws.blocks):
        named[f"first effect of block {k}"] = block.effects[..., 0, -1]
    at = Predictions(layout, draws, layout.encoded).at(np.arange(len(y)))
    named["log likelihood"] = layout.family.log_density(y, at).sum(axis=1)
    return {name: values.ravel() for name, values in named.items()}


def replicate(code: str, case: tuple[str, str], seed: int) -> dict[str, int]:
    layout, rng = description(*case), np.random.default_rng(seed)
    truth = draw_prior(layout.spec, rng)
    y = draw_response(layout, truth, rng).astype(float)
    spec = replace(layout.spec, response=replace(layout.spec.response, y=y))
    settings = Settings(chains=1, draws=THINNING * (RANKS - 1), seed=seed, progress=False)
    draws = sample_with(code, spec, settings)
    true, drawn = quantities(layout, truth, y), quantities(layout, draws, y)
    ranks = {name: int(np.sum(drawn[name][::THINNING] < true[name])) for name in true}
    return ranks | {"divergences": int(draws.stats["diverging"].sum())}


def surprise(counts: np.ndarray) -> np.ndarray:
    """Return the least tail probability along each row's cumulative counts of ranks."""
    n, below = int(counts[0].sum()), counts.cumsum(axis=1)[:, :-1]
    law, possible = stats.binom(n, np.arange(1, RANKS) / RANKS), np.arange(n + 1)[:, None]
    tails = np.minimum(law.cdf(possible), law.sf(possible - 1))
    return tails[below, np.arange(RANKS - 1)].min(axis=1)


@cache
def null_surprises(n: int) -> np.ndarray:
    uniform = np.random.default_rng(0).multinomial(n, np.full(RANKS, 1 / RANKS), 200_000)
    return np.sort(surprise(uniform))


def band_p_values(ranks: pd.DataFrame) -> pd.Series:
    """Return for each column the level of the narrowest simultaneous band that it stays inside."""
    counts = np.array([np.bincount(ranks[name], minlength=RANKS) for name in ranks])
    null = null_surprises(len(ranks))
    return pd.Series(np.searchsorted(null, surprise(counts), "right") / len(null), ranks.columns)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", help=", ".join(MODELS))
    parser.add_argument("--replications", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--drop-jacobian", action="store_true", help="show that the check can fail")
    options = parser.parse_args()
    code = stancode()
    if options.drop_jacobian:
        assert JACOBIAN_TERM in code
        code = code.replace(JACOBIAN_TERM, "0")
    compiler.executable(code, progress=True)

    p_values = []
    for number, case in enumerate(itertools.product(MODELS, SUBJECTS_ITEMS_REPEATS)):
        if options.models and case[0] not in options.models:
            continue
        jobs, seed = [case] * options.replications, 1000 * options.seed + number
        outcome = run_jobs(partial(replicate, code), jobs, seed=seed, progress=False)
        if outcome.failures:
            raise SystemExit(f"{case}: a replication failed. {min(outcome.failures.values())}")
        ranks = pd.DataFrame(outcome.results.values())
        divergences = ranks.pop("divergences")
        p_values += list(p := band_p_values(ranks))
        print(
            f"{', '.join(case):32} least p {p.min():.5f} of {len(p)} ({p.idxmin()}); "
            f"divergences in {np.sum(divergences > 0)} of {len(ranks)} replications",
            flush=True,
        )
    outside = np.sum(np.array(p_values) < FALSE_ALARM / len(p_values))
    print(
        f"{outside} of {len(p_values)} quantities leave the {1 - FALSE_ALARM:.0%} band that is "
        f"simultaneous over all ranks and quantities; {np.mean(np.array(p_values) < 0.05):.1%} "
        "leave their own 95% band."
    )
    raise SystemExit(bool(outside))


if __name__ == "__main__":
    main()
