"""Codings against R's and formulaic's, comparisons against cell means, and the messages."""

import json
import pickle
from fractions import Fraction
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from formulaic.transforms import contrasts as theirs
from numpy.testing import assert_allclose
from scipy import special

import bayeslogit as bl
from bayeslogit.design.codings import coding_matrix
from bayeslogit.model import check_model
from tests.handmade import frame, made_up_fit
from tests.remedies import apply, said

D = frame()
MEANS = D.groupby("f").y.mean()  # The groups' sizes differ.
B_A, C_AB = {"a": -1, "b": 1}, {"a": -0.5, "b": -0.5, "c": 1}
PLANNED = bl.contrasts({"b - a": B_A, "c vs ab": C_AB})
MATRIX = pd.DataFrame({"u": [1, 0.3, 5], "v": [2, 0, 1]}, index=list("abc"))
CODINGS = ["half", "helmert", "sdif", "poly", PLANNED, MATRIX, [-1, 0, 2], bl.contrasts({"d": B_A})]

# r_designs.R made these with brms 2.23 and MASS 7.3, from the same data and codings.
FROM_R = json.loads(Path(__file__).with_name("r_designs.json").read_text())
R_DATA = pd.DataFrame(
    {
        "f": pd.Categorical(["a", "b", "c", "d e", "z-1"] * 2, ordered=True),
        "h": np.repeat(["p", "q"], 5),
        "x": [3, -1, 4, 1, -5, 9, 2, -6, 5, 7],
        "g": np.resize(["s1", "s2", "s3"], 10),
        "y": np.arange(10.0),
    }
)
R_COMPARISONS = {
    "b - a": B_A,
    "c vs (a, b)": C_AB,
    "d - a": {"a": -1, "d e": 1},
    "last": {"c": -1, "d e": -1, "z-1": 2},
}
R_CODINGS = {
    "few": {"f": [[-1, 2], [1, 0], [0, -1], [0, 0], [0, 5]], "h": [-0.5, 0.5]},
    "comparisons": {"f": bl.contrasts(R_COMPARISONS), "h": "contr.sum"},
}


def estimates(formula, contrasts="treatment", data=D):
    return bl.glm(formula, data, family="gaussian", contrasts=contrasts).summary().estimate


@pytest.mark.parametrize("case", FROM_R, ids=lambda case: f"{case['coding']}: {case['right']}")
def test_designs_equal_rs(case):
    coding = R_CODINGS.get(case["coding"], case["coding"])
    model = check_model(f"y ~ {case['right']}", R_DATA, contrasts=coding)
    (block,) = model.blocks
    assert list(model.X) == case["columns"]
    assert list(block.effect_names) == case["varying"]
    for rows in (slice(None), [7]):  # One row alone is coded as it was among the rest.
        coded = model.encode(R_DATA.iloc[rows])
        assert_allclose(coded.X["mu"], np.array(case["X"])[rows], atol=1e-10)
        assert_allclose(coded.groups[block].matrix, np.array(case["Z"])[rows], atol=1e-10)


@pytest.mark.parametrize("count", [2, 3, 4, 7, 12])
@pytest.mark.parametrize(
    ("name", "coding"),
    [
        ("helmert", theirs.HelmertContrasts()),
        ("sdif", theirs.DiffContrasts()),
        ("poly", theirs.PolyContrasts()),
    ],
)
def test_named_codings_equal_formulaics(name, coding, count):
    levels = list(range(count))
    assert_allclose(coding_matrix(name, levels, "f"), coding.get_coding_matrix(levels), atol=1e-10)


@pytest.mark.parametrize("count", [30, 200])
def test_polynomials_stay_accurate_over_many_levels(count):
    matrix, steps = coding_matrix("poly", range(count), "f"), np.arange(count)
    assert_allclose(matrix.T @ matrix, np.eye(count - 1), atol=1e-12)
    # The highest degree is the one that every lower difference misses: alternating binomials.
    highest = special.comb(count - 1, steps) * (-1.0) ** (count - 1 - steps)
    for column, exact in ((0, steps - steps.mean()), (-1, highest)):
        assert_allclose(matrix[:, column], exact / np.linalg.norm(exact), atol=1e-12)


@pytest.mark.parametrize("seed", range(25))
def test_coefficients_are_the_comparisons_asked_for_however_few(seed):
    rng = np.random.default_rng(seed)
    count = rng.integers(2, 8)
    levels = rng.permutation(list("abcdefg")[:count])
    labels = pd.Categorical([*levels, *rng.choice(levels, 40)], levels)
    data = pd.DataFrame({"f": labels, "y": rng.normal(size=len(labels))})
    weights = pd.DataFrame(rng.normal(size=(count, rng.integers(1, count))), sorted(levels))
    weights = (
        (weights - weights.mean()) * 10.0 ** rng.integers(-4, 5, weights.shape[1])
    ).add_prefix("c")
    baseline = pd.Series(rng.dirichlet(np.ones(count)) if seed % 2 else 1 / count, weights.index)
    asked = weights.assign(Intercept=baseline) if seed % 2 else weights

    found = estimates("y ~ f", bl.contrasts(asked.to_dict()), data)
    means = data.groupby("f", observed=True).y.mean()[weights.index].to_numpy()
    assert len(found) == count
    assert_allclose(found.iloc[0], baseline @ means, rtol=1e-8)
    assert_allclose(found.iloc[1 : 1 + weights.shape[1]], means @ weights, rtol=1e-8)


def test_a_short_coding_is_completed_and_says_so():
    fit = bl.glm("y ~ f", D, family="gaussian", contrasts=bl.contrasts({"b - a": B_A}))
    assert "f by comparisons, completed by f.rest1" in repr(fit)
    assert_allclose(fit.means("f").table.estimate, MEANS)


@pytest.mark.parametrize(
    "same",
    [
        MATRIX.iloc[::-1],
        MATRIX.to_numpy(),
        MATRIX.to_numpy().tolist(),
        pl.DataFrame(MATRIX.to_dict("list")),
        {"f": MATRIX, "g": "sum"},
    ],
)
def test_a_matrix_may_be_written_in_many_ways(same):
    assert_allclose(bl.Model("y ~ f", D, contrasts=same).X.iloc[:, 1:], MATRIX.loc[D.f])


@pytest.mark.parametrize(
    ("right", "values", "weights"),
    [
        ("factor(v)", [1, 2], {"1": -1, "2": 1}),
        ("factor(v)", [1.0, 2.5], {1: -1, np.float64(2.5): 1}),
        ("v", pd.Categorical(["1", "2"]), {1.0: Fraction(-1), 2: 1}),
        ("v", [False, True], {False: -1, True: 1}),
        ("v", [False, True], {"False": -1, "TRUE": 1}),
        ("v", ["no", "yes"], pd.Series({"yes": 1, "no": -1, "without rows": 0})),
    ],
)
def test_levels_are_matched_whatever_their_type(right, values, weights):
    data = pd.DataFrame({"v": values}).iloc[[0, 0, 1, 1]].assign(y=[1, 2, 5, 8])
    assert estimates(f"y ~ {right}", bl.contrasts({"d": weights}), data).iloc[1] == pytest.approx(5)


def test_one_coding_serves_several_factors():
    data = D.assign(k=np.resize(list("abc"), len(D)))
    X = bl.Model("y ~ f + k", data, contrasts=MATRIX).X
    assert_allclose(X[["fu", "fv", "ku", "kv"]], np.c_[MATRIX.loc[data.f], MATRIX.loc[data.k]])


@pytest.mark.parametrize(
    ("contrasts", "message"),
    [
        ("contr.SAS", "no coding 'contr.SAS'.*'sdif'"),
        (None, "no coding None"),
        (["contr.sum", "contr.poly"], "dict by column"),
        ({"b - a": B_A}, r"write bl\.contrasts"),
        ({"f": {"b - a": B_A}}, r"write bl\.contrasts"),
        ([], "empty"),
        ([[1, 0], [0], [1, 1]], "as many for one level as for another"),
        ([[1, 0], [0, np.nan], [1, 1]], "finite numbers"),
        (MATRIX.reset_index(), "levels in its index"),
        (np.ones((3, 2, 1)), "finite numbers"),
        ([-0.5, 0.5], "but has 2. In the rows used, 'f' has the 3 levels 'a', 'b', 'c'. To code"),
        (MATRIX.to_numpy().T, "transposed"),
        (MATRIX.T, "transposed"),
        (MATRIX.reset_index(drop=True), "Set the DataFrame's index"),
        (MATRIX.rename({"b": "B"}), "name 'B', not among the levels"),
        (MATRIX.drop("b"), "no row for 'b'"),
        (MATRIX.rename({"b": "a"}), "level 'a' twice"),
        (MATRIX.rename(columns={"v": "u"}), "name 'u' twice"),
        (np.eye(3), r"3 levels allow only 2.*0 \+ f"),
        (MATRIX.assign(v=MATRIX.u * 1e6), "singular: its column 'v'"),
        ([[1, 0], [0, 1], [0, 1]], "singular: its column 2 .* the intercept"),
        ([2, 2, 2], "singular: its column 1 is constant"),
        ([0, 0, 0], "singular"),
        (bl.contrasts({"d": {"a": -1, "d": 1}}), "name 'd', not among.*has no rows"),
    ],
)
@pytest.mark.parametrize("right", ["f", "0 + f"])
def test_a_coding_that_does_not_fit_is_refused_with_the_cause(right, contrasts, message):
    with pytest.raises(bl.BayesLogitError, match=message):
        bl.Model(f"y ~ {right}", D, contrasts=contrasts)


@pytest.mark.parametrize(
    ("comparisons", "message"),
    [
        ({}, "a dict of weights by level"),
        (B_A, "a dict of weights by level"),
        ({"d": [-1, 1, 0]}, "a dict of weights by level"),
        ({"d": {}}, "all zero"),
        ({"d": {"a": "one", "b": -1}}, "finite numbers"),
        ({"d": {"a": np.nan, "b": -1}}, "finite numbers"),
        ({"d": {1: 1, "1": -1}}, "level '1' twice"),
        ({"d": {"a": 0.33, "b": 0.33, "c": 0.33, "d": -1}}, "sum to -0.01.*1 / 3"),
        ({"baseline": {"a": 1}, "d": B_A}, "sum to 1.*an entry 'Intercept'"),
        ({"Intercept": B_A, "d": C_AB}, "'Intercept' sum to 0"),
        ({"Intercept": {"a": 1}}, "at least one comparison"),
        ({"d": B_A, "e": {"a": 2, "b": -2}, "g": C_AB}, "'e' follows from those before"),
        ({"d": B_A, "e": C_AB, "g": {"a": -1, "c": 1}}, "'g' follows.*3 levels allow 2"),
        *(({name: B_A}, "cannot be named") for name in ("a`b", " ", "a\nb")),
    ],
)
def test_faulty_comparisons_are_refused_with_the_cause(comparisons, message):
    with pytest.raises(bl.BayesLogitError, match=message):
        bl.contrasts(comparisons)


@pytest.mark.parametrize("coding", [MATRIX, MATRIX.to_numpy(), PLANNED])
def test_a_level_lost_with_its_rows_is_not_passed_over(coding):
    message = said(bl.Model, "y ~ f", D.assign(y=D.y.mask(D.f == "c")), contrasts=coding)[1]
    assert "In the rows used, 'f' has the 2 levels 'a', 'b'" in message


@pytest.mark.parametrize(
    ("names", "columns"),
    [
        (["b - a", "ɪ/ʊ"], ["fbMa", "fɪDʊ"]),
        (["a b", "ab"], ["f[a b]", "f[ab]"]),
        (["<b>x", "}; target: $1$"], ["f<b>x", "f};target:$1$"]),
    ],
)
def test_any_name_serves_everywhere_and_becomes_no_code(names, columns, tmp_path):
    coding = bl.contrasts(dict(zip(names, [B_A, C_AB], strict=True)))
    priors = [bl.prior("normal(0, 7)", coef=columns[1])]
    fit = made_up_fit("y ~ f + (f | g)", contrasts=coding, prior=priors, draws=20)
    assert list(fit.model.X)[1:] == columns
    assert fit.model.priors.prior[f"b_{columns[1]}"] == "normal(0, 7)"
    fit.save(tmp_path / "fit.nc")
    loaded = bl.load(tmp_path / "fit.nc")
    means = fit.means("f").values
    assert_allclose(loaded.hypothesis(f"`{columns[0]}`").values[:, 0], means[:, 1] - means[:, 0])
    assert f"b_{columns[1]}" in loaded.idata.posterior
    assert "<b>" not in fit._repr_html_()
    assert not any(text in fit.model.stancode() for text in ("<b>", "$", "ɪ", "a b"))


@pytest.mark.parametrize("coding", CODINGS)
def test_the_column_stays_a_factor_through_saving_and_planning(coding, tmp_path):
    fit = made_up_fit("y ~ f * x + (f | g)", contrasts={"f": coding}, draws=20)
    fit.save(tmp_path / "fit.nc")
    rows = pd.DataFrame({"f": list("abc"), "x": D.x.mean()})
    expected = fit.predict(rows, groups="none").values
    for copy in (bl.load(tmp_path / "fit.nc"), pickle.loads(pickle.dumps(fit))):
        assert copy.checked.contrasts == fit.checked.contrasts
        assert copy.model.X.equals(fit.model.X)
        assert_allclose(copy.means("f").values, expected)
    (experiment,) = bl.Study.from_pilot(fit, D[["f", "x", "g"]][:50])._experiments.values()
    truth = experiment.simulate(1)[1].predict(rows, groups="none").values
    assert np.isclose(expected, truth).all(axis=1).any()  # It is one of the pilot's draws.


def test_a_design_that_orders_a_pilots_levels_otherwise_is_pointed_out():
    data, design = D.assign(f=pd.Categorical(D.f, list("cab"))), D[["f"]]
    pilot = made_up_fit("y ~ f", data, contrasts="poly", draws=10)
    message = said(bl.Study.from_pilot, pilot, design)[1]
    assert "'c', 'a', 'b' in the pilot" in message
    assert said(bl.Study.from_pilot, pilot, apply(message, design))[1] == ""
    by_label = made_up_fit("y ~ f", data, contrasts=PLANNED, draws=10)
    assert said(bl.Study.from_pilot, by_label, design)[1] == ""


@pytest.mark.parametrize("coding", CODINGS)
def test_a_classical_fits_means_and_slopes_are_the_same_under_any_coding(coding):
    fits = [bl.glm("yes ~ f * x", D, contrasts=one) for one in ("treatment", coding)]
    for result in (lambda fit: fit.means("f"), lambda fit: fit.slopes("x", "f")):
        assert_allclose(*(result(fit).table for fit in fits), rtol=1e-6)


@pytest.mark.parametrize(
    ("labels", "is_doubtful"),
    [
        (["low", "mid", "high"], True),
        (pd.Categorical(["low", "mid", "high"]), True),
        (["S", "M", "L"], True),
        (["t1", "t2", "t10"], True),
        ([50, 100, 400], True),
        (pd.Categorical(["low", "mid", "high"], ["low", "mid", "high"]), False),
        (pd.Categorical([50, 100, 400], ordered=True), False),
        (["t1", "t2", "t3"], False),
        (["a", "b", "c"], False),
        ([-0.1, 0.2, 0.5], False),
        (["low", "high"], False),
    ],
)
def test_trends_over_an_order_that_nobody_chose_draw_a_warning(labels, is_doubtful):
    data = D.assign(v=pd.Series(labels).take(np.arange(len(D)) % len(labels)).array)
    message = said(bl.Model, "y ~ factor(v) * x", data, contrasts="poly")[1]
    assert message.count("as equal steps in the order") == is_doubtful


@pytest.mark.parametrize(
    "term", ['relevel(f, "b")', "relevel(f, ref = 'b')", 'C(f, "b")', 'factor(relevel(f, "b"))']
)
def test_a_reference_level_can_be_chosen_in_the_formula(term):
    fit = bl.glm(f"y ~ {term}", D, family="gaussian")
    assert_allclose(fit.summary().estimate, [MEANS.b, MEANS.a - MEANS.b, MEANS.c - MEANS.b])
    assert_allclose(fit.means("f").table.estimate, MEANS)
    assert_allclose(fit.predict(pd.DataFrame({"f": ["c"]})).table.estimate, MEANS.c)


def test_relevel_only_reorders_and_c_also_asks_for_treatment_coding():
    assert_allclose(estimates('y ~ relevel(f, "b")', "sum").iloc[1], MEANS.b - MEANS.mean())
    assert_allclose(estimates('y ~ C(f, "b")', "sum").iloc[1], MEANS.a - MEANS.b)


def test_numbers_and_a_categorical_response_take_a_reference_too():
    fit = bl.glm('y ~ relevel(factor(h), "10")', D, family="gaussian")
    assert_allclose(fit.means("h").table.estimate, D.groupby("h").y.mean())
    assert_allclose(fit.summary().estimate.iloc[0], D.y[D.h == 10].mean())
    model = bl.Model('relevel(vowel, "i") ~ x', D, family="categorical").checked
    assert model.response.categories == ("i", "$a$", "e")
    assert (np.array(model.response.categories)[model.response.y] == D.vowel).all()


def test_a_chosen_reference_does_not_depend_on_how_r_sorts():
    data = D.assign(v=np.resize(["control", "Prime"], len(D)))
    assert said(bl.Model, 'y ~ relevel(v, "control")', data)[1] == ""


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        *(
            (f"y ~ C(f, {text})", r"""C\(f, "b"\).*contrasts=\{'f': 'sum'\}""")
            for text in ("sum", "contr.sum", "Sum", 'Treatment("b")', "base = 2", "b")
        ),
        ('y ~ C(f, "contr.sum")', "no such level.*'a', 'b', 'c'.*option `contrasts`"),
        ('y ~ relevel(f, "B")', "no such level"),
        ("y ~ relevel(f)", "reference level in quotes"),
        ("y ~ relevel(factor(h), 2)", "even if that is a number"),
        ('relevel(yes, "yes") ~ x', "use `success=`"),
    ],
)
def test_other_spellings_are_told_what_works(formula, message):
    with pytest.raises(bl.FormulaError, match=message):
        bl.glm(formula, D.assign(y=D.yes))
