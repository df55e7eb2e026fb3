import pytest

from bayeslogit import prior
from bayeslogit.errors import PriorError
from bayeslogit.model import build_model
from bayeslogit.priors.distribution import Distribution
from tests.sample_frame import sample_frame

FRAME = sample_frame()


@pytest.mark.parametrize(
    ("text", "name", "arguments"),
    [
        ("student_t(3, -1, 2.5)", "student_t", (3, -1, 2.5)),
        (" normal(log(1), 1/4) ", "normal", (0, 0.25)),
        ("lkj_corr_cholesky(2)", "lkj", (2,)),
        ("flat", "flat", ()),
    ],
)
def test_prior_text(text, name, arguments):
    assert prior(text).distribution == Distribution(name, arguments)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("norml(0, 1)", "no distribution 'norml'"),
        ("normal(0)", r"normal\(location, scale\)"),
        ("normal(0, -1)", "scale of normal"),
        ("normal(0, s)", "name 's'"),
        ("normal(0, 1/0)", "finite"),
        ("normal(0, 1); target += 1", "found ';'"),
        ("3", "one distribution"),
        (None, "string"),
    ],
)
def test_bad_prior_text(text, words):
    with pytest.raises(PriorError, match=words):
        prior(text)


@pytest.mark.parametrize("step", [1, -1])
def test_the_closest_prior_holds_in_any_order(step):
    priors = [
        prior("normal(0, 1)"),
        prior("normal(0, 2)", coef="x"),
        prior("normal(0, 3)", "sd"),
        prior("exponential(4)", "sd", group="g"),
        prior("gamma(5, 1)", "sd", group="g", coef="x"),
        prior("normal(0, 6)", "Intercept", dpar="sigma"),
        prior("lkj(7)", "cor", group="g"),
    ]
    model = build_model(
        ["y ~ x + z + (x | g) + (1 | f)", "sigma ~ x + (1 | h)"], FRAME, prior=priors[::step]
    )
    table = model.priors
    assert table.prior[~table.default].to_dict() == {
        "b_x": "normal(0, 2)",
        "b_z": "normal(0, 1)",
        "b_sigma_Intercept": "normal(0, 6)",
        "sd_f__Intercept": "normal(0, 3)",
        "sd_g__Intercept": "exponential(4)",
        "sd_g__x": "gamma(5, 1)",
        "cor_g__Intercept__x": "lkj(7)",
    }
    assert model.spec.coefficient_prior.scale[1:3].tolist() == [2, 1]
    assert model.spec.covariances[model.blocks[1]][0].sd_priors[1] == Distribution("gamma", (5, 1))


def test_categories_and_thresholds():
    priors = [prior("normal(0, 1)"), prior("normal(0, 2)", dpar="muC")]
    table = build_model("f ~ x", FRAME, family="categorical", prior=priors).priors
    assert table.prior[["b_muB_x", "b_muC_x"]].tolist() == ["normal(0, 1)", "normal(0, 2)"]
    priors = [prior("normal(0, 1)", "Intercept"), prior("normal(2, 1)", "Intercept", coef=3)]
    spec = build_model("r ~ x", FRAME, family="cumulative", prior=priors).spec
    assert [p.arguments[0] for p in spec.threshold_priors] == [0, 0, 2]


@pytest.mark.parametrize(
    ("given", "words"),
    [
        (prior("normal(5, 1)", coef="X"), r"coef='X'\) matches no parameter.*'b', coef='x'"),
        (prior("normal(0, 1)", "sd"), "'sd'.*classes are: Intercept, b, sigma"),
        (prior("normal(0, 1)", coef="Intercept"), "classes are: Intercept"),
        (prior("normal(0, 1)", dpar="sigma"), "matches no parameter"),
        (prior("normal(0, 1)", "sigma", group="g"), "matches no parameter"),
        (prior("lkj(1)"), "does not suit b_x"),
        (prior("uniform(-2, 0)", "sigma"), "leaves no value for sigma"),
        (prior("lkj(2)", "sigma"), "does not suit sigma"),
        ([prior("normal(0, 1)"), prior("normal(0, 2)")], "same parameters"),
        ("normal(0, 1)", r"bl.prior"),
    ],
)
def test_u16_a_prior_that_does_not_fit_is_refused(given, words):
    with pytest.raises(PriorError, match=words):
        build_model("y ~ x", FRAME, prior=given)


def test_sampling_the_prior_needs_it_to_be_proper():
    build_model("y ~ x + (x | g)", FRAME, prior=prior("flat", "cor")).prior.require_proper("This")
    with pytest.raises(PriorError, match="'b_x' is flat"):
        build_model("y ~ x", FRAME, default_priors="brms").prior.require_proper("This")
