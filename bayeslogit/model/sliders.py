"""Telling that a psychometric model's response is a rating or a slider, and where its ends are."""

from dataclasses import replace

import numpy as np
import pandas as pd

from bayeslogit.design import frames
from bayeslogit.design.labels import Labels, as_labels
from bayeslogit.design.variables import Evaluator
from bayeslogit.errors import DataError
from bayeslogit.families.labels import ordered_categories
from bayeslogit.families.left_side import is_count, operand
from bayeslogit.families.measurements import steps_of
from bayeslogit.formula import Constant, names_in
from bayeslogit.formula.formulas import Formulas

_USUAL_SCALES = (1.0, 100.0)  # each from zero
_LONGEST_RATING = 11
_FEWEST_VALUES = 4  # Three may as well be two outcomes and a code for neither.
_STRAY = 2.0  # ranges beyond the bulk of the responses


def with_ends(formulas: Formulas, frame: pd.DataFrame) -> tuple[Formulas, list[str]]:
    """Add `ends()` if the response has several steps. Also return any warning."""
    additions, (node, *others) = formulas.additions, formulas.response
    if others or {"trials", "low"} & additions.keys():
        return formulas, []
    table = frames.read_columns(frame, names_in(node))
    kept = ~np.logical_or.reduce([np.zeros(len(frame), bool), *frames.missing_rows(table).values()])
    if not kept.any():
        return formulas, []
    values = Evaluator({n: x[kept] for n, x in table.items()}, kept.sum(), {}).values(node)
    notes: list[str] = []
    if isinstance(values, Labels):
        if not (values.ordered and len(values.levels) > 2):
            return formulas, []
        low, high = steps_of(values.levels).min(), steps_of(values.levels).max()
    else:
        seen = np.unique(values)
        # With weights, shares of 0 to 1 are R's way of writing counts.
        is_counted = "weights" in additions and seen[0] >= 0 and seen[-1] <= 1
        if len(seen) < _FEWEST_VALUES or is_counted or not np.isfinite(seen).all():
            return formulas, []
        if np.isin(values, (0, 1)).mean() > 0.9 and is_count(np.abs(seen)).all():
            return formulas, []  # Two outcomes, and codes.
        low, high = _guess_ends(values, seen, operand(node))
        if (low, high) != (seen[0], seen[-1]) or (
            len(seen) > _LONGEST_RATING and low + 1 != high != 100
        ):
            notes.append(
                f"{operand(node)} is taken as a slider from {low:g} to {high:g}, though it runs "
                f"from {seen[0]:g} to {seen[-1]:g}. State the scale's ends, as in "
                f"`{operand(node)} | ends({low:g}, {high:g}) ~ ...`. If it counts successes or is "
                "their share, give trials() instead."
            )
    ends = {"low": Constant(node.place, float(low)), "high": Constant(node.place, float(high))}
    return replace(formulas, additions={**additions, **ends}), notes


def _guess_ends(y: np.ndarray, seen: np.ndarray, name: str) -> tuple[float, float]:
    if len(seen) <= _LONGEST_RATING and is_count(np.abs(seen)).all() and not (seen % 5 == 0).all():
        ordered_categories(name, as_labels(y))  # It refuses a missing-value code.
        return seen[0], seen[-1]
    low, high = np.quantile(y, [0.1, 0.9])
    if low < high and len(
        far := seen[np.abs(seen - (low + high) / 2) > _STRAY * np.ptp(seen.clip(low, high)) * 2]
    ):
        raise DataError(
            f"{name} has {far[0]:g}, far beyond its other values. If that is a missing-value code, "
            f"make it missing. Otherwise state the scale's ends: `{name} | ends(low, high) ~ ...`."
        )
    for top in _USUAL_SCALES:
        if -0.15 * top <= low < 0.4 * top and 0.6 * top < high <= 1.15 * top:
            return 0.0, top
    return seen[0], seen[-1]
