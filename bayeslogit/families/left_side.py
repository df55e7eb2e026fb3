"""The left side of a formula, as a response type reads it and words its refusals."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from bayeslogit.design.labels import plain, rows_text
from bayeslogit.design.variables import Evaluator
from bayeslogit.errors import DataError
from bayeslogit.formula.tree import Chain, Node, Unary
from bayeslogit.util.messages import listing

MAX_COUNT = 2**31 - 1  # Stan's largest integer.
CORRECT = "Correct such values, or make them missing if they stand for no response."


@dataclass(frozen=True, eq=False)
class LeftSide:
    """A response and its additions, as the user wrote them."""

    nodes: tuple[Node, ...]  # several with cbind()
    trials: Node | None
    weights: Node | None
    family_name: str
    can_count: bool  # Whether a family of that name takes trials().
    known: Mapping[str, Node]  # the other additions' arguments, such as dec, cens and lb

    @property
    def name(self) -> str:
        names = ", ".join(map(str, self.nodes))
        return f"cbind({names})" if len(self.nodes) > 1 else names

    @property
    def counted_family(self) -> str:
        """What advice to write trials() has to add."""
        return "" if self.can_count else " with family='binomial'"

    def rule(self, support: str) -> str:
        return f"The response {self.name!r} of a {self.family_name} model must be {support}"


def operand(node: Node) -> str:
    """Write an expression as the user did, ready for another operator."""
    return f"({node.place.text})" if isinstance(node, Chain | Unary) else node.place.text


def is_count(y: np.ndarray) -> np.ndarray:
    return np.isfinite(y) & (y >= 0) & (y == np.floor(y))


def read_counts(node: Node, evaluator: Evaluator) -> np.ndarray:
    values = evaluator.numbers(node)
    rule = f"{str(node)!r} must hold whole numbers from 0 to {MAX_COUNT:,}"
    require(is_count(values) & (values <= MAX_COUNT), values, rule)
    return values.astype(np.int64)


def require(valid: np.ndarray, values: np.ndarray, rule: str, remedy: str = CORRECT) -> None:
    if not valid.all():
        offending = listing(map(plain, np.unique(values[~valid]).tolist()), 5)
        count = (~valid).sum()
        have = "has" if count == 1 else "have"
        raise DataError(f"{rule}, but {rows_text(count)} {have} {offending}. {remedy}")
