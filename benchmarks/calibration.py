"""Simulation-based calibration: does the truth fall anywhere among the draws with equal chance?

Each replication draws parameters from the prior, simulates a response, and ranks the true values
among the thinned draws of one chain. If the sampler is exact, every rank is uniform.
"""

import argparse
import itertools
import warnings
from dataclasses import replace
from functools import cache, partial
from typing import Any
from unittest import mock

import numpy as np
import pandas as pd
from scipy import stats

import bayeslogit as bl
from bayeslogit.coefficients.parameters import summary_parameters
from bayeslogit.families import FAMILIES, Family, Form, find_family
from bayeslogit.families.measurements import DECISION, SLIDER, Angle, Graded
from bayeslogit.families.mixtures import stick_names
from bayeslogit.model import CheckedModel, rebuild
from bayeslogit.model.draws import Draws
from bayeslogit.model.prior_draws import draw_prior
from bayeslogit.planning.responses import draw_response, with_response
from bayeslogit.predict.rows import RowPredictions
from bayeslogit.priors.defaults import PredictorDefaults
from bayeslogit.priors.distribution import Distribution
from bayeslogit.runner import run_jobs
from bayeslogit.sampling import Sampler, Settings, engines

_LOAD = engines.load
RANKS = 100
THINNING = 4
FALSE_ALARM = 0.05
JACOBIAN_TERM = "sum(log(shrinkage))"

# Correlated, nested and crossed groups, all in each model.
TERMS = " ~ x + (x | s) + (1 | s:half) + (1 | item)"
# Priors that keep simulated data moderate. Other parameters take their record's.
PRIORS = dict.fromkeys(("sigma", "beta", "bs"), "lognormal(0, 0.3)")
PRIORS |= {"shape": "gamma(4, 1)", "ndt": "uniform(0, 0.2)", "peak": "lognormal(0, 0.3)"}
PRIORS |= dict.fromkeys(("phi", "kappa"), "gamma(12, 1)") | {"bias": "beta(8, 8)"}
PRIORS |= {"cutzero": "normal(-2, 0.5)", "cutone": "normal(1.3, 0.2)"}
SLIDER_PRIORS = {"sigma": "lognormal(-2.3, 0.3)", "guess": "beta(2, 18)", "lapse": "beta(2, 18)"}
LIMITS = -1.5, 1.0  # of censoring
# They hold over the priors of whole classes that `model_of` adds.
BOUNDS = [
    bl.prior("lognormal(0, 0.3)", "sigma", lb=0.8, ub=1.5),
    bl.prior("normal(0, 1)", coef="x", lb=0),
    bl.prior("uniform(-1, 0.5)", "Intercept", dpar="mu"),
    bl.prior("normal(0, 1)", "sd", group="s", coef="Intercept", ub=0.8),
    bl.prior("normal(0, 1)", "sd", group="s", coef="x", lb=0.3),
    bl.prior("constant(0.5)", "sd", group="item"),
]


Described = tuple[list[str], dict[str, Any]]  # formulas, and options


def _model(family: Family, *additions: str, later: tuple[str, ...] = ()) -> Described:
    """Return a family's model, with a column that can stand in for its response."""
    response, stated = (
        family.response,
        PRIORS | (SLIDER_PRIORS if family.response is SLIDER else {}),
    )
    if response.eta_by_category:
        left = "cbind(bit, other, rest)" if family.has_trials else "choice"
    elif response.is_continuous:
        left = "share" if isinstance(response, Graded) else "real"
    else:
        left = "rating" if response.has_thresholds else "bit"
    additions += ("trials(n)",) * family.has_trials + ("dec(bit)",) * (response is DECISION)
    additions += ("ends(0, 1)",) * (response is SLIDER)
    given = {text.split()[0] for text in later} | set(stick_names(len(family.components)))
    priors = [
        bl.prior(stated.get(one.name.rstrip("12"), one.prior), one.name)
        for one in family.auxiliary
        if one.fixed is None and one.name not in given
    ]
    left += f" | {' + '.join(additions)}" if additions else ""
    return [left + TERMS, *later], {"family": family.name, "prior": priors}


def _wrapped(name: str, addition: str, form: str) -> Described:
    return _model(find_family(name, Form(additions=frozenset([form]))), addition)


def _mixture(name: str, *later: str) -> Described:
    shares = frozenset(text.split()[0] for text in later)
    family = find_family(bl.mixture(name, name), Form(predicted_shares=shares))
    formulas, options = _model(family, later=later)
    options["prior"] += [
        bl.prior(f"normal({c}, 0.5)", "Intercept", dpar=d) for d, c in APART.items()
    ]
    return formulas, options


APART = {"mu1": -2, "mu2": 2}
WITH_ZEROS = [f"zero_inflated_{one}" for one in ("poisson", "negbinomial", "binomial", "beta")]
WITH_ZEROS += [f"hurdle_{one}" for one in ("poisson", "negbinomial", "gamma", "lognormal")]
WITH_ZEROS += ["zero_inflated_beta_binomial"]
MODELS = {
    "slider" if family.response is SLIDER else family.name: _model(family)
    for family in [*FAMILIES, *map(find_family, WITH_ZEROS)]
} | {
    "cens": _wrapped("gaussian", "cens(censored)", "cens"),
    "trunc": _wrapped("gaussian", "trunc(lb = -2, ub = 3)", "trunc"),
    "se": _wrapped("student", "se(share, sigma = TRUE)", "se and sigma"),
    "mixture": _mixture("gaussian"),
    "mixture with theta2 ~": _mixture("lognormal", "theta2 ~ x + (1 | s)"),
    "psychometric with a tie": _model(find_family("psychometric"), later=("guess = lapse",)),
    "wiener with ndt ~": _model(find_family("wiener"), later=("ndt ~ x + (1 | s)",)),
    "binomial": (["bit | trials(n)" + TERMS], {"link": "probit"}),
    "gaussian with sigma ~": (["real" + TERMS, "sigma ~ x + (1 | s)"], {}),
    "cumulative with disc ~": (["rating" + TERMS, "disc ~ 1 + (1 | s)"], {}),
    "gaussian with bounds": (["real" + TERMS], {"prior": BOUNDS}),
    "bernoulli with bounds": (["bit" + TERMS], {"prior": BOUNDS[1:]}),
}
# Subjects, items and repeats, then the models that the design is tried on.
DESIGNS = {
    "weak": ((5, 4, 1), MODELS),
    "strong": ((8, 6, 8), MODELS),
    "unbalanced": ((8, 6, 3), MODELS),
    "in years": ((6, 4, 2), MODELS),  # under priors for standardised effects
    "uncentred": ((6, 4, 2), ("gaussian", "bernoulli")),  # under priors at x = 0
    "adaptive": ((5, 1, 20), ("bernoulli", "psychometric")),
}
MILD = Distribution("student_t", (10.0, 0.0, 1.0))


def model_of(name: str, design: str) -> CheckedModel:
    subjects, items, repeats = DESIGNS[design][0]
    cells = itertools.product(range(subjects), range(items), (-1.0, 1.0), range(repeats))
    d = pd.DataFrame(cells, columns=["s", "item", "x", "repeat"])
    if design == "unbalanced":
        # From 30 rows a subject down to one, and few rows at the higher x.
        kept = np.random.default_rng(0).random(len(d)) < 0.6**d.s * np.where(d.x > 0, 0.5, 1.0)
        d = d[kept | ~d.s.duplicated()]
    if design in ("in years", "uncentred"):
        d = d.assign(x=d.x + d["repeat"] / 2 + (2011 if design == "in years" else 8))
    # The responses only stand in for the simulated ones.
    turn = np.arange(len(d))
    d = d.assign(half=d.item % 2, real=1.0 + turn % 3, bit=turn % 2, rating=1 + turn % 4, n=3)
    d = d.assign(choice=np.array(["a", "b", "c"])[turn % 3], other=1, rest=2 - d.bit)
    d = d.assign(share=d.real / 4, censored=0)
    formulas, options = MODELS[name]
    options, priors = {"family": name.split()[0]} | options, list(options.get("prior", ()))
    # Proportions must not round to an end, nor a mixture's components trade places in one group.
    family = find_family(options["family"])
    is_narrow = family.components or isinstance(family.response, Graded | Angle)
    mild = MILD.moved(0, 0.3) if is_narrow else MILD
    if design == "in years":
        model = bl.Model(formulas, d, **options).checked
        laws = {n: mild if n in model.main else MILD.moved(0, 0.3) for n in model.predictors}
        milder = {n: PredictorDefaults(law, law, law) for n, law in laws.items()}
        return rebuild(model.recipe, d, replace(model.prior.defaults, predictors=milder))
    if design == "adaptive":
        # Without centring, no prior depends on where the staircases go.
        formulas = ["bit ~ 0 + Intercept + x + (x | s)"]
        priors.append(bl.prior("normal(2, 1)", coef="x"))
    for dpar in (None, *(formula.split()[0] for formula in formulas[1:] if "~" in formula)):
        classes = {"Intercept", "sd", "b"} - {
            "b" * (dpar == "disc"),
            "Intercept" * (design == "adaptive"),
        }
        law = MILD.moved(0, 0.3) if dpar else mild
        priors += [bl.prior(str(law), class_, dpar=dpar) for class_ in sorted(classes)]
    with warnings.catch_warnings(action="ignore", category=bl.DataWarning):
        return bl.Model(formulas, d, **options | {"prior": priors}).checked


def staircases(model: CheckedModel, truth: Draws, rng: np.random.Generator) -> CheckedModel:
    """Return the model of trials whose levels fall after a yes and rise after a no."""
    subjects = pd.DataFrame({"s": model.blocks[0].levels, "x": 1.0})
    trials = []
    for _ in range(len(model.index) // len(subjects)):
        at = RowPredictions(model, truth, model.encode(subjects)).at(np.arange(len(subjects)))
        trials.append(subjects.assign(bit=model.family.draw(rng, at)[0]))
        subjects = subjects.assign(x=subjects.x + 0.5 - trials[-1].bit)
    return rebuild(model.recipe, pd.concat(trials, ignore_index=True), model.prior.defaults)


def quantities(model: CheckedModel, draws: Draws, y: np.ndarray) -> dict[str, np.ndarray]:
    named = summary_parameters(model, draws)
    named = {name: one for name, one in named.items() if not model.prior.is_constant(name)}
    for k, block in enumerate(model.blocks):
        named[f"first effect of block {k}"] = draws[block.r.name][..., 0, -1]
    at = RowPredictions(model, draws, model.encoded).at(np.arange(len(y)))
    named["log likelihood"] = model.family.log_density(y, at).sum(axis=1)
    return {name: values.ravel() for name, values in named.items()}


def without_a_jacobian_term(name: str, code: str, *rest: Any, **options: Any) -> engines.Engine:
    assert JACOBIAN_TERM in code
    return _LOAD(name, code.replace(JACOBIAN_TERM, "0"), *rest, **options)


def replicate(drop_jacobian: bool, case: tuple[str, str], seed: int) -> dict[str, int]:
    model, rng = model_of(*case), np.random.default_rng(seed)
    truth = draw_prior(model.spec, rng)
    if case[1] == "adaptive":
        model = staircases(model, truth, rng)
        y = model.response.y
    elif "cens" in model.response.known:
        data = with_response(model.data, model, draw_response(model, truth, rng), LIMITS)
        model = rebuild(model.recipe, data, model.prior.defaults)
        y = model.response.y
    else:
        y = draw_response(model, truth, rng).astype(float)
    spec = replace(model.spec, response=replace(model.spec.response, y=y))
    settings = Settings(chains=1, draws=THINNING * (RANKS - 1), seed=seed, progress=False)
    with mock.patch.object(engines, "load", without_a_jacobian_term if drop_jacobian else _LOAD):
        draws = Sampler(model, spec, settings).sample(settings)
    true, drawn = quantities(model, truth, y), quantities(model, draws, y)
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
    parser.add_argument("only", nargs="*", help=f"models and designs: {[*MODELS, *DESIGNS]}")
    parser.add_argument("--replications", type=int, default=100)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--drop-jacobian", action="store_true", help="show that the check can fail")
    options = parser.parse_args()
    p_values = []
    cases = [(name, design) for design, (_, names) in DESIGNS.items() for name in names]
    for number, case in enumerate(cases):
        asked = (set(options.only) & kind.keys() for kind in (MODELS, DESIGNS))
        if any(some and own not in some for some, own in zip(asked, case, strict=True)):
            continue
        jobs, seed = [case] * options.replications, 1000 * options.seed + number
        outcome = run_jobs(
            partial(replicate, options.drop_jacobian), jobs, seed=seed, progress=False
        )
        if outcome.failures:
            raise SystemExit(f"{case}: a replication failed. {min(outcome.failures.values())}")
        ranks = pd.DataFrame(outcome.results.values())
        divergences = ranks.pop("divergences")
        p_values += list(p := band_p_values(ranks))
        print(
            f"{', '.join(case):36} least p {p.min():.5f} of {len(p)} ({p.idxmin()}); "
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
