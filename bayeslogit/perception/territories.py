"""Territorial maps: which category is the most probable at each point."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from bayeslogit.design import frames
from bayeslogit.design.labels import as_labels, match_levels, plain
from bayeslogit.errors import BayesLogitError, DataError
from bayeslogit.families.measurements import Decision
from bayeslogit.perception.choices import (
    choices,
    end_notes,
    is_slider,
    leads,
    position_text,
    prior_cautions,
    require_choices,
    require_cue,
    scores_at,
)
from bayeslogit.predict.cells import Cell, Cells
from bayeslogit.predict.fitted import Fitted
from bayeslogit.predict.grid import Grid, Listener, lay_grid
from bayeslogit.predict.named import At, By
from bayeslogit.results.summaries import has_draws
from bayeslogit.util.chunks import map_chunks
from bayeslogit.util.messages import listing
from bayeslogit.util.options import as_list, known_options

_MOST_PANELS = 60


class TerritorialMap:
    """What `territorial_map` returns."""

    def __init__(self, fit: Fitted, cues: list[str], grid: Grid) -> None:
        self._fit, self._cues, self._grid = fit, cues, grid
        self._cells = list(cells := Cells(fit, grid))
        self._count = fit.summariser.shape[0] * fit.summariser.shape[1]
        model, borders = fit.checked, []
        is_timed = isinstance(model.family.response, Decision)
        what = f"most probable {model.coding.known['dec'] if is_timed else model.response_name}"
        if is_slider(model.family):
            what = f"half of its scale in which the expected {model.response_name} lies"
            borders = [f"At a border, {position_text(model, 0.5)}.", *end_notes(model)]
        self.notes = (
            f"The {what} along {' and '.join(cues)}"
            + (f", for each {', '.join(grid.by)}" if grid.by else "")
            + ". In a plot, pale areas are those inside a border's 95% interval.",
            *borders,
            *grid.notes,
            *prior_cautions(cells, cues),
        )

    def __repr__(self) -> str:
        return "\n".join(["Territorial map: use .plot() or .classify(data).", *self.notes])

    def classify(self, data: Any = None) -> pd.DataFrame:
        """Give each row the `category` that wins in most draws, and that share as `certainty`.

        `data` needs the map's cues and `by` columns, and by default is the rows that hold trials.
        Other columns are treated as in the map. A classical fit's certainty is the normal
        probability that its category beats the runner-up.
        """
        model = self._fit.checked
        frame = self._fit.observed.data if data is None else frames.as_frame(data)
        rows = frames.to_frame(model.read(frame, self._cues, self._grid.by).table, frame.index)
        places = np.zeros(len(frame), dtype=int)
        if self._grid.by:
            keys = list(
                zip(*(self._panel_values(rows, name) for name in self._grid.by), strict=True)
            )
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
        categories = pd.Index(choices(model))[winners]
        return pd.DataFrame({"category": categories, "certainty": certainty}, frame.index)

    def _panel_values(self, rows: pd.DataFrame, name: str) -> list:
        """Spell a column's values as the map does: "2" may be listener 2."""
        known = list(dict.fromkeys(plain(cell[name]) for cell in self._grid.cells))
        return match_levels(as_labels(rows[name].to_numpy()), known, name).to_array().tolist()

    def _votes(self, cell: Cell, points: np.ndarray) -> np.ndarray:
        summariser = self._fit.summariser

        def vote(chunk: np.ndarray) -> np.ndarray:
            scores = scores_at(cell, self._cues, points[chunk])
            if (undefined := np.isnan(scores[0]).any(axis=-1)).any():
                raise DataError(
                    f"The formula is undefined at {listing(self._cues)} = "
                    f"{listing(points[chunk][undefined][0])}. Drop such rows."
                )
            if has_draws(summariser):
                return (scores.argmax(axis=-1)[..., None] == np.arange(scores.shape[-1])).mean(0)
            ahead = leads(scores)
            table = summariser.columns(ahead.reshape(len(ahead), -1).T, 0.95)
            return special.ndtr(table["estimate"] / table["se"]).reshape(ahead.shape[1:])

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
        from bayeslogit.perception.panels import draw_planes, draw_strips

        rows = [one if stimuli else one[:0] for one in self._grid.rows()]
        draw = draw_strips if len(self._cues) == 1 else draw_planes
        panels = draw(self._grid, self._cells, self._cues, rows, ax)
        for panel in panels:
            for cue, side in zip(self._cues, (panel.xaxis, panel.yaxis), strict=False):
                side.set_inverted(cue in turned)
        return panels[0] if len(panels) == 1 else panels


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
        With a binary, ordinal or categorical response, or a diffusion model's choices. A slider's
        categories are "low" and "high": the half of its scale that holds the expected position.
    x, y : str
        Numeric columns, in their own units.
    by, at, listener
        As for `fit.means`. Each level of `by` has a panel.

    Returns
    -------
    TerritorialMap
        With `.plot()` and `.classify(data)`. `bl.boundary` gives its borders as numbers.
    """
    require_choices(fit, "territorial_map")
    cues = [require_cue(fit, cue) for cue in ([x] if y is None else [x, y])]
    if x == y:
        raise BayesLogitError(f"Both axes are {x!r}. Name two different cues, or only one.")
    return TerritorialMap(fit, cues, lay_grid(fit, by, at, listener, cues))
