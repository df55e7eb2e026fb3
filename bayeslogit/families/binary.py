"""Families for trials with two outcomes."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import cast

import numpy as np
from scipy import special

from bayeslogit.families import tuned
from bayeslogit.families.conditional import Conditional
from bayeslogit.families.links import CLOGLOG, LOG, LOGIT, PROBIT, ProbabilityLink
from bayeslogit.families.record import (
    ABOVE_ZERO,
    PROBABILITY,
    Family,
    FamilyParameter,
    Likelihood,
    log_ways,
)
from bayeslogit.families.responses import BINARY, SUCCESSES
from bayeslogit.families.stan_rows import StanRows
from bayeslogit.families.tails import Function, Tails, stan_sum

MU = FamilyParameter("mu", (LOGIT, PROBIT, CLOGLOG), PROBABILITY)
# The priors suit constant stimuli. model/asymptotes.py has those for other designs.
GUESS = FamilyParameter(
    "guess",
    (LOGIT,),
    PROBABILITY,
    includes_lower_bound=True,
    typical=0.03,
    other_starts=(0.3,),
    prior="beta(1.5, 20)",
    intercept_prior="normal(-3, 1)",
    is_asymptote=True,
    skew=1,
)
LAPSE = replace(GUESS, name="lapse")
PHI = FamilyParameter(
    "phi",
    (LOG,),
    ABOVE_ZERO,
    typical=5.0,
    prior="lognormal(2, 2)",
    intercept_prior="student_t(3, 2, 2)",
    brms_priors=("gamma(0.01, 0.01)", "student_t(3, 0, 2.5)"),
    moves_mean=False,
)

Pair = tuple[np.ndarray, np.ndarray]


def _log_rates(at: Conditional) -> Pair:
    link = cast(ProbabilityLink, at.link)
    return link.log_survival(at.eta), link.log_cdf(at.eta)


def _lapsing_log_rates(at: Conditional) -> Pair:
    guess, lapse = at.parameters["guess"], at.parameters["lapse"]
    no, yes = np.exp(_log_rates(at))
    with np.errstate(divide="ignore"):
        return np.log((1 - guess) * no + lapse * yes), np.log(guess * no + (1 - lapse) * yes)


def _binary_family(
    name: str, log_rates: Callable[[Conditional], Pair], rate: Callable[[Conditional], np.ndarray]
) -> Family:
    def draw(rng: np.random.Generator, at: Conditional) -> np.ndarray:
        if at.trials is None:
            return (rng.random(at.eta.shape) < rate(at)).astype(int)
        return rng.binomial(at.trial_counts, rate(at))

    def log_density(y: np.ndarray, at: Conditional) -> np.ndarray:
        no, yes = log_rates(at)
        if at.trials is None:
            return np.where(y == 1, yes, no)
        misses = at.trials - y
        return (
            log_ways(y, misses) + y * np.where(y > 0, yes, 0) + misses * np.where(misses > 0, no, 0)
        )

    return Family(
        name=name,
        response=BINARY,
        parameters=(MU,),
        log_density=log_density,
        draw=draw,
        mean=lambda at: at.trial_counts * rate(at),
        log_probabilities=lambda at: np.stack(log_rates(at), axis=-1),
        stan="bernoulli_{link}_lpmf({y} | {eta})",
        tuned=tuned.bernoulli,
    )


def lapsing_rate(at: Conditional) -> np.ndarray:
    guess, lapse = at.parameters["guess"], at.parameters["lapse"]
    return guess + (1 - guess - lapse) * at.link.inverse(at.eta)


def _derivatives(y: np.ndarray, at: Conditional) -> tuple[np.ndarray, ...]:
    up, down, bend = cast(ProbabilityLink, at.link).hazards(at.eta)
    hits, misses = y * up, (at.trial_counts - y) * down
    observed = hits * (up - bend) + misses * (down + bend)
    return hits - misses, observed, at.trial_counts * up * down


BERNOULLI = replace(
    _binary_family("bernoulli", _log_rates, lambda at: at.link.inverse(at.eta)),
    exceedance=lambda at: at.eta[..., None],
    classical=Likelihood(
        derivatives=_derivatives,
        saturated=lambda y, at: at.link.apply(y / np.maximum(at.trial_counts, 1)),
    ),
)


def _with_tails(family: Family, excess: Function) -> Family:
    """Give a count of successes its tails. `excess` is by the probability of the count itself."""

    def tail(y: np.ndarray, at: Conditional, *, is_above: bool) -> np.ndarray:
        trials, total = at.trial_counts, np.array(-np.inf)
        counted = replace(at, trials=trials)
        for count in (
            range(int(y.min()) + 1, trials.max() + 1) if is_above else range(int(y.max()) + 1)
        ):
            term = family.log_density(np.minimum(count, trials), counted)
            is_summed = ((count > y) == is_above) & (count <= trials)
            total = np.logaddexp(total, np.where(is_summed, term, -np.inf))
        return total

    def log_density(y: np.ndarray, at: Conditional) -> np.ndarray:
        trials = at.trial_counts
        return family.log_density(np.minimum(y, trials), replace(at, trials=trials))

    tails = Tails(
        below=partial(tail, is_above=False),
        above=partial(tail, is_above=True),
        excess=lambda y, at: (
            np.maximum(at.trial_counts - y, 0) * excess(y, at) * np.exp(log_density(y, at))
        ),
        stan_below=lambda rows: stan_sum(family.stan_density, rows, 0 * rows.y, rows.y),
        stan_above=lambda rows: stan_sum(
            family.stan_density, rows, rows.y + 1, rows.known["trials"]
        ),
        least=0,
        is_discrete=True,
    )
    return replace(family, tails=tails)


BINOMIAL = _with_tails(
    replace(BERNOULLI, name="binomial", response=SUCCESSES, counts_independent_events=True),
    lambda y, at: at.link.inverse(at.eta),
)

PSYCHOMETRIC = replace(
    _binary_family("psychometric", _lapsing_log_rates, lapsing_rate),
    parameters=(MU, GUESS, LAPSE),
    exceedance=lambda at: at.link.apply(lapsing_rate(at))[..., None],
    stan="bernoulli_lpmf({y} | {guess} + (1 - {guess} - {lapse}) * {mu})",
    tuned=tuned.psychometric,
)

# The same curve for responses that were counted, `successes | trials(n)`.
COUNTED_PSYCHOMETRIC = replace(PSYCHOMETRIC, response=SUCCESSES, counts_independent_events=True)


# The beta-binomial: each row has a rate of its own, from a beta distribution around `mu`.


def beta_shapes(at: Conditional) -> Pair:
    no, yes = _log_rates(at)
    return at.parameters["phi"] * np.exp(yes), at.parameters["phi"] * np.exp(no)


def stan_shapes(rows: StanRows) -> tuple[str, str]:
    first = rows.let("first_shape", f"{rows['mu']} .* {rows['phi']}")
    return first, rows.let("second_shape", f"(1 - {rows['mu']}) .* {rows['phi']}")


_LARGEST_PHI = 1e9  # Beyond it the density would lose its digits, and is binomial anyway.


def _beta_binomial_log_density(y: np.ndarray, at: Conditional) -> np.ndarray:
    phi = at.parameters["phi"] / np.hypot(1, at.parameters["phi"] / _LARGEST_PHI)
    (a, b), trials = beta_shapes(replace(at, parameters={"phi": phi})), at.trial_counts
    rises = [
        special.gammaln(x + n) - special.gammaln(x)
        for x, n in ((a, y), (b, trials - y), (phi, trials))
    ]
    return log_ways(y, trials - y) + rises[0] + rises[1] - rises[2]


def _stan_beta_binomial(rows: StanRows) -> str:
    held = f"inv(sqrt(inv(square({rows['phi']})) + {_LARGEST_PHI**-2:.0e}))"
    rows = rows.with_value("phi", rows.let("held_phi", held))
    hits, trials = rows.y, rows.known["trials"]
    counts = rows.data("hits", hits), rows.data("misses", trials - hits)
    rises = [
        f"lgamma({x} + {n}) - lgamma({x})" for x, n in zip(stan_shapes(rows), counts, strict=True)
    ]
    total = f"{trials[0]}" if np.ptp(trials) == 0 else rows.data("trials", trials)
    whole = f"lgamma({rows['phi']} + {total}) - lgamma({rows['phi']})"
    return (
        f"{' + '.join(rises)} - ({whole}) + {rows.data('log_ways', log_ways(hits, trials - hits))}"
    )


BETA_BINOMIAL = _with_tails(
    Family(
        name="beta_binomial",
        response=SUCCESSES,
        parameters=(MU, PHI),
        log_density=_beta_binomial_log_density,
        draw=lambda rng, at: rng.binomial(
            at.trial_counts, rng.beta(*np.maximum(beta_shapes(at), 1e-300))
        ),
        mean=BINOMIAL.mean,
        log_probabilities=BINOMIAL.log_probabilities,
        exceedance=BINOMIAL.exceedance,
        stan=_stan_beta_binomial,
        has_independent_trials=False,
    ),
    lambda y, at: (y + beta_shapes(at)[0]) / at.parameters["phi"],
)
