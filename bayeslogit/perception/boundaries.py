"""Category boundaries and thresholds."""

import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
from scipy import special

from bayeslogit.errors import BayesLogitError, BayesLogitWarning, warn
from bayeslogit.families.links import LOG
from bayeslogit.model import CheckedModel
from bayeslogit.perception.choices import (
    Opposition,
    category_names,
    choices,
    cue_range,
    end_notes,
    has_two_sides,
    is_sigmoid,
    is_slider,
    position_text,
    prior_cautions,
    read_between,
    require_choices,
    require_cue,
)
from bayeslogit.perception.crossings import EVERYWHERE, Gap, fieller_limits, find_crossing
from bayeslogit.predict.cells import Cell, Cells
from bayeslogit.predict.engine import Prediction
from bayeslogit.predict.fitted import Fitted
from bayeslogit.predict.grid import Listener, lay_grid
from bayeslogit.predict.named import At, By
from bayeslogit.results.estimates import Estimates
from bayeslogit.results.labels import product
from bayeslogit.results.summaries import band, has_draws, has_no_mean, without_moments
from bayeslogit.terms.term import EVERY
from bayeslogit.util import digits
from bayeslogit.util.messages import listing
from bayeslogit.util.options import as_list, known_options

NOTABLE = 0.025  # A share of draws that would move the end of a 95% interval.
_CLASSICAL_NOTE = (
    "`lower` and `upper` are the delta method's limits; Fieller's 95% limits allow for the skew of "
    "a ratio. `no_crossing` and `outside` (the data's range) are 1 if true of the estimate."
)


@dataclass(frozen=True)
class Boundary:
    """One cell's boundary under every draw."""

    x: np.ndarray
    sign_uncertain: bool  # The curve's direction is uncertain.
    several: bool


@known_options
def boundary(
    fit: Fitted,
    along: str,
    *,
    p: float = 0.5,
    by: By = None,
    at: At = None,
    between: Any = None,
    within: tuple[float, float] = EVERYWHERE,
    listener: Listener = "typical",
) -> Estimates:
    """Find the value of a cue at which the response has probability `p`, draw by draw.

    Parameters
    ----------
    fit : Fit or GlmFit
        With a binary, ordinal or categorical response, a diffusion model's choices, or a slider.
    along : str
        A numeric column. The result is in its own units, whatever transform the formula has.
    p : float
        On the observed scale, so guesses and lapses count. For a slider, it is how far the
        expected position lies from the low end towards the high one.
    by, at, listener
        As for `fit.means`.
    between : pair, optional
        Two categories, or two lists of them. `p` is then the second's share of the two. By
        default a categorical model gives every pair, and an ordinal one every cut of its scale.
    within : pair of float, optional
        Where to look, to choose among the crossings of a curve that turns back. By default the
        lowest inside the data's range is taken, or else the nearest outside it.

    Returns
    -------
    Estimates
        `no_crossing` is the share of draws without a boundary, which the other columns leave out.
        `outside` is the share beyond the data's range. Where the slope may be zero,
        `mean` and `sd` are NaN: use `median`. A classical fit adds Fieller's 95% limits.
    """
    model = require_choices(fit, "boundary")
    along = require_cue(fit, along)
    _check_options(p, within)
    grid = lay_grid(fit, by, at, listener, [along])
    cells = list(coded := Cells(fit, grid))
    oppositions = _oppositions(model, between)
    names = [one.label(model) for one in oppositions]
    rate = p if oppositions[0].second == (1,) else 1 - p
    if is_sigmoid(model.family):
        _check_attainable(cells, along, rate)
        gaps = [gap_along(cell, along, _rate_gap(rate)) for cell in cells]
    else:
        gaps = [gap_along(cell, along, odds_gap(one, p)) for cell in cells for one in oppositions]

    found = [locate(fit, gap, along, within) for gap in gaps]
    values = np.column_stack([one.x for one in found])
    other_columns = without_moments(
        fit.summariser, values, np.array([one.sign_uncertain for one in found])
    )
    other_columns |= crossing_shares(fit, along, values)
    if not has_draws(fit.summariser):
        limits = [_fieller(fit, gap, along, one) for gap, one in zip(gaps, found, strict=True)]
        other_columns["fieller_lower"], other_columns["fieller_upper"] = np.transpose(limits)

    if len(names) > 1:
        labels = product(grid.times(names, "between"))
        meaning = f"the categories after the bar have {p:g} of the two sides' probability"
    else:
        labels = grid.labels(along)
        second = ", ".join(category_names(model)[k] for k in oppositions[0].second)
        meaning = f"P({second}) = {p:g}"
        if is_slider(model.family):
            meaning = position_text(model, rate)
        elif not has_two_sides(model.family):
            meaning += f", among {names[0]}"
    notes = [f"The {along} at which {meaning}.", *end_notes(model), *grid.notes]
    notes += [*cautions(fit, along, labels, found), *prior_cautions(coded, [along])]
    if not has_draws(fit.summariser):
        notes.insert(1, _CLASSICAL_NOTE)
    result = Estimates(
        values, labels, fit.summariser, other_columns=other_columns, notes=notes, name=along
    )
    return result.linked(LOG, must_be_positive(cells[0], along))


def must_be_positive(cell: Cell, along: str) -> bool:
    """Whether the formula is undefined below a cue's zero, as under a logarithm."""
    low, high = cue_range(cell.fit, along)
    mirrored = cell.at({along: np.array([-high, high])}, slice(1)).linear()[0, 0]
    return low >= 0 and bool(np.isnan(mirrored).any())


def gap_along(cell: Cell, along: str, gap: Callable[[Prediction], np.ndarray]) -> Gap:
    return lambda x, chosen=EVERY: gap(cell.at({along: x}, chosen))


def locate(fit: Fitted, gap: Gap, along: str, within: tuple[float, float] = EVERYWHERE) -> Boundary:
    crossing = find_crossing(gap, math.prod(fit.summariser.shape), *cue_range(fit, along), within)
    sign_uncertain = bool(has_no_mean(fit.summariser, crossing.x, crossing.slope))
    return Boundary(crossing.x, sign_uncertain, crossing.count > 1)


def crossing_shares(fit: Fitted, along: str, values: np.ndarray) -> dict[str, np.ndarray]:
    """Return the shares of draws with no boundary, and with one beyond the data."""
    low, high = cue_range(fit, along)
    counted = values if has_draws(fit.summariser) else values[:1]
    outside = (counted < low) | (counted > high)
    return {"no_crossing": np.isnan(counted).mean(axis=0), "outside": outside.mean(axis=0)}


def cautions(fit: Fitted, along: str, labels: Sequence[Any], found: list[Boundary]) -> list[str]:
    """Warn of the rows whose numbers do not mean what they seem to, and return the texts."""
    shares = crossing_shares(fit, along, np.column_stack([one.x for one in found]))
    drawn = has_draws(fit.summariser)
    low, high = cue_range(fit, along)
    height = "position" if is_slider(fit.checked.family) else "probability"
    faults: dict[str, Any] = {
        f"The sign of the slope along {along} is uncertain, so the crossing has no useful "
        + ("mean or SD (use the median and interval)" if drawn else "standard error"): [
            one.sign_uncertain for one in found
        ],
        f"The curve does not reach that {height}"
        + (" in some draws (`no_crossing`), which are left out" if drawn else ""): (
            shares["no_crossing"] > NOTABLE
        ),
        "The curve crosses more than once, and this is the lowest crossing (`bl.boundary` takes "
        "within=(from, to) for another)": [one.several for one in found],
        f"The crossing is an extrapolation, beyond the data's {digits.span(low, high)}": (
            shares["outside"] > 0.5
        ),
    }
    texts = [
        f"{fault}: {listing(itertools.compress(labels, rows))}."
        for fault, rows in faults.items()
        if any(rows)
    ]
    for text in texts:
        warn(text, BayesLogitWarning)
    return texts


def _check_options(p: object, within: object) -> None:
    if not isinstance(p, Real) or not 0 < float(p) < 1:
        raise BayesLogitError(
            f"p={p!r} is not attainable. `p` is one probability strictly between 0 and 1, as 0.75."
        )
    ends = as_list(within)
    if len(ends) != 2 or not all(isinstance(end, Real) for end in ends) or not ends[0] < ends[1]:
        raise BayesLogitError(f"`within` is two numbers, the lower first: not {within!r}.")


def _oppositions(model: CheckedModel, between: Any) -> list[Opposition]:
    every = tuple(range(len(choices(model))))
    if between is not None:
        return [read_between(model, between)]
    if model.family.response.is_ordered:
        return [Opposition(every[:cut], every[cut:]) for cut in every[1:]]
    return [Opposition((a,), (b,)) for a, b in itertools.combinations(every, 2)]


def _check_attainable(cells: list[Cell], along: str, rate: float) -> None:
    ends = []
    for cell in cells:
        points = np.linspace(*cue_range(cell.fit, along), 5)
        guess, lapse = cell.at({along: points}).asymptotes()
        if ((guess < rate) & (rate < 1 - lapse)).any(axis=1).mean() > NOTABLE:
            return
        ends += [guess.mean(), 1 - lapse.mean()]
    raise BayesLogitError(
        f"p={rate:g} is not attainable: with its guess and lapse rates the curve runs only from "
        f"{min(ends):.3g} to {max(ends):.3g}. Choose a `p` in that range. `bl.psychometric` gives "
        "the point halfway between."
    )


def _rate_gap(rate: float) -> Callable[[Prediction], np.ndarray]:
    def gap(prediction: Prediction) -> np.ndarray:
        guess, lapse = prediction.asymptotes()
        with np.errstate(all="ignore"):
            target = prediction.checked.link.apply((rate - guess) / (1 - guess - lapse))
        return prediction.linear() - np.where(np.isfinite(target), target, np.nan)

    return gap


def odds_gap(opposition: Opposition, p: float) -> Callable[[Prediction], np.ndarray]:
    def gap(prediction: Prediction) -> np.ndarray:
        # Far out a probability rounds to 0 or 1, and the search needs finite ends.
        odds = np.nan_to_num(opposition.log_odds(prediction), nan=np.nan, posinf=1e6, neginf=-1e6)
        return odds - special.logit(p)

    return gap


def _fieller(fit: Fitted, gap: Gap, along: str, found: Boundary) -> tuple[float, float]:
    if np.isnan(found.x[0]):
        return np.nan, np.nan
    if found.sign_uncertain:
        return EVERYWHERE
    span = cue_range(fit, along)
    return fieller_limits(lambda x: band(fit.summariser, gap(x))[1:], found.x[0], *span)
