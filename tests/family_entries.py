"""What the tests need to know of each family. Every test that covers all families reads this.

Nothing here uses a family's own functions, so the densities are an independent check of them.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from types import SimpleNamespace

import numpy as np
import pandas as pd
from scipy import special, stats

from bayeslogit.families import Family, Form, find_family

INVERSE_LINKS = {
    "identity": np.asarray,
    "log": np.exp,
    "logm1": lambda eta: 1 + np.exp(eta),
    "logit": stats.logistic.cdf,
    "probit": stats.norm.cdf,
    "cloglog": stats.gumbel_l.cdf,
}


@dataclass(frozen=True)
class Entry:
    family: Family
    column: str  # a response of this family in `handmade.frame`, less any trials(n)
    formula: str | list[str]  # a typical model of that frame
    simulate: Callable  # (rng, eta): a column of single trials that follow one linear predictor
    scipy: Callable  # (y, p): each row's log density; `log_density` says what `p` holds
    values: dict[str, float] = field(default_factory=dict)  # a usual one of each other parameter

    @property
    def id(self):
        return f"{self.family.name}-trials" if self.family.has_trials else self.family.name

    def left(self, *additions):
        """The formula's left side."""
        additions = ("trials(n)", *additions) if self.family.has_trials else additions
        return f"{self.column} | {' + '.join(additions)}" if additions else self.column

    def log_density(self, y, link, eta, parameters, thresholds=None, trials=None):
        """For one draw. `link` is a name, and the parameters are on their own scales."""
        inverse = INVERSE_LINKS[link]
        given = {"eta": eta, "mu": inverse(eta), "inverse": inverse, "thresholds": thresholds}
        given["trials"] = 1 if trials is None else trials
        return self.scipy(y, SimpleNamespace(**given, **parameters))


def _real(rng, eta):
    return eta + rng.normal(size=len(eta))


def _count(rng, eta):
    return rng.poisson(np.exp(eta / 2))


def _binary(rng, eta):
    return pd.Categorical.from_codes(1 * (rng.random(len(eta)) < special.expit(eta)), list("ab"))


def _rating(rng, eta):
    codes = np.digitize(eta + rng.logistic(size=len(eta)), [-1, 1, 3])
    return pd.Categorical.from_codes(codes, list("abcd"), ordered=True)


def _choice(rng, eta):
    chances = special.softmax(np.outer(eta, [-1, 0, 0.7]), axis=1)
    return pd.Categorical.from_codes(rng.multinomial(1, chances).argmax(axis=1), list("abc"))


def _binomial(y, p):
    return stats.binom.logpmf(y, p.trials, p.mu)


def _psychometric(y, p):
    return stats.binom.logpmf(y, p.trials, p.guess + (1 - p.guess - p.lapse) * p.mu)


def _cumulative(y, p):
    cuts = np.r_[-np.inf, p.thresholds, np.inf]
    below, through = (p.inverse(p.disc * (cuts[y.astype(int) + up] - p.eta)) for up in (0, 1))
    return np.log(through - below)


def _multinomial(y, p):
    chances = special.softmax(np.column_stack([np.zeros(len(y)), p.eta]), axis=1)
    counts = y if y.ndim > 1 else np.eye(chances.shape[1])[y.astype(int)]
    return stats.multinomial.logpmf(counts, counts.sum(axis=1), chances)


ENTRIES = [
    Entry(
        find_family("gaussian"),
        "rt",
        "y ~ x * f + (x | g) + (1 | h)",
        _real,
        lambda y, p: stats.norm.logpdf(y, p.mu, p.sigma),
        {"sigma": 1.5},
    ),
    Entry(
        find_family("student"),
        "rt",
        ["y ~ x + f + (x | p | g)", "sigma ~ f + (1 | p | g)"],
        _real,
        lambda y, p: stats.t.logpdf(y, p.nu, p.mu, p.sigma),
        {"sigma": 1.5, "nu": 5},
    ),
    Entry(
        find_family("lognormal"),
        "rt",
        "rt ~ x + f + (x || g)",
        lambda rng, eta: np.exp(_real(rng, eta) / 3),
        lambda y, p: stats.lognorm.logpdf(y, p.sigma, scale=np.exp(p.mu)),
        {"sigma": 0.7},
    ),
    Entry(find_family("bernoulli"), "yes", "yes ~ x + f + (x | g)", _binary, _binomial),
    Entry(find_family("binomial"), "k1", "k1 | trials(n) ~ x + f + (1 | g)", _binary, _binomial),
    Entry(
        find_family("psychometric"),
        "yes",
        "yes ~ x + f + (1 | g)",
        _binary,
        _psychometric,
        {"guess": 0.1, "lapse": 0},
    ),
    Entry(
        find_family("psychometric", Form(has_trials=True)),
        "k1",
        "k1 | trials(n) ~ x + f + (1 | g)",
        _binary,
        _psychometric,
        {"guess": 0.1, "lapse": 0.05},
    ),
    Entry(
        find_family("poisson"),
        "count",
        "count | weights(w) ~ x + f + offset(z) + (1 | g)",
        _count,
        lambda y, p: stats.poisson.logpmf(y, p.mu),
    ),
    Entry(
        find_family("negbinomial"),
        "count",
        "count ~ x + f + (1 | g)",
        _count,
        lambda y, p: stats.nbinom.logpmf(y, p.shape, p.shape / (p.shape + p.mu)),
        {"shape": 2},
    ),
    Entry(
        find_family("cumulative"),
        "rating",
        ["rating ~ x + f + (x | g)", "disc ~ 0 + z"],
        _rating,
        _cumulative,
        {"disc": 2},
    ),
    Entry(find_family("categorical"), "vowel", "vowel ~ x + f + (1 | g)", _choice, _multinomial),
    Entry(
        find_family("multinomial"),
        "cbind(k1, k2, k3)",
        "cbind(k1, k2, k3) | trials(n) ~ x + f + (x | p | g)",
        _choice,
        _multinomial,
    ),
]
# Where a name has a form with trials and one without, this is the first.
BY_NAME = {
    entry.family.name: entry for entry in ENTRIES if entry.family is find_family(entry.family.name)
}


def entry_of(family):
    (entry,) = (one for one in ENTRIES if one.family is family)
    return entry


def twin(family):
    """The same model for counts of trials if it is for single trials, or the reverse; or None."""
    own = entry_of(family)
    others = (one.family for one in ENTRIES if one.scipy is own.scipy and one is not own)
    return next((one for one in others if one.has_trials != family.has_trials), None)
