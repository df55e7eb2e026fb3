from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from functools import partial
from multiprocessing import get_context
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import bayeslogit as bl
from bayeslogit.model.draws import Draws
from bayeslogit.sampling import attempts

EFFECT, SIZES = 0.5, (8, 32)
TRUTH = {"b_Intercept": 0, "b_x": EFFECT, "sigma": 1}
DESIGNS = {n: pd.DataFrame({"x": np.tile([-1, 1], n // 2)}) for n in SIZES}


@pytest.fixture
def fits(monkeypatch):
    """Put the exact posterior for a known sigma of 1 in Stan's place. Return the seeds fitted."""
    seeds = []

    def sample(spec, settings):
        seeds.append(settings.seed)
        rng, X = np.random.default_rng([settings.seed, 1]), spec.predictors[0].X
        shape = (settings.chains, settings.draws)
        b = rng.normal(spec.response.y @ X / len(X), len(X) ** -0.5, (*shape, 2))
        return Draws({"b": b, "sigma": rng.normal(1, 1e-3, shape)})

    monkeypatch.setattr(
        attempts, "Sampler", lambda _, spec, __: SimpleNamespace(sample=partial(sample, spec))
    )
    return seeds


def power(measure="x", truth=TRUTH, **options):
    with ThreadPoolExecutor(1) as executor:
        options = {"replications": 3, "seed": 1, "executor": executor, "progress": False} | options
        return bl.Study("y ~ x", DESIGNS, truth).power(measure, **options)


def test_power_width_and_coverage_are_those_of_the_z_test(fits):
    result = power({"two": "x", "$one$": "x > 0"}, replications=150, prob=0.9)
    for (n, label), row in result.table.iterrows():
        shift, z = EFFECT * np.sqrt(n), stats.norm.isf(0.05)
        exact = stats.norm.sf(z - shift) + stats.norm.sf(z + shift)
        exact = exact if label == "two" else stats.norm.sf(stats.norm.isf(0.1) - shift)
        assert row.power == pytest.approx(exact, abs=4 * row.power_se)
        assert row.power_se == pytest.approx(np.sqrt(row.power * (1 - row.power) / 150), abs=0.004)
        assert row.coverage == pytest.approx(0.9, abs=4 * row.coverage_se)
        assert row.width == pytest.approx(2 * z / np.sqrt(n), abs=4 * row.width_se)
        assert (row.n, row.unconverged) == (150, 0)
    assert (result.replications.truth == EFFECT).all()
    assert (result.table.power.xs("$one$", level=1) > result.table.power.xs("two", level=1)).all()
    ax = result.plot()
    ax.figure.canvas.draw()
    np.testing.assert_array_equal(ax.lines[0].get_ydata(), result.table.power.xs("two", level=1))


def test_any_function_of_a_fit_is_measured_against_its_own_truth(fits):
    result = power(lambda fit: fit.means("x", at={"x": [2, 4]}), null=2)
    rows = result.replications
    np.testing.assert_allclose(rows.truth, EFFECT * rows.index.get_level_values("x"))
    assert rows.detected.equals((rows.lower > 2) | (rows.upper < 2))


def test_a_failed_replication_is_reported_and_run_again_on_resuming(fits, tmp_path):
    def flaky(fit):
        if fit.seed is not None and len(fits) == 4:
            raise RuntimeError("lost")
        return fit.hypothesis("x")

    with pytest.warns(bl.BayesLogitWarning, match="1 replication.*lost"):
        first = power(flaky, folder=tmp_path)
    assert first.failures.to_dict() == {(32, 1): "RuntimeError: lost"}
    assert first.table.n.tolist() == [3, 2]
    resumed = power(flaky, folder=tmp_path, replications=4, seed=None)
    assert len(fits) == 6 + 1 + 2
    pd.testing.assert_frame_equal(resumed.replications, power(replications=4).replications)


@pytest.mark.parametrize(
    "change",
    [
        {"measure": lambda fit: fit.hypothesis({"x": "2 * x"})},
        {"truth": TRUTH | {"sigma": 2}},
        {"prob": 0.5},
        {"draws": 500},
    ],
)
def test_a_folder_is_not_resumed_after_a_change(fits, tmp_path, change):
    options = {"measure": lambda fit: fit.hypothesis("x"), "folder": tmp_path, "replications": 1}
    power(**options)
    with pytest.raises(bl.StorageError, match="other settings"):
        power(**options | change)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"measure": "z > 0"}, "no parameter 'z'"),
        ({"measure": lambda fit: fit.fixef().table}, "leave off `.table`"),
        ({"replicatons": 3}, "Did you mean 'replications'"),
        ({"replications": 0}, "whole number"),
        ({"draws": -1}, "Every replication failed.*`draws`"),
    ],
)
def test_a_mistake_is_named_before_any_fit(fits, options, message):
    with pytest.raises(bl.BayesLogitError, match=message):
        power(**options)
    assert not fits


def test_stan_gives_the_same_results_on_every_executor():
    rows = pd.MultiIndex.from_product([range(8), np.linspace(-2, 2, 30)], names=["L", "x"])
    truth = {"b_Intercept": -1, "b_x": 2, "sd_L__Intercept": 0.5}
    study = bl.Study("y ~ x + (1 | L)", rows.to_frame(index=False), truth, family="bernoulli")
    options = {"replications": 3, "seed": 1, "progress": False}
    local = study.power("-Intercept / x", **options)
    with ProcessPoolExecutor(1, get_context("spawn")) as executor:
        other = study.power("-Intercept / x", executor=executor, **options)
    assert local.replications.equals(other.replications)
    assert (local.replications.truth == 0.5).all()
    assert local.replications.converged.all()


def test_multilevel_intervals_are_calibrated_when_the_sds_are_known():
    # Listeners or noise shared between replications, or a truth that differs from the estimand,
    # would make the errors smaller or larger than the intervals say.
    rows = pd.MultiIndex.from_product([range(6), [-1, 1] * 4], names=["L", "x"])
    known = [bl.prior("normal(1, 0.01)", name) for name in ("sd", "sigma")]
    design, truth = rows.to_frame(index=False), TRUTH | {"sd_L__x": 1}
    study = bl.Study("y ~ x + (0 + x | L)", design, truth, prior=known, default_priors="brms")
    with ThreadPoolExecutor(1) as executor:
        options = {"chains": 1, "seed": 1, "executor": executor, "progress": False}
        result = study.power("x", replications=40, **options)
    sd = np.sqrt(1 / 6 + 1 / 48)
    row, errors = result.table.iloc[0], (result.replications["median"] - EFFECT) / sd
    assert row.width == pytest.approx(2 * stats.norm.isf(0.025) * sd, abs=4 * row.width_se)
    assert 1e-4 < stats.chi2.cdf((errors**2).sum(), 40) < 1 - 1e-4
