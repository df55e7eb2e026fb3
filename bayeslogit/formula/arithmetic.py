"""The value of an expression, from a fixed list of operators and functions."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from scipy import special

from bayeslogit.formula.parser import COMPARISONS
from bayeslogit.formula.tree import Call, Chain, Constant, Name, Node, Parentheses, Unary

_OPERATORS: Mapping[str, Callable[..., Any]] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "^": np.power,
    "%%": np.mod,
    "%/%": np.floor_divide,
    "<": np.less,
    ">": np.greater,
    "<=": np.less_equal,
    ">=": np.greater_equal,
    "==": np.equal,
    "!=": np.not_equal,
    "&": np.logical_and,
    "|": np.logical_or,
}
_PREFIXES: Mapping[str, Callable[..., Any]] = {
    "-": np.negative,
    "+": np.positive,
    "!": np.logical_not,
}
FUNCTIONS: Mapping[str, Callable[..., Any]] = {
    **{
        name: getattr(np, name)
        for name in (
            *("log", "log2", "log10", "log1p", "exp", "expm1", "sqrt", "abs", "sign", "floor"),
            *("round", "sin", "cos", "tan", "tanh"),
        )
    },
    "ceiling": np.ceil,
    "atan": np.arctan,
    "asin": np.arcsin,
    "acos": np.arccos,
    "logit": special.logit,
    "qlogis": special.logit,
    "inv_logit": special.expit,
    "plogis": special.expit,
    "qnorm": special.ndtri,
    "pnorm": special.ndtr,
}


def evaluate(
    node: Node, lookup: Callable[[Name], Any], other_call: Callable[[Call], Any] | None = None
) -> Any:
    """Compute an expression on arrays. A value outside a function's domain gives NaN or inf.

    `lookup` gives each name's values. `other_call` computes calls that are not in `FUNCTIONS`.
    """

    def value(part: Node) -> Any:
        match part:
            case Constant():
                return part.value
            case Name():
                return lookup(part)
            case Parentheses():
                return value(part.inner)
            case Unary():
                return _PREFIXES[part.operator](as_numbers(value(part.operand), part.operand))
            case Chain():
                if len(part.operators) > 1 and part.operators[0] in COMPARISONS:
                    raise part.place.error("Compare two values at a time, and join them with &.")
                result = value(part.operands[0])
                for sign, operand in part.steps():
                    result = _operate(sign, result, value(operand), part)
                return result
        assert isinstance(part, Call)
        if part.function in FUNCTIONS:
            if len(part.arguments) != 1 or part.keywords:
                raise part.place.error(f"{part.function}() takes one argument.")
            return FUNCTIONS[part.function](as_numbers(value(part.arguments[0]), part.arguments[0]))
        if other_call is None:
            known = ", ".join(FUNCTIONS)
            raise part.place.error(f"There is no function {part.function}(). Use one of: {known}.")
        return other_call(part)

    with np.errstate(all="ignore"):
        return value(node)


def constant_value(node: Node) -> float:
    """Return the finite number that an expression without names stands for."""

    def refuse(name: Name) -> float:
        raise name.place.error(f"Expected a number, but found the name {name.name!r}.")

    number = float(as_numbers(evaluate(node, refuse), node))
    if not np.isfinite(number):
        raise node.place.error("This is not a finite number.")
    return number


def as_numbers(values: Any, node: Node) -> np.ndarray:
    """Return values as floats, with TRUE as 1. Labels are refused."""
    if _is_text(values):
        raise node.place.error(
            f"{node} holds labels where numbers are needed. Convert them to numbers or, to use "
            "them as a factor, write the name alone."
        )
    return np.asarray(values, dtype=float)


def _is_text(values: Any) -> bool:
    return np.asarray(values).dtype.kind not in "biuf"


def _operate(sign: str, left: Any, right: Any, node: Chain) -> Any:
    if sign not in _OPERATORS:
        raise node.place.error(f"The operator {sign} cannot be used in a calculation.")
    if not (_is_text(left) or _is_text(right)):
        left, right = np.asarray(left, dtype=float), np.asarray(right, dtype=float)
        if sign in (*COMPARISONS, "&", "|") and (np.isnan(left).any() or np.isnan(right).any()):
            raise node.place.error(
                "Some of the values that this compares are undefined. Drop or correct those rows."
            )
    elif sign in ("==", "!=") and _is_text(left) != _is_text(right):
        raise node.place.error(
            "This compares labels with numbers. Put a label in quotes, as in f == 'a', and leave "
            "a number or TRUE without them. A Categorical of numbers must be made numeric first."
        )
    elif sign not in ("==", "!="):
        raise node.place.error(
            "Labels cannot be calculated with. They can be compared with other labels, by == or !=."
        )
    return _OPERATORS[sign](left, right)
