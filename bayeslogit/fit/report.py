"""What a model or a fit shows when printed."""

from __future__ import annotations

from typing import TYPE_CHECKING

import pandas as pd

from bayeslogit.model import Layout
from bayeslogit.posterior.labels import listed
from bayeslogit.posterior.parameters import population_effects

if TYPE_CHECKING:
    from bayeslogit.fit.bayesian import Fit


def _lines(facts: dict[str, str]) -> str:
    return "\n".join(f"{name + ':':<9}{text}" for name, text in facts.items() if text)


def _modelled(layout: Layout) -> str:
    family, categories, name = layout.family, layout.response.categories, layout.response_name
    if family.kind == "binary":
        return "successes among trials" if family.has_trials else f"P({name} = {categories[1]!r})"
    if family.kind == "ordinal":
        return "categories in the order " + listed(categories)
    if family.kind == "nominal":
        return f"{listed(categories[1:])} against the reference {categories[0]!r}"
    return ""


def _coding(layout: Layout) -> str:
    def describe(name: str, levels: tuple[object, ...]) -> str:
        if layout.contrasts[name] == "sum":
            return f"{name} sum ({listed(levels[:-1], most=6)} against the mean)"
        return f"{name} treatment (against {levels[0]!r})"

    return "; ".join(describe(name, levels) for name, levels in layout.factors.items())


def model_heading(layout: Layout) -> str:
    links = [f"{layout.link.name} link"]
    for parameter in layout.family.parameters:
        if parameter.name in layout.predictors:
            links.append(f"{parameter.link.name} link for {parameter.name}")
    sizes = [f"{len(layout.index)} rows"]
    sizes += [f"{len(group.levels)} levels of {name}" for name, group in layout.groups.items()]
    return _lines(
        {
            "Formula": "; ".join(layout.formulas),
            "Family": ", ".join([layout.family.name, *links]),
            "Models": _modelled(layout),
            "Coding": _coding(layout),
            "Data": ", ".join(sizes),
        }
    )


def fit_parts(fit: Fit) -> list[str | pd.DataFrame]:
    """Return the heading, the summary's sections and the diagnostics."""
    layout, (chains, draws) = fit.layout, fit.summariser.shape
    run = f"{chains} chains of {draws}" + f", seed {fit.seed}" * (fit.seed is not None)
    run += ", from the PRIOR ONLY" * fit.prior_only
    parts: list[str | pd.DataFrame] = [model_heading(layout), _lines({"Draws": run})]

    sections = {"Population-level effects": list(population_effects(layout, fit.sets))}
    for block in layout.blocks:
        names = sections.setdefault(f"Group-level effects of {block.group}", [])
        names += [*layout.sd_names(block), *layout.cor_names(block)]
    sections["Family parameters"] = list(layout.constants)
    table = fit.summary().rename_axis(None)
    for column in ("ess_bulk", "ess_tail"):
        table[column] = table[column].map("{:.0f}".format)
    for title, names in sections.items():
        if names:
            parts += [f"\n{title}", table.loc[names]]
    return [*parts, f"\n{fit.diagnostics!r}"]
