"""Under the defaults, the same model and data written another way give the same predictions."""

from dataclasses import dataclass, replace
from functools import reduce
from itertools import permutations

import numpy as np
import pandas as pd
import pytest

import bayeslogit as bl
from bayeslogit.assess.diagnostics import convergence
from bayeslogit.families import Family, Form, find_family
from bayeslogit.families.measurements import SLIDER, Angle, Graded
from tests.family_entries import BRIEF, BY_NAME, ENTRIES, WITH_ZEROS, entry_of, twin

pytestmark = pytest.mark.filterwarnings("ignore::bayeslogit.errors.BayesLogitWarning")
ONE_WAY = ("sratio", "cratio", "zero_inflated_binomial", "zero_inflated_beta_binomial")
SHARES = np.array([0.1, 0.5, 0.9])


@dataclass(frozen=True)
class Analysis:
    """Single trials, few enough that the priors matter, and how they are written down."""

    family: Family
    data: pd.DataFrame
    terms: tuple[str, ...]
    slopes: tuple[str, ...]
    new: pd.DataFrame
    is_counted: bool = False
    unit: float = 1  # of the response

    def predictions(self, seed):
        """Return (quantity, chain, draw) for the population and for a level, by sorted category."""
        data, family, entry = self.data, self.family, entry_of(self.family)
        left = "y" if family.has_trials else entry.left(column="y")
        if self.unit != 1:
            data = data.assign(y=data.y * self.unit)
        if family.has_trials and not self.is_counted:
            family = twin(family) or family
        elif self.is_counted and twin(family):  # Otherwise by weights.
            family = find_family(family.name, Form(has_trials=True))
        if family.has_trials:
            counts = pd.get_dummies(data.y).groupby([data[n] for n in "xzfg"], observed=True).sum()
            names = list(counts)[:: -1 if family.response.has_success else 1]
            data, left = counts.reset_index(), f"cbind({', '.join(names)})"
        elif self.is_counted:
            data = data.groupby(list(data), observed=True).size().reset_index(name="n")
            left = entry.left("weights(n)", column="y")
        right = " + ".join([*self.terms, f"({' + '.join(self.slopes)} | g)"])
        fit = bl.brm(f"{left} ~ {right}", data, family=family.name, seed=seed, progress=False)
        values = np.stack([fit.predict(self.new, groups=g).values for g in ("none", "all")], 1)
        values /= self.unit
        if isinstance(self.data.y.dtype, pd.CategoricalDtype):
            labels = list(self.data.y.cat.categories)
            values = values.reshape(len(values), 2, len(self.new), -1)
            values = np.concatenate([1 - values, values], -1) if len(labels) == 2 else values
            values = values[..., np.argsort(labels)]
        return values.reshape(4, 1000, -1).transpose(2, 0, 1)


def random_analysis(entry, rng):
    family, simulate = entry.family, entry.simulate
    # Repeats of a few rows that the effects could fit exactly would leave Student's t no posterior,
    # and a slider or an ex-Gaussian no normal noise.
    is_pointed = (
        family.degrees_of_freedom or family.response is SLIDER or family.name == "exgaussian"
    )
    n = 90 if is_pointed else 30
    cells = pd.DataFrame(
        {
            "x": rng.choice([-2.0, -1, 0, 0.5, 3], n),
            "z": rng.normal(size=n),
            "f": pd.Categorical(rng.permutation(np.resize(list("ppqqr"), n))),
            "g": rng.permutation(np.resize([0, 0, 0, 1, 1, 2, 3, 4], n)),
        }
    )
    eta = cells.x * (1 + rng.normal(0, 0.5, 5)[cells.g]) + rng.normal(size=5)[cells.g]
    if family.response.is_continuous:
        cells["y"] = simulate(rng, eta)
    rows = cells.index.repeat(1 + rng.poisson(np.where(cells.x > 0, 3, 0.3)))
    data, eta = cells.loc[rows].reset_index(drop=True), eta[rows].to_numpy()
    if "y" not in data:
        data["y"] = simulate(rng, eta)
    terms = [("x", "f", "x:f"), ("x", "z", "x:z"), ("x", "I(x^2)", "f"), ("f", "z", "x")]
    slopes = [("1", "x"), ("x", "z")][: 1 if family.response.eta_by_category else 2]
    new = pd.DataFrame({"x": [-2, 0.2, 3], "z": [1, 0, -0.5], "f": list("rpq"), "g": [4, 0, 2]})
    chosen = (options[rng.integers(len(options))] for options in (terms, slopes))
    return Analysis(family, data, *chosen, new, is_counted=family.has_trials)


def with_numbers(analysis, origin=0, unit=1):
    frames = (
        d.assign(x=origin + unit * d.x, z=origin + unit * d.z)
        for d in (analysis.data, analysis.new)
    )
    return replace(analysis, **dict(zip(("data", "new"), frames, strict=True)))


def other_order(items, rng):
    others = list(permutations(items))[1:]
    return others[rng.integers(len(others))]


def term_order(analysis, rng):
    terms = tuple(":".join(term.split(":")[::-1]) for term in other_order(analysis.terms, rng))
    return replace(analysis, terms=terms, slopes=analysis.slopes[::-1])


def category_order(analysis, rng):
    data = analysis.data.copy()
    for name in data.select_dtypes("category"):
        labels = list(data[name].cat.categories)
        if name == "y" and analysis.family.name in ONE_WAY:
            continue
        order = labels[::-1] if data[name].cat.ordered else [*labels[1:], labels[0]]
        data[name] = data[name].cat.reorder_categories(order)
    return replace(analysis, data=data)


WAYS = {
    "origin": lambda one, rng: with_numbers(one, origin=rng.uniform(100, 3000)),
    "unit": lambda one, rng: with_numbers(one, unit=-(10 ** rng.uniform(-4, 4))),
    "row order": lambda one, rng: replace(one, data=one.data.sample(frac=1, random_state=rng)),
    "term order": term_order,
    "category order": category_order,
    "counts or trials": lambda one, rng: replace(one, is_counted=not one.is_counted),
}


def largest_error(one, other):
    """Return the largest difference between two sets of draws' quantiles, in standard errors."""
    limits = np.quantile(np.concatenate([one, other], axis=1), SHARES, axis=(1, 2))
    below = [np.mean(draws < limits[..., None, None], axis=(2, 3)) for draws in (one, other)]
    sizes = [
        np.clip([min(m.ess_bulk, m.ess_tail) for m in map(convergence, draws)], 400, None)
        for draws in (one, other)
    ]
    variance = np.outer(SHARES * (1 - SHARES), 1 / sizes[0] + 1 / sizes[1])
    return np.max(np.abs(below[0] - below[1]) / np.sqrt(variance))


def response_unit(analysis, rng):
    """Milliseconds for seconds, if the response is a measurement with no ends."""
    response = analysis.family.response
    has_unit = response.is_continuous and not isinstance(response, Graded | Angle)
    return replace(analysis, unit=1000) if has_unit else analysis


def every_way(analysis, rng):
    return reduce(lambda one, rewrite: rewrite(one, rng), [*WAYS.values(), response_unit], analysis)


@pytest.mark.parametrize(
    "entry",
    [one for one in ENTRIES if one.id != "psychometric-trials"] + WITH_ZEROS[:: 4 if BRIEF else 1],
    ids=lambda entry: entry.id,
)
def test_no_way_of_writing_it_changes_a_prediction(entry):
    rng = np.random.default_rng(list(entry.family.name.encode()))
    analysis = random_analysis(entry, rng)
    first = analysis.predictions(seed=0)
    # Some 1,000 comparisons in CI, so chance passes five errors once in two thousand runs.
    # All at once first, since that is enough to show a fault, and then each way to name it.
    error = largest_error(first, every_way(analysis, rng).predictions(seed=9))
    ways = WAYS | {"the response's unit": response_unit} if error >= 5 or not BRIEF else {}
    for seed, (way, rewrite) in enumerate(ways.items(), start=1):
        assert largest_error(first, rewrite(analysis, rng).predictions(seed)) < 5, way
    assert error < 5


def test_the_comparison_notices_a_prior_that_depends_on_the_origin(monkeypatch):
    rng, brm = np.random.default_rng(0), bl.brm
    stated = bl.prior("lkj(2)", "cor")
    monkeypatch.setattr(bl, "brm", lambda *given, **options: brm(*given, **options, prior=stated))
    analysis = random_analysis(BY_NAME["bernoulli"], rng)
    assert largest_error(analysis.predictions(0), WAYS["origin"](analysis, rng).predictions(1)) > 5
