"""Fits that really run Stan."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import bayeslogit as bl
from bayeslogit.fit import folds
from bayeslogit.fit.folds import deal_folds

pytestmark = pytest.mark.filterwarnings("error::bayeslogit.errors.ConvergenceWarning")
SEPARATED = pd.DataFrame({"x": [-3, -2, -1, 1, 2, 3], "y": [0, 0, 0, 1, 1, 1]})


@pytest.fixture(scope="module")
def grouped():
    rng = np.random.default_rng(0)
    g = np.repeat(np.arange(12), 5)
    data = pd.DataFrame({"g": g, "y": rng.normal(size=12)[g] + rng.normal(size=60)})
    # These pin both SDs at one, so that every predictive density has a closed form.
    priors = [bl.prior("normal(1, 0.0001)", name) for name in ("sd", "sigma")]
    priors.append(bl.prior("normal(0, 2)", "Intercept"))
    return bl.brm("y ~ 1 + (1 | g)", data, prior=priors, seed=1, progress=False)


@pytest.mark.parametrize("by", [None, "g"])
def test_kfold_matches_the_exact_predictive_density(grouped, by):
    with ThreadPoolExecutor(2) as executor:
        result = grouped.kfold(by, k=3, executor=executor, progress=False)
    y, g = (grouped.model.data[name].to_numpy() for name in "yg")
    covariance = 4 + (g[:, None] == g) + np.eye(len(y))
    for fold in range(3):
        out = (result.pointwise["fold"] == fold).to_numpy()
        gain = np.linalg.solve(covariance[~out][:, ~out], covariance[~out][:, out]).T
        mean = gain @ y[~out]
        variance = np.diag(covariance[out][:, out] - gain @ covariance[~out][:, out])
        density = stats.norm.pdf(y[out], mean, np.sqrt(variance))
        # The relative SD of the likelihood over draws, of which at least 400 are effective.
        square = stats.norm.pdf(y[out], mean, np.sqrt(variance - 0.5)) / (2 * np.sqrt(np.pi))
        error = np.sqrt((square / density**2 - 1) / 400)
        assert (np.abs(result.pointwise["elpd"][out] - np.log(density)) < 4 * error).all()


def test_kfold_is_the_same_in_local_processes(grouped):
    with ThreadPoolExecutor(1) as executor:
        here = grouped.kfold("g", k=2, executor=executor, progress=False)
    pd.testing.assert_frame_equal(grouped.kfold("g", k=2, progress=False).pointwise, here.pointwise)


def test_a_failed_fold_loses_no_others(grouped, monkeypatch):
    score = folds._score_fold
    monkeypatch.setattr(
        folds, "_score_fold", lambda job, seed: 1 / 0 if job[2][0] else score(job, seed)
    )
    with ThreadPoolExecutor(1) as executor, pytest.warns(bl.ConvergenceWarning, match="undefined"):
        result = grouped.kfold(k=2, executor=executor, progress=False)
    assert np.isnan(result.elpd)
    assert result.pointwise["elpd"].count() == 30


def test_folds_are_even_and_keep_groups_whole(grouped):
    description = grouped.model.description
    assert set(np.bincount(deal_folds(description, None, 7, 0))) == {8, 9}
    by_group = deal_folds(description, "g", 50, 0)
    assert sorted(by_group[::5]) == list(range(12))
    np.testing.assert_array_equal(by_group, np.repeat(by_group[::5], 5))
    with pytest.raises(bl.BayesLogitError, match="number of folds is `k`"):
        grouped.kfold(5)


@pytest.mark.parametrize("prior", [[bl.prior("normal(0, 2.5)")], []])
def test_complete_separation_converges(prior):
    fit = bl.brm("y ~ x", SEPARATED, family="bernoulli", prior=prior, seed=1, progress=False)
    assert fit.hypothesis("x > 0").table["probability"].item() > 0.95
    assert fit.diagnostics.max_rhat < 1.05
