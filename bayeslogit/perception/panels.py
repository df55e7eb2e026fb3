"""The numbers behind each panel of a territorial map. `rows` are each cell's rows of the data."""

import math
from typing import Any

import numpy as np
import pandas as pd

from bayeslogit.model import CheckedModel
from bayeslogit.perception.choices import (
    category_counts,
    category_names,
    cue_range,
    curve_name,
    ends,
    leads,
    scores_at,
)
from bayeslogit.plots import maps
from bayeslogit.plots.curves import Curve, bin_proportions
from bayeslogit.predict.cells import Cell
from bayeslogit.predict.fitted import Fitted
from bayeslogit.predict.grid import Grid
from bayeslogit.results.summaries import band, has_draws, probability_band
from bayeslogit.util.chunks import map_chunks

_PLANE_DRAWS = 500  # The edge of the pale band then errs by about 3% of its width.
_MARGIN = 0.05


def draw_strips(grid: Grid, cells: list[Cell], cues: list[str], rows: list, ax: Any) -> Any:
    model, (cue,) = grid.checked, cues
    x, names = _ticks(cells[0].fit, cue, 101), category_names(model)
    heard, counts = model.data[cue].to_numpy(dtype=float), category_counts(model)
    shown = [1] if len(names) == 2 else list(range(len(names)))
    strips: dict[object, Any] = {}
    for key, cell, own in zip(grid.keys(), cells, rows, strict=True):
        scores, trials = scores_at(cell, cues, x[:, None]), counts[own].sum(axis=1)
        curves = {
            k: Curve(
                x,
                probability_band(cell.fit.summariser, np.exp(scores[..., k])),
                bin_proportions(heard[own], counts[own, k], trials),
            )
            for k in shown
        }
        strips[key] = _territories(_leading(cell, scores), 1), curves
    ylabel = curve_name(model) if len(names) == 2 else "probability"
    return [
        maps.plot_strips(
            x,
            strips,
            categories=names,
            names=grid.by,
            xlabel=cue,
            ylabel=ylabel,
            ax=ax,
            ends=ends(model),
        )
    ]


def draw_planes(grid: Grid, cells: list[Cell], cues: list[str], rows: list, ax: Any) -> Any:
    model = grid.checked
    coarse = len(cells) > maps.MOST_DETAILED or "average" in grid.groups.values()
    x, y = (_ticks(cells[0].fit, cue, 35 if coarse else 101) for cue in cues)
    points = np.stack(np.meshgrid(x, y), axis=-1).reshape(-1, 2)
    planes = [
        (
            dict(zip(grid.by, key, strict=True)),
            _territories(_leading_over(cell, cues, points), len(y)),
            _stimuli(model, cues, own),
        )
        for key, cell, own in zip(grid.keys(), cells, rows, strict=True)
    ]
    names = category_names(model)
    return maps.plot_planes(x, y, planes, categories=names, xlabel=cues[0], ylabel=cues[1], ax=ax)


def _ticks(fit: Fitted, cue: str, count: int) -> np.ndarray:
    low, high = cue_range(fit, cue)
    margin = _MARGIN * (high - low)
    start = max(low - margin, low / 2) if low > 0 else low - margin  # A logarithm needs > 0.
    return np.linspace(start, high + margin, count)


def _leading(cell: Cell, scores: np.ndarray) -> np.ndarray:
    """Return each category's lead and its lower limit: (2, points, categories)."""
    # Borders come from one surface for each category, so that territories leave no gaps.
    return np.stack([leads(scores.mean(axis=0)), band(cell.fit.summariser, leads(scores))[1]])


def _leading_over(cell: Cell, cues: list[str], points: np.ndarray) -> np.ndarray:
    count = math.prod(cell.fit.summariser.shape)
    step = max(count // _PLANE_DRAWS, 1) if has_draws(cell.fit.summariser) else 1

    def work(chunk: np.ndarray) -> np.ndarray:
        return _leading(cell, scores_at(cell, cues, points[chunk], slice(None, None, step)))

    return np.concatenate(map_chunks(work, len(points), count // step), axis=1)


def _territories(leading: np.ndarray, height: int) -> maps.Territories:
    return maps.Territories(*leading.transpose(0, 2, 1).reshape(2, leading.shape[2], height, -1))


def _stimuli(model: CheckedModel, cues: list[str], rows: np.ndarray) -> maps.Stimuli:
    heard = [model.data[cue].to_numpy(dtype=float)[rows] for cue in cues]
    totals = pd.DataFrame(category_counts(model)[rows]).groupby(heard).sum()
    x, y = (totals.index.get_level_values(level).to_numpy() for level in (0, 1))
    return maps.Stimuli(x, y, totals.to_numpy().argmax(axis=1))
