"""Chains, draw by draw."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from bayeslogit.plots import style


@style.styled
def plot_traces(traces: Mapping[str, np.ndarray], diverging: np.ndarray, ax: Any) -> np.ndarray:
    """Draw a panel for each parameter's (chain, draw) values, and mark the divergent draws."""
    columns = 1 if len(traces) <= 3 else 2
    panels = style.panels(len(traces), ax, columns=columns, size=(style.COLUMN[0], 1.1))
    for panel, (name, values) in zip(panels, traces.items(), strict=True):
        for chain, trace in enumerate(values):
            panel.plot(trace, color=style.colour(chain), linewidth=0.4, alpha=0.7)
        if diverging.any():
            draws = np.nonzero(diverging)[1]
            panel.plot(draws, values[diverging], "x", color=style.INK, label="divergence")
        panel.set_title(style.plain(name), loc="left")
        panel.margins(x=0)
    for panel in panels[-columns:]:
        panel.set_xlabel("draw")
    if diverging.any():
        panels[0].legend(loc="lower right", bbox_to_anchor=(1, 0.95), borderpad=0)
    return panels
