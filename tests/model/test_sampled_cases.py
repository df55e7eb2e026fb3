"""User cases whose expected result needs a real fit."""

import numpy as np
import pandas as pd
import pytest

import bayeslogit as bl
from bayeslogit.errors import DataWarning
from models.agreement import check_draws


def brm(formula, data, **options):
    return bl.brm(formula, data, seed=1, progress=False, **options)


def test_u10_an_unchosen_category_has_almost_no_probability():
    y = pd.Categorical([1, 2, 4] * 30, [1, 2, 3, 4], ordered=True)
    fit = brm("y ~ 1", pd.DataFrame({"y": y}), family="cumulative")
    table = fit.predict().sel(row=0).table.reset_index().set_index("category")
    assert table["mean"][3] < 0.03  # About one row's worth, 1 / 90.
    assert abs(table["mean"][4] - 1 / 3) < table["sd"][4]


def test_u11_u14_odd_labels_and_column_names_fit_and_predict(frame):
    labels = ["?", "a_b", "ab", "real", "ɪ"]
    data = frame.rename(columns={"x": "F1 (Hz)", "z": "target"}).assign(y=labels * 12)
    fit = brm("y ~ `F1 (Hz)` + target", data, family="categorical")
    assert "b_muɪ_F1 (Hz)" in fit.summary().index
    assert fit.predict().draws["category"].to_numpy().tolist() == labels


def test_u16_a_prior_on_a_coefficient_takes_hold():
    vot, y = np.random.default_rng(1).normal(size=(2, 20))
    prior = bl.prior("normal(5, 0.001)", coef="vot")
    fit = brm("y ~ vot", pd.DataFrame({"y": y, "vot": vot}), prior=prior)
    assert fit.summary()["mean"]["b_vot"] == pytest.approx(5, abs=0.01)


def test_u17_a_fit_with_an_empty_cell_recovers_the_other_cells(frame):
    data = frame[(frame.f != "C") | (frame.h != "Q")]
    with pytest.warns(DataWarning, match="Empty cells"):
        fit = brm("y ~ f * h", data)
    table = fit.predict().table
    assert (abs(table["mean"] - data.groupby(["f", "h"]).y.transform("mean")) < table["sd"]).all()
    assert np.isfinite(fit.loo().elpd)


def test_a_change_of_units_changes_no_prediction(frame):
    formula = "y ~ x * h + (1 | g)"
    first = brm(formula, frame).predict(frame[:5])
    converted = frame.assign(x=frame.x * 1e4, y=frame.y / 100)
    second = brm(formula, converted).predict(converted[:5]).draws.to_numpy() * 100
    for row, printed in first.table.iterrows():
        summary = {key: float(printed[key]) for key in ("mean", "sd")}
        assert all(check.agrees for check in check_draws("", second[..., row], summary))
