"""A polars frame as the pandas frame that holds the same data. It needs no pyarrow."""

from typing import Any

import pandas as pd


class FromPolars(pd.DataFrame):
    """Marks a frame whose owner needs remedies in polars. What is derived from it is unmarked."""


def is_polars(data: Any) -> bool:
    return any(kind.__module__.startswith("polars.") for kind in type(data).__mro__)


def from_polars(data: Any) -> FromPolars:
    return FromPolars({column.name: _convert(column) for column in data.lazy().collect()})


def _convert(column: Any) -> Any:
    import polars as pl

    dtype = column.dtype
    if dtype == pl.Enum:
        codes = column.to_physical().cast(pl.Int64).fill_null(-1).to_numpy()
        return pd.Categorical.from_codes(codes, dtype.categories.to_list(), ordered=True)
    if dtype == pl.Categorical:  # Its own order is that of first appearance, which means nothing.
        return pd.Categorical(column.cast(pl.String).to_numpy())
    # NumPy would round long ids that have gaps among them, and has no integers beyond 64 bits.
    inexact = dtype.is_integer() and (column.has_nulls() or "128" in str(dtype))
    if inexact or dtype.is_nested():
        return pd.Series(column.to_list(), dtype=object)
    return column.to_numpy()
