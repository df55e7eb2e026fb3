"""How large each column's coefficient may be, whatever the units and origins of the data."""

import math
from dataclasses import dataclass

import numpy as np

from bayeslogit.design.limits import check_magnitude
from bayeslogit.design.matrices import Design, crossed
from bayeslogit.design.variables import Evaluator
from bayeslogit.formula import Node, names_in

_Piece = tuple[Node, str]  # one column of one variable
_NEGLIGIBLE = 1e-7


@dataclass(frozen=True, eq=False)
class ColumnScales:
    """Facts about a design's columns that default priors need."""

    # The coefficient's size if each term moves the linear predictor by one, per SD of each number.
    sizes: np.ndarray
    # Whether the coefficient is the predictor's level: an intercept, or a cell mean in its place.
    is_level: np.ndarray


def column_scales(design: Design, evaluator: Evaluator, *, centred: bool) -> ColumnScales:
    """Size the coefficients as if every number were standardised, and convert back.

    In `x * f`, the coefficient of `f` is its effect at x = 0. The further that is from the data,
    the more of the interaction it takes in, so the larger it may be. A `centred` intercept is
    the level at the data's own centre, and takes in nothing.
    """
    moments = _moments(design, evaluator)
    columns: list[frozenset[_Piece]] = [frozenset()] * design.intercept
    for term in design.parts:
        pieces = [[(part.node, end) for end in part.suffixes] for part in term]
        columns += map(frozenset, crossed(pieces))
    sizes = dict.fromkeys(columns, 0.0)
    by_factors: dict[frozenset[_Piece], list[frozenset[_Piece]]] = {}
    for column in sizes:
        by_factors.setdefault(column.difference(moments), []).append(column)
    for relatives in by_factors.values():
        for higher in relatives:
            size = math.prod(1 / moments[piece][1] for piece in higher if piece in moments)
            for lower in filter(higher.issuperset, relatives):
                shift = math.prod(moments[piece][0] for piece in higher - lower)
                sizes[lower] = math.hypot(sizes[lower], size * shift)
    if centred and design.intercept:
        sizes[frozenset()] = 1.0
    return ColumnScales(np.array([sizes[column] for column in columns]), _levels(design))


def _levels(design: Design) -> np.ndarray:
    is_level = np.zeros(design.width, dtype=bool)
    if design.intercept:
        is_level[0] = True
        return is_level
    for term, columns in zip(design.parts, design.slices, strict=True):
        if all(part.coding == "full" for part in term):
            is_level[columns] = True
            break
    return is_level


def _moments(design: Design, evaluator: Evaluator) -> dict[_Piece, tuple[float, float]]:
    """Return the mean and the spread of each numeric piece."""
    by_inputs: dict[frozenset[str], dict[_Piece, np.ndarray]] = {}
    for part in dict.fromkeys(part for term in design.parts for part in term if not part.levels):
        pieces = by_inputs.setdefault(frozenset(names_in(part.node)), {})
        matrix = part.matrix(evaluator)
        check_magnitude(matrix, part.names(verbatim=True), too_small=True)
        for end, values in zip(part.suffixes, matrix.T, strict=True):
            pieces[part.node, end] = values
    moments = {}
    for pieces in by_inputs.values():
        shares = _own_shares(np.array(list(pieces.values())))
        for (piece, values), share in zip(pieces.items(), shares, strict=True):
            moments[piece] = float(values.mean()), _spread(values) * share
    return moments


def _spread(values: np.ndarray) -> float:
    low, high = float(values.min()), float(values.max())
    if low == high:
        return abs(low) or 1.0
    # Two values are a factor by another name, so the step between them is the unit.
    return high - low if ((values == low) | (values == high)).all() else float(values.std(ddof=1))


def _own_shares(pieces: np.ndarray) -> np.ndarray:
    """Return the share of each piece's SD that the others do not explain.

    Far from zero, `x` and `I(x^2)` are nearly one line, and a bend needs large coefficients.
    """
    if len(pieces) > 1 and np.ptp(pieces, axis=1).all():
        variances, axes = np.linalg.eigh(np.corrcoef(pieces))
        if variances[0] > _NEGLIGIBLE**2:
            return (axes**2 / variances).sum(axis=1) ** -0.5
    return np.ones(len(pieces))
