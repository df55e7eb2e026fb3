"""Write the linear predictors as a very sparse matrix times a table of shared values.

A gradient's cost is mostly the matrix's entries. So a coefficient whose column a block already
has is folded into that block's effects, and a block with few distinct stimuli is multiplied out
once for each pair of stimulus and level. See linear.stan.
"""

from typing import Any

import numpy as np
from scipy import sparse

from bayeslogit.sampler.ragged import stacked
from bayeslogit.sampler.rows import distinct
from bayeslogit.sampler.unknowns import Unknowns

# What an entry of a block's table costs, in entries of the sparse matrix: in itself, and for each
# of the block's coefficients.
_TABLE_COST = 0.5
_PRODUCT_COST = 0.1


def tabulate(unknowns: Unknowns, source: np.ndarray) -> tuple[sparse.csr_array, dict[str, Any]]:
    """Return the matrix that gives the stacked predictors at these rows, and the table's data."""
    spec = unknowns.spec
    n_predictors = len(spec.predictors)
    offsets = np.concatenate([predictor.offset[source] for predictor in spec.predictors])
    fold, unfolded = _fold(unknowns, source)
    X, by_X = _distinct_nonzero(unfolded)
    by_effects, by_tables, stimuli = [], [], []
    for block in spec.blocks:
        direct = unknowns.group_design(block, source, n_predictors)
        rows, by_stimulus = _distinct_nonzero(unknowns.block_design(block, source))
        size = len(rows) * len(block.levels)
        cost = size * (_TABLE_COST + _PRODUCT_COST * rows.shape[1]) + by_stimulus.nnz
        if cost < direct.nnz:
            row, stimulus = by_stimulus.nonzero()
            column = block.codes[source[row % len(source)]] * len(rows) + stimulus
            by_tables.append(
                sparse.csr_array((by_stimulus.data, (row, column)), (len(offsets), size))
            )
            direct = sparse.csr_array(direct.shape)
        else:
            rows = rows[:0]
        by_effects.append(direct)
        stimuli.append(rows)
    parts = [sparse.csr_array(offsets[:, None]), *by_effects, by_X, *by_tables]
    return sparse.hstack(parts, format="csr"), {
        "fold": fold,
        "n_unfolded": len(X),
        "X": X,
        "n_stimuli": [len(rows) for rows in stimuli],
        "stimuli": stacked(stimuli),
    }


def _distinct_nonzero(design: np.ndarray) -> tuple[np.ndarray, sparse.csr_array]:
    """Return a stacked design's distinct rows, but for zeros, and the matrix that picks them."""
    design = design.reshape(design.shape[0] * design.shape[1], design.shape[2])
    (used,) = np.nonzero(design.any(axis=1))
    first, position = distinct(design[used])
    picker = sparse.csr_array((np.ones(len(used)), (used, position)), (len(design), len(first)))
    return design[used[first]], picker


def _fold(unknowns: Unknowns, source: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Split x's design into what can be added to u, and the rest."""
    spec = unknowns.spec
    fold = np.zeros((unknowns.Q, unknowns.P))
    unfolded = unknowns.centred_design(source)
    for d, predictor in enumerate(spec.predictors):
        place, means = unknowns.coefficients[predictor.name], unknowns.column_means[predictor.name]
        ones = _as_effects(unknowns, d, np.ones(len(source)), source)
        for column, mean, p in zip(
            predictor.X.T, means, range(place.start, place.stop), strict=True
        ):
            effects = _as_effects(unknowns, d, column[source], source)
            if effects is not None and (ones is not None or mean == 0):
                fold[:, p] = effects if ones is None else effects - mean * ones
                unfolded[d, :, p] = 0
    return fold, unfolded


def _as_effects(
    unknowns: Unknowns, predictor: int, column: np.ndarray, source: np.ndarray
) -> np.ndarray | None:
    """Return a u that adds this column to a predictor, if one of a block's coefficients can."""
    for block, place in zip(unknowns.spec.blocks, unknowns.effects, strict=True):
        codes, n_levels = block.codes[source], len(block.levels)
        for m in np.flatnonzero(unknowns.owners(block) == predictor):
            z = block.Z[source, m]
            multiple, used = np.zeros(n_levels), z != 0
            multiple[codes[used]] = column[used] / z[used]
            if np.all(np.abs(multiple[codes] * z - column) <= 1e-14 * np.abs(column)):
                u = np.zeros(unknowns.Q)
                u[place][m * n_levels : (m + 1) * n_levels] = multiple
                return u
    return None
