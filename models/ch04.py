"""Chapter 4: intercepts for listeners and speakers."""

import bayeslogit as bl
from models.data import men
from models.example import Example, priors

PRIORS = [bl.prior("normal(176, 15)", "Intercept"), *priors("normal(0, 15)", "sd", "sigma")]

crossed = Example("height ~ 1 + (1|L) + (1|S)", PRIORS, prepare=men)

MODELS = {
    "model_multilevel": Example("height ~ 1 + (1|L)", PRIORS, prepare=men),
    "model_multilevel_L_S": crossed,
    "model_multilevel_L_S_ex": crossed.exercise(),
}
