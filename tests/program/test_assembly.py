"""The generated program as a user sees it, and as any Stan runs it."""

import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import stanli
from arviz_stats.base import array_stats
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special

import bayeslogit as bl
from tests.program_cases import experiment, find

pytestmark = pytest.mark.filterwarnings("ignore::bayeslogit.errors.DataWarning")


def model_block(model):
    return re.search(r"^model \{(.*?)^\}", model.stancode(), re.S | re.M)[1]


def test_a_regression_is_short_and_shows_its_priors_and_likelihood():
    d = bl.datasets.simulate_listeners()
    priors = [bl.prior("normal(0, 7.5)"), bl.prior("exponential(0.25)", "sigma")]
    model = bl.Model("height ~ vtl", d, prior=priors)
    assert len(model.stancode().splitlines()) < 100
    for line in ("b[2] ~ normal(0, 7.5);  // b_vtl", "sigma ~ exponential(0.25);", "normal("):
        assert line in model_block(model)
    assert not re.search(r"\b(q|theta|origin|basis)\b", model_block(model))


@pytest.mark.parametrize("text", ["gaussian-identity-tuned", "cumulative-logit-tuned", "(w|g)"])
def test_the_code_and_data_give_the_same_posterior_under_brms_names(text):
    model = find(text).model()
    theirs = stanli.Model(stan_code=model.stancode(), data=json.dumps(model.standata()))
    theirs, ours = theirs.sample(refresh=0), model.fit(seed=2, progress=False).draws()
    for name, column in ours.items():
        pair = np.array([theirs.draws(name.replace(":", "_")), column.to_numpy().reshape(4, -1)])
        # Quartiles, since some have tails too heavy for a mean.
        for p in (0.25, 0.75):
            error = np.hypot(*array_stats.mcse(pair, method="quantile", prob=p))
            assert np.quantile(pair[0], p) == pytest.approx(
                np.quantile(pair[1], p), abs=4.5 * error
            )


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("real ~ x", []),
        ("real ~ x + (1|g)", ["map_single"]),
        ("real ~ x + (1|g) + (0 + x|g)", ["map_single", "map_single"]),
        ("real ~ x + (condition|subject)", ["map_shared"]),
        ("real ~ x + (x|g)", ["map_all_levels"]),
        ("real ~ x + (x * factor(k) + a * w + h|g)", ["map_each_level"]),
    ],
)
def test_each_term_gets_the_cheapest_map_that_suits_it(formula, expected):
    assert re.findall(r"= (map_\w+)\(", bl.Model(formula, experiment()).stancode()) == expected


def test_a_row_whose_chance_underflows_is_still_counted():
    # With the weights, the one far row has an eta near -50, and a chance near 1e-545.
    d = pd.DataFrame({"x": [-1, -1, 1, 1, -100], "y": [0, 1, 0, 1, 1], "n": [7, 3, 3, 7, 1e-6]})
    options = {"family": "bernoulli", "link": "probit", "data": d.assign(n=1e6 * d.n)}
    exact = bl.glm("y | weights(n) ~ x", **options).summary().loc["x"]
    draws = bl.brm("y | weights(n) ~ x", **options, seed=1, progress=False).draws()["b_x"]
    error = array_stats.mcse(draws.to_numpy().reshape(4, -1))
    assert draws.mean() == pytest.approx(exact["estimate"], abs=4 * error)


ODD = st.text(min_size=1, max_size=12).filter(lambda text: "`" not in text and text.isprintable())
TAKEN = st.sampled_from(["sigma", "Intercept", "1", "2", "x_", "x__", "b", "q", "target", "N"])
CODE = st.sampled_from(["a; target += 9; //", "*/ } model {", "map_single(", '#include "x"', "{y}"])


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.lists(ODD | TAKEN | CODE, min_size=5, max_size=5, unique_by=str.strip))
def test_no_name_or_label_changes_the_program_but_for_plain_identifiers(names):
    def program(x, g, *labels):
        d = experiment(60)
        choice = pd.Categorical.from_codes(d.rating.clip(upper=3) - 1, labels)
        d = pd.DataFrame({"the response": choice, x: d.x, g: d.g})
        return bl.Model(f"`the response` ~ `{x}` + (`{x}`|`{g}`)", d, family="categorical")

    def skeleton(code):
        code = re.sub(r"(over|effects of) [A-Za-z0-9_]+$", "", code, flags=re.M)
        return re.sub(r"\b(b|sd|cor)_[A-Za-z0-9_]+", "name", code)

    try:
        model = program(*(name.strip() or "blank" for name in names))
    except bl.DataError, bl.FormulaError:  # Two parameters would have one name, say.
        return
    assert skeleton(model.stancode()) == skeleton(program("x", "g", "i", "e", "u").stancode())
    stanli.Model(stan_code=model.stancode(), data=model.standata())


IN_A_THREAD = """
from concurrent.futures import ThreadPoolExecutor
import numpy as np
import stanli
from tests.program_cases import CASES
from tests.wrapped_cases import WRAPPED

def run(case):
    print(case.id, flush=True)
    program = case.prepared()[2]
    model = stanli.Model(stan_code=program.code, data=program.data)
    model.sample(chains=1, warmup=0, samples=1, max_depth=1, init_radius=0, refresh=0)

list(ThreadPoolExecutor(1).map(run, CASES + WRAPPED))
"""


def test_every_program_runs_outside_the_main_thread():
    # There stanli crashes on the few functions that need Stan Math's tape, such as lbeta.
    root = Path(__file__).parents[2]
    run = subprocess.run([sys.executable, "-c", IN_A_THREAD], cwd=root, capture_output=True)
    assert run.returncode == 0, (run.stdout.splitlines()[-1:], run.stderr[-2000:])


def test_the_functions_for_far_tails_keep_their_digits():
    def call(name, *helpers, **arguments):
        files = (Path(__file__).parents[2] / "stan" / f"{one}.stan" for one in (*helpers, name))
        text = "".join(file.read_text() for file in files)
        return stanli.Function(name, stan_code=f"functions {{ {text} }}")(**arguments)

    nu = np.array([1, 1.5, 7, 100, 1e9, 1e17])
    exact = -special.betaln(nu / 2, 0.5) - np.log(nu / (2 * np.pi)) / 2
    np.testing.assert_allclose(call("student_t_constant", nu=nu), exact, atol=1e-10)
    for x in (3.0, -5.0, -29.9, -30.1, -80.0, -1e4):
        assert call("log_Phi", x=x) == pytest.approx(special.log_ndtr(x), rel=1e-9)
    x = np.array([3.0, -5.0, -29.9, -30.1, -80.0, -1e4])
    np.testing.assert_allclose(call("log_Phis", x=x), special.log_ndtr(x), rtol=1e-10)
    kappa = np.array([0, 0.01, 1, 7, 40, 1e3, 1e9])
    exact = np.log(2 * np.pi * special.i0e(kappa))
    np.testing.assert_allclose(call("von_mises_log_constant", kappa=kappa), exact, atol=1e-10)
    a, z = (one.ravel() for one in np.meshgrid([0.05, 1, 4.5, 60, 1e4], [-0.1, 1, 3, 6, 25]))
    x, helper = a + z * np.sqrt(a), "gamma_log_fraction"
    exact = np.log(special.gammaincc(a, x))
    np.testing.assert_allclose(call("gamma_log_survival", helper, a=a, x=x), exact, atol=1e-9)
    x = a * np.exp((1 - z) / np.sqrt(a + 1))
    found = call("gamma_log_chance", "beta_log_fraction", a=a, x=x)
    np.testing.assert_allclose(found, np.log(special.gammainc(a, x)), atol=1e-8)
    a, b = (one.ravel() for one in np.meshgrid([1.0, 5, 60, 1e3], [0.01, 1, 20, 1e4]))
    for odds in np.log(a / (b + 3 * np.sqrt(b) + 3)) - np.array([[3], [12]]) / np.sqrt(a):
        exact = np.log(a * special.betainc(a, b, special.expit(odds))) + special.betaln(a, b)
        np.testing.assert_allclose(call("beta_log_fraction", a=a, b=b, odds=odds), exact, atol=1e-8)
