"""The ways to a checked model: with priors, without them, or again from its recipe."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from bayeslogit.design.codings import Contrasts, ContrastsOption
from bayeslogit.errors import DataWarning, FormulaError, PriorError, warn
from bayeslogit.model.asymptotes import high_end
from bayeslogit.model.checked import CheckedModel
from bayeslogit.model.defaults import choose_defaults
from bayeslogit.model.formulas import check_formulas
from bayeslogit.model.joint_prior import JointPrior, with_categories_joined
from bayeslogit.model.origins import origin_notes
from bayeslogit.priors import Prior
from bayeslogit.priors.defaults import Defaults
from bayeslogit.priors.distribution import FLAT, Distribution
from bayeslogit.priors.matching import as_priors, match_priors
from bayeslogit.terms import GroupEffects


def check_model(
    formula: str | Sequence[str],
    data: Any,
    *,
    family: str = "gaussian",
    link: str | None = None,
    contrasts: ContrastsOption = "treatment",
    success: object = None,
) -> CheckedModel:
    """Return a model without priors, as `glm` needs it, and warn of any rows dropped."""
    model = check_formulas(formula, data, family, link, contrasts, success)
    for note in model.notes:
        warn(note, DataWarning)
    return model


def build_model(
    formula: str | Sequence[str],
    data: Any,
    *,
    family: str = "gaussian",
    link: str | None = None,
    prior: Prior | Sequence[Prior] | None = (),
    default_priors: str = "scaled",
    contrasts: ContrastsOption = "treatment",
    success: object = None,
) -> CheckedModel:
    """Check a whole model against its data, and warn of dropped rows and degenerate designs."""
    priors = as_priors(prior)
    model = check_formulas(formula, data, family, link, contrasts, success)
    model = _with_priors(model, priors, default_priors)
    at_zero = [block for block in model.blocks if not model.prior.is_standardised(block)]
    notes = [*_check_identified(model), *origin_notes(model, at_zero)]
    if high := high_end(model):
        name, note = high
        if model.prior.given.keys().isdisjoint([name, f"b_{name}_Intercept"]):
            notes.append(note)
    for note in (*model.notes, *notes):
        warn(note, DataWarning)
    return model


def rebuild(
    recipe: Mapping[str, Any],
    data: Any,
    defaults: Defaults | None = None,
    single_defaults: Mapping[str, Distribution] | None = None,
    *,
    screen: bool = True,
) -> CheckedModel:
    """Make the model of a recipe again, without warnings. With its own data, it is the same.

    A saved fit brings its own `defaults`, and may have some that hold for single parameters.
    """
    contrasts = {
        name: coding if isinstance(coding, str) else Contrasts.from_json(coding)
        for name, coding in recipe["contrasts"].items()
    }
    choices = (recipe["family"], recipe["link"], contrasts, recipe["success"])
    model = check_formulas(
        recipe["formula"], data, *choices, screen=screen, ends=recipe.get("ends")
    )
    priors = tuple(Prior(*row) for row in recipe["prior"])
    model = _with_priors(model, priors, recipe["default_priors"], defaults, single_defaults)
    _check_identified(model)
    return model


def _with_priors(
    model: CheckedModel,
    priors: tuple[Prior, ...],
    default_priors: str,
    defaults: Defaults | None = None,
    single_defaults: Mapping[str, Distribution] | None = None,
) -> CheckedModel:
    defaults = defaults or choose_defaults(model, default_priors)
    targets = [
        replace(target, main=target.dpar in (None, *model.main))
        for parameter in model.parameters
        for target in parameter.targets
    ]
    if not targets:
        raise FormulaError("The model has nothing to estimate. Add an intercept or another term.")
    chosen = dict(zip(targets, match_priors(priors, targets), strict=True))
    given: dict[str, Distribution] = {}
    for target, stated in chosen.items():
        law = stated.distribution if stated else (single_defaults or {}).get(target.names[0])
        if law == FLAT and target.class_ == "cor":
            law = Distribution("lkj", (1.0,))
        if law == FLAT and target.is_simplex:
            law = Distribution("dirichlet", (1.0,))
        if law is not None:
            given |= dict.fromkeys(target.names, law.on(*target.bounds))
    _check_constants(model, given)
    joined = with_categories_joined(model.blocks, model.response_model.categories, given)
    if defaults.standardised and len(joined) < len(model.blocks):
        others = (term for term in model.terms if not isinstance(term, GroupEffects))
        model = replace(model, terms=(*others, *joined))
    prior = JointPrior(
        model.response_model,
        model.population,
        model.blocks,
        model.training,
        model.design_weights,
        row_means={name: model.column_means(name) for name in model.predictors},
        trial_means={name: model.column_means(name, by_trial=True) for name in model.main},
        default_priors=default_priors,
        defaults=defaults,
        stated=priors,
        chosen=chosen,
        given=given,
    )
    blank = {target.names[0]: one for target, one in chosen.items() if one and one.is_blank}
    bounded = {n: prior.default_sd(n).truncated(one.lb, one.ub) for n, one in blank.items()}
    prior = prior.with_given(bounded)
    if model.response_model.ordered:
        prior.coefficients.region.limits()  # refuses an order that the priors do not allow
    return model.with_prior(prior)


def _check_constants(model: CheckedModel, given: Mapping[str, Distribution]) -> None:
    constants = {name: law for name, law in given.items() if law.is_constant}
    for one in model.family.auxiliary:
        if (law := constants.get(one.name)) and not one.admits(law.arguments[0]):
            raise PriorError(
                f"{one.name} cannot be {law}: it lies between {one.bounds[0]:g} and "
                f"{one.bounds[1]:g}. Choose a value inside that range."
            )
    values = {**model.fixed, **{name: law.arguments[0] for name, law in constants.items()}}
    rates = [one.name for one in model.family.asymptotes]
    if sum(values.get(model.response_model.tied.get(name, name), 0) for name in rates) >= 1:
        raise PriorError(f"{' + '.join(rates)} must be less than 1. Lower one of the constants.")
    if all(one.name in constants for one in model.parameters if 0 not in one.shape):
        raise PriorError("The model has nothing to estimate. Add a term, or drop a constant prior.")


def _check_identified(model: CheckedModel) -> list[str]:
    """Refuse flat priors that the data cannot make up for. Return warnings for the rest."""
    notes: dict[object, str | None] = {}
    for name, design in model.predictors.items():
        priors = map(model.prior.single, model.coefficient_names(name))
        flat = np.array([bool(prior and prior.is_flat) for prior in priors], bool)
        if name in model.main and flat.any():
            free = 1 + flat[1:].sum() if design.centred else flat.sum()
            _refuse_saturation(model, int(free))
        if design not in notes:
            notes[design] = model.collinearity(name)
        if notes[design] and (fault := model.collinearity(name, among=flat)):
            raise PriorError(
                f"{fault} Under a flat prior such a model has no posterior. Drop a term, or "
                "give class 'b' a proper prior."
            )
    advice = "Only the prior separates these coefficients, so do not interpret them singly."
    return [f"{note} {advice}" for note in notes.values() if note]


def _refuse_saturation(model: CheckedModel, free: int) -> None:
    rows = len(model.index)
    scalars = [name for name, law in model.prior.scalars.items() if not law.is_constant]
    if free >= rows and model.family.response.is_continuous and scalars:
        raise PriorError(
            f"The model is saturated: it has {free:,} coefficients, with flat priors, for "
            f"{rows:,} rows. They can match every row exactly, leaving nothing to estimate "
            f"{scalars[0]} from. Drop terms, or move factors with many levels to group "
            "terms such as (1 | g)."
        )
