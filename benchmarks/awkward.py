"""Default fits of small, awkward models, beside posteriors found another way.

A fit is right if its quantiles agree with the reference's within Monte Carlo error. One that does
not is warned if `fit.diagnostics.ok` is false, and otherwise silently wrong.
"""

import argparse
import warnings
from collections.abc import Callable
from contextlib import nullcontext
from functools import partial
from unittest import mock

import numpy as np
import pandas as pd
from scipy.special import expit

import bayeslogit as bl
from bayeslogit.assess.diagnostics import convergence
from bayeslogit.runner import run_jobs
from bayeslogit.sampling.prefit import modes
from benchmarks.importance import PARTICLES, reference_draws

SHARES = np.array([0.025, 0.1, 0.25, 0.5, 0.75, 0.9, 0.975])
ERRORS = 4.5  # Monte Carlo standard errors
MOVES = (6, 60, 600)  # The reference is run again, for longer, before it convicts a fit.
REFERENCE_ESS = PARTICLES / 3  # the least that a step of the annealing leaves

Case = tuple[str | list[str], dict, dict]
CASES: dict[str, Callable[[np.random.Generator], Case]] = {}


def case(make):
    CASES[make.__name__] = make
    return make


def growth(r: np.random.Generator) -> dict:
    sizes = r.integers(2, 9, r.integers(5, 14))
    g = np.repeat(np.arange(len(sizes)), sizes)
    t, slope_sd = r.integers(0, 8, len(g)) + r.random(len(g)), r.choice([0, 0.1, 0.2, 0.5])
    y = r.normal(0, 1, 14)[g] + r.normal(0.3, slope_sd, 14)[g] * (t - 4) + r.normal(0, 0.5, len(g))
    return {"g": g, "x": r.choice([15, 100, 2011]) + t, "y": y}


@case
def far_slope(r):
    return "y ~ x + (x|g)", growth(r), {}


@case
def far_slope_under_brms_priors(r):
    return "y ~ x + (x|g)", growth(r), {"default_priors": "brms"}


@case
def far_slope_under_stated_priors(r):
    text = r.choice(["normal(0, 5)", "exponential(0.2)", "cauchy(0, 1)"])
    return "y ~ x + (x|g)", growth(r), {"prior": [bl.prior(str(text), "sd")]}


@case
def far_independent_slope(r):
    return "y ~ x + (x||g)", growth(r), {"default_priors": str(r.choice(["scaled", "brms"]))}


@case
def few_unbalanced_groups(r):
    g = np.repeat(np.arange(4), [1, 2, r.integers(2, 6), 30])
    y = 500 + r.normal(0, r.choice([0, 20, 300]), 4)[g] + r.normal(0, 50, len(g))
    return "y ~ 1 + (1|g)", {"g": g, "y": y}, {}


@case
def prior_against_the_data(r):
    x = r.normal(size=r.integers(6, 30))
    prior = [bl.prior(str(r.choice(["normal(0, 1)", "student_t(5, 0, 0.5)"])))]
    return "y ~ x", {"x": x, "y": r.uniform(5, 16) * x + r.normal(size=len(x))}, {"prior": prior}


@case
def prior_against_the_groups(r):
    g = np.repeat(np.arange(r.integers(4, 12)), 4)
    y = r.uniform(5, 14) + r.normal(0, 0.5, 12)[g] + r.normal(0, 0.5, len(g))
    prior = [bl.prior("normal(0, 1)", "Intercept"), bl.prior("cauchy(0, 1)", "sd")]
    return "y ~ 1 + (1|g)", {"g": g, "y": y}, {"prior": prior}


@case
def tight_prior_on_an_sd(r):
    g = np.repeat(np.arange(8), r.integers(2, 7))
    y = r.normal(0, r.uniform(1, 4), 8)[g] + r.normal(size=len(g))
    return "y ~ 1 + (1|g)", {"g": g, "y": y}, {"prior": [bl.prior("student_t(5, 0, 0.05)", "sd")]}


@case
def outliers_with_leverage(r):
    n, k = r.integers(25, 90), r.integers(1, 14)
    x = np.r_[r.normal(size=n), r.normal(r.uniform(4, 15), 0.3, k)]
    y = np.r_[x[:n], np.zeros(k)] + r.normal(0, r.choice([0.2, 0.5]), n + k)
    return "y ~ x", {"x": 1500 + 100 * x, "y": 600 + 80 * y}, {"family": "student"}


@case
def two_lines(r):
    x, w, other = r.normal(size=60), r.normal(size=60), r.random(60) < r.uniform(0.2, 0.5)
    y = np.where(other, 2 - x, x + w) + r.normal(0, 0.1, 60)
    return "y ~ x + w", {"x": x, "w": w, "y": y}, {"family": "student"}


@case
def a_split_group(r):
    g = np.repeat(np.arange(5), [r.integers(4, 12), 6, 6, 6, 6])
    y = r.normal(0, 4, 5)[g] + r.normal(size=len(g))
    y[g == 0] = r.normal(r.choice([-1, 1], np.sum(g == 0)) * r.uniform(4, 9))
    return ["y ~ 1 + (1|g)", "nu = 3"], {"g": g, "y": y}, {"family": "student"}


@case
def an_outlying_group(r):
    g = np.repeat(np.arange(7), [r.integers(1, 6), 4, 4, 4, 4, 4, 4])
    y = r.normal(0, 0.3, 7)[g] + r.normal(size=len(g)) + r.uniform(8, 40) * (g == 0)
    return "y ~ 1 + (1|g)", {"g": g, "y": y}, {"family": "student"}


@case
def two_spreads_and_one_mean(r):
    f = np.repeat(["a", "b"], r.integers(4, 16, 2))
    y = 6 * (f == "b") + r.normal(0, np.where(f == "b", 1, r.uniform(0.5, 2)))
    return ["y ~ 1", "sigma ~ f"], {"f": f, "y": y}, {}


@case
def raw_cubic(r):
    x = r.integers(2000, 2020, 40)
    y = np.exp(6 + np.sin(x / 4) / 3 + r.normal(0, 0.2, 40))
    return "y ~ x + I(x^2) + I(x^3)", {"x": x, "y": y}, {"family": "lognormal"}


@case
def separation(r):
    x, f = r.normal(1500, 200, 24), np.resize(["a", "b"], 24)
    return "y ~ x * f", {"x": x, "f": f, "y": x > 1500 + 60 * (f == "b")}, {"family": "bernoulli"}


@case
def sparse_binary_groups(r):
    g = np.repeat(np.arange(12), r.integers(1, 4, 12))
    y = r.random(len(g)) < expit(1 + r.normal(0, 2, 12)[g])
    return "y ~ 1 + (1|g)", {"g": g, "y": y}, {"family": "bernoulli"}


def staircase(r: np.random.Generator, trials: int, guess: float, down: int) -> dict:
    level, run, rows = 65.0, 0, []
    for _ in range(trials):
        rows.append((level, r.random() < guess + (0.98 - guess) * expit((level - 55) / 2)))
        run = run + 1 if rows[-1][1] else 0
        level += 1.5 if run == 0 else -1.5 * (run % down == 0)
    return dict(zip(("x", "y"), zip(*rows, strict=True), strict=True))


@case
def a_staircase(r):
    return "y ~ x", staircase(r, r.integers(30, 120), 0.02, 1), {"family": "psychometric"}


@case
def a_forced_choice_staircase(r):
    formulas = ["y ~ x", "guess = 0.5"][: r.integers(1, 3)]
    return formulas, staircase(r, r.integers(60, 200), 0.5, 2), {"family": "psychometric"}


@case
def many_lapses(r):
    x, rate = np.linspace(-2, 2, 7), r.uniform(0.05, 0.25)
    k = r.binomial(n := r.integers(10, 80), rate + (1 - 2 * rate) * expit(4 * x))
    return "k | trials(n) ~ x", {"x": x, "k": k, "n": n}, {"family": "psychometric"}


@case
def catch_trials(r):
    x = np.array([0, 0.01, 0.02, 0.04, 0.08])
    k = r.binomial(30, 0.1 + 0.88 * x**3 / (x**3 + 0.025**3))
    options = {"family": "psychometric", "link": str(r.choice(["logit", "cloglog"]))}
    return "k | trials(n) ~ log(x)", {"x": x, "k": k, "n": 30}, options


@case
def a_count_with_leverage(r):
    x = np.r_[r.normal(size=30), r.uniform(4, 12)]
    y = np.r_[r.poisson(np.exp(2 + 0.5 * x[:30])), r.choice([0, 3, 5000])]
    return "y ~ x", {"x": x, "y": y}, {"family": "negbinomial"}


@case
def a_cell_of_zeros(r):
    f = np.repeat(["a", "b", "c"], [3, 10, 25])
    return "y ~ f", {"f": f, "y": r.poisson(40, 38) * (f != "a")}, {"family": "poisson"}


@case
def a_rare_rating(r):
    x = r.normal(200, 30, 30)
    y = pd.Categorical(
        np.digitize((x - 200) / 8 + r.logistic(size=30), [-1, -0.9, 7]), range(4), True
    )
    return "y ~ x", {"x": x, "y": y}, {"family": "cumulative"}


@case
def a_rare_category(r):
    x = np.sort(r.normal(500, 100, 30))
    y = np.where(x + r.normal(0, 40, 30) > 500, "e", "i")
    y[-2:] = "a"
    return "y ~ x", {"x": x, "y": y}, {"family": "categorical"}


def times(r: np.random.Generator) -> dict:
    """Reaction times in milliseconds. They may be hardly skewed, or have a stray at either end."""
    x = r.normal(60, 10, r.integers(15, 80))
    y = r.choice([50, 300]) + np.exp(
        5.5 + (x - 60) / 50 + r.normal(0, r.choice([0.1, 0.5]), len(x))
    )
    y[0] = r.choice([y[0], y[0], 20, 9000])
    return {"x": x, "y": y.round(), "upper": r.random(len(x)) < expit((x - 50) / 8)}


def sliders(r: np.random.Generator) -> dict:
    """Responses that may be nearly all at the ends, or never."""
    x = np.resize(np.arange(7) * 10.0, r.integers(21, 70))
    y = (
        0.5
        + r.choice([0.3, 0.7]) * np.tanh((x - 32) / r.choice([5, 30]))
        + r.normal(0, 0.1, len(x))
    )
    return {"x": x, "y": y.clip(0, 1).round(2), "inside": y.clip(0.02, 0.98)}


def counts(r: np.random.Generator) -> dict:
    """Counts with no extra zeros, or with little else."""
    x = r.normal(2000, 5, r.integers(20, 70))
    y = r.poisson(np.exp(r.choice([-1, 2]) + (x - 2000) / 10)) * (
        r.random(len(x)) < r.choice([0.3, 1])
    )
    return {"x": x, "y": y, "n": y.max() + 2, "amount": y * r.lognormal(4, 0.5, len(x))}


def ratings(r: np.random.Generator) -> dict:
    return a_rare_rating(r)[1]


def angles(r: np.random.Generator) -> dict:
    x = r.normal(0, 1, r.integers(10, 50))
    return {"x": x, "y": r.vonmises(r.uniform(0, 2.5) + x / 2, r.choice([0.5, 8]))}


def two_kinds(r: np.random.Generator) -> dict:
    """Components that are apart, lopsided, alike but for their spread, or one and the same."""
    x, (share, gap, wider) = (
        r.normal(size=80),
        r.choice([[0.4, 5, 1], [0.06, 6, 1], [0.3, 0, 5], [0.5, 0, 1]]),
    )
    other = r.random(80) < share
    return {"x": x, "y": 500 + 40 * (x + other * gap + r.normal(0, np.where(other, wider, 1)))}


def timeouts(r: np.random.Generator) -> dict:
    d = times(r)
    deadline = np.quantile(d["y"], r.choice([0.3, 0.8]))
    return d | {"y": np.minimum(d["y"], deadline), "late": d["y"] > deadline, "deadline": deadline}


def in_time(r: np.random.Generator) -> dict:
    return pd.DataFrame(timeouts(r)).query("not late").to_dict("list")


def studies(r: np.random.Generator) -> dict:
    se = r.choice([1.0, 10, 30], r.integers(4, 15))
    return {
        "se": se,
        "y": r.normal(20, np.hypot(se, r.choice([0, 15]))) + 150 * (se == se.min()) * r.integers(2),
    }


def _of_a_family(name: str, formula: str, family: str, data: Callable) -> None:
    CASES[name] = lambda r: (formula, data(r), {"family": family})


for _name in ("shifted_lognormal", "exgaussian", "gamma", "weibull", "exponential", "skew_normal"):
    _of_a_family(_name, "y ~ x", _name, times)
for _name in ("zero_one_inflated_beta", "ordered_beta"):
    _of_a_family(_name, "y ~ x", _name, sliders)
for _name in ("sratio", "cratio", "acat"):
    _of_a_family(_name, "y ~ x", _name, ratings)
for _name in ("zero_inflated_negbinomial", "hurdle_poisson"):
    _of_a_family(_name, "y ~ x", _name, counts)
_of_a_family("wiener", "y | dec(upper) ~ x", "wiener", times)
_of_a_family("beta", "inside ~ x", "beta", sliders)
_of_a_family("slider", "y | ends(0, 1) ~ x", "psychometric", sliders)
_of_a_family("beta_binomial", "y | trials(n) ~ x", "beta_binomial", counts)
_of_a_family("hurdle_gamma", "amount ~ x", "hurdle_gamma", counts)
_of_a_family("von_mises", "y ~ x", "von_mises", angles)
_of_a_family("mixture", "y ~ x", bl.mixture("gaussian", "gaussian"), two_kinds)
_of_a_family("cens", "y | cens(late) ~ x", "lognormal", timeouts)
_of_a_family("trunc", "y | trunc(ub = deadline) ~ x", "gaussian", in_time)
_of_a_family("se", "y | se(se, sigma = TRUE) ~ 1", "student", studies)


def judge(searches: bool, job: tuple[str, int], seed: int) -> dict:
    name, number = job
    formula, data, options = CASES[name](np.random.default_rng([number, *name.encode()]))
    warnings.simplefilter("ignore")
    model = bl.Model(formula, pd.DataFrame(data), **options)
    only_first = mock.patch.object(modes, "_other_starts", return_value=())
    with nullcontext() if searches else only_first:
        fit = model.fit(seed=number, cores=1, progress=False)
    for moves in MOVES:
        worst = discrepancy(fit, reference_draws(model.checked, number, moves))
        if worst[0] < ERRORS or not fit.diagnostics.ok:
            break
    verdicts = [["warned", "silently wrong"], ["right, but warned", "right"]]
    verdict = verdicts[int(worst[0] < ERRORS)][int(fit.diagnostics.ok)]
    return {"case": name, "number": number, "verdict": verdict, "errors": worst[0], "in": worst[1]}


def discrepancy(fit: bl.Fit, reference: dict[str, np.ndarray]) -> tuple[float, str]:
    """Return the largest difference in a quantile, in standard errors, and its parameter."""
    ours = {name: column.to_numpy().reshape(4, -1) for name, column in fit.draws().items()}
    if fit.checked.blocks:
        ours["first effect"] = fit.parameter_draws["r_1"][:, :, 0, 0]
    found = []
    for parameter, theirs in reference.items():
        below = np.mean(ours[parameter] < np.quantile(theirs, SHARES)[:, None, None], axis=(1, 2))
        sizes = convergence(ours[parameter])
        # A run that mixed badly must not widen its own tolerance.
        size = np.fmax(min(sizes.ess_bulk, sizes.ess_tail), 400)
        error = np.sqrt(SHARES * (1 - SHARES) * (1 / size + 1 / REFERENCE_ESS))
        found.append((float(np.max(np.abs(below - SHARES) / error)), parameter))
    return max(found)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", help=", ".join(CASES))
    parser.add_argument("--each", type=int, default=10, help="data sets for each case")
    parser.add_argument("--first", type=int, default=0, help="the first data set's number")
    parser.add_argument("--one-start", action="store_true", help="show that the check can fail")
    options = parser.parse_args()
    tables = []
    for name in options.cases or CASES:
        jobs = [(name, options.first + number) for number in range(options.each)]
        outcome = run_jobs(partial(judge, not options.one_start), jobs, seed=0, progress=False)
        if outcome.failures:
            raise SystemExit(f"{name}: a comparison failed. {min(outcome.failures.values())}")
        tables.append(pd.DataFrame(outcome.results.values()))
        print(f"{name:32}", tables[-1].verdict.value_counts().to_dict(), flush=True)
    table = pd.concat(tables)
    wrong = table[table.verdict == "silently wrong"]
    print(table.verdict.value_counts().to_string(), f"{len(wrong)} silently wrong", sep="\n")
    if len(wrong):
        raise SystemExit(wrong.to_string(index=False))


if __name__ == "__main__":
    main()
