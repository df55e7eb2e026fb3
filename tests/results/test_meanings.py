"""The summary's words for each coefficient, read back as weights and held to the predictions."""

import itertools
import re
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest

import bayeslogit as bl
from bayeslogit.model import check_model
from bayeslogit.results.meanings import coding_lines, meanings
from tests.handmade import frame, made_up_fit

# No two factors share a label, so a label says which factor is meant.
AXES = {"f": ["a", "b", "c", "d"], "h": ["p", "q"], "k": ["u", "v", "w"], "x": [0.0, 1.0]}
GRID = pd.DataFrame(itertools.product(*AXES.values()), columns=list(AXES)).assign(y=1.0)
LABEL = r"\b[abcdpquvw]\b"
TERMS = [":".join(names) for size in (1, 2, 3) for names in itertools.combinations(AXES, size)]


def mean_of(text, levels):
    return (named := np.isin(levels, re.findall(LABEL, text) or levels)) / named.sum()


def sum_of(text, levels):
    pairs = re.findall(r"([-+]?) ?(\d[\d./e-]*) (\w)", text)
    weights = {level: float(Fraction(sign + size)) for sign, size, level in pairs}
    return np.array([weights.get(level, 0) for level in levels])


def comparison(text):
    """Return the factor that the words are about, and the weights of its levels."""
    name = next(name for name in AXES if re.search(LABEL, text)[0] in AXES[name])
    levels = AXES[name]
    if trend := re.fullmatch("the (.*) trend over (.*)", text):
        assert trend[2].split(" < ") == levels
        degree = ["linear", "quadratic", "cubic"].index(trend[1]) + 1
        powers, triangle = np.linalg.qr(np.vander(np.arange(len(levels)), increasing=True))
        return name, powers[:, degree] * np.sign(triangle[degree, degree])
    if text.startswith("the sum"):
        return name, sum_of(text, levels)
    times, text = re.fullmatch(r"(?:(.*) \()?(.*?)\)?", text).groups("1")
    times = {"half of": "1/2", "twice": "2"}.get(times, times.removesuffix(" times"))
    first, second = text.split(" minus ")
    return name, float(Fraction(times)) * (mean_of(first, levels) - mean_of(second, levels))


def read(text):
    """Return the weights along each variable that the words mention."""
    what, *where = re.split(", (?=at |averaged )", text)
    weights = {}
    for step in what.split(", in "):
        if step == "the slope of x":
            weights["x"] = np.array([-1, 1])
        elif step != "the linear predictor":
            weights.update([comparison(re.sub(r"the effect of . \[(.*)\]", r"\1", step))])
    for clause in where:
        for name, value in re.findall(r"(\w) = (the mix \(.*?\)|\w)", clause):
            weigh = sum_of if "mix" in value else mean_of
            weights[name] = np.array([1, 0]) if value == "0" else weigh(value, AXES[name])
        if over := re.fullmatch("averaged over (.*) of (.*)", clause):
            weights |= {
                name: mean_of(over[1], AXES[name]) for name in re.findall(r"\b\w\b", over[2])
            }
    return weights


def random_coding(levels, rng):
    width = rng.integers(1, len(levels))
    if (kind := rng.integers(9)) < 6:
        return ["treatment", "sum", "half", "helmert", "sdif", "poly"][kind]
    if kind == 6:
        return np.eye(len(levels), width) * 3 + rng.uniform(-1, 1, (len(levels), width))
    order = rng.permutation(levels)
    asked = {f"c{n}": {order[n]: -kind, order[n + 1]: kind} for n in range(width)}
    return bl.contrasts(asked | ({"Intercept": dict.fromkeys(order[:2], 0.5)} if kind == 7 else {}))


@pytest.mark.parametrize("seed", range(150))
def test_the_words_are_true_of_any_formula_and_coding(seed):
    rng = np.random.default_rng(seed)
    whole = ["f * h * x", "f / k", "h / (k * x)", "f + h * k"]
    terms = rng.choice(TERMS[:3]), *rng.choice(TERMS + whole * 2, rng.integers(4))
    codings = {name: random_coding(AXES[name], rng) for name in "fhk"}
    model = check_model(f"y ~ {rng.integers(2)} + {' + '.join(terms)}", GRID, contrasts=codings)
    b = pd.Series(rng.normal(size=model.X.shape[1]), model.X.columns)
    cells = (model.X @ b).to_numpy().reshape([len(levels) for levels in AXES.values()])
    said = {name: text for name, text in meanings(model) if "and so on" not in text}
    assert said
    for name, text in said.items():
        if "overlaps" in text:
            assert model.collinearity("mu")
            continue
        weights = read(text)
        # What the words leave out must not matter, so it is given any mix of its values.
        rows = [weights.get(one, rng.dirichlet(np.ones(len(AXES[one])))) for one in AXES]
        rounded = re.search(r"\d\.\d", text)  # Such a number has four digits.
        reach = np.einsum("fhkx,f,h,k,x", *map(np.abs, [cells, *rows])) * (
            2e-3 if rounded else 1e-9
        )
        assert np.einsum("fhkx,f,h,k,x", cells, *rows) == pytest.approx(b[name], abs=reach), text


@pytest.mark.parametrize(
    ("formula", "options", "name", "text"),
    [
        ("y ~ f", {}, "fb", "b minus a"),
        ("y ~ f * yes", {}, "fc", "c minus a, at yes = no"),
        ("y ~ f * x", {}, "x", "the slope of x, at f = a"),
        ("y ~ f * yes", {}, "fb:yesyes", "yes minus no, in the effect of f [b minus a]"),
        ("y ~ 0 + f", {}, "fb", "the linear predictor, at f = b"),
        ("y ~ factor(h)", {}, "factorh10", "'10' minus '2'"),
        ("y ~ f + offset(x)", {}, "Intercept", "the linear predictor less its offset, at f = a"),
        ("y ~ f + I(f == 'a'):x", {}, "fb", "b minus a, at x = 0"),
        ("y ~ f", {"contrasts": "sum"}, "f2", "b minus the mean of all levels"),
        ("y ~ I(x > 0)", {"contrasts": "sum"}, "Ix>01", "half of (FALSE minus TRUE)"),
        (
            "y ~ f * yes",
            {"contrasts": "half"},
            "yes1",
            "no minus yes, averaged over the levels of f",
        ),
        ("y ~ f", {"contrasts": "helmert"}, "f2", "1/3 times (c minus the mean of a and b)"),
        ("y ~ f", {"contrasts": "poly"}, "f.L", "the linear trend over a < b < c"),
        # The weights of two comparisons are not their coding, whatever the columns are called.
        (
            "y ~ f",
            {"contrasts": [[-1, 0], [1, -1], [0, 1]]},
            "f2",
            "c minus the mean of all levels",
        ),
        (["y ~ x", "sigma ~ f"], {}, "sigma_fb", "b minus a"),
        ("vowel ~ f", {"family": "categorical"}, "fb", "b minus a"),
        (["vowel ~ f", "mui ~ f * x"], {"family": "categorical"}, "mui_fb", "b minus a, at x = 0"),
        ("rating ~ f", {"family": "cumulative"}, "Intercept[k]", "the thresholds, at f = a"),
        (
            "y ~ f + (0 + f | g)",
            {},
            "fb | g",
            "each g's deviation in the linear predictor, at f = b",
        ),
        ("y ~ f * x + (f | g)", {}, "fb | g", None),
        ("y ~ f + x", {}, "x", None),
    ],
)
def test_the_usual_cases_read_plainly(formula, options, name, text):
    assert dict(meanings(check_model(formula, frame(), **options))).get(name) == text


def test_both_kinds_of_fit_print_the_words_and_escape_them():
    data = frame().assign(f=lambda d: d.f.replace({"a": "<a>"}))
    for fit in (made_up_fit("y ~ f", data), bl.glm("yes ~ f", data)):
        assert "Coding:  f treatment\n" in repr(fit)
        assert "fb         b minus '<a>'" in repr(fit)
        assert "b minus &#x27;&lt;a&gt;&#x27;" in fit._repr_html_()
    assert "Coding" not in repr(made_up_fit("y ~ x + rescale(yes)"))


@pytest.mark.parametrize(
    "coding", ["treatment", "sum", "helmert", "sdif", "poly", np.arange(300) ** 2]
)
def test_many_levels_take_few_words(coding):
    data = pd.DataFrame({"f": pd.Categorical(range(300)), "y": 1.0})
    lines = coding_lines(check_model("y ~ f", data, contrasts=coding))
    assert len(lines) == 6
    assert lines[-1].endswith("and so on, for 296 more")
    assert max(map(len, lines)) < 120
