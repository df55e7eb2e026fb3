"""Confidence limits stay inside the range of what they are for."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import bayeslogit as bl

Z = stats.norm.isf(0.025)
COUNTS = pd.DataFrame({"signal": ["off", "on"], "k": [1, 9], "n": 10})


def limits(result):
    return result.table[["lower", "upper"]].to_numpy()


def wald(estimate, se):
    return np.asarray(estimate)[..., None] + np.multiply.outer(se, [-Z, Z])


@pytest.fixture(scope="module")
def fit():
    return bl.glm("k | trials(n) ~ signal", COUNTS)


def test_detection_rates_have_the_limits_of_their_log_odds(fit):
    result = bl.signal_detection(fit, "signal", present="on")
    rates = result.sel(measure=["false_alarm_rate", "hit_rate"])
    exact = bl.inv_logit(wald(np.log([1 / 9, 9]), np.sqrt(1 + 1 / 9)))
    np.testing.assert_allclose(limits(rates), exact, rtol=1e-6)
    np.testing.assert_allclose(limits(pickle.loads(pickle.dumps(rates))), exact, rtol=1e-6)
    np.testing.assert_allclose(limits(100 * (1 - rates)), 100 * (1 - exact[:, ::-1]), rtol=1e-6)
    np.testing.assert_allclose(
        limits(result["sensitivity"])[0], wald(np.log(81), np.sqrt(2 + 2 / 9)), rtol=1e-6
    )
    for share in (result.auc, result.roc()):
        assert ((limits(share) > 0) & (limits(share) < 1)).all()
    assert limits(result.roc([0, 1])).tolist() == [[0, 0], [1, 1]]


def test_a_function_of_an_estimate_has_that_function_of_its_limits(fit):
    effects = fit.fixef()
    np.testing.assert_allclose(limits(np.exp(effects)), fit.odds_ratios()[["lower", "upper"]], 1e-6)
    np.testing.assert_allclose(limits(bl.inv_logit(effects)), bl.inv_logit(limits(effects)))
    unsure = effects["signalon"] - 4
    assert limits(abs(unsure)).tolist() == [[0, limits(unsure).max()]]
    assert limits(1 / unsure).tolist() == [[-np.inf, np.inf]]


def test_two_probabilities_combine_within_their_range(fit):
    means = fit.means("signal", scale="response")
    for difference in (means["on"] - means["off"], means.contrast("on", "off")):
        np.testing.assert_allclose(limits(difference), [[0.8 - Z * np.sqrt(0.018), 1]], rtol=1e-6)
    risk_ratio = np.exp(wald(np.log(9), np.sqrt(1 / 9 - 1 / 10 + 1 - 1 / 10)))
    np.testing.assert_allclose(limits(means["on"] / means["off"])[0], risk_ratio, rtol=1e-6)


def test_a_comparison_is_refused_rather_than_given_as_certain(fit):
    with pytest.raises(bl.BayesLogitError, match="no draws"):
        _ = fit.fixef() > 0


def test_a_threshold_on_a_log_axis_and_a_jnd_are_positive():
    d = pd.DataFrame({"c": [0.01, 0.1, 1, 10], "k": [2, 4, 5, 8], "n": 10})
    fit = bl.glm("k | trials(n) ~ log(c)", d)
    logged = bl.glm("k | trials(n) ~ x", d.assign(x=np.log(d.c)))
    exact = np.exp(limits(bl.boundary(logged, "x")))
    np.testing.assert_allclose(limits(bl.boundary(fit, "c")), exact, rtol=1e-5)
    np.testing.assert_allclose(limits(bl.psychometric(fit, "c")["midpoint"]), exact, rtol=1e-5)
    slope = logged.summary().loc["x"]
    jnd = np.exp(wald(np.log(np.log(3) / slope.estimate), 1 / slope.z))
    np.testing.assert_allclose(limits(bl.psychometric(logged, "x")["jnd"])[0], jnd, rtol=1e-5)


@pytest.mark.parametrize(("family", "dpar"), [("lognormal", "sigma"), ("negbinomial", "shape")])
def test_means_and_spreads_of_positive_responses_are_positive(family, dpar):
    fit = bl.glm("y ~ 1", pd.DataFrame({"y": [1, 3, 40]}), family=family)
    for result in (fit.predict(), fit.means(scale="response"), fit.predict(dpar=dpar)):
        row = result.table.iloc[0]
        assert row.lower > 0
        assert row.lower * row.upper == pytest.approx(row.estimate**2)
