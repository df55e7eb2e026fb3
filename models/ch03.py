"""Chapter 3: the mean apparent height of men."""

import bayeslogit as bl
from models.data import men
from models.example import Example

PRIORS = [bl.prior("normal(176, 15)", "Intercept"), bl.prior("normal(0, 15)", "sigma")]

default = Example("height ~ 1", prepare=men)
with_priors = Example("height ~ 1", PRIORS, prepare=men)

# The first three differ in the book only by their chains and thinning.
MODELS = {
    "model": default,
    "model_multicore": default,
    "model_thinned": default,
    "model_priors": with_priors,
    "model_priors_ex": with_priors.exercise(),
}
