"""Overdispersed counts draw a warning, and counts that follow the model do not."""

import warnings

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

import bayeslogit as bl
from bayeslogit.assess.cautions import cautions
from bayeslogit.model.draws import Draws


def alarms(formula, make, runs, **options):
    with warnings.catch_warnings(action="ignore", category=bl.DataWarning):
        fits = (bl.glm(formula, make(np.random.default_rng(s)), **options) for s in range(runs))
        return sum("overdispersed" in "".join(fit.cautions) for fit in fits)


def counts(rows, mean, shape=np.inf):
    def make(rng):
        x = rng.normal(size=rows)
        extra = rng.gamma(shape, 1 / shape, rows) if shape < np.inf else 1
        return pd.DataFrame({"x": x, "y": rng.poisson(mean * np.exp(0.7 * x) * extra)})

    return make


def successes(rows, trials, sd=0.0):
    def make(rng):
        x = np.linspace(-5, 5, rows)
        rate = special.expit(x + rng.normal(0, sd, rows))
        return pd.DataFrame({"x": x, "n": trials, "y": rng.binomial(trials, rate)})

    return make


@pytest.mark.parametrize(
    ("formula", "family", "make"),
    [
        ("y ~ x", "poisson", counts(12, 50)),
        ("y ~ x", "poisson", counts(300, 0.1)),
        ("y | trials(n) ~ x", "binomial", successes(9, 40)),
        ("y | trials(n) ~ x", "binomial", successes(100, 2)),
    ],
)
def test_false_alarms_are_rare(formula, family, make):
    assert alarms(formula, make, 100, family=family) <= stats.binom.isf(1e-3, 100, 0.001)


def test_overdispersion_is_found_with_the_remedy_that_applies():
    assert alarms("y ~ x", counts(100, 5, shape=2), 20, family="poisson") == 20
    rng = np.random.default_rng(0)
    d = counts(100, 50, shape=1)(rng)
    with pytest.warns(bl.DataWarning, match="negbinomial"):
        assert "overdispersed" in repr(bl.glm("y ~ x", d, family="poisson"))
    assert not bl.glm("y ~ x", d, family="negbinomial").cautions
    with pytest.warns(bl.DataWarning, match=r"overdispersed.*\(1 \| row\)"):
        bl.glm("y | trials(n) ~ x", successes(60, 30, sd=1)(rng))


def test_the_ratio_is_the_variance_over_the_mean_however_the_rows_are_written():
    d = pd.DataFrame({"y": [10, 20, 30, 40], "w": [5, 9, 9, 5]})
    long = d.loc[d.index.repeat(d.w)]
    for formula, rows in (("y | weights(w) ~ 1", d), ("y ~ 1", long)):
        with pytest.warns(bl.DataWarning, match=f"about {long.y.var() / 25:.1f} times"):
            bl.glm(formula, rows, family="poisson")


def multinomial_fit(rng, concentration):
    """A fit whose draws are from the exact posterior of one set of shares."""
    shares = rng.dirichlet(concentration * np.array([0.6, 0.3, 0.1]), 40)
    d = pd.DataFrame(rng.multinomial(25, shares), columns=list("abc"))
    drawn = np.log(rng.dirichlet(d.sum(), (2, 100)))
    odds = {f"b_mu{name}": (drawn[..., [k]] - drawn[..., :1]) for k, name in ((1, "b"), (2, "c"))}
    model = bl.Model("cbind(a, b, c) | trials(25) ~ 1", d, family="multinomial")
    return bl.Fit(model, Draws(odds))


def test_a_bayesian_fit_is_checked_from_its_draws():
    rng = np.random.default_rng(0)
    assert not any(cautions(multinomial_fit(rng, 1e9)) for _ in range(30))
    assert "overdispersed" in repr(multinomial_fit(rng, 10))


def test_sampling_ends_with_the_warning_unless_a_term_takes_up_the_variance():
    d = counts(60, 20, shape=2)(np.random.default_rng(1)).assign(row=range(60))
    options = {"family": "poisson", "seed": 1, "progress": False}
    with pytest.warns(bl.DataWarning, match="negbinomial"):
        assert bl.brm("y ~ x", d, **options).diagnostics.ok
    assert not cautions(bl.brm("y ~ x + (1 | row)", d, **options))
