"""A model's formulas: the response, its additions, and a right side for each parameter."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from bayeslogit.errors import FormulaError
from bayeslogit.formula.arithmetic import constant_value
from bayeslogit.formula.parser import MAX_LENGTH, parse_expression
from bayeslogit.formula.terms import GroupTerm, RightSide, TermExpander
from bayeslogit.formula.tree import Call, Chain, Constant, Name, Node, names_in

# Each one's arguments in order, by brms's names and then ours, and how many of them it needs.
_ADDITIONS: dict[str, tuple[dict[str, str], int]] = {
    "trials": ({"x": "trials"}, 1),
    "weights": ({"x": "weights"}, 1),
    "dec": ({"x": "dec"}, 1),
    "cens": ({"x": "cens", "y2": "y2"}, 1),
    "trunc": ({"lb": "lb", "ub": "ub"}, 0),
    "se": ({"x": "se", "sigma": "sigma"}, 1),
    "ends": ({"low": "low", "high": "high"}, 2),
}
_USAGE = {
    "cens": "cens(censored), or cens(censored, upper)",
    "trunc": "trunc(lb = 0, ub = 100), with either limit or both",
    "se": "se(errors), or se(errors, sigma = TRUE)",
    "ends": "ends(0, 100)",
}
_UNSUPPORTED = {
    function: feature
    for feature, functions in {
        "smooth terms": "s t2 te ti bs ns",
        "Gaussian processes": "gp",
        "monotonic effects": "mo",
        "measurement error": "me",
        "modelled missing values": "mi",
        "category-specific effects": "cs cse",
        "multiple membership": "mm mmc",
        "options on grouping factors": "gr",
        "autocorrelation": "ar ma arma cosy unstr sar car fcor",
        "multivariate models": "mvbind",
        "options on thresholds": "thres",
        "such addition to the response": "rate subset index vreal vint cat",
    }.items()
    for function in functions.split()
}


@dataclass(frozen=True)
class Formulas:
    """Every formula of one model."""

    texts: tuple[str, ...]
    response: tuple[Node, ...]  # several with cbind()
    additions: Mapping[str, Node]  # the arguments after the bar, by our names for them
    main: RightSide
    others: Mapping[str, RightSide]  # by parameter
    fixed: Mapping[str, float]
    tied: Mapping[str, str]  # to the parameter whose value each takes


def parse_formulas(formula: str | Sequence[str]) -> Formulas:
    """Read one formula, or a list whose later items predict or fix other parameters."""
    texts = tuple(formula) if isinstance(formula, list | tuple) else (formula,)
    if not texts or not all(isinstance(text, str) for text in texts):
        raise FormulaError("The formula must be a string such as 'y ~ x', or a list of strings.")
    strings = tuple(map(str, texts))
    if sum(map(len, strings)) > MAX_LENGTH:
        raise FormulaError(
            f"The formula is longer than the limit of {MAX_LENGTH:,} characters. Shorten it."
        )
    expander = TermExpander()
    left, _, right = _sides(strings[0], ("~",), "response ~ terms")
    response, additions = _left_side(left)
    main = expander.right_side(right)
    others: dict[str, RightSide] = {}
    fixed: dict[str, float] = {}
    tied: dict[str, str] = {}
    for text in strings[1:]:
        left, sign, right = _sides(text, ("~", "="), "parameter ~ terms, or parameter = number")
        if not isinstance(left, Name):
            raise left.place.error("A later formula must name one parameter, as in sigma ~ x.")
        if left.name in {*others, *fixed, *tied}:
            raise left.place.error(f"{left.name} has two formulas. Keep one.")
        if sign == "~":
            others[left.name] = expander.right_side(right)
        elif isinstance(right, Name):
            tied[left.name] = right.name
        elif isinstance(right, Constant) and isinstance(right.value, str):  # as brms writes it
            tied[left.name] = right.value
        else:
            fixed[left.name] = constant_value(right)
    return Formulas(strings, response, additions, main, others, fixed, tied)


def parse_group_terms(text: str) -> tuple[GroupTerm, ...]:
    """Read a sum of group terms, such as `(1 | L) + (1 | S)`, with or without a leading `~`."""
    tree = parse_expression(text.strip().removeprefix("~"))
    side = TermExpander().right_side(tree)
    if side.population.terms or side.offsets or not side.groups:
        raise tree.place.error('`groups` must be "all", "none" or group terms such as "(1 | g)".')
    return side.groups


def _sides(text: str, signs: tuple[str, ...], shape: str) -> tuple[Node, str, Node]:
    tree = parse_expression(text)
    if not (isinstance(tree, Chain) and len(tree.operators) == 1 and tree.operators[0] in signs):
        raise tree.place.error(f"Write this formula as {shape}.")
    for part in tree.walk():
        if isinstance(part, Call) and (name := part.function.removeprefix("resp_")) in _UNSUPPORTED:
            raise part.place.error(
                f"{part.function}() is not supported: bayeslogit has no {_UNSUPPORTED[name]}. "
                "Drop it, or fit this model in brms."
            )
        if isinstance(part, Call) and part.function in ("C", "relevel"):
            _check_reference(part)
    left, right = tree.operands
    if isinstance(right, Chain) and right.operators[0] in ("|", "||"):
        raise right.place.error("Put a group term in its own parentheses, as in x + (1 | g).")
    return left, tree.operators[0], right


def _check_reference(call: Call) -> None:
    """Refuse R's and patsy's other arguments here, before they are taken for columns."""
    match call.children:
        case (_,) if call.function == "C":
            return
        case (_, Constant(value=str() | bool())) if dict(call.keywords).keys() <= {"ref"}:
            return
    factor = call.arguments[0] if call.arguments else "f"
    column = next(iter(names_in(*call.arguments[:1])), "f")
    raise call.place.error(
        f"{call.function}() takes a factor and its reference level in quotes, even if that is a "
        f'number: {call.function}({factor}, "b"). For another coding, write {factor} alone and use '
        f"the option, as in contrasts={{{column!r}: 'sum'}}."
    )


def _left_side(node: Node) -> tuple[tuple[Node, ...], dict[str, Node]]:
    additions: dict[str, Node] = {}
    if isinstance(node, Chain) and node.operators[0] == "|":
        node, *rest = node.operands
        seen = set()
        for part in (call for operand in rest for call in _added(operand)):
            if not (
                isinstance(part, Call)
                and (name := part.function.removeprefix("resp_")) in _ADDITIONS
            ):
                raise part.place.error(
                    f"Only {', '.join(f'{one}()' for one in _ADDITIONS)} may follow the response's "
                    "|. For 'or', put the response inside I()."
                )
            additions |= _arguments(part, name, is_repeated=name in seen)
            seen.add(name)
    if not names_in(node):
        raise node.place.error("The response must name a column, as in y ~ x.")
    if isinstance(node, Call) and node.function == "cbind":
        if len(set(node.arguments)) < max(2, len(node.arguments)) or node.keywords:
            raise node.place.error("cbind() takes two or more different columns of counts.")
        return node.arguments, additions
    return (node,), additions


def _arguments(call: Call, name: str, *, is_repeated: bool) -> dict[str, Node]:
    names, needed = _ADDITIONS[name]
    given = dict(zip(names, call.arguments, strict=False)) | dict(call.keywords)
    is_whole = given and set(list(names)[:needed]) <= given.keys() <= names.keys()
    sigma = given.get("sigma")
    is_switch = sigma is None or (isinstance(sigma, Constant) and isinstance(sigma.value, bool))
    if is_repeated or len(given) != len(call.children) or not (is_whole and is_switch):
        usage = f"as in {_USAGE[name]}" if name in _USAGE else "with one argument"
        raise call.place.error(f"Give {name}() once, {usage}.")
    left_out = {("lb", "-Inf"), ("ub", "Inf"), ("sigma", "FALSE")}
    return {names[key]: node for key, node in given.items() if (key, str(node)) not in left_out}


def _added(node: Node) -> tuple[Node, ...]:
    return node.operands if isinstance(node, Chain) and set(node.operators) == {"+"} else (node,)
