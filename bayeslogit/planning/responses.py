"""Putting simulated responses into a design."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from numbers import Real

import numpy as np
import pandas as pd

from bayeslogit.design.frames import read_columns
from bayeslogit.design.limits import check_cells
from bayeslogit.errors import BayesLogitError
from bayeslogit.families import Family, find_family
from bayeslogit.families.additions import INTERVAL, LEFT, RIGHT
from bayeslogit.families.left_side import is_count
from bayeslogit.families.measurements import DECISION, SLIDER
from bayeslogit.formula import Name, Node, evaluate
from bayeslogit.formula.formulas import parse_formulas
from bayeslogit.model import CheckedModel
from bayeslogit.model.draws import Draws
from bayeslogit.model.response import form_for
from bayeslogit.model.spec import Response
from bayeslogit.predict.rows import RowPredictions
from bayeslogit.util.options import as_list

Limits = tuple[float, float]
_NO_LIMITS = -np.inf, np.inf


def draw_response(model: CheckedModel, truth: Draws, rng: np.random.Generator) -> np.ndarray:
    """Simulate the model's rows under the first draw of `truth`, coded as `Response.y` is."""
    rows = np.arange(len(model.index))
    return model.family.draw(rng, RowPredictions(model, truth, model.encoded).at(rows))[0]


def with_response(
    design: pd.DataFrame, model: CheckedModel, y: np.ndarray, limits: Limits = _NO_LIMITS
) -> pd.DataFrame:
    """Return a copy of the model's own frame, with `y` as its response, censored at any limits."""
    coding, (low, high) = model.coding, limits
    if "cens" in coding.known:
        # As brms has it, a count that is censored on the right is above the value given.
        censored = (y > high).astype(int) - (y <= low)
        design = design.assign(**{_plain_column(coding.known["cens"]): censored})
        y = np.clip(y, low, high).astype(y.dtype)
    names = _columns(coding.nodes, coding.known)
    return _assigned(design, names, model.family, replace(model.response, y=y))


def censoring_limits(formula: str | Sequence[str], given: object, pilot: Response | None) -> Limits:
    """Return where simulated responses are censored: as given, or else as the pilot's were."""
    if ("cens" in parse_formulas(formula).additions) == (given is None):
        if given is None and pilot is not None and (found := _pilot_limits(pilot)):
            return found
        raise BayesLogitError(
            "A study with cens() needs the limits at which responses are censored, and no other "
            "takes them: `limits=(None, 2000)` for a deadline of 2000, say."
        )
    ends = [None, None] if given is None else as_list(given)
    if len(ends) == 2 and all(end is None or isinstance(end, Real) for end in ends):
        low, high = (
            none if end is None else float(end) for end, none in zip(ends, _NO_LIMITS, strict=True)
        )
        if low < high:
            return low, high
    raise BayesLogitError(f"`limits` is two numbers or None, the lower first: not {given!r}.")


def _pilot_limits(pilot: Response) -> Limits | None:
    cens = pilot.known["cens"]
    below, above = (np.unique(pilot.y[cens == side]) for side in (LEFT, RIGHT))
    low, high = below.max(initial=-np.inf), above.min(initial=np.inf)
    is_inside = ((low <= pilot.y) & (pilot.y <= high) & (cens != INTERVAL)).all()
    return (float(low), float(high)) if is_inside else None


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
    *,
    is_slider: bool = False,
) -> pd.DataFrame:
    """Return the design with a response to check a model against: its own, or a made-up one."""
    formulas = parse_formulas(formula)
    additions, form = formulas.additions, form_for(formulas)
    family = find_family(family_name, replace(form, has_ends=form.has_ends or is_slider))
    names, trials = _columns(formulas.response, additions), additions.get("trials")
    flags = [_plain_column(additions["cens"])] if "cens" in additions else []
    if categories is None and {*names, *flags} <= set(design.columns):
        return design
    design = design.assign(**dict.fromkeys(flags, 0))

    def numbers(node: Node) -> np.ndarray:
        values = evaluate(node, lambda name: read_columns(design, [name.name])[name.name])
        return np.broadcast_to(values, len(design))

    known = {name: numbers(additions[name]) for name in ("lb", "ub") if name in additions}
    response, steps, counts = family.response, np.arange(len(design)), None
    if family.has_trials:
        if trials is None:
            raise BayesLogitError("To simulate counts, give the trials: `y | trials(n) ~ ...`.")
        counts = numbers(trials)
        y = np.outer(counts, np.arange(len(names)) == 0) if response.mean_by_category else counts
        y = np.minimum(y, known.get("ub", np.inf)).astype(int)
    elif not response.has_categories:
        y = made_up(family, known, (1 + steps % 3) / 4, sum(map(abs, formulas.fixed.values())))
        if response is DECISION:
            categories, y = categories or (0, 1), y * np.where(steps % 2, 1, -1)
        elif response is SLIDER:
            categories = ()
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


def made_up(
    family: Family, known: Mapping[str, np.ndarray], shares: np.ndarray, delay: float = 0
) -> np.ndarray:
    """Return numbers that the family allows, each that share of the way through a range of them."""
    response, low = family.response, np.zeros(()) + delay
    is_unbounded = response.in_support(np.array([2.0])).all() and not response.is_circular
    high = known.get("ub", np.inf)
    floor = known.get("lb", -np.inf)
    low = np.minimum(low if is_unbounded else 0, high - 1)
    low = np.maximum(floor, low)
    if not response.in_support(np.array([-0.5])).all() or response is DECISION:
        low = np.maximum(low, 0)
    y = low + shares * (np.minimum(low + 4 if is_unbounded else 1, high) - low)
    return (
        y
        if response.is_continuous
        else np.clip(np.round(y), np.ceil(low), np.floor(high)).astype(int)
    )


def _columns(response: Sequence[Node], additions: Mapping[str, Node]) -> list[str]:
    return [_plain_column(node) for node in (*response, additions.get("dec")) if node is not None]


def _plain_column(node: Node) -> str:
    if not isinstance(node, Name):
        raise node.place.error("A simulated response must be a plain column. Give it a name.")
    return node.name


def _assigned(
    design: pd.DataFrame, names: list[str], family: Family, coded: Response
) -> pd.DataFrame:
    return design.assign(**dict(zip(names, family.response.to_columns(coded), strict=False)))
