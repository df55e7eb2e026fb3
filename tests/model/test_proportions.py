"""A response that a binary family cannot take: the formula offered must be the right one."""

import numpy as np
import pandas as pd
import pytest

import bayeslogit as bl
from tests.remedies import offered, said

COUNTS = pd.DataFrame({"x": range(6), "k": [1, 4, 9, 11, 25, 30], "n": [12, 15, 21, 16, 30, 30]})
DATA = COUNTS.assign(
    p=(COUNTS.k / COUNTS.n).round(2),
    q=1 - (COUNTS.k / COUNTS.n).round(2),
    percent=(100 * COUNTS.k / COUNTS.n).round(1),
    whole=(100 * COUNTS.k / COUNTS.n).round(),
    w=1.0,
)
LEFT = ["p", "k / n", "percent", "p | weights(n)", "percent | weights(n)", "whole | weights(n)"]
LEFT += ["p | trials(n)", "whole | trials(n)", "percent | trials(n) + weights(w)", "cbind(p, q)"]


@pytest.mark.parametrize("left", LEFT)
@pytest.mark.parametrize(
    ("call", "family"),
    [
        (bl.glm, "bernoulli"),
        (bl.glm, "binomial"),
        (bl.Model, "binomial"),
        (bl.Model, "psychometric"),
    ],
)
def test_proportions_are_turned_into_their_counts(left, call, family):
    model, message = said(call, f"{left} ~ x", DATA, family=family)
    if family == "psychometric" and left in LEFT[:3]:  # Without trials, they may be a slider's.
        assert "taken as a rating or slider" in message
        assert "give trials() instead" in message
        return
    assert model is None
    assert (
        "proportions" if left[0] in "kc" or left.split()[0] == "p" else "percentages"
    ) in message
    response = bl.Model(f"{offered(message)[0]} ~ x", DATA, family="binomial").checked.response
    assert (response.y.tolist(), response.trials.tolist()) == (DATA.k.tolist(), DATA.n.tolist())


def test_two_proportions_are_not_taken_for_two_labels():
    for p in ([0.25, 0.75], [0.5, 1.0], ["25%", "75%"]):
        fit, message = said(bl.glm, "p ~ 1", pd.DataFrame({"p": p * 3}))
        assert fit is None
        assert "trials(n)" in message
    assert bl.glm("p ~ 1", pd.DataFrame({"p": [-0.5, 0.5]})).checked.response.y.tolist() == [0, 1]


def test_weights_that_are_not_the_trials_are_kept():
    message = said(bl.glm, "p | weights(w) ~ x", DATA)[1]
    assert offered(message) == ["round(p * n) | trials(n) + weights(w)"]


def test_calls_without_a_formula_are_not_offered_one():
    grid = DATA.assign(z=[0, 1] * 3)
    assert "`trials`" in said(bl.grid_cue_weights, grid, "percent", ["x", "z"])[1]
    assert "np.round" in said(bl.wilson_regression, DATA.x, DATA.p, DATA.n)[1]
    text = grid.assign(y=grid.percent.astype(str) + "%")
    assert "to_numeric" in said(bl.interaction_plot, text, "x", "z", "y")[1]


def test_a_count_that_is_too_large_is_not_called_a_percentage():
    message = said(bl.glm, "k | trials(n) ~ x", DATA.assign(k=[1, 4, 9, 11, 25, 31]))[1]
    assert "1 row has 31" in message


@pytest.mark.parametrize("options", [{"success": "right"}, {"family": "gaussian"}])
def test_one_label_against_the_others(options):
    data = pd.DataFrame({"acc": ["wrong", "right", "silent", "right", "right"]})
    message = said(bl.glm, "acc ~ 1", data, **options)[1]
    assert "bl.brm with family='categorical'" in message
    odds = 3 / 2 if "success" in options else 1 / 4
    fit = bl.glm(f"{offered(message)[0]} ~ 1", data)
    assert fit.summary().estimate.item() == pytest.approx(np.log(odds))
