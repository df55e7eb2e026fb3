import itertools

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import special

import bayeslogit as bl
from tests.perceiving import chosen_fit, coefficients, experiment, predicted

D = experiment()
VOICES = ["a", "b", "c"]


@pytest.mark.parametrize("contrasts", ["treatment", "sum", "half", "helmert", "sdif"])
def test_factors_are_averaged_equally_and_numbers_stand_at_their_means(contrasts):
    formula = "y ~ log(x) * voice * training + S + factor(signal) + offset(z / 100)"
    fit = chosen_fit(formula, contrasts=contrasts)
    rows = itertools.product(["long", "short"], VOICES, "pqrst", [-1, 1])
    every = pd.DataFrame(rows, columns=["training", "voice", "S", "signal"])
    x = np.exp(np.log(D.x).mean())
    eta = predicted(fit, **every, x=x, z=D.z.mean()).reshape(200, 2, -1).mean(axis=2)
    result = fit.means("training")
    assert result.table.index.tolist() == ["long", "short"]
    assert_allclose(result.values, eta)
    assert_allclose(fit.means("training", scale="response").values, special.expit(eta))
    assert_allclose(fit.means().values[:, 0], eta.mean(axis=1))
    assert "equal weights" in repr(result)


def test_many_factors_are_averaged_without_crossing_them():
    rng = np.random.default_rng(0)
    data = D.assign(**{f"f{k}": rng.choice(VOICES, len(D)) for k in range(30)})
    fit = chosen_fit("y ~ " + " + ".join(f"f{k}" for k in range(30)), data=data, contrasts="sum")
    assert_allclose(fit.means().values[:, 0], coefficients(fit)["b_Intercept"])


def test_a_listener_keeps_its_own_between_listener_values_and_effects():
    fit = chosen_fit("y ~ x * training + age + voice + (x + voice | L) + (1 | S)")
    own = {"L": 5, "training": "short", "age": 45, "x": D.x.mean(), "voice": VOICES}
    expected = predicted(fit, groups=["L"], **own).mean(axis=1)
    assert_allclose(fit.means("L")[5].values[:, 0], expected)
    assert_allclose(fit.means(at={"L": 5}).values[:, 0], expected)

    pairs = fit.means(["training", "L"]).table.index.tolist()
    assert pairs == [("long" if listener <= 3 else "short", listener) for listener in range(1, 9)]

    imagined = predicted(fit, groups=["L"], **own | {"training": "long"}).mean(axis=1)
    assert_allclose(fit.means("L", at={"training": "long"})[5].values[:, 0], imagined)


def test_nested_levels_carry_their_parents_effects():
    fit = chosen_fit("y ~ 1 + (1 | school) + (1 | L)", data=D.assign(school=D.training))
    assert_allclose(fit.means("L")[2].values, predicted(fit, groups="all", school="long", L=2))


def test_a_level_that_is_named_only_within_another_is_not_guessed():
    fit = chosen_fit("y ~ 1 + (1 | L / S)")
    with pytest.raises(bl.BayesLogitError, match="by='L:S'"):
        fit.means("S")
    assert_allclose(fit.means("L:S")[3, "q"].values, predicted(fit, groups="all", L=3, S="q"))


def test_listener_by_condition_effects_are_averaged_too():
    fit = chosen_fit("y ~ voice + training + (1 | L) + (1 | L:S) + S")
    every = pd.DataFrame(itertools.product(VOICES, "pqrst"), columns=["voice", "S"])
    expected = predicted(fit, groups="all", **every, L=2, training="long").mean(axis=1)
    assert_allclose(fit.means("L")[2].values[:, 0], expected)


def test_numbers_label_rows_by_their_own_values_or_those_in_at():
    fit = chosen_fit("y ~ signal * x")
    assert fit.means("signal").table.index.tolist() == [-1, 1]
    result = fit.means("signal", at={"x": [2, 7.5]})
    assert result.table.index.names == ["signal", "x"]
    assert_allclose(result[1, 7.5].values, predicted(fit, signal=1, x=7.5))


def test_slopes_undo_transforms():
    fit = chosen_fit("y ~ log(x) * training + scale(z)")
    b = coefficients(fit)
    slopes = fit.slopes("x", "training", at={"x": 0.001})
    assert_allclose(slopes["short"].values[:, 0], 1000 * (b["b_logx"] + b["b_logx:trainingshort"]))
    assert_allclose(fit.slopes("z").values[:, 0], b["b_scalez"] / D.z.std())
    p = fit.means(scale="response").values[:, 0]
    expected = p * (1 - p) * b["b_scalez"] / D.z.std()
    assert_allclose(fit.slopes("z", scale="response").values[:, 0], expected)


def test_categories_get_a_row_each():
    fit = chosen_fit("vowel ~ x + training", family="categorical")
    result = fit.means("training", scale="response")
    assert_allclose(result["long"].values, predicted(fit, "mean", x=D.x.mean(), training="long"))
    assert fit.means().table.index.tolist() == ["i", "u"]


def test_the_population_average_of_a_probit_model_has_its_closed_form():
    fit = chosen_fit("y ~ x + (x | L) + (1 | S)", link="probit")
    b = coefficients(fit)
    first, slope = b["sd_L__Intercept"], 2 * b["sd_L__x"]
    listeners = first**2 + slope**2 + 2 * b["cor_L__Intercept__x"] * first * slope
    eta = b["b_Intercept"] + 2 * b["b_x"]
    for choice, speakers in [("average", b["sd_S__Intercept"] ** 2), ({"L": "average"}, 0)]:
        average = fit.means(at={"x": 2}, listener=choice).values[:, 0]
        assert_allclose(average, eta / np.sqrt(1 + listeners + speakers), atol=1e-4)


@pytest.mark.parametrize("response", ["vowel", "rating"])  # Two varying predictors, and three.
def test_the_population_average_agrees_with_many_simulated_listeners(response):
    fit = chosen_fit(f"{response} ~ 1 + (1 | p | L)", family="categorical", draws=2)
    crowd = pd.DataFrame({"L": 100 + np.arange(3000)})
    each = fit.predict(crowd, new_levels="sample").values.reshape(4, len(crowd), -1)
    error = each.std(axis=1) / np.sqrt(len(crowd))
    average = fit.means(scale="response", listener="average").values
    assert (np.abs(average - each.mean(axis=1)) < 4 * error).all()


def test_a_new_listener_has_the_fitted_spread_and_is_one_listener():
    fit = chosen_fit("y ~ voice + (1 | L)", draws=2000)
    moves = fit.means("voice", listener="new").values - fit.means("voice").values
    assert_allclose(moves[:, 0], moves[:, 2])
    standard = moves[:, 0] / coefficients(fit)["sd_L__Intercept"]
    assert standard.std() == pytest.approx(1, abs=4 / np.sqrt(2 * 4000))


def test_contrasts():
    means = chosen_fit("y ~ voice * training").means(["voice", "training"])
    cell = {label: means[label].values[:, 0] for label in means.table.index}
    pairs = means.contrast()
    assert pairs.table.index.unique("voice").tolist() == ["a - b", "a - c", "b - c"]
    assert_allclose(pairs["a - c", "long"].values[:, 0], cell["a", "long"] - cell["c", "long"])
    effect = {voice: cell[voice, "short"] - cell[voice, "long"] for voice in VOICES}
    change = means.contrast("short", "long")
    assert_allclose(change["b"].values[:, 0], effect["b"])
    assert_allclose(means.contrast("training").values, -change.values)
    weighted = change.contrast({"a": 0.5, "b": 0.5, "c": -1}).values[:, 0]
    assert_allclose(change.contrast(["a", "b"], "c").values[:, 0], weighted)
    assert_allclose(weighted, (effect["a"] + effect["b"]) / 2 - effect["c"])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda fit: fit.means("Voice"), "'Voice'.*Did you mean 'voice'"),
        (lambda fit: fit.means(at={"voice": "d"}), "'d'.*'a', 'b', 'c'"),
        (lambda fit: fit.means(at={"L": 99}), "99"),
        (lambda fit: fit.means(at={"x": "high"}), "finite numbers for 'x'"),
        (lambda fit: fit.means(at={"x": -1}), "undefined at x = -1"),
        (lambda fit: fit.means(at=3), "`at` maps"),
        (lambda fit: fit.means("z"), "240 values"),
        (lambda fit: fit.means(scale="logit"), "'link', 'response'"),
        (lambda fit: fit.means(listener="mean"), "'average'"),
        (lambda fit: fit.means("L", listener="new"), "not in `by`"),
        (lambda fit: fit.slopes("voice"), "'voice' is a factor"),
        (lambda fit: fit.slopes("log(x)"), "Did you mean 'x'"),
        (lambda fit: fit.means("voice").contrast("a", "d"), "'d'"),
        (lambda fit: fit.means("voice").contrast("a"), "two labels"),
        (lambda fit: fit.means().contrast(), "nothing to contrast"),
    ],
)
def test_refusals_name_the_cause(call, message):
    with pytest.raises(bl.BayesLogitError, match=message):
        call(chosen_fit("y ~ log(x) + z + voice + (1 | L)"))


@pytest.mark.parametrize(
    ("formula", "family", "scale", "words"),
    [
        ("log(z) ~ voice", "gaussian", "response", "scale of log(z)"),
        ("I(1000 / z) ~ voice", "student", "link", "scale of I(1000 / z)"),
        ("z ~ voice", "lognormal", "link", "On the log scale"),
        ("z ~ voice", "lognormal", "response", "On the response scale"),
        ("y ~ x + voice", "psychometric", "link", "before guesses and lapses"),
    ],
)
def test_means_name_their_true_scale(formula, family, scale, words):
    formulas = [formula, *["guess = 0.1"] * (family == "psychometric")]
    assert words in repr(chosen_fit(formulas, family=family).means("voice", scale=scale))


def test_ordinal_means_do_not_depend_on_a_predictors_origin():
    fit = chosen_fit("rating ~ x + voice", family="cumulative")
    centred = bl.Model("rating ~ center(x) + voice", D, family="cumulative")
    thresholds = fit.parameter_draws["thresholds"] - D.x.mean() * fit.parameter_draws["b"][..., :1]
    same = bl.Fit(centred, fit.parameter_draws.changed({"thresholds": thresholds}))
    assert_allclose(same.means("voice").values, fit.means("voice").values)
