"""Options, retries and `file=`, with a stand-in for Stan whose draws each test can spoil."""

import inspect
import os
import pickle
import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from unittest.mock import create_autospec

import numpy as np
import pandas as pd
import pytest

import bayeslogit as bl
from bayeslogit.assess.diagnostics import RHAT_LIMIT, Diagnostics
from bayeslogit.errors import BayesLogitWarning, SamplerError
from bayeslogit.fit import fitting
from bayeslogit.priors import defaults
from bayeslogit.sampling import attempts
from tests.handmade import frame, made_up_fit, random_draws

pytestmark = pytest.mark.filterwarnings("error::bayeslogit.errors.BayesLogitWarning")
D = frame()


class Sampler:
    def __init__(self):
        self.calls, self.faults = [], []

    def load(self, model, spec, settings):
        self.checked = model
        return self

    def sample(self, settings):
        self.calls.append(settings)
        draws = random_draws(self.checked, settings.chains, settings.draws)
        draws["b"][...] += 1e-6 * len(self.calls)  # Each attempt can be told apart.
        if self.faults:
            self.faults.pop(0)(draws)
        return draws


@pytest.fixture
def stan(monkeypatch):
    stan = Sampler()
    monkeypatch.setattr(attempts, "Sampler", stan.load)
    return stan


def diverge(count):
    return lambda draws: draws.stats["diverging"][0, :count].fill(True)


def separate(draws):
    draws["b"][0, :, 1] += 1


def drift(draws):
    draws["b"][0, :, 1] += 0.1


def crash(draws):
    raise SamplerError("A chain crashed.")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"chains": 0}, "`chains` must be a whole number from 1"),
        ({"draws": 10.5}, "`draws`"),
        ({"warmup": -1}, "`warmup`"),
        ({"cores": True}, "`cores`"),
        ({"seed": "1"}, "`seed`"),
        ({"seed": 2**40}, "`seed`"),
        ({"adapt_delta": 1}, "`adapt_delta`"),
        ({"max_treedepth": 0}, "`max_treedepth` must be a whole number from 1 to 30"),
        ({"max_treedepth": None}, "`max_treedepth`"),
        ({"engine": "rstan"}, "Choose one of: 'embedded', 'cmdstan'"),
        ({"backend": "cmdstanr"}, "Did you mean 'engine'"),
        ({"prior_only": "no"}, "True or False"),
        ({"prior_only": True, "default_priors": "brms"}, "proper priors"),
        ({"famly": "student"}, "Did you mean 'family'"),
        ({"iter": 2000}, "Did you mean 'draws'"),
    ],
)
def test_bad_options_are_refused_before_sampling(options, message, stan):
    with pytest.raises(bl.BayesLogitError, match=message):
        bl.brm("y ~ x", D, **options)
    assert not stan.calls


def test_brm_declares_documents_and_passes_on_each_option_of_a_model_and_its_fit(monkeypatch):
    def documented(call):
        return inspect.getdoc(call).partition("----------\n")[2].partition("\n\n")[0]

    of_model = dict(inspect.signature(bl.Model).parameters)
    _, *of_fit = inspect.signature(bl.Model.fit).parameters.values()
    assert list(inspect.signature(bl.brm).parameters.values()) == [*of_model.values(), *of_fit]
    assert documented(bl.brm) == f"{documented(bl.Model)}\n{documented(bl.Model.fit)}"

    model = create_autospec(bl.Model)
    monkeypatch.setattr(fitting, "Model", model)
    building, sampling = {name: name for name in of_model}, {one.name: one.name for one in of_fit}
    bl.brm(**building, **sampling)
    model.assert_called_once_with(**building)
    model.return_value.fit.assert_called_once_with(**sampling)


def test_a_constant_real_response_can_only_show_its_priors(stan):
    model = bl.Model("y ~ x", D.assign(y=5.0))
    with pytest.raises(bl.DataError, match="'y' is 5 in every row"):
        model.fit()
    assert model.fit(prior_only=True).prior_only


def test_misspelt_options_of_the_model_and_its_fit():
    with pytest.raises(bl.BayesLogitError, match="Did you mean 'prior'"):
        bl.Model("y ~ x", D, priors=[])
    with pytest.raises(bl.BayesLogitError, match="Did you mean 'chains'"):
        bl.Model("y ~ x", D).fit(chain=2)


def test_a_sound_run_is_kept_and_its_seed_recorded(stan):
    fit = bl.brm("y ~ x", D)
    assert [fit.seed] == [settings.seed for settings in stan.calls]
    assert fit.diagnostics.ok
    assert fit.diagnostics.retries == 0


@pytest.mark.parametrize(
    ("fault", "warmup", "delta", "thin"), [(diverge(1), 200, 0.98, 1), (drift, 500, 0.95, 2)]
)
def test_a_problem_is_retried_with_more_care_and_reported(fault, warmup, delta, thin, stan):
    stan.faults = [fault]
    fit = bl.brm("y ~ x", D, seed=1)
    assert stan.calls[1:] == [replace(stan.calls[0], warmup=warmup, adapt_delta=delta, thin=thin)]
    assert fit.diagnostics.ok
    assert fit.diagnostics.retries == 1
    assert stan.calls[1].describe() in repr(fit)


def test_two_retries_at_most_and_the_best_is_kept(stan):
    stan.faults = [diverge(9), diverge(2), diverge(5), diverge(0)]
    with pytest.warns(bl.ConvergenceWarning, match="2 of 4000 transitions diverged") as caught:
        fit = bl.brm("y ~ x", D)
    assert caught[0].filename == __file__
    assert (len(stan.calls), fit.diagnostics.divergences) == (3, 2)
    assert "Attempt 3 had 5 divergences" in repr(fit)


def test_a_failed_retry_loses_nothing(stan):
    stan.faults = [diverge(3), crash]
    with pytest.warns(bl.ConvergenceWarning):
        fit = bl.brm("y ~ x", D)
    assert fit.diagnostics.divergences == 3
    assert "A chain crashed." in repr(fit.diagnostics)


@pytest.mark.parametrize(("draws", "runs"), [(100, 1), (1000, 2)])
def test_pointless_retries_are_not_made(draws, runs, stan):
    stan.faults = [separate] * 3
    with pytest.warns(bl.ConvergenceWarning, match="disagree about b_x"):
        bl.brm("y ~ x", D, draws=draws)
    assert len(stan.calls) == runs


def split_an_effect(draws):
    draws["r_1"][:2, :, 3, 0] += 5


@pytest.mark.parametrize(("fault", "name"), [(separate, "b_x"), (split_an_effect, r"r_g\[d,")])
def test_a_sound_retry_does_not_bury_where_the_first_attempt_went(fault, name, stan):
    stan.faults = [fault]
    with pytest.warns(bl.ConvergenceWarning, match=f"Attempt 1 .* another mode: {name}"):
        fit = bl.brm("y ~ x + (1 | g)", D)
    assert fit.diagnostics.max_rhat < 1.01
    assert "draws=" not in fit.diagnostics.advice


def saturate(draws):
    draws.stats["tree_depth"] = np.where(draws.stats["energy"] > 1.5, 10, 4)


def test_tree_depth_is_judged_by_the_fits_own_limit_also_after_loading(stan, tmp_path):
    stan.faults = [saturate] * 4
    deep = bl.brm("y ~ x", D, max_treedepth=11, engine="cmdstan", file=tmp_path / "deep.nc")
    assert (stan.calls[0].max_treedepth, stan.calls[0].engine) == (11, "cmdstan")
    with pytest.warns(bl.ConvergenceWarning, match="depth, 9. Fit with max_treedepth=11"):
        shallow = bl.brm("y ~ x", D, max_treedepth=9, file=tmp_path / "shallow.nc")
    assert deep.diagnostics.saturated == 0 < shallow.diagnostics.saturated
    for name, fit in {"deep": deep, "shallow": shallow}.items():
        loaded = bl.load(tmp_path / f"{name}.nc")
        assert loaded.settings == fit.settings
        for other in (loaded, bl.Fit(fit.model, fit.parameter_draws, fit.settings)):
            assert other.diagnostics.advice == fit.diagnostics.advice


def test_folds_are_sampled_and_judged_with_the_fits_settings(stan):
    fit = bl.brm("y ~ x", D, max_treedepth=9, engine="cmdstan")
    stan.faults = [saturate] * 6
    advised = pytest.warns(bl.ConvergenceWarning, match="folds 0, 1 .* max_treedepth=11")
    with ThreadPoolExecutor(1) as executor, advised:
        fit.kfold(k=2, executor=executor, progress=False)
    assert {(one.max_treedepth, one.engine) for one in stan.calls} == {(9, "cmdstan")}


def wander(draws):
    draws.stats["energy"][2] = draws.stats["energy"][2].cumsum()


def stick(draws):
    draws["b"][..., 1] = np.repeat(draws["b"][:, ::13, 1], 13, 1)[:, :1000]


@pytest.mark.parametrize(
    ("fault", "message", "draws_help"),
    [
        (split_an_effect, r"disagree about r_g\[d,Intercept\]", False),
        (separate, "disagree about b_x", False),
        (saturate, "greatest tree depth", False),
        (wander, "E-BFMI", False),
        (stick, "effective sample size", True),
    ],
)
def test_each_fault_is_named_and_more_draws_are_advised_only_if_they_help(
    fault, message, draws_help, stan
):
    stan.faults = [fault] * 3
    with pytest.warns(bl.ConvergenceWarning, match=message) as caught:
        bl.brm("y ~ x + (1 | g)", D)
    assert ("more `draws`" in str(caught[0].message)) == draws_help


def test_thousands_of_slow_but_sound_effects_raise_no_alarm():
    data = pd.DataFrame({"g": np.arange(6000) // 2, "y": np.arange(6000) % 7})
    fit = made_up_fit("y ~ 1 + (1 | g)", data, chains=4, draws=1000)
    effects = fit.parameter_draws["r_1"]
    effects -= effects.mean(axis=(0, 1))
    for draw in range(1, 1000):  # This autocorrelation leaves an ESS of 440.
        effects[:, draw] = 0.8 * effects[:, draw - 1] + 0.6 * effects[:, draw]
    assert fit.diagnostics.effects["rhat"].max() > RHAT_LIMIT
    assert fit.diagnostics.ok


@pytest.mark.parametrize(
    ("count", "high", "ok"),
    [
        (10, [1.012], False),
        (150, [1.012] * 3, True),
        (150, [1.012] * 4, False),
        (150, [1.03], False),
    ],
)
def test_chance_is_allowed_for_among_many_rhats(count, high, ok):
    table = pd.DataFrame(
        {"rhat": high + [1] * (count - len(high)), "ess_bulk": 900, "ess_tail": 900}
    )
    diagnostics = Diagnostics(table, 0, chains=4, draws=1000)
    assert (diagnostics.ok, diagnostics.worth_retrying) == (ok, not ok)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"formula": "n ~ x + f + z"}, "its formula"),
        ({"data": D.assign(n=D.n + (D.index == 150))}, r"its data \('n'\)"),
        ({"data": D[1:]}, "96 rows, now 95"),
        ({"data": D.assign(f=pd.Categorical(D.f, ["b", "a", "c"]))}, r"its data \('f'\)"),
        ({"prior": [bl.prior("normal(0, 1)")]}, "its priors"),
        ({"family": "negbinomial"}, "its family"),
        ({"contrasts": "sum"}, "its contrasts"),
        ({"seed": 2}, "`seed`"),
        ({"max_treedepth": 12}, "`max_treedepth`"),
        ({"prior_only": True}, "`prior_only`"),
    ],
)
def test_a_stale_file_is_fitted_again(change, message, stan, tmp_path):
    call = {"formula": "n ~ x + f", "data": D, "seed": 1, "file": tmp_path / "fit.nc"}
    bl.brm(**call)
    with pytest.warns(BayesLogitWarning, match=message):
        fresh = bl.brm(**call | change)
    assert bl.brm(**call | change).draws().equals(fresh.draws())
    assert len(stan.calls) == 2


def test_a_changed_matrix_is_a_change_and_the_order_of_its_rows_is_not(stan, tmp_path):
    matrix = pd.DataFrame({"u": [1, 0, -1], "v": [0.1, 2, 0]}, index=list("abc"))
    call = {"formula": "y ~ f", "data": D, "seed": 1, "file": tmp_path / "fit.nc"}
    bl.brm(**call, contrasts=matrix)
    bl.brm(**call, contrasts={"f": matrix[::-1]})
    assert len(stan.calls) == 1
    with pytest.warns(BayesLogitWarning, match="its contrasts"):
        bl.brm(**call, contrasts=matrix.replace(0.1, 0.2))
    assert len(stan.calls) == 2


def test_what_cannot_change_the_draws_loads_the_file(stan, tmp_path):
    stan.faults = [diverge(1)]
    first = bl.brm("y ~ x + f", D, seed=1, file=tmp_path / "fit.nc")
    data = D.assign(unused=1).reset_index()
    running = {"cores": 1, "progress": False, "engine": "cmdstan"}
    again = bl.brm("y~x+f", data, file=tmp_path / "fit.nc", **running)
    assert again.settings.engine == "embedded"
    assert len(stan.calls) == 2
    assert again.draws().equals(first.draws())
    assert again.predict().table.index.equals(data.index)
    assert repr(bl.load(tmp_path / "fit.nc")) == repr(first)


def test_a_file_with_an_earlier_releases_defaults_is_kept(stan, tmp_path, monkeypatch):
    call = {"formula": "y ~ x + f", "data": D, "seed": 1, "file": tmp_path / "fit.nc"}
    first = bl.brm(**call)
    monkeypatch.setattr(defaults, "_WIDE", 9.0)
    with pytest.warns(BayesLogitWarning, match="default priors of another release"):
        again = bl.brm(**call)
    assert len(stan.calls) == 1
    pd.testing.assert_frame_equal(again.model.priors, first.model.priors)


@pytest.mark.parametrize("engine", ["embedded", "cmdstan"])
def test_a_file_that_names_no_engine_or_tree_depth_is_kept(engine, stan, tmp_path):
    path = shutil.copy(Path(__file__).parent / "saved" / "format_2.nc", tmp_path)
    saved = bl.load(path)
    with pytest.warns(bl.ConvergenceWarning):  # It has only twelve draws.
        again = saved.model.fit(chains=2, draws=12, engine=engine, file=path)
    assert not stan.calls
    assert again.draws().equals(saved.draws())


def test_finished_draws_outlive_a_failed_save(stan, tmp_path, monkeypatch):
    def fail(*_):
        raise OSError("No space left")

    monkeypatch.setattr(os, "fsync", fail)
    with pytest.warns(BayesLogitWarning, match=r"No space left.*fit\.save"):
        fit = bl.brm("y ~ x", D, file=tmp_path / "fit.nc")
    assert len(fit.draws()) == 4000
    assert not list(tmp_path.iterdir())


def test_the_summary_says_what_is_modelled_and_escapes_html():
    data = D.assign(y=np.where(D.y > 0, "<b>", "<a>")).rename(columns={"g": "<i>"})
    fit = made_up_fit("y ~ x + (1 | `<i>`)", data, family="bernoulli")
    assert "P(y = '<b>')" in repr(fit)
    assert "&lt;b&gt;" in fit._repr_html_()
    assert not any(tag in fit._repr_html_() for tag in ("<b>", "<i>"))


def test_a_pickled_fit_holds_only_its_data_and_draws():
    fit = made_up_fit("y ~ x * f * z + (x * f | g)", frame(5000), draws=10)
    assert "posterior" in fit.idata
    assert len(pickle.dumps(fit)) < 1.3 * fit.model.data.memory_usage().sum() + 20_000
