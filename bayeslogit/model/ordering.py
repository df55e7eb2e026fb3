"""Warnings for labels whose order nobody chose, where it decides what the coefficients are."""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from bayeslogit.design.codings import Contrasts
from bayeslogit.design.collation import sorted_as_in_r
from bayeslogit.design.frames import Table
from bayeslogit.design.labels import Labels, Values
from bayeslogit.design.matrices import Design, Part
from bayeslogit.design.remedies import NUMBER, POLARS, Remedies
from bayeslogit.design.variables import factor_column, reference_of
from bayeslogit.formula import Call, Name, Node
from bayeslogit.model.response import ResponseCoding
from bayeslogit.util.messages import listing

_LISTED = 50


def order_notes(
    table: Table,
    coding: ResponseCoding,
    designs: Sequence[Design],
    success: object,
    remedies: Remedies,
) -> Iterator[str]:
    name = _column(coding.nodes[0])
    if (
        name
        and coding.family.response.is_labelled
        and success is None
        and not reference_of(coding.nodes[0])
    ):
        ours, theirs = _orders(table[name])
        if ours[:1] != theirs[:1] and coding.family.response.has_success:
            yield (
                f"The model is of {ours[1]!r}, where R in an English locale would sort the labels "
                f"of {name!r} the other way and model {theirs[1]!r}, reversing every sign. Say "
                f"which you mean: `success={ours[1]!r}` or `success={theirs[1]!r}`."
            )
        elif ours[:1] != theirs[:1]:
            yield _note(name, table[name], ours, theirs, "reference category")
    parts = (part for design in designs for term in design.parts for part in term)
    notes = (_part_note(part, table, remedies) for part in dict.fromkeys(parts))
    yield from dict.fromkeys(filter(None, notes))


def _part_note(part: Part, table: Table, remedies: Remedies) -> str | None:
    name, coding = _column(part.node), part.coding
    if not name or coding == "full" or (isinstance(coding, Contrasts) and coding.levels):
        return None
    values = table[name]
    if coding == "poly" and not (_is_chosen(values) or _in_equal_steps(part.levels)):
        return (
            f"Polynomial contrasts take the levels of {name!r} as equal steps in the order "
            f"{listing(part.levels, 20)}, which is only how they sort. State the order that you "
            f"mean: {remedies.order(name, [])}. For trends over unequal steps, put their sizes in "
            "a column x of numbers and write poly(x, 2)."
        )
    ours, theirs = _orders(values)
    if reference_of(part.node):
        ours, theirs = (
            sorted(one, key=lambda level: level != part.levels[0]) for one in (ours, theirs)
        )
    if coding in ("treatment", "number"):
        differ = ours[:1] != theirs[:1]
        return _note(name, values, ours, theirs, "reference level") if differ else None
    return _note(name, values, ours, theirs, None) if ours != theirs else None


def _is_chosen(values: Values) -> bool:
    """Whether the order was stated. `astype("category")` alone only sorts."""
    if not (isinstance(values, Labels) and values.declared):
        return False
    numbers_first = sorted(values.levels, key=lambda level: (isinstance(level, str), level))
    return values.ordered or list(values.levels) != numbers_first


def _in_equal_steps(levels: Sequence[object]) -> bool:
    """Whether the labels count evenly, as 10, 20, 30 or t1, t2, t3 or a, b, c do."""
    texts = list(map(str, levels))
    pieces = [re.split(NUMBER, text, maxsplit=1) for text in texts]
    if all(len(piece) == 3 and piece[::2] == pieces[0][::2] for piece in pieces):
        steps = np.diff([float(piece[1]) for piece in pieces])
        return np.allclose(steps, steps[0], rtol=0.01, atol=0)
    letters = all(len(text) == 1 for text in texts)
    return len(texts) == 2 or (letters and set(np.diff(list(map(ord, texts)))) == {1})


def _column(node: Node) -> str | None:
    """Return the column whose labels an expression would take in their order."""
    match node:
        case Name(name=name) | Call(function="rescale", arguments=(Name(name=name),)):
            return name
    return factor_column(node)


def _orders(values: Values) -> tuple[list[str], list[str]]:
    """Return our order and R's, of text whose order nobody chose."""
    if not isinstance(values, Labels) or values.ordered:
        return [], []
    if values.declared and values.remedies is not POLARS:  # In polars only an Enum has an order.
        return [], []
    ours = [level for level in values.observed().levels if isinstance(level, str)]
    return ours, sorted_as_in_r(ours)


def _note(name: str, values: Values, ours: list[str], theirs: list[str], first: str | None) -> str:
    assert isinstance(values, Labels)
    if first:
        difference = f"The {first} of {name!r} is {ours[0]!r}, where R in an English locale would "
        difference += f"take {theirs[0]!r}"
    else:
        difference = f"The levels of {name!r} are numbered in the order {listing(ours)}, where R "
        difference += f"in an English locale would take {listing(theirs)}"
    order = values.remedies.order(name, theirs if len(theirs) <= _LISTED else [])
    return (
        f"{difference}, so the coefficients differ. State the order that you mean. R's is {order}."
    )
