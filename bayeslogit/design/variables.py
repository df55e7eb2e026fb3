"""The values of a formula's variables. Transforms remember what the training data taught them."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from bayeslogit.design.frames import Table
from bayeslogit.design.labels import Labels, Values, as_labels, known_codes, label_text
from bayeslogit.design.numerals import text_error
from bayeslogit.errors import DataError
from bayeslogit.formula import Call, Chain, Constant, Name, Node, evaluate
from bayeslogit.formula.arithmetic import FUNCTIONS, constant_value
from bayeslogit.util.messages import listing

MAX_POLYNOMIAL_DEGREE = 20

_FACTOR_CALLS = ("factor", "as.factor", "C", "relevel")
_SHIFTS = ("center", "scale", "rescale")
# Each transform's arguments after the first, in order.
_OPTIONS = {
    "I": (),
    "center": (),
    "scale": ("center", "scale"),
    "rescale": (),
    "poly": ("degree", "raw"),
    "factor": (),
    "as.factor": (),
    "C": ("ref",),
    "relevel": ("ref",),
}

# A level of zero is infinitely far down a log axis, and is put this many ranges down it.
_CATCH_DISTANCE = 200

Memory = dict[Any, Any]  # By call: the centre and spread, polynomial basis or first level.
# Lists, in a memory, the terms in which the log of zero is a catch trial and not a mistake.
CATCH_AXES = "catch axes"


def factor_column(node: Node) -> str | None:
    """Return the column of `factor(column)` and its like, or None for any other expression."""
    match node:
        case Call(function=function, arguments=(inner, *_)) if function in _FACTOR_CALLS:
            return inner.name if isinstance(inner, Name) else factor_column(inner)
    return None


def reference_of(node: Node) -> Node | None:
    """Return the level that `relevel(f, "b")` or `C(f, "b")` puts first."""
    if not (isinstance(node, Call) and node.function in _FACTOR_CALLS):
        return None
    return _options(node).get("ref") or reference_of(node.arguments[0])


def log_axes(nodes: Iterable[Node]) -> set[Node]:
    """Return the variables, or what they centre or scale, that are linear in one logarithm."""
    axes = set()
    for node in nodes:
        while isinstance(node, Call) and node.function in _SHIFTS and node.arguments:
            node = node.arguments[0]
        calls = [part.function for part in node.walk() if isinstance(part, Call)]
        signs = {sign for part in node.walk() if isinstance(part, Chain) for sign in part.operators}
        if calls[calls[:1] == ["I"] :] in (["log"], ["log2"], ["log10"]) and signs <= set("+-*/"):
            axes.add(node)
    return axes


def least_columns(node: Node) -> int:
    """Return a polynomial's degree, or 1 for any other variable, without computing it."""
    if not (isinstance(node, Call) and node.function == "poly" and "degree" in _options(node)):
        return 1
    degree = constant_value(_options(node)["degree"])
    if degree not in range(1, MAX_POLYNOMIAL_DEGREE + 1):
        raise node.place.error(
            f"The degree must be a whole number from 1 to {MAX_POLYNOMIAL_DEGREE}."
        )
    return int(degree)


class Evaluator:
    """Computes variables on one table. A transform not yet in `memory` learns from this table."""

    def __init__(self, table: Table, rows: int, memory: Memory, *, finite: bool = True) -> None:
        self.finite = finite  # Whether to refuse a value that is infinite or undefined.
        self.table = table
        self.rows = rows
        self._memory = memory
        self._cache: dict[Node, Values] = {}

    def values(self, node: Node) -> Values:
        """Return labels, a vector of finite numbers or, for a polynomial, a matrix."""
        if isinstance(node, Name):
            return self.table[node.name]
        if node not in self._cache:
            with np.errstate(all="ignore"):
                self._cache[node] = self._compute(node)
        return self._cache[node]

    def numbers(self, node: Node) -> np.ndarray:
        """Return a vector of floats, with TRUE as 1."""
        values = self.values(node)
        if isinstance(values, Labels):
            if any(isinstance(level, str) for level in values.levels):
                raise text_error(str(node), values, "Recode the labels, or use another column.")
            values = values.to_array()
        if values.ndim > 1:
            raise node.place.error("poly() makes several columns, so it must be a term of its own.")
        return np.asarray(values, dtype=float)

    def _compute(self, node: Node) -> Values:
        if isinstance(node, Call) and node.function in _FACTOR_CALLS:
            return self._factor(node)
        if isinstance(node, Call) and node.function == "poly":
            result = self._polynomial(node)
        else:
            result = np.asarray(evaluate(node, self._lookup, self._transform))
            if result.ndim == 0:
                result = np.full(self.rows, result)
            if result.dtype.kind not in "if":
                return as_labels(result)
        if node in self._memory.get(CATCH_AXES, ()):
            result = self._with_catch_trials(node, result)
        undefined = ~np.isfinite(result.reshape(self.rows, -1)).all(axis=1)
        if self.finite and undefined.any():
            raise DataError(
                f"{node} is infinite or undefined in {undefined.sum():,} rows"
                f"{self._at(node, undefined)}. Drop or correct those rows, or change the transform."
            )
        return result

    def _factor(self, call: Call) -> Labels:
        reference = _options(call).get("ref")
        inner = self.values(call.arguments[0])
        labels = inner if isinstance(inner, Labels) else as_labels(self._vector(call.arguments[0]))
        if not isinstance(reference, Constant):
            return labels
        if call not in self._memory:
            seen = labels.observed().levels
            by_text = {text(level): level for text in (str, label_text) for level in seen}
            if label_text(reference.value) not in by_text:
                raise reference.place.error(
                    f"{call.arguments[0]} has no such level in the rows used. Name one of "
                    f"{listing(seen, 20)}. To choose a coding, use the option `contrasts`."
                )
            self._memory[call] = by_text[label_text(reference.value)]
        order = np.argsort([level != self._memory[call] for level in labels.levels], kind="stable")
        levels = tuple(labels.levels[place] for place in order)
        return replace(labels, codes=order.argsort()[labels.codes], levels=levels)

    def catch_trials(self, nodes: Iterable[Node]) -> np.ndarray:
        """Return a mask of the rows in which any of these is infinite, but for a stand-in."""
        found = np.zeros(self.rows, dtype=bool)
        for node in {part for whole in nodes for part in whole.walk()}:
            if (ends := self._memory.get((CATCH_AXES, node))) is not None:
                found |= np.isin(self.numbers(node), ends)
        return found

    def _with_catch_trials(self, node: Node, values: np.ndarray) -> np.ndarray:
        finite = values[np.isfinite(values)]
        if (CATCH_AXES, node) not in self._memory:
            if values.ndim > 1 or len(finite) == 0 or np.ptp(finite) == 0:
                return values
            # From the range, which is the same for counts and for single trials.
            reach = _CATCH_DISTANCE * np.ptp(finite)
            self._memory[CATCH_AXES, node] = finite.min() - reach, finite.max() + reach
        low, high = self._memory[CATCH_AXES, node]
        return np.nan_to_num(values, nan=np.nan, neginf=low, posinf=high)

    def _vector(self, node: Node) -> np.ndarray:
        values = self.values(node)
        return values if isinstance(values, np.ndarray) and values.ndim == 1 else self.numbers(node)

    def _at(self, node: Node, rows: np.ndarray) -> str:
        for part in node.walk():
            if isinstance(part, Name):
                values = dict.fromkeys(self._lookup(part)[rows].tolist())
                return f", where {part} is {listing(values, 5)}"
        return ""

    def _lookup(self, name: Name) -> np.ndarray:
        values = self.table[name.name]
        return values.to_array() if isinstance(values, Labels) else values

    def _transform(self, call: Call) -> np.ndarray:
        options = _options(call)
        argument = call.arguments[0]
        if call.function == "I":
            return evaluate(argument, self._lookup, self._transform)
        if call.function in ("poly", *_FACTOR_CALLS):
            raise call.place.error(f"{call.function}() must be a term of its own.")
        x = self._two_labels(argument) if call.function == "rescale" else self.numbers(argument)
        if call not in self._memory:
            on_axis = x[~self.catch_trials([argument])]
            self._memory[call] = _centre_and_spread(call, on_axis, options)
        centre, spread = self._memory[call]
        return (x - centre) / spread

    def _two_labels(self, node: Node) -> np.ndarray:
        """Return numbers as they are, and two labels as 0 and 1."""
        values = self.values(node)
        if not isinstance(values, Labels):
            return self.numbers(node)
        key = Call(node.place, "factor", (node,))
        levels = self._memory.setdefault(key, values.observed().levels)
        if len(levels) != 2:
            raise DataError(
                f"rescale() takes numbers or two labels, but {node} has {listing(levels)}. "
                "Use it without rescale()."
            )
        return known_codes(values, levels, str(node)).astype(float)

    def _polynomial(self, call: Call) -> np.ndarray:
        options = _options(call)
        x = self.numbers(call.arguments[0])
        degree = least_columns(call)
        if _setting(options, "raw", False):
            return x[:, None] ** np.arange(1, degree + 1)
        if call not in self._memory and len(np.unique(x)) <= degree:
            raise DataError(f"{call} needs more than {degree} distinct values. Lower the degree.")
        return _orthonormal_polynomials(x, degree, self._memory.setdefault(call, []))


def _options(call: Call) -> dict[str, Node]:
    if call.function not in _OPTIONS:
        known = ", ".join([*_OPTIONS, "offset", *FUNCTIONS])
        raise call.place.error(f"There is no function {call.function}(). Use one of: {known}.")
    names = _OPTIONS[call.function]
    options = dict(zip(names, call.arguments[1:], strict=False)) | dict(call.keywords)
    if len(call.arguments) == 0 or len(options) < len(call.children) - 1 or options.keys() - names:
        raise call.place.error(f"Write this as {call.function}({', '.join(['x', *names])}).")
    return options


def _setting(options: dict[str, Node], name: str, default: bool) -> bool | float:
    node = options.get(name)
    if node is None:
        return default
    if isinstance(node, Constant) and isinstance(node.value, bool):
        return node.value
    return constant_value(node)


def _centre_and_spread(call: Call, x: np.ndarray, options: dict[str, Node]) -> tuple[float, float]:
    centre = _setting(options, "center", True)
    spread = _setting(options, "scale", call.function != "center")
    if call.function == "rescale" and len(np.unique(x)) == 2:
        spread = False
    centre = x.mean() if centre is True else float(centre)
    if spread is True:
        if np.ptp(x) == 0:
            raise DataError(f"{call} is undefined, since all its values are equal. Drop the term.")
        spread = np.sqrt(((x - centre) ** 2).sum() / (len(x) - 1))
        spread *= 2 if call.function == "rescale" else 1
    return centre, 1.0 if spread is False else spread


def _orthonormal_polynomials(x: np.ndarray, degree: int, steps: list[Any]) -> np.ndarray:
    """R's `poly`, by the three-term recurrence. An empty list of steps is filled from `x`."""
    if not steps:
        steps.append(len(x) ** -0.5)
    columns = [np.zeros_like(x), np.full_like(x, steps[0])]
    previous_norm = 0.0
    for order in range(1, degree + 1):
        learning = order == len(steps)
        shift = x @ columns[-1] ** 2 if learning else steps[order][0]
        column = (x - shift) * columns[-1] - previous_norm * columns[-2]
        if learning:
            steps.append((shift, np.linalg.norm(column)))
        previous_norm = steps[order][1]
        columns.append(column / previous_norm)
    return np.column_stack(columns[2:])
