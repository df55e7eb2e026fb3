"""The columns and rows of a frame that a model can use."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pandas as pd

from bayeslogit.design import frames
from bayeslogit.design.headers import find_strays, mostly_numbers
from bayeslogit.design.labels import Labels, Values
from bayeslogit.design.misread import Use, check_column, check_compared_columns, refuse_infinite
from bayeslogit.design.remedies import PANDAS
from bayeslogit.design.variables import factor_column
from bayeslogit.errors import DataError
from bayeslogit.families import Family
from bayeslogit.families.measurements import SLIDER
from bayeslogit.formula import Call, Constant, Name, Node, names_in
from bayeslogit.formula.arithmetic import FUNCTIONS
from bayeslogit.formula.formulas import Formulas
from bayeslogit.formula.tree import Chain
from bayeslogit.model.additions import prepare_censoring

_EQUALITIES = (("==",), ("!=",))


def _predicting_nodes(formulas: Formulas) -> Iterator[Node]:
    for side in (formulas.main, *formulas.others.values()):
        yield from side.offsets
        for terms in (side.population, *(group.terms for group in side.groups)):
            yield from dict.fromkeys(node for term in terms.terms for node in term)


def usable_rows(
    frame: pd.DataFrame, formulas: Formulas, family: Family, success: object, *, screen: bool
) -> tuple[dict[str, Values], pd.Index, list[str]]:
    """Read the columns used, and drop the rows in which any is missing.

    With `screen`, also look for signs that they were misread.
    """
    nodes = list(_predicting_nodes(formulas))
    if repeated := [node for node in nodes if node in formulas.response]:
        raise repeated[0].place.error("The response cannot predict itself. Drop this term.")
    sides = (formulas.main, *formulas.others.values())
    ids = [column for side in sides for group in side.groups for column in group.columns]
    names = names_in(*formulas.response, *formulas.additions.values(), *nodes)
    table = frames.read_columns(frame, dict.fromkeys([*names, *ids]))
    others = (node for name, node in formulas.additions.items() if name != "y2")
    prepare_censoring(table, formulas, [*names_in(*formulas.response, *others, *nodes), *ids])
    uses = _uses(table, formulas, nodes, family, success)
    missing, remedies = frames.missing_rows(table), frames.remedies_for(frame)
    kept = ~np.logical_or.reduce([np.zeros(len(frame), dtype=bool), *missing.values()])
    if not kept.any():
        raise DataError(_why_no_rows(missing))
    if screen:
        _refuse_strays(frame, table, uses, kept)
    index, notes = frame.index, []
    if missing:
        notes.append(_dropped(table, uses, missing, kept))
        table, index = {name: values[kept] for name, values in table.items()}, index[kept]
    for name, values in table.items():
        if not isinstance(values, Labels):
            refuse_infinite(name, values)
        if screen:
            notes += check_column(name, values, uses[name], remedies)
        # The response keeps its declared categories: an ordinal one that nobody chose still counts.
        if isinstance(values, Labels) and not uses[name].response:
            table[name] = values.observed()
    for columns, _ in _comparisons((*formulas.response, *nodes)):
        notes += check_compared_columns(columns, table) if len(columns) == 2 else []
    return table, index, notes


def _comparisons(nodes: Sequence[Node]) -> Iterator[tuple[list[str], list[str]]]:
    """Yield the columns and the quoted labels of each `==` and `!=`."""
    for part in (part for node in nodes for part in node.walk()):
        if isinstance(part, Chain) and part.operators in _EQUALITIES:
            constants = (one.value for one in part.operands if isinstance(one, Constant))
            yield _names(part.operands), [value for value in constants if isinstance(value, str)]


def _calculated(nodes: Sequence[Node]) -> Iterator[str]:
    for part in (part for node in nodes for part in node.walk()):
        arithmetic = isinstance(part, Chain) and part.operators not in _EQUALITIES
        if arithmetic or (isinstance(part, Call) and part.function in FUNCTIONS):
            yield from _names(part.children)


def _names(nodes: Sequence[Node]) -> list[str]:
    return [node.name for node in nodes if isinstance(node, Name)]


def _uses(
    table: frames.Table, formulas: Formulas, nodes: Sequence[Node], family: Family, success: object
) -> dict[str, Use]:
    everything, response = (*formulas.response, *nodes), names_in(*formulas.response)
    measured = set(names_in(*(node for node in nodes if not factor_column(node))))
    calculated = set(_calculated(everything))
    has_steps = family.response is SLIDER and any(
        isinstance(values := table[name], Labels) and values.ordered for name in response
    )
    if not (family.response.is_labelled or has_steps):
        calculated.update(_names(formulas.response))
    if not (family.response.is_labelled or has_steps) or family.response.has_success:
        measured.update(response)
    compared: dict[str, list[str]] = {name: [] for name in table}
    scored = set(_names(formulas.response) if family.response.has_success else ()) - calculated
    if choice := formulas.additions.get("dec"):
        scored.update(_names([choice]))
        everything, response = (*everything, choice), (*response, *names_in(choice))
    for columns, labels in _comparisons(everything):
        scored.update(columns)
        for name in columns:
            compared[name] += labels
    return {
        name: Use(
            measured=name in measured,
            calculated=name in calculated,
            response=name in response,
            scored=name in scored,
            compared=compared[name],
            success=success,
        )
        for name in table
    }


def _refuse_strays(
    frame: pd.DataFrame, table: frames.Table, uses: Mapping[str, Use], kept: np.ndarray
) -> None:
    """Such a row does no harm if it is dropped as incomplete, and has turned no numbers to text."""
    for strays in find_strays(frame, table, frames.remedies_for(frame)):
        if kept[strays.rows].any() or any(
            (uses[name].measured or uses[name].response)
            and isinstance(values, Labels)
            and (values.codes[strays.rows] >= 0).any()
            and mostly_numbers(values)
            for name, values in table.items()
        ):
            raise DataError(strays.message)


def _dropped(
    table: frames.Table,
    uses: Mapping[str, Use],
    missing: Mapping[str, np.ndarray],
    kept: np.ndarray,
) -> str:
    note = (
        f"Dropped {(~kept).sum():,} of {len(kept):,} rows for missing values "
        f"({frames.count_missing(missing)})."
    )
    alone = np.sum(list(missing.values()), axis=0) == 1
    for name, mask in missing.items():
        values = table[name]
        if not (isinstance(values, Labels) and values.remedies is PANDAS and uses[name].measured):
            continue
        as_a_level = (mask & alone).sum() >= kept.sum() / len(values.levels) / 2
        if as_a_level and isinstance(values.levels[0], str) and not uses[name].response:
            return (
                f"{note} If {name!r} had a level None, null or NA, pandas read it as missing. Keep "
                "it by reading the file with `keep_default_na=False, na_values=['']`."
            )
    return note


def _why_no_rows(missing: Mapping[str, np.ndarray]) -> str:
    start = f"Every row has a missing value ({frames.count_missing(missing)})."
    if empty := [name for name, mask in missing.items() if mask.all()]:
        return (
            f"{start} {empty[0]!r} has no values at all. Check how it was made, or drop it from "
            "the formula."
        )
    return (
        f"{start} Each column has values, but on different rows, as when each event of a trial is "
        "logged on its own line. Bring a trial's values onto one row, by grouping on the trial and "
        "taking each column's first value."
    )
