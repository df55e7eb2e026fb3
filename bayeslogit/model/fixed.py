"""The later formulas with an equals sign: parameters that are fixed, or tied to another."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from bayeslogit.errors import FormulaError
from bayeslogit.families import Family, FamilyParameter, Link
from bayeslogit.families.mixtures import own_link, share_names, stick_names, to_sticks
from bayeslogit.formula.formulas import Formulas, parse_formulas
from bayeslogit.util.messages import listing


def require_parameters(names: Iterable[str], family: Family, main: Sequence[str] = ()) -> None:
    """Refuse any name but the family's other parameters, and those in `main`."""
    count = len(family.components)
    allowed = [*main, *(one.name for one in family.auxiliary if one.name not in stick_names(count))]
    if unknown := [name for name in names if name not in allowed]:
        hint = " Beside se(), `sigma` needs se(..., sigma = TRUE)." * (
            "se" in family.form.additions
        )
        listed = listing(dict.fromkeys([*allowed, *share_names(count)]), 30) or "none"
        raise FormulaError(
            f"A later formula names {listing(unknown)}, which is not a parameter of this "
            f"{family.name} model. Its parameters are: {listed}.{hint}"
        )


def settled(formulas: Formulas, family: Family, link: Link) -> Formulas:
    """Return the formulas with only the family's other parameters fixed or tied.

    A fixed `mu` becomes an offset, fixed shares become sticks, and a tie leads straight to a
    parameter that is estimated.
    """
    fixed, others, main = dict(formulas.fixed), dict(formulas.others), formulas.main
    owners = {f"mu{k + 1}": one for k, one in enumerate(family.components)} or {"mu": family}
    for name in (name for name in owners if name in fixed and not family.response.mean_by_category):
        with np.errstate(all="ignore"):
            level = float(own_link(owners[name], link).apply(np.array(fixed[name])))
        if not np.isfinite(level):
            raise FormulaError(
                f"{name} = {fixed[name]:g} is out of range. Choose a value inside it."
            )
        side = parse_formulas(f"y ~ 0 + offset({level!r})").main
        if name != "mu":
            others[name] = side
        elif main.population.terms or main.groups or main.offsets:
            raise FormulaError("mu is fixed, so the main formula can have no terms. Write y ~ 1.")
        else:
            main = side
        del fixed[name]
    shares = {n: fixed.pop(n) for n in share_names(len(family.components)) if n in fixed}
    require_parameters([*fixed, *formulas.tied, *formulas.tied.values()], family)
    fixed |= _fixed_sticks(shares, family) if shares else {}
    tied = {name: _source(name, formulas, family) for name in formulas.tied}
    fixed |= {name: fixed[other] for name, other in tied.items() if other in fixed}
    tied = {name: other for name, other in tied.items() if name not in fixed}
    return replace(formulas, main=main, others=others, fixed=fixed, tied=tied)


def _fixed_sticks(shares: dict[str, float], family: Family) -> dict[str, float]:
    names = share_names(len(family.components))
    values = np.array([shares.get(name, 1 - sum(shares.values())) for name in names])
    if len(shares) < len(names) - 1 or family.form.predicted_shares or not (values > 0).all():
        raise FormulaError(
            f"To fix the shares {listing(names)}, give all of them values above zero, or all but "
            "one values that sum to less than 1."
        )
    return {name: float(value) for name, value in to_sticks(values / values.sum()).items()}


def _source(name: str, formulas: Formulas, family: Family) -> str:
    """Follow a parameter's ties to their end."""
    parameters, path = {one.name: one for one in family.auxiliary}, [name]
    while path[-1] in formulas.tied:
        if formulas.tied[path[-1]] in path:
            raise FormulaError(
                f"{' = '.join([*path, name])} goes in a circle. Drop one of the ties."
            )
        path.append(formulas.tied[path[-1]])
    own, other = parameters[name], parameters[path[-1]]

    def unit(one: FamilyParameter) -> tuple[object, ...]:
        return one.bounds, one.is_delay, one.size is None and not one.is_scale

    if unit(own) != unit(other):
        raise FormulaError(
            f"{name} cannot be tied to {other.name}, which has another range or unit. Fix it at a "
            "number, or give it a formula."
        )
    return other.name


def fixed_values(formulas: Formulas, family: Family) -> dict[str, float]:
    fixed = {}
    for parameter in family.auxiliary:
        value = formulas.fixed.get(parameter.name, parameter.fixed)
        if value is None or parameter.name in {*formulas.others, *formulas.tied}:
            continue
        if not parameter.admits(value):
            low, high = parameter.bounds
            raise FormulaError(
                f"{parameter.name} = {value:g} is out of range. Choose a value between {low:g} "
                f"and {high:g}."
            )
        fixed[parameter.name] = value
    rates = [one.name for one in family.asymptotes if one.name in fixed]
    if sum(fixed[name] for name in rates) >= 1:
        raise FormulaError(f"{' + '.join(rates)} must be less than 1. Lower one of them.")
    return fixed
