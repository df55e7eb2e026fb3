"""Each family's record against its independent entry, and the manual against the records."""

import pickle
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import bayeslogit as bl
from bayeslogit.families import FAMILIES, Conditional, find_family, find_link
from bayeslogit.families.links import LINKS
from tests.family_entries import ENTRIES, INVERSE_LINKS
from tests.handmade import frame

MANUAL = Path(__file__).resolve().parents[2] / "docs" / "families.md"
every_entry = pytest.mark.parametrize("entry", ENTRIES, ids=lambda entry: entry.id)


def situation(entry, link):
    """Return a coded response, and a distribution for its rows."""
    family = entry.family
    model = bl.Model(f"{entry.left()} ~ x", frame(24), family=family.name).checked
    response, rng = model.response, np.random.default_rng(0)
    eta = family.join(0.5 * rng.normal(size=(len(model.main), len(response.y))))
    thresholds = np.linspace(-1, 1, len(model.threshold_names))
    values = {name: np.array(float(value)) for name, value in entry.values.items()}
    return response, Conditional(link, eta, values, thresholds, response.trials, response.known)


def scipy_density(entry, y, at):
    return entry.log_density(
        y, at.link.name, at.eta, at.parameters, at.thresholds, at.trials, at.known
    )


def test_every_family_has_one_entry():
    assert [entry.family for entry in ENTRIES] == FAMILIES


@every_entry
def test_the_density_is_scipys(entry):
    assert entry.values.keys() == {one.name for one in entry.family.auxiliary}
    for link in entry.family.links:
        response, at = situation(entry, link)
        ours = entry.family.log_density(response.y, at)
        assert_allclose(ours, scipy_density(entry, response.y, at), rtol=1e-9)


@every_entry
def test_draws_follow_the_density_and_average_to_the_mean(entry):
    family, rng, repeats = entry.family, np.random.default_rng(1), 1000
    response, at = situation(entry, family.links[-1])
    rows = np.tile(np.arange(len(response.y)), repeats)
    at = replace(at, eta=at.eta[rows], trials=None if at.trials is None else at.trials[rows])
    at = replace(at, known={name: values[rows] for name, values in at.known.items()})
    y = family.draw(rng, at)
    assert family.response.in_support(y).all()
    # Over draws from one density, the ratio of any other to it averages to 1.
    nearby = [replace(at, eta=at.eta + 0.1)]
    nearby += [
        replace(at, parameters=at.parameters | {n: (1.1 if n == "ndt" else 0.9) * v})
        for n, v in entry.values.items()
    ]
    errors = [
        np.expm1(scipy_density(entry, y, other) - scipy_density(entry, y, at)) for other in nearby
    ]
    residuals = family.response.observed(replace(response, y=y)) - family.mean(at)
    errors.append(np.sin(residuals) if family.response.is_circular else residuals)
    for error in errors:
        assert (np.abs(error.mean(axis=0)) <= 4.5 * error.std(axis=0) / np.sqrt(len(y))).all()


@every_entry
def test_the_stated_facts_about_parameters_hold(entry):
    family = entry.family
    _, at = situation(entry, family.links[0])
    assert family.parameters[0].name == "mu"
    for parameter in family.auxiliary:
        ends = parameter.link.inverse(np.array([-np.inf, np.inf]))
        assert tuple(ends) == parameter.bounds
        assert parameter.admits(parameter.typical)
        other = at.parameters | {parameter.name: at.parameters[parameter.name] + 0.1}
        moved = not np.allclose(family.mean(replace(at, parameters=other)), family.mean(at))
        assert moved == parameter.moves_mean
    if family.exceedance:
        below = np.exp(family.log_probabilities(at)).cumsum(axis=-1)[:, :-1]
        assert_allclose(at.link.inverse(family.exceedance(at)), 1 - below)
    assert pickle.loads(pickle.dumps(family)) is family


@pytest.mark.parametrize("link", LINKS.values(), ids=LINKS)
def test_a_links_forms_agree(link):
    eta, inverse = np.array([-2.0, -0.3, 0.8]), INVERSE_LINKS[link.name]
    log_slope = np.log((inverse(eta + 1e-5) - inverse(eta - 1e-5)) / 2e-5)
    assert_allclose(link.inverse(eta), inverse(eta))
    assert_allclose(link.apply(inverse(eta)), eta)
    assert_allclose(link.log_derivative(eta), log_slope, atol=1e-8)


def test_an_unknown_link_or_family_is_an_error():
    with pytest.raises(bl.BayesLogitError, match="no link 'cauchit'"):
        find_link(find_family("bernoulli"), "cauchit")
    with pytest.raises(bl.BayesLogitError, match="no family 'gama'"):
        find_family("gama")


def manual_table(heading):
    """Return the rows of the table with this first heading, as lists of cells."""
    text = MANUAL.read_text(encoding="utf-8")
    lines = text[text.index(f"| {heading} |") :].split("\n\n")[0].splitlines()[2:]
    return [[cell.strip() for cell in re.split(r"(?<!\\)\|", line)[1:-1]] for line in lines]


def names_in(cell):
    return re.findall(r"`(\w+)`", cell)


def test_the_manual_lists_every_family_as_its_record_has_it():
    listed = {
        (*names_in(name), links.split(" (")[0], *names_in(others), glm == "yes")
        for name, _, links, others, glm in manual_table("`family`")
    }
    assert listed == {
        (
            family.name,
            ", ".join(link.name for link in family.links),
            *(one.name for one in family.auxiliary),
            family.classical is not None,
        )
        for family in FAMILIES
    }


def test_the_manual_lists_every_parameter_as_its_record_has_it():
    def span(low, high):
        return "any" if low < 0 else f"above {low:g}" if high == np.inf else f"{low:g} to {high:g}"

    def code_in(cell):
        return cell if "fixed" in cell else "".join(re.findall(r"`(\w+\(.*\))`", cell))

    def plain(prior, fixed=None):
        return re.sub("[{}]", "", prior or "") if fixed is None else f"fixed at {fixed:g}"

    listed = {
        (name, bounds, code_in(constant), code_in(level))
        for names, _, bounds, _, constant, level in manual_table("Parameter")
        for name in names_in(names)
    }
    families = [*FAMILIES, find_family("hurdle_gamma"), find_family("zero_inflated_poisson")]
    assert listed == {
        (one.name, span(*one.bounds), plain(one.prior, one.fixed), plain(one.intercept_prior))
        for family in families
        for one in family.auxiliary
    }
