"""Whether a run's draws can be trusted, and what to do if not."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from bayeslogit.coefficients.parameters import Named, summary_parameters
from bayeslogit.model import CheckedModel
from bayeslogit.model.draws import Draws, Rival

RHAT_LIMIT = 1.01
ESS_PER_CHAIN = 100
LEAST_BFMI = 0.2
USUAL_TREEDEPTH = 10  # Stan's default
GREATEST_TREEDEPTH = 30  # Stan counts a transition's steps in 32 bits.
_PLAIN_DISAGREEMENT = 1.05  # An R-hat that noise does not explain, and more draws do not mend.
# The largest of many R-hats passes the limit by chance, so one in this many may reach twice as far.
_PARAMETERS_PER_EXCUSE = 50
_FALSE_ALARMS = 0.001  # over all the group effects, if each had the least ESS that is allowed
_EFFECTS_JUDGED = 4  # in each block
_STRETCHES = 8  # in each chain
_MOST_SATURATED = 0.01
_FEWEST_DRAWS_TO_JUDGE = 8
_FEWEST_DRAWS_TO_RETRY = 200
_USUAL_DRAWS = 1000

Place = tuple[int, int, int]  # of a group effect: its block, level and coefficient


class Convergence(NamedTuple):
    """Rank-normalised split R-hat and effective sample sizes (Vehtari et al. 2021)."""

    rhat: float
    ess_bulk: float
    ess_tail: float


@dataclass(frozen=True, eq=False, repr=False)
class Diagnostics:
    """Checks on the parameters of the summary, the group effects and the sampler's record.

    Attributes
    ----------
    table : DataFrame
        `rhat`, `ess_bulk` and `ess_tail` by parameter.
    effects : DataFrame
        The same for the group effects that mixed worst.
    divergences, saturated : int
        Transitions after warm-up that diverged, and that reached `max_treedepth`.
    min_bfmi : float
        The least of the chains' E-BFMI, which is low if they explore the tails slowly.
    modes : tuple of str
        Signs that the posterior has a mode which these draws leave out.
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
    effects: pd.DataFrame = field(default_factory=lambda: _measured({}))
    n_effects: int = 0
    saturated: int = 0
    max_treedepth: int = USUAL_TREEDEPTH
    min_bfmi: float = np.nan
    modes: tuple[str, ...] = ()
    all_constant: bool = False  # The priors fix every parameter of the summary.

    @property
    def max_rhat(self) -> float:
        """The largest R-hat."""
        return float(self.table["rhat"].max())

    @property
    def min_ess(self) -> float:
        """The least bulk effective sample size."""
        return float(self.table["ess_bulk"].min())

    @property
    def min_ess_tail(self) -> float:
        """The least tail effective sample size."""
        return float(self.table["ess_tail"].min())

    @property
    def ok(self) -> bool:
        """Whether every check passed. docs/diagnostics.md gives the limits."""
        return not (self.divergences or self.modes) and self._mixed(1.0)

    @property
    def mixed_well(self) -> bool:
        """Whether the chains mixed as well as the number of draws asked for allows."""
        return self._mixed(max(1.0, _USUAL_DRAWS / self.draws))

    @property
    def plainly_disagree(self) -> bool:
        """Whether the chains differ by more than noise explains."""
        return self._disagreeing().max() > _PLAIN_DISAGREEMENT or self._is_unmeasured

    @property
    def worth_retrying(self) -> bool:
        """Whether something is wrong that more careful settings might mend."""
        sound = not self.divergences and self.mixed_well
        return self.draws >= _FEWEST_DRAWS_TO_RETRY and not sound

    @property
    def badness(self) -> tuple[bool, bool, int, float]:
        """A key that sorts runs of one model from best to worst."""
        size = np.nan_to_num(self.min_ess)
        return not self.ok, self.plainly_disagree, self.divergences, -size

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
        if self.ok:
            chance = f": chance gives such an R-hat among {len(self.table)}"
            return f"No problems were found{chance if self.max_rhat > RHAT_LIMIT else ''}."
        advice = list(self.modes)
        if self.modes:
            advice.append(
                "These draws do not describe the whole posterior, and more of them would not. Look "
                "for outliers or a mixture in the data, a prior that the data contradict, or a "
                "predictor that needs centring."
            )
        return " ".join([*advice, *self._about_the_sampler(), *self._about_mixing()])

    def __repr__(self) -> str:
        return "\n".join([f"{self.figures}.", *self.history, self.advice])

    def _mixed(self, slack: float) -> bool:
        faults = len(self._disagreeing(slack)) + len(self._noisy(slack))
        return not (faults or self._is_unmeasured or self._is_saturated or self._is_slow)

    @property
    def _is_unmeasured(self) -> bool:
        return bool(np.isnan(self.max_rhat)) and not self.all_constant

    @property
    def _is_saturated(self) -> bool:
        return self.saturated > _MOST_SATURATED * self.chains * self.draws

    @property
    def _is_slow(self) -> bool:
        return self.min_bfmi < LEAST_BFMI

    def _disagreeing(self, slack: float = 1.0) -> pd.Series:
        """Return the R-hats that are too high for chance, among so many."""
        rhat, allowed = self.table["rhat"], slack * (RHAT_LIMIT - 1)
        excused = (rhat - 1 > allowed).sum() <= len(rhat) // _PARAMETERS_PER_EXCUSE
        # At the least ESS, R-hat less one is the allowance times a chi-square over its mean.
        df, of_effects = 2 * self.chains - 1, self.effects["rhat"]
        by_chance = special.chdtri(df, _FALSE_ALARMS / max(self.n_effects, 1)) / df
        high = rhat[rhat - 1 > (2 * allowed if excused else allowed)]
        return high.combine_first(of_effects[of_effects - 1 > allowed * by_chance])

    def _noisy(self, slack: float = 1.0) -> pd.Series:
        """Return the effective sample sizes that are too low. A group effect needs a quarter."""
        own, of_effects = (
            t[["ess_bulk", "ess_tail"]].min(axis=1) for t in (self.table, self.effects)
        )
        wanted = ESS_PER_CHAIN * self.chains / slack
        return own[own < wanted].combine_first(of_effects[of_effects < wanted / 4])

    def _about_the_sampler(self) -> list[str]:
        advice, total = [], self.chains * self.draws
        if self.divergences:
            steps = (
                "Smaller steps did not help:"
                if self.retries
                else "Fit with adapt_delta=0.99; if they remain,"
            )
            advice.append(
                f"{self.divergences} of {total} transitions diverged, so part of the posterior may "
                f"have been missed. {steps} tighten the priors or simplify the model."
            )
        if self._is_saturated:
            deeper = min(max(self.max_treedepth + 2, USUAL_TREEDEPTH), GREATEST_TREEDEPTH)
            advice.append(
                f"{self.saturated} of {total} transitions stopped at the greatest tree depth, "
                f"{self.max_treedepth}. Fit with max_treedepth={deeper}. If they remain, the "
                "posterior has a long, narrow ridge: look for parameters that the data cannot tell "
                "apart, and tighten their priors or drop them."
            )
        if self._is_slow:
            advice.append(
                f"A chain has an E-BFMI of {self.min_bfmi:.2f}, below {LEAST_BFMI}, so the tails "
                "may have been missed. Tighten the priors on any SD that the data barely bound."
            )
        return advice

    def _about_mixing(self) -> list[str]:
        is_short = self.draws < _FEWEST_DRAWS_TO_RETRY
        if self._is_unmeasured:
            if is_short:
                return ["The chains are too short to judge. Fit with more `draws`."]
            return ["The chains did not move. Do not use these estimates."]
        advice, high, low = [], self._disagreeing(), self._noisy()
        is_plain = self.plainly_disagree and not is_short
        if len(high):
            advice.append(f"The chains disagree about {high.idxmax()}: R-hat is {high.max():.3f}.")
        if len(low):
            advice.append(f"{low.idxmin()} has an effective sample size of only {low.min():.0f}.")
        if is_plain:
            advice.append(
                "Do not use these estimates. Look at `fit.plot_traces()` for chains in different "
                "modes, and for parameters that the data cannot tell apart."
            )
        elif advice and (is_short or not (self.modes or self._about_the_sampler())):
            shortfall = np.fmax(1.5 * ESS_PER_CHAIN * self.chains / low.min(), 2)
            draws = int(np.ceil(self.draws * shortfall / 500)) * 500
            advice.append(f"Fit with more `draws`: about draws={draws} should be enough.")
        return advice


def diagnose(
    model: CheckedModel, draws: Draws, max_treedepth: int = USUAL_TREEDEPTH
) -> Diagnostics:
    chains, count = draws.shape
    found = Diagnostics(
        _measured(summary_parameters(model, draws)),
        int(np.sum(draws.stats.get("diverging", 0))),
        chains,
        count,
        effects=_measured(effects_at(model, draws, slowest_effects(model, draws))),
        n_effects=sum(draws[block.r.name][0, 0].size for block in model.blocks),
        saturated=int(np.sum(draws.stats.get("tree_depth", 0) >= max_treedepth)),
        max_treedepth=max_treedepth,
        min_bfmi=_least_bfmi(draws.stats.get("energy")),
        all_constant=all(model.prior.is_constant(n) for p in model.parameters for n in p.listed),
    )
    # Chains that pass freely between two modes weigh them rightly, and need no remark.
    is_stuck = found.plainly_disagree and count >= _FEWEST_DRAWS_TO_RETRY
    rivals = [rival for rival in draws.rivals if rival.is_missed or is_stuck]
    return replace(found, modes=tuple(_described(model, draws, rival) for rival in rivals))


def slowest_effects(model: CheckedModel, draws: Draws) -> list[Place]:
    return [
        (index, position // len(block.coefficients), position % len(block.coefficients))
        for index, block in enumerate(model.blocks)
        for position in _slowest(draws[block.r.name], _EFFECTS_JUDGED)
    ]


def _slowest(values: np.ndarray, count: int) -> np.ndarray:
    """Return the flat positions of those among (chain, draw, ...) that seem to mix worst.

    They are those whose means over stretches of the chains differ most, which is quick to find.
    ArviZ takes milliseconds for each, which is too long for thousands.
    """
    chains, length = len(values), values.shape[1] // _STRETCHES
    if length < 2 or not values.size:
        return np.zeros(0, dtype=int)
    stretches = [
        chain[i * length : (i + 1) * length] for chain in values for i in range(_STRETCHES)
    ]
    between = np.var([stretch.mean(axis=0) for stretch in stretches], axis=0)
    within = sum(stretch.var(axis=0) for stretch in stretches) / (chains * _STRETCHES)
    return np.argsort(-between / (within + 1e-300), axis=None)[:count]


def effects_at(model: CheckedModel, draws: Draws, places: list[Place]) -> Named:
    """Return some group effects, under brms's names."""
    named = {}
    for index, level, coefficient in places:
        block = model.blocks[index]
        name = f"r_{block.group}[{block.levels[level]},{block.effect_names[coefficient]}]"
        named[name] = draws[block.r.name][:, :, level, coefficient]
    return named


def _measured(named: Named) -> pd.DataFrame:
    rows = [convergence(values) for values in named.values()]
    index = pd.Index(list(named), name="parameter")
    return pd.DataFrame(rows, index, list(Convergence._fields), dtype=float)


def convergence(values: np.ndarray) -> Convergence:
    """Measure draws of shape (chain, draw). Very few, or a constant, have no measures."""
    from arviz_stats.base import array_stats  # Slow to import, and `glm` never needs it.

    if values.shape[1] < _FEWEST_DRAWS_TO_JUDGE or np.ptp(values) == 0:
        return Convergence(np.nan, np.nan, np.nan)
    with np.errstate(all="ignore"):  # A chain that never moved has no variance.
        if len(values) > 1:
            rhat = array_stats.rhat(values)
        else:  # Stan and brms split a single chain in two, but ArviZ gives NaN.
            rhat = array_stats.rhat(_scored_halves(values[0]), method="identity").max()
        bulk = array_stats.ess(values, method="bulk")
        tail = array_stats.ess(values, method="tail", prob=(0.05, 0.95))
    return Convergence(float(rhat), float(bulk), float(tail))


def error_of_mean(values: np.ndarray) -> float:
    """Return the Monte Carlo standard error of the mean of draws of shape (chain, draw)."""
    from arviz_stats.base import array_stats

    return float(array_stats.mcse(values, method="mean")) if np.ptp(values) else 0.0


def _scored_halves(chain: np.ndarray) -> np.ndarray:
    """Return normal scores of the draws and of their distances from the median, (2, half, draw)."""
    from scipy import stats

    half = len(chain) // 2
    kept = np.concatenate([chain[:half], chain[-half:]])
    ranks = stats.rankdata([kept, np.abs(kept - np.median(kept))], axis=1)
    return special.ndtri((ranks - 3 / 8) / (len(kept) + 1 / 4)).reshape(2, 2, half)


def _least_bfmi(energy: np.ndarray | None) -> float:
    if energy is None or energy.shape[1] < _FEWEST_DRAWS_TO_RETRY:
        return np.nan
    with np.errstate(all="ignore"):
        return float(np.min(np.mean(np.diff(energy) ** 2, axis=1) / energy.var(axis=1)))


def _described(model: CheckedModel, draws: Draws, rival: Rival) -> str:
    if rival.level is None:
        drawn, here, there = (summary_parameters(model, one) for one in (draws, *rival.centres))
    else:
        index, level = rival.level
        places = [(index, level, m) for m in range(len(model.blocks[index].coefficients))]
        drawn, here, there = (effects_at(model, one, places) for one in (draws, *rival.centres))
    spreads = {name: values.std(axis=1).min() or np.inf for name, values in drawn.items()}
    name = max(here, key=lambda name: abs((there[name] - here[name]).item()) / spreads[name])
    return (
        f"The posterior has another mode, with roughly {float(f'{100 * rival.share:.1g}'):g}% of "
        f"its mass, which the chains {'missed' if rival.is_missed else 'seldom enter or leave'}: "
        f"{name} is near {there[name].item():.3g} there, and {here[name].item():.3g} in the first."
    )
