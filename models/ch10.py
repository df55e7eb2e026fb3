"""Chapter 10: logistic regression, category boundaries and signal detection."""

import numpy as np
import pandas as pd

from models.data import centred_cues
from models.example import LKJ, LOGIT_PRIORS, Example, priors


def true_gender(d: pd.DataFrame) -> pd.DataFrame:
    return centred_cues(d).assign(F_v=np.where(d.G_v == "f", 1, -1))


by_vtl = Example("Female ~ vtl*A + (vtl*A|L) + (1|S)", LOGIT_PRIORS, "bernoulli", centred_cues)
detection = Example(
    "Female ~ F_v*A_v + (F_v*A_v|L) + (1|S)", LOGIT_PRIORS, "bernoulli", true_gender
)

MODELS = {
    "model_gender_vtl_priors": by_vtl.prior_check(
        [*priors("student_t(3, 0, 1)", "Intercept", "b", "sd"), LKJ]
    ),
    "model_gender_vtl": by_vtl,
    "model_gender_vtl_ex": by_vtl.exercise(),
    "model_gender_dt": detection,
    "model_gender_dt_ex": detection.exercise(),
}
