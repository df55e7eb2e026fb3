"""What many simulated experiments showed."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from bayeslogit.classical import wilson_interval
from bayeslogit.errors import BayesLogitError, BayesLogitWarning, warn
from bayeslogit.planning.experiment import EFFECT, Analysis
from bayeslogit.results import display
from bayeslogit.results.labels import distinct
from bayeslogit.runner import Outcome
from bayeslogit.util.options import known_options, one_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from pandas.api.typing import DataFrameGroupBy

_ONE_STANDARD_ERROR = 0.6826894921370859


class _Replicated:
    """Results by design, replication and quantity, and a table that summarises them."""

    table: pd.DataFrame

    def __init__(
        self, outcome: Outcome[dict[str, Any]], labels: Mapping[Hashable, pd.Index], note: str
    ) -> None:
        designs = list(labels)

        def place(job: int) -> tuple[Hashable, int]:
            return designs[job % len(designs)], job // len(designs)

        if not outcome.results:
            first = next(iter(outcome.failures.values()))
            raise BayesLogitError(f"Every replication failed. The first said: {first}")
        *quantities, design, replication = distinct(
            [*labels[designs[0]].names, "design", "replication"]
        )
        pieces = {
            place(job): pd.DataFrame(outcome.results[job], index=labels[place(job)[0]])
            for job in sorted(outcome.results, key=lambda job: job % len(designs))
        }
        self.replications = pd.concat(pieces, names=[design, replication, *quantities])
        failed = pd.MultiIndex.from_tuples(
            list(map(place, outcome.failures)), names=[design, replication]
        )
        self.failures = pd.Series(list(outcome.failures.values()), failed, dtype=object)
        self.seed = outcome.seed
        self.notes = [note]
        if outcome.failures:
            self.notes.append(
                f"{len(self.failures)} replication(s) failed and are not counted; see `.failures`. "
                f"The first said: {self.failures.iloc[0]}"
            )
            warn(self.notes[-1], BayesLogitWarning)

    def _grouped(self, **columns: pd.Series) -> DataFrameGroupBy:
        rows = self.replications.assign(**columns, unconverged=~self.replications.converged)
        levels = [0, *range(2, rows.index.nlevels)]
        return rows.groupby(level=levels, sort=False, observed=True)

    def _plot(self, what: str, title: str, ax: Axes | None) -> Axes:
        from bayeslogit.plots.power import plot_by_design

        values, errors = self.table[what], self.table[f"{what}_se"]
        return plot_by_design(values, 2 * errors, title=title, share=what != "width", ax=ax)

    def __repr__(self) -> str:
        return display.as_text(self.table, *self.notes)

    def _repr_html_(self) -> str:
        return display.as_html(self.table, *self.notes)


class Power(_Replicated):
    """Power, interval width and coverage for each design and quantity.

    Attributes
    ----------
    table : DataFrame
        `power`, `width` (the intervals' mean) and `coverage`, each with its Monte Carlo standard
        error; `n`, the replications counted; and `unconverged`, how many of those did not pass
        the diagnostics. A share's error is half its one-standard-error Wilson interval, which is
        not zero when every replication agrees.
    replications : DataFrame
        Each one's `truth`, posterior `median`, `lower`, `upper`, `detected` and `converged`.
    failures : Series
        The error of each replication that gave no result, by design and replication.
    seed : int
        Repeats the run.
    """

    def __init__(
        self, outcome: Outcome[dict[str, Any]], labels: Mapping[Hashable, pd.Index], how: Analysis
    ) -> None:
        note = (
            f"Power: the share of {how.prob * 100:.6g}% intervals that exclude {how.null:g}; for "
            f"a hypothesis with < or >, of posterior probabilities above {how.prob:g}."
        )
        super().__init__(outcome, labels, note)
        rows = self.replications
        covered = (rows.lower <= rows.truth) & (rows.truth <= rows.upper)
        groups = self._grouped(
            power=rows.detected,
            width=rows.upper - rows.lower,
            # A boundary that does not exist in truth can be neither covered nor missed.
            coverage=covered.astype(float).where(rows.truth.notna()),
        )
        widths = {"width": groups.width.mean(), "width_se": groups.width.sem()}
        self.table = pd.DataFrame(
            _share(groups, "power") | widths | _share(groups, "coverage") | _counts(groups)
        )

    @known_options
    def plot(self, what: str = "power", ax: Axes | None = None) -> Axes:
        """Plot "power", "width" or "coverage" by design, ± 2 Monte Carlo standard errors."""
        one_of("what", what, ("power", "width", "coverage"))
        return self._plot(what, "Interval width" if what == "width" else what.capitalize(), ax)


class EvidencePower(_Replicated):
    """How often each design's Bayes factor is compelling, and how often it misleads.

    Attributes
    ----------
    table : DataFrame
        By design and `truth` ("effect" or "no effect"): the share of Bayes factors that are past
        the threshold on the side of the truth (`compelling`), past it on the other (`misleading`)
        or between (`inconclusive`), each with its Monte Carlo standard error; `median_bf`, for the
        effect; `n`; and `unconverged`, how many came with advice.
    replications : DataFrame
        Each one's `log` Bayes factor for the effect, its `error`, and `converged`.
    failures, seed
        As for `Power`.
    """

    def __init__(
        self,
        outcome: Outcome[dict[str, Any]],
        labels: Mapping[Hashable, pd.Index],
        threshold: float,
    ) -> None:
        note = (
            f"Compelling: a Bayes factor of at least {threshold:g} for what is true. Misleading: "
            f"one of at least {threshold:g} against it."
        )
        super().__init__(outcome, labels, note)
        logs, bar = self.replications["log"], np.log(threshold)
        for_truth = logs.where(logs.index.get_level_values("truth") == EFFECT, -logs)
        shares = {
            "compelling": for_truth >= bar,
            "misleading": for_truth <= -bar,
            "inconclusive": logs.abs() < bar,
        }
        groups = self._grouped(**shares)
        columns = {key: one for name in shares for key, one in _share(groups, name).items()}
        with np.errstate(over="ignore"):
            columns["median_bf"] = np.exp(groups["log"].median())
        self.table = pd.DataFrame(columns | _counts(groups))

    @known_options
    def plot(self, what: str = "compelling", ax: Axes | None = None) -> Axes:
        """Plot one of the three shares by design, ± 2 Monte Carlo standard errors."""
        one_of("what", what, ("compelling", "misleading", "inconclusive"))
        return self._plot(what, f"Chance of {what} evidence", ax)


def _share(groups: DataFrameGroupBy, name: str) -> dict[str, Any]:
    successes, trials = groups[name].sum(), groups[name].count().clip(lower=1)
    lower, upper = wilson_interval(successes, trials, prob=_ONE_STANDARD_ERROR)
    return {name: groups[name].mean(), f"{name}_se": (upper - lower) / 2}


def _counts(groups: DataFrameGroupBy) -> dict[str, Any]:
    return {"n": groups.size(), "unconverged": groups.unconverged.sum()}
