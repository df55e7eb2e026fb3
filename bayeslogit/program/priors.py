"""The first half of the `model` block: the priors, by name. It knows nothing of coordinates."""

from collections.abc import Iterable, Iterator
from itertools import groupby

import numpy as np

from bayeslogit.model.coefficient_prior import CoefficientPrior
from bayeslogit.priors.distribution import Distribution
from bayeslogit.program.names import Names
from bayeslogit.program.unknowns import Unknowns
from bayeslogit.util.stan_source import StanSource, commented, number, span


def prior_statements(unknowns: Unknowns, source: StanSource, names: Names) -> Iterator[str]:
    spec = unknowns.spec
    thresholds = [f"{names.thresholds}[{n + 1}]" for n in range(len(spec.threshold_priors))]
    yield from _coefficient_priors(spec.coefficient_prior, names.coefficients + thresholds, source)
    if len(spec.coefficient_prior.ordered):
        yield "// The intercepts at the columns' means are held in order"
    for name, law in spec.scalars.items():
        yield _statement(name, law)
    for n, component in enumerate(unknowns.components, start=1):
        group = names.groups[spec.blocks.index(component.block)]
        laws = component.covariance.sd_priors
        for place in _runs(laws):
            sds = f"sd_{n}" if len(set(laws)) == 1 else _some(f"sd_{n}", place)
            yield _statement(sds, laws[place.start], f"over {group}")
        if lkj := component.covariance.cor_prior:
            yield f"L_{n} ~ {lkj.stan};"
        yield f"to_vector(z_{n}) ~ std_normal();"


def _statement(variable: str, law: Distribution, about: str = "") -> str:
    if law.stan is None:
        return f"// {variable} is {law}{about and ': '}{about}"
    if (law.lb, law.ub) != (-np.inf, np.inf):
        about = f"{about}{about and ', '}held between {law.lb:g} and {law.ub:g}"
    return commented(f"{variable} ~ {law.stan};", about)


def _some(vector: str, place: slice) -> str:
    return f"{vector}[{place.stop}]" if place.stop - place.start == 1 else span(vector, place)


def _runs(values: Iterable[object]) -> Iterator[slice]:
    start = 0
    for _, run in groupby(values):
        yield slice(start, start := start + len(list(run)))


def _coefficient_priors(
    prior: CoefficientPrior, names: list[str], source: StanSource
) -> Iterator[str]:
    def about(rows: np.ndarray) -> str:
        """Name the coefficients that these rows are made of, or an intercept alone."""
        own = [names[i] for i in np.flatnonzero(prior.matrix[rows].any(axis=0))]
        if rows.max() < len(names) and (prior.matrix[rows, rows] == 1).all():
            own = [names[i] for i in rows]
        elif len(rows) == 1 and prior.matrix[rows[0], names.index(own[0])] == 1:
            own = own[:1]
        return ", ".join(own if len(own) <= 4 else [own[0], "...", own[-1]])

    size = len(prior.matrix)
    is_alone = np.bincount(prior.batches, minlength=size)[prior.batches] == 1
    is_plain = is_alone & (prior.matrix == np.eye(size, len(names))).all(axis=1)
    laws = list(map(prior.law, range(size)))
    for place in _runs([law if plain else None for law, plain in zip(laws, is_plain, strict=True)]):
        if is_plain[place.start]:
            yield _statement(_some("b", place), laws[place.start], about(np.arange(size)[place]))
    if is_plain.all():
        return
    (rows,) = np.nonzero(~is_plain)
    rows = rows[np.argsort(prior.batches[rows], kind="stable")]
    matrix = source.declare("to_effect", prior.matrix[rows])
    yield "// Intercepts at the columns' means and, under default priors, standardised effects"
    yield f"vector[{len(rows)}] effect = {matrix} * b;"
    for place in _runs([laws[i] if is_alone[i] else prior.batches[i] for i in rows]):
        own, effects = rows[place], span("effect", place)
        if is_alone[own[0]]:
            yield _statement(_some("effect", place), laws[own[0]], about(own))
            continue
        centre = f"[{', '.join(map(number, prior.centre[own]))}]'"
        centre = centre if prior.centre[own].any() else f"zeros_vector({len(own)})"
        df, scale = number(prior.df[own[0]]), number(prior.scale[own[0]])
        law = (
            f"normal({centre}, {scale})" if df == "inf" else f"spherical_t({df}, {centre}, {scale})"
        )
        yield commented(f"{effects} ~ {law};", about(own))
