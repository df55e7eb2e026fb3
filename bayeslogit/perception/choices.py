"""What the perception calls ask of a model whose response is a choice."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from bayeslogit.errors import BayesLogitError
from bayeslogit.families import FAMILIES, Family
from bayeslogit.families.links import ProbabilityLink
from bayeslogit.families.measurements import Decision, Graded
from bayeslogit.model import CheckedModel
from bayeslogit.predict.cells import Cell, Cells
from bayeslogit.predict.engine import Prediction
from bayeslogit.predict.fitted import Fitted
from bayeslogit.predict.named import match_labels, require_number
from bayeslogit.predict.quantities import stand_in_notes
from bayeslogit.terms.term import EVERY, Positions
from bayeslogit.util import digits
from bayeslogit.util.options import as_list


def require_choices(
    fit: object,
    call: str,
    suits: Callable[[Family], bool] = lambda family: True,
) -> CheckedModel:
    """Return the fit's model, if its family suits the call."""
    if not isinstance(fit, Fitted):
        raise BayesLogitError(
            f"`{call}` takes a fit from `bl.brm` or `bl.glm`, not a {type(fit).__name__}."
        )
    family = fit.checked.family
    if not (family.log_probabilities and suits(family)):
        suited = dict.fromkeys(one.name for one in FAMILIES if one.log_probabilities and suits(one))
        form = " for a slider" if is_slider(family) else ""
        raise BayesLogitError(
            f"`{call}` does not suit the {family.name} family"
            f"{' with trunc()' if family.is_truncated else form}. Refit with one of: "
            f"{', '.join(suited)}. `fit.means` and `fit.slopes` work for every family."
        )
    return fit.checked


def is_slider(family: Family) -> bool:
    """Whether the response is a position between two ends, and its mean stands for a choice."""
    return isinstance(family.response, Graded)


def has_two_sides(family: Family) -> bool:
    """Whether one curve says all: that of the second choice, or of a slider's position."""
    return not family.response.mean_by_category


def is_sigmoid(family: Family) -> bool:
    """Whether that curve is guess + (1 - guess - lapse) F, for the link's own inverse F."""
    others = (one for one in family.auxiliary if not one.is_asymptote)
    is_plain = not family.components and not any(one.moves_mean for one in others)
    return has_two_sides(family) and is_plain and isinstance(family.links[0], ProbabilityLink)


def choices(model: CheckedModel) -> tuple[object, ...]:
    """Return the labels of what the model gives probabilities to."""
    return model.family.response.choices(model.response_name, model.response.categories)


def ends(model: CheckedModel) -> tuple[float, float]:
    """Return the values for which a curve's 0 and 1 stand: a slider's ends, in its own units."""
    known = model.usual_known
    return (known["low"][0], known["high"][0]) if "low" in known else (0, 1)


def curve_name(model: CheckedModel) -> str:
    """Name the height of the one curve of a model with two sides."""
    if is_slider(model.family):
        return f"expected {model.response_name}"
    return f"P({category_names(model)[1]})"


def position_text(model: CheckedModel, share: float) -> str:
    """Say where a slider's expected position is, in its own units."""
    low, high = ends(model)
    text = f"the {curve_name(model)} is {digits.label(low + share * (high - low))}"
    if (low, high) == (0, 1):
        return text
    return f"{text}, {share:g} of the way from {digits.label(low)} to {digits.label(high)}"


def end_notes(model: CheckedModel) -> list[str]:
    return stand_in_notes(model, ())


def require_cue(fit: Fitted, name: object) -> str:
    """Return the name if it is a number that the main formula uses."""
    model, name = fit.checked, require_number(fit.observed, name, "The cue")
    if not any(name in model.inputs_of(predictor) for predictor in model.main):
        raise BayesLogitError(f"The cue {name!r} is not in the main formula. Add it and refit.")
    return name


def cue_range(fit: Fitted, name: str) -> tuple[float, float]:
    return fit.covariates.span(name)


def prior_cautions(cells: Cells, cues: list[str]) -> list[str]:
    """Warn of the cells whose curves, anywhere in the cues' ranges, rest on the prior alone."""
    ticks = np.meshgrid(*(np.linspace(*cue_range(cells.fit, cue), 3) for cue in cues))
    return cells.cautions(" and ".join(cues), dict(zip(cues, map(np.ravel, ticks), strict=True)))


def category_counts(model: CheckedModel) -> np.ndarray:
    """Return how often each category was chosen in each row: (rows, categories)."""
    response = model.response
    counts = model.family.response.category_counts(response)
    if (is_limit := response.is_censored).any():  # So that no proportion is drawn from them.
        counts = np.where(is_limit[:, None], np.nan, counts)
    return counts if response.weights is None else counts * response.weights[:, None]


def category_names(model: CheckedModel) -> list[str]:
    """Return the categories as a reader would say them: `Female` rather than `True`."""
    categories, response = choices(model), model.family.response
    if has_two_sides(model.family) and tuple(categories) == (0, 1):
        name = model.coding.known["dec"] if isinstance(response, Decision) else model.response_name
        return [f"not {name}", str(name)]
    return [str(category) for category in categories]


def scores_at(
    cell: Cell, cues: list[str], points: np.ndarray, chosen: Positions = EVERY
) -> np.ndarray:
    """Return finite log probabilities, (draws, points, categories), at points (points, cues)."""
    logs = cell.at(dict(zip(cues, points.T, strict=True)), chosen).log_probabilities()
    return np.maximum(logs, -1e6)


def leads(scores: np.ndarray) -> np.ndarray:
    """Return how far each category, along the last axis, is ahead of its best rival."""
    each = np.moveaxis(scores, -1, 0)
    best, second = np.full((2, *each.shape[1:]), -np.inf)
    for score in each:
        best, second = np.maximum(best, score), np.maximum(second, np.minimum(best, score))
    return np.stack([score - np.where(score == best, second, best) for score in each], axis=-1)


@dataclass(frozen=True)
class Opposition:
    """Two sets of categories, by position."""

    first: tuple[int, ...]
    second: tuple[int, ...]

    def log_odds(self, prediction: Prediction) -> np.ndarray:
        """Of the second set against the first."""
        logs = prediction.log_probabilities()
        with np.errstate(invalid="ignore"):
            first, second = (
                np.logaddexp.reduce(logs[..., side], axis=-1) for side in (self.first, self.second)
            )
            return second - first

    def label(self, model: CheckedModel) -> str:
        names = category_names(model)
        return " | ".join(", ".join(names[k] for k in side) for side in (self.first, self.second))


SECOND = Opposition((0,), (1,))  # of two sides


def read_between(model: CheckedModel, between: Any) -> Opposition:
    sides = [as_list(side) for side in as_list(between)]
    categories = choices(model)
    if len(sides) == 2 and all(sides):
        first, second = (match_labels(side, categories, model.response_name) for side in sides)
        if len({*first, *second}) == len(first) + len(second):
            return Opposition(tuple(first), tuple(second))
    raise BayesLogitError(
        f"`between` takes two different categories, or two lists of them, as in "
        f"between={tuple(categories[:2])!r}: not {between!r}."
    )
