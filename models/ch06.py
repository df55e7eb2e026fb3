"""Chapter 6: effects that vary by listener, and comparing models."""

from models.data import not_men
from models.example import LKJ, NU, Example, height_priors

PRIORS = [*height_priors(156, 12, "b", "sd", "sigma"), LKJ, NU]

varying = Example("height ~ A + (A|L) + (1|S)", PRIORS, "student", not_men)

MODELS = {
    "model_re_t": varying,
    "model_re_t_ex": varying.exercise(),
    "model_re_t_tooBig": Example(
        "height ~ A + useless + (A + useless|L) + (1|S)",
        PRIORS,
        "student",
        data="ch06_notmen_useless",
    ),
}
