"""Reading what follows the response's bar: `cens()`, `trunc()`, `se()` and `ends()`."""

from collections.abc import Mapping

import numpy as np

from bayeslogit.design import frames
from bayeslogit.design.labels import Labels, Values, as_labels, rows_text
from bayeslogit.design.variables import Evaluator
from bayeslogit.errors import DataError
from bayeslogit.families import Family
from bayeslogit.families.additions import EXACT, INTERVAL, LEFT, RIGHT
from bayeslogit.families.left_side import LeftSide, is_count, require
from bayeslogit.formula import Name, Node, names_in
from bayeslogit.formula.formulas import Formulas
from bayeslogit.util.messages import listing

_CENSORING = {"left": LEFT, "none": EXACT, "right": RIGHT, "interval": INTERVAL}
# What says how a response was seen, and so is no part of a prediction.
OBSERVED_ONLY = ("dec", "cens", "y2")


def read_known(nodes: Mapping[str, Node], evaluator: Evaluator) -> dict[str, np.ndarray]:
    """Return each addition's number for every row."""
    known = {
        name: _censoring(evaluator.values(node), node)
        if name == "cens"
        else evaluator.numbers(node)
        for name, node in nodes.items()
        if name != "dec"
    }
    if "se" in known:
        require(known["se"] >= 0, known["se"], f"se({nodes['se']}) must not be negative")
    for low, high in ("lb", "ub"), ("low", "high"):
        if low in known and high in known:
            rule = f"The lower limit {nodes[low]} must lie below the upper limit {nodes[high]}"
            require(known[low] < known[high], known[low], rule, "Check their order.")
    return known


def _censoring(values: Values, node: Node) -> np.ndarray:
    labels = as_labels(values)
    codes = [
        _CENSORING.get(one.strip().lower()) if isinstance(one, str) else one
        for one in labels.levels
    ]
    if odd := [
        level
        for level, code in zip(labels.levels, codes, strict=True)
        if code not in _CENSORING.values()
    ]:
        raise DataError(
            f"cens({node}) must be 'none', 'right', 'left' or 'interval', or else 0, 1, -1 or 2, "
            f"but it has {listing(odd)}. For a column that says whether the response was seen, "
            "write its opposite, as in cens(1 - seen)."
        )
    return np.array([*codes, np.nan], dtype=float)[labels.codes]


def check_known(
    left: LeftSide, family: Family, y: np.ndarray, known: Mapping[str, np.ndarray]
) -> None:
    """Refuse responses that their additions rule out."""
    nodes, name, counts = left.known, left.name, not family.response.is_continuous
    if "se" in family.form.additions:
        remedy = f"Correct them, or write se({nodes['se']}, sigma = TRUE)."
        require(known["se"] > 0, known["se"], f"se({nodes['se']}) must be above zero", remedy)
    cens = known.get("cens", np.zeros(len(y)))
    if (is_interval := cens == INTERVAL).any():
        if "y2" not in known:
            raise DataError(
                f"Some rows of {name!r} are censored to an interval, which needs its upper end: "
                f"cens({nodes['cens']}, upper)."
            )
        rule = f"An interval's upper end, {nodes['y2']}, must lie above {name}"
        require(~is_interval | (known["y2"] > y), known["y2"], rule)
        if counts:
            require(~is_interval | is_count(known["y2"]), known["y2"], f"{rule}, and be a count")
    remedy = "Drop those rows, or move the limit. If values were recorded as the limit, use cens()."
    if "lb" in known:
        has_mass = (cens != LEFT) | counts | np.isin(y, family.atoms)
        is_inside = np.where(has_mass, y >= known["lb"], y > known["lb"])
        require(is_inside, y, f"Under trunc(), {name!r} cannot be below {nodes['lb']}", remedy)
    if "ub" in known:
        is_inside = np.where(cens > EXACT, y < known["ub"], y <= known["ub"])
        require(is_inside, y, f"Under trunc(), {name!r} cannot be above {nodes['ub']}", remedy)


def prepare_censoring(table: dict[str, Values], formulas: Formulas, others: list[str]) -> None:
    """Fill in the upper ends that no interval needs, so that their rows are not dropped.

    `others` are the columns that the rest of the model uses.
    """
    node, upper = formulas.additions.get("cens"), formulas.additions.get("y2")
    if node is None:
        return
    missing = frames.missing_rows(table)
    if not isinstance(node, Name) and any(name in missing for name in names_in(node)):
        return
    rows = len(next(iter(table.values())))
    values = Evaluator(table, rows, {}).values(node)
    is_given = values.codes >= 0 if isinstance(values, Labels) else ~np.isnan(values)
    cens = np.zeros(rows)
    cens[is_given] = _censoring(values[is_given], node)
    for name in names_in(*formulas.response):
        if name in missing and (lost := missing[name] & (cens != EXACT)).any():
            raise DataError(
                f"The response {name!r} is missing in {rows_text(lost.sum())} that cens({node}) "
                "calls censored, and dropping them would bias the estimates. Set each to its "
                "limit, such as the deadline that was missed."
            )
    if isinstance(upper, Name) and upper.name not in others:
        ends = table[upper.name]
        if isinstance(ends, Labels) and not ends.levels:  # An empty column.
            ends = np.full(rows, np.nan)
        if not isinstance(ends, Labels):
            table[upper.name] = np.where((cens == INTERVAL) | np.isfinite(ends), ends, 0)
