"""Frames as people have them: the plain result, or a message that names the cause."""

import datetime
import io
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from bayeslogit.errors import DataError, DataWarning
from bayeslogit.model import build_model
from tests.sample_frame import sample_frame

pytestmark = pytest.mark.filterwarnings("error")

FORMULA = "y ~ f + m * b + x + (1 | g)"
FRAME = sample_frame()

SAME_DATA = {
    "nullable": lambda d: d.convert_dtypes(),
    "arrow": lambda d: d.convert_dtypes(dtype_backend="pyarrow"),
    "arrow strings": lambda d: d.astype({"f": "string[pyarrow]", "g": "string[pyarrow]"}),
    "arrow table": pa.Table.from_pandas,
    "arrow dictionary": lambda d: d.astype(
        {"f": pd.ArrowDtype(pa.dictionary(pa.int8(), pa.string()))}
    ),
    "objects": lambda d: d.astype(object),
    "categories": lambda d: d.astype({"f": "category", "g": "category", "b": "category"}),
    "small integers": lambda d: d.astype({"m": "uint8"}),
    "sparse": lambda d: d.astype({"m": pd.SparseDtype(int), "x": pd.SparseDtype(float)}),
    "decimals": lambda d: d.assign(x=d.x.map(Decimal)),
    "repeated index": lambda d: d.set_axis(["row"] * len(d)),
    "two-level index": lambda d: d.set_index(["h", "k"]),
    "unused junk": lambda d: d.assign(when=pd.Timestamp(0), junk=np.inf, nothing=None),
}


@pytest.mark.parametrize("form", SAME_DATA)
def test_u12_any_dtype_or_index_gives_the_plain_result(form):
    plain, other = build_model(FORMULA, FRAME), build_model(FORMULA, SAME_DATA[form](FRAME))
    pd.testing.assert_frame_equal(other.X.reset_index(drop=True), plain.X)
    pd.testing.assert_frame_equal(other.priors, plain.priors)
    assert other.blocks[0].levels == plain.blocks[0].levels
    np.testing.assert_array_equal(
        *(one.encoded.groups[one.blocks[0]].codes for one in (other, plain))
    )


@pytest.mark.parametrize("form", ["objects", "nullable", "arrow", "categories"])
def test_u13_rows_with_missing_values_are_dropped_with_one_warning(form):
    data = SAME_DATA[form](FRAME).assign(unused=np.nan)
    for row, column in enumerate(["y", "m", "g", "b"]):
        data.loc[row, column] = None
    before = data.copy()
    with pytest.warns(DataWarning, match=r"4 of 60 rows.*y: 1, m: 1, b: 1, g: 1") as caught:
        model = build_model(FORMULA, data)
    assert len(caught) == 1
    pd.testing.assert_frame_equal(model.X, build_model(FORMULA, FRAME[4:]).X)
    assert len(model.blocks[0].levels) == 6
    pd.testing.assert_frame_equal(data, before)


def test_a_blank_label_is_missing():
    with pytest.warns(DataWarning, match="f: 20"):
        assert build_model("y ~ f", FRAME.replace({"f": {"A": " "}})).factors == {"f": ("B", "C")}


def test_later_changes_to_the_frame_do_not_reach_the_model():
    data = FRAME.copy()
    model = build_model("y ~ x", data)
    data.loc[0, ["x", "y"]] = 0.0
    assert model.data.loc[0].tolist() == FRAME.loc[0, ["y", "x"]].tolist()


def column(values):
    return FRAME.assign(v=list(np.resize(np.array(values, dtype=object), len(FRAME))))


@pytest.mark.parametrize(
    ("values", "words"),
    [
        ([f"{n},5" for n in range(30)], "'0,5'.*decimal=','"),
        (["1,5", "2,5"], "'1,5'"),
        ([*map(str, range(20)), "n/a"], "such as 'n/a'"),
        ([1.5, 2.5, "?"], r"such as '\?'"),
        (["0", "1", "?"], r"such as '\?'"),
        ([f"{n} ms" for n in range(30)], "'0 ms'.*units"),
        ([f"{n}.5{unit}" for n in range(20) for unit in ("ms", " s", "")], "'0.5 s'"),
        ([f"${n},000.00" for n in range(9)], "thousands"),
        ([f"\u2212{n}" for n in range(9)], "pd.to_numeric"),
        ([str(n / 4) for n in range(30)], "pd.to_numeric"),
        (["yes", "Yes", "no"], "'Yes' and 'yes'"),
        (["yes", "yes ", "no"], "'yes' and 'yes '"),
        (["a b", "a\u00a0b", "c"], r"a\\xa0b"),
        (["caf\u00e9", "cafe\u0301", "tea"], "Unicode form"),
        (["A", "\uff21", "B"], "Unicode form"),
        (["a", "a\x07", "b"], "spacing"),
        (["a", "a\x00", "b"], "spacing"),
        (["a", "b", "nan"], "missing value"),
        ([1.0, 2.0, np.inf], "infinite"),
        ([pd.Timestamp("2020-01-02"), pd.Timestamp("2020-01-03")], "dates.*2020-01-02"),
        ([datetime.date(2020, 1, 2), datetime.date(2020, 1, 3)], "dates"),
        ([pd.Timedelta(1, "s"), pd.Timedelta(2, "s")], "dates or times"),
        (["02/01/2020", "03/01/2020"], "dates"),
        (["2020-01-02 10:00", "2020-01-03 11:00"], "dates"),
        ([{"a": 1}, {"a": 2}], "one value"),
        ([1j, 2j], "complex"),
        (["only"], "only one level"),
        ([None], "Every row"),
    ],
)
def test_a_misread_column_is_refused(values, words):
    with pytest.raises(DataError, match=words) as refusal:
        build_model("y ~ v", column(values))
    assert "'v'" in str(refusal.value) or "v: 60" in str(refusal.value)


@pytest.mark.parametrize(
    "values",
    [
        ["t", "t\u02b0", "th"],
        ["L1", "L2", "L3"],
        ["1st", "2nd", "3rd"],
        ["1a", "1b", "2a", "2b"],
        ["2AFC", "4AFC"],
        ["na", "ma", "none"],
        ["-", "?"],
        ["control", "10"],
    ],
)
def test_ordinary_labels_pass(values):
    assert build_model("y ~ v", column(values)).factors == {"v": tuple(sorted(values))}


def test_a_few_whole_numbers_as_text_are_a_factor_with_a_warning():
    with pytest.warns(DataWarning, match="treated as a factor"):
        assert list(build_model("y ~ v", column(["1", "2", "3"])).X) == ["Intercept", "v2", "v3"]


@pytest.mark.parametrize("values", [["e", "E", "e "], ["1,5", "2,5", "n/a"]])
def test_a_categorical_is_taken_at_its_word(values):
    data = column(values).assign(v=lambda d: pd.Categorical(d.v, values))
    assert build_model("y ~ v", data).factors == {"v": tuple(values)}


def test_ids_may_look_like_numbers_but_not_like_each_other():
    assert (
        len(build_model("y ~ (1 | v)", column([f"{n:03}" for n in range(20)])).blocks[0].levels)
        == 20
    )
    with pytest.raises(DataError, match="'S1' and 's1'"):
        build_model("y ~ (1 | v)", column(["s1", "S1", "s2"]))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (FRAME.to_csv(index=False, sep=";"), "one column.*sep=';'"),
        (FRAME.to_csv(index=False, sep=";", decimal=","), "one column.*sep=';'"),
        (FRAME.to_csv(index=False, sep="\t"), r"one column.*sep='\\t'"),
        ("Experiment 1" + "," * 9 + "\n" + FRAME.to_csv(index=False), "title row.*skiprows"),
        ("Experiment 1\n" + FRAME.to_csv(index=False), "title row.*skiprows"),
        (FRAME.rename(columns={"x": "X "}).to_csv(), "Did you mean 'X '"),
        (FRAME.drop(columns="x").to_csv(), "no column 'x'. Its columns are"),
    ],
    ids=range(7),
)
def test_a_misread_file_is_recognised(text, words):
    with pytest.raises(DataError, match=words):
        build_model("y ~ x", pd.read_csv(io.StringIO(text)))


def test_a_total_row_is_refused():
    total = FRAME[["y", "x"]].sum().round(2).to_frame().T.assign(g="Total")
    with pytest.raises(DataError, match="spreadsheet's total"):
        build_model("y ~ x + (1 | g)", pd.concat([FRAME, total]))


def test_a_units_row_is_named_even_though_it_is_dropped():
    units = pd.DataFrame({"x": ["cm"]})
    with pytest.raises(DataError, match="such as 'cm'"):
        build_model("y ~ x", pd.concat([units, FRAME]))


@pytest.mark.parametrize("label", ["\u00e9", "e\u0301", " \u00e9"])
def test_the_baseline_does_not_depend_on_unicode_form_or_padding(label):
    with pytest.warns(DataWarning, match="R in an English locale"):
        assert build_model("y ~ v", column([label, "f"])).factors == {"v": ("f", label)}


def test_a_column_in_the_index_or_there_twice():
    with pytest.raises(DataError, match="reset_index"):
        build_model("y ~ x", FRAME.set_index("x"))
    with pytest.raises(DataError, match="several columns named 'x'"):
        build_model("y ~ x", FRAME.rename(columns={"z": "x"}))
