"""Telling that a psychometric model's response is a rating or a slider, and where its ends are."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from bayeslogit.design import frames
from bayeslogit.design.labels import Labels, as_labels
from bayeslogit.design.markers import CODES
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
_STRAY = 0.9  # ranges beyond the bulk of the responses

Ends = tuple[float, float]


def with_ends(formulas: Formulas, ends: Sequence[float]) -> Formulas:
    """Return the formulas as if they had these `ends()`, unless they have their own."""
    low, high = (Constant(formulas.response[0].place, float(end)) for end in ends)
    return replace(formulas, additions={"low": low, "high": high, **formulas.additions})


def find_ends(formulas: Formulas, frame: pd.DataFrame) -> tuple[Ends | None, list[str]]:
    """Return the ends of a response that has several steps, and a warning if they are a guess."""
    additions, (node, *others) = formulas.additions, formulas.response
    if others or {"trials", "low", "weights"} & additions.keys():  # Weighted shares are R's counts.
        return None, []
    table = frames.read_columns(frame, names_in(node))
    kept = ~np.logical_or.reduce([np.zeros(len(frame), bool), *frames.missing_rows(table).values()])
    if not kept.any():
        return None, []
    y = Evaluator({name: x[kept] for name, x in table.items()}, int(kept.sum()), {}).values(node)
    if isinstance(y, Labels):
        if not (y.ordered and len(y.levels) > 2):
            return None, []
        return (steps_of(y.levels).min(), steps_of(y.levels).max()), []
    seen, name = np.unique(y), operand(node)
    if len(seen) < _FEWEST_VALUES or not np.isfinite(seen).all():
        return None, []
    is_whole = is_count(np.abs(seen)).all()
    if is_whole and np.isin(y, (0, 1)).mean() > 0.9:  # Two outcomes, with codes for neither.
        return None, []
    if is_whole and len(seen) <= _LONGEST_RATING and (seen % 5).any():
        ordered_categories(name, as_labels(y))  # It refuses a missing-value code.
        low, high = seen[0], seen[-1]
        is_sure = low == 1 and len(seen) == high
    else:
        low, high = _guess_ends(y, seen, name)
        is_sure = (low, high) == (seen[0], seen[-1]) and low == 0 and high in _USUAL_SCALES
        is_sure &= len(seen) > 2 * _LONGEST_RATING  # Fewer may be shares of a few trials.
    note = (
        f"{name} is taken as a rating or slider whose scale runs from {low:g} to {high:g}. To "
        f"confirm or change that, write `{name} | ends({low:g}, {high:g}) ~ ...`. If it counts "
        "successes, or is their share, give trials() instead."
    )
    return (low, high), [] if is_sure else [note]


def _guess_ends(y: np.ndarray, seen: np.ndarray, name: str) -> tuple[float, float]:
    low, high = np.quantile(y, [0.1, 0.9])
    beyond = seen[(seen < low - _STRAY * (high - low)) | (seen > high + _STRAY * (high - low))]
    if far := [one for one in beyond if low < high and one in CODES]:
        raise DataError(
            f"{name} has {far[0]:g}, far beyond its other values. If that is a missing-value code, "
            f"make it missing. Otherwise state the scale's ends: `{name} | ends(low, high) ~ ...`."
        )
    for top in _USUAL_SCALES:
        if -0.15 * top <= low < 0.4 * top and 0.6 * top < high <= 1.15 * top:
            return 0.0, top
    return seen[0], seen[-1]
