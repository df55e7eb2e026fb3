"""A fit in raw units gives what the same fit in standard units does."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

import bayeslogit as bl

CUBIC = "x + I(x^2) + I(x^3)"
# Terms, and the origin and unit of x.
RAW = [
    (CUBIC, 2010, 6),
    (CUBIC, 1500, 100),
    (f"f * ({CUBIC})", 2010, 6),
    ("x * f", 1.7e9, 1e3),
    ("x * f", 1.7e12, 1e6),
    ("0 + f + x", 1.7e9, 1e3),
    ("x + I(x^2) + f", 1.7e9, 1e5),
    ("x * z", 2010, 6),
    ("x * f", 0, 1e-15),
    ("x + I(x^2)", 3e15, 1e15),
]


@pytest.fixture(scope="module")
def data():
    rng = np.random.default_rng(3)
    d = pd.DataFrame({"x": rng.integers(-12, 13, 400) / 6, "f": rng.choice(["a", "b"], 400)})
    d["z"], eta = rng.normal(1500, 100, 400), 0.3 + 1.2 * d.x + 0.4 * (d.f == "b")
    d["y"], d["real"] = rng.binomial(1, bl.inv_logit(eta)), rng.normal(eta)
    return d.assign(count=rng.poisson(np.exp(eta / 2) * rng.gamma(3, 1, 400)))


def assert_same(result, standard, origin=0, unit=1):
    """Hold every column to a thousandth of a standard error."""
    table, expected = result.table, standard.table
    for name in expected.filter(regex="estimate|se$|lower|upper"):
        found = (table[name].to_numpy() - origin * (name != "se")) / unit
        assert (np.abs(found - expected[name]) <= 1e-3 * expected.se + 1e-12).all(), name


@pytest.mark.parametrize(("terms", "origin", "unit"), RAW)
@pytest.mark.parametrize(
    ("response", "family"), [("y", "bernoulli"), ("count", "negbinomial"), ("real", "gaussian")]
)
def test_origin_and_unit_change_no_result(data, terms, origin, unit, response, family):
    raw, standard = (
        bl.glm(f"{response} ~ {terms}", rows, family=family)
        for rows in (data.assign(x=origin + unit * data.x), data)
    )
    assert not raw.cautions
    assert raw.loglik == pytest.approx(standard.loglik, abs=1e-5)
    assert_same(raw.predict(), standard.predict())
    for scale in ("link", "response"):
        assert_same(raw.means(scale=scale), standard.means(scale=scale))
        assert_same(raw.slopes("x", scale=scale), standard.slopes("x", scale=scale), 0, 1 / unit)
    if family == "bernoulli":
        assert_same(bl.boundary(raw, "x"), bl.boundary(standard, "x"), origin, unit)
        jnds = (bl.psychometric(fit, "x")["jnd"] for fit in (raw, standard))
        assert_same(*jnds, 0, unit)
        binned = (fit.binned_residuals("x").table.residual for fit in (raw, standard))
        np.testing.assert_allclose(*binned, atol=1e-5)


@pytest.mark.parametrize("degree", [3, 4])
def test_the_slope_of_a_polynomial_in_years_is_the_centred_linear_coefficient(degree):
    rng = np.random.default_rng(5)
    d = pd.DataFrame({"year": rng.integers(2000, 2020, 400)})
    d["y"] = rng.binomial(1, bl.inv_logit((d.year - 2010) / 4))
    powers = np.vander(d.year - d.year.mean(), degree + 1, increasing=True)
    theirs = sm.Logit(d.y, powers).fit(disp=False)
    ours = bl.glm(f"y ~ poly(year, {degree}, raw = TRUE)", d).slopes("year").table.iloc[0]
    assert ours.estimate == pytest.approx(theirs.params["x1"], rel=1e-3)
    assert ours.se == pytest.approx(theirs.bse["x1"], rel=1e-3)


def test_powers_that_rounding_has_merged_are_refused_with_that_cause(data):
    with pytest.raises(bl.DataError, match=r"rounding error.*'x'.*center\(\)"):
        bl.glm(f"y ~ {CUBIC}", data.assign(x=1.7e9 + 1e3 * data.x))
    with pytest.raises(bl.DataError, match=r"collinear.*Drop a term"):
        bl.glm("y ~ x + z", data.assign(x=1.7e9 + 1e3 * data.x, z=1.7e6 + data.x))


def test_a_response_far_from_zero_keeps_its_errors(data):
    raw, standard = (
        bl.glm("real ~ x + f", rows, family="gaussian")
        for rows in (data.assign(real=1.7e9 + data.real), data)
    )
    assert_same(raw.means("f"), standard.means("f"), 1.7e9)
    assert_same(raw.slopes("x", scale="response"), standard.slopes("x"))


@pytest.mark.parametrize("link", ["logit", "probit", "cloglog"])
@pytest.mark.parametrize(
    ("terms", "value"), [("x", 1e6), ("x", -1e10), ("x + f", 1e30), ("x * f", 1e10)]
)
def test_a_wild_value_that_is_predicted_rightly_changes_nothing(data, link, value, terms):
    far = pd.concat([data, data[:1].assign(x=value, y=int(value > 0), f="b")])
    with_it, without = (bl.glm(f"y ~ {terms}", rows, link=link) for rows in (far, data))
    np.testing.assert_allclose(with_it.summary(), without.summary(), rtol=1e-5)
    assert not with_it.cautions
    assert_same(bl.boundary(with_it, "x"), bl.boundary(without, "x"))
    assert_same(
        bl.psychometric(with_it, "x")[["slope", "jnd"]],
        bl.psychometric(without, "x")[["slope", "jnd"]],
    )
    assert np.isfinite(with_it.summary(interval="profile")).all(axis=None)


@pytest.mark.parametrize(
    ("response", "family"), [("y", "bernoulli"), ("count", "poisson"), ("real", "gaussian")]
)
@pytest.mark.parametrize(("value", "rows"), [(450, 1), (-320, 6), (1e10, 1)])
def test_a_wild_value_that_overrules_the_rest_is_named(data, response, family, value, rows):
    lost = data[:rows].assign(x=value, y=int(value < 0))
    with pytest.warns(bl.DataWarning) as caught:
        fit = bl.glm(f"{response} ~ x", pd.concat([data, lost]), family=family)
    assert f"rests on {rows} row(s)" in str(caught[0].message)
    assert f"whose x, {value:.0f}, is far" in repr(fit)


def test_separation_is_still_found_beside_a_wild_value(data):
    d = pd.concat([data, data[:1].assign(x=1e10)]).assign(y=lambda d: d.x > 0.05)
    with pytest.raises(bl.DataError, match="separation"):
        bl.glm("y ~ x", d)


def test_wilson_regression_and_cue_weights_take_raw_units():
    steps, successes = np.arange(5.0), [1, 3, 5, 8, 9]
    raw, standard = (bl.wilson_regression(x, successes, 10) for x in (1.7e9 + steps, steps))
    np.testing.assert_allclose(raw.table.slope, standard.table.slope, rtol=1e-5)
    np.testing.assert_allclose(raw.table.midpoint - 1.7e9, standard.table.midpoint, atol=1e-4)
    d, _ = bl.simulate_cue_listeners(4, seed=2)
    moved = d.assign(duration=1.7e9 + 1e3 * d.duration, spectrum=1e-15 * d.spectrum)
    for method in ("logistic", "linear"):
        options = {"by": "listener", "trials": "trials", "unit": "raw", "method": method}
        raw, standard = (
            bl.grid_cue_weights(rows, "successes", ["duration", "spectrum"], **options)
            for rows in (moved, d)
        )
        np.testing.assert_allclose(raw.ratio * 1e18, standard.ratio, rtol=1e-6)


def test_huge_counts_with_a_little_extra_variance_have_a_shape():
    # Counts this large are normal, so the estimates are those of a mean and a variance.
    y = np.random.default_rng(0).negative_binomial(1e6, 1 / 11, 200)
    shape = bl.glm("y ~ 1", pd.DataFrame({"y": y}), family="negbinomial").predict(dpar="shape")
    excess, row = y.var() - y.mean(), shape.table.iloc[0]
    assert row.estimate == pytest.approx(y.mean() ** 2 / excess, rel=1e-3)
    assert row.se == pytest.approx(row.estimate * np.sqrt(2 / 200) * y.var() / excess, rel=0.01)
