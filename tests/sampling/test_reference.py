"""The embedded engine against CmdStan, which is the reference."""

import os
import re
from pathlib import Path

import loky
import numpy as np
import pytest
from arviz_stats.base import array_stats

from bayeslogit.sampling import engines
from tests.program_cases import CASES, case, find, plain

FUNCTIONS = sorted(path.stem for path in (Path(__file__).parents[2] / "stan").glob("*.stan"))
LINKS = ("probit", "cloglog")
SAMPLED = [find("(condition|subject) + (1|g)"), find("psychometric-logit-tuned")]
# Each program takes a compile, so these are few and mostly small. They call every function.
CHOSEN = [
    *SAMPLED,
    find("'disc ~ 1']"),
    find("(w|g)"),
    *map(find, ("dec(bit)", "dec(h)", "cens(h - bit)", "cens(bit - h)", "50) ~ x + (1|g)")),
    case(["real ~ x + (x * factor(k) + a * w + h|g)", "sigma ~ a"], "gaussian"),
    case(["real ~ x", "sigma ~ a"], "student"),
    case(["real ~ x", "nu ~ a"], "student"),
    case("count ~ x", "poisson"),
    case("count ~ x", "negbinomial"),
    *(case("bit ~ x", "bernoulli", link) for link in LINKS),
    *(plain(case("bit ~ x", "bernoulli", link)) for link in LINKS),
    *(plain(case("rating ~ x", "cumulative", link)) for link in ("logit", "probit")),
]


@pytest.mark.parametrize("cases", [CHOSEN, CASES], ids=["against CmdStan", "against SciPy"])
def test_the_programs_call_every_function(cases):
    code = "".join(one.prepared()[2].code for one in cases)
    assert [name for name in FUNCTIONS if not re.search(rf"\b{name}\(", code)] == []


COMPARED = CHOSEN + CASES if "EVERY_CASE" in os.environ else CHOSEN


def on_both_engines(place):
    """Return each engine's densities with their gradients, and its draws if the case is sampled."""
    chosen, draws = COMPARED[place], []
    own = chosen.prepared()[2]
    points = np.random.default_rng(0).normal(size=(3, own.dimension))
    loaded = [engines.load(name, own.code, own.data) for name in engines.NAMES]
    densities = [[np.append(*engine.log_density(point)) for point in points] for engine in loaded]
    if place < len(SAMPLED):
        # Other seeds, since with one seed the two can take the very same steps.
        for seed, name in enumerate(engines.NAMES):
            fit = chosen.model().fit(engine=name, seed=seed, progress=False)
            draws.append(fit.draws().to_numpy().T.reshape(-1, 4, 1000))
    return np.array(densities), np.array(draws)


@pytest.fixture(scope="module")
def results(cmdstan):
    """Two programs compile at once. One goes ahead, as it may have to build CmdStan."""
    with loky.ProcessPoolExecutor(2) as pool:
        last = pool.submit(on_both_engines, len(COMPARED) - 1)
        last.exception()
        yield [*(pool.submit(on_both_engines, place) for place in range(len(COMPARED) - 1)), last]


@pytest.mark.parametrize("place", range(len(COMPARED)), ids=lambda place: COMPARED[place].id)
def test_the_log_density_and_its_gradient_are_the_same(results, place):
    embedded, reference = results[place].result()[0]
    np.testing.assert_allclose(embedded, reference, rtol=1e-9, atol=1e-9)


@pytest.mark.parametrize("place", range(len(SAMPLED)), ids=lambda place: SAMPLED[place].id)
def test_the_posterior_is_the_same(results, place):
    draws = results[place].result()[1]
    for p in (0.1, 0.5, 0.9):
        errors = np.hypot(*array_stats.mcse(draws, method="quantile", prob=p))
        embedded, reference = np.quantile(draws, p, axis=(2, 3))
        np.testing.assert_array_less(np.abs(embedded - reference), 4.5 * errors)
