import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy import special

import bayeslogit as bl
from bayeslogit.assess import elpd
from bayeslogit.predict.observed import Units
from tests.handmade import FORMULAS, fit_of, frame, made_up_fit

D = frame()


def draw(fit, name):
    return fit.draws()[name].to_numpy()[:, None]


def effect(fit, group, name):
    return (
        fit.ranef(group)
        .draws.sel({"coefficient": name, group: D[group].values})
        .values.reshape(-1, len(D))
    )


def same(left, right):
    np.testing.assert_allclose(left, right, rtol=0, atol=1e-10)


def population(fit, prefix="b_"):
    columns = {"x": D.x, "fb": D.f == "b", "fc": D.f == "c"}
    return sum(draw(fit, prefix + name) * values.to_numpy() for name, values in columns.items())


def test_partial_group_terms_zero_the_rest():
    fit = made_up_fit("y ~ x + f + (x | g) + (1 | h)")
    fixed = draw(fit, "b_Intercept") + population(fit)
    intercepts, slopes = effect(fit, "g", "Intercept"), effect(fit, "g", "x") * D.x.to_numpy()
    same(fit.predict(groups="none").values, fixed)
    same(fit.predict(groups="(1|g)").values, fixed + intercepts)
    same(fit.predict(groups="(x|g)").values, fixed + intercepts + slopes)
    same(fit.predict().values, fixed + intercepts + slopes + effect(fit, "h", "Intercept"))
    assert fit.predict().table.index.equals(D.index)


def test_means_of_counts_and_of_a_lognormal():
    fit = fit_of("poisson")
    eta = draw(fit, "b_Intercept") + population(fit) + effect(fit, "g", "Intercept") + D.z.values
    same(fit.predict(kind="link").values, eta)
    same(fit.predict().values, np.exp(eta))
    fit = fit_of("lognormal")
    eta = fit.predict(kind="link").values
    np.testing.assert_allclose(fit.predict().values, np.exp(eta + draw(fit, "sigma") ** 2 / 2))


def test_a_binomial_mean_counts_trials_when_there_are_any():
    fit = fit_of("binomial")
    rate = special.expit(fit.predict(kind="link").values)
    same(fit.predict().values, rate * D.n.values)
    single = fit.predict(D.drop(columns="n"))
    same(single.values, rate)
    assert "one trial" in repr(single)


def test_a_predicted_parameter():
    fit = fit_of("student")
    eta = draw(fit, "b_sigma_Intercept") + effect(fit, "g", "sigma_Intercept")
    eta += (
        draw(fit, "b_sigma_fb") * (D.f == "b").values
        + draw(fit, "b_sigma_fc") * (D.f == "c").values
    )
    same(fit.predict(dpar="sigma").values, np.exp(eta))
    same(fit.predict(dpar="sigma", kind="link").values, eta)
    with pytest.raises(bl.BayesLogitError, match="'sigma', 'nu'"):
        fit.predict(dpar="shape")


def test_category_probabilities():
    fit = fit_of("categorical")
    eta = (
        draw(fit, "b_mui_Intercept") + population(fit, "b_mui_") + effect(fit, "g", "mui_Intercept")
    )
    p = fit.predict()
    same(np.log(p.sel(category="i") / p.sel(category="$a$")).values, eta)
    same(fit.predict(kind="link").sel(category="i").values, eta)

    fit = fit_of("cumulative")
    gap = draw(fit, "b_Intercept[1]") - fit.predict(kind="link").values
    lowest = fit.predict().draws.isel(category=0).values.reshape(gap.shape)
    same(lowest, special.expit(np.exp(draw(fit, "b_disc_z") * D.z.values) * gap))


@pytest.mark.parametrize("family", FORMULAS)
def test_simulated_responses_average_to_the_mean(family):
    fit = fit_of(family)
    simulated, mean = fit.predict(kind="response").draws, fit.predict().draws
    if fit.checked.family.response.has_thresholds:
        mean = (mean * mean.category).sum("category")
    # Within a row the errors are independent over draws, so each z is near standard normal.
    errors = (simulated - mean).sum("row").values.reshape(300, -1)
    z = errors.mean(0) / errors.std(0) * np.sqrt(300)
    assert np.abs(z).max() < 4.5


def test_simulated_responses_are_the_same_however_they_are_asked_for():
    fit = made_up_fit("y ~ x + (1 | g)", frame(2000))
    result = fit.predict(kind="response")
    values = result.values
    same(result.table["mean"], values.mean(0))
    same(result[[1900, 105]].values, values[:, [1800, 5]])
    same(fit.predict(kind="response").values, values)
    assert (fit.predict(kind="response", seed=2).values != values).all()


@pytest.mark.parametrize("family", FORMULAS)
def test_repeated_rows_are_summarised_as_if_each_were_worked_out(family):
    fit = made_up_fit(
        FORMULAS[family], D.assign(x=D.x > 0, z=np.sign(D.z), h=D.h > 5), family=family
    )
    assert len(set(fit.predictions().alike())) < len(D)
    for result in (fit.predict(), fit.predict(kind="response"), fit.residuals()):
        direction = np.angle(np.exp(1j * result.values).sum(axis=0))
        same(result.table["mean"], direction if result.period else result.values.mean(axis=0))
    predictions = fit.predictions()
    same(
        elpd.by_row(predictions, np.transpose).T,
        elpd.log_likelihood(predictions, Units.whole_rows(fit.checked.response)),
    )


def test_noise_does_not_cancel_between_two_predictions():
    fit = made_up_fit("y ~ x")
    high, low = (fit.predict(pd.DataFrame({"x": [x]}), kind="response") for x in (1, 0))
    noise = (high - low - fit.fixef()["x"]).values / draw(fit, "sigma")
    assert noise.std() == pytest.approx(np.sqrt(2), rel=4 / np.sqrt(2 * 300))


@pytest.mark.parametrize("groups", ["all", "none"])
def test_fewer_or_reordered_levels_than_in_training(groups):
    fit = made_up_fit("y ~ f + (1 | f:h)")
    reordered = D.assign(f=pd.Categorical(D.f, ["c", "b", "a"]))
    for new in (D[D.f != "a"], D[D.f == "c"], reordered):
        expected = fit.predict(groups=groups)[list(new.index)]
        same(fit.predict(new, groups=groups).values, expected.values)


def test_one_ordinal_row_without_a_response():
    fit = made_up_fit("y ~ x", D.assign(y=np.resize(range(1, 7), len(D))), family="cumulative")
    draws = fit.predict(pd.DataFrame({"x": [1.0]})).draws
    assert draws.shape == (2, 150, 1, 6)
    same(draws.sum("category"), 1)


def test_transforms_remember_the_training_data():
    data = D.assign(x=np.resize(range(10), len(D)))
    fit = made_up_fit("y ~ scale(x) + (poly(x, 2) | g)", data)
    first = data.iloc[:1]
    for new in (first, pd.concat([first, first.assign(x=1000)])):
        same(fit.predict(new).values[:, 0], fit.predict().values[:, 0])


def test_unseen_group_levels():
    fit = made_up_fit("y ~ 1 + (1 | g)")
    new = pd.DataFrame({"g": ["a", "new1", "new1", "new2"]})
    with pytest.raises(bl.BayesLogitError, match=r"'g'.*'new1', 'new2'.*new_levels="):
        fit.predict(new)
    values = fit.predict(new, new_levels="sample").values
    same(values[:, 0], fit.predict().values[:, 0])
    same(values[:, 1], values[:, 2])
    assert abs(np.corrcoef(values[:, 1], values[:, 3])[0, 1]) < 4 / np.sqrt(300)
    same(fit.predict(new[3:], new_levels="sample").values, values[:, 3:])
    same(fit.predict(new[1:2], new_levels="zero").values, draw(fit, "b_Intercept"))


def test_a_new_level_has_the_fitted_covariance():
    fit = made_up_fit("y ~ 0 + (x | g)", draws=5000)
    fit.parameter_draws["sd_1"][:], fit.parameter_draws["cor_1"][:] = [1, 3], [[1, -0.8], [-0.8, 1]]
    new = pd.DataFrame({"g": "new", "x": [0, 1]})
    intercept, total = fit.predict(new, new_levels="sample").values.T
    slope = total - intercept
    np.testing.assert_allclose([intercept.std(), slope.std()], [1, 3], rtol=4 / np.sqrt(2e4))
    assert np.corrcoef(intercept, slope)[0, 1] == pytest.approx(-0.8, abs=4 * 0.36 / 100)


def test_an_unseen_level_of_a_factor_is_always_refused():
    with pytest.raises(bl.BayesLogitError, match=r"'f'.*'z'.*'a', 'b', 'c'"):
        made_up_fit("y ~ f").predict(pd.DataFrame({"f": ["a", "z"]}), new_levels="sample")


def test_leaving_out_group_effects():
    fit = made_up_fit("y ~ x + (1 | g)")
    new = pd.DataFrame({"x": [0, 0]})
    for data in (new, new.assign(g=["a", "unseen"])):
        same(fit.predict(data, groups="none").values, draw(fit, "b_Intercept")[:, [0, 0]])
    with pytest.raises(bl.BayesLogitError, match=r"'re_form'. Did you mean 'groups'"):
        fit.predict(new, re_form="NA")
    with pytest.raises(bl.BayesLogitError, match="`kind` cannot be 'epred'"):
        fit.predict(kind="epred")


@pytest.mark.parametrize("labels", [[2, 10, 101], ["S 1", "S_1", "é,[2]"]])
def test_numeric_ids_and_odd_labels(labels):
    data = D.assign(g=np.resize(labels, len(D)))
    fit = made_up_fit("y ~ 1 + (1 | g)", data)
    assert list(fit.ranef("g").table.index.unique("g")) == labels
    new = data.astype({"g": float}) if labels[0] == 2 else data
    same(fit.predict(new).values, fit.predict().values)


@pytest.mark.parametrize(
    "index",
    [
        pd.Index([7] * 96),
        pd.MultiIndex.from_product([range(8), list("abcdefghijkl")]),
        pd.date_range("2020", periods=96, name="category"),
    ],
)
def test_any_index_labels_the_rows(index):
    fit = fit_of("categorical")
    result = fit.predict(D.set_axis(index))
    assert result.draws.shape == (2, 150, 96, 3)
    assert list(result.table.index.droplevel(-1)[::3]) == list(index)
    same(result.table, fit.predict().table)


@pytest.mark.filterwarnings("ignore::bayeslogit.errors.ConvergenceWarning")
def test_memory_does_not_grow_as_rows_times_draws(monkeypatch):
    monkeypatch.setattr("os.cpu_count", lambda: 2)
    fit = made_up_fit("y ~ x + (x | g)", frame(20_000), draws=500)
    whole = 20_000 * 1000 * 8
    tracemalloc.start()
    try:
        assert len(fit.predict(kind="response").table) == len(fit.residuals().table) == 20_000
        assert np.isfinite([fit.loo().elpd, fit.r2().table["mean"].item()]).all()
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < whole / 4
