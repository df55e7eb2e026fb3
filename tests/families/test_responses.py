"""What the newer families make of responses as people record them, and their default priors."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import bayeslogit as bl
from bayeslogit.families import Conditional, find_family
from tests.handmade import frame

D = frame()
TWO = bl.mixture("lognormal", "lognormal")


@pytest.mark.parametrize(
    ("formula", "family", "words"),
    [
        ("share ~ x", "beta", "have 0, 1.*'ordered_beta'.*'zero_one_inflated_beta'"),
        ("I(100 * share) ~ x", "ordered_beta", r"I\(.* / 100\)"),
        ("time_or_zero ~ x", "gamma", "family='hurdle_gamma'"),
        ("time_or_zero ~ x", TWO, r"stand for no response\.$"),
        (
            "I(round(4 * share) + 1 + (9998 - round(4 * share)) * (x > 1)) ~ x",
            "sratio",
            "9999 is a",
        ),
        ("time ~ x", "wiener", r"time \| dec\(choice\)"),
        ("signed | dec(yes) ~ x", "wiener", r"abs\(signed\)"),
        ("time | dec(f) ~ x", "wiener", "which of two responses"),
        ("time | dec(yes) ~ x", "lognormal", "family='wiener'"),
        (["time ~ x", "ndt = 300"], "shifted_lognormal", "both are in one unit"),
        ("I(angle * 57.3) ~ x", "von_mises", "For degrees"),
        ("angle | cens(w > 1) ~ x", "von_mises", r"does not take cens\(\)"),
        ("time | se(se) ~ x", "gamma", r"does not take se\(\)"),
        ("y | se(w) ~ x", "gaussian", "must be above zero.*sigma = TRUE"),
        (["y | se(se) ~ x", "sigma ~ x"], "gaussian", "sigma = TRUE"),
        ("y | cens(f) ~ x", "gaussian", "'none', 'right', 'left' or 'interval'"),
        ("y | cens(censored) ~ x", "gaussian", r"cens\(censored, upper\)"),
        ("y | cens(censored, y - 1) ~ x", "gaussian", "must lie above y"),
        ("y | trunc(lb = 0) ~ x", "gaussian", r"cannot be below 0.*use cens\(\)"),
        ("y | trunc(9, -9) ~ x", "gaussian", "Check their order"),
        ("y | trunc(low = 0) ~ x", "gaussian", r"trunc\(lb = 0, ub = 100\)"),
        ("n | trials(n) + cens(1) ~ x", "binomial", "must be below its trials"),
        (["yes ~ x", "guess = lapse", "lapse = guess"], "psychometric", "goes in a circle"),
        (["time | dec(yes) ~ x", "bs = bias"], "wiener", "another range or unit"),
        (["yes ~ x", "guess = lapses"], "psychometric", "'lapses', which is not a parameter"),
        (["rt ~ x", "theta1 ~ 1", "theta2 ~ 1"], TWO, "all but one"),
        (["rt ~ x", "theta1 = 1.2"], TWO, "sum to less than 1"),
        (["rt ~ x", "stick1 = 0.2"], TWO, "'theta1', 'theta2'"),
        (["rt ~ x", "mu1 = 0"], bl.mixture("lognormal", nmix=2, order="mu"), "order='none'"),
    ],
)
def test_a_mistake_is_named_with_its_remedy(formula, family, words):
    with pytest.raises(bl.BayesLogitError, match=words):
        bl.Model(formula, D, family=family)


@pytest.mark.parametrize(
    "families", [["gaussian"], ["gaussian", "poisson"], ["cumulative"] * 2, ["gaussian", TWO]]
)
def test_families_that_cannot_be_mixed_are_refused(families):
    with pytest.raises(bl.FormulaError, match="mix"):
        bl.mixture(*families)


def test_names_are_taken_in_either_case():
    assert bl.Model("open_share ~ x", D, family="Beta").checked.family.name == "beta"
    assert bl.mixture("Gamma", nmix=2) == "mixture(gamma, gamma)"


def test_ends_that_were_moved_inwards_are_noticed():
    with pytest.warns(bl.DataWarning, match="is 0.001 in .* rows.*Put them back"):
        bl.Model("y ~ x", D.assign(y=D.share.clip(0.001, 0.95)), family="beta")


def test_a_choice_is_the_same_however_it_is_written():
    upper = D.yes == "yes"
    words = np.where(upper, "upper", "lower")
    for choice in (upper, 1 * upper, words, pd.Categorical(words, ["upper", "lower"])):
        model = bl.Model("time | dec(c) ~ 1", D.assign(c=choice), family="wiener")
        assert_allclose(model.checked.response.y, D.signed)
    turned = bl.Model("time | dec(yes) ~ 1", D, family="wiener", success="no")
    assert_allclose(turned.checked.response.y, -D.signed)


def test_censoring_is_the_same_however_it_is_written():
    words = D.censored.map({-1: "left", 0: "none", 1: " Right", 2: "interval"})
    for unused in (np.nan, np.inf, 0):
        d = D.assign(words=words, upper=(D.y + 1).where(D.censored == 2, unused))
        known = bl.Model("y | cens(words, y2 = upper) ~ x", d).checked.response.known
        assert_allclose(known["cens"], D.censored)


def test_censored_rows_without_their_limit_are_not_dropped():
    d = D.assign(rt=D.rt.where(D.rt < 2), late=D.rt >= 2)
    with pytest.raises(bl.DataError, match=r"dropping them would bias.*deadline"):
        bl.Model("rt | cens(late) ~ x", d, family="lognormal")


def test_angles_are_the_same_from_either_origin():
    model = bl.Model("a ~ 1", D.assign(a=D.angle % (2 * np.pi)), family="von_mises")
    assert_allclose(model.checked.response.y, D.angle)


@pytest.mark.parametrize(
    ("y", "ends", "is_sure"),
    [
        (D.share, [0, 1], True),
        ((100 * D.share).round(), [0, 100], True),
        (D.rating - 1, [1, 4], True),
        (pd.Categorical(D.f, list("cab"), ordered=True), [1, 3], True),
        (0.1 + 0.8 * D.share, [0, 1], False),
        (100 * D.share - 50, [-50, 50], False),
        (D.k1, [0, D.k1.max()], False),
    ],
)
def test_a_sliders_ends_are_found_or_else_asked_about(y, ends, is_sure, recwarn):
    model = bl.Model("y ~ x", D.assign(y=y), family="psychometric")
    assert model.checked.recipe["ends"] == ends
    assert any("ends(" in str(one.message) for one in recwarn) != is_sure


@pytest.mark.parametrize("y", [D.rating, (100 * D.share).round()])
def test_a_missing_value_code_is_not_a_sliders_end(y):
    with pytest.raises(bl.DataError, match="missing-value code"):
        bl.Model("y ~ x", D.assign(y=y.mask(D.index == 100, 999)), family="psychometric")


def test_a_tie_leaves_one_parameter():
    for tie in ("guess = lapse", "guess = 'lapse'"):
        model = bl.Model(["yes ~ x", tie], D, family="psychometric")
        assert list(model.priors.index) == ["b_Intercept", "b_x", "lapse"]
    model = bl.Model(["yes ~ x", "guess = lapse", "lapse = 0.02"], D, family="psychometric")
    assert model.checked.fixed == {"guess": 0.02, "lapse": 0.02}


# As brms 2.23 gives them: a constant's prior, and then the intercept's with a formula.
WIDE, VAGUE, CHANCE = "student_t(3, 0, 2.5)", "gamma(0.01, 0.01)", ("beta(1, 1)", "logistic(0, 1)")
MS = D.assign(y=(500 * D.time).round())
LOGS = f"student_t(3, {np.median(np.log(MS.y)):.1f}, 2.5)"
MAD = f"{round(stats.median_abs_deviation(MS.y) * 1.4826, 1):g}"
RAW, SIGMA = f"student_t(3, {MS.y.median():g}, {MAD})", (f"student_t(3, 0, {MAD})", WIDE)
NDT = (f"uniform(0, {MS.y.min():g})", "flat")
BRMS = {
    "shifted_lognormal": ("y", LOGS, {"sigma": (WIDE, WIDE), "ndt": NDT}),
    "exgaussian": ("y", RAW, {"sigma": SIGMA, "beta": ("gamma(1, 0.1)", "normal(1.7, 1.3)")}),
    "gamma": ("y", LOGS, {"shape": (VAGUE, WIDE)}),
    "weibull": ("y", LOGS, {"shape": (VAGUE, WIDE)}),
    "exponential": ("y", LOGS, {}),
    "skew_normal": ("y", RAW, {"sigma": SIGMA, "alpha": ("normal(0, 4)", "normal(0, 4)")}),
    "wiener": (
        "y | dec(yes)",
        RAW,
        {"bs": ("gamma(1, 1)", "normal(-0.6, 1.3)"), "ndt": NDT, "bias": CHANCE},
    ),
    "beta": ("open_share", WIDE, {"phi": (VAGUE, WIDE)}),
    "zero_one_inflated_beta": ("share", WIDE, {"phi": (VAGUE, WIDE), "zoi": CHANCE, "coi": CHANCE}),
    "zero_inflated_beta": ("low_share", WIDE, {"phi": (VAGUE, WIDE), "zi": CHANCE}),
    "beta_binomial": ("k1 | trials(n)", WIDE, {"phi": (VAGUE, WIDE)}),
    "von_mises": ("angle", "student_t(1, 0, 1)", {"kappa": ("gamma(2, 0.01)", "normal(5, 0.8)")}),
    "hurdle_gamma": (
        "I(y * (x > 0.7))",
        "student_t(3, -2.3, 2.5)",
        {"shape": (VAGUE, WIDE), "hu": CHANCE},
    ),
}


@pytest.mark.parametrize("family", BRMS)
def test_brmss_defaults_are_those_that_it_gives(family):
    left, intercept, others = BRMS[family]
    options = {"family": family, "default_priors": "brms"}
    constant = bl.Model(f"{left} ~ x", MS, **options).priors.prior.to_dict()
    expected = {"b_Intercept": intercept, "b_x": "flat"}
    assert constant == expected | {name: texts[0] for name, texts in others.items()}
    formulas = [f"{left} ~ x", *(f"{name} ~ 1" for name in others)]
    predicted = bl.Model(formulas, MS, **options).priors.prior.to_dict()
    assert predicted == expected | {f"b_{n}_Intercept": texts[1] for n, texts in others.items()}


def test_brmss_defaults_for_a_mixture():
    priors = bl.Model("y ~ 1", MS, family=TWO, default_priors="brms").priors.prior.to_dict()
    assert priors == {
        **{f"b_mu{k}_Intercept": LOGS for k in (1, 2)},
        **{f"sigma{k}": WIDE for k in (1, 2)},
        **{f"theta{k}": "dirichlet(1)" for k in (1, 2)},
    }


def test_only_a_time_by_which_a_response_had_come_bounds_the_delay():
    d = pd.DataFrame({"rt": [50, 100, 400, 500], "upper": 350, "c": [1, 2, 0, 0]})
    model = bl.Model("rt | cens(c, upper) ~ 1", d, family="shifted_lognormal")
    assert model.priors.prior["ndt"] == "uniform(0, 350)"


def test_an_exgaussian_without_a_tail_is_normal():
    family, y = find_family("exgaussian"), np.array([-1.0, 0.3, 2.0])
    at = Conditional(
        family.links[0], np.zeros(3), {"sigma": np.array(1.0), "beta": np.array(1e-20)}
    )
    assert_allclose(family.log_density(y, at), stats.norm.logpdf(y), atol=1e-5)


def test_a_beta_binomial_without_overdispersion_is_binomial():
    family, y = find_family("beta_binomial"), np.array([0, 3, 7])
    at = Conditional(family.links[0], np.zeros(3), {"phi": np.array(1e18)}, trials=np.full(3, 7))
    assert_allclose(family.log_density(y, at), stats.binom.logpmf(y, 7, 0.5), atol=1e-4)
