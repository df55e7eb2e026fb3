"""What the calls for evidence return."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from bayeslogit.results import display
from bayeslogit.results.labels import axis
from bayeslogit.util.options import known_options

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, repr=False)
class MarginalLikelihood:
    """The probability, or density, that a model and its priors gave to the data.

    Attributes
    ----------
    log : float
        Its natural log, with every constant included.
    error : float
        The Monte Carlo standard error of `log`.
    advice : str
        Why it should not be trusted, and what to do. Empty if nothing is wrong.
    """

    log: float
    error: float
    advice: str = ""

    def __repr__(self) -> str:
        return f"Log marginal likelihood {_with_error(self.log, self.error)}\n{self.advice}".strip()


@dataclass(frozen=True, repr=False)
class BayesFactor:
    """How many times as probable the data are under one model as under another.

    Attributes
    ----------
    log : float
        The natural log of `bf`.
    error : float
        The Monte Carlo standard error of `log`. At 0.02, `bf` is known to about 2%.
    models : (str, str)
        The model that a `bf` above 1 favours, and the other.
    advice : str
        Why it should not be trusted, and what to do. Empty if nothing is wrong.
    """

    log: float
    error: float
    models: tuple[str, str]
    notes: tuple[str, ...] = ()
    advice: str = ""

    @property
    def bf(self) -> float:
        """The Bayes factor, for the first of `models` over the second."""
        with np.errstate(over="ignore"):
            return float(np.exp(self.log))

    def __repr__(self) -> str:
        first, second = self.models
        better, worse = self.models if self.log >= 0 else (second, first)
        lines = [
            f"Bayes factor {_ratio(self.log)}, for {first} over {second}.",
            f"The data are {_ratio(abs(self.log))} times as probable under {better} as under "
            f"{worse}.",
            f"Its log is {_with_error(self.log, self.error)}",
        ]
        return "\n".join([*lines, *self.notes, self.advice]).strip()


class PriorSweep:
    """One Bayes factor under each of several priors.

    Attributes
    ----------
    table : DataFrame
        By `prior`: `bf`, its `log`, that log's Monte Carlo `error`, and whether the model was
        `refitted` under that prior or took the draws of another.
    advice : str
        Why some rows should not be trusted, and what to do. Empty if nothing is wrong.
    """

    def __init__(
        self,
        priors: Sequence[str],
        factors: Sequence[BayesFactor],
        refitted: Sequence[bool],
        scales: np.ndarray | None,
    ) -> None:
        columns = {name: [getattr(one, name) for one in factors] for name in ("bf", "log", "error")}
        self.table = pd.DataFrame(columns | {"refitted": refitted}, axis(priors, "prior"))
        self.models, self._scales = factors[0].models, scales
        meaning = "A bf above 1 favours {}, and one below 1 {}.".format(*self.models)
        self.notes = (meaning, *factors[0].notes)
        pairs = zip(priors, factors, strict=True)
        self.advice = "\n".join(f"Under {text}: {one.advice}" for text, one in pairs if one.advice)

    @known_options
    def plot(self, ax: Axes | None = None) -> Axes:
        """Plot the Bayes factors, ± 2 Monte Carlo standard errors, and return the axes.

        Priors that differ only in their scale give a curve, and any others a row each.
        """
        from bayeslogit.plots.evidence import plot_sweep

        return plot_sweep(self.table, self._scales, self.models, ax)

    def _parts(self) -> list[str | pd.DataFrame]:
        shown = self.table.assign(bf=self.table["log"].map(_ratio))
        return [shown, *self.notes, *filter(None, [self.advice])]

    def __repr__(self) -> str:
        return display.as_text(*self._parts())

    def _repr_html_(self) -> str:
        return display.as_html(*self._parts())


def _with_error(log: float, error: float) -> str:
    size = f"of {error:.3f}" if error >= 0.001 else "under 0.001"
    return f"{log:.2f}, with a Monte Carlo error {size}."


def _ratio(log: float) -> str:
    """Write a ratio to three digits, even one that no float can hold."""
    if abs(log) < np.log(1e4):
        return f"{float(f'{np.exp(log):.3g}'):g}"
    power, rest = divmod(log / np.log(10), 1)
    digits, carry = f"{10**rest:.2e}".split("e")
    return f"{digits}e{int(power) + int(carry):+03d}"
