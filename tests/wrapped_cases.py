"""Models that between them put each wrapper around each family that it suits."""

import bayeslogit as bl
from tests.family_entries import ENTRIES, WITH_ZEROS
from tests.handmade import frame
from tests.program_cases import Case


def limited():
    """Every kind of censoring, and limits on neither side, on one, and on both."""
    d = frame(40).assign(rt=lambda d: d.rt.clip(upper=4), count=lambda d: d["count"].clip(upper=6))
    d["time"] = d.time.clip(upper=1.5) + d.rt / 50
    d["hits"] = d.k1.where(d.censored <= 0, d.k1.clip(upper=d.n - 1))
    return d


def wrapped(formula, family, **options):
    return Case(f"{family}-{formula}", formula, limited, {"family": family, **options})


def with_limits(entry):
    column = {"k1": "hits"}.get(entry.column, entry.column)
    response, tails = entry.family.response, entry.family.tails
    upper = f"({column} + 1) / 2" if tails.most == 1 else f"{column} + 1"
    low = (
        "0"
        if entry.family.atoms
        else f"{column} - w - 1"
        if response.is_continuous
        else f"{column} - w"
    )
    high = f"{column} + 1 + w" if tails.most > 1 else f"{upper} + w / 4"
    additions = f"cens(censored, {upper})", f"trunc(lb = {low}, ub = {high})", "weights(se)"
    for some in (additions[:1], additions):
        yield wrapped(f"{entry.left(*some, column=column)} ~ x", entry.family.name)


MIXTURES = [
    wrapped("rt ~ x + (1 | h)", bl.mixture("lognormal", "lognormal")),
    wrapped(
        ["y ~ 1", "mu2 ~ x", "theta2 ~ z + (1 | h)", "sigma2 = sigma1"],
        bl.mixture("gaussian", nmix=2),
    ),
    wrapped(
        ["time ~ x", "theta1 ~ z", "theta3 ~ 1"],
        bl.mixture("gamma", "shifted_lognormal", "student"),
    ),
    wrapped("count | trunc(ub = 9) ~ 1", bl.mixture("poisson", "poisson", "negbinomial")),
    wrapped(
        ["yes ~ 1", "mu1 ~ 0 + offset(0)", "mu2 ~ x", "theta1 ~ 1"], bl.mixture("bernoulli", nmix=2)
    ),
    wrapped(["k1 | trials(n) ~ x", "theta1 = 0.3"], bl.mixture("binomial", nmix=2), link="probit"),
    wrapped(["angle ~ x", "mu2 = 0", "kappa2 = 0.001"], bl.mixture("von_mises", nmix=2)),
    wrapped(
        ["time | dec(yes) ~ x", "bias1 ~ z", "mu2 = 0", "bias2 = 0.5"], bl.mixture("wiener", nmix=2)
    ),
    wrapped("rt | cens(censored, rt + 1) ~ 1", bl.mixture("weibull", "lognormal")),
]
WRAPPED = [
    *(Case(entry.id, entry.formula, frame, {"family": entry.family.name}) for entry in WITH_ZEROS),
    *(
        case
        for entry in (*ENTRIES, *WITH_ZEROS)
        if entry.family.tails
        for case in with_limits(entry)
    ),
    wrapped("y | se(se) ~ x + (1 | g)", "gaussian"),
    wrapped(["y | se(se, sigma = TRUE) ~ x", "sigma ~ z"], "skew_normal"),
    wrapped("y | se(se, sigma = TRUE) + cens(censored, y + 1) ~ x + (1 | h)", "student"),
    wrapped(["yes ~ x", "guess = lapse"], "psychometric"),
    wrapped(["share ~ x", "guess = lapse", "lapse ~ f"], "psychometric"),
    wrapped(["time ~ x", "ndt ~ 1 + (1 | h)"], "shifted_lognormal"),
    *MIXTURES,
]
