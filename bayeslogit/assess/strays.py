"""Saying that a few early responses, and not the rest, set a non-decision time."""

import numpy as np

from bayeslogit.design.labels import plain
from bayeslogit.predict.rows import RowPredictions
from bayeslogit.util.chunks import map_chunks
from bayeslogit.util.messages import listing

_FALSE_ALARMS = 0.001
_STEP = 1e-6  # as a share of a response


def cautions(predictions: RowPredictions) -> list[str]:
    """Return a caution if responses come far earlier than the fit allows for."""
    model = predictions.checked
    family, response = model.family, model.response
    delay = next((one.name for one in family.auxiliary if one.is_delay), None)
    if delay is None or delay in model.fixed:
        return []
    is_timed = (response.frequencies > 0) & (response.y != 0) & ~response.is_censored
    (timed,) = np.nonzero(is_timed)

    def chance_of_earlier(some: np.ndarray) -> np.ndarray:
        """On a steep leading edge, the area under a density is its height over its log's slope."""
        y, at = response.y[timed[some]], predictions.at(timed[some])
        here, later = family.log_density(y, at), family.log_density(y * (1 + _STEP), at)
        slope = (later - here) / (_STEP * np.abs(y))
        return np.mean(np.where(slope > 0, np.exp(here) / slope, 1), axis=0)

    if not len(timed):
        return []
    with np.errstate(all="ignore"):
        chances = np.concatenate(map_chunks(chance_of_earlier, len(timed), predictions.count))
    strays = timed[chances < _FALSE_ALARMS / len(timed)]
    if not len(strays):
        return []
    times = np.abs(response.y[strays])
    order = np.argsort(times)
    return [
        f"{model.response_name} is far earlier than the other responses allow for in "
        f"{len(strays):,} of {len(timed):,} rows: {listing(map(plain, times[order].round(6)), 5)} "
        f"(labelled {listing(model.index[strays[order]].tolist(), 5)}). No response can come "
        f"before `{delay}`, so these few hold it down, and the other parameters shift to make up "
        "for it. If they are anticipations or stray presses, drop all responses below a cutoff "
        "that suits the task, and refit. To keep them, give them a component of a bl.mixture."
    ]
