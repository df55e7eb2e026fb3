"""The second half of the `model` block: the linear predictors, and the likelihood."""

from collections.abc import Iterator

from bayeslogit.families.tuned import Estimate, Observations, Rows, Written
from bayeslogit.program.linear import StanPredictors
from bayeslogit.program.unknowns import Unknowns
from bayeslogit.util.stan_source import StanSource, number, span


def likelihood_statements(
    unknowns: Unknowns, rows: Rows, estimate: Estimate, source: StanSource
) -> Iterator[str]:
    spec, others = unknowns.spec, unknowns.parameters
    predicted = {n: f"{others[n].link.name}_{n}" for n in others if n in unknowns.coefficients}
    values = {name: number(spec.fixed[name]) if name in spec.fixed else name for name in others}
    values |= {name: others[name].link.stan.format(own) for name, own in predicted.items()}
    categories = len(spec.response.categories)
    seen = Observations(rows, spec.link, categories, values, predicted, source, estimate)
    tuned = spec.family.tuned
    kept, statements = (tuned and tuned(seen)) or _row_by_row(unknowns, seen)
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
        yield f"vector[N] eta = {linear[unknowns.main[0]]};"
    for name, own in predicted.items():
        yield f"vector[N] {own} = {linear[name]};"
    if spec.threshold_priors:
        yield f"vector[{categories - 1}] thresholds = {span('b', unknowns.thresholds)};"
    yield from statements


def _row_by_row(unknowns: Unknowns, seen: Observations) -> Written:
    spec, rows = unknowns.spec, seen.rows
    is_discrete = "_lpmf(" in spec.family.stan
    y = seen.by_row("y", rows.y.astype(int) if is_discrete else rows.y)
    eta = "eta[n]'" if spec.family.response.eta_by_category else "eta[n]"
    values = dict(seen.values)
    for name, own in seen.linear.items():
        values[name] = unknowns.parameters[name].link.stan.format(f"{own}[n]")
    values[spec.family.parameters[0].name] = spec.link.stan.format(eta)
    density = spec.family.stan.format(
        y=f"{y}[n]", eta=eta, link=spec.link.name, **{k: _bracketed(v) for k, v in values.items()}
    )
    return rows.source, [
        "for (n in 1:N) {",
        f"  target += {seen.weights(rows)}[n] * {density};",
        "}",
    ]


def _bracketed(text: str) -> str:
    return f"({text})" if " " in text or text.startswith("-") else text
