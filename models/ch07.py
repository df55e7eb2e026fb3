"""Chapter 7: many groups, and interactions."""

import numpy as np
import pandas as pd

from models.ch06 import PRIORS
from models.example import Example


def toy(_: pd.DataFrame) -> pd.DataFrame:
    """Simulate two crossed factors with known main effects and a chequered interaction."""
    a, b = np.repeat(range(4), 60), np.tile(range(4), 60)
    mean = np.array([-2, 1, 2, -1])[a] + np.array([4, 2, -3, -3])[b] - (-1.0) ** (a + b)
    noise = np.random.RandomState(1).normal(size=len(a))
    return pd.DataFrame({"A": pd.Categorical(a + 1), "B": pd.Categorical(b + 1), "y": mean + noise})


# Two of the published fits used an earlier coding of 83 responses.
interaction = Example(
    "height ~ A + G + A:G + (A + G + A:G|L) + (1|S)", PRIORS, "student", data="exp_data_earlier"
)

MODELS = {
    "model_four_groups": Example("height ~ C + (C|L) + (1|S)", PRIORS, "student"),
    "model_both": Example(
        "height ~ A + G + (A + G|L) + (1|S)", PRIORS, "student", data="exp_data_earlier"
    ),
    "model_interaction": interaction,
    "model_interaction_ex": interaction.exercise(),
    "toy_model": Example("y ~ A*B", prepare=toy),
}
