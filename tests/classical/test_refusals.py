import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bayeslogit as bl


@pytest.fixture(scope="module")
def data():
    rng = np.random.default_rng(2)
    d = pd.DataFrame({"x": rng.normal(size=300), "z": rng.normal(size=300), "f": list("abc") * 100})
    d["h"] = ["p", "q"] * 150
    return d.assign(y=rng.binomial(1, bl.inv_logit(d.x)), count=rng.poisson(3, 300))


@pytest.mark.parametrize("link", ["logit", "probit", "cloglog"])
@pytest.mark.parametrize(
    ("response", "message"),
    [
        (lambda d: d.x > 0.3, "Complete separation.* by 'x' in 300 of 300"),
        (lambda d: d.x + d.z > 0, "Complete separation.* by 'x', 'z' in"),
        (lambda d: d.y * (d.f != "a"), "Quasi-complete separation.* by 'f' in 100 of 300"),
        (lambda d: d.y | (d.f == "c"), "Quasi-complete separation.* by 'f' in 100 of 300"),
        (lambda d: 0 * d.y, r"constant \(always 0\)"),
        (lambda d: d.y >= 0, r"constant \(always True\)"),
    ],
)
def test_no_finite_estimate(data, response, message, link):
    with pytest.raises(bl.DataError, match=f"{message}.*bl.brm"):
        bl.glm("y ~ x + z + f", data.assign(y=response), link=link)


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("y ~ x + I(2 * x + 1)", {}, "collinear.*'x'.*bl.brm"),
        ("y ~ x + (1 | f)", {}, "group terms.*bl.brm"),
        (["x ~ z", "sigma ~ z"], {"family": "gaussian"}, "second formula.*bl.brm"),
        ("count ~ z", {"family": "cumulative"}, "cumulative.*bl.brm"),
        ("I(count * (f != 'b')) ~ x + f", {"family": "poisson"}, "separation.*'f'"),
        ("I(count * (f != 'b')) ~ x + f", {"family": "negbinomial"}, "separation.*'f'"),
        ("I(y * (f != 'b' | h == 'p')) ~ f * h", {}, "separation.*'f:h' in 50 of"),
        ("I(y * (f != 'b')) | trials(count + 1) ~ f", {}, "separation.*'f'"),
        ("I(2 + y) ~ x", {"family": "negbinomial"}, "no more than Poisson"),
        ("I(0 * x + 3) ~ z", {"family": "gaussian"}, "constant"),
        ("I(3 * x) ~ x", {"family": "gaussian"}, "exactly"),
        ("y ~ x", {"prior": ()}, "no option 'prior'"),
    ],
)
def test_refusals_name_the_cause(data, formula, options, message):
    with pytest.raises(bl.BayesLogitError, match=message):
        bl.glm(formula, data, **options)


def test_a_constant_label_points_to_the_bayesian_fit(data):
    with pytest.raises(bl.DataError, match=r"constant.*'yes'.*bl.brm"):
        bl.glm("y ~ x", data.assign(y="yes"))


@settings(derandomize=True, max_examples=150, deadline=None)
@given(
    st.lists(st.tuples(st.integers(-5, 5), st.booleans()), min_size=2, max_size=12),
    st.sampled_from(["logit", "probit", "cloglog"]),
)
def test_one_predictor_is_refused_just_when_the_outcomes_do_not_overlap(rows, link):
    d = pd.DataFrame(rows, columns=["x", "y"]).eval("x = x ** 3")
    yes, no = d.x[d.y], d.x[~d.y]
    if yes.min() < no.max() and no.min() < yes.max():
        assert np.isfinite(bl.glm("y ~ x", d, link=link).summary(interval="profile")).all(axis=None)
    else:
        with pytest.raises(bl.DataError, match=r"separation|constant|collinear"):
            bl.glm("y ~ x", d, link=link)


def test_a_steep_curve_with_one_overlap_is_fitted():
    d = pd.DataFrame({"x": np.arange(2000.0), "y": np.arange(2000) >= 1000})
    d.loc[[999, 1000], "y"] = [True, False]
    with pytest.warns(bl.DataWarning, match="all but separated.*'x'.*profile"):
        intercept, slope = bl.glm("y ~ x", d).summary().estimate
    assert -intercept / slope == pytest.approx(999.5)


@pytest.mark.parametrize("link", ["logit", "probit", "cloglog"])
def test_a_far_row_that_is_predicted_rightly_changes_nothing(data, link):
    far = pd.concat([data, data[:1].assign(x=1e6, y=1)])
    with_it, without = (bl.glm("y ~ x", rows, link=link).summary() for rows in (far, data))
    np.testing.assert_allclose(with_it, without, rtol=1e-5)


def test_lrt_refuses_models_that_are_not_nested(data):
    small = bl.glm("y ~ x", data)
    for larger, message in [
        (bl.glm("y ~ z + f", data), "not nested"),
        (bl.glm("y ~ x + f + offset(z)", data), "not nested"),
        (bl.glm("y ~ 1", data), "smaller model first"),
        (bl.glm("y ~ x + z", data[1:]), "different rows"),
        (bl.glm("y ~ x + z", data, success=0), "responses"),
        (bl.glm("y ~ x + z", data, link="probit"), "link"),
        ("y ~ x + z", "two fits"),
    ]:
        with pytest.raises(bl.BayesLogitError, match=message):
            bl.lrt(small, larger)


def test_a_level_without_trials_is_named(data):
    d = data.assign(n=3 * (data.f != "b"), y=data.y * (data.f != "b"))
    with pytest.raises(bl.DataError, match="no trial has f = 'b'"):
        bl.glm("y | trials(n) ~ f", d)
