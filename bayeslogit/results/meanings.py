"""What each coefficient of a factor compares, in words that are read off the coding itself.

A coefficient weights the cells by one row for each variable. Those of its own term give a
comparison, a level or a slope. Any other gives the point at which its own columns are zero.
"""

import itertools
import math
from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import cache
from typing import NamedTuple

import numpy as np

from bayeslogit.design.codings import Contrasts, polynomial_trends
from bayeslogit.design.labels import label_text
from bayeslogit.design.matrices import Design, Part, crossed
from bayeslogit.formula import Node, names_in
from bayeslogit.formula.terms import INTERCEPT
from bayeslogit.model import CheckedModel
from bayeslogit.terms import effect_name

_MOST_IN_TERM = 10  # Of a term with more columns, only the first few are described.
_FIRST_FEW = 3
_MOST_LINES = 40
_MOST_LEVELS = 8
_ROUNDING = 1e-9
_TRENDS = ("linear", "quadratic", "cubic")

_Term = tuple[Part, ...]
_Held = tuple[str, str]  # Such as "at" and "f = a". Those that start alike are joined.


class _Meaning(NamedTuple):
    column: str
    what: str
    where: tuple[_Held, ...] = ()

    def __str__(self) -> str:
        starts = dict.fromkeys(start for start, _ in self.where)
        ends = ([end for start, end in self.where if start == one] for one in starts)
        return ", ".join([self.what, *map("{} {}".format, starts, map(_joined, ends), strict=True)])


def coding_lines(model: CheckedModel) -> list[str]:
    """Return each factor's coding, and then a line for each coefficient that a factor affects."""
    factors: dict[Node, Part] = {}
    for part in (part for design in model.designs for term in design.parts for part in term):
        if part.levels and (part.coding != "full" or part.node not in factors):
            factors[part.node] = part
    found = list(itertools.islice(meanings(model), _MOST_LINES + 1))
    if len(found) > _MOST_LINES:
        found[-1] = ("...", "and so on")
    width = max((len(name) for name, _ in found), default=0)
    lines = [f"{name:<{width}}  {text}" for name, text in found]
    return ["; ".join(map(_coding, factors.values())), *lines] if factors else []


def meanings(model: CheckedModel) -> Iterator[tuple[str, str]]:
    """Yield names and meanings. A group term's are left out if the population's hold for it."""
    # The categories of a response share their lines, if they share their formula.
    shared = len({model.predictors[name] for name in model.main}) == 1
    label = {name: "mu" if shared and name in model.main else name for name in model.predictors}
    said: dict[str, _Meaning] = {}
    for name, design in {label[name]: one for name, one in model.predictors.items()}.items():
        for one in _Reading(design).meanings(name == "mu" and bool(model.threshold_names)):
            said[effect_name(name, one.column)] = one
            yield effect_name(name, one.column), str(one)
    varying = (
        (label[name], one, block.group) for block in model.blocks for name, one in block.parts
    )
    for name, design, group in dict.fromkeys(varying):
        for one in _Reading(design).meanings():
            same = said.get(effect_name(name, one.column))
            if not (same and same.what == one.what and {*one.where} <= {*same.where}):
                start = "" if one.column.endswith("...") else f"each {group}'s deviation in "
                yield f"{effect_name(name, one.column)} | {group}", f"{start}{one}"


class _Reading:
    """The meanings of one design's columns."""

    def __init__(self, design: Design) -> None:
        self.design, self.weights = design, cache(_weights)
        self.inputs = {term: _inputs(term) for term in design.parts}

    def meanings(self, has_thresholds: bool = False) -> Iterator[_Meaning]:
        design = self.design
        if not any(part.levels for term in design.parts for part in term):
            return
        terms = {
            term: design.columns[at] for term, at in zip(design.parts, design.slices, strict=True)
        }
        if design.intercept or has_thresholds:
            terms = {(): (f"{INTERCEPT}[k]" if has_thresholds else INTERCEPT,), **terms}
        for term, names in terms.items():
            held = self._held(term)
            if term and not held and not any(part.levels for part in term):
                continue
            if any(_overlap(term, other) for other in terms if other is not term):
                first = names[0] + ("..." if names[1:] else "")
                yield _Meaning(first, "nothing by itself, since its term overlaps with another")
            elif not term and has_thresholds:
                yield _Meaning(names[0], "the thresholds", held)
            else:
                shown = names if len(names) <= _MOST_IN_TERM else names[:_FIRST_FEW]
                places = crossed([range(len(part.suffixes)) for part in term])
                for name, place in zip(shown, places, strict=False):
                    what, cell = self._measured(term, place)
                    yield _Meaning(name, what, (*cell, *held))
                if rest := names[len(shown) :]:
                    yield _Meaning(f"{rest[0]}...", f"and so on, for {len(rest):,} more")

    def _measured(self, term: _Term, place: Sequence[int]) -> tuple[str, list[_Held]]:
        """Say what a column measures, from the outermost comparison inwards, and in which cell."""
        slopes, effects, cell = [], [], []
        for part, column in zip(term, place, strict=True):
            if not part.levels:
                slopes.append(f"{part.node}[{column + 1}]" if part.suffixes[0] else str(part.node))
            elif part.coding == "full":
                cell.append(_at(part, column))
            else:
                effects.append(
                    (part.node, _comparison(self.weights(part)[column + 1], part.levels))
                )
        steps = [text for _, text in effects[-1:]]
        steps += [f"the effect of {node} [{text}]" for node, text in reversed(effects[:-1])]
        steps += [f"the slope of {' times '.join(slopes)}"] if slopes else []
        value = "the linear predictor" + (" less its offset" if self.design.offsets else "")
        return ", in ".join(steps) or value, cell

    def _held(self, term: _Term) -> tuple[_Held, ...]:
        """Say where the other variables are, if the term's coefficients depend on that."""
        own, needed = {part.node for part in term}, _inputs(_varying(term))
        above = (other for other, inputs in self.inputs.items() if needed <= inputs)
        parts = dict.fromkeys(p for other in above for p in _varying(other) if p.node not in own)
        return tuple(map(self._zero, parts))

    def _zero(self, part: Part) -> _Held:
        if not part.levels:
            return "at", f"{part.node} = 0"
        weights = self.weights(part)[0]
        (used,) = np.nonzero(weights)
        if len(used) == 1:
            return _at(part, used[0])
        if not _equal(weights[used]):
            return "at", f"{part.node} = the mix {_sum(weights, part.levels)}"
        if len(used) < len(weights):
            return f"averaged over {_listed(part.levels, used)} of", str(part.node)
        return "averaged over the levels of", str(part.node)


def _coding(part: Part) -> str:
    coding = part.coding
    if isinstance(coding, Contrasts):
        text = f"{part.node} by {'a matrix' if coding.intercept is None else 'comparisons'}"
        added = part.names(verbatim=False)[len(coding.columns) :]
        return f"{text}, completed by {_joined(added)}" if added else text
    if coding in ("helmert", "sdif", "poly"):
        return f"{part.node} {coding}, in the order {_order(part.levels)}"
    return f"{part.node} {'level by level' if coding == 'full' else coding}"


def _weights(part: Part) -> np.ndarray:
    """Return the levels' weights in the intercept, and then in the first few coefficients."""
    square = np.c_[np.ones(len(part.levels)), part.by_level]
    rows = np.linalg.solve(square.T, np.eye(len(square), min(len(square), _MOST_IN_TERM + 1))).T
    return np.where(np.abs(rows) > _ROUNDING * np.abs(rows).max(axis=1, keepdims=True), rows, 0)


def _inputs(term: _Term) -> set[str]:
    return set(names_in(*(part.node for part in term)))


def _varying(term: _Term) -> _Term:
    """Return the parts whose columns are zero somewhere, and measure a change from there."""
    return tuple(part for part in term if part.coding != "full")


def _overlap(term: _Term, other: _Term) -> bool:
    """Whether no variable tells the two terms apart, as with an intercept beside every cell."""
    return all(
        {part.node for part in _varying(one)} <= {part.node for part in two}
        for one, two in ((term, other), (other, term))
    )


def _at(part: Part, place: int) -> _Held:
    return "at", f"{part.node} = {_level(part.levels[place])}"


def _comparison(weights: np.ndarray, levels: Sequence[object]) -> str:
    count, (ups,), (downs,) = len(levels), np.nonzero(weights > 0), np.nonzero(weights < 0)
    if count > 2 and math.isclose(weights @ weights, 1):
        for degree in np.flatnonzero(weights @ polynomial_trends(count) > 1 - 1e-12):
            trend = _TRENDS[degree] if degree < len(_TRENDS) else f"degree-{degree + 1}"
            return f"the {trend} trend over {_order(levels)}"
    if not (_equal(weights[ups]) and _equal(weights[downs])):
        return f"the sum {_sum(weights, levels)}"
    size = weights[ups].sum()
    sides = [
        ("" if len(one) == 1 else "the mean of ") + _listed(levels, one) for one in (ups, downs)
    ]
    # One level against all the others is also a multiple of that level against the grand mean.
    from_all = size * count / (count - 1)
    if count > 2 and {len(ups), len(downs)} == {1, count - 1} and _number(from_all) in ("1", "2"):
        size, sides[len(ups) == 1] = from_all, "the mean of all levels"
    text, times = " minus ".join(sides), _number(size)
    if times == "1":
        return text
    return {"1/2": "half of", "2": "twice"}.get(times, f"{times} times") + f" ({text})"


def _equal(weights: np.ndarray) -> bool:
    return len(weights) > 0 and np.allclose(weights, weights[0], rtol=_ROUNDING, atol=0)


def _number(value: float) -> str:
    simple = Fraction(value).limit_denominator(12)
    if math.isclose(simple, value, rel_tol=_ROUNDING):
        return str(simple)
    return f"{value:#.4g}".removesuffix(".")  # Its zeros stay, to show that it is rounded.


def _level(level: object) -> str:
    """Quote a label that could be read as a number, or as part of the sentence."""
    text = label_text(level)
    return text if text.isidentifier() else repr(text)


def _shortened(texts: list[str]) -> list[str]:
    return texts if len(texts) <= _MOST_LEVELS else [*texts[:_FIRST_FEW], "...", texts[-1]]


def _order(levels: Sequence[object]) -> str:
    return " < ".join(_shortened(list(map(_level, levels))))


def _listed(levels: Sequence[object], places: np.ndarray) -> str:
    return _joined([_level(levels[place]) for place in places])


def _joined(texts: list[str]) -> str:
    if len(texts) > _MOST_LEVELS:
        texts = [*texts[:_FIRST_FEW], f"{len(texts) - _FIRST_FEW:,} more"]
    return " and ".join(filter(None, [", ".join(texts[:-1]), texts[-1]]))


def _sum(weights: np.ndarray, levels: Sequence[object]) -> str:
    terms = [
        f"{'-' if weight < 0 else '+'} {_number(abs(weight))} {_level(level)}"
        for weight, level in zip(weights, levels, strict=True)
        if weight
    ]
    return f"({' '.join(_shortened(terms)).removeprefix('+ ')})"
