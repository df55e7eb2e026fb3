"""Grouping factors, as one integer code a row."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from bayeslogit.design.frames import Table
from bayeslogit.design.labels import Labels, as_labels, label_text, match_levels

Key = tuple[Any, ...]  # a level's value in each of the factor's columns


@dataclass(frozen=True, eq=False)
class Grouping:
    """A grouping factor: one column, or the combinations of several that occur."""

    columns: tuple[str, ...]
    keys: tuple[Key, ...]

    @property
    def name(self) -> str:
        return ":".join(self.columns)

    @cached_property
    def levels(self) -> tuple[object, ...]:
        """One column's own values; for several, their values joined by `_`, quoted if ambiguous."""
        return _labels(self.keys)

    def encode(self, table: Table) -> tuple[np.ndarray, tuple[object, ...]]:
        """Return each row's code, and the labels of unseen levels, whose codes follow the rest."""
        parts = [
            match_levels(as_labels(table[column]), known, column)
            for column, known in zip(self.columns, self._known, strict=True)
        ]
        if len(parts) == 1:
            return parts[0].codes, parts[0].levels[len(self.keys) :]
        codes, keys = _combinations(parts)
        position = {key: index for index, key in enumerate(self.keys)}
        recode = np.array([position.setdefault(key, len(position)) for key in keys], dtype=np.intp)
        return recode[codes], _labels(tuple(position))[len(self.keys) :]

    @cached_property
    def _known(self) -> list[tuple[object, ...]]:
        return [tuple(dict.fromkeys(values)) for values in zip(*self.keys, strict=True)]


def plan_grouping(columns: tuple[str, ...], table: Table) -> Grouping:
    """Find the levels in the training data. Combinations sort part by part, as text."""
    parts = [as_labels(table[column]).observed() for column in columns]
    if len(parts) == 1:
        return Grouping(columns, tuple((level,) for level in parts[0].levels))
    _, keys = _combinations(parts)
    return Grouping(columns, tuple(sorted(keys, key=lambda key: tuple(map(label_text, key)))))


def _combinations(parts: list[Labels]) -> tuple[np.ndarray, list[Key]]:
    codes = np.zeros(len(parts[0]), dtype=np.int64)
    for part in parts:
        codes = pd.factorize(codes * len(part.levels) + part.codes)[0]
    first_rows = np.unique(codes, return_index=True)[1]
    values = [[part.levels[code] for code in part.codes[first_rows]] for part in parts]
    return codes, list(zip(*values, strict=True))


def _labels(keys: tuple[Key, ...]) -> tuple[object, ...]:
    if len(keys[0]) == 1:
        return tuple(key[0] for key in keys)
    joined = tuple("_".join(map(label_text, key)) for key in keys)
    if len(set(joined)) == len(joined):
        return joined
    return tuple("_".join(repr(label_text(value)) for value in key) for key in keys)
