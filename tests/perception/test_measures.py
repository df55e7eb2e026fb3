import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, special

import bayeslogit as bl
from tests.perceiving import chosen_fit, coefficients, experiment, predicted

D = experiment()


def measures(result):
    return dict(zip(result.table.index.get_level_values("measure"), result.values.T, strict=True))


@pytest.mark.parametrize("link", ["logit", "probit", "cloglog"])
def test_yes_no_measures_weigh_the_two_kinds_of_trial_equally(link):
    fit = chosen_fit("y ~ signal", [-0.3, 1], link=link)
    found = measures(bl.signal_detection(fit, "signal", present=1))
    b, (hit, alarm) = coefficients(fit), predicted(fit, "mean", signal=[1, -1]).T
    expected = {
        "bias": b["b_Intercept"],
        "sensitivity": 2 * b["b_signal"],
        "hit_rate": hit,
        "false_alarm_rate": alarm,
        "d_prime": special.ndtri(hit) - special.ndtri(alarm),
        "criterion": -(special.ndtri(hit) + special.ndtri(alarm)) / 2,
    }
    assert list(found) == list(expected)
    assert_allclose(list(found.values()), list(expected.values()))


@pytest.mark.parametrize(
    ("recode", "present", "term"),
    [
        ({-1: 0, 1: 1}, 1, "scale(signal)"),
        ({-1: 0, 1: 1}, True, "factor(signal)"),
        ({-1: 0.25, 1: 0.5}, 0.5, "signal"),
        ({-1: False, 1: True}, True, "signal"),
        ({-1: "rest", 1: "old"}, "old", "signal"),
    ],
)
def test_any_coding_of_the_signal_gives_the_observed_rates(recode, present, term):
    fit = bl.glm(f"y ~ {term}", D.assign(signal=D.signal.map(recode)))
    table = bl.signal_detection(fit, "signal", present=present).table
    rates = D.groupby("signal").y.agg(["mean", "size"]).loc[[1, -1]]
    found = table.loc[["hit_rate", "false_alarm_rate"]]
    assert_allclose(found["estimate"], rates["mean"])
    assert_allclose(found["se"] ** 2, rates["mean"] * (1 - rates["mean"]) / rates["size"], 1e-6)


def test_d_prime_is_finite_where_rates_round_to_one():
    found = measures(bl.signal_detection(chosen_fit("y ~ signal", [0, 60]), "signal", present=1))
    assert_allclose(found["d_prime"], -2 * special.ndtri_exp(-60), rtol=0.01)


def test_lapses_lower_the_rates():
    fit = chosen_fit("y ~ signal", [0, 4], family="psychometric")
    found = measures(bl.signal_detection(fit, "signal", present=1))
    assert_allclose(found["hit_rate"], predicted(fit, "mean", signal=1)[:, 0])


def test_ratings_give_the_unequal_variance_model():
    data = D.assign(old=(D.signal + 1) // 2)
    formulas, b = ["rating ~ old", "disc ~ 0 + old"], {"mu": [1.4], "disc": [-0.3]}
    fit = chosen_fit(formulas, b, data=data, family="cumulative", link="probit")
    b, result = coefficients(fit), bl.signal_detection(fit, "old", present=1)
    found, mu, sigma = measures(result), b["b_old"], np.exp(-b["b_disc_old"])
    assert_allclose(found["separation"], mu, rtol=1e-6)
    assert_allclose(found["sd_ratio"], sigma)
    assert_allclose(found["d_a"], mu / np.sqrt((1 + sigma**2) / 2), rtol=1e-6)
    assert_allclose(result.auc.values[:, 0], special.ndtr(mu / np.hypot(1, sigma)))
    assert_allclose(found["hit_rate"], predicted(fit, "mean", old=1)[:, 2:].sum(axis=1))
    assert_allclose(result.roc(0.2).values[:, 0], special.ndtr((mu + special.ndtri(0.2)) / sigma))
    strict = measures(bl.signal_detection(fit, "old", present=1, yes=4))
    assert_allclose(strict["false_alarm_rate"], predicted(fit, "mean", old=0)[:, 3])


def test_the_area_under_a_logistic_roc():
    fit = chosen_fit("y ~ signal", [0, 1], spread=0)
    area, _ = integrate.quad(lambda f: special.expit(special.logit(f) + 2), 0, 1)
    assert_allclose(bl.signal_detection(fit, "signal", present=1).auc.values, area, rtol=1e-6)


def test_signals_are_not_guessed():
    fit = chosen_fit("y ~ voice")
    with pytest.raises(bl.BayesLogitError, match="absent="):
        bl.signal_detection(fit, "voice", present="a")
    with pytest.raises(bl.BayesLogitError, match=r"'d'.*'a', 'b', 'c'"):
        bl.signal_detection(fit, "voice", present="d")
    found = measures(bl.signal_detection(fit, "voice", present="c", absent="a"))
    assert_allclose(found["sensitivity"], coefficients(fit)["b_voicec"])
    with pytest.raises(bl.BayesLogitError, match="categorical family"):
        bl.signal_detection(chosen_fit("vowel ~ x", family="categorical"), "x", present=1)


def test_a_falling_psychometric_function_with_a_listeners_own_lapses():
    formulas, b = ["y ~ x", "lapse ~ 1 + (1 | L)"], {"mu": [8, -2], "lapse": [-3]}
    fit = chosen_fit(formulas, b, family="psychometric")
    b, found = coefficients(fit), measures(bl.psychometric(fit, "x", by="L").sel(L=[3]))
    lapse = fit.predict(pd.DataFrame({"x": [0], "L": [3]}), dpar="lapse").values[:, 0]
    expected = {
        "midpoint": -b["b_Intercept"] / b["b_x"],
        "slope": (1 - b["guess"] - lapse) * b["b_x"] / 4,
        "jnd": -np.log(3) / b["b_x"],
        "guess": b["guess"],
        "lapse": lapse,
    }
    assert list(found) == list(expected)
    assert_allclose(list(found.values()), list(expected.values()), rtol=1e-6)


def test_a_psychometric_function_of_a_logarithm_is_in_the_cues_units():
    fit = chosen_fit("y ~ log(x)", [-4, 3])
    b, found = coefficients(fit), measures(bl.psychometric(fit, "x"))
    low, middle, high = np.exp((np.log([[1 / 3], [1], [3]]) - b["b_Intercept"]) / b["b_logx"])
    assert_allclose(found["jnd"], (high - low) / 2)
    assert_allclose(found["slope"], b["b_logx"] / middle / 4, rtol=1e-6)
    assert not found["guess"].any()


def test_cue_weights_in_each_unit():
    fit = chosen_fit("y ~ x + scale(z)", [0, 1.5, -1])
    b = coefficients(fit)
    sizes = {"raw": (1, 1), "sd": (D.x.std(), D.z.std()), "range": (np.ptp(D.x), np.ptp(D.z))}
    for unit, size in sizes.items():
        found = measures(bl.cue_weights(fit, ["x", "z"], unit=unit))
        x, z = b["b_x"] * size[0], b["b_scalez"] / D.z.std() * size[1]
        expected = [x, z, x / z, np.degrees(np.arctan(x / -z))]
        assert_allclose([found[name] for name in ("x", "z", "ratio", "angle")], expected)


def test_reliance_classes_count_draws_and_ignore_a_cues_direction():
    fit = chosen_fit("y ~ x + z", [0, -2, 1], spread=0.1)
    b, result = coefficients(fit), bl.cue_weights(fit, ["x", "z"], unit="raw")
    share = (-b["b_x"] / b["b_z"] > 2).mean()
    assert_allclose(result.classes.iloc[0, :6], [0, share, 1 - share, 0, 0, 0])
    assert result.table.loc["P(mainly x)", "mean"] == pytest.approx(share)


def test_a_ratio_over_a_weight_near_zero_has_no_mean():
    table = bl.cue_weights(chosen_fit("y ~ x + scale(z)", [0, 2, 0]), ["x", "z"]).table
    assert table.index[table["mean"].isna()].tolist() == ["ratio"]
    assert table.loc["angle", "mean"] == pytest.approx(90, abs=0.1)


def test_categorical_cue_weights_need_a_pair():
    fit = chosen_fit("vowel ~ x", family="categorical")
    with pytest.raises(bl.BayesLogitError, match="between="):
        bl.cue_weights(fit, ["x"])
    b, found = coefficients(fit), bl.cue_weights(fit, ["x"], between=("i", "u"), unit="raw")
    assert_allclose(found.values[:, 0], b["b_muu_x"] - b["b_mui_x"])


def test_coding_and_units_change_no_answer():
    data = bl.datasets.simulate_listeners()
    plain = bl.glm("G ~ vtl * A + f0 + G_v", data)
    recoded = bl.glm(
        "G ~ scale(vtl) * A + center(f0) + G_v", data.assign(f0=data.f0 / 1000), contrasts="sum"
    )
    for call in (
        lambda fit: fit.means("A"),
        lambda fit: fit.slopes("vtl", "A", scale="response"),
        lambda fit: bl.boundary(fit, "vtl"),
        lambda fit: bl.psychometric(fit, "vtl", by="A"),
        lambda fit: bl.signal_detection(fit, "G_v", present="m"),
        lambda fit: bl.cue_weights(fit, ["f0", "vtl"], by="A"),
    ):
        pd.testing.assert_frame_equal(call(plain).table, call(recoded).table, rtol=1e-5)


def test_what_the_model_assumes_does_not_pass_for_a_finding():
    fit = chosen_fit("y ~ x + signal + (signal | L)", [-4, 1, 0.5])
    curves = repr(bl.psychometric(fit, "x", by="L"))
    assert "No group term lets the effect of x vary by L" in curves
    assert "Assumed, not estimated: guess = 0 and lapse = 0" in curves
    assert "No group term" not in repr(bl.signal_detection(fit, "signal", present=1, by="L"))
    for formulas, equal in [([], True), (["disc ~ 0 + x"], True), (["disc ~ 0 + signal"], False)]:
        fit = chosen_fit(["rating ~ signal", *formulas], family="cumulative", b={"mu": [1]})
        assert ("vary equally" in repr(bl.signal_detection(fit, "signal", present=1))) == equal


def test_a_curve_that_turns_back_before_its_quartile_is_warned_of():
    fit = chosen_fit("y ~ I((x - 9)^2)", [0.5, -0.1], spread=0.001)
    with pytest.warns(bl.BayesLogitWarning, match="no JND"):
        bl.psychometric(fit, "x")
