"""A fit's parameters under brms's names, and the tables of them."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from bayeslogit.errors import BayesLogitError
from bayeslogit.model import CheckedModel
from bayeslogit.model.draws import Draws
from bayeslogit.predict.fitted import Fitted
from bayeslogit.results.estimates import Estimates
from bayeslogit.results.labels import axis, distinct
from bayeslogit.terms import GroupEffects, Parameter
from bayeslogit.util.messages import listing

# Values by name. Each is a view of the draws: (chain, draw), or (chain, draw, level).
Named = dict[str, np.ndarray]


def _split(names: tuple[str, ...], values: np.ndarray) -> Named:
    return dict(zip(names, np.moveaxis(values, -1, 0), strict=True))


def _elements(parameters: Iterable[Parameter], draws: Draws) -> Named:
    return {name: one for p in parameters for name, one in p.split(draws[p.name]).items()}


def population_effects(model: CheckedModel, draws: Draws) -> Named:
    return _elements((one for one in model.parameters if one.section == "b"), draws)


def summary_parameters(model: CheckedModel, draws: Draws, *, implied: bool = False) -> Named:
    """Return every parameter but the group-level effects, in the summary's order.

    `implied` adds the correlations that the summary leaves out.
    """
    named = _elements(model.parameters, draws)
    return named if implied else {name: named[name] for p in model.parameters for name in p.listed}


def summary_sections(model: CheckedModel) -> dict[str, list[str]]:
    """Return the summary's names under the titles that a printed fit gives them."""

    def listed(section: str) -> list[str]:
        return [name for p in model.parameters if p.section == section for name in p.listed]

    sections = {"Population-level effects": listed("b")}
    for block in model.blocks:
        names = sections.setdefault(f"Group-level effects of {block.group}", [])
        names += [*block.sd.listed, *block.cor.listed]
    sections["Family parameters"] = listed("family")
    return {title: names for title, names in sections.items() if names}


def draws_from(model: CheckedModel, scalars: Named, effects: Named, stats: Named) -> Draws:
    """Undo `summary_parameters`. `effects` has each group's blocks side by side."""
    shape, remaining = next(iter(scalars.values())).shape, dict(effects)
    values = {p.name: p.join(scalars, shape) for p in model.parameters if p.section != "r"}
    for block in model.blocks:
        pieces = np.split(remaining[block.group], [len(block.coefficients)], axis=-1)
        values[block.r.name], remaining[block.group] = pieces
    return Draws(values, stats)


def coefficients(fit: Fitted) -> Named:
    """Return the population-level effects, without the prefix `b_`."""
    named = population_effects(fit.checked, fit.parameter_draws)
    return {name.removeprefix("b_"): values for name, values in named.items()}


def blocks_of(model: CheckedModel, group: str) -> list[GroupEffects]:
    if not model.groups:
        raise BayesLogitError("This model has no group-level terms, such as (1|listener).")
    if not isinstance(group, str) or group not in model.groups:
        known = listing(model.groups, 20)
        raise BayesLogitError(f"{group!r} is not a grouping factor of this model. It has: {known}.")
    return [block for block in model.blocks if block.group == group]


def deviations(fit: Fitted, group: str) -> Named:
    """Return each level's deviations from the population, by coefficient."""
    named: Named = {}
    for block in blocks_of(fit.checked, group):
        named |= _split(block.effect_names, fit.parameter_draws[block.r.name])
    return named


def tabulate(fit: Fitted, named: Named, level: str, **options: object) -> Estimates:
    """Return named scalars as a result."""
    values = np.stack(list(named.values()), axis=-1) if named else np.empty(0)
    return fit.summarise(values, axis(named, level), **options)


def tabulate_levels(fit: Fitted, named: Named, group: str, **options: object) -> Estimates:
    """Return values for each level and coefficient as a result, without copying them."""
    arrays = list(named.values())
    chains, draws = fit.summariser.shape

    def take(positions: np.ndarray) -> np.ndarray:
        levels, columns = np.divmod(positions, len(arrays))
        values = np.empty((len(positions), chains * draws))
        for column in np.unique(columns):
            chosen = columns == column
            values[chosen] = arrays[column][..., levels[chosen]].reshape(chains * draws, -1).T
        return values

    axes = (axis(fit.checked.groups[group].levels, group), axis(named, "coefficient"))
    return fit.summarise(take, axes, **options)


def group_sds(fit: Fitted) -> dict[tuple[str, str], np.ndarray]:
    """Return the group-level standard deviations, by group and coefficient."""
    return {
        (block.group, name): sd
        for block in fit.checked.blocks
        for name, sd in _split(block.effect_names, fit.parameter_draws[block.sd.name]).items()
    }


def sds(fit: Fitted) -> Estimates:
    named = group_sds(fit)
    # Those whose default follows the response's spread are SDs on the main predictor's scale.
    for one in fit.checked.family.auxiliary:
        if one.prior is None and one.name in fit.checked.scalars:
            (group,) = distinct([one.name], fit.checked.groups)
            named[str(group), one.name] = fit.parameter_draws[one.name]
    if not named:
        raise BayesLogitError(
            "This model has no group-level terms, and no constant sigma on the scale of its linear "
            "predictor. `fit.summary()` has the family's parameters."
        )
    labels = pd.MultiIndex.from_tuples(list(named), names=["group", "coefficient"])
    values = np.stack(list(named.values()), axis=-1)
    return fit.summarise(values, labels, name="standard deviation", notes=sigma_notes(fit))


def sigma_notes(fit: Fitted) -> list[str]:
    scale, df = fit.checked.family.scale, fit.checked.family.degrees_of_freedom
    if scale is None or df is None or scale.name not in fit.checked.scalars:
        return []
    factor = f"sqrt({df.name} / ({df.name} - 2))"
    return [f"{scale.name} is the scale of Student's t, whose SD is larger by {factor}."]


def correlations(fit: Fitted, group: str) -> Estimates:
    named = {}
    for block in blocks_of(fit.checked, group):
        names, cor = block.effect_names, block.cor
        for i, j in sorted(cor.elements[name] for name in cor.listed):
            named[names[i], names[j]] = fit.parameter_draws[cor.name][..., i, j]
    if not named:
        raise BayesLogitError(
            f"The model estimates no correlations for {group!r}. That takes a term with two or "
            f"more coefficients and a single bar, such as (1 + x | {group})."
        )
    labels = pd.MultiIndex.from_tuples(list(named), names=["first", "second"])
    return fit.summarise(np.stack(list(named.values()), axis=-1), labels, name="correlation")
