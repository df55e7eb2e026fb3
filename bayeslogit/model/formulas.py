"""From formulas and a frame to a checked model, without priors."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

import pandas as pd

from bayeslogit.design import frames
from bayeslogit.design.codings import Coding, ContrastsOption, as_coding
from bayeslogit.design.labels import plain
from bayeslogit.design.limits import check_magnitude
from bayeslogit.design.matrices import Design, plan_design
from bayeslogit.design.variables import CATCH_AXES, Evaluator, Memory, log_axes, reference_of
from bayeslogit.errors import DataError, FormulaError
from bayeslogit.families import Family, find_family, find_link
from bayeslogit.formula import Name, Node, names_in
from bayeslogit.formula.formulas import Formulas, parse_formulas
from bayeslogit.formula.terms import RightSide
from bayeslogit.model.checked import CheckedModel
from bayeslogit.model.fixed import fixed_values, require_parameters, settled
from bayeslogit.model.ordering import order_notes
from bayeslogit.model.response import ResponseCoding, ResponseModel, form_for, plan_response
from bayeslogit.model.rows import usable_rows
from bayeslogit.model.sliders import find_ends, with_ends
from bayeslogit.terms import Offset, PopulationEffects
from bayeslogit.terms.group_formulas import plan_blocks
from bayeslogit.util.messages import listing


def check_formulas(
    formula: str | Sequence[str],
    data: Any,
    family_name: str,
    link_name: str | None,
    contrasts: ContrastsOption,
    success: object,
    *,
    screen: bool = True,
    ends: Sequence[float] | None = None,
) -> CheckedModel:
    """Without `screen`, the data were accepted once, and signs of misreading are ignored.

    `ends` are those that a slider was found to have then.
    """
    formulas = parse_formulas(formula)
    family = find_family(family_name, form_for(formulas))
    link = find_link(family, link_name)
    if reference_of(formulas.response[0]) and not family.response.eta_by_category:
        raise formulas.response[0].place.error(
            "Only a categorical model's response has a reference level. For two outcomes, use "
            "`success=`; for ordered ones, an ordered Categorical."
        )
    frame = frames.as_frame(data)
    slider_notes: list[str] = []
    if family.asymptotes and success is None:
        if ends is None and screen:
            ends, slider_notes = find_ends(formulas, frame)
        formulas = with_ends(formulas, ends) if ends else formulas
        family = find_family(family_name, form_for(formulas))
    formulas = settled(formulas, family, link)
    table, index, notes = usable_rows(frame, formulas, family, success, screen=screen)
    codings = _codings(contrasts, frame, table)
    remedies = frames.remedies_for(frame)
    memory: Memory = {CATCH_AXES: _catch_axes(formulas, family)}
    evaluator = Evaluator(table, len(index), memory)
    coding, response_notes = plan_response(
        formulas, family, evaluator, success, remedies, screen=screen
    )
    main = _main_predictors(coding)
    sides = _sides(formulas, family, main)
    plan = cache(lambda terms, offsets=(): plan_design(terms, evaluator, codings, offsets))
    predictors = {name: plan(side.population, side.offsets) for name, side in sides.items()}
    if family.response.has_thresholds:
        predictors["mu"] = _beside_thresholds(predictors["mu"])
    blocks = plan_blocks(sides, table, plan)
    designs = [*predictors.values(), *(design for block in blocks for _, design in block.parts)]
    fixed, ordered = fixed_values(formulas, family), _ordered(family, main, predictors)
    response = ResponseModel(coding, link, main, tuple(sides), fixed, formulas.tied, ordered)
    model = CheckedModel(
        formulas=formulas.texts,
        contrasts=_codings_used(contrasts, codings, designs),
        success=None if success is None else plain(success),
        index=index,
        table=table,
        memory=memory,
        responses=(response,),
        terms=(
            *(PopulationEffects(name, design) for name, design in predictors.items()),
            *(Offset(name, side.offsets) for name, side in sides.items()),
            *blocks,
        ),
        notes=(
            *notes,
            *slider_notes,
            *response_notes,
            *order_notes(table, coding, designs, success, remedies),
        ),
    )
    _check_whole(model)
    return model


def _catch_axes(formulas: Formulas, family: Family) -> set[Node]:
    """Return the log axes on which a level of zero measures an asymptote, if there is one."""
    if not family.asymptotes or formulas.fixed.get(family.asymptotes[0].name) == 0:
        return set()

    def variables(side: RightSide) -> set[Node]:
        sums = (side.population, *(group.terms for group in side.groups))
        return {node for terms in sums for term in terms.terms for node in term}

    return log_axes(variables(formulas.main).difference(*map(variables, formulas.others.values())))


def _codings(
    contrasts: ContrastsOption, frame: pd.DataFrame, table: frames.Table
) -> dict[str, Coding]:
    if not isinstance(contrasts, Mapping):
        return dict.fromkeys(table, as_coding(contrasts))
    given = {str(name): as_coding(coding) for name, coding in contrasts.items()}
    if unknown := sorted(given.keys() - set(map(str, frame.columns))):
        raise DataError(
            f"`contrasts` names {listing(unknown)}, but the data have no such column. "
            f"The model uses {listing(table)}."
        )
    return {name: given.get(name, "treatment") for name in table}


def _codings_used(
    contrasts: ContrastsOption, codings: Mapping[str, Coding], designs: Sequence[Design]
) -> dict[str, Coding]:
    parts = [part for design in designs for term in design.parts for part in term]
    used = {name: codings[name] for name in names_in(*(p.node for p in parts if p.levels))}
    slopes = {part.node.name for part in parts if isinstance(part.node, Name)} - used.keys()
    if isinstance(contrasts, Mapping) and (
        numbers := [n for n in map(str, contrasts) if n in slopes]
    ):
        raise DataError(
            f"`contrasts` names {numbers[0]!r}, which holds numbers and so has one slope. To treat "
            f"them as levels, write factor({numbers[0]}) in the formula."
        )
    return used


def _main_predictors(coding: ResponseCoding) -> tuple[str, ...]:
    if count := len(coding.family.components):
        return tuple(f"mu{k}" for k in range(1, count + 1))
    if not coding.family.response.eta_by_category:
        return ("mu",)
    labels = [str(category) for category in coding.categories[1:]]
    short = [re.sub(r"[\W_]", "", label) for label in labels]
    if all(short) and len(set(short)) == len(short):
        return tuple(f"mu{label}" for label in short)
    return tuple(f"mu{label or '_'}" for label in labels)


def _sides(formulas: Formulas, family: Family, main: tuple[str, ...]) -> dict[str, RightSide]:
    parameters = [parameter.name for parameter in family.auxiliary]
    require_parameters(formulas.others, family, [name for name in main if name != "mu"])
    sides = {name: formulas.others.get(name, formulas.main) for name in main}
    return sides | {name: formulas.others[name] for name in parameters if name in formulas.others}


def _beside_thresholds(design: Design) -> Design:
    if not design.centred:
        raise FormulaError(
            "In an ordinal model the thresholds take the intercept's place, so it cannot be "
            "removed. Drop the 0 or - 1."
        )
    return design.without_intercept()


def _ordered(
    family: Family, main: tuple[str, ...], predictors: Mapping[str, Design]
) -> tuple[str, ...]:
    """Return the components of a mixture that are told apart by their order."""
    free = tuple(name for name in main if predictors[name].width)
    if family.order == "mu" and free != main:
        raise FormulaError(
            "Components can be ordered only if each mu has a population-level effect. Give "
            "bl.mixture order='none'."
        )
    is_usual = family.order is None and len(set(family.components)) == 1
    return free if len(free) > 1 and (family.order == "mu" or is_usual) else ()


def _check_whole(model: CheckedModel) -> None:
    weights = model.response.weights
    vectors = [(model.response_name, model.response.y), ("weights()", weights)]
    for name, values in [*vectors, *(("offset()", one) for one in model.encoded.offset.values())]:
        if values is not None:
            check_magnitude(values.reshape(-1, 1), [name], too_small=True)
    if weights is not None and not weights.any():
        raise DataError(f"weights({model.coding.weights}) is zero in every row. Check the column.")
    for one in model.family.auxiliary:
        if one.is_delay and model.fixed.get(one.name, 0) >= (least := model.response.earliest):
            raise DataError(
                f"{one.name} = {model.fixed[one.name]:g}, but {model.response_name} is as early as "
                f"{least:g}. Lower it, check that both are in one unit, or drop the earlier rows."
            )
    names = [name for parameter in model.parameters for name in parameter.elements]
    if clashes := [name for name, count in Counter(names).items() if count > 1]:
        raise DataError(f"Two parameters would both be named {listing(clashes)}. Rename a column.")
