"""The second half of the `model` block: the linear predictors, and the likelihood."""

from collections.abc import Iterator

import numpy as np

from bayeslogit.families.mixtures import own_link
from bayeslogit.families.stan_rows import Sheet, StanRows
from bayeslogit.families.tuned import Estimate, Observations, Rows, Written
from bayeslogit.program.linear import StanPredictors
from bayeslogit.program.rows import known_by_row
from bayeslogit.program.unknowns import Unknowns
from bayeslogit.util.distinct import first_alike
from bayeslogit.util.stan_source import StanSource, number, span


def likelihood_statements(
    unknowns: Unknowns, rows: Rows, estimate: Estimate, source: StanSource
) -> Iterator[str]:
    spec, others = unknowns.spec, unknowns.parameters
    predicted = {n: f"{others[n].link.name}_{n}" for n in others if n in unknowns.coefficients}
    values = {name: number(spec.fixed[name]) if name in spec.fixed else name for name in others}
    values |= {name: others[name].link.stan.format(own) for name, own in predicted.items()}
    values |= {name: values[other] for name, other in spec.tied.items()}
    by_row = predicted | {
        n: predicted[other] for n, other in spec.tied.items() if other in predicted
    }
    categories = len(spec.response.categories)
    seen = Observations(rows, spec.link, categories, values, by_row, source, estimate)
    tuned = spec.family.tuned
    kept, statements = (tuned and tuned(seen)) or _by_vector(unknowns, seen)
    source.declarations.insert(0, "int N;  // rows")
    source.data["N"] = len(kept)

    linear = StanPredictors(unknowns, kept, source)
    yield from linear.statements
    if spec.family.response.eta_by_category:
        yield f"matrix[N, {categories}] eta;"
        yield "eta[:, 1] = zeros_vector(N);"
        for column, name in enumerate(unknowns.main, start=2):
            yield f"eta[:, {column}] = {linear[name]};"
    else:
        for name in unknowns.main:
            yield f"vector[N] {_eta(name)} = {linear[name]};"
    for name, own in predicted.items():
        yield f"vector[N] {own} = {linear[name]};"
    if spec.threshold_priors:
        yield f"vector[{categories - 1}] thresholds = {span('b', unknowns.thresholds)};"
    yield from statements


def _eta(predictor: str) -> str:
    return predictor.replace("mu", "eta")


def _by_vector(unknowns: Unknowns, seen: Observations) -> Written:
    """Write the family's own form. Observations share a row of it where the family allows."""
    spec, rows, source = unknowns.spec, seen.rows, seen.source
    family, known = spec.family, {n: x[rows.source] for n, x in known_by_row(spec).items()}
    first, place = np.unique(
        first_alike([rows.cell, family.pooled_by(rows.y, known)]), return_inverse=True
    )
    owners = zip(unknowns.main, family.components or [family], strict=False)
    linear = {name: (_eta(name), own_link(one, spec.link)) for name, one in owners}
    if family.response.eta_by_category:
        linear = {"mu": ("eta", spec.link)}
    linear |= {name: (own, unknowns.parameters[name].link) for name, own in seen.linear.items()}
    constants = {n: _bracketed(text) for n, text in seen.values.items() if n not in linear}
    sheet = Sheet(source, {name for name, _ in linear.values()})
    for name in (*sheet.vectors, *spec.scalars):
        source.name(name)
    every = StanRows(sheet, rows.y, rows.weight, place, known, constants, linear)
    density, weights = family.stan_density(every), np.bincount(place, rows.weight)
    total = f"sum({density})"
    if (weights != 1).any():
        total = f"dot_product({seen.by_row('weight', weights)}, {density})"
    return rows.source[first], [*sheet.statements, f"target += {total};"]


def _bracketed(text: str) -> str:
    return f"({text})" if " " in text or text.startswith("-") else text
