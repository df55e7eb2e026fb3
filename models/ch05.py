"""Chapter 5: two groups, their coding, and errors with heavy tails."""

import bayeslogit as bl
from models.data import not_men
from models.example import NU, Example, height_priors, priors

FORMULA = "height ~ A + (1|L) + (1|S)"
NORMAL = [bl.prior("normal(156, 12)", "Intercept"), *priors("normal(0, 12)", "b", "sd", "sigma")]

robust = Example(FORMULA, [*height_priors(156, 12, "b", "sd", "sigma"), NU], "student", not_men)

MODELS = {
    "model": Example(FORMULA, NORMAL, prepare=not_men, contrasts="treatment"),
    "model_sum_coding": Example(FORMULA, NORMAL, prepare=not_men),
    "model_sum_coding_t": robust,
    "model_sum_coding_t_ex": robust.exercise(),
}
