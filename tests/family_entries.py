"""What the tests need to know of each family. Every test that covers all families reads this.

Nothing here uses a family's own functions, so the densities are an independent check of them.
"""

import math
import os
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
from scipy import special, stats

from bayeslogit.families import Family, Form, find_family
from bayeslogit.families.measurements import SLIDER

INVERSE_LINKS = {
    "identity": np.asarray,
    "log": np.exp,
    "logm1": lambda eta: 1 + np.exp(eta),
    "tan_half": lambda eta: 2 * np.arctan(eta),
    "logit": stats.logistic.cdf,
    "probit": stats.norm.cdf,
    "cloglog": stats.gumbel_l.cdf,
}
BRIEF = "EVERY_CASE" not in os.environ


@dataclass(frozen=True)
class Entry:
    family: Family
    column: str  # a response of this family in `handmade.frame`, less any trials(n)
    formula: str | list[str]  # a typical model of that frame
    simulate: Callable  # (rng, eta): a column of single trials that follow one linear predictor
    scipy: Callable  # (y, p): each row's log density; `log_density` says what `p` holds
    values: dict[str, float] = field(default_factory=dict)  # a usual one of each other parameter

    law: Callable | None = None  # (p): SciPy's distribution, if it can be censored or truncated
    written: tuple[str, ...] = ("{}",)  # the left side's response and additions, from the column
    is_brief: bool = False  # CI tries fewer models of it. With EVERY_CASE set, it tries them all.

    @property
    def id(self):
        family = self.family
        form = ["trials"] * family.has_trials + ["slider"] * (family.response is SLIDER)
        return "-".join([family.name, *form, *sorted(family.form.additions)])

    def left(self, *additions, column=None):
        """The formula's left side."""
        response, *own = (text.format(column or self.column) for text in self.written)
        additions = (*["trials(n)"] * self.family.has_trials, *own, *additions)
        return f"{response} | {' + '.join(additions)}" if additions else response

    def log_density(self, y, link, eta, parameters, thresholds=None, trials=None, known=None):
        """For one draw. `link` is a name, and the parameters are on their own scales."""
        inverse = INVERSE_LINKS[link]
        given = {"eta": eta, "mu": inverse(eta), "inverse": inverse, "thresholds": thresholds}
        given |= {"trials": 1 if trials is None else trials, "known": known or {}}
        with np.errstate(divide="ignore", invalid="ignore"):
            return self.scipy(y, SimpleNamespace(**given, **parameters))


def _log_mass(law, y):
    return law.logpmf(y) if hasattr(law, "logpmf") else law.logpdf(y)


def from_law(name, column, simulate, law, values=(), formula="{} ~ x + f + (1 | g)", **others):
    """Return the entry of a family that SciPy has."""
    entry = Entry(
        find_family(name),
        column,
        "",
        simulate,
        lambda y, p: _log_mass(law(p), y),
        dict(values),
        law,
        is_brief=BRIEF,
        **others,
    )
    return with_formula(entry, formula)


def with_formula(entry, formula):
    first, *later = [formula] if isinstance(formula, str) else formula
    return replace(entry, formula=[first.format(entry.left()), *later])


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


def _time(rng, eta):
    return 0.3 + np.exp(_real(rng, eta) / 3)


def _signed_time(rng, eta):
    return np.where(_binary(rng, eta) == "b", 1, -1) * (0.3 + rng.gamma(2, 0.2, len(eta)))


def _share(rng, eta):
    return special.expit(_real(rng, eta) / 2)


def _share_or_end(rng, eta):
    return np.clip(1.6 * _share(rng, eta) - 0.3, 0, 1)


def _beta(p):
    return stats.beta(p.mu * p.phi, (1 - p.mu) * p.phi)


def _skew_normal(p):
    standard = stats.skewnorm(p.alpha)
    scale = p.sigma / standard.std()
    return stats.skewnorm(p.alpha, p.mu - scale * standard.mean(), scale)


def _wiener(y, p):
    """The series of images, summed far beyond need."""
    t, start = np.abs(y) - p.ndt, p.bs * np.where(y > 0, 1 - p.bias, p.bias)
    drift, images = -np.sign(y) * p.mu, start + 2 * p.bs * np.arange(-40, 41)[:, None]
    total = np.sum(images / t * stats.norm.pdf(images, 0, np.sqrt(t)), axis=0)
    return np.where(t > 0, np.log(total) - drift * start - drift**2 * t / 2, -np.inf)


def _with_ends(y, p, zero, one):
    between = np.log(1 - zero - one) + _beta(p).logpdf(y)
    return np.select(
        [y == 0, y == 1], np.broadcast_arrays(np.log(zero), np.log(one), y)[:2], between
    )


def _ordered_beta(y, p):
    cuts = p.cutzero, p.cutzero + np.exp(p.cutone)
    return _with_ends(y, p, special.expit(cuts[0] - p.eta), special.expit(p.eta - cuts[1]))


def _slider(y, p):
    low, width = p.known["low"], p.known["high"] - p.known["low"]
    doubt = 4 * p.mu * (1 - p.mu)
    variance = (1 - doubt) * p.sigma**2 + doubt * (p.peak * p.sigma) ** 2 + (0.003 * width) ** 2
    mean = low + width * (p.guess + (1 - p.guess - p.lapse) * p.mu)
    return stats.norm.logpdf(y, mean, np.sqrt(variance))


def _stepwise(weight):
    """`weight(k, j, gap, inverse)` is what threshold j contributes to category k."""

    def log_density(y, p):
        gaps = list(enumerate(p.disc * (p.eta - cut) for cut in p.thresholds))
        each = [
            np.prod([weight(k, j, gap, p.inverse) + 0 * gap for j, gap in gaps], axis=0)
            for k in range(len(gaps) + 1)
        ]
        return np.log(np.choose(y.astype(int), each) / np.sum(each, axis=0))

    return log_density


STEPS = {
    "sratio": lambda k, j, gap, F: 1 - F(-gap) if j < k else F(-gap) if j == k else 1,
    "cratio": lambda k, j, gap, F: F(gap) if j < k else 1 - F(gap) if j == k else 1,
    "acat": lambda k, j, gap, F: F(gap) if j < k else 1 - F(gap),
}


def brief(name, column, formula, simulate, scipy, values, *, form=None, **others):
    family = find_family(name, form)
    entry = Entry(family, column, "", simulate, scipy, values, is_brief=BRIEF, **others)
    return with_formula(entry, formula)


ENTRIES = [
    Entry(
        find_family("gaussian"),
        "rt",
        "y ~ x * f + (x | g) + (1 | h)",
        _real,
        lambda y, p: stats.norm.logpdf(y, p.mu, p.sigma),
        {"sigma": 1.5},
        lambda p: stats.norm(p.mu, p.sigma),
    ),
    Entry(
        find_family("student"),
        "rt",
        ["y ~ x + f + (x | p | g)", "sigma ~ f + (1 | p | g)"],
        _real,
        lambda y, p: stats.t.logpdf(y, p.nu, p.mu, p.sigma),
        {"sigma": 1.5, "nu": 5},
        lambda p: stats.t(p.nu, p.mu, p.sigma),
    ),
    Entry(
        find_family("lognormal"),
        "rt",
        "rt ~ x + f + (x || g)",
        lambda rng, eta: np.exp(_real(rng, eta) / 3),
        lambda y, p: stats.lognorm.logpdf(y, p.sigma, scale=np.exp(p.mu)),
        {"sigma": 0.7},
        lambda p: stats.lognorm(p.sigma, scale=np.exp(p.mu)),
    ),
    Entry(
        find_family("bernoulli"),
        "yes",
        "yes ~ x + f + (x | g)",
        _binary,
        _binomial,
        law=lambda p: stats.bernoulli(p.mu),
    ),
    Entry(
        find_family("binomial"),
        "k1",
        "k1 | trials(n) ~ x + f + (1 | g)",
        _binary,
        _binomial,
        law=lambda p: stats.binom(p.trials, p.mu),
    ),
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
    brief(
        "psychometric",
        "share",
        ["{} ~ x + f + (1 | g)", "sigma ~ f"],
        _share_or_end,
        _slider,
        {"guess": 0.1, "lapse": 0.05, "sigma": 0.2, "peak": 1.3},
        form=Form(has_ends=True),
        written=("{}", "ends(0, 1)"),
    ),
    Entry(
        find_family("poisson"),
        "count",
        "count | weights(w) ~ x + f + offset(z) + (1 | g)",
        _count,
        lambda y, p: stats.poisson.logpmf(y, p.mu),
        law=lambda p: stats.poisson(p.mu),
    ),
    Entry(
        find_family("negbinomial"),
        "count",
        "count ~ x + f + (1 | g)",
        _count,
        lambda y, p: stats.nbinom.logpmf(y, p.shape, p.shape / (p.shape + p.mu)),
        {"shape": 2},
        lambda p: stats.nbinom(p.shape, p.shape / (p.shape + p.mu)),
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
    from_law(
        "shifted_lognormal",
        "time",
        _time,
        lambda p: stats.lognorm(p.sigma, p.ndt, np.exp(p.mu)),
        {"sigma": 0.7, "ndt": 0.1},
    ),
    from_law(
        "exgaussian",
        "time",
        _time,
        lambda p: stats.exponnorm(p.beta / p.sigma, p.mu - p.beta, p.sigma),
        {"sigma": 0.6, "beta": 0.5},
        ["{} ~ x + f + (1 | g)", "beta ~ z"],
    ),
    from_law(
        "gamma",
        "time",
        _time,
        lambda p: stats.gamma(p.shape, scale=p.mu / p.shape),
        {"shape": 3},
        "{} ~ f + (1 | h)",
    ),
    from_law(
        "weibull",
        "time",
        _time,
        lambda p: stats.weibull_min(p.shape, scale=p.mu / stats.weibull_min.mean(p.shape)),
        {"shape": 2},
    ),
    from_law("exponential", "time", _time, lambda p: stats.expon(scale=p.mu)),
    replace(
        brief(
            "wiener",
            "signed",
            "{} ~ 1",
            _signed_time,
            _wiener,
            {"bs": 1.5, "ndt": 0.1, "bias": 0.45},
            written=("abs({})", "dec({} > 0)"),
        ),
        formula=["time | dec(yes) ~ x + f + (1 | g)", "bs ~ f"],
    ),
    from_law("beta", "open_share", _share, _beta, {"phi": 4}),
    brief(
        "zero_one_inflated_beta",
        "share",
        ["{} ~ f + (1 | h)", "zoi ~ f"],
        _share_or_end,
        lambda y, p: _with_ends(y, p, p.zoi * (1 - p.coi), p.zoi * p.coi),
        {"phi": 4, "zoi": 0.2, "coi": 0.4},
    ),
    brief(
        "ordered_beta",
        "share",
        "{} ~ x + f + (1 | g)",
        _share_or_end,
        _ordered_beta,
        {"phi": 4, "cutzero": -1.5, "cutone": 1.2},
    ),
    from_law(
        "beta_binomial",
        "k1",
        _binary,
        lambda p: stats.betabinom(p.trials, *_beta(p).args),
        {"phi": 4},
    ),
    from_law("skew_normal", "y", _real, _skew_normal, {"sigma": 1.5, "alpha": 2}),
    from_law(
        "von_mises",
        "angle",
        lambda rng, eta: rng.vonmises(eta / 3, 3),
        lambda p: stats.vonmises(p.kappa, p.mu),
        {"kappa": 3},
        ["{} ~ x + f + (1 | g)", "kappa ~ f"],
    ),
    *(
        brief(
            name,
            "rating",
            ["{} ~ x + f + (1 | g)", *["disc ~ 0 + z"] * (name != "cratio")],
            _rating,
            _stepwise(weight),
            {"disc": 2},
        )
        for name, weight in STEPS.items()
    ),
]
# Where a name has a form with trials and one without, this is the first.
BY_NAME = {
    entry.family.name: entry for entry in ENTRIES if entry.family is find_family(entry.family.name)
}


# The wrappers, written here again from SciPy's distribution functions.


def _moved(p, **values):
    return SimpleNamespace(**vars(p) | values)


def _weighted(weights, laws):
    """A mixture, with as much of SciPy's interface as is used here."""

    def mixed(values):
        return sum(weight * value for weight, value in zip(weights, values, strict=True))

    return SimpleNamespace(
        logpdf=lambda y: np.log(mixed(np.exp(_log_mass(law, y)) for law in laws)),
        cdf=lambda y: mixed(law.cdf(y) for law in laws),
        sf=lambda y: mixed(law.sf(y) for law in laws),
    )


def with_zeros(prefix, name, column):
    base, chance = BY_NAME[name], "hu" if prefix == "hurdle" else "zi"
    is_count = not base.family.response.is_continuous

    def law(p):
        own, extra = base.law(p), getattr(p, chance)
        dropped = own.cdf(0) if prefix == "hurdle" else 0
        weight = (1 - extra) / (1 - dropped)
        zero = extra + weight * (own.cdf(0) - dropped)
        return SimpleNamespace(
            logpdf=lambda y: np.where(y == 0, np.log(zero), np.log(weight) + _log_mass(own, y)),
            cdf=lambda y: (y >= 0) * (extra + weight * (own.cdf(y) - dropped)),
            sf=lambda y: np.where(y >= 0, weight * own.sf(y), 1),
        )

    def simulate(rng, eta):
        y = base.simulate(rng, eta)
        return y if is_count else y * (rng.random(len(eta)) < 0.75)

    formula = ["{} ~ x + f + (1 | g)", f"{chance} ~ f"]
    return from_law(
        f"{prefix}_{name}", column, simulate, law, base.values | {chance: 0.25}, formula
    )


def _mixture_entry(family):
    parts = [entry_of(one) for one in family.components]

    def components(p):
        for k, part in enumerate(parts):
            own = {name: getattr(p, f"{name}{k + 1}") for name in part.values}
            is_shared = part.family.links == parts[0].family.links
            inverse = p.inverse if is_shared else INVERSE_LINKS[part.family.links[0].name]
            yield part, _moved(p, eta=p.eta[:, k], mu=inverse(p.eta[:, k]), **own)

    def shares(p):
        names = [f"theta{k + 1}" for k in range(len(parts))]
        if family.form.predicted_shares:
            odds = [getattr(p, name, 0.5) / (1 - getattr(p, name, 0.5)) for name in names]
            return [one / sum(odds) for one in odds]
        sticks = [*(getattr(p, f"stick{k + 1}") for k in range(len(parts) - 1)), 1]
        return [stick * math.prod(1 - s for s in sticks[:k]) for k, stick in enumerate(sticks)]

    def scipy(y, p):
        each = [np.exp(part.scipy(y, own)) for part, own in components(p)]
        return np.log(sum(share * one for share, one in zip(shares(p), each, strict=True)))

    values = {f"{n}{k + 1}": v for k, part in enumerate(parts) for n, v in part.values.items()}
    values |= {one.name: 0.4 for one in family.auxiliary if one.name not in values}
    return replace(
        parts[0],
        family=family,
        scipy=scipy,
        values=values,
        law=lambda p: _weighted(shares(p), [part.law(own) for part, own in components(p)]),
        is_brief=BRIEF,
    )


def _with_additions(base, family):
    step = 0 if family.response.is_continuous else 1

    def scipy(y, p):
        known = p.known
        if "se" in known:
            p = _moved(p, sigma=np.hypot(getattr(p, "sigma", 0), known["se"]))
        law, cens = base.law(p), known.get("cens", np.zeros(len(y)))
        low, high = known.get("lb", -np.inf) - (step or 1e-300), known.get("ub", np.inf)

        def between(a, b):
            return np.log(
                np.where(law.cdf(a) < 0.5, law.cdf(b) - law.cdf(a), law.sf(a) - law.sf(b))
            )

        chances = [
            between(low, y),
            between(y, high),
            between(y, np.minimum(known.get("y2", y), high)),
        ]
        return np.select([cens == -1, cens == 1, cens == 2], chances, _log_mass(law, y)) - between(
            low, high
        )

    values = {one.name: base.values[one.name] for one in family.auxiliary}
    return replace(base, family=family, scipy=scipy, values=values, is_brief=BRIEF)


WITH_ZEROS = [
    *(
        with_zeros(prefix, name, "count")
        for prefix in ("zero_inflated", "hurdle")
        for name in ("poisson", "negbinomial")
    ),
    *(with_zeros("zero_inflated", name, "k1") for name in ("binomial", "beta_binomial")),
    with_zeros("zero_inflated", "beta", "low_share"),
    *(
        with_zeros("hurdle", name, "time_or_zero")
        for name in ("lognormal", "gamma", "shifted_lognormal", "weibull", "exponential")
    ),
]


def entry_of(family):
    """Return any family's entry, however it is wrapped."""
    if family.form.additions:
        bare = find_family(family.name, replace(family.form, additions=frozenset()))
        return _with_additions(entry_of(bare), family)
    if family.components:
        return _mixture_entry(family)
    (entry,) = (one for one in (*ENTRIES, *WITH_ZEROS) if one.family is family)
    return entry


def twin(family):
    """The same model for counts of trials if it is for single trials, or the reverse; or None."""
    own = entry_of(family)
    others = (one.family for one in ENTRIES if one.scipy is own.scipy and one is not own)
    return next((one for one in others if one.has_trials != family.has_trials), None)
