"""Curves that are not a link's sigmoid, and sliders, against roots found from formulas by hand."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, special

import bayeslogit as bl
from tests.handmade import frame, made_up_fit

pytestmark = pytest.mark.filterwarnings("ignore::bayeslogit.errors.BayesLogitWarning")

D = frame().assign(v=lambda d: 20 + 50 * d.share)
F = special.expit


def diffusion(eta, p):
    return np.expm1(-2 * eta * p.bs * 0.35) / np.expm1(-2 * eta * p.bs)


def ordered(eta, p):
    past_zero, one = F(eta - p.cutzero), F(eta - p.cutzero - np.exp(p.cutone))
    return (past_zero - one) * F(eta) + one


CURVES = {
    "wiener": (["time | dec(yes) ~ x + z", "bias = 0.35"], diffusion),
    "beta": (["open_share ~ x + z"], lambda eta, p: F(eta)),
    "ordered_beta": (["share ~ x + z"], ordered),
    "zero_one_inflated_beta": (
        ["share ~ x + z", "zoi = 0.3", "coi = 0.7"],
        lambda eta, p: 0.21 + 0.7 * F(eta),
    ),
    "beta_binomial": (["k1 | trials(n) ~ x + z"], lambda eta, p: F(eta)),
    "zero_inflated_binomial": (["k1 | trials(n) ~ x + z", "zi = 0.2"], lambda eta, p: 0.8 * F(eta)),
    "mixture(bernoulli, bernoulli, order=none)": (
        ["yes ~ x + z", "mu2 ~ 1"],
        lambda eta, p: p.theta1 * F(eta) + p.theta2 * F(p.b_mu2_Intercept),
    ),
}


@pytest.mark.parametrize("family", CURVES)
def test_the_calls_read_the_whole_curve(family):
    formulas, height = CURVES[family]
    fit = made_up_fit(formulas, D, family=family, draws=3)
    fit.parameter_draws[fit.checked.population[fit.checked.main[0]].b.name][..., 1] += 2
    if "theta" in fit.parameter_draws.values:
        fit.parameter_draws["theta"][:] = [0.8, 0.2]
    p, at = fit.draws().rename(columns=lambda n: n.replace("mu1_", "")).iloc[0], {"z": 0}

    def curve(x):
        return height(p.b_Intercept + p.b_x * x, p)

    def root(share):
        return optimize.brentq(lambda x: curve(x) - share, -9, 9)

    def slope(of, x):
        return (of(x + 1e-5) - of(x - 1e-5)) / 2e-5

    assert bl.boundary(fit, "x", p=0.6, at=at).values[0, 0] == pytest.approx(root(0.6))
    measures = [root(0.5), slope(curve, root(0.5)), (root(0.75) - root(0.25)) / 2]
    assert_allclose(bl.psychometric(fit, "x", at=at).values[0, :3], measures, rtol=1e-5)
    weight = bl.cue_weights(fit, ["x"], unit="raw", at=at | {"x": 0.4}).values[0, 0]
    assert weight == pytest.approx(slope(lambda x: special.logit(curve(x)), 0.4), rel=1e-5)
    sides = bl.territorial_map(fit, "x", at=at).classify(D[:2].assign(x=[-9, 9])).category
    assert list(sides) in (["low", "high"], ["no", "yes"], ["failure", "success"])


def test_a_slider_speaks_in_its_own_units():
    formulas = ["v | ends(20, 70) ~ x", "guess = 0.1", "lapse = 0.3"]
    fit = made_up_fit(formulas, D, family="psychometric", draws=3)
    a, b = fit.draws()[["b_Intercept", "b_x"]].to_numpy().T
    found = bl.boundary(fit, "x", p=0.6)
    assert_allclose(found.values[:, 0], (special.logit(0.5 / 0.6) - a) / b)
    assert "the expected v is 50, 0.6 of the way from 20 to 70" in found.notes[0]
    curves = bl.psychometric(fit, "x")
    assert_allclose(curves.sel(measure="midpoint").values[:, 0], -a / b)
    assert_allclose(curves.sel(measure="slope").values[:, 0], 50 * 0.6 * b / 4, rtol=1e-6)
    x, y = curves.plot().lines[0].get_data()
    assert_allclose(y, np.median(25 + 30 * F(a[:, None] + b[:, None] * x), axis=0))


def test_signal_detection_takes_a_diffusion_models_choices():
    fit = made_up_fit(["time | dec(yes) ~ f", "bias = 0.35"], D, family="wiener", draws=3)
    p = fit.draws()
    hit, alarm = diffusion(p.b_Intercept + p.b_fb, p), diffusion(p.b_Intercept, p)
    found = bl.signal_detection(fit, "f", present="b", absent="a").sel(measure="d_prime")
    assert_allclose(found.values[:, 0], special.ndtri(hit) - special.ndtri(alarm))


def test_a_refusal_names_the_form_that_does_not_suit():
    fit = made_up_fit("open_share | trunc(ub = 0.999) ~ x", D, family="beta", draws=3)
    with pytest.raises(bl.BayesLogitError, match=r"beta family with trunc\(\).*wiener"):
        bl.boundary(fit, "x")
    fit = made_up_fit("v | ends(20, 70) ~ f", D, family="psychometric", draws=3)
    with pytest.raises(bl.BayesLogitError, match=r"for a slider.*bernoulli"):
        bl.signal_detection(fit, "f", present="b", absent="a")


@pytest.mark.parametrize("family", ["sratio", "cratio", "acat"])
def test_an_ordinal_first_step_is_at_its_threshold(family):
    fit = made_up_fit("rating ~ x", D, family=family, draws=3)
    p, others = fit.draws(), [3] if family == "acat" else [3, 4, 5]
    found = bl.boundary(fit, "x", between=(2, others)).values[:, 0]
    assert_allclose(found, p["b_Intercept[1]"] / p.b_x)
