import numpy as np
import pytest

import bayeslogit as bl
from tests.handmade import fit_of, frame, made_up_fit


def test_summary_and_draws():
    fit = made_up_fit("y ~ x + (x | g)")
    summary, draws = fit.summary(), fit.draws()
    names = ["b_Intercept", "b_x", "sd_g__Intercept", "sd_g__x", "cor_g__Intercept__x", "sigma"]
    assert list(summary.index) == list(draws) == names
    assert list(summary) == ["mean", "sd", "q2.5", "q97.5", "rhat", "ess_bulk", "ess_tail"]
    np.testing.assert_allclose(summary["q97.5"], draws.quantile(0.975))
    assert draws.index.names == ["chain", "draw"]
    assert draws.loc[(1, 7), "sd_g__x"] == fit.parameter_draws["sd_1"][1, 7, 1]


def test_coef_adds_each_levels_deviation():
    fit = made_up_fit("y ~ x + z + (1 | g) + (0 + x + w | g)")
    coef, ranef, fixef = fit.coef("g").draws, fit.ranef("g").draws, fit.fixef().draws
    assert list(ranef.coefficient) == ["Intercept", "x", "w"]
    np.testing.assert_array_equal(
        ranef.sel(g="c", coefficient="w"), fit.parameter_draws["r_2"][..., 2, 1]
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


SPELLINGS = [
    ("y ~ x * z + (z * x || g)", {}),
    ("y ~ f * x + (x * f | g)", {}),
    ("y ~ f + (0 + f | g)", {}),
    ("y ~ f + (0 + f | g)", {"contrasts": "sum"}),
    ("y ~ 0 + f + (f | g)", {"contrasts": "sum"}),
    ("y ~ factor(number) + (0 + factor(number) | g)", {"contrasts": "sum"}),
    ("y ~ f * x + (0 + f | g)", {"contrasts": "poly"}),
    ("y ~ 0 + f + (f | g)", {"contrasts": bl.contrasts({"b - a": {"a": -1, "b": 1}})}),
    ("y ~ f + (relevel(f, 'c') | g)", {"contrasts": "sdif"}),
    ("y ~ f * x + (1 | g) + (0 + f:x | g)", {}),
    ("y ~ year + (center(year) | g)", {}),
    ("y ~ scale(year) * f + (0 + year | g)", {}),
    ("y ~ x + I(x^2) + (poly(x, 2) | g)", {}),
    ("y ~ f + (code | g)", {}),
    ("vowel ~ f + (0 + f | p | g)", {"family": "categorical"}),
    ("rating ~ f + year + (0 + f + center(year) | g)", {"family": "cumulative"}),
    (["y ~ x + (x | p | g)", "sigma ~ f + (0 + f | p | g)"], {}),
]
D = frame().assign(
    year=lambda d: 2000 + d.n + d.z,
    number=lambda d: d.f.map({"a": 1, "b": 2, "c": 3}),
    code=lambda d: (d.f == "b") - 0.5,
)


@pytest.mark.parametrize(("formula", "options"), SPELLINGS)
def test_a_levels_coefficients_give_its_predictions_however_they_are_spelt(formula, options):
    fit = made_up_fit(formula, D, **options)
    model, coef = fit.checked, fit.coef("g").draws
    assert list(coef.coefficient) == list(fit.fixef().labels)
    own = coef.sel(g=D.g.to_numpy())
    for name, eta in fit.predictions().predictors.at().eta.items():
        names = [one.removeprefix("b_") for one in model.coefficient_names(name)]
        rebuilt = (own.sel(coefficient=names).to_numpy() * model.encoded.X[name]).sum(axis=-1)
        if model.threshold_names:
            rebuilt += (
                fit.parameter_draws["thresholds"][..., :1]
                - own.sel(coefficient="Intercept[1]").to_numpy()
            )
        np.testing.assert_allclose(rebuilt.reshape(-1, len(D)), eta, atol=1e-8)
    last = coef.coefficient.to_numpy()[-1]
    by_name = fit.hypothesis(f"`{last}`", group="g").values
    np.testing.assert_array_equal(by_name, fit.coef("g")[:, last].values)


def test_cell_means_in_a_group_term_take_in_the_populations_intercept():
    fit = made_up_fit("y ~ 1 + (0 + f | g)")
    assert list(fit.coef("g").draws.coefficient) == ["fa", "fb", "fc"]
    np.testing.assert_allclose(fit.coef("g").values, fit.means(["g", "f"]).values)


def test_one_grouping_factor_written_two_ways_is_one():
    fit = made_up_fit("y ~ x + (1 | g:h) + (0 + x | h:g)")
    np.testing.assert_allclose(
        fit.coef("g:h")["b_10", "x"].values, fit.slopes("x", "g:h")["b", 10].values
    )


@pytest.mark.filterwarnings("ignore::bayeslogit.errors.DataWarning")
@pytest.mark.parametrize(
    ("formula", "cause"),
    [
        ("y ~ x + I(2 * x) + (center(x) | g)", "collinear"),
        ("y ~ x + z + (0 + I(x + n) + I(z + n) | g)", "overlap"),
    ],
)
def test_coefficients_that_are_not_defined_are_refused(formula, cause):
    with pytest.raises(bl.BayesLogitError, match=f"{cause}.*ranef"):
        made_up_fit(formula).coef("g")
