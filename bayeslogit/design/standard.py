"""A design's coefficients as standardised effects, which no unit, origin or coding can change.

Picture the variables as crossed in full, with a factor's levels equally common and each number
distributed as in the data. Any linear predictor then splits, as in an analysis of variance, into
its level, main effects and interactions. Each of those is a few orthonormal contrasts.
"""

from dataclasses import dataclass
from functools import reduce
from itertools import combinations

import numpy as np
from scipy import linalg

from bayeslogit.design.labels import known_codes, label_text
from bayeslogit.design.limits import check_magnitude
from bayeslogit.design.matrices import Design, Part
from bayeslogit.design.variables import Evaluator
from bayeslogit.formula import Node, names_in

_Source = tuple[str, ...]  # The data's columns behind some variables, such as x and I(x^2).
_Parts = tuple[Part, ...]
_ROUNDING = 1e-12


@dataclass(frozen=True, eq=False)
class Effect:
    """Contrasts of the coefficients. A value of 1 moves the linear predictor by about 1.

    That is for each SD of a number, and between two levels of a factor.
    """

    contrasts: np.ndarray  # (contrast, column)
    is_level: bool  # It is the predictor's mean over the data.


@dataclass(frozen=True, eq=False)
class _Split:
    """Columns made from one source, as their means and their parts on orthonormal contrasts."""

    means: np.ndarray
    deviations: np.ndarray  # (contrast, column)

    def taken(self, columns: np.ndarray) -> _Split:
        return _Split(self.means[columns], self.deviations[:, columns])


def standard_effects(
    design: Design, evaluator: Evaluator, weights: np.ndarray, free: np.ndarray
) -> list[Effect]:
    """Return effects that determine the `free` coefficients, given the others.

    `weights` says how many trials each row stands for.
    """
    X, terms = design.matrix(evaluator), _split_terms(design, evaluator, weights)
    crossings = {
        sources
        for term in terms
        for degree in range(len(term))
        for sources in combinations(sorted(term), degree + 1)
    }
    shares = weights / weights.sum()
    sizes = np.sqrt(shares @ X**2)
    means = _without_rounding(shares @ X, sizes)
    effects, directions = [], np.eye(design.width)[:, free]
    # From the top down, since an interaction's columns hold parts of the effects below it.
    # None stands for what is left, which is collinear and has no effect at all.
    for sources in [*sorted(crossings, key=lambda one: (-len(one), one)), (), None]:
        if not directions.size:
            break
        if sources is None:
            contrasts = np.diag(np.where(sizes > 0, sizes, 1))
        else:
            contrasts = _crossed(design, terms, sources) if sources else means[None]
        contrasts, directions = _determining(contrasts, directions)
        if len(contrasts):
            effects.append(Effect(contrasts, is_level=sources == ()))
    return effects


def moments(values: np.ndarray, weights: np.ndarray) -> tuple[float, float]:
    """Return the mean and the SD of the values, each repeated `weights` times."""
    mean = np.average(values, weights=weights)
    variance = np.average((values - mean) ** 2, weights=weights)
    return float(mean), float(np.sqrt(variance * _bessel(weights)))


def median_and_sd(values: np.ndarray, weights: np.ndarray) -> tuple[float, float]:
    """As `moments`. Values that never vary get their own size for an SD, or 1."""
    below, above = (
        sign * np.quantile(sign * values, 0.5, weights=weights, method="inverted_cdf")
        for sign in (1, -1)
    )
    median = float(below + above) / 2
    varies = np.ptp(values[weights > 0]) > 0
    return median, moments(values, weights)[1] if varies else abs(median) or 1.0


def _bessel(weights: np.ndarray) -> float:
    return 1 + 1 / max(weights.sum() - 1, 1)


def _without_rounding(values: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    return np.where(np.abs(values) > _ROUNDING * sizes, values, 0)


def _determining(contrasts: np.ndarray, directions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the contrasts that the directions can move, and the directions that move none."""
    moved = _without_rounding(contrasts @ directions, np.abs(contrasts) @ np.abs(directions))
    sizes = np.linalg.norm(moved, axis=0)
    moving = sizes > 0
    if not moving.any():
        return contrasts[:0], directions
    moved = moved[:, moving] / sizes[moving]
    left, singular, right = np.linalg.svd(moved, full_matrices=len(moved) < moving.sum())
    rank = int(np.sum(singular > _ROUNDING * singular[0]))
    still = (directions[:, moving] / sizes[moving]) @ _without_rounding(right[rank:].T, np.ones(1))
    kept = contrasts if rank == len(contrasts) else left[:, :rank].T @ contrasts
    return kept, np.hstack([directions[:, ~moving], still])


def _crossed(
    design: Design, terms: list[dict[_Source, _Split]], sources: tuple[_Source, ...]
) -> np.ndarray:
    """Return each column's part in the interaction of these sources."""
    parts = [
        (
            columns,
            reduce(linalg.khatri_rao, [term[source].deviations for source in sources])
            * np.prod([term[other].means for other in term if other not in sources], axis=0),
        )
        for term, columns in zip(terms, design.slices, strict=True)
        if all(source in term for source in sources)
    ]
    contrasts = np.zeros((len(parts[0][1]), design.width))
    for columns, part in parts:
        contrasts[:, columns] = part
    return contrasts


def _sources(design: Design) -> dict[Node, _Source]:
    """Group the variables that share a column of the data, and so cannot be crossed."""
    nodes = dict.fromkeys(part.node for term in design.parts for part in term)
    joined: dict[str, set[str]] = {}
    for node in nodes:
        shared = set[str]().union(*(joined.get(name, {name}) for name in names_in(node)))
        joined |= dict.fromkeys(shared, shared)
    return {
        node: tuple(sorted(joined[names[0]])) if (names := names_in(node)) else () for node in nodes
    }


def _split_terms(
    design: Design, evaluator: Evaluator, weights: np.ndarray
) -> list[dict[_Source, _Split]]:
    """Return for each term, by source, the factor that the source gives each of its columns."""
    source_of = _sources(design)
    by_term: list[dict[_Source, _Parts]] = []
    by_source: dict[_Source, dict[_Parts, None]] = {}
    for term in design.parts:
        by_term.append({})
        for source in dict.fromkeys(source_of[part.node] for part in term):
            by_term[-1][source] = parts = tuple(p for p in term if source_of[p.node] == source)
            by_source.setdefault(source, {})[parts] = None
    splits: dict[_Parts, _Split] = {}
    for products in by_source.values():
        # Simplest first, so that powers become orthogonal polynomials however they were written.
        simplest_first = sorted(products, key=_complexity)
        own = Design(tuple(simplest_first), intercept=False, centred=False)
        whole = _split(own, evaluator, weights)
        for parts, columns in zip(own.parts, own.slices, strict=True):
            splits[parts] = whole.taken(np.arange(own.width)[columns])
    return [
        {source: splits[parts].taken(_positions(term, parts)) for source, parts in found.items()}
        for term, found in zip(design.parts, by_term, strict=True)
    ]


def _complexity(parts: _Parts) -> tuple[int, list[str]]:
    nodes = [part.node for part in parts]
    return sum(1 for node in nodes for _ in node.walk()), sorted(map(str, nodes))


def _positions(term: _Parts, parts: _Parts) -> np.ndarray:
    """Return for each of a term's columns the column that some of its parts alone would give."""
    shape = [len(part.suffixes) for part in term]
    indices = np.unravel_index(np.arange(np.prod(shape)), shape, order="F")
    own = [term.index(part) for part in parts]
    return np.ravel_multi_index([indices[i] for i in own], [shape[i] for i in own], order="F")


def _split(design: Design, evaluator: Evaluator, weights: np.ndarray) -> _Split:
    values = design.matrix(evaluator)
    check_magnitude(values, design.columns, too_small=True)
    if (rows := _a_row_for_each_level(design, evaluator, values, weights)) is not None:
        levels = values[rows]
        contrasts = np.sqrt(2) * linalg.helmert(len(rows)) @ levels
        return _split_exactly(levels.mean(axis=0), contrasts, np.ptp(levels, axis=0))
    shares = weights / weights.sum()
    # Subtracting a row first makes a constant column exactly zero.
    first = values[weights.argmax()]
    deviations = values - first
    shift = shares @ deviations
    deviations = (deviations - shift) * np.sqrt(shares * _bessel(weights))[:, None]
    contrasts = np.asarray(np.linalg.qr(deviations, mode="r"))
    return _split_exactly(first + shift, contrasts, np.linalg.norm(contrasts, axis=0))


def _split_exactly(means: np.ndarray, contrasts: np.ndarray, sizes: np.ndarray) -> _Split:
    """Rounding in place of a zero would pass for an effect, and make the prior singular."""
    return _Split(_without_rounding(means, sizes), _without_rounding(contrasts, sizes))


def _a_row_for_each_level(
    design: Design, evaluator: Evaluator, values: np.ndarray, weights: np.ndarray
) -> np.ndarray | None:
    """Return None unless the source is one factor, or takes two values and so acts as one."""
    part = design.parts[0][0]
    if part.levels and all(other.node == part.node for term in design.parts for other in term):
        codes = known_codes(evaluator.values(part.node), part.levels, str(part.node))
        # By label, so that the order in which the levels were declared plays no part.
        order = np.argsort([label_text(level) for level in part.levels], kind="stable")
        return np.unique(codes, return_index=True)[1][order]
    (used,) = np.nonzero(weights)
    others = used[(values[used] != values[used[0]]).any(axis=1)]
    if len(others) and (values[others] == values[others[0]]).all():
        return np.array([used[0], others[0]])
    return None
