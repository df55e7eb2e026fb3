"""Chapter 13: two analyses written up. The gender model's posterior is chapter 11's."""

from models import ch11
from models.data import centred_cues
from models.example import LKJ, NU, Example, height_priors

height = Example(
    "height ~ (vtl + f0)*A*G + ((vtl + f0)*A*G|L) + (1|S)",
    [*height_priors(160, 5, "b", "sd", "sigma"), LKJ, NU],
    "student",
    centred_cues,
)

MODELS = {
    "height_model_priors": height.prior_check(),
    "height_model": height,
    "gender_model_prior": ch11.gender.prior_check(),
}
