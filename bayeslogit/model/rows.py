"""The columns and rows of a frame that a model can use."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from bayeslogit.design import frames
from bayeslogit.design.labels import Labels, Values
from bayeslogit.design.misread import check_column
from bayeslogit.design.variables import factor_column
from bayeslogit.errors import DataError
from bayeslogit.families import Family
from bayeslogit.formula import Node, names_in
from bayeslogit.formula.formulas import Formulas


def _predicting_nodes(formulas: Formulas) -> Iterator[Node]:
    for side in (formulas.main, *formulas.others.values()):
        yield from side.offsets
        for terms in (side.population, *(group.terms for group in side.groups)):
            yield from dict.fromkeys(node for term in terms.terms for node in term)


def usable_rows(
    frame: pd.DataFrame, formulas: Formulas, family: Family
) -> tuple[dict[str, Values], pd.Index, list[str]]:
    """Read and check the columns used, and drop the rows in which any is missing."""
    nodes = list(_predicting_nodes(formulas))
    if repeated := [node for node in nodes if node in formulas.response]:
        raise repeated[0].place.error("The response cannot predict itself. Drop this term.")
    sides = (formulas.main, *formulas.others.values())
    ids = [column for side in sides for group in side.groups for column in group.columns]
    names = names_in(*formulas.response, *formulas.additions.values(), *nodes)
    table = frames.read_columns(frame, dict.fromkeys([*names, *ids]))
    index, notes = frame.index, []
    if missing := frames.missing_rows(table):
        kept = ~np.logical_or.reduce(list(missing.values()))
        counts = frames.count_missing(missing)
        if not kept.any():
            raise DataError(f"Every row has a missing value ({counts}). Drop the empty columns.")
        notes.append(
            f"Dropped {(~kept).sum():,} of {len(kept):,} rows for missing values ({counts})."
        )
        table, index = {name: values[kept] for name, values in table.items()}, index[kept]
    measured = set(names_in(*(node for node in nodes if not factor_column(node))))
    response = names_in(*formulas.response)
    if family.kind != "nominal":
        measured.update(response)
    for name, values in table.items():
        if note := check_column(name, values, meant_as_labels=name not in measured):
            notes.append(note)
        # The response keeps its declared categories: an ordinal one that nobody chose still counts.
        if isinstance(values, Labels) and name not in response:
            table[name] = values.observed()
    return table, index, notes
