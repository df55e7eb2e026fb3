"""With the same draws, every derived result is the same however the trials are written down."""

from functools import partial

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import bayeslogit as bl
from tests.family_entries import BY_NAME, twin
from tests.handmade import random_draws

pytestmark = pytest.mark.filterwarnings("ignore::bayeslogit.errors.BayesLogitWarning")

FAMILIES = [name for name, entry in BY_NAME.items() if not entry.family.has_trials]
TERMS = ["x + z * f + code", "log(x) * code + z + f", "x + I(x^2) + sqrt(z) + f + offset(code)"]
STIMULUS = ["x", "z", "f", "code", "g"]


def single_trials(rng, family):
    """An unbalanced design, whose stimuli are each heard from one to twelve times."""
    size = 60
    stimuli = pd.DataFrame(
        {
            "x": rng.choice([1.0, 2, 3, 5, 8], size),
            "z": rng.uniform(1, 4, size),
            "f": rng.choice(list("abc"), size, p=[0.5, 0.3, 0.2]),
            "code": rng.choice([-0.5, 0.5], size, p=[0.7, 0.3]),
            "g": rng.choice(list("pqr"), size),
        }
    )
    trials = stimuli.loc[stimuli.index.repeat(rng.integers(1, 13, size))].reset_index(drop=True)
    column = BY_NAME[family].simulate(rng, 2 * rng.normal(size=6 * size))
    # A few values, as numbers, so that trials repeat and can be counted.
    values = np.unique(column.codes) if isinstance(column, pd.Categorical) else column[:6]
    return trials.assign(y=rng.choice(values, len(trials)))


def rewritings(rng, trials, family):
    """Yield the same trials as (left side, frame, family), shuffled and beside empty rows."""
    table = trials.groupby([*STIMULUS, "y"]).size().rename("w").reset_index()
    empty = table[:6].assign(x=40.0, z=9.0, code=3.0, w=0)
    left = partial(BY_NAME[family].left, column="y")
    forms = [(left(), trials, family), (left("weights(w)"), pd.concat([table, empty]), family)]
    if counted := twin(BY_NAME[family].family):
        counts = forms[1][1].pivot_table("w", STIMULUS, "y", "sum", 0).add_prefix("k")
        counts = counts.assign(n=counts.sum(axis=1)).reset_index()
        left = "cbind(k0, k1, k2)" if counted.response.mean_by_category else "k1"
        forms.append((f"{left} | trials(n)", counts, counted.name))
    for left, frame, name in forms:
        yield left, frame.sample(frac=1, random_state=rng).reset_index(drop=True), name


def drawn(axes):
    """The curves and points of a picture, in an order of their own."""
    parts = []
    for ax in np.ravel(axes):
        parts += [line.get_xydata() for line in ax.lines]
        parts += [np.unique(np.round(one.get_offsets(), 9), axis=0) for one in ax.collections]
        parts += (
            [[bar.get_height()] for bar in ax.containers[0]] if ax.patches and ax.containers else []
        )
    plt.close("all")
    return np.concatenate([np.ravel(np.asarray(one, dtype=float)) for one in parts])


def derived(fit, pictures):
    response, bayesian = fit.checked.family.response, isinstance(fit, bl.Fit)
    tables = [fit.means("f"), fit.means(scale="response"), fit.slopes("x"), fit.slopes("code", "f")]
    plots = [lambda: fit.plot_effects("x", "z"), lambda: fit.plot_effects("f", "code")]
    found = []
    if bayesian:
        tables += [fit.means("g"), fit.banova()]
        tables += [fit.r2()] if response.is_ordered and not response.is_circular else []
        found += [[one.elpd, one.se, one.p] for one in (fit.loo(), fit.waic())]
        plots.append(fit.check)
    if response.has_categories:
        pair = fit.checked.response.categories[:2]
        tables += [bl.boundary(fit, "x", by="f")]
        tables += [bl.cue_weights(fit, ["x", "z"], between=pair, unit=u) for u in ("sd", "range")]
        plots.append(bl.territorial_map(fit, "x").plot)
    if fit.checked.family.exceedance:
        tables.append(bl.signal_detection(fit, "code", present=0.5))
        plots.append(tables[-1].plot)
    if response.has_success:
        tables.append(bl.psychometric(fit, "x"))
        plots.append(tables[-1].plot)
    found += [one.table.select_dtypes("number") for one in tables]
    return found + [drawn(plot()) for plot in plots if pictures]


@pytest.mark.parametrize("family", FAMILIES)
def test_bayesian_results(family):
    rng = np.random.default_rng(FAMILIES.index(family))
    trials, terms = single_trials(rng, family), f"{rng.choice(TERMS)} + (1 + z | g)"
    model = bl.Model(f"{BY_NAME[family].left(column='y')} ~ {terms}", trials, family=family)
    draws = random_draws(model.checked, draws=20)
    original = bl.Fit(model, draws)
    pictures = family in ("gaussian", "poisson", "bernoulli", "categorical")
    expected = derived(original, pictures)
    for left, frame, name in rewritings(rng, trials, family):
        model = bl.Model(f"{left} ~ {terms}", frame, family=name)
        fit = bl.Fit(model, random_draws(model.checked, draws=20))
        for ours, theirs in zip(derived(fit, pictures), expected, strict=True):
            assert_allclose(ours, theirs, rtol=1e-6, atol=1e-8)
        table = bl.compare({"original": original, "rewritten": fit})
        assert_allclose(table[["elpd_diff", "se_diff"]], 0, atol=1e-6)


@pytest.mark.parametrize("family", ["bernoulli", "poisson", "gaussian"])
@pytest.mark.parametrize("terms", TERMS)
def test_classical_results(family, terms):
    rng = np.random.default_rng(len(terms))
    trials = single_trials(rng, family)
    expected = derived(bl.glm(f"y ~ {terms}", trials, family=family), pictures=False)
    for left, frame, name in rewritings(rng, trials, family):
        fit = bl.glm(f"{left} ~ {terms}", frame, family=name)
        for ours, theirs in zip(derived(fit, pictures=False), expected, strict=True):
            assert_allclose(ours, theirs, rtol=1e-3, atol=1e-6)


def test_levels_without_trials_are_as_if_absent():
    trials = single_trials(np.random.default_rng(0), "gaussian")
    kept = (trials.f != "c") & (trials.g != "r")
    model = bl.Model("y | weights(w) ~ f + (1 | g)", trials.assign(w=1 * kept))
    fit = bl.Fit(model, random_draws(model.checked))
    assert list(fit.means("g").labels) == ["p", "q"]
    assert_allclose(fit.means().values[:, 0], fit.means("f")[["a", "b"]].values.mean(axis=1))
    effects = fit.ranef("g")[["p", "q"]].values
    assert_allclose(fit.banova()["Intercept:g"].values[:, 0], np.sqrt((effects**2).mean(axis=1)))


def test_weights_that_sum_to_one_give_the_usual_sd():
    trials = single_trials(np.random.default_rng(0), "bernoulli")
    model = bl.Model("y | weights(w) ~ x", trials.assign(w=1 / len(trials)), family="bernoulli")
    fit = bl.Fit(model, random_draws(model.checked))
    assert_allclose(bl.cue_weights(fit, ["x"]).values, fit.slopes("x").values * trials.x.std())
