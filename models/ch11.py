"""Chapter 11: two cues at once, and large models."""

from models import ch09
from models.data import centred_cues
from models.example import LKJ, LOGIT_PRIORS, NU, Example, height_priors

# The book centres this intercept's prior on 0, not on a plausible height.
height = Example(
    "height ~ vtl*f0*A*G + (vtl*f0*A*G|L) + (1|S)",
    [*height_priors(0, 12, "b", "sd", "sigma"), LKJ, NU],
    "student",
    centred_cues,
)
gender = Example(
    "Female ~ (vtl + f0)*A + ((vtl + f0)*A|L) + (1|S)", LOGIT_PRIORS, "bernoulli", centred_cues
)

MODELS = {
    "model_height_vtl_f0": height,
    "model_height_vtl_f0_ex": height.exercise(),
    "model_height_vtl_f0_reduced": Example(
        "height ~ f0 + vtl + A*G + vtl:A + (f0 + vtl + A*G + vtl:A|L) + (1|S)",
        ch09.PRIORS,
        "student",
        centred_cues,
    ),
    "model_gender_vtl_f0": Example(
        "Female ~ vtl*f0*A + (vtl*f0*A|L) + (1|S)", LOGIT_PRIORS, "bernoulli", centred_cues
    ),
    "model_gender_vtl_f0_reduced": gender,
    "model_gender_vtl_f0_reduced_ex": gender.exercise(),
}
