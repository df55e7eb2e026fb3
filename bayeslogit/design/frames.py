"""The columns that a model uses, taken from the user's frame as numbers or labels."""

import datetime
import sys
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import replace
from decimal import Decimal
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd

from bayeslogit.design.from_polars import FromPolars, from_polars, is_polars
from bayeslogit.design.headers import why_absent
from bayeslogit.design.labels import Labels, Values, plain
from bayeslogit.design.misread import date_error
from bayeslogit.design.remedies import PANDAS, POLARS, Remedies
from bayeslogit.errors import DataError
from bayeslogit.util.messages import listing

Table = Mapping[str, Values]  # int64 or float64 arrays, or labels, by column name

_TIMES = (datetime.date, datetime.time, np.datetime64, pd.Period)


def as_frame(data: Any) -> pd.DataFrame:
    """Return the data as a pandas frame that has rows."""
    if is_polars(data) and hasattr(data, "lazy"):
        data = from_polars(data)
    elif not isinstance(data, pd.DataFrame) and hasattr(data, "to_pandas"):
        data = data.to_pandas()
    if not isinstance(data, pd.DataFrame):
        raise DataError(
            f"The data must be a pandas or polars DataFrame, or have to_pandas(), but its type is "
            f"{type(data).__name__}. Make one with pd.DataFrame(...) or pd.read_csv(...)."
        )
    if len(data) == 0:
        raise DataError("The data frame is empty: it has no rows. Check how it was made.")
    return data


def remedies_for(frame: pd.DataFrame) -> Remedies:
    return POLARS if isinstance(frame, FromPolars) else PANDAS


def read_columns(frame: pd.DataFrame, names: Iterable[str]) -> dict[str, Values]:
    """Read the named columns, whatever their dtype. Missing numbers are NaN."""
    positions: dict[str, list[int]] = {}
    for position, column in enumerate(frame.columns):
        positions.setdefault(str(column), []).append(position)
    table, remedies = {}, remedies_for(frame)
    for name in names:
        if name not in positions:
            why = why_absent(name, frame, remedies)
            raise DataError(f"The data have no column {name!r}. {why}")
        if len(positions[name]) > 1:
            raise DataError(f"The data have several columns named {name!r}. Rename or drop some.")
        values = _read(frame.iloc[:, positions[name][0]], name, remedies)
        table[name] = replace(values, remedies=remedies) if isinstance(values, Labels) else values
    return table


def missing_rows(table: Table) -> dict[str, np.ndarray]:
    """Return a mask of the missing rows for each column that has any."""
    masks = {
        name: values.codes < 0 if isinstance(values, Labels) else np.isnan(values)
        for name, values in table.items()
    }
    return {name: mask for name, mask in masks.items() if mask.any()}


def count_missing(masks: Mapping[str, np.ndarray]) -> str:
    return ", ".join(f"{name}: {mask.sum():,}" for name, mask in masks.items())


def to_frame(table: Table, index: pd.Index) -> pd.DataFrame:
    columns = {
        name: values.to_pandas() if isinstance(values, Labels) else values
        for name, values in table.items()
    }
    return pd.DataFrame(columns, index=index)


def _read(column: pd.Series, name: str, remedies: Remedies) -> Values:
    if isinstance(column.dtype, pd.CategoricalDtype):
        levels = tuple(map(plain, column.dtype.categories.tolist()))
        if len(set(map(str, levels))) < len(levels):
            raise DataError(
                f"{name!r} has categories that read alike: {listing(levels)}. Merge them."
            )
        codes = np.array(column.array.codes, dtype=np.intp)
        return Labels(codes, levels, declared=True, ordered=bool(column.dtype.ordered))
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "if":
        return column.to_numpy(np.int64 if column.dtype.kind == "i" else np.float64, copy=True)
    if column.dtype.kind == "f":
        return column.to_numpy(np.float64, na_value=np.nan, copy=True)
    try:
        codes, distinct = pd.factorize(column)
    except TypeError, NotImplementedError:
        lists = any(isinstance(cell, list | np.ndarray) for cell in column)
        first = f", such as its first: {remedies.first_item(name)}" if lists else ""
        raise DataError(
            f"{name!r} holds lists or the like. Give each cell one value{first}."
        ) from None
    return _from_distinct(codes, distinct.tolist(), name, remedies)


def _from_distinct(codes: np.ndarray, distinct: list[Any], name: str, remedies: Remedies) -> Values:
    kinds = set(map(type, distinct))
    if any(issubclass(kind, datetime.timedelta) for kind in kinds):
        raise DataError(
            f"{name!r} holds dates or times, such as {listing(map(str, distinct[:3]))}. Convert "
            f"these durations to seconds: {remedies.seconds(name)}."
        )
    if any(issubclass(kind, _TIMES) for kind in kinds):
        dates = [str(value) for value in distinct if isinstance(value, _TIMES)]
        raise date_error(name, dates, remedies)
    for kind in kinds:
        if not issubclass(kind, str | Real | Decimal | np.bool_):
            raise DataError(
                f"{name!r} holds values of type {kind.__name__}. Convert it to numbers or text."
            )
    if kinds and kinds <= {bool, np.bool_}:
        return Labels(np.array([*distinct, -1], dtype=np.intp)[codes], (False, True))
    if any(issubclass(kind, str) for kind in kinds):
        texts = distinct if kinds == {str} else [str(plain(value)) for value in distinct]
        filled = dict.fromkeys(filter(str.strip, texts))  # A blank cell is missing.
        levels = sorted(filled, key=lambda text: unicodedata.normalize("NFC", text.strip()))
        position = {level: index for index, level in enumerate(levels)}
        recode = np.array([*(position.get(text, -1) for text in texts), -1], dtype=np.intp)
        return Labels(recode[codes], tuple(levels))
    whole = all(issubclass(kind, Integral) for kind in kinds) and codes.min() >= 0
    if whole and max(map(abs, distinct)) < 2**63:
        return np.array(distinct, dtype=np.int64)[codes]
    finite = [value if abs(value) <= sys.float_info.max else np.inf for value in distinct]
    numbers = np.array([*finite, np.nan], dtype=np.float64)
    if len(np.unique(numbers)) < len(numbers):
        raise DataError(
            f"{name!r} has numbers too long to tell apart. If they are ids, say so: "
            f"{remedies.declare(name)}."
        )
    return numbers[codes]
