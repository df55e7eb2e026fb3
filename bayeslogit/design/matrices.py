"""Design matrices, with the columns and names that brms gives."""

import itertools
import math
import operator
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce

import numpy as np

from bayeslogit.design.codings import Coding, coding_matrix, column_names
from bayeslogit.design.labels import Labels, known_codes
from bayeslogit.design.limits import MAX_COLUMNS, check_cells
from bayeslogit.design.variables import Evaluator, least_columns, reference_of
from bayeslogit.errors import DataError
from bayeslogit.formula import Call, Name, Node, names_in
from bayeslogit.formula.terms import INTERCEPT, Terms
from bayeslogit.util.messages import listing

_BRMS_SPELLING = str.maketrans(
    {"+": "P", "-": "M", "*": "MU", "/": "D", "^": "E", "=": "EQ"} | dict.fromkeys(" ()[],\"'?")
)


@dataclass(frozen=True)
class Part:
    """One variable as one term codes it."""

    node: Node
    levels: tuple[object, ...]  # empty for numbers
    coding: Coding  # or "number", or "full" for a column at every level
    suffixes: tuple[str, ...]  # one for each of its columns

    @cached_property
    def by_level(self) -> np.ndarray:
        """A factor's columns at each of its levels."""
        return coding_matrix(self.coding, self.levels, str(self.node))

    def matrix(self, evaluator: Evaluator) -> np.ndarray:
        if not self.levels:
            return np.asarray(evaluator.values(self.node), dtype=float).reshape(evaluator.rows, -1)
        return self.by_level[known_codes(evaluator.values(self.node), self.levels, str(self.node))]

    def names(self, *, verbatim: bool) -> list[str]:
        if verbatim:
            return [f"{self.node}[{end}]" if end else str(self.node) for end in self.suffixes]
        stem = str(self.node)
        stem = stem if isinstance(self.node, Name) else stem.translate(_BRMS_SPELLING)
        return [stem + end.translate(_BRMS_SPELLING) for end in self.suffixes]


@dataclass(frozen=True, eq=False)
class Design:
    """How a frame becomes one matrix and its offset."""

    parts: tuple[tuple[Part, ...], ...]  # for each term
    intercept: bool  # Column 0 is the intercept.
    centred: bool  # Its prior holds with the other columns centred.
    offsets: tuple[Node, ...] = ()

    @cached_property
    def width(self) -> int:
        return self.intercept + sum(map(_width, self.parts))

    @cached_property
    def slices(self) -> tuple[slice, ...]:
        """Each term's columns."""
        edges = itertools.accumulate(map(_width, self.parts), initial=int(self.intercept))
        return tuple(itertools.starmap(slice, itertools.pairwise(edges)))

    @cached_property
    def terms(self) -> dict[str, slice]:
        """Each term's columns, by the term's label."""
        labels = (":".join(str(part.node) for part in term) for term in self.parts)
        return dict(zip(labels, self.slices, strict=True))

    @cached_property
    def inputs(self) -> tuple[str, ...]:
        """The data's columns that it needs."""
        return names_in(*(part.node for term in self.parts for part in term), *self.offsets)

    @cached_property
    def columns(self) -> tuple[str, ...]:
        """brms's names. Those that it would spell alike are written `factor[level]` instead."""
        usual = self._names(verbatim=False)
        counts = Counter(usual)
        if len(counts) == len(usual):
            return usual
        pairs = zip(usual, self._names(verbatim=True), strict=True)
        return tuple(name if counts[name] == 1 else exact for name, exact in pairs)

    def _names(self, *, verbatim: bool) -> tuple[str, ...]:
        names = [INTERCEPT] if self.intercept else []
        for term in self.parts:
            names += map(":".join, crossed([part.names(verbatim=verbatim) for part in term]))
        return tuple(names)

    def without_intercept(self) -> Design:
        """Leave out the intercept's column and keep the contrasts, as thresholds require."""
        return replace(self, intercept=False, centred=False)

    def matrix(self, evaluator: Evaluator) -> np.ndarray:
        X = np.ones((evaluator.rows, self.width))
        coded = {part: part.matrix(evaluator) for part in set().union(*self.parts)}
        for term, columns in zip(self.parts, self.slices, strict=True):
            product = coded[term[0]]
            with np.errstate(over="ignore", invalid="ignore"):
                for part in term[1:]:
                    product = (coded[part][:, :, None] * product[:, None, :]).reshape(len(X), -1)
            X[:, columns] = product
        return X


def crossed(choices: Sequence[Sequence[object]]) -> Iterator[tuple]:
    """Yield every combination, with the first item varying fastest, as a term's columns do."""
    return (combination[::-1] for combination in itertools.product(*reversed(choices)))


def plan_design(
    terms: Terms,
    evaluator: Evaluator,
    contrasts: Mapping[str, Coding],
    offsets: tuple[Node, ...] = (),
) -> Design:
    """Choose each term's coding from the training data, by R's rule. No matrix is made yet."""
    variables = dict.fromkeys(node for term in terms.terms for node in term)
    check_cells(evaluator.rows, sum(math.prod(map(least_columns, term)) for term in terms.terms))
    reduced = {node: _reduced_part(node, evaluator, contrasts) for node in variables}
    earlier = dict.fromkeys(variables, 0)  # The terms so far that have each variable, as bits.
    needs_level = not terms.intercept  # Without an intercept, the first factor stands in for it.
    coded = []
    for position, term in enumerate(terms.terms):
        parts, having = [reduced[node] for node in term], [earlier[node] for node in term]
        for index, part in enumerate(parts):
            # A factor takes contrasts if an earlier term holds the rest of this one.
            held = reduce(operator.and_, having[:index] + having[index + 1 :], -1)
            if part.levels and (needs_level or not held):
                suffixes = column_names("full", part.levels)
                parts[index], needs_level = replace(part, coding="full", suffixes=suffixes), False
            earlier[part.node] |= 1 << position
        coded.append(tuple(parts))
    design = Design(tuple(coded), terms.intercept, terms.centred, offsets)
    if design.width > MAX_COLUMNS:
        label, columns = max(design.terms.items(), key=lambda item: item[1].stop - item[1].start)
        raise DataError(
            f"The design would have {design.width:,} columns, and the limit is {MAX_COLUMNS:,}. "
            f"The term {label} alone makes {columns.stop - columns.start:,}. A factor with many "
            "levels belongs in a group term, such as (1 | g)."
        )
    return design


def _width(term: tuple[Part, ...]) -> int:
    return math.prod(len(part.suffixes) for part in term)


def _reduced_part(node: Node, evaluator: Evaluator, contrasts: Mapping[str, Coding]) -> Part:
    values = evaluator.values(node)
    if not isinstance(values, Labels):
        several = values.ndim > 1 and values.shape[1] > 1
        suffixes = tuple(str(n + 1) for n in range(values.shape[1])) if several else ("",)
        return Part(node, (), "number", suffixes)
    levels = values.observed().levels
    if len(levels) < 2:
        raise DataError(
            f"The factor {str(node)!r} has only one level in the rows used: {listing(levels)}. "
            "Drop it from the formula, or add rows with another level."
        )
    coding, *others = {contrasts[name] for name in names_in(node)}
    if others or (isinstance(node, Call) and node.function == "C" and reference_of(node)):
        coding = "treatment"
    if not isinstance(coding, str):  # A faulty matrix is refused even if no term comes to use it.
        coding_matrix(coding, levels, str(node))
    return Part(node, levels, coding, column_names(coding, levels))
