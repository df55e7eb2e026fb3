"""Territorial maps: which category is the most probable at each point."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy import special

from bayeslogit.design import frames
from bayeslogit.design.labels import listing
from bayeslogit.errors import BayesLogitError, DataError
from bayeslogit.perception.choices import (
    category_counts,
    category_names,
    cue_range,
    require_cue,
    require_kind,
)
from bayeslogit.posterior.cells import EVERY_SET, Cell, Cells, Sets
from bayeslogit.posterior.chunks import map_chunks
from bayeslogit.posterior.derived import band, has_draws
from bayeslogit.posterior.fitted import Fitted
from bayeslogit.posterior.grid import At, By, Grid, Listener, as_list, lay_grid
from bayeslogit.posterior.options import known_options

if TYPE_CHECKING:
    from bayeslogit.plots.maps import Stimuli, Territories

_MOST_PANELS = 60
_PLOTTED_DRAWS = 500  # For two cues. The pale band's edge is then good to 3% of its width.
_MARGIN = 0.05


class TerritorialMap:
    """What `territorial_map` returns."""

    def __init__(self, fit: Fitted, cues: list[str], grid: Grid) -> None:
        self._fit, self._cues, self._grid = fit, cues, grid
        self._cells = list(Cells(fit, grid))
        self._count = fit.summariser.shape[0] * fit.summariser.shape[1]
        self.notes = (
            f"The most probable {fit.layout.response_name} along {' and '.join(cues)}"
            + f", for each {', '.join(grid.by)}" * bool(grid.by)
            + ". In a plot, pale areas are those inside a border's 95% interval.",
            *grid.notes,
        )

    def __repr__(self) -> str:
        return "\n".join(["Territorial map: use .plot() or .classify(data).", *self.notes])

    def classify(self, data: Any = None) -> pd.DataFrame:
        """Give each row the `category` that wins in most draws, and that share as `certainty`.

        `data` needs the map's cues and `by` columns, and by default is the rows that were fitted.
        Other columns are treated as in the map. A classical fit's certainty is the normal
        probability that its category beats the runner-up.
        """
        layout = self._fit.layout
        frame = layout.data if data is None else frames.as_frame(data)
        rows = frames.to_frame(layout._read(frame, self._cues, self._grid.by).table, frame.index)
        places = np.zeros(len(frame), dtype=int)
        if self._grid.by:
            keys = list(rows[list(self._grid.by)].itertuples(index=False, name=None))
            known = {key: place for place, key in enumerate(self._grid.keys())}
            if unknown := [key for key in dict.fromkeys(keys) if key not in known]:
                raise DataError(
                    f"The map has no panel for {listing(self._grid.by)} = {listing(unknown)}. "
                    "For a new listener, make a map without that grouping factor in `by`."
                )
            places = np.array([known[key] for key in keys], dtype=int)

        points = rows[self._cues].to_numpy(dtype=float)
        winners, certainty = np.zeros(len(frame), dtype=int), np.zeros(len(frame))
        for place, members in pd.Series(places).groupby(places).indices.items():
            stimuli, repeats = np.unique(points[members], axis=0, return_inverse=True)
            votes = self._votes(self._cells[place], stimuli)[repeats.ravel()]
            winners[members], certainty[members] = votes.argmax(axis=1), votes.max(axis=1)
        categories = pd.Index(layout.response.categories)[winners]
        return pd.DataFrame({"category": categories, "certainty": certainty}, frame.index)

    def _scores(self, cell: Cell, points: np.ndarray, sets: Sets = EVERY_SET) -> np.ndarray:
        """Log probabilities, (sets, points, categories)."""
        logs = cell.at(dict(zip(self._cues, points.T, strict=True)), sets).log_probabilities()
        return np.maximum(logs, -1e6)

    def _votes(self, cell: Cell, points: np.ndarray) -> np.ndarray:
        summariser = self._fit.summariser

        def vote(chunk: np.ndarray) -> np.ndarray:
            scores = self._scores(cell, points[chunk])
            if (undefined := np.isnan(scores[0]).any(axis=-1)).any():
                raise DataError(
                    f"The formula is undefined at {listing(self._cues)} = "
                    f"{listing(points[chunk][undefined][0])}. Drop such rows."
                )
            if has_draws(summariser):
                return (scores.argmax(axis=-1)[..., None] == np.arange(scores.shape[-1])).mean(0)
            leads = _leads(scores)
            table = summariser.columns(leads.reshape(len(leads), -1).T, 0.95)
            return special.ndtr(table["estimate"] / table["se"]).reshape(leads.shape[1:])

        return np.concatenate(map_chunks(vote, len(points), self._count))

    @known_options
    def plot(self, ax: Any = None, *, stimuli: bool = True, reverse: Any = ()) -> Any:
        """Draw the map and return its axes: an array of them if two cues are split `by` something.

        Parameters
        ----------
        stimuli : bool
            Whether to overlay the data: observed proportions along one cue or, for two cues, each
            stimulus marked with its commonest response.
        reverse : str, list of str or bool
            The cues whose axes run backwards. `True` reverses both, as in a vowel chart.
        """
        turned = self._cues * reverse if isinstance(reverse, bool) else as_list(reverse)
        if set(turned) - set(self._cues):
            raise BayesLogitError(
                f"`reverse` takes True or {listing(self._cues)}: not {reverse!r}."
            )
        if len(self._cells) > _MOST_PANELS:
            raise BayesLogitError(
                f"This map has {len(self._cells)} panels, and at most {_MOST_PANELS} can be drawn. "
                f"Choose some, as in at={{{self._grid.by[0]!r}: [...]}}."
            )
        rows = [one if stimuli else one[:0] for one in self._grid.rows()]
        panels = (
            self._plot_strips(rows, ax) if len(self._cues) == 1 else self._plot_planes(rows, ax)
        )
        for panel in panels:
            for cue, side in zip(self._cues, (panel.xaxis, panel.yaxis), strict=False):
                side.set_inverted(cue in turned)
        return panels[0] if len(panels) == 1 else panels

    def _ticks(self, cue: str, count: int) -> np.ndarray:
        low, high = cue_range(self._fit.layout, cue)
        margin = _MARGIN * (high - low)
        return np.linspace(
            max(low - margin, low / 2) if low > 0 else low - margin, high + margin, count
        )

    def _territories(self, cell: Cell, points: np.ndarray, rows: int, sets: Sets) -> Territories:
        from bayeslogit.plots.maps import Territories

        def summarise(chunk: np.ndarray) -> np.ndarray:
            scores = self._scores(cell, points[chunk], sets)
            # Borders come from one surface for each category, so territories leave no gaps.
            centre = _leads(scores.mean(axis=0))
            return np.stack([centre, band(self._fit.summariser, _leads(scores))[1]])

        width = len(np.arange(self._count)[sets])
        both = np.concatenate(map_chunks(summarise, len(points), width), axis=1)
        return Territories(*both.transpose(0, 2, 1).reshape(2, both.shape[2], rows, -1))

    def _plot_strips(self, rows: list[np.ndarray], ax: Any) -> Any:
        from bayeslogit.plots.curves import Curve, bin_proportions
        from bayeslogit.plots.maps import plot_strips

        layout, (cue,) = self._fit.layout, self._cues
        x, names = self._ticks(cue, 101), category_names(layout)
        heard, counts = layout.data[cue].to_numpy(dtype=float), category_counts(layout)
        strips: dict[object, Any] = {}
        for key, cell, own in zip(self._grid.keys(), self._cells, rows, strict=True):
            scores, trials = self._scores(cell, x[:, None]), counts[own].sum(axis=1)
            curves = {
                k: Curve(
                    x,
                    np.exp(band(self._fit.summariser, scores[..., k])).clip(max=1),
                    bin_proportions(heard[own], counts[own, k], trials),
                )
                for k in range(len(names) == 2, len(names))
            }
            strips[key] = self._territories(cell, x[:, None], 1, EVERY_SET), curves
        ylabel = f"P({names[1]})" if len(names) == 2 else "probability"
        labels = {"xlabel": cue, "ylabel": ylabel, "names": self._grid.by}
        return [plot_strips(x, strips, categories=names, ax=ax, **labels)]  # type: ignore[arg-type]

    def _plot_planes(self, rows: list[np.ndarray], ax: Any) -> Any:
        from bayeslogit.plots.maps import plot_planes

        x, y = (self._ticks(cue, 101 if len(rows) <= 4 else 41) for cue in self._cues)
        points = np.stack(np.meshgrid(x, y), axis=-1).reshape(-1, 2)
        thinning = max(self._count // _PLOTTED_DRAWS, 1) if has_draws(self._fit.summariser) else 1
        planes = [
            (
                dict(zip(self._grid.by, key, strict=True)),
                self._territories(cell, points, len(y), slice(None, None, thinning)),
                self._stimuli(own),
            )
            for key, cell, own in zip(self._grid.keys(), self._cells, rows, strict=True)
        ]
        names, (xlabel, ylabel) = category_names(self._fit.layout), self._cues
        return plot_planes(x, y, planes, categories=names, xlabel=xlabel, ylabel=ylabel, ax=ax)

    def _stimuli(self, rows: np.ndarray) -> Stimuli:
        from bayeslogit.plots.maps import Stimuli

        layout = self._fit.layout
        heard = [layout.data[cue].to_numpy(dtype=float)[rows] for cue in self._cues]
        totals = pd.DataFrame(category_counts(layout)[rows]).groupby(heard).sum()
        x, y = (totals.index.get_level_values(level).to_numpy() for level in (0, 1))
        return Stimuli(x, y, totals.to_numpy().argmax(axis=1))


@known_options
def territorial_map(
    fit: Fitted,
    x: str,
    y: str | None = None,
    *,
    by: By = None,
    at: At = None,
    listener: Listener = "typical",
) -> TerritorialMap:
    """Map which category is the most probable along one cue, or over two.

    Parameters
    ----------
    fit : Fit or GlmFit
        With a binary, ordinal or categorical response.
    x, y : str
        Numeric columns, in their own units.
    by, at, listener
        As for `fit.means`. Each level of `by` has a panel.

    Returns
    -------
    TerritorialMap
        With `.plot()` and `.classify(data)`. `bl.boundary` gives its borders as numbers.
    """
    layout = require_kind(fit, "territorial_map")
    cues = [require_cue(layout, cue) for cue in ([x] if y is None else [x, y])]
    if x == y:
        raise BayesLogitError(f"Both axes are {x!r}. Name two different cues, or only one.")
    return TerritorialMap(fit, cues, lay_grid(layout, by, at, listener, cues))


def _leads(scores: np.ndarray) -> np.ndarray:
    """Return how far each category, along the last axis, is ahead of its best rival."""
    each = np.moveaxis(scores, -1, 0)
    best, second = np.full((2, *each.shape[1:]), -np.inf)
    for score in each:
        best, second = np.maximum(best, score), np.maximum(second, np.minimum(best, score))
    return np.stack([score - np.where(score == best, second, best) for score in each], axis=-1)
