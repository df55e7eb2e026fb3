"""The perception calls on sampled fits: known truths, and cases that users have reported."""

import numpy as np
import pandas as pd
import pytest
from scipy import special

import bayeslogit as bl
from benchmarks import cue_pooling, perception_coverage
from tests.perceiving import monte_carlo_error

SAMPLING = {"seed": 1, "progress": False}


@pytest.mark.parametrize("name", perception_coverage.EXPERIMENTS)
def test_known_truths_are_recovered(name):
    fit, claims = perception_coverage.EXPERIMENTS[name](np.random.default_rng(1), **SAMPLING)
    assert fit.diagnostics.ok
    for label, (result, truth) in claims.items():
        table = result.table
        assert ((table["median"] - truth).abs() < 4 * table["sd"]).all(), label


def test_pooled_weights_class_most_listeners_rightly():
    # Separate fits class 86% rightly at five trials, so 30 listeners vary by 6.3 points.
    assert cue_pooling.compare(5, seed=1)["pooled: % right"] > 86 - 4 * 6.3


def test_coding_transforms_and_units_leave_the_answers_the_same():
    # Enough trials that the priors, which do differ between codings, count for nothing.
    d = pd.MultiIndex.from_product([range(7), range(5), ["a", "b"]], names=["x", "z", "f"])
    d = d.to_frame(index=False).assign(n=400)
    eta = 0.8 * (d.x - 3) - 0.4 * (d.z - 2) + 0.5 * (d.f == "b")
    d["k"] = np.random.default_rng(1).binomial(d.n, special.expit(eta))
    plain = bl.brm("k | trials(n) ~ x * f + z", d, family="binomial", **SAMPLING)
    formula, other = "k | trials(n) ~ scale(x) * f + center(z)", d.assign(x=1000 * d.x)
    recoded = bl.brm(formula, other, family="binomial", contrasts="sum", seed=2, progress=False)
    for call, unit in [
        (lambda fit: fit.means("f"), 1),
        (lambda fit: fit.slopes("x", "f"), 1 / 1000),
        (lambda fit: bl.boundary(fit, "x", by="f"), 1000),
        (lambda fit: bl.psychometric(fit, "x")[["midpoint", "jnd"]], 1000),
        (lambda fit: bl.signal_detection(fit, "f", present="b"), 1),
        (lambda fit: bl.cue_weights(fit, ["x", "z"])[["x", "z", "ratio", "angle"]], 1),
    ]:
        difference = call(plain) * unit - call(recoded)
        assert (difference.table["mean"].abs() < 4.5 * monte_carlo_error(difference)).all()

    heard = bl.territorial_map(plain, "x", "z", by="f").classify()
    sure = heard["certainty"] == 1
    assert sure.mean() > 0.8
    assert ((heard["category"] == "success") == (eta > 0))[sure].all()


@pytest.mark.parametrize("signal", [[0, 1], ["noise", "signal"]])
def test_a_perfect_observer_has_a_finite_d_prime(signal):
    d = pd.DataFrame({"signal": np.repeat(signal, 20), "yes": np.repeat([0, 1], 20)})
    fit = bl.brm("yes ~ signal", d, family="bernoulli", link="probit", **SAMPLING)
    table = bl.signal_detection(fit, "signal", present=signal[1]).table
    assert np.isfinite(table.to_numpy()).all()
    assert table.loc["d_prime", "q2.5"] > 2
    assert abs(table.loc["criterion", "median"]) < 0.25 * table.loc["criterion", "sd"]


@pytest.mark.parametrize("guess", [["guess = 0.5"], []])
def test_a_threshold_at_a_chosen_accuracy(guess):
    d = pd.DataFrame({"x": np.arange(-1, 6.5, 0.5), "n": 5000})
    d["k"] = np.random.default_rng(1).binomial(d.n, 0.5 + 0.48 * special.ndtr(d.x - 2))
    fit = bl.brm(["k | trials(n) ~ x", *guess], d, family="psychometric", link="probit", **SAMPLING)
    rows = [bl.boundary(fit, "x", p=p).table.iloc[0] for p in (0.7, 0.8, 0.9)]
    assert rows[1]["mean"] == pytest.approx(2.32, abs=0.05)
    assert rows[1]["q2.5"] < rows[1]["mean"] < rows[1]["q97.5"]
    assert rows[0]["mean"] < rows[1]["mean"] < rows[2]["mean"]
    with pytest.raises(bl.BayesLogitError, match=r"not attainable.* from 0\.[45]\d* to 0\.9[78]"):
        bl.boundary(fit, "x", p=0.4)
