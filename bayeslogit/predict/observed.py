"""The fitted data as single trials, whether they were written as rows, counts or weights."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from bayeslogit.design.labels import as_labels
from bayeslogit.design.variables import Evaluator
from bayeslogit.errors import DataError
from bayeslogit.model import CheckedModel
from bayeslogit.model.spec import Response

_MOST_COUNTED = 2**53  # Beyond it, every float is whole.


@dataclass(frozen=True, eq=False)
class Units:
    """Observations, each entry standing for `count` alike ones. Counts are never written out."""

    row: np.ndarray  # the position among the fitted rows
    y: np.ndarray
    count: np.ndarray
    power: np.ndarray  # multiplies the log likelihood of each one
    trials: np.ndarray | None = None  # None if each is a single trial

    @classmethod
    def whole_rows(cls, response: Response) -> Units:
        """Return every row as one observation, with all its trials and its weight."""
        ones = np.ones(len(response.y))
        power = ones if response.weights is None else response.weights
        return cls(np.arange(len(ones)), response.y, ones, power, response.trials)

    @classmethod
    def single_trials(cls, response: Response) -> Units:
        """Return the trials. Weights count them, unless some weight is not a whole number."""
        units = cls.whole_rows(response)
        if response.trials is not None:
            y = response.y
            counts = y if y.ndim == 2 else np.column_stack([response.trials - y, y])
            row, outcome = np.nonzero(counts)
            units = cls(row, outcome, counts[row, outcome].astype(float), units.power[row])
        units = units[units.power > 0]
        if (units.power % 1).any() or units.weight.sum() > _MOST_COUNTED:
            return units
        return replace(units, count=units.weight, power=np.ones(len(units)))

    @property
    def weight(self) -> np.ndarray:
        return self.count * self.power

    def __len__(self) -> int:
        return len(self.row)

    def __getitem__(self, chosen: np.ndarray) -> Units:
        trials = None if self.trials is None else self.trials[chosen]
        parts = (self.row, self.y, self.count, self.power)
        row, y, count, power = (part[chosen] for part in parts)
        return Units(row, y, count, power, trials)

    def holding(self, positions: np.ndarray) -> np.ndarray:
        """Return the entry that would stand at each position, if the counts were written out."""
        return np.searchsorted(self.count.cumsum(), positions, side="right")


class Observed:
    """The fitted rows that hold any trials. Statistics of their columns are over single trials."""

    def __init__(self, model: CheckedModel) -> None:
        self.checked = model
        frequencies = model.response.frequencies
        self.rows = np.flatnonzero(frequencies)  # positions among the fitted rows
        self.frequencies = frequencies[self.rows]
        if not len(self.rows):
            raise DataError("No row has any trials. Check the column of trials.")

    @cached_property
    def data(self) -> pd.DataFrame:
        return self.checked.data.iloc[self.rows]

    @cached_property
    def evaluator(self) -> Evaluator:
        table = {name: values[self.rows] for name, values in self.checked.table.items()}
        return Evaluator(table, len(self.rows), self.checked.memory, finite=False)

    @cached_property
    def trials(self) -> Units:
        return Units.single_trials(self.checked.response)

    def levels(self, name: str) -> tuple:
        return as_labels(self.evaluator.table[name]).observed().levels

    def numbers(self, name: str) -> np.ndarray:
        return np.asarray(self.evaluator.table[name], dtype=float)

    def mean(self, values: np.ndarray) -> float:
        """Return the mean of a value for each row, leaving out those that are NaN."""
        kept = ~np.isnan(values)
        return float(np.average(values[kept], weights=self.frequencies[kept]))

    def sd(self, values: np.ndarray) -> float:
        # With whole weights, the correction is the usual n / (n - 1).
        kept = ~np.isnan(values)
        squares = np.bincount(self.trials.row, self.trials.weight * self.trials.power)[self.rows]
        correction = 1 - squares[kept].sum() / self.frequencies[kept].sum() ** 2
        return float(np.sqrt(self.mean((values - self.mean(values)) ** 2) / correction))

    def quantiles(self, name: str, probs: list[float]) -> np.ndarray:
        """Interpolate linearly between the single trials' values of a column."""
        values = np.asarray(self.checked.table[name])[self.trials.row]
        order, count = np.argsort(values), self.trials.count.sum()
        ends = self.trials.weight[order].cumsum()
        places = np.multiply(probs, count - 1)
        below, above = (
            values[order[np.searchsorted(ends * (count / ends[-1]), side + 0.5)]]
            for side in (np.floor(places), np.ceil(places))
        )
        return below + places % 1 * (above - below)
