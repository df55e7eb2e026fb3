import numpy as np
import pandas as pd
import pytest
from scipy import integrate, stats

import bayeslogit as bl
from bayeslogit.model.prior_draws import draw_prior

DRAWS = 20_000
FRAME = pd.DataFrame(
    np.random.default_rng(0).normal(5, 1, (40, 3)), columns=["x", "z", "w"]
).assign(y=np.arange(40) % 4 + 1, g=np.arange(40) // 5)


def drawn(formula, *priors, **options):
    spec = bl.Model(formula, FRAME, prior=list(priors), **options).checked.spec
    return draw_prior(spec, np.random.default_rng(1), DRAWS)


def follows(values, cdf):
    return stats.kstest(values.ravel(), cdf).pvalue > 1e-4


def test_the_intercepts_prior_holds_at_the_mean_of_the_columns():
    draws = drawn("y ~ x", bl.prior("normal(3, 1)", "Intercept"), bl.prior("normal(2, 4)"))
    intercept, slope = draws["b"].T
    assert follows(intercept + slope * FRAME.x.mean(), stats.norm(3, 1).cdf)
    assert follows(slope, stats.norm(2, 4).cdf)


def test_priors_are_truncated_to_each_parameters_range():
    draws = drawn(
        "y ~ (1 | g)",
        bl.prior("normal(1, 2)", "sd"),
        bl.prior("normal(-9, 1)", "sigma"),
        bl.prior("exponential(0.5)", "nu"),
        family="student",
    )
    assert follows(draws["sd_1"], stats.truncnorm(-0.5, np.inf, 1, 2).cdf)
    assert follows(draws["sigma"], stats.truncnorm(9, np.inf, -9, 1).cdf)
    assert follows(draws["nu"], stats.expon(1, 2).cdf)


def test_every_correlation_has_the_lkj_marginal_and_effects_follow_them():
    draws = drawn("y ~ (x + z + w | g)", bl.prior("lkj(2)", "cor"))
    sd, cor, effects = draws["sd_1"], draws["cor_1"], draws["r_1"]
    marginal = stats.beta(3, 3, -1, 2)  # Both shapes are eta - 1 + 4 / 2.
    assert all(follows(cor[..., i, j], marginal.cdf) for i in range(4) for j in range(i))
    standard = effects / sd[..., None, :]
    white = np.linalg.solve(np.linalg.cholesky(cor), standard.mT)
    assert follows((white**2).sum(axis=-2), stats.chi2(4).cdf)


def test_thresholds_with_one_prior_are_its_order_statistics():
    priors = bl.prior("normal(0, 1)", "Intercept"), bl.prior("normal(0, 3)")
    draws = drawn("y ~ x", *priors, family="cumulative")
    centred = draws["thresholds"] - draws["b"] * FRAME.x.mean()
    for k in range(3):
        assert follows(stats.norm.cdf(centred[..., k]), stats.beta(k + 1, 3 - k).cdf)


def test_thresholds_with_different_priors_are_conditioned_on_their_order():
    priors = bl.prior("normal(0, 1)", "Intercept"), bl.prior("normal(1, 2)", "Intercept", coef="2")
    middle = drawn("y ~ 1", *priors, family="cumulative")["thresholds"][..., 1]
    grid = np.linspace(-8, 8, 4001)
    density = stats.norm.pdf(grid, 1, 2) * stats.norm.cdf(grid) * stats.norm.sf(grid)
    mass = integrate.cumulative_trapezoid(density, grid, initial=0)
    assert follows(middle, lambda value: np.interp(value, grid, mass / mass[-1]))


def test_a_flat_prior_is_refused():
    with pytest.raises(bl.PriorError, match="flat"):
        drawn("y ~ x", default_priors="brms")
