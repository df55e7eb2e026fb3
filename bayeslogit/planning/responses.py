"""Putting simulated responses into a design."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from bayeslogit.design.frames import read_columns
from bayeslogit.design.limits import check_cells
from bayeslogit.errors import BayesLogitError
from bayeslogit.families import Family, find_family
from bayeslogit.families.left_side import is_count
from bayeslogit.formula import Name, evaluate
from bayeslogit.formula.formulas import parse_formulas
from bayeslogit.model import CheckedModel
from bayeslogit.model.draws import Draws
from bayeslogit.model.response import form_for
from bayeslogit.model.spec import Response
from bayeslogit.predict.rows import RowPredictions


def draw_response(model: CheckedModel, truth: Draws, rng: np.random.Generator) -> np.ndarray:
    """Simulate the model's rows under the first draw of `truth`, coded as `Response.y` is."""
    rows = np.arange(len(model.index))
    return model.family.draw(rng, RowPredictions(model, truth, model.encoded).at(rows))[0]


def with_response(design: pd.DataFrame, model: CheckedModel, y: np.ndarray) -> pd.DataFrame:
    """Return a copy of the model's own frame, with `y` as its response."""
    names = [node.name for node in model.coding.nodes if isinstance(node, Name)]
    return _assigned(design, names, model.family, replace(model.response, y=y))


def written_out(design: pd.DataFrame, formula: str | Sequence[str]) -> pd.DataFrame:
    """Repeat rows by a column of whole-number weights, so that each has its own response."""
    node = parse_formulas(formula).additions.get("weights")
    if not isinstance(node, Name):
        return design
    weights = read_columns(design, [node.name])[node.name]
    if not (isinstance(weights, np.ndarray) and is_count(weights).all() and weights.max() > 1):
        return design
    check_cells(int(weights.sum()), design.shape[1])
    rows = np.repeat(np.arange(len(design)), weights.astype(int))
    return design.iloc[rows].assign(**{node.name: 1}).reset_index(drop=True)


def with_stand_in(
    design: pd.DataFrame,
    formula: str | Sequence[str],
    family_name: str,
    categories: Sequence[object] | None,
) -> pd.DataFrame:
    """Return the design with a response to check a model against: its own, or a made-up one."""
    formulas = parse_formulas(formula)
    trials = formulas.additions.get("trials")
    family = find_family(family_name, form_for(formulas))
    names = []
    for node in formulas.response:
        if not isinstance(node, Name):
            raise node.place.error("A simulated response must be a plain column. Give it a name.")
        names.append(node.name)
    if categories is None and set(names) <= set(design.columns):
        return design
    response, steps, counts = family.response, np.arange(len(design)), None
    if family.has_trials:
        if trials is None:
            raise BayesLogitError("To simulate counts, give the trials: `y | trials(n) ~ ...`.")
        total = evaluate(trials, lambda node: read_columns(design, [node.name])[node.name])
        counts = np.broadcast_to(total, len(design))
        y = np.outer(counts, np.arange(len(names)) == 0) if response.mean_by_category else counts
    elif not response.has_categories:
        y = 1 + steps % 3
    else:
        categories = (0, 1) if categories is None and response.has_success else categories
        labels = [] if categories is None or isinstance(categories, str) else list(categories)
        if not 2 <= len(labels) == len(set(labels)):
            raise BayesLogitError(
                f"List the responses of a {family.name} study once each, in order, as in "
                "categories=[1, 2, 3, 4]."
            )
        categories, y = labels, steps % len(labels)
    return _assigned(design, names, family, Response(y, tuple(categories or ()), counts))


def _assigned(
    design: pd.DataFrame, names: list[str], family: Family, coded: Response
) -> pd.DataFrame:
    return design.assign(**dict(zip(names, family.response.to_columns(coded), strict=False)))
