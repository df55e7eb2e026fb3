"""Every family is sampled with and without each optional part."""

from itertools import product

import numpy as np
import pytest

import bayeslogit as bl
from tests.family_entries import ENTRIES
from tests.handmade import frame

pytestmark = pytest.mark.filterwarnings("ignore::bayeslogit.errors.BayesLogitWarning")
DATA = frame(48)
POPULATION = ["1", "x * f", "0 + x + offset(z)", "0"]
GROUPS = ["", " + (1 | g)", " + (x | p | g) + (z || h)"]


def models(entry):
    """Cross the parts of the main formula with each treatment of one other parameter, or of all."""
    family = entry.family
    ways = ["{0} = {1}", "{0} ~ 1", "{0} ~ 0 + x", "{0} ~ f + (1 | p | g)"]
    if any(one.is_delay for one in family.auxiliary):  # A delay of 1 would be after some responses.
        ways[2] = "{0} ~ 0 + f"
    names = [parameter.name for parameter in family.auxiliary]
    chosen = [[name] for name in names] + [names] * (len(names) > 1)
    others = [
        [],
        *([way.format(n, entry.values[n]) for n in some] for some in chosen for way in ways),
    ]
    rng = np.random.default_rng(0)
    for population, groups, later in product(POPULATION, GROUPS, others):
        if family.response.has_thresholds:
            population = population.replace("0 + ", "").replace("0", "offset(z)")
        if population == "0" and not groups and len(later) == len(names) and "~" not in str(later):
            continue  # It has nothing to estimate.
        left = entry.left("weights(w)") if rng.integers(2) else entry.left()
        options = {
            "link": family.links[rng.integers(len(family.links))].name,
            "prior_only": bool(rng.random() < 0.15),
        }
        if not options["prior_only"] and rng.random() < 0.3:
            options["default_priors"] = "brms"
        yield [f"{left} ~ {population}{groups}", *later], options


@pytest.mark.parametrize("entry", ENTRIES, ids=lambda entry: entry.id)
def test_every_combination_is_sampled(entry):
    short = {"chains": 1, "warmup": 15, "draws": 10, "seed": 1, "progress": False}
    chosen = list(models(entry))
    for formulas, options in chosen[:: len(chosen) // 6 | 1 if entry.is_brief else 1]:
        fit = bl.brm(formulas, DATA, family=entry.family.name, **options, **short)
        draws = fit.draws()
        assert np.isfinite(draws).all(axis=None), (formulas, options)
        assert np.isfinite(fit.parameter_draws.stats["lp"]).all(), (formulas, options)
        assert list(draws) == list(fit.model.priors.index), (formulas, options)
        assert not np.isnan(fit.predict(DATA[:2], kind="link").values).any(), (formulas, options)
