"""Chapter 12: four categories, and three ordered size groups."""

import pandas as pd

from models.data import centred_cues
from models.example import LOGIT_PRIORS, Example, priors

COUNTS = "cbind(b, g, m, w) | trials(size)"
ORDINAL = "SG ~ vtl + f0 + (vtl + f0|L) + (1|S)"


def one_count_a_trial(d: pd.DataFrame) -> pd.DataFrame:
    return centred_cues(d).join(pd.get_dummies(d.C, dtype=int)).assign(size=1)


def counts_by_listener(d: pd.DataFrame) -> pd.DataFrame:
    return pd.crosstab(d.L, d.C).reset_index().assign(size=d.S.nunique())


def size_groups(d: pd.DataFrame) -> pd.DataFrame:
    groups = d.C.map({"b": 1, "g": 1, "w": 2, "m": 3})
    return centred_cues(d).assign(SG=groups, height=d.height - d.height.mean())


# A prior without `dpar` holds in every category.
multinomial = Example(
    f"{COUNTS} ~ vtl + f0 + (vtl + f0|x|L) + (1|y|S)",
    LOGIT_PRIORS,
    "multinomial",
    one_count_a_trial,
)
ordinal = Example(ORDINAL, LOGIT_PRIORS, "cumulative", size_groups)

MODELS = {
    "categorical_by_listener": Example("C ~ 1 + (1|L)", family="categorical"),
    "multinomial_by_listener": Example(
        f"{COUNTS} ~ 1 + (1|L)", (), "multinomial", counts_by_listener
    ),
    "model_categorical": Example(
        "C ~ vtl + f0 + (vtl + f0|L) + (1|S)", LOGIT_PRIORS, "categorical", centred_cues
    ),
    "model_multinomial": multinomial,
    "model_multinomial_ex": multinomial.exercise(),
    "model_multinomial_noS": Example(
        f"{COUNTS} ~ vtl + f0 + (vtl + f0|x|L)", LOGIT_PRIORS, "multinomial", one_count_a_trial
    ),
    "model_ordinal_small": Example(
        "SG ~ height", priors("student_t(3, 0, 3)", "Intercept", "b"), "cumulative", size_groups
    ),
    "model_ordinal": ordinal,
    "model_ordinal_ex": ordinal.exercise(),
    "model_ordinal_disc": Example(
        [ORDINAL, "disc ~ 1 + (1|L)"],
        [*LOGIT_PRIORS, *priors("student_t(3, 0, 1)", "Intercept", "sd", dpar="disc")],
        "cumulative",
        size_groups,
    ),
}
