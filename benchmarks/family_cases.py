"""A model for each family and wrapper beyond the textbook's, on real data where we have any."""

import numpy as np
import pandas as pd

import bayeslogit as bl
from benchmarks.cases import Case, Custom, read


def stroop(subjects: int = 50) -> pd.DataFrame:
    d = read("studies/stroop").query("subj <= @subjects")
    return d.assign(c=np.where(d.condition == "Incongruent", 1, -1), rt=d.RT / 1000)


def word_learning() -> pd.DataFrame:
    return read("studies/word_learning").query("block == 'test'")


def keystrokes() -> pd.DataFrame:
    return read("studies/keystrokes").query("50 < IKI < 5000")


def _times() -> pd.DataFrame:
    return stroop(15)


def _decisions() -> pd.DataFrame:
    d = read("studies/dots").query("subj <= 10 and rt > 250")[::60]
    return d.assign(rt=d.rt / 1000)


def _errors() -> pd.DataFrame:
    d = word_learning()
    return d[d.participant.isin(d.participant.unique()[:100])]


def _ratings() -> pd.DataFrame:
    return read("perception/recognition_ratings").query("subject <= 15 and item <= 40")


def _simulated() -> pd.DataFrame:
    rng, listener = np.random.default_rng(1), np.arange(800) % 20
    x = rng.uniform(-1, 1, 800)
    eta = x + rng.normal(0, 0.3, 20)[listener]
    position = 12 + 78 / (1 + np.exp(-5 * eta)) + rng.normal(0, 9, 800)
    return pd.DataFrame(
        {"x": x, "L": listener, "angle": rng.vonmises(eta, 4), "position": position.clip(0, 100)}
    )


ORDERED_BETA = Custom(
    ("mu", "phi", "cutzero", "cutone"),
    ("identity", "log", "identity", "identity"),
    ("NA", "0", "NA", "NA"),
    ("NA",) * 4,
    """real own_lpdf(real y, real mu, real phi, real cutzero, real cutone) {
      real upper_cut = cutzero + exp(cutone);
      if (y == 0) return log1m_inv_logit(mu - cutzero);
      if (y == 1) return log_inv_logit(mu - upper_cut);
      return log(inv_logit(mu - cutzero) - inv_logit(mu - upper_cut))
             + beta_lpdf(y | inv_logit(mu) * phi, inv_logit(-mu) * phi);
    }""",
)
SLIDER = Custom(
    ("mu", "guess", "lapse", "sigma", "peak"),
    ("identity", "logit", "logit", "log", "log"),
    ("NA", "0", "0", "0", "0"),
    ("NA", "0.5", "0.5", "NA", "NA"),  # or else chains stick in a mirror image of the curve
    """real own_lpdf(real y, real mu, real guess, real lapse, real sigma, real peak) {
      real p = inv_logit(mu);
      real variance = square(sigma) * (1 + (square(peak) - 1) * 4 * p * (1 - p)) + 0.09;
      return normal_lpdf(y | 100 * (guess + (1 - guess - lapse) * p), sqrt(variance));
    }""",
)
_LOGITS = {"Intercept": "student_t(3, 0, 2.5)", "sd": "student_t(3, 0, 2.5)"}
_CUTS = {"phi": "gamma(2, 0.1)", "cutzero": "normal(-2, 3)", "cutone": "normal(1, 1)"}
_NOISE = {"sigma": "normal(0, 30)", "peak": "lognormal(0, 1)"}
_ENDS = dict.fromkeys(("guess", "lapse"), "beta(1, 3)")
RT, ERROR = "rt ~ c + (c|subj)", "error ~ task + word_type + (1|participant)"
TICKS, SEIZURES = "TICKS ~ YEAR + (1|LOCATION)", "count ~ zBase * Trt + (1|patient)"
HERDS = "incidence | trials(size) ~ period + (1|herd)"


def _case(family: str, formula: str | list[str], frame, name: str = "", **options) -> Case:
    return Case(name or family, "other", family, formula, frame, family, **options)


def _ticks() -> pd.DataFrame:
    return read("mixed/grouseticks", "YEAR")


def _seizures() -> pd.DataFrame:
    return read("mixed/epilepsy", "Trt")


def _herds() -> pd.DataFrame:
    return read("mixed/cbpp", "period")


def _with_a_deadline() -> pd.DataFrame:
    return _times().assign(late=lambda d: 1 * (d.rt > 0.8), rt=lambda d: d.rt.clip(upper=0.8))


ZEROS = "zero_inflated", "hurdle"
# fmt: off
_CASES = (
    *(_case(name, RT, _times) for name in ("shifted_lognormal", "exgaussian", "gamma", "weibull")),
    _case("exponential", "IKI ~ Lang + (1|writer)", lambda: keystrokes()[::2]),
    _case("wiener", ["rt | dec(acc) ~ diff + (1|subj)", "bs ~ emphasis + (1|subj)"], _decisions),
    _case("beta", ERROR, lambda: _errors().query("0 < error < 1")),
    _case("zero_one_inflated_beta", [ERROR, "zoi ~ task + (1|participant)"], _errors),
    _case("ordered_beta", ERROR, _errors, priors=_LOGITS | _CUTS, custom=ORDERED_BETA),
    _case("psychometric", "position | ends(0, 100) ~ x + (1|L)", _simulated, "slider",
          priors=_LOGITS | _NOISE | _ENDS, custom=SLIDER),
    _case("beta_binomial", HERDS, _herds),
    _case("skew_normal", "duration ~ group + (1|vowel)", lambda: read("book/h95")[::2]),
    _case("von_mises", "angle ~ x + (1|L)", _simulated),
    *(_case(name, "rating ~ is_old + (is_old|subject)", _ratings)
      for name in ("sratio", "cratio", "acat")),
    *(_case(f"{zeros}_poisson", TICKS, _ticks) for zeros in ZEROS),
    *(_case(f"{zeros}_negbinomial", SEIZURES, _seizures) for zeros in ZEROS),
    *(_case(f"zero_inflated_{name}", HERDS, _herds) for name in ("binomial", "beta_binomial")),
    _case("zero_inflated_beta", ERROR, lambda: _errors().query("error < 1")),
    *(_case(f"hurdle_{name}", [ERROR, "hu ~ task"], _errors) for name in ("gamma", "lognormal")),
    _case(bl.mixture("lognormal", "lognormal"),
          ["IKI ~ 1", "theta2 ~ Lang"], lambda: keystrokes()[::10],
          "mixture"),
    _case("lognormal", "rt | cens(late) ~ c + (c|subj)", _with_a_deadline, "cens"),
    _case("lognormal", "rt | trunc(lb = 0.35, ub = 1) ~ c + (c|subj)",
          lambda: _times().query("0.35 < rt < 1"), "trunc"),
    _case("gaussian", "d | se(se) ~ (1|study_id)", lambda: read("studies/naming_studies"), "se"),
)
# fmt: on
CASES = {case.name: case for case in _CASES}
