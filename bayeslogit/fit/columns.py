"""A frame as plain arrays and JSON, and back, whatever its names, labels and index."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

_TIMES = ("datetime64", "timedelta64", "period")


def _encode(values: pd.Index | pd.Series) -> tuple[dict[str, Any], np.ndarray]:
    entry: dict[str, Any] = {"name": values.name}
    if isinstance(values.dtype, np.dtype) and values.dtype.kind in "biuf":
        return entry, values.to_numpy()
    if isinstance(values.dtype, pd.CategoricalDtype):
        codes, labels = values.array.codes, values.dtype.categories
        entry["ordered"] = bool(values.dtype.ordered)
    else:
        codes, labels = pd.factorize(values)
    if str(labels.dtype).startswith(_TIMES):
        entry["dtype"] = str(labels.dtype)
    return entry | {"labels": labels.tolist()}, codes


def _hashable(label: Any) -> Any:
    return tuple(map(_hashable, label)) if isinstance(label, list) else label


def _decode(entry: dict[str, Any], array: np.ndarray) -> pd.Index:
    name = _hashable(entry["name"])
    if "labels" not in entry:
        return pd.Index(array, name=name)
    labels = pd.Index([*map(_hashable, entry["labels"])], entry.get("dtype"), tupleize_cols=False)
    if "ordered" in entry:
        return pd.Index(pd.Categorical.from_codes(array, labels, entry["ordered"]), name=name)
    return pd.Index(labels.array.take(array, allow_fill=True), name=name, tupleize_cols=False)


def encode_frame(frame: pd.DataFrame) -> tuple[dict[str, Any], list[np.ndarray]]:
    """Return an entry, and an array, for each level of the index and then each column."""
    levels = [frame.index.get_level_values(level) for level in range(frame.index.nlevels)]
    entries, arrays = zip(*map(_encode, [*levels, *(frame[name] for name in frame)]), strict=True)
    return {"index": entries[: len(levels)], "columns": entries[len(levels) :]}, list(arrays)


def decode_frame(record: dict[str, Any], arrays: Sequence[np.ndarray]) -> pd.DataFrame:
    remaining: Iterator[np.ndarray] = iter(arrays)
    levels = [_decode(entry, next(remaining)) for entry in record["index"]]
    columns = [_decode(entry, next(remaining)) for entry in record["columns"]]
    index = levels[0] if len(levels) == 1 else pd.MultiIndex.from_arrays(levels)
    return pd.DataFrame({column.name: column.values for column in columns}, index=index)
