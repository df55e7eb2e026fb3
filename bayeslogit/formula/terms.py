"""R's algebra of terms: what `a * b - a:b + (1 | g)` expands to."""

from collections.abc import Iterator
from dataclasses import dataclass

from bayeslogit.formula.tree import Call, Chain, Constant, Name, Node, Parentheses, Unary

MAX_TERMS = 2_000
MAX_DEGREE = 12
_MAX_WORK = 200_000  # Terms formed on the way, however many of them merge or cancel.

INTERCEPT = "Intercept"

Term = tuple[Node, ...]  # The variables that it multiplies.
_Set = dict[frozenset[int], None]  # An ordered set of terms, each a set of variables by number.


@dataclass(frozen=True)
class Terms:
    """The columns that one sum of terms asks for."""

    terms: tuple[Term, ...]  # by degree, then as written
    intercept: bool
    centred: bool  # The intercept is implicit; `0 + Intercept` has one that is not centred.


@dataclass(frozen=True)
class GroupTerm:
    """`(terms | link | group)` for one group; `g/h` makes two."""

    terms: Terms
    columns: tuple[str, ...]  # Their combination is the grouping factor.
    correlated: bool
    link: str | None
    node: Node


@dataclass(frozen=True)
class RightSide:
    """All that follows a formula's `~`."""

    population: Terms
    offsets: tuple[Node, ...]
    groups: tuple[GroupTerm, ...]


class TermExpander:
    """Expands the parts of one model, within one allowance of work."""

    def __init__(self) -> None:
        self._numbers: dict[Node, int] = {}
        self._work = 0

    def right_side(self, node: Node) -> RightSide:
        plain, offsets, groups = [], [], []
        for added, part in _summands(node):
            if added and _is_bar(part):
                groups += self._group_terms(part)
                self._spend(len(groups), part)
            elif added and isinstance(part, Call) and part.function == "offset":
                if len(part.arguments) != 1 or part.keywords:
                    raise part.place.error("offset() takes one argument.")
                offsets.append(part.arguments[0])
            else:
                plain.append((added, part))
        return RightSide(self._terms(plain), tuple(dict.fromkeys(offsets)), tuple(groups))

    def _group_terms(self, bar: Node) -> list[GroupTerm]:
        assert isinstance(bar, Chain)
        varying, *link, grouping = bar.operands
        if link and (bar.operators != ("|", "|") or not isinstance(link[0], Name | Constant)):
            raise bar.place.error("Write a group term as (x | g), (x || g) or (x | id | g).")
        for part in grouping.walk():
            if isinstance(part, Call | Constant):
                what = f"{part.function}()" if isinstance(part, Call) else "A constant"
                raise part.place.error(
                    f"{what} is not supported as a grouping factor. Name a column, as in (1 | g), "
                    "(1 | g:h) or (1 | g/h)."
                )
        terms = self._terms(list(_summands(varying)))
        if not (terms.terms or terms.intercept):
            raise bar.place.error("This group term has no coefficients. Add one or drop the term.")
        label = str(link[0]) if link else None
        return [
            GroupTerm(terms, tuple(map(str, columns)), bar.operators[0] == "|", label, bar)
            for columns in self._terms(list(_summands(grouping))).terms
        ]

    def _terms(self, summands: list[tuple[bool, Node]]) -> Terms:
        self._numbers = {}
        implicit, explicit, rest = True, None, []
        for added, part in summands:
            if isinstance(part, Constant) and part.value in (0, 1):
                implicit = added == bool(part.value)
            elif added and isinstance(part, Name) and part.name == INTERCEPT:
                explicit = part
            else:
                rest.append((added, part))
        if explicit is not None and implicit:
            raise explicit.place.error("The intercept is there twice. Write 0 + Intercept.")
        found = sorted(self._sum(rest), key=len)
        variables = list(self._numbers)
        # As in brms, a term's variables follow their first appearance once the terms are sorted.
        appearances = dict.fromkeys(number for term in found for number in sorted(term))
        rank = {number: position for position, number in enumerate(appearances)}
        terms = tuple(
            tuple(variables[number] for number in sorted(term, key=rank.__getitem__))
            for term in found
        )
        return Terms(terms, intercept=implicit or explicit is not None, centred=implicit)

    def _sum(self, summands: list[tuple[bool, Node]]) -> _Set:
        total: _Set = {}
        for added, part in summands:
            for term in self._expand(part):
                if added:
                    total[term] = None
                else:
                    total.pop(term, None)
            self._spend(len(total), part, work=1)
        return total

    def _expand(self, node: Node) -> _Set:
        if isinstance(node, Parentheses):
            return self._sum(list(_summands(node.inner)))
        if _is_bar(node):
            raise node.place.error(
                "A group term must stand in its own parentheses and be added, as in x + (1 | g)."
            )
        if isinstance(node, Call) and node.function == "offset":
            raise node.place.error("offset() must be added on its own, outside any group term.")
        if isinstance(node, Name) and node.name in (".", INTERCEPT):
            raise node.place.error(f"{node.name!r} is not supported here. Name each column.")
        if isinstance(node, Name | Call):
            return {frozenset([self._numbers.setdefault(node, len(self._numbers))]): None}
        if isinstance(node, Chain) and node.operators[0] == "^":
            return self._power(node)
        if isinstance(node, Chain) and set(node.operators) <= {"*", "/", ":", "%in%"}:
            result = self._expand(node.operands[0])
            for sign, operand in node.steps():
                result = self._combine(sign, result, self._expand(operand), node)
            return result
        raise node.place.error("This is not a term. Put a calculation inside I(), as in I(2 * x).")

    def _combine(self, sign: str, left: _Set, right: _Set, node: Node) -> _Set:
        def merged(terms: _Set) -> _Set:
            return {frozenset().union(*terms): None}

        if sign == "/":
            return left | self._product(merged(left), right, node)
        if sign == "*":
            return left | right | self._product(left, right, node)
        return self._product(left, merged(right) if sign == "%in%" else right, node)

    def _power(self, node: Chain) -> _Set:
        base, exponent = self._expand(node.operands[0]), node.operands[1]
        degree = exponent.value if isinstance(exponent, Constant) else None
        if len(base) < 2 or not isinstance(degree, float) or degree < 1 or degree % 1:
            raise node.place.error(
                f"In a formula, (a + b)^2 crosses terms. For a power, write I({node.place.text})."
            )
        result = base
        for _ in range(min(int(degree), len(base)) - 1):
            result = self._product(base, result, node)
        return result

    def _product(self, left: _Set, right: _Set, node: Node) -> _Set:
        self._spend(0, node, work=len(left) * len(right))
        product = {first | second: None for first in left for second in right}
        self._spend(len(product), node)
        if any(len(term) > MAX_DEGREE for term in product):
            raise node.place.error(
                f"A term may multiply at most {MAX_DEGREE} variables. Use fewer interactions."
            )
        return product

    def _spend(self, terms: int, node: Node, work: int | None = None) -> None:
        self._work += terms if work is None else work
        if terms > MAX_TERMS or self._work > _MAX_WORK:
            raise node.place.error(
                f"The formula expands to too many terms; the limit is {MAX_TERMS:,}. "
                "Use fewer interactions."
            )


def _is_bar(node: Node) -> bool:
    return isinstance(node, Chain) and node.operators[0] in ("|", "||")


def _summands(node: Node, added: bool = True) -> Iterator[tuple[bool, Node]]:
    """Yield the parts of a sum, each with whether it is added or taken away."""
    if isinstance(node, Chain) and node.operators[0] in ("+", "-"):
        yield from _summands(node.operands[0], added)
        for sign, operand in node.steps():
            yield from _summands(operand, added == (sign == "+"))
    elif isinstance(node, Unary) and node.operator != "!":
        yield from _summands(node.operand, added == (node.operator == "+"))
    elif isinstance(node, Parentheses) and added and not _subtracts(node.inner):
        yield from _summands(node.inner)
    else:
        yield added, node


def _subtracts(node: Node) -> bool:
    """Whether opening the node's parentheses could take away a term from outside them."""
    return isinstance(node, Unary) or (isinstance(node, Chain) and "-" in node.operators)
