"""`Estimates`, the one result type of everything that is derived from a fit."""

from __future__ import annotations

import copy
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np
import pandas as pd
from numpy.lib.mixins import NDArrayOperatorsMixin

from bayeslogit.errors import BayesLogitError
from bayeslogit.families import Link
from bayeslogit.families.measurements import wrapped
from bayeslogit.results import circular, display, limits
from bayeslogit.results import labels as labelling
from bayeslogit.results.contrasts import contrasts_among
from bayeslogit.results.limits import Limits
from bayeslogit.results.summaries import (
    DeltaSummariser,
    Summariser,
    check_prob,
    critical_value,
    has_draws,
    without_moments,
)
from bayeslogit.util.chunks import CHUNK_VALUES, map_chunks
from bayeslogit.util.digits import figure, rounded
from bayeslogit.util.messages import listing
from bayeslogit.util.options import known_options, whole_number

if TYPE_CHECKING:
    import xarray as xr
    from matplotlib.axes import Axes

# From positions among the labels to those quantities' values, (positions, draws).
Source = Callable[[np.ndarray], np.ndarray]

_LOGICAL = (np.bitwise_and, np.bitwise_or, np.bitwise_xor, np.invert)
_SYMBOLS = {
    "add": "+",
    "subtract": "-",
    "multiply": "*",
    "divide": "/",
    "greater": ">",
    "less": "<",
}


def _apply(ufunc: np.ufunc, *operands: np.ndarray) -> np.ndarray:
    if ufunc not in _LOGICAL:  # For NumPy, the sum of two booleans is their "or".
        operands = tuple(one.astype(float, copy=False) for one in operands)
    return ufunc(*operands)


def _compare_angles(ufunc: np.ufunc, period: float, *angles: np.ndarray) -> np.ndarray:
    """Say which lies further on, by the shorter way round."""
    return ufunc(wrapped(np.subtract(*angles), period), 0)


class Estimates(NDArrayOperatorsMixin):
    """Labelled quantities, each with a value in every draw.

    `.table` summarises them and `.draws` holds the values. Select with `estimates["a"]` or
    `estimates.sel(A="a")`. Arithmetic, comparisons and NumPy's functions (`np.exp`) work draw by
    draw. They pair rows by label, and a result of one row pairs with every row of the other.
    `.contrast` takes differences between rows.

    Parameters
    ----------
    values : ndarray of shape (draws, quantities), or callable
        A callable gives them on demand, as (positions, draws), for results too large to hold.
    labels : Index, or tuple of Index
        With named levels. A tuple stands for its product, the last axis varying fastest.
    summariser : Summariser
        The fit's way of summarising.
    other_columns : mapping, optional
        Further columns of the table. One named like a usual column replaces it.
    notes : sequence of str
        The conventions used, printed under the table.
    name : str
        What the values are, for a plot's axis.
    alike : ndarray, optional
        For each quantity, the position of one with the same values, to summarise them only once.
    period : float, optional
        One whole turn, if the values are angles. They are then summarised around the circle, and
        so are their contrasts, their differences and their multiples, as by `np.degrees`.
    """

    period: float | None = None
    __pandas_priority__ = 5000  # So that `series * estimates` is worked out here.

    def __init__(
        self,
        values: np.ndarray | Source,
        labels: pd.Index | tuple[pd.Index, ...],
        summariser: Summariser,
        *,
        other_columns: Mapping[str, Any] | None = None,
        notes: Sequence[str] = (),
        name: str = "estimate",
        alike: np.ndarray | None = None,
        period: float | None = None,
    ) -> None:
        self.period = period
        self.summariser = summariser
        self.notes = tuple(notes)
        if period and circular.NOTE not in self.notes:
            self.notes += (circular.NOTE,)
        self.name = name
        self.prob = 0.95
        self._fill(values, labels, other_columns or {})
        if alike is not None:
            self._alike = alike

    def _fill(
        self,
        values: np.ndarray | Source,
        labels: pd.Index | tuple[pd.Index, ...],
        other_columns: Mapping[str, Any],
    ) -> None:
        self._axes = labels if isinstance(labels, tuple) else None
        self.labels = labelling.product(labels) if isinstance(labels, tuple) else labels
        self.other_columns = {
            key: np.broadcast_to(column, len(self)) for key, column in other_columns.items()
        }
        self._alike = np.arange(len(self))
        self._limits: Limits | None = None
        self._source: np.ndarray | Source
        if not callable(values):
            self._source = np.reshape(values, (self._n_draws, len(self))).T
        elif len(self) * self._n_draws <= CHUNK_VALUES:
            self._source = values(np.arange(len(self)))
        else:
            self._source = values

    @property
    def _n_draws(self) -> int:
        return self.summariser.shape[0] * self.summariser.shape[1]

    def _take(self, positions: np.ndarray) -> np.ndarray:
        values = self._source(positions) if callable(self._source) else self._source[positions]
        return wrapped(values, self.period) if self.period else values

    def _columns(self, positions: np.ndarray) -> dict[str, np.ndarray]:
        if self.period:
            return circular.columns(self.summariser, self._take(positions), self.prob, self.period)
        return self.summariser.columns(self._take(positions), self.prob)

    @property
    def _dtype(self) -> np.dtype:
        return self._take(np.arange(min(len(self), 1))).dtype

    def _copy(self) -> Self:
        other = copy.copy(self)
        for name in "table", "_summary":
            vars(other).pop(name, None)
        return other

    @property
    def values(self) -> np.ndarray:
        """Every value, as a new array of (draws of all chains, rows of the table)."""
        values = np.empty((len(self), self._n_draws), dtype=self._dtype)
        map_chunks(
            lambda rows: values.__setitem__(rows, self._take(rows)), len(self), self._n_draws
        )
        return values.T

    @cached_property
    def table(self) -> pd.DataFrame:
        """The summary of each quantity, with an equal-tailed interval."""
        return self._summary

    @cached_property
    def _summary(self) -> pd.DataFrame:
        needed, place = np.unique(self._alike, return_inverse=True)
        pieces = map_chunks(lambda rows: self._columns(needed[rows]), len(needed), self._n_draws)
        columns = {key: np.concatenate([one[key] for one in pieces])[place] for key in pieces[0]}
        if self._limits and isinstance(self.summariser, DeltaSummariser):
            reach = critical_value(self.prob, self.summariser.df)
            columns["lower"], columns["upper"] = self._limits(reach)
        return pd.DataFrame(columns | self.other_columns, index=self.labels)

    @property
    def limits(self) -> Limits:
        """A classical result's limits, as a function of how many standard errors they reach."""
        return self._limits or limits.symmetric(*self.table[["estimate", "se"]].to_numpy().T)

    def limited(self, own: Limits | None) -> Self:
        """Return the same classical result with other limits."""
        other = self._copy()
        other._limits = own
        return other

    def linked(self, link: Link, rows: np.ndarray | bool = True) -> Self:
        """Return the result with the classical limits of `rows` made on a link's scale."""
        if not self._classical:
            return self
        with np.errstate(all="ignore"):
            linear = Estimates(link.apply(self.values), self.labels, self.summariser)
        linked = rows & np.isfinite(linear.table["se"].to_numpy())
        return self.limited(
            limits.chosen(linked, limits.unlinked(link, linear.limits), self.limits)
        )

    def _within(self, ends: np.ndarray) -> Self:
        """Return the classical result with limits inside its range, (2, quantities)."""
        return self.limited(limits.within(ends, *self.table[["estimate", "se"]].to_numpy().T))

    @property
    def _classical(self) -> bool:
        return not has_draws(self.summariser)

    @property
    def draws(self) -> xr.DataArray:
        """The values, with dimensions `chain`, `draw` and then the table's levels."""
        if self._classical:
            raise BayesLogitError(
                "A classical fit has no draws. Use `.table`, or fit with `bl.brm`."
            )
        axes = self._axes or labelling.split_product(self.labels)
        values = self.values.reshape(*self.summariser.shape, *map(len, axes))
        return labelling.data_array(values, axes, self.name)

    def interval(self, prob: float) -> Self:
        """Return the same quantities with intervals of another probability, such as 0.89."""
        other = self._copy()
        other.prob = check_prob(prob)
        return other

    def derive(
        self, values: np.ndarray | Source, labels: pd.Index | tuple[pd.Index, ...], **options: Any
    ) -> Estimates:
        """Return other quantities of the same fit, such as `.values.mean(axis=1)`."""
        return Estimates(values, labels, self.summariser, **options).interval(self.prob)

    def sel(self, labels: Mapping[Any, Any] | None = None, /, **by_name: Any) -> Self:
        """Select by level, as in `sel(A="a", L=[1, 2])`. A level given one label is dropped."""
        positions, kept = labelling.select(self.labels, {**(labels or {}), **by_name})
        other = self._copy()
        other_columns = {key: column[positions] for key, column in self.other_columns.items()}
        other._fill(lambda rows: self._take(positions[rows]), kept, other_columns)
        return other.limited(self._limits and limits.taken(self._limits, positions))

    def __getitem__(self, key: Any) -> Self:
        """Select by the first level's label, or by a tuple with a label or `:` for each level."""
        keys = key if isinstance(key, tuple) and self.labels.nlevels > 1 else (key,)
        sliced = [one for one in keys if isinstance(one, slice) and one != slice(None)]
        if len(keys) > self.labels.nlevels or sliced:
            levels = listing(self.labels.names)
            raise BayesLogitError(f"Select with a label, a list or `:` for each of: {levels}.")
        pairs = zip(self.labels.names, keys, strict=False)
        return self.sel({name: one for name, one in pairs if not isinstance(one, slice)})

    @known_options
    def contrast(
        self, first: Any = None, second: Any = None, *, over: str | None = None
    ) -> Estimates:
        """Take differences between rows, draw by draw, within each of the other levels.

        `contrast()` gives every pair, and `contrast("a", "c")` gives a minus c; a list
        stands for its labels' average.
        `contrast({"b": 0.5, "g": 0.5, "m": -1})` gives a weighted sum.

        Parameters
        ----------
        over : str, optional
            The level whose labels are compared. By default it is the first that has the labels
            given. `contrast("A")` is short for `contrast(over="A")`.
        """
        labels, positions, weights = contrasts_among(self.labels, first, second, over)

        def values(rows: np.ndarray) -> np.ndarray:
            if self.period:
                angles = np.stack([self._take(row) for row in positions[rows].T])
                return circular.weighted_sum(angles, weights[rows].T[..., None], self.period)
            terms = zip(positions[rows].T, weights[rows].T, strict=True)
            return np.sum([self._take(row) * weight[:, None] for row, weight in terms], axis=0)

        name = f"difference in {self.name}"
        result = self.derive(values, labels, notes=self.notes, name=name, period=self.period)
        if not self._classical:
            return result._without_moments(self._meanless[positions].any(axis=1))
        with np.errstate(invalid="ignore"):  # A weight of zero, on a range without ends.
            ranges = np.sort(self.limits(np.inf)[:, positions] * weights, axis=0)
        return result._within(np.nansum(ranges, axis=-1))

    @property
    def _meanless(self) -> np.ndarray:
        """Which quantities have no mean, as a ratio may not. Nor has what is computed from them."""
        return np.isnan(self.other_columns.get("mean", np.zeros(len(self))))

    def _without_moments(self, rows: np.ndarray) -> Self:
        if not rows.any():
            return self
        other = self._copy()
        other.other_columns = self.other_columns | without_moments(
            self.summariser, self.values, rows
        )
        return other

    def __len__(self) -> int:
        return len(self.labels)

    def __iter__(self) -> Any:
        return iter(self.labels)

    def __array__(self, *_: Any, **__: Any) -> np.ndarray:
        raise BayesLogitError("Estimates are not an array. Use `.table`, `.draws` or `.values`.")

    def __bool__(self) -> bool:
        raise BayesLogitError("Estimates are not true or false. `.table` has the share of draws.")

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        if options.get("out", [None])[0] is self:  # `a += b` rebinds `a`, as it does for numbers.
            del options["out"]
        if method != "__call__" or options or ufunc.nout != 1 or ufunc.signature or len(inputs) > 2:
            return NotImplemented
        period, apply = circular.period_after(ufunc, inputs), partial(_apply, ufunc)
        if period and ufunc in circular.COMPARISONS:
            if all(getattr(one, "period", None) for one in inputs):
                apply = partial(_compare_angles, ufunc, period)
            period = None
        if len(inputs) == 1:
            same = self._axes or self.labels
            result = self.derive(lambda rows: apply(self._take(rows)), same, period=period)
            return self._carried(result, ufunc, inputs, [np.arange(len(self))])
        (left, take_left), (right, take_right) = map(self._operand, inputs)
        lefts, rights, labels = labelling.align(left, right)
        if len(labels) == 1 and not left.equals(right):
            symbol = _SYMBOLS.get(ufunc.__name__, ufunc.__name__)
            first, second = (", ".join(map(str, one.to_frame().iloc[0])) for one in (left, right))
            labels = labelling.axis([f"{first} {symbol} {second}"], "quantity")
        result = self.derive(
            lambda rows: apply(take_left(lefts[rows]), take_right(rights[rows])),
            self._axes if self._axes and labels is self.labels else labels,
            period=period,
        )
        return self._carried(result, ufunc, inputs, [lefts, rights])

    def _carried(
        self, result: Estimates, ufunc: np.ufunc, inputs: Sequence[Any], rows: list[np.ndarray]
    ) -> Estimates:
        """Give a result what follows from the operands' `rows`: classical limits, or no mean."""
        is_claim = result._dtype.kind == "b"
        if not self._classical:
            paired = zip(inputs, rows, strict=True)
            meanless = [one._meanless[own] for one, own in paired if isinstance(one, Estimates)]
            return result if is_claim else result._without_moments(np.any(meanless, axis=0))
        if is_claim:
            raise BayesLogitError(
                "A classical fit has no draws in which a comparison could hold or fail. Take the "
                "difference and read its interval, or fit with `bl.brm`."
            )
        operands = [
            limits.taken(one.limits, own)
            if isinstance(one, Estimates)
            else self._operand(one)[1](own)[:, 0].astype(float)
            for one, own in zip(inputs, rows, strict=True)
        ]
        ranges = [one(np.inf) for one in operands if callable(one)]
        if len(ranges) == 1:
            return result.limited(limits.carried(ufunc, *operands))
        return result._within(limits.joint_range(ufunc, *ranges))

    def _operand(self, other: Any) -> tuple[pd.Index, Source]:
        if isinstance(other, Estimates):
            if other.summariser != self.summariser:
                raise BayesLogitError(
                    "These estimates cannot be paired draw by draw. Take both from one fit, or "
                    "from Bayesian fits with the same `chains` and `draws`."
                )
            return other.labels, other._take
        numbers = np.asarray(other)
        labelled = isinstance(other, pd.Series)
        if numbers.dtype.kind not in "biuf" or not (
            labelled or numbers.shape in {(), (len(self),)}
        ):
            raise BayesLogitError(
                f"Estimates combine with other estimates, a number, a Series by label, or "
                f"{len(self)} numbers, one for each row: not with this {type(other).__name__}."
            )
        if not labelled:
            return self.labels, np.broadcast_to(numbers, len(self))[:, None].__getitem__
        unnamed = other.index.names == [None]
        labels = other.index.rename(self.labels.names[0]) if unnamed else other.index
        return labels, numbers[:, None].__getitem__

    def __copy__(self) -> Self:
        other = object.__new__(type(self))
        vars(other).update(vars(self))
        return other

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_source": self.values.T}

    @known_options
    def for_paper(self, digits: int | None = None) -> pd.Series:
        """Return text for each row, as `(mean = 0.86, s.d. = 0.25, 95% C.I = [0.38, 1.37])`.

        A quantity that has no mean is given by its median.

        Parameters
        ----------
        digits : int, optional
            Decimal places. By default two, or as many as show two digits of the row's error.
            There are always more where rounding would give 0, 1 or an interval of no width.
        """
        places = None if digits is None else whole_number("digits", digits, 0)
        table = self._summary.filter([*self.summariser.headings(self.prob), "median"])
        return display.sentences(table, self.prob, places)

    @known_options
    def plot(
        self,
        ax: Axes | None = None,
        *,
        horizontal: bool = True,
        offset: float = 0.0,
        colour_by: str | None = None,
        reference: float | Literal["auto"] | None = "auto",
    ) -> Axes:
        """Draw each row's mean and interval, and return the axes.

        Parameters
        ----------
        horizontal : bool
            Whether rows run from top to bottom, or else along the x axis.
        offset : float
            A shift, in rows, to overlay a second result on the same `ax`.
        colour_by : str, optional
            A level of the labels, or a column that the table adds.
        reference : float or None
            Where to draw a line, unless that is far from every estimate. By default at zero, and
            nowhere for a boundary, since zero is no landmark on a cue's own scale.
        """
        from bayeslogit.plots.intervals import plot_intervals

        choices = self.labels.to_frame(index=False).assign(**self.other_columns)
        if colour_by is not None and colour_by not in choices:
            levels = listing(choices, 20)
            raise BayesLogitError(f"There is no level {colour_by!r}. Colour by one of: {levels}.")
        centre, _, lower, upper = self.summariser.headings(self.prob)
        table = self._summary[[centre, lower, upper]]
        if "median" in self._summary and table[centre].hasnans:  # A ratio may have no mean.
            table = table.fillna({centre: self._summary["median"]})
        if reference == "auto":
            reference = None if "no_crossing" in self.other_columns else 0.0
        return plot_intervals(
            table,
            title=self.name,
            ax=ax,
            horizontal=horizontal,
            offset=offset,
            colour_by=None if colour_by is None else choices[colour_by],
            reference=reference,
        )

    def _shown(self) -> pd.DataFrame:
        """Return the table, with bounds for a claim that holds in every draw or in none."""
        if "evidence_ratio" not in self.other_columns:
            return self.table
        share, count = self.table["probability"], self._n_draws
        bounds = {"probability": 1 - 1 / count, "evidence_ratio": count - 1}
        return self.table.assign(
            **{
                name: self.table[name]
                .map(figure, na_action="ignore")
                .astype(object)
                .mask(share == 0, f"<{1 / count:.2g}")
                .mask(share == 1, f">{rounded(bound, 3, trim=True)}")
                for name, bound in bounds.items()
            }
        )

    def __repr__(self) -> str:
        return display.as_text(self._shown(), *self.notes)

    def _repr_html_(self) -> str:
        return display.as_html(self._shown(), *self.notes)


class Pictured(Estimates):
    """A result whose `.plot()` draws a picture of its own. A selection plots its intervals."""

    def __init__(self, *parts: Any, picture: Callable[[Any], Any], **options: Any) -> None:
        super().__init__(*parts, **options)
        self._picture = picture

    def sel(self, labels: Mapping[Any, Any] | None = None, /, **by_name: Any) -> Any:
        # The picture, and a subclass's attributes, describe the whole result and not a part of it.
        part = super().sel(labels, **by_name)
        options = {"other_columns": part.other_columns, "notes": self.notes, "name": self.name}
        return self.derive(part.values, part.labels, **options).limited(part._limits)

    @known_options
    def plot(self, ax: Any = None) -> Any:  # type: ignore[override]
        """Draw the result and return the axes. For intervals, use `.sel(measure=...).plot()`."""
        return self._picture(ax)
