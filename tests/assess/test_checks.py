"""What each kind of predictive check draws of the data, and Turnbull's estimate."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import bayeslogit as bl
from bayeslogit.assess.turnbull import turnbull
from bayeslogit.sampling import Settings
from tests.handmade import frame, made_up_fit

D = frame()


def heights(ax):
    return [bar.get_height() for bar in ax.patches]


def area(line):
    x, y = line.get_data()
    steps = np.diff(line.axes.xaxis.get_transform().transform(x))
    return y.sum() * steps[0]


def test_turnbulls_estimate_is_kaplan_and_meiers_under_right_censoring():
    y, limit = np.random.default_rng(0).exponential(size=(2, 200))
    low, high, mass = turnbull(np.minimum(y, limit), np.where(y < limit, y, np.inf), np.ones(200))
    known = stats.ecdf(stats.CensoredData.right_censored(np.minimum(y, limit), y >= limit)).cdf
    assert_allclose(mass.cumsum()[low == high], known.evaluate(low[low == high]), atol=1e-4)


def test_turnbulls_estimate_is_the_share_at_each_inspection():
    # Of ten seen at time 1, three had happened; of ten at time 2, eight.
    low, high = np.array([-np.inf, 1.01, -np.inf, 2.01]), np.array([1, np.inf, 2, np.inf])
    found = turnbull(low, high, np.array([3.0, 7, 8, 2]))
    assert_allclose(found.high, [1, 2, np.inf])
    assert_allclose(found.mass, [0.3, 0.5, 0.2], atol=1e-5)


def test_censored_rows_are_not_drawn_at_their_limit():
    data = D.assign(late=D.y > 0.5, y=D.y.clip(upper=0.5))
    ax = made_up_fit("y | cens(late) ~ 1", data).check()
    assert_allclose(heights(ax), [data.late.mean()], atol=1e-6)
    assert ax.patches[0].get_x() == pytest.approx(0.5)


def test_mirrored_times_have_their_choices_shares_as_areas():
    times, shares = made_up_fit("time | dec(yes) ~ x", family="wiener").check()
    seen = D.yes.value_counts(normalize=True).sort_index()
    assert_allclose(heights(shares), seen)
    observed = [line for line in times.lines if line.get_linewidth() > 1]
    assert_allclose([area(line) for line in observed], seen * [-1, 1], atol=1.01 / len(D))


def test_the_ends_have_shares_and_the_density_has_the_rest():
    density, shares = made_up_fit("share ~ x", family="ordered_beta").check()
    assert_allclose(heights(shares), [(D.share == 0).mean(), (D.share == 1).mean()])
    assert area(density.lines[-1]) == pytest.approx(1 - sum(heights(shares)))


@pytest.mark.parametrize("prior_only", [False, True])
def test_whole_rows_show_counts_that_vary_too_much(prior_only):
    data = pd.DataFrame({"k": np.resize([0, 10], 200), "n": 10})
    fit = made_up_fit(["k | trials(n) ~ 1", "phi = 1000"], data, family="beta_binomial")
    fit.parameter_draws["b"][:] = 0
    ax = bl.Fit(fit.model, fit.parameter_draws, Settings(prior_only=prior_only)).check()
    assert_allclose(heights(ax), [0.5, *[0] * 9, 0.5])
    # The median of 300 shares has a standard error of 0.0022, and steps of 0.005.
    assert_allclose(ax.lines[0].get_ydata(), stats.binom.pmf(range(11), 10, 0.5), atol=0.02)


def test_a_rating_has_a_bar_for_each_step():
    ax = made_up_fit("rating | ends(1, 5) ~ x", family="psychometric").check()
    assert_allclose(heights(ax), np.bincount(D.rating)[1:] / len(D))


def test_a_long_tail_gets_a_log_axis_and_angles_the_whole_circle():
    assert made_up_fit("rt ~ x", family="shifted_lognormal").check().get_xscale() == "log"
    ax = made_up_fit("I(angle + 2.6) ~ x", family="von_mises").check()
    assert_allclose(sorted(np.abs(ax.get_xlim())), [0, 2 * np.pi])
    assert area(ax.lines[-1]) == pytest.approx(1)


def test_errors_beyond_the_stated_ones_show_in_the_most_precise_rows():
    data = pd.DataFrame({"y": [1.0, -1.0] * 50, "se": [0.05] * 50 + [1.0] * 50})
    fit = made_up_fit("y | se(se) ~ 1", data)
    fit.parameter_draws["b"][:] = 0
    assert fit.check().get_xlim()[1] > 20
