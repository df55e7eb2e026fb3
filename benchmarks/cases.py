"""The models that are timed, on real data. Ours and brms's get the same frame and priors."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd

import bayeslogit as bl

DATA = Path(os.environ.get("BAYESLOGIT_DATA") or Path(__file__).parents[2] / "shared" / "data")


@dataclass(frozen=True)
class Nonlinear:
    """How brms writes a family that it lacks."""

    formulas: tuple[str, ...]
    family: str
    link: str
    priors: tuple[Mapping[str, Any], ...]  # arguments of brms's set_prior
    names: Mapping[str, str]  # from brms's parameter names to ours


@dataclass(frozen=True)
class Custom:
    """A family that brms lacks, as its users would add it: the arguments of `custom_family`."""

    dpars: tuple[str, ...]
    links: tuple[str, ...]
    lb: tuple[str, ...]
    ub: tuple[str, ...]
    stan: str  # defines own_lpdf


@dataclass(frozen=True)
class Case:
    """One model. `bl.brm(case.formula, case.frame(), **case.options)` fits it."""

    name: str
    # The second set is "tuning" and "held out": the sampler was never tuned on the latter.
    part: Literal["first", "tuning", "held out", "other"]
    about: str
    formula: str | list[str]
    frame: Callable[[], pd.DataFrame]
    family: str = "gaussian"
    contrasts: str = "treatment"
    priors: Mapping[str, str] = field(default_factory=dict)  # by class; otherwise brms's defaults
    nonlinear: Nonlinear | None = None
    custom: Custom | None = None

    @property
    def options(self) -> dict[str, Any]:
        return {
            "family": self.family,
            "contrasts": self.contrasts,
            "prior": [bl.prior(text, class_) for class_, text in self.priors.items()],
            "default_priors": "brms",
        }


def read(name: str, *factors: str) -> pd.DataFrame:
    return pd.read_csv(DATA / f"{name}.csv").astype(dict.fromkeys(factors, "category"))


def _student(scale: float, *others: str, centre: float = 0) -> dict[str, str]:
    priors = dict.fromkeys(("b", "sd", *others), f"student_t(3, 0, {scale})")
    return priors | {"Intercept": f"student_t(3, {centre}, {scale})"}


def _listeners() -> pd.DataFrame:
    d = read("book/exp_data")
    return d.assign(
        Female=(d.G == "f").astype(int),
        F_v=np.where(d.G_v == "f", 1, -1),
        vtl=d.vtl - d.vtl.mean(),
        f0=(d.f0 - d.f0.mean()) / 100,
    )


def _votes() -> pd.DataFrame:
    d = _listeners()
    counts = pd.crosstab(d.S, d.C)
    return counts.assign(n=counts.sum(axis=1)).join(d.groupby("S")[["vtl", "f0"]].mean())


def _aggression() -> pd.DataFrame:
    d = read("mixed/VerbAgg")
    return d.assign(y=(d.r2 == "Y").astype(int))


def _ticks() -> pd.DataFrame:
    d = read("mixed/grouseticks", "YEAR")
    return d.assign(height=d.cHEIGHT / 100)


def _voicing() -> pd.DataFrame:
    d = read("perception/vot_categorization").query("subject <= 20 and trial <= 60")
    return d.assign(vot=(d.vot - d.vot.mean()) / 10)  # brms's non-linear terms are not centred.


def _lectures() -> pd.DataFrame:
    d = read("mixed/InstEval").query("dept == 1")
    return d.assign(good=(d.y >= 4).astype(int), age=d.lectage - 3)


LKJ = {"cor": "lkj(2)"}
LAPSES = Nonlinear(
    formulas=(
        "resp_p ~ guess + (1 - guess - lapse) * inv_logit(eta)",
        "eta ~ vot + (1|subject)",
        "guess ~ 1",
        "lapse ~ 1",
    ),
    family="bernoulli",
    link="identity",
    priors=(
        *({"prior": "student_t(3, 0, 3)", "class": c, "nlpar": "eta"} for c in ("b", "sd")),
        # Without the upper bound, which cuts off no mass that matters, chains stick in a mirror
        # image of the curve.
        *({"prior": "beta(1.5, 20)", "nlpar": p, "lb": 0, "ub": 0.5} for p in ("guess", "lapse")),
    ),
    names={
        "b_eta_Intercept": "b_Intercept",
        "b_eta_vot": "b_vot",
        "sd_subject__eta_Intercept": "sd_subject__Intercept",
        "b_guess_Intercept": "guess",
        "b_lapse_Intercept": "lapse",
    },
)

# fmt: off
_CASES = (
    Case("gender_vtl", "first", "bernoulli", "Female ~ vtl*A + (vtl*A|L) + (1|S)",
         _listeners, "bernoulli", "sum", _student(3) | LKJ),
    Case("gender_sdt", "first", "bernoulli", "Female ~ F_v*A_v + (F_v*A_v|L) + (1|S)",
         _listeners, "bernoulli", "sum", _student(3) | LKJ),
    Case("height_vtl", "first", "gaussian", "height ~ vtl*A + (vtl*A|L) + (1|S)",
         _listeners, "gaussian", "sum", _student(12, "sigma", centre=160) | LKJ),
    Case("verbagg", "first", "bernoulli", "y ~ Anger + Gender + btype + situ + (1|id) + (1|item)",
         _aggression, "bernoulli", priors=_student(3)),
    Case("sleepstudy", "first", "gaussian", "Reaction ~ Days + (Days|Subject)",
         lambda: read("mixed/sleepstudy"), priors=_student(60, "sigma", centre=290) | LKJ),

    Case("cbpp", "tuning", "binomial", "incidence | trials(size) ~ period + (1|herd)",
         lambda: read("mixed/cbpp", "period"), "binomial"),
    Case("durations", "tuning", "lognormal", "duration ~ group + (1|speaker) + (1|vowel)",
         lambda: read("book/h95"), "lognormal"),
    Case("epilepsy", "tuning", "negbinomial", "count ~ zAge + zBase*Trt + (1|patient)",
         lambda: read("mixed/epilepsy", "Trt"), "negbinomial"),
    Case("answers", "tuning", "categorical", "resp ~ btype + situ + (1|id)",
         lambda: _aggression().query("id <= 40"), "categorical"),
    Case("voicing", "tuning", "psychometric", "resp_p ~ vot + (1|subject)",
         _voicing, "psychometric", nonlinear=LAPSES,
         priors=_student(3) | dict.fromkeys(("guess", "lapse"), "beta(1.5, 20)")),
    Case("pastes", "tuning", "nested groups", "strength ~ 1 + (1|batch/cask)",
         lambda: read("mixed/Pastes")),
    Case("inhaler", "tuning", "two rows a group", "rating ~ treat + period + carry + (1|subject)",
         lambda: read("mixed/inhaler"), "cumulative"),

    Case("givenness", "held out", "student",
         "acoustics ~ conditionLabel + npType + voice + (conditionLabel|participant) + (1|item)",
         lambda: read("classical/givenness"), "student"),
    Case("grouseticks", "held out", "poisson", "TICKS ~ YEAR + height + (1|BROOD) + (1|LOCATION)",
         _ticks, "poisson"),
    Case("ratings", "held out", "cumulative", "rating ~ is_old + (is_old|subject)",
         lambda: read("perception/recognition_ratings").query("subject <= 20 and item <= 50"),
         "cumulative"),
    Case("votes", "held out", "multinomial", "cbind(b, g, m, w) | trials(n) ~ vtl + f0 + (1|S)",
         lambda: _votes().reset_index(), "multinomial"),
    Case("height_spread", "held out", "sigma ~", ["height ~ A + (1|L)", "sigma ~ A + (1|L)"],
         _listeners, contrasts="sum"),
    Case("lectures", "held out", "unbalanced groups", "good ~ age + (age|d)",
         _lectures, "bernoulli"),
    Case("sleep_days", "held out", "an SD near zero", "Reaction ~ Days + (1|Subject) + (1|day)",
         lambda: read("mixed/sleepstudy").eval("day = Days")),

    Case("insteval", "other", "73,421 rows", "y ~ service + (1|s) + (1|d)",
         lambda: read("mixed/InstEval")),
)
# fmt: on
CASES = {case.name: case for case in _CASES}
