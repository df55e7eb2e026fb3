"""Predictions of family parameters, of mixtures, and under additions, against hand calculations."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats

import bayeslogit as bl
from tests.handmade import frame, made_up_fit

D = frame()
NODES, WEIGHTS = np.polynomial.hermite_e.hermegauss(80)
WEIGHTS = WEIGHTS / WEIGHTS.sum()


def made(formula, family="gaussian", data=D, **options):
    fit = made_up_fit(formula, data, family=family, draws=10, **options)
    return fit, {name: values.to_numpy()[:, None] for name, values in fit.draws().items()}


def notes(result):
    return " ".join(result.notes)


def test_a_parameter_by_condition_on_both_scales_and_over_listeners():
    formulas = ["time | dec(yes) ~ x + (1 | g)", "bs ~ x + (1 | g)", "bias ~ (1 | g)"]
    fit, p = made(formulas, "wiener")
    log_bs, sd = p["b_bs_Intercept"] + 2 * p["b_bs_x"], p["sd_g__bs_Intercept"]
    asked = {"at": {"x": 2}, "dpar": "bs"}
    assert_allclose(fit.means(**asked).values, log_bs)
    average = fit.means(scale="response", listener="average", **asked).values
    assert_allclose(average, np.exp(log_bs + sd**2 / 2), rtol=1e-3)
    assert_allclose(fit.means(listener="average", **asked).values, np.log(average))
    slope = fit.slopes("x", scale="response", **asked).values
    assert_allclose(slope, p["b_bs_x"] * np.exp(log_bs), rtol=1e-6)
    drift = fit.means(at={"x": 2}, listener="average")
    assert_allclose(drift.values, p["b_Intercept"] + 2 * p["b_x"], atol=1e-9)
    assert list(fit.slopes("x").labels) == ["change in drift rate per x"]
    assert "drift rate, positive towards 'yes'" in notes(drift)
    assert "does not let ndt vary with g" in notes(fit.means("g", dpar="ndt"))
    assert "does not let" not in notes(fit.means("g", dpar="bs"))


def test_a_diffusion_models_choices_go_with_its_times():
    fit, p = made("time | dec(yes) ~ x", "wiener")
    drift = p["b_Intercept"] + p["b_x"] * D.x.to_numpy()
    upper = np.expm1(-2 * drift * p["bs"] * p["bias"]) / np.expm1(-2 * drift * p["bs"])
    assert_allclose(fit.predict(dpar="upper").values, upper)
    tree = fit.to_idata(posterior_predictive=True)
    assert_allclose(tree.observed_data["time"], D.time)
    assert_allclose(tree.observed_data["yes"], D.yes == "yes")
    signed = fit.predictions().simulate(np.arange(len(D)))
    assert_allclose(fit.predict(kind="response").values, np.abs(signed))
    assert_allclose(fit.predict(kind="choice").values, signed > 0)
    assert_allclose(tree.posterior_predictive["yes"].values.reshape(signed.shape), signed > 0)
    mean = fit.predict().values
    explained, rest = mean.var(axis=1), (D.time.to_numpy() - mean).var(axis=1)
    assert_allclose(fit.r2().values[:, 0], explained / (explained + rest))
    with pytest.raises(bl.BayesLogitError, match='kind="response" gives'):
        made("y ~ x")[0].predict(kind="choice")


def test_the_heading_gives_ends_and_units():
    assert "the ends -1 and 2" in repr(
        bl.Model("share | ends(-1, 2) ~ x", D, family="psychometric")
    )
    assert "31.62" in repr(bl.Model("I(time * 500) | dec(yes) ~ x", D, family="wiener"))
    assert "31.62" not in repr(bl.Model("time | dec(yes) ~ x", D, family="wiener"))


def test_a_mixture_has_components_with_their_own_links_and_shows_no_sticks():
    fit, p = made("rt ~ x + (1 | g)", bl.mixture("lognormal", "gamma"))
    fit.parameter_draws[fit.checked.blocks[-1].sd.name][:] = 0.8
    at = {"at": {"x": 0}, "listener": "average"}
    linear = fit.means(**at)
    assert list(linear.labels) == [1, 2]
    assert_allclose(linear.sel(component=1).values, p["b_mu1_Intercept"], atol=1e-9)
    log_mean = p["b_mu2_Intercept"] + 0.8**2 / 2
    assert_allclose(fit.means(dpar="mu2", **at).values, log_mean, atol=1e-3)
    assert_allclose(fit.predict(D[:1], dpar="theta2").values, p["theta2"])
    slopes = fit.slopes("x").values
    assert_allclose(slopes, np.hstack([p["b_mu1_x"], p["b_mu2_x"]]))
    assert fit.predict(kind="link").labels.names == ["row", "component"]
    with pytest.raises(bl.BayesLogitError, match="theta1") as error:
        fit.predict(dpar="stick1")
    assert str(error.value).count("stick") == 1


def test_a_tied_parameter_follows_the_other():
    fit, p = made(["yes ~ x", "lapse ~ z", "guess = lapse"], "psychometric")
    assert_allclose(fit.slopes("z", dpar="guess").values, p["b_lapse_z"], rtol=1e-6)


def test_the_link_scale_leaves_out_extra_zeros_also_over_listeners():
    fit, p = made(["k1 | trials(n) ~ (1 | g)", "zi = 0.3"], "zero_inflated_binomial")
    rate = special.expit(p["b_Intercept"] + p["sd_g__Intercept"] * NODES) @ WEIGHTS
    linear = fit.means(listener="average")
    assert_allclose(linear.values[:, 0], special.logit(rate), atol=1e-5)
    assert "without the extra zeros" in notes(linear)
    whole = fit.means(listener="average", scale="response")
    assert_allclose(whole.values[:, 0], 0.7 * rate, atol=1e-5)


def test_limits_are_a_rows_own_or_the_cells_or_the_median():
    data = D.assign(top=np.resize([4.0, 5.0, 6.0], len(D)), y=D.y.clip(upper=3))
    fit, p = made("y | trunc(ub = top) ~ offset(3 + 0 * x)", data=data)

    def truncated(mu, sigma, top):
        return stats.truncnorm.mean(-np.inf, (top - mu) / sigma, mu, sigma)

    usual = fit.means(scale="response")
    assert_allclose(usual.values, truncated(p["b_Intercept"] + 3, p["sigma"], 5))
    assert "top, varies by row, and stands at its median, 5" in notes(usual)
    assert "before truncation" in notes(fit.means())
    with pytest.raises(bl.BayesLogitError, match="each row's own 'top'"):
        fit.predict(D)

    fit, p = made("y | trunc(ub = top) ~ top", data=data)
    given = fit.means(at={"top": 1}, scale="response")
    assert_allclose(given.values, truncated(p["b_Intercept"] + p["b_top"], p["sigma"], 1))
    assert "median" not in notes(given)


def test_a_truncated_count_of_successes_is_a_share_of_its_trials():
    data = pd.DataFrame({"k": [1, 2, 3, 1], "n": 4})
    fit, p = made("k | trials(n) + trunc(lb = 1) ~ 1", "binomial", data)
    rate = special.expit(p["b_Intercept"])
    assert_allclose(fit.means(scale="response").values, rate / (1 - (1 - rate) ** 4))
    with pytest.raises(bl.BayesLogitError, match="each row's own 'n'"):
        fit.predict(data[["k"]])


def test_rows_without_their_standard_error_say_so():
    fit, _ = made("y | se(se) ~ x")
    simulated = fit.predict(D[["x"]], kind="response")
    assert_allclose(simulated.values, fit.predict().values)
    assert "no sampling error" in notes(simulated)
    assert not fit.predict(kind="response").notes


def test_a_limit_never_passes_for_a_value():
    data = D.assign(late=D.y > 0.5, y=D.y.clip(upper=0.5))
    fit, p = made("y | cens(late) ~ f", data=data)
    assert list(fit.residuals().table["mean"].isna()) == list(data.late)
    assert_allclose(fit.banova()["sigma"].values, p["sigma"])
    assert "as if nothing were censored" in notes(fit.predict())
    assert np.isnan(fit.plot_effects("f").lines[0].get_ydata()).all()
    assert_allclose(fit.idata.observed_data["cens"], data.late)
    with pytest.raises(bl.BayesLogitError, match="censoring hides"):
        fit.r2()


def test_a_classical_fit_takes_dpar():
    fit = bl.glm("count ~ f", D, family="poisson")
    by_name, usual = (fit.means("f", scale="response", dpar=one).table for one in ("mu", None))
    assert_allclose(by_name, usual, rtol=1e-6)


def angles(formula="angle ~ x + (1 | g)"):
    """A fit whose intercept straddles pi."""
    fit = made_up_fit(formula, D, family="von_mises", link="identity")
    fit.parameter_draws["b"][..., 0] += np.pi - fit.parameter_draws["b"][..., 0].mean()
    return fit, fit.draws()


def test_a_posterior_that_straddles_pi_is_summarised_around_the_circle():
    fit, p = angles()
    b = p.b_Intercept.to_numpy()
    for listener in "typical", "average":
        result = fit.means(at={"x": 0}, scale="response", listener=listener)
        assert np.ptp(result.values) > 6
        assert np.abs(result.values).max() <= np.pi
        mean, sd, *quantiles = result.table.iloc[0]
        assert mean == pytest.approx(stats.circmean(b, np.pi, -np.pi))
        assert sd == pytest.approx(stats.circstd(b))
        turns = 2 * np.pi * (mean < 0)
        assert_allclose(np.add(quantiles, turns), np.quantile(b, [0.5, 0.025, 0.975]))
    assert_allclose(np.degrees(result).table, np.degrees(result.table))
    assert_allclose((result * 180 / np.pi).table, np.degrees(result.table))
    assert fit.predict(D[:2].assign(x=0), groups="none")[100].table.sd.item() == pytest.approx(sd)
    assert np.abs(fit.residuals().values).max() <= np.pi
    with pytest.raises(bl.BayesLogitError, match="not defined for the angles"):
        fit.r2()


def test_differences_of_angles_go_the_shorter_way():
    fit, p = angles()
    fit.parameter_draws["b"][0, 0, 0] = np.pi  # So that one draw's slope is taken across the cut.
    slope = p.b_x.to_numpy()[:, None]
    assert_allclose(fit.slopes("x", at={"x": 0}, scale="response").values, slope, rtol=1e-6)
    means = fit.means(at={"x": [-0.3, 0.1, 0.3]}, scale="response")
    assert_allclose(means.contrast(0.3, -0.3).values, 0.6 * slope)
    assert_allclose(means.contrast(0.1, [0.3, -0.3]).values, 0.1 * slope)
    assert_allclose(means.contrast({0.3: 0.5, -0.3: -0.5}).values, 0.3 * slope)
    assert_allclose((means[0.3] - means[-0.3]).values, 0.6 * slope)
    assert_allclose((means[0.3] > means[-0.3]).values, slope > 0)
    with pytest.raises(bl.BayesLogitError, match="where the circle is cut"):
        means[0.3] + means[0.1]
    assert np.abs(np.diff(fit.plot_effects("x").lines[0].get_ydata())).max() < 0.5
