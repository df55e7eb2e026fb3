"""The Wiener process's first passage, against long sums in many digits and Stan's own density."""

import itertools
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal, localcontext
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import integrate, special

from bayeslogit.families.first_passage import draw, log_density, mean_time, upper_logit
from bayeslogit.sampling import engines

pytestmark = pytest.mark.filterwarnings("error")

# v, a, w
PROCESSES = [
    (0.0, 1.0, 0.5),
    (0.0, 2.0, 0.3),
    (1e-9, 1.3, 0.9),
    (0.04, 1.2, 0.2),
    (-0.045, 1.2, 0.2),
    (1.5, 1.4, 0.45),
    (-2.0, 0.7, 0.99),
    (3.0, 2.5, 0.01),
    (-40.0, 3.0, 0.6),
]


def long_sum(t, v, a, w):
    """Return the log density at the lower bound, by one series alone wherever that is feasible."""
    u = t / a**2
    if u > 20:
        k = np.arange(1, 20)
        terms = k * np.exp((1 - k**2) * np.pi**2 * u / 2) * np.sin(k * np.pi * w)
        return np.log(np.pi * terms.sum() / a**2) - np.pi**2 * u / 2 - v * a * w - v**2 * t / 2
    with localcontext(prec=70):
        t, v, a, w = map(Decimal, (t, v, a, w))
        images = [a * (w + 2 * k) for k in range(-45, 46)]
        total = sum(x * (-x * x / (2 * t)).exp() for x in images)
        return (
            float(total.ln() - 3 * t.ln() / 2 - v * a * w - v * v * t / 2) - np.log(2 * np.pi) / 2
        )


def test_the_density_matches_a_long_sum():
    scaled = [*np.geomspace(1e-5, 1e3, 17), 0.2, 0.4, 0.4699, 0.4701, 0.55, 0.7]
    rows = itertools.product(scaled, [(0, 1), (-1.5, 0.6), (6, 2.5)], [0.01, 0.3, 0.5, 0.8, 0.99])
    t, v, a, w = np.array([(u * a**2, v, a, w) for u, (v, a), w in rows]).T
    expected = list(map(long_sum, t, v, a, w, strict=True))
    assert_allclose(log_density(t, False, v, a, w), expected, rtol=2e-15, atol=2e-13)
    assert_allclose(log_density(t, True, -v, a, 1 - w), expected, rtol=1e-14, atol=2e-13)


def test_the_density_is_smooth_where_the_series_meet():
    t, w = np.arange(0.2, 1, 1e-4)[:, None], [0.01, 0.4, 0.99]
    # A step in the density would show threefold in these.
    assert np.abs(np.diff(log_density(t, False, 1, 1, w), n=4, axis=0)).max() < 1e-11


def test_impossible_times_and_extreme_parameters():
    assert_array_equal(log_density([0, -1e-9, -3, np.inf, 1e-320], True, 1, 1, 0.4), -np.inf)
    assert_array_equal(log_density(1, False, [np.inf, 1, 1], [1, 0, np.inf], 0.4), -np.inf)
    assert np.isnan(log_density([np.nan, 1, 1], False, [1, np.nan, 1], 1, [0.4, 0.4, np.nan])).all()


def test_arguments_broadcast_across_blocks():
    rng = np.random.default_rng(1)
    t, upper = rng.uniform(-0.1, 2, 5000), rng.random(5000) < 0.5
    v, w = rng.normal(size=(5000, 4)).T, rng.random((4, 1))
    expected = [log_density(t, upper, v[i], 1.2, w[i, 0]) for i in range(4)]
    assert_allclose(log_density(t, upper, v, 1.2, w), expected, rtol=1e-14)
    assert log_density(1, True, 1, 1, 0.5).shape == draw(rng, 1, 1, 0.5).shape == ()
    assert draw(rng, np.ones((0, 3)), 1, 0.5).shape == (0, 3)


def on_a_grid(v, a, w):
    """Return times, and the density of their logs at the lower and the upper bound."""
    t = a**2 * np.geomspace(1e-8, 50, 20_001)
    return t, t * np.exp(log_density(t, [[False], [True]], v, a, w))


@pytest.mark.parametrize("process", PROCESSES)
def test_the_density_integrates_to_the_choice_probability_and_the_mean(process):
    t, density = on_a_grid(*process)
    chances = special.expit(upper_logit(*process) * np.array([-1, 1]))
    assert_allclose(integrate.trapezoid(density, np.log(t)), chances, rtol=1e-11)
    mean = integrate.trapezoid(t * density.sum(axis=0), np.log(t))
    assert_allclose(mean_time(*process), mean, rtol=1e-11)


def test_the_summaries_hold_in_the_tails():
    assert_allclose(upper_logit([1e4, -1e4], 2, 0.25), [1e4, -3e4], rtol=1e-14)
    assert_allclose(mean_time([1e4, -1e4], 2, 0.25), [1.5e-4, 0.5e-4], rtol=1e-14)


@pytest.mark.parametrize("process", PROCESSES)
def test_draws_follow_the_density(process):
    n, (v, a, w) = 400_000, process
    t, density = on_a_grid(*process)
    lower, upper = integrate.cumulative_simpson(density, x=np.log(t), initial=0)
    expected = lower[-1] + np.concatenate([-lower[::-1], upper])
    draws = np.sort(draw(np.random.default_rng(2), np.full(n, v), a, w))
    found = np.searchsorted(draws, np.concatenate([-t[::-1], t])) / n
    # By the Dvoretzky-Kiefer-Wolfowitz inequality, this fails once in 1e8 seeds at most.
    assert np.abs(found - expected).max() < np.sqrt(np.log(2e8) / (2 * n))
    assert_allclose(
        np.abs(draws).mean(), mean_time(*process), atol=6 * np.abs(draws).std() / n**0.5
    )


def test_draws_end_for_any_parameters():
    rng = np.random.default_rng(3)
    sizes, starts = [1e-150, 1e-8, 1, 1e8, 1e150], [0, 1e-300, 1e-9, 0.3, 1 - 1e-16, 1]
    v, a, w = np.meshgrid([0, *sizes, *np.negative(sizes)], sizes, starts)
    found, logit = draw(rng, v, a, w), upper_logit(v, a, w)
    assert np.isfinite(found).all()
    certain = np.abs(logit) > 30
    assert_array_equal(np.sign(found[certain]), np.sign(logit[certain]))
    bad = [(np.nan, 1, 0.5), (np.inf, 1, 0.5), (0, np.inf, 0.5), (1, -1, 0.5), (1, 1, np.nan)]
    assert np.isnan(draw(rng, *np.transpose(bad))).all()


# The name of each Stan function, and how it is given the start.
STAN = {
    "first_passage_log_density": "rep_vector(q[4], 1)",
    "first_passage_one_start_log_density": "q[4]",
}


def in_stan(expression, functions=""):
    """Return the function of q = (t, v, a, w) that gives the expression and its gradient."""
    code = f"""
    functions {{ {functions} }}
    parameters {{ vector[4] q; }}
    model {{ target += {expression}; }}
    """
    return engines.load("embedded", code, {}).log_density


@pytest.fixture(scope="module", params=STAN)
def ours(request):
    name = request.param
    text = (Path(__file__).parents[2] / "stan" / f"{name}.stan").read_text()
    return in_stan(f"sum({name}(q[1:1], q[2:2], q[3:3], {STAN[name]}))", text)


def points(scaled, starts):
    rows = itertools.product(scaled, [(0, 1), (-1.5, 0.6), (6, 2.5)], starts)
    return np.array([(u * a**2, v, a, w) for u, (v, a), w in rows])


def evaluated(function, q):
    return map(np.array, zip(*map(function, q), strict=True))


def test_stan_matches_numpy(ours):
    def expected(q):
        return log_density(q[:, 0], False, *q[:, 1:].T)

    scaled = [*np.geomspace(1e-5, 1e3, 33), *np.arange(0.3, 2, 0.05), 0.63, 1.65]
    q = points(scaled, [0.01, 0.1, 0.3, 0.5, 0.8, 0.99])
    # Outside the main thread, where any function that needs the tape would crash.
    with ThreadPoolExecutor(1) as pool:
        values, gradients = pool.submit(evaluated, ours, q).result()
    assert_allclose(values, expected(q), rtol=0, atol=1e-9)
    sizes = np.column_stack([q[:, 0], np.ones(len(q)), q[:, 2], q[:, 3] * (1 - q[:, 3])])
    for i, axis in enumerate(np.eye(4)):
        step = 1e-4 * sizes * axis
        slope = (expected(q + step) - expected(q - step)) / 2e-4
        assert_allclose(gradients[:, i] * sizes[:, i], slope, rtol=1e-6, atol=1e-6)


def test_stan_matches_its_own_wiener_density(ours):
    # Stan's is for the upper bound, and truncates its series sooner.
    theirs = in_stan("wiener_lpdf(q[1] + 0.25 | q[3], 0.25, 1 - q[4], -q[2])")
    q = points(np.geomspace(0.01, 10, 25), [0.1, 0.5, 0.8])
    for found, expected in zip(evaluated(ours, q), evaluated(theirs, q), strict=True):
        assert_allclose(found, expected, rtol=1e-6, atol=1e-6)


@pytest.mark.parametrize("t", [0.0, -1e-12, -0.1, -5.0, -1e6])
def test_stan_gives_no_density_before_the_start(ours, t):
    assert not ours(np.array([t, 1, 1.2, 0.4]))[0] > -np.inf
