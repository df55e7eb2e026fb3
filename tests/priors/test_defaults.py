"""The scaled defaults. Priors that are the same on every row's predictor give the same fit."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import bayeslogit as bl
from bayeslogit.model import build_model
from bayeslogit.model.prior_draws import draw_prior
from tests.sample_frame import sample_frame

pytestmark = pytest.mark.filterwarnings("ignore::bayeslogit.errors.DataWarning")
FRAME = sample_frame()


def prior_on_rows(spec, predictor=0):
    """Return each row's prior location, and the scale that each independent part adds to it."""
    prior, part = spec.coefficient_prior, spec.predictors[predictor]
    start = sum(len(one.columns) for one in spec.predictors[:predictor])
    inverse = np.linalg.inv(prior.matrix)
    loadings = part.X @ inverse[start : start + len(part.columns)]
    if spec.threshold_priors:
        loadings -= inverse[-1]
    scales = [
        np.linalg.norm((loadings * prior.scale)[:, prior.batches == s], axis=1)
        for s in set(prior.batches)
    ]
    for block, coded in spec.encoded.groups.items():
        own = coded.matrix * [name == part.name for name, _ in block.coefficients]
        for one in spec.covariances[block]:
            scales += list(
                np.abs(own @ one.loadings * [sd.arguments[-1] for sd in one.sd_priors]).T
            )
    return loadings @ prior.centre + part.offset, np.sort(np.transpose(scales), axis=1)


def assert_same_prior(one, other, rows=slice(None)):
    for first, second in zip(prior_on_rows(one.spec), prior_on_rows(other.spec), strict=True):
        np.testing.assert_allclose(second, first[rows], rtol=1e-5, atol=1e-5)
    assert sorted(one.spec.coefficient_prior.df) == sorted(other.spec.coefficient_prior.df)


FAMILIES = [("y", "student"), ("b", "bernoulli"), ("m", "poisson"), ("r", "cumulative")]
WHOLE = [
    "x * z * f + (x * z | g)",
    "f + x:f + (x * f | g)",
    "x + I(x^2) + I(x^3) + (x + I(x^2) | g)",
    "poly(x, 3) * k",
    "x + z + I(x * z)",
]


@pytest.mark.parametrize("right", [*WHOLE, "x:z + (x || g)", "center(x) / z", "x:f + (0 + x | g)"])
@pytest.mark.parametrize(("response", "family"), FAMILIES)
def test_a_predictors_unit_changes_nothing(right, response, family):
    converted = FRAME.assign(x=FRAME.x * 1000, z=FRAME.z / 77, k=FRAME.k * -5)
    assert_same_prior(
        *(build_model(f"{response} ~ {right}", d, family=family) for d in (FRAME, converted))
    )


@pytest.mark.parametrize("right", WHOLE)
@pytest.mark.parametrize(("response", "family"), FAMILIES)
def test_a_predictors_origin_changes_nothing(right, response, family):
    moved = FRAME.assign(x=FRAME.x + 500, z=FRAME.z - 3, k=FRAME.k + 2010)
    assert_same_prior(
        *(build_model(f"{response} ~ {right}", d, family=family) for d in (FRAME, moved))
    )


@pytest.mark.parametrize(
    ("right", "other", "options"),
    [
        ("x * f + (x * h | g)", "(h * x | g) + f * x", {}),
        ("x * f + (f | g)", "0 + f + f:x + (0 + f | g)", {}),
        ("f * h + (f | g)", "f * h + (f | g)", {"contrasts": "sum"}),
        ("x + I(x^2) + (x + I(x^2) | g)", "poly(x, 2) + (I(x^2) + x | g)", {}),
        ("x * k + (k | g)", "scale(x) * factor(k) + (factor(k) | g)", {}),
        ("x", "0 + Intercept + x", {}),
        ("f + I(f == 'A'):x", "f + I(f == 'A'):x", {"contrasts": "sdif"}),
        ("f * x + (f | g)", "relevel(f, 'B') * x + (C(f, 'A') | g)", {}),
    ],
)
def test_the_same_model_written_another_way_has_the_same_prior(right, other, options):
    reordered = FRAME.assign(f=pd.Categorical(FRAME.f, ["C", "A", "B"]))
    assert_same_prior(
        build_model(f"y ~ {right}", FRAME), build_model(f"y ~ {other}", reordered, **options)
    )


@pytest.mark.parametrize(
    "coding",
    [
        "half",
        "helmert",
        "sdif",
        "poly",
        [[1e3, 2], [300, 0], [5e3, 1], [0, -1e-3]],
        bl.contrasts({"Intercept": {2: 1}, "d": {1: -1, 10: 1}, "e": {1: 1, 2: 1, 3: -2}}),
    ],
)
@pytest.mark.parametrize(
    "right", ["{} * h * x + ({} * x | g)", "h / {} + (0 + {} | g)", "0 + h + {} + x:{} + ({} | g)"]
)
@pytest.mark.parametrize("family", ["student", "bernoulli"])
def test_a_factors_coding_changes_nothing(right, coding, family):
    formula = f"k ~ {right.replace('{}', 'factor(m)')}"
    assert_same_prior(
        build_model(formula, FRAME, family=family),
        build_model(formula, FRAME, family=family, contrasts={"m": coding, "h": "poly"}),
    )


@pytest.mark.parametrize(("response", "family"), FAMILIES)
def test_whole_number_weights_are_repeated_rows(response, family):
    data = FRAME.assign(w=np.resize([3, 0, 1, 7, 2], len(FRAME)))
    rows, right = data.index.repeat(data.w), "x * h + (x | g)"
    weighted = build_model(f"{response} | weights(w) ~ {right}", data, family=family)
    assert_same_prior(
        weighted, build_model(f"{response} ~ {right}", data.loc[rows], family=family), rows
    )


@pytest.mark.parametrize("term", ["(x | g)", "(x || g)", "(x | p | g)"])
def test_every_pair_of_categories_has_the_same_prior(term):
    model = build_model(f"m ~ x + {term}", FRAME, family="categorical")
    drawn = draw_prior(model.spec, np.random.default_rng(0), 100_000)
    fit, new = bl.Fit(bl.Model.of(model), drawn), FRAME[:1].assign(x=16)
    for level, groups in (("s1", "none"), ("s1", "all"), ("new", "all")):
        eta = fit.predict(
            new.assign(g=level), kind="link", groups=groups, new_levels="sample"
        ).values
        with_reference, without = eta[:50_000, 0], eta[50_000:, 1] - eta[50_000:, 2]
        # The draws differ between processors. Chance passes this distance once in a million.
        assert stats.ks_2samp(with_reference, without).statistic < 0.017


def test_joined_categories_keep_the_names_of_separate_ones():
    names = [
        set(
            build_model(
                "f ~ x + (x | g)", FRAME, family="categorical", default_priors=s
            ).priors.index
        )
        for s in ("scaled", "brms")
    ]
    assert names[0] == names[1]


@pytest.mark.parametrize("right", ["x + (x | g)", "0 + f + x", "0 + Intercept + x", "0 + x"])
def test_the_responses_unit_changes_nothing(right):
    formulas = [f"y ~ {right}", "sigma ~ 0 + h + x + (1 | g)"]
    cm, metres = (build_model(formulas, FRAME.assign(y=FRAME.y / n)).spec for n in (1, 100))
    for first, second in zip(prior_on_rows(cm), prior_on_rows(metres), strict=True):
        np.testing.assert_allclose(second * 100, first, atol=1e-9)
    np.testing.assert_allclose(prior_on_rows(metres, 1)[0], prior_on_rows(cm, 1)[0] - np.log(100))
    np.testing.assert_allclose(prior_on_rows(metres, 1)[1], prior_on_rows(cm, 1)[1], atol=1e-9)


def test_a_constant_sigma_follows_the_response():
    sigma = build_model("y ~ 1", FRAME).spec.scalars["sigma"]
    assert sigma.arguments == (3, 0, pytest.approx(FRAME.y.std()))


def test_the_unit_of_an_exposure_changes_nothing():
    hours, seconds = (
        build_model("m ~ x + offset(log(z))", FRAME.assign(z=FRAME.z * n), family="poisson").spec
        for n in (1, 3600)
    )
    np.testing.assert_allclose(prior_on_rows(seconds)[0], prior_on_rows(hours)[0])


def test_cell_means_are_centred_on_the_response():
    location, _ = prior_on_rows(build_model("y ~ 0 + f:h", FRAME).spec)
    np.testing.assert_allclose(location, FRAME.y.median())


def test_the_table_gives_a_parameters_own_prior_or_says_that_it_is_standardised():
    table = build_model("b ~ x * h + f + (x | g) + (1 | m)", FRAME, family="bernoulli").priors.prior
    assert table["b_x:hQ"] == f"student_t(3, 0, {2.5 / FRAME.x.std():.6g})"
    assert table["b_fB"] == table["b_fC"] == "student_t(4, 0, 2.5)"
    assert table["b_Intercept"] == table["sd_m__Intercept"] == "student_t(3, 0, 2.5)"
    assert table["b_hQ"] == table["sd_g__Intercept"] == "student_t(3, 0, 2.5) when standardised"
    assert table["cor_g__Intercept__x"] == "lkj(2) when standardised"


def test_a_stated_prior_holds_as_it_stands_among_the_defaults():
    stated = [bl.prior("normal(1, 0.5)", coef="fB"), bl.prior("normal(0, 0.1)", coef="x:fC")]
    model = build_model("y ~ x * f", FRAME, prior=stated)
    drawn = draw_prior(model.spec, np.random.default_rng(0), 10_000)
    table = bl.Fit(bl.Model.of(model), drawn).draws()
    assert stats.kstest(table["b_fB"], stats.norm(1, 0.5).cdf).pvalue > 1e-3
    assert stats.kstest(table["b_x:fC"], stats.norm(0, 0.1).cdf).pvalue > 1e-3


@pytest.mark.parametrize("right", ["f:h", "x + I(2 * x)", "I(0 * x) + z", "I(0 * x + 5)"])
def test_collinear_columns_still_have_a_proper_prior(right):
    prior = build_model(f"y ~ {right}", FRAME).spec.coefficient_prior
    assert np.linalg.cond(prior.matrix / prior.scale[:, None]) < 1e4


def test_a_bend_far_from_zero_is_not_ruled_out():
    year = np.linspace(1990, 2020, len(FRAME))
    data = FRAME.assign(year=year, y=(year - 2005) ** 2)
    prior = build_model("y ~ year + I(year^2)", data).spec.coefficient_prior
    assert np.abs((prior.matrix @ [2005**2, -2 * 2005, 1] - prior.centre) / prior.scale).max() < 1


@pytest.mark.parametrize("right", ["1 + (1 | g)", "0 + h", "h + x"])
def test_a_predicted_lapse_rate_stays_small(right):
    spec = build_model(["b ~ z", f"lapse ~ {right}"], FRAME, family="psychometric").spec
    location, scales = prior_on_rows(spec, 1)
    np.testing.assert_allclose(location, -3)
    assert np.median(np.linalg.norm(scales, axis=1)) < 1.5


def test_brms_has_its_own_prior_for_a_predicted_nu():
    table = build_model(["y ~ 1", "nu ~ x"], FRAME, family="student", default_priors="brms").priors
    assert table.prior["b_nu_Intercept"] == "normal(2.7, 0.8)"
