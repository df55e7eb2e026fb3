"""Models that between them use every part of the generator."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import special

import bayeslogit as bl
from bayeslogit.sampling.sampler import prepare
from tests.family_entries import ENTRIES
from tests.handmade import frame


def experiment(n=240):
    rng = np.random.default_rng(3)
    d = pd.DataFrame(
        {
            "x": rng.choice([-1.0, 0.5, 2.0], n),
            "w": rng.normal(3, 1, n),
            "a": rng.choice(["p", "q"], n),
            "g": rng.choice(5, n, p=[0.4, 0.3, 0.15, 0.1, 0.05]),
            "h": rng.choice(2, n),
            "k": rng.choice(4, n),
            "n": rng.integers(1, 6, n),
            "wt": rng.choice([0, 0.5, 1, 2.5], n),
        }
    )
    d["subject"], d["condition"] = np.arange(n) % 6, np.arange(n) // 6 % 2  # balanced
    d["between"], d["year"] = d.g % 2, 40 + d.w + d.x
    eta = 0.5 * d.x + rng.normal(size=5)[d.g] + rng.normal(size=(5, 2))[d.g, d.h]
    eta += (d.year - 43) * np.array([1, -1, 0.5, 0, -0.5])[d.g]
    d["real"] = 50 + 4 * (eta + rng.normal(size=n))
    d["bit"] = rng.binomial(1, special.expit(eta))
    d["hits"] = rng.binomial(d.n, special.expit(eta))
    d["count"] = rng.poisson(np.exp(eta / 2))
    d["rating"] = 1 + np.digitize(eta + rng.logistic(size=n), [-1, 0.5, 2])
    d["choice"] = np.array(["i", "e", "u", "u"])[d.rating - 1]
    d[["c1", "c2", "c3"]] = rng.multinomial(d.n, [0.2, 0.3, 0.5])
    return d


@dataclass(frozen=True)
class Case:
    id: str
    formula: str | list[str]
    frame: Callable
    options: dict
    is_tuned: bool = True
    is_brief: bool = False  # as in `Entry`

    def model(self):
        with warnings.catch_warnings(action="ignore", category=bl.DataWarning):
            return bl.Model(self.formula, self.frame(), **self.options)

    def prepared(self, prior_only=False):
        """Return the checked model, the unknowns as they are sampled, and the program."""
        model = self.model().checked
        spec = model.spec
        if not self.is_tuned:
            spec = replace(spec, family=replace(spec.family, tuned=None))
        modes, program = prepare(spec, prior_only)
        return model, modes.best.unknowns, program


def plain(tuned):
    return replace(tuned, id=f"{tuned.id.removesuffix('-tuned')}-plain", is_tuned=False)


def from_the_registry():
    """Yield every family and link, in its tuned form and in its plain one."""
    for entry in ENTRIES:
        for link in entry.family.links:
            options = {"family": entry.family.name, "link": link.name}
            tuned = Case(
                f"{entry.id}-{link.name}-tuned",
                entry.formula,
                frame,
                options,
                is_brief=entry.is_brief,
            )
            yield tuned
            if entry.family.tuned and entry.family.stan:
                yield plain(tuned)


def case(formula, family, link=None, *priors, **options):
    options |= {"family": family, "link": link, "prior": priors}
    return Case(f"{family}-{link}-{formula}", formula, experiment, options)


FAR_FROM_ZERO = (
    bl.prior("normal(0, 30)"),
    bl.prior("student_t(3, 0, 50)", "sd"),
    bl.prior("lkj(1.5)", "cor"),
)
LINKS = ("logit", "probit", "cloglog")
CASES = [
    *from_the_registry(),
    *(case("bit ~ x*a + between + (x*a|g) + (1|k)", "bernoulli", link) for link in LINKS),
    *(case("hits | trials(n) + weights(wt) ~ x + w + (w||g)", "binomial", link) for link in LINKS),
    *(case("bit ~ x + (1|g)", "psychometric", link) for link in LINKS),
    case(["hits | trials(n) ~ x + (x|g)", "guess = 0.1", "lapse ~ 1 + (1|g)"], "psychometric"),
    case(["bit ~ x", "guess ~ a"], "psychometric", None, bl.prior("normal(0, 0.2)", "lapse")),
    case("real ~ 1", "gaussian"),
    case("real ~ condition + x + (condition|subject) + (1|g)", "gaussian"),
    case("bit ~ condition + (condition||subject)", "bernoulli"),
    case("real ~ x + (x * factor(k) + a * w + h|g)", "gaussian"),
    case("real ~ 0 + (condition|subject)", "gaussian"),
    case("real ~ 0 + (x|g) + (1|g:h)", "student"),
    case("real ~ x + w", "gaussian", default_priors="brms"),
    case("real | weights(wt) ~ x + between + (x|g/h) + (1|g:h:a)", "gaussian"),
    case("real ~ 0 + Intercept + x + offset(w) + (0 + a|g) + (1|k) + (1|g:k)", "gaussian"),
    case(["real ~ x + (x|i|g)", "sigma ~ a + (1|i|g)"], "gaussian"),
    case(["real ~ x + (1|g)", "sigma = 3"], "gaussian"),
    case(
        "real ~ x + w + (x + w + a|g) + (1|k) + (1|h)",
        "lognormal",
        None,
        bl.prior("cauchy(0.1, 2)", coef="x"),
        bl.prior("normal(-1, 3)", coef="w"),
        bl.prior("inv_gamma(2, 0.5)", "sigma"),
        bl.prior("exponential(2)", "sd", group="k"),
        bl.prior("gamma(2, 5)", "sd", group="h"),
        bl.prior("lognormal(-2, 1)", "sd", group="g", coef="x"),
        bl.prior("cauchy(0, 1)", "sd", group="g", coef="w"),
        bl.prior("lkj(3.5)", "cor"),
    ),
    case("real | weights(wt) ~ x + (x|g)", "student"),
    case(["real ~ x + (1|g)", "sigma ~ a"], "student"),
    case(["real ~ x", "nu ~ a"], "student"),
    case(["real ~ x", "sigma ~ a", "nu ~ x"], "student"),
    case("count | weights(wt) ~ x + offset(log(n)) + (1|g)", "poisson"),
    case("count ~ 0 + (1|g)", "poisson"),
    case("count | weights(wt) ~ x + (1|g)", "negbinomial"),
    case(["count ~ x + (1|g)", "shape ~ a"], "negbinomial"),
    *(case("rating | weights(wt) ~ x + w + (x|g)", "cumulative", link) for link in LINKS[:2]),
    *(
        case(["rating ~ x + (1|g)", "disc ~ 0 + w + (1|k)"], "cumulative", link)
        for link in LINKS[:2]
    ),
    case(["rating ~ x + (x|g)", "disc ~ 1 + (1|g)"], "cumulative"),
    case("I(1 + bit) ~ 1", "cumulative"),
    case(["rating ~ x", "disc ~ a"], "cumulative"),
    case("real ~ year * a + I(year^2) + (year|g)", "gaussian"),
    case("bit ~ year * a + (year + a|g) + (year||k)", "bernoulli", None, *FAR_FROM_ZERO),
    case(["rating ~ year + (year|g)", "disc ~ 1"], "cumulative", None, *FAR_FROM_ZERO),
    case("hits | trials(n) ~ log(x + 1) + (log(x + 1)|g)", "psychometric", "cloglog"),
    case("choice ~ x * a + (w|g)", "categorical", None, bl.prior("normal(0, 1)", coef="x")),
    case("choice ~ x + (1|g)", "categorical", None, bl.prior("normal(0, 1)", "sd")),
    case("choice ~ x + w + (1|g)", "categorical"),
    case("cbind(c1, c2, c3) | trials(n) ~ x + (x|i|g) + (1|k)", "multinomial"),
    case("I(real / 50) | dec(bit) ~ 1", "wiener"),
    case(["I(real / 50) | dec(h) ~ 1", "bias ~ a"], "wiener"),
    case("real | cens(h - bit) ~ 1", "mixture(gamma, lognormal)"),
    case("real | cens(bit - h) ~ 1", "skew_normal"),
    case("I(real / 50) ~ x + (1|g)", "von_mises", None, bl.prior("", lb=0, ub=1)),
]


def find(text):
    return next(one for one in CASES if text in one.id)
