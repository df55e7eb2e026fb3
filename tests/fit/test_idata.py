import arviz_stats
import numpy as np
import pytest
from scipy import stats

from tests.handmade import fit_of, frame, made_up_fit

D = frame()


def test_arviz_summarises_it_alike():
    fit = fit_of("gaussian")
    theirs = arviz_stats.summary(fit.idata, round_to="none").rename(columns={"r_hat": "rhat"})
    columns = ["mean", "rhat", "ess_bulk"]
    np.testing.assert_allclose(theirs.loc[fit.summary().index, columns], fit.summary()[columns])
    assert theirs.loc["r_h[10, Intercept]", "mean"] == pytest.approx(
        fit.ranef("h")[10].values.mean()
    )


@pytest.mark.filterwarnings("ignore::FutureWarning", "ignore::UserWarning")
def test_a_users_own_arviz_takes_it(tmp_path):
    import arviz

    fit = fit_of("gaussian")
    fit.save(tmp_path / "fit.nc")
    for idata in (fit.idata, arviz.from_netcdf(tmp_path / "fit.nc")):
        rhat = arviz.rhat(idata, var_names=["b_x"])["b_x"]
        assert rhat.item() == pytest.approx(fit.summary().loc["b_x", "rhat"])
    assert "r_h[10, Intercept]" in arviz.summary(fit.idata).index
    assert len(arviz.loo(fit.to_idata(log_likelihood=True), pointwise=True).pareto_k) == len(D)


def test_large_groups_come_only_on_request():
    fit = fit_of("gaussian")
    assert set(fit.idata.children) == {"posterior", "sample_stats", "observed_data"}
    tree = fit.to_idata(log_likelihood=True, posterior_predictive=True)
    expected = stats.norm.logpdf(D.y.values, fit.predict().values, fit.draws()[["sigma"]].values)
    np.testing.assert_allclose(tree.log_likelihood["y"].values.reshape(300, -1), expected)
    np.testing.assert_array_equal(
        tree.posterior_predictive["y"], fit.predict(kind="response").draws
    )


def test_names_that_xarray_cannot_take_are_changed():
    data = D.rename(columns={"x": "m/s", "g": "chain", "h": "sigma", "y": "row"})
    posterior = made_up_fit("row ~ `m/s` + (1 | chain) + (1 | sigma)", data).idata.posterior
    assert posterior["r_chain"].dims == ("chain", "draw", "chain_", "chain_coefficient")
    assert posterior["sigma"].dims == ("chain", "draw")
    assert len(posterior.data_vars) == 7


def test_it_cannot_change_the_fit():
    with pytest.raises(ValueError, match="read-only"):
        fit_of("gaussian").idata.posterior["r_g"].values[:] = 0
