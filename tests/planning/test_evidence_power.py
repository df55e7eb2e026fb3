from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing import get_context

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

import bayeslogit as bl

FORMULA, EFFECT = ["y ~ year", "sigma = 1"], 0.5
PRIORS = [bl.prior("normal(0, 0.5)"), bl.prior("normal(0, 5)", "Intercept")]
TRUTH = {"b_Intercept": -2000 * EFFECT, "b_year": EFFECT}
DESIGN = pd.DataFrame({"year": np.tile([1999, 2001], 12)})


def plan(truth=TRUTH, design=DESIGN, priors=PRIORS, **options):
    with ThreadPoolExecutor(1) as executor:
        options = {"replications": 2, "seed": 1, "executor": executor, "progress": False} | options
        return bl.Study(FORMULA, design, truth, prior=priors).bayes_factor("year", **options)


def test_the_chances_are_those_of_the_closed_form():
    # The log Bayes factor is (z^2 g / (1 + g) - log(1 + g)) / 2, where g = n / 4.
    result, g = plan(replications=80, threshold=2), len(DESIGN) / 4
    above, below = ((np.log(1 + g) + side * 2 * np.log(2)) * (1 + g) / g for side in (1, -1))
    for truth, shift in ("effect", len(DESIGN) * EFFECT**2), ("no effect", 1e-12):
        row, squares = result.table.loc["planned", truth], stats.ncx2(1, shift)
        chances = [squares.sf(above), squares.cdf(below)][:: 1 if truth == "effect" else -1]
        for name, chance in zip(["compelling", "misleading"], chances, strict=True):
            assert row[name] == pytest.approx(chance, abs=4 * np.sqrt(chance * (1 - chance) / 80))
        assert row.compelling + row.misleading + row.inconclusive == pytest.approx(1)
        assert (row.n, row.unconverged) == (80, 0)
    assert result.plot("misleading").get_ylabel() == "Chance of misleading evidence"


def test_over_data_from_both_models_the_posterior_probability_is_the_prior_one():
    logs = plan("prior", replications=60).replications["log"].to_numpy().reshape(-1, 2)
    pairs = special.expit(logs).mean(axis=1)
    assert pairs.mean() == pytest.approx(0.5, abs=4 * stats.sem(pairs))
    assert stats.sem(pairs) < 0.03


def test_data_without_the_effect_keep_their_level():
    study = bl.Study(FORMULA, DESIGN, TRUTH, prior=PRIORS)
    (experiment,) = study._experiments.values()
    assert experiment.simulate(1, ["b_year"])[1].draws().iloc[0].tolist() == [0, 0]


def test_a_truth_of_zero_is_simulated_once():
    result = plan({"b_Intercept": 0, "b_year": 0}, {24: DESIGN, 12: DESIGN[:12]})
    assert list(result.table.index) == [(24, "no effect"), (12, "no effect")]


def test_any_executor_gives_the_same_and_a_folder_resumes(tmp_path):
    with ProcessPoolExecutor(1, get_context("spawn")) as executor:
        plan(executor=executor, folder=tmp_path)
    resumed = plan(replications=3, folder=tmp_path, threshold=3).replications
    pd.testing.assert_frame_equal(resumed, plan(replications=3).replications)


def test_mistakes_are_refused_before_anything_is_fitted():
    with pytest.raises(bl.PriorError, match="'b_year' is a default"):
        plan(priors=PRIORS[1:], executor="unusable")
    with pytest.raises(bl.BayesLogitError, match="`threshold` must be a number above 1"):
        plan(threshold=0.1)
