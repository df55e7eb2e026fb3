"""A result that rests on the prior alone says so, and one that does not is left in peace."""

import pytest

import bayeslogit as bl
from bayeslogit.sampling import Settings
from tests.perceiving import chosen_fit, experiment

FULL = experiment().assign(x=lambda d: d.x + 2000, long=lambda d: (d.training == "long") - 0.5)
EMPTY = (FULL.voice == "a") & (FULL.training == "long")
CELL = "voice = a, training = long"

pytestmark = pytest.mark.filterwarnings("ignore::bayeslogit.errors.BayesLogitWarning")


def said(result):
    return " ".join(note for note in result.notes if "prior" in note)


@pytest.mark.parametrize("contrasts", ["treatment", "sum", "helmert", "sdif"])
@pytest.mark.parametrize(("response", "family"), [("y", "bernoulli"), ("rating", "cumulative")])
@pytest.mark.parametrize("data", [FULL[~EMPTY].assign(w=1), FULL.assign(w=1 - EMPTY)])
def test_a_result_over_an_empty_cell_names_it(contrasts, response, family, data):
    formula = f"{response} | weights(w) ~ x + z + voice * training"
    fit = chosen_fit(formula, data=data, family=family, contrasts=contrasts)
    with pytest.warns(bl.DataWarning, match=f"determine 'long', so.*{CELL}"):
        fit.means("training")
    for result in [
        fit.means(),
        fit.means("voice").contrast(),
        fit.slopes("x", scale="response"),
        fit.predict(FULL),
        fit.fixef(),
        bl.boundary(fit, "x"),
        bl.territorial_map(fit, "x", "z"),
        bl.signal_detection(fit, "training", present="long").auc,
    ]:
        assert CELL in said(result)
    for result in [
        fit.means("voice", at={"training": "short"}),
        fit.slopes("x", "voice"),
        fit.predict(FULL[~EMPTY]),
        fit.hypothesis("x > 0"),
        bl.boundary(fit, "x", at={"voice": "b"}),
        bl.cue_weights(fit, ["x", "z"]),
    ]:
        assert not said(result)


def test_a_hypothesis_is_judged_as_a_whole():
    fit = chosen_fit("y ~ voice * training", data=FULL[~EMPTY])
    result = fit.hypothesis({"unseen": "Intercept > 0", "seen": "Intercept + trainingshort > 0"})
    assert "determine 'unseen', so" in said(result)


def test_other_ways_to_leave_a_result_open():
    by_hand = chosen_fit("y ~ voice * long", data=FULL[~EMPTY])
    assert "voice = a, long = 0.5" in said(by_hand.means())
    one_step = chosen_fit("y ~ z * voice", data=FULL.assign(z=FULL.z.where(FULL.voice != "c", 9)))
    assert "determine 'c', so" in said(one_step.slopes("z", "voice"))
    assert "determine 'c', so" in said(bl.cue_weights(one_step, ["z"], by="voice"))
    assert "determine 'c', so" in said(bl.psychometric(one_step, "z", by="voice"))
    unheard = chosen_fit("y | weights(w) ~ voice", data=FULL.assign(w=1 * (FULL.voice != "c")))
    assert "no trial has voice = 'c'" in said(unheard.means(at={"voice": "c"}))


def test_nearly_collinear_columns_and_a_spread_that_plays_no_part_raise_no_alarm():
    assert not said(chosen_fit("y ~ x + I(x^2) + I(x^3)", data=FULL).slopes("x"))
    formulas = ["z ~ voice + training", "sigma ~ voice * training"]
    fit = chosen_fit(formulas, data=FULL[~EMPTY], family="gaussian")
    assert not said(fit.means(scale="response"))
    assert CELL in said(fit.predict(FULL, dpar="sigma"))


def test_results_of_a_prior_say_so():
    fit = chosen_fit("y ~ z + (1 | L)")
    fit = bl.Fit(fit.model, fit.parameter_draws, Settings(prior_only=True))
    for result in (fit.means(), fit.coef("L"), fit.r2(), fit.banova(), bl.boundary(fit, "z")):
        assert "PRIOR ONLY" in repr(result)
