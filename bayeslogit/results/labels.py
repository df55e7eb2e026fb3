"""Building, selecting and aligning the labels of results."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from bayeslogit.errors import BayesLogitError
from bayeslogit.util.messages import listing

if TYPE_CHECKING:
    import xarray as xr


def axis(labels: Iterable[object], name: Hashable) -> pd.Index:
    """Return one named level. A label that is a tuple stays one label."""
    return pd.Index(list(labels), name=name, tupleize_cols=False)


def distinct(names: Iterable[Hashable], taken: Iterable[Hashable] = ()) -> list[Hashable]:
    """Return the names, with "_" added to each that is `taken` or came before."""
    used = list(taken)
    start = len(used)
    for name in names:
        while name in used:
            name = f"{name}_"
        used.append(name)
    return used[start:]


def product(axes: Sequence[pd.Index]) -> pd.Index:
    """Return every combination of the axes' labels; the last axis varies fastest."""
    if len(axes) == 1:
        return axes[0]
    places = np.indices([len(one) for one in axes]).reshape(len(axes), -1)
    levels, codes, names = [], [], []
    for one, place in zip(axes, places, strict=True):
        parts = one if isinstance(one, pd.MultiIndex) else pd.MultiIndex.from_arrays([one])
        levels += parts.levels
        codes += [code[place] for code in parts.codes]
        names += parts.names
    return pd.MultiIndex(levels=levels, codes=codes, names=distinct(names))


def split_product(labels: pd.Index) -> tuple[pd.Index, ...]:
    """Return an axis for each level if the labels are their product, and otherwise one axis."""
    axes = tuple(labels.unique(level) for level in range(labels.nlevels))
    whole = np.prod([len(one) for one in axes], dtype=float) == len(labels)
    return axes if whole and product(axes).equals(labels) else (labels,)


def select(labels: pd.Index, wanted: Mapping[Any, Any]) -> tuple[np.ndarray, pd.Index]:
    """Return the positions and labels chosen by a label, or a list of them, for each level."""
    positions = np.arange(len(labels))
    for name, choice in wanted.items():
        if name not in labels.names:
            raise BayesLogitError(
                f"There is no level {name!r}. Select by: {listing(labels.names)}."
            )
        codes, known = pd.factorize(labels.get_level_values(labels.names.index(name))[positions])
        chosen = axis(choice if _is_several(choice) else [choice], name).unique()
        if len(unknown := chosen[~chosen.isin(known)]):
            raise BayesLogitError(
                f"{name} has no label {listing(unknown, 20)}. It has: {listing(known, 20)}."
            )
        order = chosen.get_indexer(known)[codes]
        positions = positions[order >= 0][np.argsort(order[order >= 0], kind="stable")]
    settled = [name for name, choice in wanted.items() if not _is_several(choice)]
    kept = labels[positions]
    if isinstance(kept, pd.MultiIndex):
        kept = kept.remove_unused_levels()
    return positions, kept.droplevel(settled) if len(settled) < labels.nlevels else kept


def _is_several(choice: object) -> bool:
    return pd.api.types.is_list_like(choice) and not isinstance(choice, tuple)


def align(left: pd.Index, right: pd.Index) -> tuple[np.ndarray, np.ndarray, pd.Index]:
    """Pair two results' rows by the levels that they share; return both positions and the labels.

    A result of one row pairs with every row of the other.
    """
    everything = np.arange(max(len(left), len(right)))
    if left.names == right.names and left.equals(right):
        return everything, everything, left
    if len(right) == 1:
        return everything, np.zeros_like(everything), left
    if len(left) == 1:
        return np.zeros_like(everything), everything, right
    shared = [name for name in left.names if name in right.names]
    if not shared:
        raise BayesLogitError(
            f"These results share no level to be paired by: one has {listing(left.names)} and the "
            f"other {listing(right.names)}. Select a single row of one of them."
        )
    mine, theirs = distinct(["left", "right"], [*left.names, *right.names])
    pairs = pd.merge(
        left.to_frame(index=False).assign(**{str(mine): np.arange(len(left))}),
        right.to_frame(index=False).assign(**{str(theirs): np.arange(len(right))}),
        on=shared,
    )
    pairs = pairs.sort_values([mine, theirs] if left.nlevels >= right.nlevels else [theirs, mine])
    complete = pairs[mine].nunique() == len(left) and pairs[theirs].nunique() == len(right)
    if not (complete and left.is_unique and right.is_unique):
        raise BayesLogitError(
            f"These results' labels for {listing(shared, 20)} do not pair off: one has "
            f"{listing(left)} and the other {listing(right)}. Select the same labels in both."
        )
    names = dict.fromkeys(
        [*left.names, *right.names]
        if left.nlevels >= right.nlevels
        else [*right.names, *left.names]
    )
    return pairs[mine].to_numpy(), pairs[theirs].to_numpy(), pairs.set_index(list(names)).index


def data_array(values: np.ndarray, axes: Sequence[pd.Index], name: str) -> xr.DataArray:
    """Label values of shape (chain, draw, *axes)."""
    import xarray as xr

    array = xr.DataArray(values, name=name)
    used: list[Hashable] = []
    chains, draws = values.shape[:2]
    every = [pd.RangeIndex(chains, name="chain"), pd.RangeIndex(draws, name="draw"), *axes]
    for position, one in enumerate(every):
        stacked = isinstance(one, pd.MultiIndex)
        *levels, dimension = distinct([*one.names, "row"] if stacked else one.names, used)
        used += [*levels, dimension]
        array = array.rename({f"dim_{position}": dimension})
        if stacked:
            index = one.set_names(levels)
            array = array.assign_coords(xr.Coordinates.from_pandas_multiindex(index, dimension))
        else:
            array = array.assign_coords({dimension: one.to_numpy()})
    return array
