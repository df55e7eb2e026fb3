"""The lines that say what a model is, above any fit's summary."""

from bayeslogit.model import CheckedModel
from bayeslogit.results.meanings import coding_lines

_MARGIN = 9


def success_label(model: CheckedModel) -> str:
    """Say which probability a binary model gives."""
    return model.family.response.mean_labels(model.response_name, model.response.categories)[0]


def fact_lines(facts: dict[str, str]) -> str:
    return "\n".join(f"{name + ':':<{_MARGIN}}{text}" for name, text in facts.items() if text)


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
            "Models": model.family.response.heading(model.response_name, model.response.categories),
            "Coding": ("\n" + " " * _MARGIN).join(coding_lines(model)),
            "Data": ", ".join(sizes),
        }
    )
