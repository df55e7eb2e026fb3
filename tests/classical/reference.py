"""Reading the classical reference values, and their stated tolerances."""

import json

import numpy as np
import pandas as pd


def load(shared, name):
    return json.loads((shared / "reference/classical" / f"{name}.json").read_text(encoding="utf-8"))


def frame(shared, entry):
    return pd.read_csv(shared / entry["data"])


def agree(ours, theirs, *, loose=False):
    """Compare with a number, list or dict. `loose` is for p-values and profile limits."""
    if isinstance(theirs, dict):
        ours, theirs = [ours[key] for key in theirs], list(theirs.values())
    rtol, atol = (1e-4, 0) if loose else (1e-6, 1e-9)
    np.testing.assert_allclose(np.array(ours, float), np.array(theirs, float), rtol, atol)


def agree_in_print(ours, printed):
    """Allow one unit in the last printed digit, or 5e-4 relative."""
    for mine, theirs in zip(np.ravel(ours), np.ravel(printed), strict=True):
        digits, exponent = np.format_float_scientific(theirs).split("e")
        unit = 10.0 ** (int(exponent) - len(digits.partition(".")[2]))
        assert abs(mine - theirs) <= max(unit, 5e-4 * abs(theirs))
