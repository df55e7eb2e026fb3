import numpy as np
import pytest

from bayeslogit.errors import FormulaError
from bayeslogit.formula import evaluate, names_in, parse_expression
from bayeslogit.formula.arithmetic import constant_value


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1 + 2 * 3", 7),
        ("7 - 2 - 1", 4),
        ("8 / 4 / 2", 1),
        ("-2^2", -4),
        ("2^-1", 0.5),
        ("2^3^2", 512),
        ("2**3", 8),
        ("2 * -3 + 1", -5),
        ("7 %% 4 + 7 %/% 4", 4),
        ("1e3 + .5", 1000.5),
        ("(1 < 2) + (3 == 3)", 2),
        ("!1 > 2 & TRUE", 1),
        ("'a' == \"a\"", 1),
        ("log(exp(2)) + sqrt(9) + abs(-1) + inv_logit(0)", 6.5),
    ],
)
def test_arithmetic_follows_r(text, expected):
    assert constant_value(parse_expression(text)) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("lambda + class + resp.time", ("lambda", "class", "resp.time")),
        ("`F1 (Hz)` * `b-c` - `TRUE`", ("F1 (Hz)", "b-c", "TRUE")),
        ("dure\u0301e + 音高 + हिन्दी", ("dure\u0301e", "音高", "हिन्दी")),
        ("log(x, base = b)\n + x", ("x", "b")),
    ],
)
def test_names(text, names):
    assert names_in(parse_expression(text)) == names


def test_parameter_names_keep_colons_and_indices():
    tree = parse_expression("x:z * 2 + Intercept[1]", parameter_names=True)
    values = {"x:z": np.array([1.0, 2.0]), "Intercept[1]": 10}
    assert evaluate(tree, lambda name: values[name.name]).tolist() == [12, 14]


@pytest.mark.parametrize(
    ("text", "column", "words"),
    [
        ("x + * z", 4, r"found '\*'"),
        ("x + (z", 6, "closing parenthesis"),
        ("x z", 2, "backticks"),
        ("x + `z", 4, "not closed"),
        ("x \u2212 z", 2, "found '\u2212'"),
        ("x + 2z", 4, "backticks"),
        ("", 0, "ends"),
        ("1e999", 0, "too large"),
        ("f(a = 1, a = 2)", 9, "twice"),
        ("x[0]", 1, "found"),
    ],
)
def test_a_syntax_error_shows_its_place(text, column, words):
    with pytest.raises(FormulaError, match=words) as refusal:
        parse_expression(text)
    *_, shown, marks = str(refusal.value).split("\n")
    assert shown == f"    {text}"
    assert marks.index("^") == 4 + column


@pytest.mark.parametrize(
    "text", ["x+" * 10_000 + "x", "(" * 500 + "x" + ")" * 500, "-" * 500 + "x", "x^" * 500 + "x"]
)
def test_text_past_a_limit_is_refused(text):
    with pytest.raises(FormulaError, match="limit"):
        parse_expression(text)


def test_a_long_sum_is_not_deep():
    assert constant_value(parse_expression("1+" * 9_000 + "1")) == 9_001
