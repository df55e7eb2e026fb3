"""The lines that say what a model is, above any fit's summary."""

import numpy as np

from bayeslogit.families.measurements import Decision
from bayeslogit.formula import names_in
from bayeslogit.model import CheckedModel
from bayeslogit.results.meanings import coding_lines
from bayeslogit.util import digits

_MARGIN = 9
_MOST_SECONDS = 50  # No usual decision takes longer, or is over in fewer milliseconds.


def success_label(model: CheckedModel) -> str:
    """Say which probability a binary model gives."""
    return model.family.response.mean_labels(model.response_name, model.response.categories)[0]


def fact_lines(facts: dict[str, str]) -> str:
    return "\n".join(f"{name + ':':<{_MARGIN}}{text}" for name, text in facts.items() if text)


def _modelled(model: CheckedModel) -> str:
    if "low" not in (nodes := model.coding.known):
        return model.family.response.heading(model.response_name, model.response.categories)
    low, high = (
        str(nodes[end]) if names_in(nodes[end]) else digits.label(model.usual_known[end][0])
        for end in ("low", "high")
    )
    return f"a position between the ends {low} and {high}"


def _units(model: CheckedModel) -> str:
    response = model.family.response
    if not isinstance(response, Decision):
        return ""
    if np.median(response.observed(model.response)) < _MOST_SECONDS:
        return ""
    return (
        "the times look like milliseconds. For the usual scale of seconds, multiply the drift\n"
        f"{' ' * _MARGIN}rate by 31.62 (the root of 1000), and divide bs by 31.62 and ndt by 1000"
    )


def model_heading(model: CheckedModel) -> str:
    links = [f"{model.link.name} link"]
    for parameter in model.family.auxiliary:
        if parameter.name in model.predictors:
            links.append(f"{parameter.link.name} link for {parameter.name}")
    sizes = [f"{len(model.index)} rows"]
    sizes += [f"{len(group.levels)} levels of {name}" for name, group in model.groups.items()]
    return fact_lines(
        {
            "Formula": "; ".join(model.formulas),
            "Family": ", ".join([model.family.name, *links]),
            "Models": _modelled(model),
            "Units": _units(model),
            "Coding": ("\n" + " " * _MARGIN).join(coding_lines(model)),
            "Data": ", ".join(sizes),
        }
    )
