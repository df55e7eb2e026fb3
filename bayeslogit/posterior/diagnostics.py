"""Whether a run's draws can be trusted, and what to do if not."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from bayeslogit.model import Layout
from bayeslogit.model.draws import Draws
from bayeslogit.posterior.mixing import mixing
from bayeslogit.posterior.parameters import summary_parameters

RHAT_LIMIT = 1.01
ESS_PER_CHAIN = 100
# The largest of many R-hats passes the limit by chance, so one in this many may reach twice as far.
_PARAMETERS_PER_EXCUSE = 50
_FEWEST_DRAWS_TO_RETRY = 200
_USUAL_DRAWS = 1000


@dataclass(frozen=True, eq=False, repr=False)
class Diagnostics:
    """Checks on the parameters of the summary.

    Attributes
    ----------
    table : DataFrame
        `rhat`, `ess_bulk` and `ess_tail` by parameter.
    divergences : int
        Divergent transitions after warm-up.
    retries : int
        How many times sampling was repeated, automatically, with more careful settings.
    history : tuple of str
        What led to each retry, and which attempt was kept.
    """

    table: pd.DataFrame
    divergences: int
    chains: int
    draws: int
    retries: int = 0
    history: tuple[str, ...] = ()

    @property
    def max_rhat(self) -> float:
        """The largest R-hat."""
        return float(self.table["rhat"].max(skipna=False))

    @property
    def min_ess(self) -> float:
        """The least bulk effective sample size."""
        return float(self.table["ess_bulk"].min(skipna=False))

    @property
    def min_ess_tail(self) -> float:
        """The least tail effective sample size."""
        return float(self.table["ess_tail"].min(skipna=False))

    @property
    def ok(self) -> bool:
        """No divergences, R-hat of at most 1.01, and bulk and tail ESS of 100 for each chain.

        One parameter in fifty may have an R-hat of up to 1.02, as happens by chance.
        """
        return not self.divergences and self._agree() and self._enough()

    def _agree(self, slack: float = 1.0) -> bool:
        excess = (self.table["rhat"].to_numpy() - 1) / (slack * (RHAT_LIMIT - 1))
        excused = len(excess) // _PARAMETERS_PER_EXCUSE
        return bool((excess <= 2).all() and (excess > 1).sum() <= excused)

    def _enough(self, slack: float = 1.0) -> bool:
        sizes = self.table[["ess_bulk", "ess_tail"]].to_numpy()
        return bool((sizes * slack >= ESS_PER_CHAIN * self.chains).all())

    @property
    def mixed_well(self) -> bool:
        """Whether R-hat and ESS are as good as the number of draws asked for allows."""
        slack = max(1.0, _USUAL_DRAWS / self.draws)
        return self._agree(slack) and self._enough(slack)

    @property
    def worth_retrying(self) -> bool:
        """Whether something is wrong that more careful settings might mend."""
        sound = not self.divergences and self.mixed_well
        return self.draws >= _FEWEST_DRAWS_TO_RETRY and not sound

    @property
    def badness(self) -> tuple[bool, bool, int, float]:
        """A key that sorts runs of one model from best to worst."""
        size = np.nan_to_num(self.min_ess)
        return not self.ok, not self.max_rhat <= 1.05, self.divergences, -size

    @property
    def figures(self) -> str:
        """The main figures, in a line."""
        return (
            f"{self.divergences} divergences, largest R-hat {self.max_rhat:.3f}, "
            f"least ESS {self.min_ess:.0f} (bulk) and {self.min_ess_tail:.0f} (tail)"
        )

    @property
    def advice(self) -> str:
        """What is wrong and what to do about it, in words."""
        advice = []
        if self.divergences:
            advice.append(
                f"{self.divergences} of {self.chains * self.draws} transitions diverged, so part "
                "of the posterior may have been missed. Fit with adapt_delta=0.99; if they "
                "remain, tighten the priors (most often on group SDs) or simplify the group terms."
            )
        if self.table.isna().any(axis=None):
            advice.append(
                "The chains are too short, or moved too little, to judge. Fit with more `draws`."
            )
            return " ".join(advice)
        if not self._agree():
            remedy = (
                "Fit with more `draws`."
                if self.max_rhat <= 1.05 or self.draws < _FEWEST_DRAWS_TO_RETRY
                else "Do not use these estimates. Look at `fit.plot_traces()`, and for parameters "
                "that the data cannot tell apart; then tighten their priors or drop them."
            )
            advice.append(
                f"The chains disagree about {self.table['rhat'].idxmax()}: R-hat is "
                f"{self.max_rhat:.3f}, above {RHAT_LIMIT}. {remedy}"
            )
        if not self._enough():
            sizes = self.table[["ess_bulk", "ess_tail"]].min(axis=1)
            wanted = ESS_PER_CHAIN * self.chains
            draws = int(np.ceil(1.5 * self.draws * wanted / sizes.min() / 500)) * 500
            advice.append(
                f"{sizes.idxmin()} has an effective sample size of {sizes.min():.0f}, below "
                f"{wanted}, so its estimates are noisy. About draws={draws} should be enough."
            )
        if self.ok and self.max_rhat > RHAT_LIMIT:
            return f"No problems were found: chance gives such an R-hat among {len(self.table)}."
        return " ".join(advice) or "No problems were found."

    def __repr__(self) -> str:
        return "\n".join([f"{self.figures}.", *self.history, self.advice])


def diagnose(layout: Layout, draws: Draws) -> Diagnostics:
    named = summary_parameters(layout, draws)
    values = np.stack(list(named.values()))
    table = pd.DataFrame(mixing(values), index=pd.Index(list(named), name="parameter"))
    divergences = int(np.sum(draws.stats.get("diverging", 0)))
    return Diagnostics(table, divergences, values.shape[1], values.shape[2])
