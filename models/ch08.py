"""Chapter 8: choosing priors, variances that vary, and models that cannot be fitted."""

import bayeslogit as bl
from models import ch03
from models.example import LKJ, NU, Example, height_priors, priors


def two_by_two(scale: float, lkj: float = 2) -> Example:
    prior = [*height_priors(156, scale, "b", "sd", "sigma"), bl.prior(f"lkj({lkj})", "cor")]
    return Example("height ~ A + G + A:G + (A + G + A:G|L) + (1|S)", prior)


INFORMATIVE = [
    *height_priors(156, 6, "b", "sigma"),
    bl.prior("student_t(3, 0, 10)", "b", coef="A1"),
    bl.prior("student_t(3, 0, 3)", "b", coef="G1"),
    bl.prior("student_t(3, 0, 10)", "sd"),
    bl.prior("student_t(3, 0, 5)", "sd", coef="A1", group="L"),
    bl.prior("student_t(3, 0, 1.5)", "sd", coef="G1", group="L"),
    LKJ,
]
UNEQUAL = [
    *height_priors(156, 12, "b", "sd"),
    *priors("normal(0, 1.5)", "Intercept", "b", dpar="sigma"),
    LKJ,
    NU,
]
FLAT_SLOPES = [bl.prior("normal(176, 50)", "Intercept"), bl.prior("normal(0, 15)", "sigma")]

by_age = Example(["height ~ A*G + (A*G|L) + (1|S)", "sigma ~ A"], UNEQUAL, "student")
by_listener = Example(
    ["height ~ A*G + (A*G|x|L) + (1|S)", "sigma ~ A + (A|x|L)"],
    [*UNEQUAL, bl.prior("normal(0, 1.5)", "sd", dpar="sigma")],
    "student",
)

MODELS = {
    "prior_uninformative": two_by_two(1000, lkj=1000).prior_check(),
    "prior_mildly_informative": two_by_two(12, lkj=12).prior_check(),
    "prior_conservative": two_by_two(6).prior_check(),
    "prior_informative": two_by_two(6).prior_check(INFORMATIVE),
    "model_uninformative": two_by_two(1000),
    "model_mildly_informative": two_by_two(12),
    "model_conservative": two_by_two(6),
    "prior_A_sigma": by_age.prior_check(),
    "model_A_sigma": by_age,
    "model_A_L_sigma": by_listener,
    "model_A_L_sigma_ex": by_listener.exercise(),
    "model_good": Example("height ~ vtl", FLAT_SLOPES),
    "model_bad_1": Example(
        "height ~ vtl_m + vtl",
        FLAT_SLOPES,
        prepare=lambda d: d.assign(vtl_m=d.vtl / 100),
        unfittable=True,
    ),
    "model_bad_2": Example("height ~ vtl_m_noise + vtl", FLAT_SLOPES, data="ch08_vtl_noise"),
    "model_bad_3": Example("height ~ C + A*G", ch03.PRIORS, unfittable=True),
    "model_bad_4": Example(
        "height ~ S*L",
        ch03.PRIORS,
        prepare=lambda d: d.astype({"S": "category", "L": "category"}),
        unfittable=True,
    ),
}
