"""Well-known data sets from outside the book, under the default priors."""

import pandas as pd
import pytest

import bayeslogit as bl

MODELS = {
    "cbpp": ("incidence | trials(size) ~ factor(period) + (1|herd)", "binomial"),
    "epilepsy": ("count ~ zAge + zBase*Trt + (1|patient) + (1|obs)", "poisson"),
    "grouseticks": (
        "TICKS ~ factor(YEAR) + HEIGHT + (1|BROOD) + (1|INDEX) + (1|LOCATION)",
        "poisson",
    ),
    "inhaler": ("rating ~ treat + period + carry + (1|subject)", "cumulative"),
    "Pastes": ("strength ~ 1 + (1|batch/cask)", "gaussian"),
}


@pytest.mark.parametrize("name", MODELS)
def test_it_converges_without_divergences(name, shared):
    formula, family = MODELS[name]
    data = pd.read_csv(shared / "data" / "mixed" / f"{name}.csv")
    diagnostics = bl.brm(formula, data, family=family, seed=1, progress=False).diagnostics
    assert diagnostics.divergences == 0
    assert diagnostics.ok
