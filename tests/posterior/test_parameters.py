import numpy as np
import pytest

import bayeslogit as bl
from tests.handmade import fit_of, made_up_fit


def test_summary_and_draws():
    fit = made_up_fit("y ~ x + (x | g)")
    summary, draws = fit.summary(), fit.draws()
    names = ["b_Intercept", "b_x", "sd_g__Intercept", "sd_g__x", "cor_g__Intercept__x", "sigma"]
    assert list(summary.index) == list(draws) == names
    assert list(summary) == ["mean", "sd", "q2.5", "q97.5", "rhat", "ess_bulk", "ess_tail"]
    np.testing.assert_allclose(summary["q97.5"], draws.quantile(0.975))
    assert draws.index.names == ["chain", "draw"]
    assert draws.loc[(1, 7), "sd_g__x"] == fit.sets.blocks[0].sd[1, 7, 1]


def test_coef_adds_each_levels_deviation():
    fit = made_up_fit("y ~ x + z + (1 | g) + (0 + x + w | g)")
    coef, ranef, fixef = fit.coef("g").draws, fit.ranef("g").draws, fit.fixef().draws
    assert list(ranef.coefficient) == ["Intercept", "x", "w"]
    np.testing.assert_array_equal(
        ranef.sel(g="c", coefficient="w"), fit.sets.blocks[1].effects[..., 2, 1]
    )
    x, z, w = ({"coefficient": name} for name in "xzw")
    np.testing.assert_allclose(coef.sel(x), fixef.sel(x) + ranef.sel(x))
    np.testing.assert_allclose(coef.sel(z).sel(g="c"), fixef.sel(z))
    np.testing.assert_allclose(coef.sel(w), ranef.sel(w))


def test_an_ordinal_intercept_lowers_the_thresholds():
    fit = fit_of("cumulative")
    expected = fit.fixef()["Intercept[2]"] - fit.ranef("g")[:, "Intercept"]
    np.testing.assert_allclose(fit.coef("g")[:, "Intercept[2]"].values, expected.values)


def test_sds_and_correlations():
    fit = made_up_fit("y ~ x + (x + z | g) + (1 | h)")
    draws = fit.draws()
    np.testing.assert_array_equal(fit.sds().values, draws.filter(regex="^(sd_|sigma)"))
    assert list(fit.sds().table.index[-2:]) == [("h", "Intercept"), ("sigma", "sigma")]
    np.testing.assert_array_equal(fit.correlations("g")["x", "z"].values[:, 0], draws.cor_g__x__z)
    with pytest.raises(bl.BayesLogitError, match="no correlations for 'h'"):
        fit.correlations("h")
    with pytest.raises(bl.BayesLogitError, match="It has: 'g', 'h'"):
        fit.ranef("G")
