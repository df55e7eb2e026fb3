"""A small invented frame with a column of every kind."""

import numpy as np
import pandas as pd


def sample_frame(rows=60):
    rng = np.random.default_rng(1)

    def balanced(levels):
        return rng.permutation(np.resize(levels, rows))

    return pd.DataFrame(
        {
            "y": rng.normal(160, 10, rows),
            "x": rng.normal(13, 1.5, rows),
            "z": rng.uniform(1, 5, rows),
            "m": balanced([1, 2, 3, 10]),
            "b": balanced([False, True]),
            "f": balanced(["A", "B", "C"]),
            "h": balanced(["P", "Q"]),
            "g": balanced([f"s{number}" for number in range(6)]),
            "k": balanced([0, 1]),
            "r": balanced([1, 2, 3, 4]),
        }
    )
