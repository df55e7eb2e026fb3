"""Zeros, mixtures, censoring, truncation and known errors, against SciPy's distributions."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import integrate

import bayeslogit as bl
from bayeslogit.families import Conditional
from tests.family_entries import ENTRIES, WITH_ZEROS, entry_of
from tests.handmade import frame
from tests.wrapped_cases import WRAPPED

pytestmark = pytest.mark.filterwarnings("ignore::bayeslogit.errors.DataWarning")
every_case = pytest.mark.parametrize("case", WRAPPED, ids=lambda case: case.id)
WITH_TAILS = [entry for entry in (*ENTRIES, *WITH_ZEROS) if entry.family.tails]


def situation(model):
    """Return the family's entry, and a distribution for the model's rows."""
    family, response, rng = model.family, model.response, np.random.default_rng(0)
    entry = entry_of(family)
    eta = family.join(0.3 * rng.normal(size=(len(model.main), len(response.y))))
    values = {name: np.array(float(value)) for name, value in entry.values.items()}
    return entry, Conditional(model.link, eta, values, None, response.trials, response.known)


def scipy_density(entry, y, at):
    return entry.log_density(y, at.link.name, at.eta, at.parameters, None, at.trials, at.known)


@every_case
def test_the_density_is_scipys(case):
    model = case.model().checked
    entry, at = situation(model)
    ours = model.family.log_density(model.response.y, at)
    assert_allclose(ours, scipy_density(entry, model.response.y, at), rtol=1e-6, atol=1e-12)
    assert pickle.loads(pickle.dumps(model.family)) is model.family


@every_case
def test_draws_follow_the_density_and_average_to_the_mean(case):
    model = case.model().checked
    (entry, at), family, size = situation(model), model.family, len(model.index)
    at = at.flattened((size,), np.tile(np.arange(size), 60))
    at = replace(at, known=at.known | {"cens": np.zeros(len(at.eta))})
    y = family.draw(np.random.default_rng(1), at)
    here = scipy_density(entry, y, at)
    assert np.isfinite(here).all()
    # Over draws from one density, the ratio of any other to it averages to 1.
    errors = [np.expm1(scipy_density(entry, y, replace(at, eta=at.eta + 0.1)) - here)]
    if not family.response.is_circular:
        errors.append(family.response.as_numbers(y, ()) - family.mean(at))
    for error in errors:
        assert abs(error.mean()) <= 5 * error.std() / np.sqrt(len(y))


@pytest.mark.parametrize("entry", WITH_TAILS, ids=lambda entry: entry.id)
@pytest.mark.parametrize("place", ["low", "middle", "high"])
def test_a_range_has_the_mean_and_the_draws_that_its_density_gives(entry, place):
    """The outer ranges hold so little that their draws are found by inversion."""
    response = entry.family.response
    ranges = {"low": (0.11, 0.13), "middle": (0.4, 0.9), "high": (7, 9)}
    if entry.family.tails.most == 1:
        ranges = {"low": (0, 0.01), "middle": (0.4, 0.9), "high": (0.99, 1)}
    elif not response.is_continuous:
        ranges = {"low": (0, 1), "middle": (1, 4), "high": (9, 11)}
    low, high = ranges[place]
    middle = (low + high) / 2 if response.is_continuous else high
    left = entry.left(f"trunc(lb = {low}, ub = {high})", column="y")
    data = frame(1).assign(y=middle, n=12)
    model = bl.Model(f"{left} ~ 1", data, family=entry.family.name).checked
    (_, at), family = situation(model), model.family

    def density(y):
        return np.exp(scipy_density(entry, np.atleast_1d(y).astype(float), at))

    if response.is_continuous:
        mass, total = (
            integrate.quad(lambda y, k=k: y**k * density(y)[0], low, high, epsabs=0)[0]
            for k in (0, 1)
        )
        mass += density(0)[0] if low == 0 and family.atoms else 0
    else:
        values = np.arange(low, high + 1)
        mass, total = density(values).sum(), density(values) @ values
    assert family.mean(at)[0] == pytest.approx(total / mass, rel=1e-5)
    assert np.exp(family.log_density(np.array([middle]), at)) == pytest.approx(
        density(middle) / mass, rel=1e-5
    )
    y = family.draw(np.random.default_rng(2), at.flattened((1,), np.zeros(1500, dtype=int)))
    assert low <= y.min() <= y.max() <= high
    assert abs(y.mean() - total / mass) < 5 * y.std() / np.sqrt(len(y))
