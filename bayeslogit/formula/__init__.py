"""Text to frozen syntax trees: expressions, terms and whole formulas."""

from bayeslogit.formula.arithmetic import evaluate
from bayeslogit.formula.parser import parse_expression
from bayeslogit.formula.tree import Call, Chain, Constant, Name, Node, Parentheses, Unary, names_in

__all__ = [
    "Call",
    "Chain",
    "Constant",
    "Name",
    "Node",
    "Parentheses",
    "Unary",
    "evaluate",
    "names_in",
    "parse_expression",
]
