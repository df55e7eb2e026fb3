"""The syntax tree of an expression."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from bayeslogit.errors import FormulaError

_SHOWN = 60  # Characters of context on each side of a fault.


@dataclass(frozen=True)
class Place:
    """A stretch of the user's text."""

    source: str
    start: int
    end: int

    @property
    def text(self) -> str:
        return self.source[self.start : self.end]

    def error(self, message: str) -> FormulaError:
        """Return an error that shows the text with this place marked."""
        first = max(0, self.start - _SHOWN)
        shown = self.source[first : self.start + _SHOWN]
        line = "".join(letter if letter.isprintable() else " " for letter in shown)
        mark = " " * (self.start - first) + "^" * min(max(1, self.end - self.start), _SHOWN)
        return FormulaError(f"{message}\n    {line}\n    {mark}")


@dataclass(frozen=True)
class Node:
    """Nodes are equal if they say the same, wherever they stand. `str` writes one as text."""

    place: Place = field(compare=False, repr=False)

    @property
    def children(self) -> tuple[Node, ...]:
        return ()

    def walk(self) -> Iterator[Node]:
        """Yield this node and all below it, from left to right."""
        yield self
        for child in self.children:
            yield from child.walk()


@dataclass(frozen=True)
class Name(Node):
    name: str

    @classmethod
    def of(cls, name: str) -> Name:
        return cls(Place(name, 0, len(name)), name)

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True)
class Constant(Node):
    """A number, a quoted label, or TRUE or FALSE."""

    value: float | str | bool

    def __str__(self) -> str:
        if isinstance(self.value, bool):
            return str(self.value).upper()
        return f'"{self.value}"' if isinstance(self.value, str) else f"{self.value:.15g}"


@dataclass(frozen=True)
class Call(Node):
    function: str
    arguments: tuple[Node, ...]
    keywords: tuple[tuple[str, Node], ...] = ()

    @property
    def children(self) -> tuple[Node, ...]:
        return (*self.arguments, *(value for _, value in self.keywords))

    def __str__(self) -> str:
        parts = [*map(str, self.arguments), *(f"{key} = {value}" for key, value in self.keywords)]
        return f"{self.function}({', '.join(parts)})"


@dataclass(frozen=True)
class Unary(Node):
    operator: str
    operand: Node

    @property
    def children(self) -> tuple[Node, ...]:
        return (self.operand,)

    def __str__(self) -> str:
        return f"{self.operator}{self.operand}"


@dataclass(frozen=True)
class Parentheses(Node):
    inner: Node

    @property
    def children(self) -> tuple[Node, ...]:
        return (self.inner,)

    def __str__(self) -> str:
        return f"({self.inner})"


@dataclass(frozen=True)
class Chain(Node):
    """Operands joined by operators of one precedence, applied from the left: `a - b + c`.

    It is flat so that a long sum does not make a deep tree. `**` is stored as `^`.
    """

    operands: tuple[Node, ...]
    operators: tuple[str, ...]  # one fewer than the operands

    @property
    def children(self) -> tuple[Node, ...]:
        return self.operands

    def steps(self) -> Iterator[tuple[str, Node]]:
        """Yield each operand after the first, with the operator before it."""
        return zip(self.operators, self.operands[1:], strict=True)

    def __str__(self) -> str:
        rest = (
            f"{sign}{node}" if sign in ":^" else f" {sign} {node}" for sign, node in self.steps()
        )
        return f"{self.operands[0]}{''.join(rest)}"


def names_in(*nodes: Node) -> tuple[str, ...]:
    """Return the names that the nodes use, in order of first appearance."""
    found = (part.name for node in nodes for part in node.walk() if isinstance(part, Name))
    return tuple(dict.fromkeys(found))
