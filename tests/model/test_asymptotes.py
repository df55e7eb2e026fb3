"""The psychometric defaults on each kind of design, against the truth behind simulated data."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import bayeslogit as bl

pytestmark = pytest.mark.filterwarnings("error::bayeslogit.errors.BayesLogitWarning")


def constant_stimuli(guess, lapse, trials=200):
    x = np.linspace(-2, 2, 9)
    k = np.round(trials * (guess + (1 - guess - lapse) * expit(3 * x)))
    return pd.DataFrame({"x": x, "k": k, "n": trials})


def fitted(formula, data, **options):
    return bl.brm(formula, data, family="psychometric", seed=1, progress=False, **options)


def assert_covers(fit, **truths):
    for name, truth in truths.items():
        low, high = fit.draws()[name].quantile([0.05, 0.95])
        assert low < truth < high, name


@pytest.mark.parametrize("rate", [0.005, 0.1])
def test_yes_or_no_with_lapses(rate):
    assert_covers(fitted("k | trials(n) ~ x", constant_stimuli(rate, rate)), b_x=3, b_Intercept=0)


@pytest.mark.parametrize("choices", [2, 3, 4])
@pytest.mark.parametrize(
    ("outcome", "name", "slope"), [("k", "guess", 3), ("I(n - k)", "lapse", -3)]
)
def test_a_forced_choice_finds_its_chance_however_it_is_coded(choices, outcome, name, slope):
    with pytest.warns(bl.DataWarning, match=f"forced choice.*'{name} = 0.5'"):
        fit = fitted(f"{outcome} | trials(n) ~ x", constant_stimuli(1 / choices, 0.01))
    assert_covers(fit, b_x=slope, b_Intercept=0, **{name: 1 / choices})


def test_a_stated_chance_needs_no_warning():
    data = constant_stimuli(0.5, 0.01)
    assert_covers(fitted(["k | trials(n) ~ x", "guess = 0.5"], data), b_x=3, b_Intercept=0)
    bl.Model(
        "k | trials(n) ~ x", data, family="psychometric", prior=bl.prior("beta(9, 9)", "guess")
    )


def test_published_staircases(shared):
    data = pd.read_csv(shared / "data/studies/staircases.csv").astype({"session": "category"})
    fit = fitted("resp ~ level*session + (level*session|observer)", data, link="probit")
    jnd = bl.psychometric(fit, "level", by="session").sel(measure="jnd").table
    # The population's slope is the observers' mean slope, and a probit's JND is 0.674 of its SD.
    true = 0.6745 / (1 / data.true_sd).groupby(data.session, observed=True).mean()
    assert (np.abs(jnd["median"].to_numpy() - true.to_numpy()) < jnd["sd"].to_numpy()).all()


def test_stimuli_that_merely_thin_out_are_not_taken_for_a_staircase():
    rng = np.random.default_rng(0)
    x = rng.normal(size=600)
    data = pd.DataFrame({"x": x, "y": rng.random(600) < expit(3 * x), "g": np.arange(600) % 6})
    model = bl.Model("y ~ x + (1 | g)", data, family="psychometric")
    assert model.priors.prior["lapse"] == "beta(1.5, 20)"


CATCH = pd.DataFrame({"c": [0, 0.01, 0.02, 0.04, 0.08], "k": [40, 60, 180, 330, 390], "n": 400})


@pytest.mark.parametrize("axis", ["log(c)", "scale(log10(c))", "I(20 * log10(c))"])
@pytest.mark.parametrize("link", ["logit", "probit", "cloglog"])
def test_catch_trials_are_the_end_of_a_log_axis(axis, link):
    fit = fitted(f"k | trials(n) ~ {axis}", CATCH, link=link)
    at_zero = fit.predict(pd.DataFrame({"c": [0.0]})).values[:, 0]
    np.testing.assert_allclose(at_zero, fit.draws()["guess"], rtol=1e-9)
    assert "c at 0.028" in str(fit.means())  # the other levels' geometric mean
    # They are 40 yeses in 400 trials about the guess rate alone, which a prior can say as well.
    told = bl.prior("beta(41.5, 380)", "guess")
    other = fitted(f"k | trials(n) ~ {axis}", CATCH[1:], link=link, prior=told)
    for name in ("midpoint", "jnd"):
        one, two = (bl.psychometric(f, "c").table.loc[name] for f in (fit, other))
        error = one["sd"] * np.sqrt(sum(1.6 / f.diagnostics.min_ess for f in (fit, other)))
        assert one["median"] == pytest.approx(two["median"], abs=4 * error)


@pytest.mark.parametrize(
    ("formula", "family"),
    [
        ("k | trials(n) ~ log(c)", "binomial"),
        (["k | trials(n) ~ log(c)", "guess = 0"], "psychometric"),
        ("k | trials(n) ~ I(log(c)^2)", "psychometric"),
    ],
)
def test_the_log_of_zero_is_refused_where_it_has_no_such_meaning(formula, family):
    with pytest.raises(bl.DataError, match="infinite or undefined"):
        bl.Model(formula, CATCH, family=family)
