import tracemalloc

import numpy as np
import pandas as pd
import pytest

from bayeslogit import prior
from bayeslogit.errors import BayesLogitError, DataError, DataWarning, PriorError
from bayeslogit.model import build_model, check_model


def peak_bytes(call):
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_u14_awkward_column_names(frame):
    names = ["lambda", "class", "target", "F1 (Hz)", "b-c", "C", 7]
    values = np.random.default_rng(1).normal(size=(len(frame), len(names)))
    data = pd.DataFrame(values, columns=names).assign(y=frame.y, data=frame.g)
    X = build_model(
        "y ~ lambda + class + target + `F1 (Hz)` + `b-c` + C + `7` + (1 | data)", data
    ).X
    assert list(X.columns) == ["Intercept", *map(str, names)]
    np.testing.assert_array_equal(X.iloc[:, 1:], values)


@pytest.mark.parametrize("power", ["^", "**"])
def test_u15_powers(power):
    data = pd.DataFrame({"x": np.array([1, 2, 3, 100], dtype="int8"), "y": 0.0})
    assert check_model(f"y ~ x + I(x{power}2)", data).X["IxE2"].tolist() == [1, 4, 9, 10_000]


def test_center_and_two_sd_rescaling(frame):
    X = check_model(
        "y ~ center(x) + rescale(z) * rescale(h) + rescale(k) + scale(x, 1, 2)", frame
    ).X
    z = (frame.z - frame.z.mean()) / (2 * frame.z.std())
    h = (frame.h == "Q") - 0.5
    expected = [frame.x - frame.x.mean(), z, h, frame.k - 0.5, (frame.x - 1) / 2, z * h]
    np.testing.assert_allclose(X.iloc[:, 1:].T, expected, atol=1e-12)


def test_contrasts_by_column_and_for_ordered_categoricals(frame):
    frame["f"] = pd.Categorical(frame.f, ["C", "A", "B"], ordered=True)
    X = check_model("y ~ f + h + factor(k)", frame, contrasts={"h": "sum", "k": "sum"}).X
    assert list(X.columns) == ["Intercept", "fA", "fB", "h1", "factork1"]


def test_names_that_brms_would_spell_alike_are_kept_apart(frame):
    data = frame.assign(f1=frame.x, e=frame.f.map({"A": "a", "B": "b-c", "C": "bMc"}))
    assert list(check_model("y ~ f + f1", data, contrasts="sum").X)[1:] == ["f[1]", "f2", "f1"]
    assert list(check_model("y ~ e", data).X)[1:] == ["e[b-c]", "e[bMc]"]


def test_an_id_shares_one_block_across_predictors_and_categories(frame):
    model = build_model(["y ~ (x | p | g) + (1 | f)", "sigma ~ h + (h | p | g)"], frame)
    block = model.blocks[1]
    assert block.effect_names == ("Intercept", "x", "sigma_Intercept", "sigma_hQ")
    assert block.cor.elements["cor_g__x__sigma_Intercept"] == (1, 2)
    np.testing.assert_array_equal(model.encoded.groups[block].matrix[:, 3], frame.h == "Q")
    assert model.scalars == ()

    model = build_model(
        ["f ~ (1 | p | g) + (1 | h)", "muC ~ x + (1 | p | g)"], frame, family="categorical"
    )
    assert [block.effect_names for block in model.blocks] == [
        ("muB_Intercept", "muC_Intercept"),
        ("muB_Intercept",),
    ]
    assert [p.columns for p in model.spec.predictors] == [("Intercept",), ("Intercept", "x")]


def test_facts_about_the_raw_columns(frame):
    model = check_model(["y ~ log(x) + factor(m) + b + (z | g)", "sigma ~ h"], frame)
    assert model.numbers == ("x", "z")
    assert model.factors == {"m": (1, 2, 3, 10), "b": (False, True), "h": ("P", "Q")}
    assert model.inputs_of("mu") == ("x", "m", "b", "z")


@pytest.mark.parametrize(
    ("formula", "options", "words"),
    [
        ("y ~ __import__('os')", {}, r"no function __import__\(\)"),
        ("y ~ np.log(x)", {}, r"no function np.log\(\)"),
        ("k ~ 0", {"family": "bernoulli"}, "nothing to estimate"),
        ("y ~ log(f)", {}, "labels"),
        ("y ~ log(k)", {}, "30 rows, where k is 0"),
        ("y ~ I(f == 'a')", {}, "only one level"),
        ("y ~ scale(x, sd = 2)", {}, r"scale\(x, center, scale\)"),
        ("y ~ scale(I(0 * x))", {}, "all its values are equal"),
        ("y ~ poly(k, 2)", {}, "distinct values"),
        ("y ~ log(poly(x, 2))", {}, "term of its own"),
        ("y ~ rescale(f)", {}, "two labels"),
        ("y ~ I(x^200)", {}, "Change its unit"),
        ("y ~ I(x * 1e-200)", {}, "Change its unit"),
        ("y ~ I(x * 1e-200):I(z * 1e200)", {}, "Change its unit"),
        ("y ~ offset(x * 1e300)", {}, "Change its unit"),
        ("y ~ (1 | g) + (x | g)", {}, "'Intercept' varies by 'g'"),
        ("y ~ (1 | p | g) + (1 | p | f)", {}, "same grouping factor"),
        ("y ~ m", {"contrasts": {"m": "sum"}}, r"factor\(m\)"),
        ("y ~ f", {"contrasts": "SAS"}, "no coding 'SAS'.*helmert"),
        ("y ~ f", {"contrasts": {"F": "sum"}}, "'F'"),
        (["y ~ sigma_x", "sigma ~ x"], {}, "b_sigma_x"),
    ],
)
def test_mistakes_are_explained(frame, formula, options, words):
    with pytest.raises(BayesLogitError, match=words):
        build_model(formula, frame.assign(sigma_x=frame.z), **options)


def test_u17_an_empty_cell_is_named_and_an_unused_level_dropped(frame):
    data = frame[(frame.f != "C") | (frame.h != "Q")]
    data = data.assign(f=pd.Categorical(data.f, list("ABCD")))
    with pytest.warns(DataWarning, match=r"'fC:hQ'.*f = C, h = Q") as caught:
        model = build_model("y ~ f * h", data)
    assert caught[0].filename == __file__
    assert list(model.X) == ["Intercept", "fB", "fC", "hQ", "fB:hQ", "fC:hQ"]
    with pytest.raises(PriorError, match=r"f = C, h = Q.*flat"):
        build_model("y ~ f * h", data, default_priors="brms")


def test_collinear_columns_are_named_and_need_a_proper_prior(frame):
    data = frame.assign(metres=frame.x / 100 + 5)
    with pytest.raises(PriorError, match="'x', 'metres' cannot"):
        build_model("y ~ x + z + metres", data, default_priors="brms")
    with pytest.warns(DataWarning, match="'x', 'metres' cannot"):
        build_model(
            "y ~ x + z + metres", data, default_priors="brms", prior=prior("normal(0, 1)", coef="x")
        )


@pytest.mark.filterwarnings("error")
def test_nearly_collinear_columns_pass(frame):
    model = build_model("y ~ t + I(t^2) + I(t^3)", frame.assign(t=np.linspace(1990, 2020, 60)))
    assert model.collinearity("mu") is None


def test_a_saturated_model_is_refused_under_flat_priors():
    data = pd.DataFrame({"a": list("ppqq"), "b": list("uvuv"), "y": [1.0, 2, 4, 3]})
    with pytest.raises(PriorError, match="saturated: it has 4 coefficients"):
        build_model("y ~ a * b", data, default_priors="brms")


def test_u27_many_group_levels_stay_small():
    rng = np.random.default_rng(1)
    rows = 200_000
    data = pd.DataFrame({"y": rng.normal(size=rows), "x": rng.normal(size=rows)})
    data["g"] = np.arange(rows) % 30_000
    assert peak_bytes(lambda: build_model("y ~ x + (1 + x | g)", data).spec) < 50e6


@pytest.mark.parametrize(
    ("formula", "words"),
    [
        ("y ~ a * b", "9,000,000 columns"),
        ("y ~ a", "200,000,000 cells"),
        ("y ~ (a | b)", "3,000 coefficients"),
        ("y ~ " + " + ".join(f"poly(y + {n}, 20)" for n in range(200)), "200,000,000 cells"),
    ],
)
def test_a_design_past_the_limits_is_refused_before_it_is_made(formula, words):
    ids = pd.Categorical(np.arange(90_000) % 3_000)
    data = pd.DataFrame({"y": 0.0, "a": ids, "b": ids})

    def attempt():
        with pytest.raises(BayesLogitError, match=words):
            build_model(formula, data)

    assert peak_bytes(attempt) < 20e6


def test_an_empty_frame_or_another_type_is_refused(frame):
    with pytest.raises(DataError, match="no rows"):
        build_model("y ~ x", frame[:0])
    with pytest.raises(DataError, match="DataFrame"):
        build_model("y ~ x", frame.to_numpy())
