"""The scaled defaults. Priors that are the same on every row's predictor give the same fit."""

import numpy as np
import pytest

from bayeslogit.model import describe
from tests.sample_frame import sample_frame

FRAME = sample_frame()


def prior_on_rows(spec, predictor=0):
    """Return each row's prior location, and the scale that each parameter adds to it."""
    part = spec.predictors[predictor]
    X = part.X.copy()
    if part.centred or spec.threshold_priors:
        X[:, int(part.centred) :] -= X[:, int(part.centred) :].mean(axis=0)
    location, scale = np.array([prior.arguments[-2:] for prior in part.priors]).T
    scales = [X * scale]
    for block in spec.blocks:
        own = [name == part.name for name, _ in block.coefficients]
        scales.append((block.Z * [prior.arguments[-1] for prior in block.sd_priors])[:, own])
    return X @ location + part.offset, np.hstack(scales)


@pytest.mark.parametrize(
    "right",
    [
        "x * z * f + (x * z | g)",
        "0 + f + x:f",
        "0 + x",
        "x + I(x^2)",
        "poly(x, 3) * k",
        "center(x) / z",
    ],
)
@pytest.mark.parametrize(
    ("response", "family"), [("y", "student"), ("b", "bernoulli"), ("m", "poisson")]
)
def test_a_predictors_unit_changes_nothing(right, response, family):
    converted = FRAME.assign(x=FRAME.x * 1000, z=FRAME.z / 77, k=FRAME.k * 5)
    before, after = (
        prior_on_rows(describe(f"{response} ~ {right}", data, family=family).spec)
        for data in (FRAME, converted)
    )
    for first, second in zip(before, after, strict=True):
        np.testing.assert_allclose(second, first, rtol=1e-9, atol=1e-12)


@pytest.mark.parametrize("right", ["x + (x | g)", "0 + f + x", "0 + Intercept + x", "0 + x"])
def test_the_responses_unit_changes_nothing(right):
    formulas = [f"y ~ {right}", "sigma ~ 0 + h + x + (1 | g)"]
    cm, metres = (describe(formulas, FRAME.assign(y=FRAME.y / n)).spec for n in (1, 100))
    for first, second in zip(prior_on_rows(cm), prior_on_rows(metres), strict=True):
        np.testing.assert_allclose(second * 100, first)
    np.testing.assert_allclose(prior_on_rows(metres, 1)[0], prior_on_rows(cm, 1)[0] - np.log(100))
    np.testing.assert_allclose(prior_on_rows(metres, 1)[1], prior_on_rows(cm, 1)[1])


def test_a_constant_sigma_follows_the_response():
    assert describe("y ~ 1", FRAME).spec.constants["sigma"].arguments == (
        3,
        0,
        pytest.approx(FRAME.y.std()),
    )


def test_the_unit_of_an_exposure_changes_nothing():
    hours, seconds = (
        describe("m ~ x + offset(log(z))", FRAME.assign(z=FRAME.z * n), family="poisson").spec
        for n in (1, 3600)
    )
    np.testing.assert_allclose(prior_on_rows(seconds)[0], prior_on_rows(hours)[0])


def test_cell_means_are_centred_on_the_response():
    location, _ = prior_on_rows(describe("y ~ 0 + f:h", FRAME).spec)
    np.testing.assert_allclose(location, FRAME.y.median())


def test_an_origin_far_from_the_data_widens_what_is_measured_there():
    spec = describe("b ~ x * h + (x | g)", FRAME, family="bernoulli").spec
    widened = 2.5 * np.hypot(1, FRAME.x.mean() / FRAME.x.std())
    slope = 2.5 / FRAME.x.std()
    scales = [
        prior.arguments[-1] for prior in (*spec.predictors[0].priors, *spec.blocks[0].sd_priors)
    ]
    assert scales == pytest.approx([2.5, slope, widened, slope, widened, slope])


def test_a_bend_far_from_zero_is_not_ruled_out():
    year = np.linspace(1990, 2020, len(FRAME))
    data = FRAME.assign(year=year, y=(year - 2005) ** 2)
    _, linear, square = describe("y ~ year + I(year^2)", data).spec.predictors[0].priors
    assert linear.arguments[-1] > 2 * 2005
    assert square.arguments[-1] > 1


@pytest.mark.parametrize("right", ["1 + (1 | g)", "0 + h", "h + x"])
def test_a_predicted_lapse_rate_stays_small(right):
    spec = describe(["b ~ x", f"lapse ~ {right}"], FRAME, family="psychometric").spec
    location, scales = prior_on_rows(spec, 1)
    np.testing.assert_allclose(location, -3)
    assert np.median(np.linalg.norm(scales, axis=1)) < 1.5
