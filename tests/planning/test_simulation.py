"""Simulating from a study. Nothing here runs Stan."""

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

import bayeslogit as bl
from bayeslogit.model.prior_draws import draw_prior
from tests.handmade import FORMULAS, fit_of, frame

LINE = {"b_Intercept": 1, "b_x": 2}


def design(listeners=4, x=(-1, 0, 1), repeats=2):
    rows = pd.MultiIndex.from_product([range(listeners), x, range(repeats)], names=["L", "x", "r"])
    return rows.to_frame(index=False)


def near(observed, expected, variance):
    return np.all(np.abs(observed - expected) < 4.5 * np.sqrt(variance))


def test_listeners_have_the_chosen_means_sds_and_correlation():
    spread = {"sd_L__Intercept": 3, "sd_L__x": 0.5, "cor_L__Intercept__x": -0.6, "sigma": 1e-6}
    rows = design(5000, (0, 1), 1)
    study = bl.Study("y ~ x + (x | L)", rows, LINE | spread)
    data = study.simulate(seed=1)
    at_zero, at_one = data.y.to_numpy().reshape(-1, 2).T
    effects = np.array([at_zero, at_one - at_zero])
    variances = np.array([9, 0.25])
    assert near(effects.mean(axis=1), [1, 2], variances / 5000)
    assert near(effects.var(axis=1), variances, 2 * variances**2 / 5000)
    assert near(np.arctanh(np.corrcoef(effects)[0, 1]), np.arctanh(-0.6), 1 / 5000)
    assert "y" not in rows
    assert data.equals(study.simulate(seed=1))
    assert not data.equals(study.simulate(seed=2))


THREE = {"b_mub_Intercept": 1, "b_muc_Intercept": -1}
SHARES = special.softmax([0, 1, -1])


@pytest.mark.parametrize(
    ("formula", "options", "truth", "observe", "expected"),
    [
        ("y ~ 1", {"family": "bernoulli"}, {"b_Intercept": 1}, lambda d: d.y, special.expit(1)),
        (
            "y ~ 1",
            {"family": "bernoulli", "categories": ["f", "m"], "success": "f"},
            {"b_Intercept": 1},
            lambda d: d.y == "f",
            special.expit(1),
        ),
        (
            "cbind(s, f) | trials(n) ~ 1",
            {"family": "binomial", "link": "probit"},
            {"b_Intercept": 1},
            lambda d: d.f / d.n,
            stats.norm.sf(1),
        ),
        ("y ~ offset(log(n))", {"family": "poisson"}, {"b_Intercept": 0}, lambda d: d.y, 3),
        (
            "y ~ 1",
            {"family": "cumulative", "categories": ["low", "mid", "high"]},
            {"b_Intercept[1]": -1, "b_Intercept[2]": 2},
            lambda d: d.y == "high",
            special.expit(-2),
        ),
        (
            "y ~ 1",
            {"family": "categorical", "categories": ["z", "b", "c"]},
            THREE,
            lambda d: d.y == "z",
            SHARES[0],
        ),
        (
            "cbind(a, b, c) | trials(n) ~ 1",
            {"family": "multinomial"},
            THREE,
            lambda d: d.c / 3,
            SHARES[2],
        ),
    ],
)
def test_each_kind_of_response_is_written_in_its_own_terms(
    formula, options, truth, observe, expected
):
    data = bl.Study(formula, design(2000).assign(n=3), truth, **options).simulate(seed=1)
    values = observe(data).astype(float)
    assert near(values.mean(), expected, values.var() / len(values))


def pilot_of(formula, **options):
    rng = np.random.default_rng(1)
    rows = design(x=(10, 11, 15)).assign(
        y=lambda d: d.index % 3, A=lambda d: rng.choice(list("abc"), len(d))
    )
    model = bl.Model(formula, rows, **options)
    return bl.Fit(model, draw_prior(model.checked.spec, rng))


@pytest.mark.parametrize("family", ["gaussian", "cumulative", "categorical"])
def test_a_pilots_predictions_carry_over_to_a_design_that_is_coded_otherwise(family):
    pilot = pilot_of("y ~ scale(x) * A + (center(x) || L)", family=family, contrasts="sum")
    rows = design(x=(2, 30, 31)).assign(A=lambda d: d.r.map({0: "b", 1: "c"}))
    (experiment,) = bl.Study.from_pilot(pilot, rows)._experiments.values()
    _, truth = experiment.simulate(1)
    ours, theirs = (fit.predict(rows, groups="none").values for fit in (truth, pilot))
    np.testing.assert_allclose(ours, theirs, atol=1e-9)

    def covariance(fit):
        (coded,) = fit.checked.encode(rows).groups.values()
        scaled = coded.matrix * fit.parameter_draws["sd_1"][0]
        return scaled @ fit.parameter_draws["cor_1"][0, 0] @ scaled.T

    np.testing.assert_allclose(covariance(truth), covariance(pilot), atol=1e-8)


def test_chosen_values_replace_a_pilots():
    study = bl.Study.from_pilot(pilot_of("y ~ x"), design(), LINE | {"sigma": 1e-9})
    data = study.simulate(seed=1)
    np.testing.assert_allclose(data.y, 1 + 2 * data.x, atol=1e-7)


def test_a_pilot_whose_model_changes_with_the_design_is_refused():
    with pytest.raises(bl.BayesLogitError, match="Transform that column yourself"):
        bl.Study.from_pilot(pilot_of("y ~ 0 + center(x)"), design())


def test_each_experiment_from_the_prior_has_its_own_truth():
    priors = [bl.prior("normal(5, 2)", "Intercept"), bl.prior("exponential(1000)", "sigma")]
    study = bl.Study("y ~ 1", design(), "prior", prior=priors)
    means = [study.simulate(seed=seed).y.mean() for seed in range(100)]
    assert stats.kstest(means, stats.norm(5, 2).cdf).pvalue > 1e-4


SDS = {"sd_L__Intercept": 1, "sd_L__x": 1, "sigma": 1}


@pytest.mark.parametrize(
    ("formula", "truth", "options", "message"),
    [
        ("y ~ x", LINE, {}, "needs a value for 'sigma'"),
        ("y ~ x", {"x": 1}, {}, "Its parameters are 'b_Intercept', 'b_x', 'sigma'"),
        ("y ~ x", LINE | {"sigma": 0}, {}, "'sigma' must lie"),
        ("y ~ x", LINE | {"sigma": "1"}, {}, "one finite number"),
        ("y ~ x + (x | L)", LINE | SDS | {"sd_L__x": -1}, {}, "must not be negative"),
        ("y ~ x + (x | L)", LINE | SDS | {"cor_L__Intercept__x": 1.2}, {}, "correlations"),
        ("y ~ x", "pilot", {}, "from_pilot"),
        ("y ~ x", "prior", {}, "scaled by the response"),
        (
            "y ~ x",
            "prior",
            {"family": "bernoulli", "default_priors": "brms"},
            "flat prior of 'b_x'",
        ),
        ("log(y) ~ x", LINE, {}, "plain column"),
        ("y ~ x", LINE, {"family": "cumulative"}, "categories="),
        ("cbind(s, f) ~ x", LINE, {"family": "binomial"}, "give the trials"),
        ("y | trials(n) ~ x", LINE, {"family": "binomial"}, "no column 'n'"),
        (
            "y ~ 1",
            {"b_Intercept[1]": 1, "b_Intercept[2]": 0},
            {"family": "cumulative", "categories": [1, 2, 3]},
            "must increase",
        ),
    ],
)
def test_a_mistake_is_named(formula, truth, options, message):
    with pytest.raises(bl.BayesLogitError, match=message):
        bl.Study(formula, design(), truth, **options)


def test_a_row_of_weight_three_is_three_responses():
    rows = pd.DataFrame({"x": [0, 1, 2], "w": [3, 0, 2]})
    weighted = bl.Study("y | weights(w) ~ x", rows, LINE | {"sigma": 1}).simulate(seed=1)
    repeated = bl.Study("y ~ x", rows.loc[[0, 0, 0, 2, 2]], LINE | {"sigma": 1}).simulate(seed=1)
    np.testing.assert_array_equal(weighted[["x", "y", "w"]], repeated[["x", "y"]].assign(w=1))


def test_replications_share_no_listener_fitted_or_new():
    study = bl.Study("y ~ x + (1 | L)", design(), LINE | {"sd_L__Intercept": 2, "sigma": 1})
    (experiment,) = study._experiments.values()
    truths = [experiment.simulate(seed)[1] for seed in range(60)]
    unseen = pd.DataFrame({"x": [0], "L": ["new"]})
    for measure in (
        lambda fit: fit.means(at={"x": 0, "L": 0}),
        lambda fit: fit.means(at={"x": 0}, listener="new"),
        lambda fit: fit.predict(unseen, new_levels="sample"),
    ):
        values = [measure(truth).values.item() for truth in truths]
        assert stats.kstest(values, stats.norm(1, 2).cdf).pvalue > 1e-4


@pytest.mark.parametrize("family", FORMULAS)
def test_every_family_can_be_planned_from_values_or_from_a_pilot(family):
    pilot, rows = fit_of(family), frame()[["x", "z", "f", "g", "h", "n", "w"]]
    categories = (
        pilot.checked.response.categories if pilot.checked.family.response.is_labelled else None
    )
    values = pilot.draws().mean()
    for study in (
        bl.Study(FORMULAS[family], rows, values, family=family, categories=categories),
        bl.Study.from_pilot(pilot, rows[:60]),
    ):
        refit = bl.Model(FORMULAS[family], study.simulate(seed=1), family=family)
        assert refit.priors.index.equals(pilot.model.priors.index)
