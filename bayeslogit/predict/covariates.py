"""What stands for a column that a call leaves open: its levels, or its mean on the model's scale.

The aim is that `log(x)` in a formula, and a column of logarithms, give the same results.
"""

import itertools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from bayeslogit.design.labels import Labels, as_labels, is_boolean
from bayeslogit.design.matrices import Design
from bayeslogit.design.variables import Evaluator
from bayeslogit.formula import Name, Node, names_in
from bayeslogit.predict.observed import Observed
from bayeslogit.util import digits

Factor = tuple[dict[str, Any], ...]  # for each level, the values of the columns that make it

_ROUNDING = 1e-9
_SEARCHED = 200  # Values of a column among which its centre is bracketed.
_MOST_CODES = 3  # Dummy, sum and Helmert codes have no more values than this.


@dataclass(frozen=True, eq=False)
class Scale:
    """An expression of a column, with its value in each observed row: NaN where it has none."""

    node: Node
    values: np.ndarray


class Covariates:
    """How the model uses each of its columns."""

    def __init__(self, observed: Observed) -> None:
        self.observed, self.checked = observed, observed.checked
        self._scales: dict[tuple[str, frozenset[str]], Scale] = {}

    def factors(self, names: Sequence[str]) -> list[Factor]:
        """Return what is to be averaged over among these columns: all but the true covariates."""
        found = self._coded_by_hand(names)
        taken = {name for factor in found for name in factor[0]}
        levels = {name: self._levels[name] for name in names if name not in taken}
        found += [tuple({name: one} for one in some) for name, some in levels.items() if some]
        return sorted(found, key=lambda factor: min(map(names.index, factor[0])))

    def centres(self, names: Sequence[str]) -> tuple[dict[str, float], list[str]]:
        """Return the value at which each number is held, and the words for it."""
        held = {name: self.observed.mean(self.observed.numbers(name)) for name in names}
        for name in names:  # The mean of a symmetric design is zero, but for rounding.
            if abs(held[name]) < 1e-14 * self.observed.mean(np.abs(self.observed.numbers(name))):
                held[name] = 0.0
        words = {}
        for name in names:
            held[name], words[name] = self._centre(name, self.scale(name), held) or (
                held[name],
                f"{name} at its mean, {digits.label(held[name])}",
            )
        # In log(x / z), one column makes up the difference once the other is settled.
        for name in names:
            joint = self.scale(name, names)
            if len(names_in(joint.node)) > 1 and (centre := self._centre(name, joint, held)):
                held[name], words[name] = centre
        return held, list(words.values())

    def scale(self, name: str, beside: Iterable[str] = ()) -> Scale:
        """Return the scale on which the main formula, or else any, uses a number.

        It is the largest expression that holds every use: log(x) in `scale(log(x))`, but x in
        `x + I(x^2)` and in `poly(x, 2)`. It may have the columns `beside` in it.
        """
        key = name, frozenset([name, *beside])
        if key not in self._scales:
            main = [self.checked.predictors[predictor] for predictor in self.checked.main]
            uses = _uses(name, main, labels=False) or _uses(name, self.checked.designs, labels=True)
            nodes = [node for node in _shared(name, uses) if key[1].issuperset(names_in(node))]
            scales = [scale for scale in map(self._measure, nodes) if scale]
            # Centring and scaling change no result, so the plainest such expression is named.
            self._scales[key] = [one for one in scales if _is_linear(one, scales[0])][-1]
        return self._scales[key]

    def span(self, name: str) -> tuple[float, float]:
        """Return a number's least and greatest values, but for catch trials off its scale."""
        column = self.observed.numbers(name)
        values = column[~np.isnan(self.scale(name).values)]
        return float(values.min()), float(values.max())

    def on_scale(self, node: Node, columns: Mapping[str, Any]) -> np.ndarray:
        """Return an expression's value where its columns have those values."""
        arrays = np.broadcast_arrays(
            *(np.atleast_1d(one).astype(float) for one in columns.values())
        )
        table = dict(zip(columns, arrays, strict=True))
        return Evaluator(table, len(arrays[0]), self.checked.memory, finite=False).numbers(node)

    @cached_property
    def _levels(self) -> dict[str, tuple]:
        """For each column, a value for every level that the model sees in it, or none."""
        found = {}
        for name in (*self.checked.numbers, *self.checked.factors):
            nodes = _shared(name, _uses(name, self.checked.designs, labels=True))
            each = (self.observed.evaluator.values(n) for n in nodes if names_in(n) == (name,))
            seen = next(one for one in each if isinstance(one, Labels) or one.ndim == 1)
            codes = as_labels(seen).codes if isinstance(seen, Labels) else pd.factorize(seen)[0]
            if name in self.checked.factors and not isinstance(seen, Labels) and codes.max() != 1:
                found[name] = self.observed.levels(name)
            elif isinstance(seen, Labels) or codes.max() == 1:
                column = as_labels(self.observed.evaluator.table[name])
                first = pd.Series(column.codes).groupby(codes).min().sort_values()
                found[name] = tuple(column.levels[code] for code in first)
            else:
                found[name] = ()
        return found

    def _coded_by_hand(self, names: Sequence[str]) -> list[Factor]:
        """Find the sets of k columns that have only k + 1 combinations, as a factor's codes do."""
        data, factors = self.observed.data, self.checked.factors
        sizes = {
            name: size
            for name in names
            if (name not in factors or is_boolean(factors[name]))
            and 1 < (size := data[name].nunique()) <= _MOST_CODES
        }
        terms = [
            set(names_in(*(part.node for part in term)))
            for design in self.checked.designs
            for term in design.parts
        ]
        tied = [
            {a, b}
            for a, b in itertools.combinations(sizes, 2)
            if not any({a, b} <= term for term in terms)
            and len(data[[a, b]].drop_duplicates()) < sizes[a] * sizes[b]
        ]
        sets = [one for one in connected(list(sizes), tied) if len(one) > 1]
        tables = (data[one].drop_duplicates().sort_values(one) for one in sets)
        return [tuple(one.to_dict("records")) for one in tables if len(one) == one.shape[1] + 1]

    def _measure(self, node: Node) -> Scale | None:
        evaluator = self.observed.evaluator
        values = evaluator.values(node)
        if isinstance(values, Labels) or values.ndim > 1:
            return None
        on_scale = np.isfinite(values) & ~evaluator.catch_trials([node])
        return Scale(node, np.where(on_scale, values, np.nan))

    def _centre(
        self, name: str, scale: Scale, held: Mapping[str, float]
    ) -> tuple[float, str] | None:
        """Find the value of a number that puts its scale at the mean, unless it is there now."""
        from scipy.optimize import brentq

        target, meaning = self.observed.mean(scale.values), "at its mean"
        if len(ends := np.unique(scale.values[~np.isnan(scale.values)])) == 2:
            target, meaning = ends.mean(), "halfway between its two values"
        others = {other: held[other] for other in names_in(scale.node)}

        def gap(x: Any) -> np.ndarray:
            return self.on_scale(scale.node, others | {name: x}) - target

        tolerance = _ROUNDING * (np.ptp(ends) + 1e-3 * abs(target))
        plain = isinstance(scale.node, Name)
        if plain and len(ends) == 2:
            return target, f"{name} {meaning}, {digits.label(target)}"
        if plain or (len(others) > 1 and abs(gap(held[name])[0]) <= tolerance):
            return None
        column = self.observed.numbers(name)[~np.isnan(scale.values)]
        points = np.quantile(np.unique(column), np.linspace(0, 1, _SEARCHED))
        gaps = gap(points)
        brackets = np.flatnonzero(gaps[:-1] * gaps[1:] <= 0)
        for left in sorted(brackets, key=lambda place: abs(points[place] - held[name])):
            low, high = points[left : left + 2]
            x = brentq(lambda x: gap(x)[0], low, high, xtol=1e-300, rtol=1e-14, disp=False)
            if abs(gap(x)[0]) <= tolerance:  # It is not, at a pole or a step.
                return x, f"{name} at {digits.label(x)}, where {scale.node} is {meaning}"
        return None


def connected(names: Sequence[str], ties: Iterable[set[str]]) -> list[list[str]]:
    """Gather the names into sets, so that those in any one tie are together."""
    sets = [[name] for name in names]
    for tie in ties:
        if joined := [name for one in sets if tie.intersection(one) for name in one]:
            sets = [*(one for one in sets if not tie.intersection(one)), joined]
    return sets


def _uses(name: str, designs: Iterable[Design], *, labels: bool) -> list[Node]:
    """Return the variables and offsets that are made from a column."""
    nodes: list[Node] = []
    for design in designs:
        nodes += [part.node for term in design.parts for part in term if labels or not part.levels]
        nodes += design.offsets
    return [node for node in dict.fromkeys(nodes) if name in names_in(node)]


def _shared(name: str, uses: Sequence[Node]) -> list[Node]:
    """Return the expressions that the column never appears outside, from the largest to itself."""

    def encloses(inner: Node, node: Node) -> bool:
        if node == inner or isinstance(node, Name):
            return node == inner or node != Name.of(name)
        return all(encloses(inner, child) for child in node.children)

    inners = dict.fromkeys(node for node in uses[0].walk() if name in names_in(node))
    return [inner for inner in inners if all(encloses(inner, use) for use in uses)]


def _is_linear(scale: Scale, other: Scale) -> bool:
    """Whether one is the other but for its origin and unit."""
    kept = ~np.isnan(other.values)
    if scale is other or not np.array_equal(kept, ~np.isnan(scale.values)):
        return scale is other
    x, y = (one.values[kept] - one.values[kept].mean() for one in (scale, other))
    return bool(np.abs(y * (x @ x) - x * (x @ y)).max() <= _ROUNDING * np.ptp(y) * (x @ x))
