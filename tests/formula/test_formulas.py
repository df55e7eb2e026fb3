import pytest

from bayeslogit.errors import FormulaError
from bayeslogit.formula.formulas import parse_formulas


def labels(terms):
    return ["1"] * terms.intercept + [":".join(map(str, term)) for term in terms.terms]


@pytest.mark.parametrize(
    ("right", "expected"),
    [
        ("a * b * c", "1 a b c a:b a:c b:c a:b:c"),
        ("a / b / c", "1 a a:b a:b:c"),
        ("(a + b) / c", "1 a b a:b:c"),
        ("a + b %in% a", "1 a a:b"),
        ("(a + b + c)^2 - a:b", "1 a b c a:c b:c"),
        ("(a + b)^1000000000", "1 a b a:b"),
        ("a:b + b:a + a:a", "1 a a:b"),
        ("a + (b - a)", "1 a b"),
        ("-1 + a", "a"),
        ("a - 1 + 1", "1 a"),
        ("0 + Intercept + a", "1 a"),
        ("x:f + f", "1 f f:x"),  # As brms 2.23 names it.
        ("log(a) + log( a )", "1 log(a)"),
    ],
)
def test_terms_expand_as_in_r(right, expected):
    assert labels(parse_formulas(f"y ~ {right}").main.population) == expected.split()


def test_every_part_of_a_formula_list():
    formulas = parse_formulas(
        [
            "k | trials(n) + weights(w) ~ x + offset(o) + (x - 1 | p | g) + (1 || a/b)",
            "guess = 1/4",
            "lapse ~ (1 | p | g)",
        ]
    )
    assert {key: str(node) for key, node in formulas.additions.items()} == {
        "trials": "n",
        "weights": "w",
    }
    assert list(map(str, formulas.main.offsets)) == ["o"]
    assert [(labels(g.terms), g.columns, g.correlated, g.link) for g in formulas.main.groups] == [
        (["x"], ("g",), True, "p"),
        (["1"], ("a",), False, None),
        (["1"], ("a", "b"), False, None),
    ]
    assert formulas.fixed == {"guess": 0.25}
    assert labels(formulas.others["lapse"].population) == ["1"]


@pytest.mark.parametrize(
    ("formula", "function"),
    [
        ("y ~ s(x)", "s"),
        ("y ~ z * t2(x, w)", "t2"),
        ("y ~ gp(x, by = f)", "gp"),
        ("y ~ (mo(x) | g)", "mo"),
        ("y ~ me(x, sx)", "me"),
        ("y ~ cs(x)", "cs"),
        ("y | trials(n) + rate(t) ~ x", "rate"),
        ("y | mi() ~ x", "mi"),
        ("y | thres(4) ~ x", "thres"),
        ("mvbind(y, z) ~ x", "mvbind"),
        ("y ~ (1 | gr(g, by = f))", "gr"),
        ("y ~ (1 | mm(g, h))", "mm"),
        ("y ~ ar(time, g)", "ar"),
        (["y ~ x", "sigma ~ s(x)"], "s"),
    ],
)
def test_unsupported_brms_syntax_is_refused_by_name(formula, function):
    with pytest.raises(FormulaError, match=rf"^{function}\(\) is not supported"):
        parse_formulas(formula)


@pytest.mark.parametrize(
    ("formula", "words"),
    [
        ("y ~ x + x**2", r"I\(x\*\*2\)"),  # U15
        ("y ~ (x)^2", r"I\("),
        ("y ~ 2 * x", r"I\("),
        ("y ~ x + 1 | g", "parentheses"),
        ("y ~ x:(1 | g)", "group term"),
        ("y ~ x - (1 | g)", "group term"),
        ("y ~ ((1 | h) | g)", "group term"),
        ("y ~ (0 | g)", "no coefficients"),
        ("y ~ (1 | 1)", "grouping factor"),
        ("y ~ (1 | a | b | g)", "Write a group term"),
        ("y ~ (x + offset(z) | g)", "offset"),
        ("y ~ Intercept + x", "0 \\+ Intercept"),
        ("y ~ .", "Name each column"),
        ("y | n ~ x", "trials"),
        ("y + x", "response ~ terms"),
        ("y ~ x ~ z", "response ~ terms"),
        (["y ~ x", "sigma ~ 1", "sigma = 2"], "two formulas"),
        (["y ~ x", "guess = 2 * x"], "number"),
        (None, "string"),
        ([], "string"),
        ("y ~ " + "*".join(f"x{i}" for i in range(40)), "too many terms"),
        ("y ~ (" + "+".join(f"x{i}" for i in range(900)) + ")^9", "too many terms"),
        ("y ~ " + ":".join(f"x{i}" for i in range(40)), "at most 12"),
    ],
)
def test_mistakes_are_explained(formula, words):
    with pytest.raises(FormulaError, match=words):
        parse_formulas(formula)
