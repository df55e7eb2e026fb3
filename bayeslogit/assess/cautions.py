"""What in the data spoils a fit, however well it was sampled."""

import math

import numpy as np

from bayeslogit.assess import components, dispersion, separated, strays
from bayeslogit.families.links import TAN_HALF
from bayeslogit.predict.fitted import Fitted
from bayeslogit.predict.rows import RowPredictions
from bayeslogit.util.chunks import map_chunks

_DRAWS = 64
_SHARE_DRAWS = 400  # enough for the ends of an interval
_NEAR_THE_SEAM = 2.8  # radians


def cautions(fit: Fitted) -> list[str]:
    if fit.prior_only:
        return []
    predictions = _thinned(fit, _SHARE_DRAWS if fit.checked.family.components else _DRAWS)
    return [
        *separated.cautions(fit.checked),
        *dispersion.cautions(predictions),
        *strays.cautions(predictions),
        *components.cautions(fit, predictions),
        *_at_the_seam(predictions),
    ]


def _thinned(fit: Fitted, count: int) -> RowPredictions:
    step = max(math.prod(fit.parameter_draws.shape) // count, 1)
    draws = fit.parameter_draws.taken(np.s_[:], np.s_[::step])
    return RowPredictions(fit.checked, draws, fit.checked.encoded)


def _at_the_seam(predictions: RowPredictions) -> list[str]:
    model = predictions.checked
    if model.link is not TAN_HALF:
        return []

    def is_near(rows: np.ndarray) -> np.ndarray:
        directions = np.abs(model.link.inverse(predictions.at(rows).eta))
        return np.mean(directions > _NEAR_THE_SEAM, axis=0).ravel() > 0.1

    if not np.concatenate(map_chunks(is_near, len(predictions), predictions.count)).any():
        return []
    return [
        f"Some mean directions of {model.response_name} are near pi, which the tan_half link "
        "cannot reach or cross, so the estimates there are pulled aside. Use link='identity', or "
        "measure the angles from a direction in the middle of the data."
    ]
